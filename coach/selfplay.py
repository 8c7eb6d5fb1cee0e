"""Self-play: the champion's games against itself, for any algorithm and on any kind of worker.

`coach.episode` has one game. `SelfPlayPool` keeps many in flight on one worker, so that their
searches share batches, and `SelfPlay` drives all the workers from the Coach's side.
"""

import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

from arena.workers import Worker, Workers
from coach.config import Config
from coach.episode import KernelGames, SelfPlayState, play_episode
from coach.examples import Table, Trajectory
from coach.pile import Pile
from coach.records import PlayedGame
from games import Rules
from games.watchdog import Stop
from mcts.search import Pool, Search, Task
from mcts.selfplay import SelfPlaySearch
from nets.snapshot import Snapshot

ToExamples: TypeAlias = Callable[[Trajectory, float], Table]  # as `Algorithm.examples`

LAST_CALL_SECONDS = 5  # the longest wait for games that are still on their way back


class Played(NamedTuple):
    """What one call of a worker did."""

    tables: list[Table]
    games: list[PlayedGame]
    steps: int  # in unfinished games too
    counts: Counter[str]  # the search's work


@dataclass(frozen=True, eq=False)
class SelfPlayJob:
    rules: Rules
    config: Config
    to_examples: ToExamples
    in_flight: int  # games on each worker
    seed: list[int]

    def search(self, champion: Snapshot) -> Search:
        parts = self.rules, self.config.search, champion.evaluator
        if SelfPlaySearch.suits(*parts):
            return SelfPlaySearch(*parts, self.in_flight)
        return Search(*parts)

    def load_kernels(self, champion: Snapshot) -> None:
        self.search(champion)

    def start(self, worker: int) -> Callable[..., Played]:
        return SelfPlayPool(self, [*self.seed, worker]).play


class SelfPlayPool:
    """One worker's games. They stay in flight across iterations, so no batch drains."""

    def __init__(self, job: SelfPlayJob, seed: list[int]) -> None:
        self._job = job
        self._seeds = ([*seed, number] for number in itertools.count())
        self._state = SelfPlayState()
        self._search: Search | None = None
        self._pool: Pool[tuple[Trajectory, PlayedGame]] | KernelGames = Pool(self, job.in_flight)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Task[tuple[Trajectory, PlayedGame]]:
        """The pool's next game. There is none while the steps are spent."""
        if self._search is None or self._state.steps_left <= 0:
            raise StopIteration
        return play_episode(self._search, self._job.config.selfplay, next(self._seeds), self._state)

    def play(
        self, champion: Snapshot, state: SelfPlayState, steps: int, examples: int, seconds: float
    ) -> Played:
        """Play on for so long, or until so many examples are ready.

        If it uses up its `steps`, all games in flight are cut short and returned.
        """
        job = self._job
        if self._search is None:
            self._search = job.search(champion)
            if isinstance(self._search, SelfPlaySearch):
                self._pool = KernelGames(
                    self._search, job.config.selfplay, self._seeds, self._state
                )
        elif self._state.champion != champion.iteration:
            self._search.use(champion.evaluator)
        vars(self._state).update(vars(state), champion=champion.iteration, steps_left=steps)

        counts = self._search.counts.copy()
        stop = Stop(at=time.monotonic() + seconds)
        if job.rules.is_exclusive:  # one whole episode, since the gate may need its instance next
            stop = Stop()
            examples = 0
        tables, games = [], []

        def keep_finished(stop: threading.Event) -> Iterator[int]:
            for trajectory, game in self._pool.run(stop):
                if game.steps:
                    tables.append(job.to_examples(trajectory, state.bootstrap_weight))
                    games.append(game)
                    yield len(tables[-1])

        for rows in itertools.accumulate(keep_finished(stop)):
            if rows >= examples:
                stop.set()
        if self._state.steps_left <= 0:
            list(keep_finished(Stop()))
        steps_made = steps - int(self._state.steps_left)
        return Played(tables, games, steps_made, self._search.counts - counts)


