"""Interleaves many games on one thread, so that their searches share batches.

A game is a generator: it yields a search and a request, is sent the analysis, and in the end
returns its result. Self-play, matches and analysis are all written this way.
"""

import threading
from collections.abc import Generator, Iterator
from typing import Generic, TypeAlias, TypeVar

from mcts.request import Analysis, Request
from mcts.search import Search

T = TypeVar("T")

Task: TypeAlias = Generator[tuple[Search, Request], Analysis, T]


class Pool(Generic[T]):
    """Keeps up to `size` tasks in flight. They survive from one `run` to the next."""

    def __init__(self, tasks: Iterator[Task[T]], size: int) -> None:
        self._tasks, self._size = tasks, size
        self._searches: dict[int, Search] = {}
        self._in_flight = 0
        self._finished: list[T] = []

    def run(self, stop: threading.Event) -> Iterator[T]:
        """Yield the tasks' results as they finish, until there are no more or `stop` is set."""
        while not stop.is_set():
            self._top_up()
            if not self._in_flight and not self._finished:
                return
            for search in list(self._searches.values()):
                if len(search):
                    search.step()
            while self._finished:
                yield self._finished.pop(0)

    def _top_up(self) -> None:
        while self._in_flight + len(self._finished) < self._size:
            task = next(self._tasks, None)
            if task is None:
                return
            self._in_flight += 1
            self._resume(task, None)

    def _resume(self, task: Task[T], analysis: Analysis | None) -> None:
        try:
            search, request = next(task) if analysis is None else task.send(analysis)
        except StopIteration as end:
            self._in_flight -= 1
            self._finished.append(end.value)
        else:
            self._searches[id(search)] = search
            search.submit(request, lambda analysis: self._resume(task, analysis))
