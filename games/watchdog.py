"""Runs rules off the main thread, stops them on request, and reports one that never returns.

Compiled code ignores Ctrl-C, so the calling thread only waits and watches.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import proclimits

from games.errors import RulesError

T = TypeVar("T")

PATIENCE = 20.0  # seconds that one call into the rules may take
TICK = 0.1  # time is counted in ticks, so that a suspended process is not taken for a hang

inside_rules: dict[int, Callable[[], str]] = {}
"""For each thread now in a rule, a function that names the call. Each call sets a new one."""


class Stop(threading.Event):
    """An event that also counts as set once its parent is, or from a `time.monotonic()` on."""

    def __init__(self, parent: threading.Event | None = None, at: float = math.inf) -> None:
        super().__init__()
        self.parent, self.at = parent, at

    def is_set(self) -> bool:
        inherited = self.parent is not None and self.parent.is_set()
        return inherited or super().is_set() or time.monotonic() >= self.at


class Watchdog:
    """Whoever waits for threads that run rules calls `check`, at least once in each tick."""

    def __init__(self) -> None:
        self._calls: dict[int, tuple[object, float]] = {}  # thread -> its call, and for how long
        self._checked_at = time.monotonic()

    def check(self, threads: Iterable[threading.Thread]) -> None:
        now = time.monotonic()
        passed = min(now - self._checked_at, TICK)
        self._checked_at = now
        for ident in (thread.ident or 0 for thread in threads):
            call = inside_rules.get(ident)
            last, seconds = self._calls.get(ident, (None, 0.0))
            seconds = seconds + passed if call is last else 0.0
            self._calls[ident] = call, seconds
            if call is not None and seconds >= PATIENCE:
                raise RulesError(
                    f"{call()} has not returned in {PATIENCE:g} seconds. "
                    "Look for a loop that never ends."
                )


def machine_bytes() -> float:
    """Its memory, its container's or this process's limit, or infinity where none is known."""
    sizes = [proclimits.get_machine_memory_bytes() or math.inf]
    if budget := proclimits.get_memory_budget():
        sizes.append(budget.limit)
    with suppress(ImportError):  # on Windows
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        sizes.append(math.inf if limit == resource.RLIM_INFINITY else limit)
    return min(sizes)


def usable_cores() -> int:
    """Those that this process may run on, as far as its container's quota pays for them."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min(cores, round(proclimits.get_cpu_limit() or cores)))


def supervise(jobs: Sequence[Callable[[], T]], stop: threading.Event | None = None) -> list[T]:
    """Run each job on a thread of its own, and return their results.

    On a failure or Ctrl-C, set `stop`, wait for the jobs that heed it, and raise the first error.
    """
    results: list[Any] = [None] * len(jobs)
    errors: list[BaseException] = []
    halt = stop or threading.Event()

    def run(index: int) -> None:
        try:
            results[index] = jobs[index]()
        except BaseException as error:
            errors.append(error)
            halt.set()

    threads = [
        threading.Thread(target=run, args=(index,), name="zerocoach-worker", daemon=True)
        for index in range(len(jobs))
    ]
    try:
        for thread in threads:
            thread.start()
        watchdog = Watchdog()
        while alive := [thread for thread in threads if thread.is_alive()]:
            alive[0].join(TICK)
            watchdog.check(alive)
    except BaseException:
        halt.set()
        for thread in threads:
            if stop is not None and thread.is_alive():
                thread.join(timeout=2)  # one that hangs in a rule is left behind
        raise
    if errors:
        raise errors[0]
    return results


def supervised(job: Callable[[], T]) -> T:
    """Run one job under the watchdog."""
    return supervise([job])[0]


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C, SIGTERM or SIGHUP sets `stop`, and is raised on the way out.

    A second is raised at once, unless it is a SIGHUP, which a closing terminal may send twice.
    """
    caught: list[int] = []

    def catch(number: int, frame: object) -> None:
        if caught and number in (signal.SIGINT, signal.SIGTERM):
            raise KeyboardInterrupt
        caught.append(number)
        stop.set()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, catch) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt
