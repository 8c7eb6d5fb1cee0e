"""Self-play on threads, each with a pool of games that stay in flight between iterations."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from arena.workers import pool_size
from coach.config import Config
from coach.episode import Episode, play_episode
from games import Rules
from games.watchdog import Stop, supervise
from mcts.pool import Pool, Task
from mcts.request import Evaluator
from mcts.search import Search

T = TypeVar("T")

# Targets that lean on an untrained champion's values teach nothing about the early moves of a long
# game. No candidate would then pass the gate, so those values would never improve.
PROMOTIONS_TO_TRUST = 4


class SelfPlay:
    """Plays only when asked to, and keeps the finished games until they are taken."""

    def __init__(
        self,
        rules: Rules,
        config: Config,
        evaluator: Evaluator,
        seed: list[int],
        promotions: int = 0,
    ) -> None:
        self._promotions = promotions
        self._searches = [
            Search(rules, config.search, evaluator) for _ in range(config.threads or 1)
        ]
        size = self.games_per_thread = pool_size(
            config.search.sims, config.selfplay.parallel_games or 1
        )

        def episodes(worker: int) -> Iterator[Task[Episode]]:
            for number in itertools.count():
                trust = min(1.0, self._promotions / PROMOTIONS_TO_TRUST)
                yield play_episode(
                    self._searches[worker], config.selfplay, [*seed, worker, number], trust
                )

        self._pools = [Pool(episodes(worker), size) for worker in range(len(self._searches))]
        self._lock = threading.Lock()
        self._episodes: list[Episode] = []
        self.examples = 0  # in those episodes

    def use(self, evaluator: Evaluator) -> None:
        """Play on with a new champion."""
        self._promotions += 1
        for search in self._searches:
            search.use(evaluator)

    def counts(self) -> Counter[str]:
        """The work of all searches so far."""
        return sum((search.counts for search in self._searches), Counter())

    def play(self, examples: int, stop: threading.Event, progress: Callable[[int], object]) -> None:
        """Play on every thread until so many examples are ready."""
        halt = Stop(stop)
        supervise(
            [partial(self._work, pool, examples, halt, progress) for pool in self._pools], halt
        )

    def play_during(
        self, job: Callable[[], T], cores: int, examples: int, stop: threading.Event
    ) -> T:
        """Run a job that needs some cores, and play on the rest until it is done."""
        self._pools = self._pools[cores:] + self._pools[:cores]  # take turns, or games go stale
        halt, results = Stop(stop), []

        def run_job() -> None:
            results.append(job())
            halt.set()

        players = [partial(self._work, pool, examples, Stop(halt)) for pool in self._pools[cores:]]
        jobs: list[Callable[[], None]] = [run_job, *players]
        supervise(jobs, stop)
        return results[0]

    def take(self) -> list[Episode]:
        episodes, self._episodes, self.examples = self._episodes, [], 0
        return episodes

    def _work(
        self,
        pool: Pool[Episode],
        examples: int,
        halt: threading.Event,
        progress: Callable[[int], object] = lambda examples: None,
    ) -> None:
        if self.examples >= examples:
            return
        for episode in pool.run(halt):
            with self._lock:
                self._episodes.append(episode)
                self.examples += len(episode.examples)
                progress(self.examples)
                if self.examples >= examples:
                    halt.set()
