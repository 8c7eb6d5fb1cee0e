"""What follows from the game, the budget and the machine."""

import logging
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from coach.config import DEFAULT_MINUTES, Config
from games import Rules
from games.sampling import sample
from games.watchdog import usable_cores
from nets.architectures import default_size
from nets.backends import find_device
from nets.network import Architecture, Network

log = logging.getLogger("zerocoach")

CORE_MINUTES_AN_ITERATION = 0.1
THIS_CALL_ONLY = ("minutes", "iterations", "threads", "device")
MOVES_IN_FLIGHT = 4000  # on one thread: more would make the examples of long games stale


def resolve(given: Config, rules: Rules, resumed: Mapping[str, Any]) -> Config:
    """The given settings, over those of the run being resumed, over the game's own."""
    Config.parse(rules.defaults, source=f"The defaults of {rules.name}")
    kept = {name: value for name, value in resumed.items() if name not in THIS_CALL_ONLY}
    config = Config.parse(rules.defaults, kept, given.given())
    minutes = config.minutes or (None if config.iterations else DEFAULT_MINUTES)
    threads = config.threads or usable_cores()
    on_cpu, games = find_device(config.device).type == "cpu", sample(rules)
    cores = threads if on_cpu else 32  # a guess at what a GPU is worth
    by_iterations = max(2 * DEFAULT_MINUTES, CORE_MINUTES_AN_ITERATION * (config.iterations or 0))
    width, depth = default_size(
        rules.observation_shape, minutes * cores if minutes else by_iterations
    )
    if resumed and not given.network.model_fields_set & {"width", "depth"}:
        _advise_on_size(config, width, depth)
    in_flight = min(max(MOVES_IN_FLIGHT / games.length, 16), 64) * (1 if on_cpu else 8)
    derived = {
        "minutes": minutes,
        "threads": threads,
        # Dice blur the gaps between moves, which must then count for more.
        "search": {"gumbel_scale": 1.0} if games.has_dice else {},
        "network": {"width": width, "depth": depth},
        "selfplay": {
            "parallel_games": math.ceil(in_flight),
            "random_moves": round(min(0.05, 1 / games.length), 3),
            "opening_moves": 0 if games.has_dice else min(12, round(games.length / 2)),
        },
    }
    return Config.parse(derived, config.model_dump(exclude_unset=True, exclude_none=True))


def _advise_on_size(config: Config, width: int, depth: int) -> None:
    """A resumed run keeps its network, which a much longer budget would outgrow."""
    if minutes := config.minutes:
        cost = (config.network.width or width) ** 2 * (config.network.depth or 1)
        if width**2 * depth >= 4 * cost:
            log.warning(
                "This run keeps its small network. For %g minutes, add --network.width %d "
                "--network.depth %d.",
                minutes,
                width,
                depth,
            )


def default_folder(rules: Rules) -> Path:
    """`othello:size=6` goes to `runs/othello-size-6`."""
    return Path("runs", re.sub(r"[^\w.]+", "-", rules.name).strip("-."))


def untrained_network(rules: Rules, config: Config, net: str | None) -> Network:
    size = config.network.width or 0, config.network.depth or 0
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        network = Network(rules, Architecture(custom=net) if net else Architecture(*size))
    if rules.scored:
        network.value_scale.fill_(sample(rules).return_size or 1.0)
    return network
