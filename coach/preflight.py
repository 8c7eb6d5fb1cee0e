"""Everything that a run needs, checked before it writes anything: a mistake must not be silent."""

import logging
import math
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch

from arena.loading import checkpoint_of
from arena.parallel import pool_size
from coach.config import Config
from coach.datasets import ExampleSet, Paths
from coach.defaults import resolve, untrained_network
from coach.examples import ShardDirectory
from coach.learning.headstart import HeadStart, digest_of
from coach.learning.learner import choose_precision
from coach.muzero.replay import BORROWED
from coach.store import Store
from games import InputError, Rules, RulesError
from games.checker import quick_check
from games.sampling import sample
from games.settings import merged
from nets.alphazero import is_board
from nets.checkpoint import Checkpoint
from nets.network import Network
from nets.server import find_device

log = logging.getLogger("zerocoach")

COPIES = 8  # of the weights: the learner's, its gradients and moments, and the contenders'
NODE_BYTES, ACTOR_BYTES = 64, 300 * 2**20


class Setup(NamedTuple):
    config: Config
    blank: Network  # untrained
    device: torch.device
    head_start: HeadStart | None


def prepare(
    store: Store,
    given: Config,
    net: str | None,
    init: str | Path | None,
    examples: Paths,
    tests: Paths,
) -> Setup:
    rules, checkpoint = store.rules, checkpoint_of(Path(init)) if init else None
    _check_rules(rules)
    config = resolve(given, rules, merged(store.settings(), _shape_of(checkpoint)))
    store.check_resume(config, net)
    _check_algorithm(rules, config)
    require_room(rules, config, net)
    blank, device = untrained_network(rules, config, net), find_device(config.device)
    choose_precision(config.learner, blank, device)

    head_start = _head_start(rules, config, blank, net, checkpoint, examples, tests)
    if config.is_offline:
        _check_offline(store, config, has_examples=bool(examples))
    return Setup(config, blank, device, head_start)


def _head_start(
    rules: Rules,
    config: Config,
    blank: Network,
    net: str | None,
    init: Checkpoint | None,
    examples: Paths,
    tests: Paths,
) -> HeadStart | None:
    weights = init.network(rules, net) if init else None
    if init and weights and not blank.fits(weights.state_dict()):
        raise InputError(
            f"{init.path} holds a {weights.describe()}, which does not fit a {blank.describe()}. "
            "To move what it knows into another network, give its run as --examples."
        )
    if tests and not examples:
        raise InputError("--test-examples measures the fit of --examples, so give those too.")
    train_set, test_set = (ExampleSet(paths) if paths else None for paths in (examples, tests))
    for each in filter(None, (train_set, test_set)):
        each.require(rules, config.algorithm)
    files = [*([init.path] if init else []), *(train_set.files if train_set else [])]
    return HeadStart(weights, train_set, test_set, digest_of(files)) if files else None


def _shape_of(checkpoint: Checkpoint | None) -> dict[str, Any]:
    """The settings that build a network for these weights."""
    if checkpoint is None:
        return {}
    made = asdict(checkpoint.architecture)
    sizes = {name: made[name] for name in ("width", "depth", "family", "latent") if made[name]}
    support = {"support": made["support"]} if made["support"] else {"loss": "squared"}
    is_muzero = made["algorithm"] == "muzero"
    network = {"depth": made["depth"]} | sizes
    return {
        "algorithm": made["algorithm"],
        "network": network,
        "muzero": support if is_muzero else {},
    }


def _check_rules(rules: Rules) -> None:
    """Days of training on rules with a silent mistake is the worst way to find it."""
    if not rules.copyable:
        return
    report = quick_check(rules)
    if not report.passed:
        raise RulesError(str(report))
    for warning in report.warnings:
        log.warning("%s", warning)


def _check_algorithm(rules: Rules, config: Config) -> None:
    games = sample(rules)
    if games.cooperative and config.gate.test != "none":
        raise InputError(
            f"{rules.name} is cooperative: all seats get the same result, so no candidate could "
            "beat the champion. Train it with --gate.test none."
        )
    if not rules.copyable and not config.is_muzero:
        raise InputError(f"AlphaZero cannot search {rules.name}. Use --algorithm muzero.")
    if config.is_muzero and games.has_dice and rules.copyable:
        raise InputError(f"MuZero's model has no dice, and {rules.name} has. Use AlphaZero.")
    if config.steps and not config.is_muzero:
        raise InputError("--steps is MuZero's. Bound this run with --minutes or --iterations.")
    if config.workers and not config.ray:
        raise InputError("--workers counts Ray's actors. Add --ray local, or use --threads.")


def _check_offline(store: Store, config: Config, has_examples: bool) -> None:
    offline, pools = "--reanalyse.share 1 trains offline", config.reanalyse
    if not (has_examples or store.shelf.total or ShardDirectory(store.run.path / BORROWED).total):
        raise InputError(f"{offline}, and there are no episodes. Name some with --examples PATH.")
    if not (pools.pool_all or pools.pool_recent or pools.pool_best or pools.pool_demonstrations):
        raise InputError(f"{offline}, and every pool is off. Try --reanalyse.pool-all 1000.")
    if config.collect_only or not (config.minutes or config.iterations):
        raise InputError(f"{offline}, so it plays no steps. Bound it by --minutes or --iterations.")


def machine_bytes() -> float:
    """Its memory or its container's, or infinity where the system does not say."""
    sizes = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes)


def require_room(rules: Rules, config: Config, net: str | None) -> None:
    """The estimate is a low one, so that no run is refused that would have fitted."""
    needs = _needs(rules, config, net)
    if (total := sum(needs.values())) > machine_bytes():
        raise InputError(
            f"These settings need at least {total / 2**30:,.1f} GB, and this machine has "
            f"{machine_bytes() / 2**30:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )


def _needs(rules: Rules, config: Config, net: str | None) -> dict[str, float]:
    """Bytes, by the flags that govern them."""
    shape, sims, threads = rules.observation_shape, config.search.sims, config.threads or 1
    width, depth = config.network.width or 0, config.network.depth or 0
    weights = 0
    if net is None:
        with torch.device("meta"):  # which has shapes, and takes no memory
            weights = sum(
                each.numel() for each in untrained_network(rules, config, net).parameters()
            )
    cells = math.prod(shape[1:]) if is_board(shape) and not config.is_muzero else 1
    layers = (2 * depth + 1) * (config.muzero.unroll + 1 if config.is_muzero else 1)
    row = 4 * (math.prod(shape) + rules.actions + layers * width * cells)
    state = rules.start().state.nbytes if rules.compiled else 0
    trees = threads * pool_size(sims, config.selfplay.parallel_games or 16)
    return {
        "--network.width or --network.depth": 4 * COPIES * weights,
        "--learner.batch-size": config.learner.batch_size * row,
        "--search.sims or --selfplay.parallel-games": trees * (sims + 1) * (NODE_BYTES + state),
        "--search.cache-mb or --threads": threads * config.search.cache_mb * 2**20,
        "--workers": (config.workers or 0) * ACTOR_BYTES if config.ray == "local" else 0,
        "--replay.memory-mb": config.replay.memory_mb * 2**20,
    }
