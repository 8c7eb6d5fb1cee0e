"""What a user gives a run to start from: a checkpoint's weights, stored examples, or both."""

import hashlib
import logging
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from coach.algorithm import Algorithm
from coach.datasets import ExampleSet, Paths, is_held_out
from coach.examples import Shard, ShardDirectory
from coach.learner import MEASURED_ROWS, Learner, TrainStats
from coach.records import Losses
from games import InputError
from nets.checkpoint import Checkpoint, build_network
from nets.files import GameInfo
from nets.network import Network
from nets.transfer import can_grow, carry_over

log = logging.getLogger("zerocoach")

TEST_SHARE = 0.03
TEST_SEED = 2**64  # not one that `examples split` has used on the same games
TEST_BATCHES = 32


@dataclass(frozen=True)
class WarmStart:
    """It takes the place of an iteration's self-play, and its candidate must pass the gate too."""

    weights: Network | None
    examples: ExampleSet | None
    tests: ExampleSet | None
    digest: str  # of its files, so that the same command resumes rather than takes it again

    @classmethod
    def of(
        cls,
        algorithm: Algorithm,
        untrained: Network,
        net: str | None,
        init: Checkpoint | None,
        examples: Paths,
        tests: Paths,
    ) -> Self | None:
        """Checked, or None if nothing is given."""
        weights = _weights_of(init, algorithm, untrained, net) if init else None
        if tests and not examples:
            raise InputError("--test-examples measures the fit of --examples, so give those too.")
        train_set = ExampleSet(examples, algorithm) if examples else None
        test_set = ExampleSet(tests, algorithm) if tests else None
        for each in filter(None, (train_set, test_set)):
            each.require(algorithm.rules, algorithm.config.algorithm)
        files = [*([init.path] if init else []), *(train_set.files if train_set else [])]
        return cls(weights, train_set, test_set, _digest(files)) if files else None

    def load_into(self, learner: Learner, copies: ShardDirectory) -> tuple[int, list[Shard]]:
        """Returns the updates that the examples are worth, and the games held out of them.

        The run keeps `copies` of the others, since its window must outlast a resume.
        """
        if self.weights is not None:
            learner.rescales = not learner.algorithm.rules.raw_observations
            learner.roll_back(self.weights)
        held_out: list[Shard] = []
        if self.examples is None:
            return 0, held_out
        shards = self.examples if self.tests else _without_tests(self.examples, held_out)
        learner.replay.add_external(_copied(shards, copies))
        settings = learner.settings
        return math.ceil(settings.epochs * len(learner.replay) / settings.batch_size), held_out

    def fit(self, learner: Learner, held_out: list[Shard], schedule: Iterable[float]) -> TrainStats:
        """The fresh loss is that on the test set or, with none, on the games held out."""
        if self.examples is None:
            return TrainStats()
        rng = learner.rng(0)
        before = learner.updates
        loss = learner.fit(schedule, rng)
        test_loss = _test_loss(learner, self.tests or held_out, rng)
        return TrainStats(learner.updates - before, loss=loss, fresh_loss=test_loss)


def _weights_of(
    init: Checkpoint, algorithm: Algorithm, untrained: Network, net: str | None
) -> Network:
    """Its network, for this game or a variant, and of the run's size or one that can grow to it."""
    rules = algorithm.rules
    if not _is_variant(init.game, GameInfo.of(rules)) or init.architecture.custom:
        network = init.network(rules, net)
    else:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(algorithm.config.seed)
            network = build_network(rules, init.architecture).eval()
        afresh = carry_over(init.weights, network)
        log.warning(
            "%s is for %s. Its layers carry over to %s%s.",
            init.path,
            init.game.name,
            rules.name,
            f", except {', '.join(afresh)}, which start afresh" if afresh else ", all of them",
        )
    if not (untrained.fits(network.state_dict()) or can_grow(network, untrained)):
        raise InputError(
            f"{init.path} holds a {network.describe()}, which does not fit a "
            f"{untrained.describe()}. To move what it knows into another network, give its "
            "run as --examples."
        )
    return network


def _is_variant(first: GameInfo, second: GameInfo) -> bool:
    """Whether they are one game with other parameters, as hex and hex:size=9 are."""
    stems = {re.split(r"\(|:(?=\w+=)", game.name)[0] for game in (first, second)}
    return len(stems) == 1 and first.name != second.name


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _without_tests(examples: ExampleSet, tests: list[Shard]) -> Iterator[Shard]:
    """Moves a few games into `tests`, but never a demonstration, nor all of a shard."""
    for shard in examples:
        held = is_held_out(shard.table, TEST_SHARE, TEST_SEED)
        if held.any() and not held.all() and not shard.demonstration:
            tests.append(replace(shard, table=shard.table.where(held)))
            shard = replace(shard, table=shard.table.where(~held))
        yield shard


def _copied(shards: Iterable[Shard], copies: ShardDirectory) -> Iterator[Shard]:
    known = {game for shard in copies.newest_first() for game in np.unique(shard.table.game)}
    for shard in shards:
        if not known.issuperset(np.unique(shard.table.game)):
            copies.add(shard)
        yield shard


def _test_loss(learner: Learner, shards: Iterable[Shard], rng: np.random.Generator) -> Losses:
    if not shards:
        return {}
    replay = learner.algorithm.replay_buffer()
    replay.add_external(shards)
    batches = (replay.sample(MEASURED_ROWS, rng, len(replay)) for _ in range(TEST_BATCHES))
    losses = [learner.measure(batch) for batch in batches]
    return {name: float(np.mean([loss[name] for loss in losses])) for name in losses[0]}
