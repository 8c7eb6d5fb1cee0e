"""How many of a job's numbered tasks each worker should have in flight.

Every batch holds the GIL for a moment, whatever its size. The more threads share the tasks, the
smaller are their batches, until they only queue for the GIL. So two threads start, and others join
as far as the measured work in a batch leaves the GIL free for them.
"""

import math
from typing import NamedTuple

from mcts.search import BATCH_SECONDS

LEAST_THREADS = 2  # one can compute while the other holds the GIL


class Effort(NamedTuple):
    """What a worker has spent on one call."""

    seconds: float  # of its thread's CPU, so that no wait for the GIL or a GPU counts
    batches: int
    load: int  # the tasks in flight, summed over those batches


class Spread:
    """Shares `count` tasks among the first few of so many `workers` or, unless `is_measured`, all.

    None has more than `at_once` in flight.
    """

    def __init__(self, workers: int, count: int, at_once: int, is_measured: bool) -> None:
        self._workers, self._count, self._at_once = workers, count, at_once
        self._is_measured = is_measured
        self._work, self._load = 0.0, 0
        self._in_use = LEAST_THREADS if is_measured else workers
        self._share = self._share_among(workers)  # the least, since no task is ever taken back

    def share(self, worker: int) -> int:
        return self._share if worker < self._in_use else 0

    def note(self, effort: Effort) -> None:
        if self._is_measured:
            self._work += effort.seconds / BATCH_SECONDS - effort.batches
            self._load += effort.load
            self._in_use = min(self._useful_threads(), self._workers)
            self._share = self._share_among(self._in_use)

    def _useful_threads(self) -> int:
        """T threads with n tasks each fill the GIL at T = n * work, and n = count / T at most."""
        if not self._load:  # these tasks make no batches
            return self._workers
        work = max(self._work, 0) / self._load  # a task's part of a batch, over the fixed cost
        return max(LEAST_THREADS, round(min(self._at_once * work, math.sqrt(self._count * work))))

    def _share_among(self, workers: int) -> int:
        return min(self._at_once, math.ceil(self._count / workers))
