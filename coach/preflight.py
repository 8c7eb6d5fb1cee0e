"""Everything that a run needs, checked before it writes anything: a mistake must not be silent."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch

from arena.loading import checkpoint_of
from arena.pretrained import champion_file, is_pretrained
from arena.remote import UserFiles
from arena.workers import PROCESS_BYTES, Workers, pool_size
from coach.algorithm import Algorithm
from coach.config import Config
from coach.datasets import ExampleSet, Paths
from coach.defaults import ALGORITHMS, USUAL_BATCH, choose_algorithm
from coach.learner import torch_threads
from coach.optimisers import choose_precision
from coach.store import Store
from coach.warmstart import WarmStart
from games import InputError, Rules, RulesError
from games.checker import quick_check
from games.errors import require_extra
from games.sampling import sample
from games.settings import merged
from games.watchdog import machine_bytes
from mcts.search import tree_bytes
from nets.checkpoint import Checkpoint
from nets.files import GameInfo
from nets.network import Network
from nets.server import beats_cpu, find_device

log = logging.getLogger("zerocoach")

LEAST_GAMES = 100  # for a run to learn anything
FOLLOW_THE_BUDGET = ("sims", "gumbel_moves")  # of the search, also on a resume
WEIGHT_COPIES = 8  # the learner's, its gradients and moments, and the snapshots'
ROW_BYTES = 40  # about the least that a stored example takes, beside its observation


class Setup(NamedTuple):
    store: Store
    algorithm: Algorithm  # with the rules and the settings
    net: str | None
    untrained: Network
    early: dict[float, Network]  # smaller ones for a new run, each until so many minutes
    device: torch.device
    warm_start: WarmStart | None
    derived: dict[str, int]  # those of `FOLLOW_THE_BUDGET` that nobody has stated


def prepare(
    store: Store,
    given: Config,
    net: str | None,
    init: str | Path | None,
    examples: Paths,
    tests: Paths,
) -> Setup:
    rules = store.rules
    if init and is_pretrained(init):
        init = champion_file(rules, any_variant=True)
    checkpoint = checkpoint_of(Path(init)) if init else None
    if not rules.copyable and (given_game := _game_of(checkpoint, examples)):
        rules.take_actions(given_game.action_table)  # before any network is built
    _check_rules(rules)
    stored = store.settings()
    resumed = merged(stored, _shape_of(checkpoint, stored))
    given = without_a_slow_card(rules, given, resumed, net)
    algorithm = choose_algorithm(rules, given, resumed, 0.0 if net else store.run.history().elapsed)
    config = algorithm.config
    store.check_resume(config, net)
    _check_settings(rules, config)
    algorithm.check(bool(examples or store.examples.total or store.borrowed.total))
    require_room(algorithm, net)
    _warn_if_too_slow(algorithm)
    untrained = algorithm.untrained_network(net)
    device = find_device(config.device)
    choose_precision(config.learner, untrained, device)
    warm_start = WarmStart.of(algorithm, untrained, net, checkpoint, examples, tests)
    stated = merged(rules.defaults, resumed, given.given())
    unstated = set(FOLLOW_THE_BUDGET) - stated.get("search", {}).keys()
    derived = config.search.model_dump(include=unstated)
    is_sized = net or any(stated.get("network", {}).get(name) for name in ("width", "depth"))
    goes_by_the_clock = config.minutes and not config.iterations
    may_grow = goes_by_the_clock and not (is_sized or warm_start or config.collect_only)
    stages = algorithm.early_architectures() if may_grow else {}
    early = {minutes: algorithm.build(architecture) for minutes, architecture in stages.items()}
    return Setup(store, algorithm, net, untrained, early, device, warm_start, derived)


@contextmanager
def open_workers(rules: Rules, config: Config, net: str | None) -> Iterator[Workers]:
    """A cluster that cannot be reached fails on entry, and one started here ends on exit."""
    if config.ray is None:
        with Workers.local(rules, config.threads or 1, net) as workers:
            yield workers
        return
    require_extra("ray", "--ray", "ray")

    from coach.cluster import Actor, connected

    files = UserFiles.of(rules, net)
    with (
        connected(config.ray, config.workers) as count,
        Workers.remote(rules, files, count, Actor) as workers,
    ):
        workers.ready()  # so that they start while the Coach does
        yield workers


def require_room(algorithm: Algorithm, net: str | None) -> None:
    """The estimate is a low one, so that no run is refused that would have fitted."""
    needs = _needs(algorithm, net)
    total = sum(needs.values())
    if total > machine_bytes():
        raise InputError(
            f"These settings need at least {total / 2**30:,.1f} GB, and this machine has "
            f"{machine_bytes() / 2**30:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )


def without_a_slow_card(
    rules: Rules, given: Config, resumed: dict[str, Any], net: str | None
) -> Config:
    """For a tiny network, the way to a GPU and back takes longer than a core's whole answer."""
    if given.device != "auto" or (device := find_device(given.device)).type == "cpu":
        return given
    algorithm = choose_algorithm(rules, given, resumed)
    config = algorithm.config
    require_room(algorithm, net)
    network = algorithm.untrained_network(net)
    batch = config.selfplay.parallel_games or USUAL_BATCH
    threads = (config.threads or 1) if rules.compiled else 1  # processes keep to their own cores
    with torch_threads(1):
        is_faster = beats_cpu(device, network, sample(rules).observations, batch, threads)
    return given if is_faster else given.changed(device="cpu")