class SelfPlay:
    """The Coach's side. It keeps the finished games until they are taken."""

    def __init__(
        self, job: SelfPlayJob, workers: Workers, champion: Snapshot, steps: int = 0
    ) -> None:
        """`steps` are those that the run has made before."""
        self.champion = champion
        self.state = SelfPlayState()
        self.steps = steps  # in unfinished games too
        self.examples = 0  # ready to be taken
        self.counts: Counter[str] = Counter()
        self._job = job
        self._workers = workers
        self._most_steps = job.config.steps or 2**62
        self._pile = Pile()
        self._games: list[PlayedGame] = []
        self._calls: dict[Worker, Future[Played]] = {}
        self._granted: dict[Worker, int] = {}  # the steps that each call in flight may make
        self._with_games: set[Worker] = set()  # in flight
        self._rota = list(workers.members)
        job.load_kernels(champion)  # compile before any clock runs

    @property
    def is_out_of_steps(self) -> bool:
        return self.steps >= self._most_steps

    @property
    def is_spent(self) -> bool:
        """Whether the steps are used up, and every game that they made has been taken."""
        return self.is_out_of_steps and not (self.examples or self._with_games)

    def play(
        self, examples: int, stop: threading.Event, among: Sequence[Worker] | None = None
    ) -> Iterator[int]:
        """Play until so many examples are ready, and yield their number now and then."""
        while not (self._is_done(examples) or stop.is_set() or self._workers.are_lost):
            ready = self._workers.ready(among)
            for worker in ready:
                if worker not in self._calls:
                    self._call(worker, math.ceil((examples - self.examples) / len(ready)))
            self._collect()
            yield self.examples

    @contextmanager
    def beside(self, busy_cores: int, examples: int) -> Iterator[None]:
        """Play on while the block keeps some of this machine's cores busy."""
        # Workers rest in turns, or their games would go stale. A thread needs the GIL that the
        # block needs too, so it rests before any process does.
        self._rota = self._rota[busy_cores:] + self._rota[:busy_cores]
        playing = sorted(self._rota, key=lambda worker: worker.is_remote)[busy_cores:]
        halt = Stop()

        def drive() -> None:
            for _ in self.play(examples if playing else 0, halt, playing):
                if self.is_out_of_steps:  # resting workers have games to cut short too
                    return

        with ThreadPoolExecutor(1) as background:
            driving = background.submit(drive)
            try:
                yield
            finally:
                halt.set()
        driving.result()

    def wait_for_calls(self, seconds: float = LAST_CALL_SECONDS) -> None:
        """Let the calls in flight end, so that their games can be taken."""
        too_late = Stop(at=time.monotonic() + seconds)
        while self._calls and not too_late.is_set():
            self._collect()

    def take(self) -> tuple[Table, list[PlayedGame]]:
        table, games = self._pile.joined(), self._games
        self._pile, self._games, self.examples = Pile(), [], 0
        return table, games

    def _is_done(self, examples: int) -> bool:
        return not self._with_games if self.is_out_of_steps else self.examples >= examples

    def _call(self, worker: Worker, examples: int) -> None:
        """Each call gets a part of the steps that no other has, so the limit is kept exactly."""
        free = self._most_steps - self.steps - sum(self._granted.values())
        steps = math.ceil(free / len(self._workers))
        if steps > 0 or (self.is_out_of_steps and worker in self._with_games):
            self._granted[worker] = max(steps, 0)
            self._with_games.add(worker)
            order = self.champion, replace(self.state), self._granted[worker], examples
            self._calls[worker] = worker.submit(self._job, *order, self._workers.call_seconds)

    def _collect(self) -> None:
        for worker, played in self._workers.collect(self._calls):
            granted = self._granted.pop(worker)
            if played is None or played.steps == granted:
                self._with_games.discard(worker)
            if played is not None:
                for table in played.tables:
                    self._pile.add(table)
                self._games += played.games
                self.examples += sum(map(len, played.tables))
                self.steps += played.steps
                self.counts += played.counts
