"""Spreads numbered tasks over threads, each with a pool, and returns their results in order."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from games.watchdog import Stop, supervise
from mcts.search import Pool, Task

T = TypeVar("T")


def pool_size(sims: int, most: int = 128) -> int:
    """As many searches at once as fit in some 100 MB."""
    return max(1, min(most, 100_000 // max(sims, 1)))


def run_in_order(
    count: int,
    worker: Callable[[], Callable[[int], Task[T]]],
    threads: int,
    size: int,
    stop: threading.Event | None = None,
    enough: Callable[[T], object] = lambda result: False,
) -> list[T]:
    """The results of tasks 0 to count - 1, or of those before `stop` or up to `enough`.

    Each thread calls `worker` once, for its own maker of tasks. `enough` sees the results in the
    order of their numbers: the order of finishing would favour short games.
    """
    halt, lock, numbers = Stop(stop), threading.Lock(), itertools.count()
    early: dict[int, T] = {}
    results: list[T] = []

    def work() -> None:
        make = worker()

        def numbered(number: int) -> Task[tuple[int, T]]:
            return number, (yield from make(number))

        def tasks() -> Iterator[Task[tuple[int, T]]]:
            while True:
                with lock:
                    number = next(numbers)
                if number >= count:
                    return
                yield numbered(number)

        for number, result in Pool(tasks(), min(size, math.ceil(count / threads))).run(halt):
            with lock:
                early[number] = result
                while len(results) in early and not halt.is_set():
                    results.append(early.pop(len(results)))
                    if enough(results[-1]):
                        halt.set()

    supervise([work] * min(threads, count), halt)
    return results