def _warn_if_too_slow(algorithm: Algorithm) -> None:
    config, games = algorithm.config, sample(algorithm.rules)
    cores = config.workers or config.threads or 1
    minutes = LEAST_GAMES * algorithm.game_seconds() / cores / 60
    if config.minutes is not None and minutes > config.minutes:
        log.warning(
            "A move of %s takes %.2g ms, and a game has about %.0f. So there is time for about %d "
            "games, which teach little. For %d games, give --minutes %d, or make the rules faster.",
            algorithm.rules.name,
            1000 * games.step_seconds,
            games.length,
            LEAST_GAMES * config.minutes / minutes,
            LEAST_GAMES,
            math.ceil(minutes),
        )


def _game_of(checkpoint: Checkpoint | None, examples: Paths) -> GameInfo | None:
    return checkpoint.game if checkpoint else ExampleSet(examples).game if examples else None


def _shape_of(checkpoint: Checkpoint | None, stored: dict[str, Any]) -> dict[str, Any]:
    """The settings that build a network for these weights."""
    if checkpoint is None:
        return {}
    name = checkpoint.architecture.algorithm
    return {"algorithm": name} | ALGORITHMS[name].settings_for(checkpoint.architecture, stored)


def _check_rules(rules: Rules) -> None:
    """Days of training on rules with a silent mistake is the worst way to find it."""
    if not rules.copyable:  # the checker replays positions
        return
    report = quick_check(rules)
    if report.failure is not None:
        raise RulesError(str(report))
    for warning in report.warnings:
        log.warning("%s", warning)


def _check_settings(rules: Rules, config: Config) -> None:
    if sample(rules).cooperative and config.gate.test != "none":
        raise InputError(
            f"{rules.name} is cooperative: all seats get the same result, so no candidate could "
            "beat the champion. Train it with --gate.test none."
        )
    if config.workers and not config.ray:
        raise InputError("--workers counts Ray's actors. Add --ray local, or use --threads.")


def _needs(algorithm: Algorithm, net: str | None) -> dict[str, float]:
    """Bytes, by the flags that govern them."""
    rules, config = algorithm.rules, algorithm.config
    sims = config.search.sims
    threads = config.threads or 1
    weights = 0
    if net is None:
        with torch.device("meta"):  # which has shapes, and takes no memory
            weights = sum(each.numel() for each in algorithm.untrained_network().parameters())
    example = 4 * (math.prod(rules.observation_shape) + rules.actions + algorithm.activations())
    row = math.prod(rules.observation_shape) + ROW_BYTES
    branching = algorithm.branching()
    tree = tree_bytes(rules, sims, branching) / 2  # before its arrays have doubled
    trees = threads * pool_size(rules, sims, config.selfplay.parallel_games or 16, branching)
    return {
        "--network.width or --network.depth": 4 * WEIGHT_COPIES * weights,
        "--learner.batch-size": config.learner.batch_size * example,
        "--search.sims or --selfplay.parallel-games": trees * tree,
        "--search.cache-mb or --threads": threads * config.search.cache_mb * 2**20,
        "--workers": (config.workers or 0) * PROCESS_BYTES if config.ray == "local" else 0,
        "--selfplay.examples": (config.selfplay.examples or 0) * row,
        "--replay.memory-mb": config.replay.memory_mb * 2**20,
    }
