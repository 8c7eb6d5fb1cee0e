"""Self-play: the champion's games against itself, for any algorithm and on any kind of worker.

`play_episode` is one game. `SelfPlayPool` keeps many in flight on one worker, so that their
searches share batches, and `SelfPlay` drives all the workers from the Coach's side.
"""

import itertools
import math
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from arena.players import play_game
from arena.workers import Worker, Workers
from coach.config import Config, SelfPlaySettings
from coach.examples import Table, Trajectory
from coach.records import PlayedGame
from games import Position, Rules
from games.rules import NO_MOVES
from games.watchdog import Stop
from mcts.search import Analysis, Pool, Request, Search, Task
from nets.snapshot import Snapshot

ToExamples: TypeAlias = Callable[[Trajectory, float], Table]  # as `Algorithm.examples`

QUICK_SHARE = 5  # a move that yields no example gets a fifth of the simulations
OPENING_TRIES = 20
LONGEST_HOLD = 32  # of a repeated random move, in steps on average
LAST_CALL_SECONDS = 5  # the longest wait for games that are still on their way back


@dataclass
class SelfPlayState:
    """What changes over a run. Games in flight see it change."""

    champion: int = 0  # its iteration
    bootstrap_weight: float = 1.0  # of its values in the targets, from 0 to 1
    temperature: float | None = None  # for every move, if a schedule gives one
    steps_left: float = math.inf  # at 0, the games in flight are truncated


class Decision(NamedTuple):
    position: Position
    analysis: Analysis
    move: int
    is_example: bool = True


def play_episode(
    search: Search, settings: SelfPlaySettings, seed: list[int], state: SelfPlayState
) -> Task[tuple[Trajectory, PlayedGame]]:
    """One game from a random opening: search, choose a move, and note both."""
    rules = search.rules
    dice, rng = np.random.default_rng(seed).spawn(2)
    began = time.monotonic()
    start = _opening(rules, settings.opening_plies or 0, dice)
    random_move = _explorer(rules, settings.random_moves or 0, state.champion > 0, rng)
    decisions: list[Decision] = []

    def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
        if state.steps_left <= 0:
            return None
        state.steps_left -= 1
        # Playout cap randomisation (Wu, 2019): only a full search yields an example.
        is_full = settings.full_searches == 1 or rng.random() < settings.full_searches
        sims = search.settings.sims
        if len(position.moves) == 1:
            sims = min(sims, 1)
        elif not is_full:
            sims //= QUICK_SHARE
        analysis = yield search, Request(position, sims, rng, explore=is_full)
        move = random_move(position)
        if move is None:
            heat = state.temperature
            if heat is None:
                heat = temperature(settings, search.settings.rule, len(decisions))
            move = analysis.draw_move(heat, rng)
        decisions.append(Decision(position, analysis, move, is_full))
        return move

    end = yield from play_game(rules, start, [choose] * rules.players, dice, rng)
    game = int(rng.integers(2**63)) ^ _digest(decisions)
    final_value = None
    if is_truncated(rules, end):
        onward = end
        if end.over:
            onward = Position(end.state, None, -1, 0, end.results, 0, np.arange(rules.actions))
        final_value = (yield search, Request(onward, 0, rng)).value
    trajectory = trajectory_of(rules, decisions, end, final_value, game, state.champion)
    return trajectory, PlayedGame(
        results=end.results.tolist(),
        length=end.ply,
        steps=len(decisions),
        capped=end.capped,
        mean_value=float(trajectory.search_value[:, 0].sum()) / max(len(decisions), 1),
        seconds=time.monotonic() - began,
    )


def temperature(settings: SelfPlaySettings, rule: str, moves_made: int) -> float:
    """It halves its distance to the final temperature in each half-life."""
    first = settings.temperature
    if first is None:
        first = 0.0 if rule == "gumbel" else 1.0
    last = min(first, settings.final_temperature)
    return last + (first - last) * math.pow(0.5, moves_made / settings.temperature_half_life)


def is_truncated(rules: Rules, end: Position) -> bool:
    """Whether play stopped with returns still to come. At its cap, a board game is really over."""
    return not end.over or (end.capped and rules.truncates)


