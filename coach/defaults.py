"""What follows from the game, the budget and the machine: first of all, the algorithm."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from arena.workers import pool_size
from coach.algorithm import Algorithm
from coach.alphazero import AlphaZero
from coach.config import DEFAULT_MINUTES, THIS_CALL_ONLY, Config
from coach.mmd.algorithm import MirrorDescent
from coach.muzero.algorithm import MuZero
from games import InputError, Rules
from games.sampling import sample
from games.specs import folder_name
from mcts.search import BATCH_SECONDS
from nets.server import find_device, timed
from nets.snapshot import Snapshot

log = logging.getLogger("zerocoach")

ALGORITHMS: dict[str, type[Algorithm]] = {
    "alphazero": AlphaZero,
    "muzero": MuZero,
    "mmd": MirrorDescent,
}

SIZES = {"width", "depth"}
MOVES_IN_FLIGHT = 4000  # on one worker: more would make the examples of long games stale
SHARE_IN_FLIGHT = 0.02  # of the budget: nothing is learned from a game until it has ended
BATCHES = (32, 64, 128, 256)
USUAL_BATCH = 64
GPU_FACTOR = 8  # times the games, shared among the threads, whose batches it merges
LEAST_BATCH = 8


def choose_algorithm(
    rules: Rules, given: Config, resumed: Mapping[str, Any] | None = None, elapsed: float = 0.0
) -> Algorithm:
    """With every setting filled in: those given, over the resumed run's, over the game's own.

    A run that has had `elapsed` seconds already may outgrow its network.
    """
    game_own = Config.parse(rules.defaults, source=f"The defaults of {rules.name}")
    kept = {name: value for name, value in (resumed or {}).items() if name not in THIS_CALL_ONLY}
    config = Config.parse(rules.defaults, kept, given.given())
    minutes = config.minutes or (None if config.iterations or config.steps else DEFAULT_MINUTES)
    name = config.algorithm or _usual_algorithm(rules)
    draft = ALGORITHMS[name](rules, config)
    if rules.hidden_information and draft.searches:
        raise InputError(
            f"{rules.name} has hidden information, which the search of {name} would see. Train it "
            "into a new --out, without --algorithm or --init."
        )
    derived = draft.defaults(minutes) | {"minutes": minutes, "algorithm": name}
    stated = config.model_dump(exclude_unset=True, exclude_none=True)
    size = {}
    is_sized = (game_own.network.model_fields_set | given.network.model_fields_set) & SIZES
    if elapsed and minutes and not (is_sized or config.collect_only):
        size = draft.grown_size(elapsed / 60 + minutes)
    if size:
        log.warning(
            "The network grows to %(depth)d x %(width)d, and keeps what it has learned. "
            "Give --network.width or --network.depth to choose its size yourself.",
            size,
        )
    return ALGORITHMS[name](rules, Config.parse(derived, stated, {"network": size}))


def algorithm_of(card: Mapping[str, Any]) -> type[Algorithm]:
    """The one that a run's `run.json` names."""
    return ALGORITHMS[card["algorithm"] or "alphazero"]


def default_folder(rules: Rules, given: Config) -> Path:
    """`othello:size=6` goes to `runs/othello-size-6`, and with MuZero to `...-6-muzero`."""
    is_usual = given.algorithm in (None, _usual_algorithm(rules))
    return Path("runs", folder_name(rules.name if is_usual else f"{rules.name}-{given.algorithm}"))


def games_in_flight(algorithm: Algorithm, champion: Snapshot, workers: int) -> int:
    """On each of so many workers."""
    rules, config = algorithm.rules, algorithm.config
    wanted = config.selfplay.parallel_games
    if wanted is None:
        wanted = _best_batch(rules, config, champion)
        if config.minutes and (seconds := algorithm.game_seconds()):
            wanted = min(wanted, math.ceil(SHARE_IN_FLIGHT * 60 * config.minutes / seconds))
        wanted = min(wanted, _share_of_an_iteration(algorithm, workers))
    return pool_size(rules, config.search.sims, wanted, algorithm.branching())


def _share_of_an_iteration(algorithm: Algorithm, workers: int) -> int:
    """All workers' unfinished games, which are half played on average, hold no more moves than an
    iteration wants. One that is sized by the clock grows with the workers, up to its limit."""
    config = algorithm.config
    usual = algorithm.most_examples if config.minutes else algorithm.untimed_examples
    examples = config.selfplay.examples or usual
    return max(LEAST_BATCH, round(2 * examples / sample(algorithm.rules).length / workers))


def _usual_algorithm(rules: Rules) -> str:
    if rules.hidden_information:
        return "mmd"
    return "alphazero" if rules.copyable else "muzero"


def _best_batch(rules: Rules, config: Config, champion: Snapshot) -> int:
    """The fewest games in flight that come within 5% of the best rate on this machine.

    A run with no limit in minutes goes by no clock, so that it can be repeated.
    """
    on_threads = rules.compiled and not config.ray  # other processes play on their own cores
    on_card = on_threads and find_device(config.device).type != "cpu"
    factor = math.ceil(GPU_FACTOR / (config.threads or 1)) if on_card else 1
    most = factor * max(16, round(MOVES_IN_FLIGHT / sample(rules).length))
    if config.minutes is None:
        return min(most, factor * USUAL_BATCH)
    views = champion.observations
    sizes = sorted({min(most, factor * size) for size in BATCHES})
    seconds = timed([(champion.evaluator, (views[np.arange(n) % len(views)],)) for n in sizes])
    costs = {size: (each + BATCH_SECONDS) / size for size, each in zip(sizes, seconds, strict=True)}
    return next(size for size, cost in costs.items() if cost <= 1.05 * min(costs.values()))
