"""Makes candidates: it holds the memory and the learner, and saves both."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from coach.config import Config
from coach.datasets import ExampleSet
from coach.examples import Shard, ShardDirectory, Table
from coach.learning.headstart import HeadStart, without_tests
from coach.learning.learner import Learner
from coach.learning.memory import Memory
from coach.learning.replay import Replay
from coach.muzero.replay import BORROWED, EpisodeReplay
from coach.records import Losses
from coach.store import Store
from games.evaluator import Evaluator
from games.sampling import sample
from nets.network import Network
from nets.server import Array

STREAM = 1  # of the run's random numbers
MEASURED_ROWS = 512


@dataclass(frozen=True)
class Lesson:
    """What one round of training did."""

    updates: int = 0
    reanalysed: int = 0
    loss: Losses = field(default_factory=dict)
    fresh_loss: Losses = field(default_factory=dict)


class Tutor:
    def __init__(
        self, store: Store, config: Config, device: torch.device, blank: Network, champion: Network
    ) -> None:
        """It goes on from the stored learner or, failing that, from the champion, if they fit."""
        self._store, self._config, self._blank = store, config, blank
        self.memory, self.learner = self._new_memory(), Learner(blank, config.learner, device)
        state = store.learner_state()
        self.memory.restore(store.shelf, state.get("memory", {}))
        self._unseen = len(self.memory)  # rows that the learner has yet to train on
        if state and blank.fits(state["weights"]):
            self.learner.restore(state)
            self._unseen = min(self._unseen, max(self.memory.total - state["rows"], 0))
        else:
            self.learner.roll_back(champion)
        self._new = 0
        self._head_starts: list[str] = state.get("head_starts", [])  # the digests of those taken

    def remember(self, played: Table) -> None:
        self._store.shelf.add(Shard(played, self._store.game), self._config.replay.compression)
        self.memory.add(played)
        self._unseen, self._new = self._unseen + len(played), len(played)

    def teach(
        self,
        iteration: int,
        latest: Evaluator,
        offline_rows: int,
        stop: threading.Event,
        progress: Callable[[int, int], float],
    ) -> Lesson:
        """Reanalyse with the `latest` candidate, and train in proportion to what is new."""
        rng, memory, learner = self._rng(iteration), self.memory, self.learner
        before, fresh_loss = learner.updates, {}
        if self._new:
            fresh_loss = learner.measure(memory, memory.draw(MEASURED_ROWS, rng, self._new))
        reanalysed = memory.reanalyse(latest, offline_rows, rng, stop)
        updates = max(memory.updates_for(self._unseen + reanalysed), 1)
        loss = learner.fit(memory, updates, rng, stop, lambda done: progress(done, updates))
        self._unseen = self._new = 0
        self._save()
        return Lesson(learner.updates - before, reanalysed, loss, fresh_loss)

    def has_taken(self, given: HeadStart) -> bool:
        return given.digest in self._head_starts

    def take(
        self,
        given: HeadStart,
        stop: threading.Event,
        seconds: float,
        progress: Callable[[int, int], object],
    ) -> Lesson:
        """Load the weights, and then fit the examples. Half a fit is not saved."""
        lesson = Lesson()
        if given.weights is not None:
            self.learner.rescales = not self._store.rules.raw_observations
            self.learner.roll_back(given.weights)
        if given.examples is not None:
            lesson = self._study(given.examples, given.tests, stop, seconds, progress)
        if not stop.is_set():
            self._save()
        return lesson

    def mark_taken(self, given: HeadStart) -> None:
        self._head_starts.append(given.digest)
        self._save()

    def roll_back(self, network: Network) -> None:
        self.learner.roll_back(network)
        self._save()

    def start_over(self, champion: Network) -> None:
        """After a divergence, whose weights must not be what a resume finds."""
        self.learner = Learner(self._blank, self._config.learner, self.learner.device)
        self._unseen = len(self.memory)
        self.roll_back(champion)

    def observations(self, iteration: int) -> Array:
        """Some on which to calibrate and check a candidate."""
        if not len(self.memory):
            return sample(self._store.rules).observations
        return self.memory.observations(256, self._rng(iteration))

    def _study(
        self,
        examples: ExampleSet,
        tests: ExampleSet | None,
        stop: threading.Event,
        seconds: float,
        progress: Callable[[int, int], object],
    ) -> Lesson:
        """Fit stored examples, with a cycle of the learning rate that ends within `seconds`.

        The fresh loss is then that on `tests` or, with none, on a few games held out.
        """
        rng, learner, began, held_out = self._rng(0), self.learner, time.monotonic(), list[Shard]()
        self.memory.borrow(self._copied(examples if tests else without_tests(examples, held_out)))
        before, settings = learner.updates, self._config.learner
        updates = math.ceil(settings.epochs * len(self.memory) / settings.batch_size)
        spent = threading.Event()

        def share_done(done: int) -> float:
            progress(done, updates)
            share = max(done / updates, (time.monotonic() - began) / seconds)
            if share >= 1 or stop.is_set():
                spent.set()
            return min(share, 1.0)

        loss = learner.fit(self.memory, updates, rng, spent, share_done)
        return Lesson(learner.updates - before, 0, loss, self._test(tests or held_out, rng))

    def _save(self) -> None:
        memory = {"memory": self.memory.state(), "rows": self.memory.total - self._unseen}
        self._store.save_learner(self.learner.state() | memory | {"head_starts": self._head_starts})

    def _test(self, shards: Iterable[Shard], rng: np.random.Generator) -> Losses:
        if not shards:
            return {}
        (memory := self._new_memory()).borrow(shards)
        batches = (memory.draw(MEASURED_ROWS, rng, len(memory)) for _ in range(32))
        losses = [self.learner.measure(memory, batch) for batch in batches]
        return {name: float(np.mean([loss[name] for loss in losses])) for name in losses[0]}

    def _copied(self, shards: Iterable[Shard]) -> Iterator[Shard]:
        """MuZero's pools outlast a resume, so the run keeps its own copy of what it borrows."""
        shelf, is_muzero = ShardDirectory(self._store.run.path / BORROWED), self._config.is_muzero
        copies = {game for shard in shelf.newest_first() for game in np.unique(shard.table.game)}
        for shard in shards:
            if is_muzero and not copies.issuperset(np.unique(shard.table.game)):
                shelf.add(shard)
            yield shard

    def _new_memory(self) -> Memory:
        kind = EpisodeReplay if self._config.is_muzero else Replay
        return kind(self._store.rules, self._config)

    def _rng(self, iteration: int) -> np.random.Generator:
        return np.random.default_rng([self._config.seed, STREAM, iteration])
