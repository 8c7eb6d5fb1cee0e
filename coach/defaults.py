"""What follows from the game, the budget and the machine."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from coach.config import DEFAULT_MINUTES, Config
from games import Rules
from games.sampling import sample
from games.specs import folder_name
from games.watchdog import usable_cores
from nets.alphazero import default_size, is_board
from nets.checkpoint import build_network
from nets.network import Architecture, Network
from nets.server import find_device

log = logging.getLogger("zerocoach")

CORE_MINUTES_AN_ITERATION = 0.1
THIS_CALL_ONLY = (
    *("minutes", "iterations", "steps", "collect_only"),
    *("threads", "device", "ray", "workers"),
)
SMALL_BOARD, LONG_EPISODE = 16, 750  # in cells, and in steps


def resolve(given: Config, rules: Rules, resumed: Mapping[str, Any]) -> Config:
    """The given settings, over those of the run being resumed, over the game's own."""
    Config.parse(rules.defaults, source=f"The defaults of {rules.name}")
    kept = {name: value for name, value in resumed.items() if name not in THIS_CALL_ONLY}
    config = Config.parse(rules.defaults, kept, given.given())
    minutes = config.minutes or (None if config.iterations or config.steps else DEFAULT_MINUTES)
    algorithm = config.algorithm or ("muzero" if not rules.copyable else "alphazero")
    derived = (_for_muzero if algorithm == "muzero" else _for_alphazero)(config, rules, minutes)
    if resumed and not given.network.model_fields_set & {"width", "depth"}:
        _advise_on_size(config, derived["network"]["width"], derived["network"]["depth"])
    derived |= {"minutes": minutes, "algorithm": algorithm}
    return Config.parse(derived, config.model_dump(exclude_unset=True, exclude_none=True))


def _for_alphazero(config: Config, rules: Rules, minutes: float | None) -> dict[str, Any]:
    threads, games = config.threads or usable_cores(), sample(rules)
    on_cpu = find_device(config.device).type == "cpu"
    cores = threads if on_cpu else 32  # a guess at what a GPU is worth
    by_iterations = max(2 * DEFAULT_MINUTES, CORE_MINUTES_AN_ITERATION * (config.iterations or 0))
    shape = rules.observation_shape
    width, depth = default_size(shape, minutes * cores if minutes else by_iterations)
    return {
        "threads": threads,
        # Dice blur the gaps between moves, which must then count for more.
        "search": {"gumbel_scale": 1.0} if games.has_dice else {},
        "network": {"width": width, "depth": depth},
        "selfplay": _variety(rules),
    }


def _for_muzero(config: Config, rules: Rules, minutes: float | None) -> dict[str, Any]:
    shape = rules.observation_shape
    is_large = is_board(shape) and math.prod(shape[1:]) > SMALL_BOARD
    family = config.network.family or ("resnet" if is_large else "mlp")
    convolves, is_long = family.startswith("resnet"), (minutes or 0) > 60
    width = 128 if is_long or rules.copyable else 64
    usual_sims = 16 if not rules.copyable else 32
    sims = config.search.sims if "sims" in config.search.model_fields_set else usual_sims
    shared: dict[str, Any] = {
        # A small model's time goes to Python, and threads only take the GIL from each other.
        "threads": usable_cores() if convolves else 1,
        "network": {
            "family": family,
            "width": width,
            "depth": 1 if convolves else 2,
            "latent": (32 if is_long else 16) if convolves else width // 2,
            "backend": "float32",  # rounding would add up along a line of search
        },
        "learner": {"weight_decay": 0.01}
        | ({"learning_rate": 0.003} if config.learner.optimiser == "muon" else {}),
        "gate": {"sims": sims},
    }
    search = {"sims": sims, "match_rule": "gumbel", "exploration": 1.25, "gumbel_scale": 0.05}
    if not rules.copyable:
        return shared | {
            "search": search | {"discount": 0.995},
            # An episode's moves cannot share a batch, so long ones would make the gate crawl.
            "gate": {"sims": sims if rules.max_moves <= LONG_EPISODE else (sims + 1) // 2},
            "selfplay": {"parallel_games": 8, "random_moves": 0.04, "opening_plies": 0},
        }
    largest = max(map(abs, rules.result_range))
    return shared | {
        "search": search,
        "selfplay": {"parallel_games": 64, **_variety(rules)},
        "muzero": {"unroll": 3, "td_steps": 2, "updates_per_step": 0.03, "consistency_weight": 0}
        | ({} if rules.scored else {"support": math.ceil(math.sqrt(largest))}),
        "reanalyse": {"share": 0.0},  # new games cost no more than old ones
    }


def _variety(rules: Rules) -> dict[str, float]:
    games = sample(rules)
    return {
        "random_moves": round(min(0.05, 1 / games.length), 3),
        "opening_plies": 0 if games.has_dice else min(12, round(games.length / 2)),
    }


def _advise_on_size(config: Config, width: int, depth: int) -> None:
    """A resumed run keeps its network, which a much longer budget would outgrow."""
    cost = (config.network.width or width) ** 2 * (config.network.depth or 1)
    if config.minutes and width**2 * depth >= 4 * cost:
        advice = "This run keeps its small network. For %g minutes, add %s."
        log.warning(advice, config.minutes, f"--network.width {width} --network.depth {depth}")


def default_folder(rules: Rules, config: Config) -> Path:
    """`othello:size=6` goes to `runs/othello-size-6`."""
    name = rules.name + "-muzero" * (config.is_muzero and rules.copyable)
    return Path("runs", folder_name(name))


def untrained_network(rules: Rules, config: Config, net: str | None) -> Network:
    sizes: dict[str, Any] = {"custom": net}
    if net is None:
        names = {"width", "depth", *(("family", "latent") if config.is_muzero else ())}
        sizes = config.network.model_dump(include=names)
    if config.is_muzero:
        support = 0 if config.muzero.loss == "squared" else config.muzero.support
        sizes |= {"algorithm": "muzero", "support": support}
        sizes["has_rewards"] = config.muzero.reward_weight > 0
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        network = build_network(rules, Architecture(**sizes))
    if rules.scored and not config.is_muzero:
        network.value_scale.fill_(sample(rules).return_size or 1.0)
    return network
