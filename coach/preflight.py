"""Everything that a run needs, checked before it writes anything: a mistake must not be silent."""

import hashlib
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch

import games
from arena.loading import checkpoint_of
from coach.config import Config
from coach.defaults import resolve, untrained_network
from coach.footprint import require_room
from coach.learner import choose_precision
from coach.muzero.replay import BORROWED
from coach.sets import ExampleSet, Paths
from coach.shelf import Shelf
from coach.store import Store
from games import InputError, Rules
from games.checker import quick_check
from games.sampling import sample
from games.settings import merged
from nets.backends import find_device
from nets.checkpoint import Checkpoint
from nets.network import Network

log = logging.getLogger("zerocoach")


class Setup(NamedTuple):
    config: Config
    blank: Network
    device: torch.device
    init: Network | None
    examples: ExampleSet | None
    tests: ExampleSet | None
    head_start: str  # a digest of the files of `init` and `examples`, if there are any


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

    weights = checkpoint.network(rules, net) if checkpoint else None
    if weights is not None and not blank.fits(weights.state_dict()):
        raise InputError(
            f"{init} holds a {weights.describe()}, which does not fit a {blank.describe()}. To "
            "move what it knows into another network, give its run as --examples."
        )
    if tests and not examples:
        raise InputError("--test-examples measures the fit of --examples, so give those too.")
    sets = [ExampleSet(paths) if paths else None for paths in (examples, tests)]
    for each in (each for each in sets if each is not None):
        each.require(rules, config.algorithm)
    if config.is_offline:
        _check_offline(store, config, has_examples=bool(examples))
    files = [*([checkpoint.path] if checkpoint else []), *(sets[0].files if sets[0] else [])]
    return Setup(config, blank, device, weights, sets[0], sets[1], _digest(files))


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest() if files else ""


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
    if rules.environment:
        return
    report = quick_check(rules)
    if not report.passed:
        raise games.RulesError(str(report))
    for warning in report.warnings:
        log.warning("%s", warning)


def _check_algorithm(rules: Rules, config: Config) -> None:
    games = sample(rules)
    if games.cooperative and config.gate.test != "none":
        raise InputError(
            f"{rules.name} is cooperative: all seats get the same result, so no candidate could "
            "beat the champion. Train it with --gate.test none."
        )
    if rules.environment and not config.is_muzero:
        raise InputError(f"AlphaZero cannot search {rules.name}. Use --algorithm muzero.")
    if config.is_muzero and games.has_dice and not rules.environment:
        raise InputError(f"MuZero's model has no dice, and {rules.name} has. Use AlphaZero.")
    if config.steps and not config.is_muzero:
        raise InputError("--steps is MuZero's. Bound this run with --minutes or --iterations.")
    if config.workers and not config.ray:
        raise InputError("--workers counts Ray's actors. Add --ray local, or use --threads.")


def _check_offline(store: Store, config: Config, has_examples: bool) -> None:
    offline, pools = "--reanalyse.share 1 trains offline", config.reanalyse
    if not (has_examples or store.shelf.total or Shelf(store.run.path / BORROWED).total):
        raise InputError(f"{offline}, and there are no episodes. Name some with --examples PATH.")
    if not (pools.all or pools.recent or pools.best or pools.demonstrations):
        raise InputError(f"{offline}, and every pool is off. Give one, as in --reanalyse.all 1000.")
    if config.collect_only or not (config.minutes or config.iterations):
        raise InputError(f"{offline}, so it plays no steps. Bound it by --minutes or --iterations.")
