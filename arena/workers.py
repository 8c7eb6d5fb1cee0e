"""Workers behind futures, and the one scheduler that spreads numbered tasks over them.

A worker is one core. It is a thread of this process where the rules are compiled, a local process
where they hold the GIL, or a Ray actor. Jobs cannot tell which. A job keeps a pool of games in
flight on each worker, and every call plays them on for a moment and returns what has finished. So
no call is long, and the driver can stop, change champions or lose a worker between any two.
"""

import heapq
import itertools
import logging
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numba

from arena.remote import Channel, Connection, Job, LocalProcess, Runner, UserFiles, WorkerLost
from arena.spread import Effort, Spread
from games import Rules
from games.loading import IN_MEMORY
from games.watchdog import TICK, Stop, Watchdog, machine_bytes
from mcts.search import Pool, Task, tree_bytes

T = TypeVar("T")
TaskMaker: TypeAlias = Callable[[int], Task[T]]  # from a task's number
Finished: TypeAlias = tuple[dict[int, T], Effort]  # one call's results by number, and its cost

log = logging.getLogger("zerocoach")

POOL_BYTES = 2**29  # for the trees of one worker
PATIENCE = 120.0  # seconds without any worker, before a run gives up
CALL_SECONDS = 0.1
CALLS_A_SECOND = 200  # of all workers together; where they would pass it, calls grow longer
PROCESS_DELAY = 0.5  # seconds before a local process starts, since short work is over by then
PROCESS_BYTES = 300 * 2**20


class Worker:
    """A thread of this process, which runs calls one after another."""

    is_remote = False

    def __init__(self, number: int) -> None:
        self.number = number
        self.is_ready = not self.is_remote
        self.failure: Exception | None = None  # why it will never be ready
        self._runner: Runner | Connection = Runner(number)
        self._calls: SimpleQueue[tuple[Future[Any], Job, tuple[Any, ...]] | None] = SimpleQueue()
        self._closed = threading.Event()
        # A daemon, so that a rule that never returns cannot keep the program from ending.
        self.thread = threading.Thread(target=self._work, name="zerocoach-worker", daemon=True)

    def submit(self, job: Job, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, job, arguments))
        return future

    def close(self) -> None:
        self._closed.set()
        self._calls.put(None)

    def _connect(self) -> None:
        """A thread has nothing to connect to."""

    def _work(self) -> None:
        self._connect()
        while call := self._calls.get():
            future, job, arguments = call
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(self._runner.run(job, *arguments))
            except WorkerLost as error:
                self.is_ready = False
                if not self._closed.is_set():  # said here, since nobody may wait for this call
                    log.warning("A worker was lost with its games in play. Another is asked for.")
                future.set_exception(error)
                self._connect()
            except BaseException as error:
                future.set_exception(error)


class RemoteWorker(Worker):
    """Its thread passes each call on to another process, and replaces one that is lost."""

    is_remote = True

    def __init__(
        self,
        numbers: Iterator[int],
        rules: Rules,
        files: UserFiles,
        open_channel: Callable[[], Channel],
    ) -> None:
        """Each process takes the next of `numbers`, so that a replacement plays other games."""
        super().__init__(next(numbers))
        self._numbers = itertools.chain([self.number], numbers)
        self._rules = rules
        self._files = files
        self._open_channel = open_channel
        self._channel: Channel | None = None
        self._lock = threading.Lock()  # no channel may open after `close`

    def close(self) -> None:
        super().close()
        self._close_channel()

    def _connect(self) -> None:
        while not (self.is_ready or self.failure or self._closed.is_set()):
            try:
                self._load()
            except WorkerLost:
                self._closed.wait(1)
            except Exception as error:
                self.failure = error

    def _load(self) -> None:
        self._close_channel()
        with self._lock:
            if self._closed.is_set():
                return
            self._channel = channel = self._open_channel()
        self._runner = Connection(channel, self._rules, self._files, next(self._numbers))
        self.is_ready = True

    def _close_channel(self) -> None:
        with self._lock:
            channel, self._channel = self._channel, None
        if channel is not None:
            channel.close()