def trajectory_of(
    rules: Rules,
    decisions: Sequence[Decision],
    end: Position,
    final_value: NDArray[np.float64] | None,
    game: int,
    network: int,
) -> Trajectory:
    """A game that was played on linked positions, as flat arrays."""
    positions = [decision.position for decision in decisions]
    analyses = [decision.analysis for decision in decisions]
    observations = np.zeros((len(decisions) + 1, *rules.observation_shape), np.float32)
    for row, position in enumerate(positions):
        observations[row] = rules.observe(position)
    if rules.truncates or not end.over:
        observations[-1] = rules.observe(end)
    movers = [position.mover for position in positions]
    next_seat = (movers[-1] + 1) % rules.players if movers else 0
    path = end.path()[positions[0].ply if positions else end.ply :]
    return Trajectory(
        game=game,
        network=network,
        observation=observations,
        mover=np.array([*movers, next_seat if end.over else end.mover], np.int16),
        ply=np.array([position.ply for position in [*positions, end]], np.int32),
        paid=np.array([position.results for position in path]),
        move=np.array([decision.move for decision in decisions], np.int32),
        search_value=np.array([each.value for each in analyses]).reshape(-1, rules.players),
        is_proven=np.array([each.proven for each in analyses], bool),
        is_exploratory=np.array([_is_exploratory(decision) for decision in decisions], bool),
        is_example=np.array([decision.is_example for decision in decisions], bool),
        move_count=np.array([len(each.moves) for each in analyses], np.int32),
        moves=np.concatenate([NO_MOVES, *(each.moves for each in analyses)]).astype(np.int32),
        policy=np.concatenate([[], *(each.policy for each in analyses)]),
        final_value=final_value,
        copies=[
            (row, copy)
            for row, decision in enumerate(decisions)
            if decision.is_example
            for copy in rules.copies(decision.position, decision.analysis.policy)
        ],
    )


class Played(NamedTuple):
    """What one call of a worker did."""

    tables: list[Table]
    games: list[PlayedGame]  # one for each table
    steps: int  # in unfinished games too
    counts: Counter[str]  # the search's work


@dataclass(frozen=True, eq=False)
class SelfPlayJob:
    rules: Rules
    config: Config
    to_examples: ToExamples
    in_flight: int  # games on each worker
    seed: list[int]

    def start(self, worker: int) -> Callable[..., Played]:
        return SelfPlayPool(self, [*self.seed, worker]).play


class SelfPlayPool:
    """One worker's games. They stay in flight across iterations, so no batch drains."""

    def __init__(self, job: SelfPlayJob, seed: list[int]) -> None:
        self._job = job
        self._seeds = ([*seed, number] for number in itertools.count())
        self._state = SelfPlayState()
        self._search: Search | None = None
        self._pool = Pool(self, job.in_flight)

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
            self._search = Search(job.rules, job.config.search, champion.evaluator)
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
        self._tables: list[Table] = []
        self._games: list[PlayedGame] = []
        self._calls: dict[Worker, Future[Played]] = {}
        self._granted: dict[Worker, int] = {}  # the steps that each call in flight may make
        self._with_games: set[Worker] = set()  # in flight
        self._rota = list(workers.members)
        Search(job.rules, job.config.search, champion.evaluator)  # compile before any clock runs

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
        table, games = type(self._tables[0]).join(self._tables), self._games
        self._tables, self._games, self.examples = [], [], 0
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
                self._tables += played.tables
                self._games += played.games
                self.examples += sum(map(len, played.tables))
                self.steps += played.steps
                self.counts += played.counts


def _opening(rules: Rules, most_moves: int, rng: np.random.Generator) -> Position:
    for _ in range(OPENING_TRIES):
        position = rules.play_randomly(rules.start(), rng, int(rng.integers(most_moves + 1)))
        if not position.over:
            return position
    return rules.roll(rules.start(), rng)


def _explorer(
    rules: Rules, share: float, is_trained: bool, rng: np.random.Generator
) -> Callable[[Position], int | None]:
    """One game's random moves: a function that returns one, or None to follow the search.

    Where steps are small, independent random ones cancel out. So there, a random move repeats the
    last one, for a time whose mean differs by episode, and that pushes the episode somewhere new.
    An untrained champion makes no other moves.
    """
    change = 1.0  # the chance of a new favourite, at each random move
    last = -1
    if rules.small_steps and share:
        change = LONGEST_HOLD ** -rng.random()
        share = share * rng.exponential() if is_trained else 1.0

    def random_move(position: Position) -> int | None:
        nonlocal last
        if rng.random() >= share:
            return None
        if change == 1 or rng.random() < change or last not in position.moves:
            last = int(position.moves[rng.integers(len(position.moves))])
        return last

    return random_move


def _is_exploratory(decision: Decision) -> bool:
    """Whether the move played was neither the search's choice nor its policy's favourite."""
    analysis = decision.analysis
    return decision.move not in (analysis.best, analysis.moves[analysis.policy.argmax()])


def _digest(decisions: list[Decision]) -> int:
    """Two runs of one seed draw the same numbers, and their games must still differ by name."""
    policies = b"".join(decision.analysis.policy.tobytes() for decision in decisions)
    return zlib.crc32(policies + np.array([decision.move for decision in decisions]).tobytes())
