"""Self-play on threads, each with a pool of games that stay in flight between iterations."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from arena.elo import Round
from arena.match import play_rounds
from arena.parallel import pool_size
from coach.config import Config
from coach.selfplay.episode import Episode, play_episode
from coach.selfplay.workers import Contender, Workers
from games import Rules
from games.sampling import sample
from games.watchdog import Stop, supervise
from mcts.search import Pool, Search, Task
from nets.server import find_device, timed

MOVES_IN_FLIGHT = 4000  # on one thread: more would make the examples of long games stale
BATCHES, USUAL_BATCH, GPU_FACTOR = (32, 64, 128, 256), 64, 8
BATCH_SECONDS = 1e-4  # what a batch costs outside the network, whatever its size


class Threads(Workers):
    """They play only when asked to."""

    def __init__(self, rules: Rules, config: Config, champion: Contender, seed: list[int]) -> None:
        super().__init__()
        self.conditions.champion, self._settings = champion.iteration, config.selfplay
        self.count = config.threads or 1
        threads = range(self.count)
        self._searches = [Search(rules, config.search, champion.evaluator) for _ in threads]
        wanted = config.selfplay.parallel_games or _best_batch(rules, config, champion)
        self._in_flight = pool_size(config.search.sims, wanted)
        self._pools = [
            Pool(self._episodes(search, [*seed, worker]), self._in_flight)
            for worker, search in enumerate(self._searches)
        ]

    def use(self, champion: Contender) -> None:
        self.conditions.champion = champion.iteration
        for search in self._searches:
            search.use(champion.evaluator)

    def play(self, examples: int, stop: threading.Event, progress: Callable[[int], object]) -> None:
        halt = Stop(stop)
        jobs = [partial(self._work, pool, examples, halt, progress) for pool in self._pools]
        supervise(jobs, halt)

    def _side_play(
        self, cores: int, examples: int, halt: threading.Event
    ) -> list[Callable[[], None]]:
        self._pools = self._pools[cores:] + self._pools[:cores]  # take turns, or games go stale
        return [partial(self._work, pool, examples, Stop(halt)) for pool in self._pools[cores:]]

    def match_runner(self, candidate: Contender, champion: Contender) -> Callable[..., list[Round]]:
        return play_rounds

    def counts(self) -> Counter[str]:
        counts = sum((search.counts for search in self._searches), Counter[str]())
        return counts + Counter(room=counts["batches"] * self._in_flight)

    def _episodes(self, search: Search, seed: list[int]) -> Iterator[Task[Episode]]:
        for number in itertools.count():
            if self.are_out_of_steps:
                return
            yield play_episode(
                search, self._settings, [*seed, number], self.conditions, self._may_step
            )

    def _may_step(self) -> bool:
        with self._lock:
            may = not self.are_out_of_steps
            self.steps += may
        return may

    def _work(
        self,
        pool: Pool[Episode],
        examples: int,
        halt: threading.Event,
        progress: Callable[[int], object] = lambda examples: None,
    ) -> None:
        if self._has_enough(examples):
            return
        for table, outcome in pool.run(halt):
            with self._lock:
                if outcome.steps:
                    self._keep(table, [outcome])
                progress(self.examples)
                if self._has_enough(examples):
                    halt.set()

    def _has_enough(self, examples: int) -> bool:
        """At the limit on steps, the games in flight are cut short, and all are kept."""
        return self.examples >= examples and not self.are_out_of_steps


def _best_batch(rules: Rules, config: Config, champion: Contender) -> int:
    """The fewest games in flight that come within 5% of the best rate on this machine.

    A run with no limit in minutes goes by no clock, so that it can be repeated.
    """
    factor = 1 if find_device(config.device).type == "cpu" else GPU_FACTOR
    most = factor * max(16, round(MOVES_IN_FLIGHT / sample(rules).length))
    if config.minutes is None:
        return min(most, factor * USUAL_BATCH)
    views, sizes = champion.observations, sorted({min(most, factor * n) for n in BATCHES})
    seconds = timed([(champion.evaluator, (views[np.arange(n) % len(views)],)) for n in sizes])
    costs = {size: (each + BATCH_SECONDS) / size for size, each in zip(sizes, seconds, strict=True)}
    return next(size for size, cost in costs.items() if cost <= 1.05 * min(costs.values()))