class ProcessWorker(RemoteWorker):
    """A local process. If the game cannot be loaded there, its thread plays in its place."""

    def _connect(self) -> None:
        obstacle = _only_here(self._rules)
        if obstacle is None and not self._closed.wait(PROCESS_DELAY):
            try:
                self._load()
            except Exception as error:
                obstacle = str(error).splitlines()[-1]
        if obstacle is None or self._closed.is_set():
            return
        if self.number == 1:  # the first process speaks for all
            log.warning(
                "%s cannot be loaded again in another process, so it runs on threads, which share "
                "one core. %s",
                self._rules.name,
                obstacle,
            )
        self._close_channel()
        self._runner = Runner(next(self._numbers))
        self.is_ready = True


class Workers:
    """The workers of one command. Each starts when it is first asked for."""

    def __init__(self, members: Sequence[Worker]) -> None:
        self.members = members
        self.call_seconds = max(CALL_SECONDS, len(members) / CALLS_A_SECOND)
        self._watchdog = Watchdog()
        self._alone_since: float | None = None
        self.close = weakref.finalize(self, _close_all, members)

    @classmethod
    def threads(cls, count: int) -> Self:
        return cls([Worker(number) for number in range(count)])

    @classmethod
    def local(cls, rules: Rules, cores: int, net: str | None = None) -> Self:
        """Threads for compiled rules. Other rules get one thread, and a process for each further
        core, as far as half of the memory allows."""
        if cores == 1 or rules.compiled or numba.config.DISABLE_JIT:
            return cls.threads(cores)
        if rules.is_exclusive:
            return cls.threads(1)
        files = UserFiles.of(rules, net)
        count = int(min(cores, 1 + machine_bytes() / 2 / PROCESS_BYTES))
        processes = [
            ProcessWorker(itertools.count(number, count), rules, files, LocalProcess)
            for number in range(1, count)
        ]
        return cls([Worker(0), *processes])

    @classmethod
    def remote(
        cls, rules: Rules, files: UserFiles, count: int, open_channel: Callable[[], Channel]
    ) -> Self:
        """As on a cluster, where this process plays nothing."""
        numbers = (itertools.count(number, count) for number in range(count))
        return cls([RemoteWorker(each, rules, files, open_channel) for each in numbers])

    def __len__(self) -> int:
        return len(self.members)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def are_lost(self) -> bool:
        """Whether there has been none for too long."""
        return self._alone_since is not None and time.monotonic() > self._alone_since + PATIENCE

    def ready(self, among: Sequence[Worker] | None = None) -> list[Worker]:
        """Those that can take a call now."""
        members = self.members if among is None else among
        for worker in members:
            if worker.thread.ident is None:
                worker.thread.start()
            if worker.failure is not None:
                raise worker.failure
        return [worker for worker in members if worker.is_ready]

    def collect(self, calls: dict[Worker, Future[T]]) -> list[tuple[Worker, T | None]]:
        """Wait a moment under the watchdog, and take the finished calls out of `calls`.

        The result is None where the worker was lost. Any other error is raised.
        """
        if calls:
            futures.wait(calls.values(), TICK, futures.FIRST_COMPLETED)
        else:
            time.sleep(TICK)
        self._watchdog.check(worker.thread for worker in calls)
        if not any(worker.is_ready for worker in self.members):
            self._alone_since = self._alone_since or time.monotonic()

        results: list[tuple[Worker, T | None]] = []
        for worker, future in list(calls.items()):
            if not worker.is_ready:
                future.cancel()  # it would wait for a replacement that may never come
            if not future.done():
                continue
            del calls[worker]
            try:
                results.append((worker, future.result()))
                self._alone_since = None  # only finished work counts: workers may die on each try
            except (WorkerLost, futures.CancelledError):
                results.append((worker, None))
        return results


class TaskQueue(deque[Task[T]]):
    """A pool's source of tasks, which may run dry and be filled again."""

    def __next__(self) -> Task[T]:
        if not self:
            raise StopIteration
        return self.popleft()


@dataclass(frozen=True, eq=False)
class NumberedTasks(Generic[T]):
    """A job whose calls bring the numbers of new tasks, and return those finished by number."""

    prepare: Callable[[], TaskMaker[T]]
    size: int

    def start(self, worker: int) -> Callable[[list[int], float], Finished[T]]:
        make = self.prepare()
        waiting = TaskQueue[tuple[int, T]]()
        pool = Pool(waiting, self.size)
        unfinished: set[int] = set()

        def numbered(number: int) -> Task[tuple[int, T]]:
            return number, (yield from make(number))

        def call(numbers: list[int], seconds: float) -> Finished[T]:
            waiting.extend(map(numbered, numbers))
            unfinished.update(numbers)
            stop = Stop(at=time.monotonic() + seconds)
            pool.batches = pool.load = 0
            began = time.thread_time()
            finished: dict[int, T] = {}
            for number, result in pool.run(stop):
                finished[number] = result
                if 4 * len(finished) >= len(unfinished):  # go back for more, or the batch drains
                    stop.set()
            unfinished.difference_update(finished)
            return finished, Effort(time.thread_time() - began, pool.batches, pool.load)

        return call


def run_in_order(
    workers: Workers,
    prepare: Callable[[], TaskMaker[T]],
    count: int,
    at_once: int,
    stop: threading.Event | None = None,
    portable: bool = False,
) -> Iterator[T]:
    """Yield the results of tasks 0 to count - 1, until `stop`. A lost task is run again.

    They come in the order of their numbers, since the order of finishing would favour short games.
    Each worker calls `prepare` once, and has up to `at_once` tasks in flight. Other processes take
    part only if `prepare` is `portable`: it pickles, and works the same there.
    """
    members = [worker for worker in workers.members if portable or not worker.is_remote]
    members = members[: max(count, 1)]
    # What is not portable may wait for an engine, whose work no thread's clock would show.
    is_measured = portable and not any(worker.is_remote for worker in members)
    spread = Spread(len(members), count, at_once, is_measured)
    places = {worker: place for place, worker in enumerate(members)}
    job = NumberedTasks(prepare, at_once)
    waiting = list(range(count))  # a heap
    in_flight: dict[Worker, set[int]] = {}
    calls: dict[Worker, Future[Finished[T]]] = {}
    results: dict[int, T] = {}

    for number in range(count):
        while number not in results:
            if workers.are_lost or (stop is not None and stop.is_set()):
                return
            for worker in workers.ready(members):
                if worker in calls:
                    continue
                share = spread.share(places[worker])
                if worker in in_flight:
                    room = min(share - len(in_flight[worker]), len(waiting))
                    new = [heapq.heappop(waiting) for _ in range(room)]
                    in_flight[worker].update(new)
                    if in_flight[worker]:
                        calls[worker] = worker.submit(job, new, workers.call_seconds)
                elif share:  # no task should wait while a worker loads its players
                    in_flight[worker] = set()
                    calls[worker] = worker.submit(job, [], 0.0)
            for worker, answer in workers.collect(calls):
                if answer is None:
                    waiting = sorted([*waiting, *in_flight.pop(worker)])
                    continue
                finished, effort = answer
                if in_flight[worker]:  # else it has only loaded its players
                    spread.note(effort)
                in_flight[worker] -= finished.keys()
                results |= finished
        yield results.pop(number)


def pool_size(rules: Rules, sims: int, most: int = 128, branching: int | None = None) -> int:
    """As many games at once as fit in a worker's memory: some 100 MB, or more for wide trees."""
    if most == 1 or rules.is_exclusive:
        return 1
    fitting = POOL_BYTES // tree_bytes(rules, sims, branching)
    return max(1, min(most, 100_000 // max(sims, 1), fitting))


def _only_here(rules: Rules) -> str | None:
    """Why no other process should even try to load a game. It must never run a user's script."""
    if rules.spec.startswith(IN_MEMORY):
        return "Put its class in a file of its own, and load it by that file's name."
    return None


def _close_all(members: Sequence[Worker]) -> None:
    for worker in members:
        worker.close()
    too_late = time.monotonic() + 2  # one that hangs in a rule is left behind
    for worker in members:
        if worker.thread.is_alive() and worker.thread is not threading.current_thread():
            worker.thread.join(max(0.0, too_late - time.monotonic()))
