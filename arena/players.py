"""Those who can take a seat in a match, and the one loop that plays a game out."""

import math
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import numpy as np

from arena.levels import FULL_STRENGTH, LEVELS
from arena.settings import DEFAULT_SIMS
from arena.workers import pool_size
from games import InputError, Position, Rules
from games.evaluator import Evaluator, Model
from games.watchdog import supervise
from mcts.search import Analysis, Analyst, Pool, Request, Search, Task, branching_of, tree_bytes
from mcts.settings import MAX_SIMS, SearchSettings
from mcts.unsearched import Unsearched
from nets.runtime import SplittingEvaluator
from nets.snapshot import Snapshot

LEAVES = 128  # the most that a search of a single game puts into one batch
LINE_LENGTH = 12
TREE_BYTES = 2**30  # at which a search on the clock stops early

Strategy: TypeAlias = Callable[[Position, np.random.Generator], int | None]
Chooser: TypeAlias = Callable[[Position, np.random.Generator], Task[int | None]]
"""A task that ends in a move, or in None to leave the game, which in a match resigns it."""


def play_game(
    rules: Rules,
    position: Position,
    seats: Sequence[Chooser],
    dice: np.random.Generator,
    rng: np.random.Generator,
) -> Task[Position]:
    """Play on to the end, or until a seat leaves. They draw from `rng`, and never see the dice."""
    while not (position := rules.roll(position, dice)).over:
        move = yield from seats[position.mover](position, rng)
        if move is None:
            break
        position = rules.play(position, move)
    return position


class Player(ABC):
    """A way to choose moves in one game."""

    name: str
    rules: Rules
    sims = 0
    branching: int | None = None  # the edges of a node in its searches, if not the legal moves
    level: int | None = None
    move_seconds: float | None = None
    has_network = False
    is_fair = False  # known to go by nothing that its seat cannot see
    interactive = False  # a person, who plays one game at a time
    portable = False  # it pickles, and plays the same in another process

    @abstractmethod
    def chooser(self) -> Chooser:
        """A chooser of moves for one thread, which may use it in many games at once."""

    def see_ending(self, end: Position) -> None:  # noqa: B027
        """Called with the last position of each game, which a person or a watcher is shown."""

    def with_sims(self, sims: int) -> Self:
        """The same player with another number of simulations."""
        twin = copy(self)
        twin.sims = sims
        return twin

    def with_strength(
        self, sims: int | None = None, level: int | None = None, move_seconds: float | None = None
    ) -> Self:
        """The same player at another strength, if it has a network.

        A search ends after `sims` or those of the `level`, or after `move_seconds` if that is
        sooner. With only the seconds, or with those at the top level, it uses them all.
        """
        check_strength(sims, level, move_seconds)
        return self


class KeptSearches(list[Analyst]):
    """The searches of single games that are not now in use. They stay in their own process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptSearches, ()


class SearchPlayer(Player):
    """Plays by a search, guided by a network or, with none, by random playouts.

    With hidden information a network never searches, and draws each move from its policy.
    """

    cores = 1  # for the search of a single game
    explores = False  # whether it searches with self-play's noise

    def __init__(
        self,
        name: str,
        rules: Rules,
        evaluator: Evaluator | None,
        settings: SearchSettings,
        sims: int = DEFAULT_SIMS,
    ) -> None:
        self.name, self.rules, self.sims = name, rules, sims
        self.evaluator, self.settings = evaluator, settings
        self.branching = branching_of(rules, settings, evaluator)
        self.has_network = evaluator is not None
        self.portable = evaluator is None
        self.is_fair = self.has_network and rules.hidden_information
        if self.is_fair:
            self.sims = 0
        self._kept = KeptSearches()  # which its copies share

    def with_sims(self, sims: int) -> Self:
        return super().with_sims(0 if self.is_fair else sims)

    def with_strength(
        self, sims: int | None = None, level: int | None = None, move_seconds: float | None = None
    ) -> Self:
        check_strength(sims, level, move_seconds)
        if not self.has_network:
            return self
        twin = self.with_sims(self._sims_for(level, move_seconds) if sims is None else sims)
        twin.level, twin.move_seconds = level, move_seconds
        return twin

    def search(self) -> Analyst:
        """For many games at once or, on the clock, for one."""
        return self._new_search(self.evaluator, LEAVES if self.move_seconds else 1)

    def request(self, position: Position, rng: np.random.Generator) -> Request:
        """The clock starts now."""
        deadline = time.monotonic() + (self.move_seconds or math.inf)
        return Request(position, self.sims, rng, self.explores, deadline=deadline)

    def pick(self, position: Position, analysis: Analysis, rng: np.random.Generator) -> int:
        """The move that it plays after a search: the best, unless it has a level or secrets."""
        if self.level is None:
            return analysis.draw_move(float(self.is_fair), rng)
        return LEVELS[self.level].pick(self.rules, position, analysis, rng)

    def chooser(self) -> Chooser:
        search = self.search()

        def choose(position: Position, rng: np.random.Generator) -> Task[int]:
            if len(position.moves) == 1:
                return int(position.moves[0])
            analysis = yield search, self.request(position, rng)
            return self.pick(position, analysis, rng)

        return choose

    def think(self, position: Position, rng: np.random.Generator) -> Analysis:
        """Search one position on all of its cores.

        The search is kept for the next call. Its cache then answers for all that it has seen of
        the new position's tree, at a small part of the network's cost.
        """
        search = self._take_search()
        request = self.request(position, rng)._replace(line_length=LINE_LENGTH)

        def task() -> Task[Analysis]:
            return (yield search, request)

        stop = threading.Event()
        [[analysis]] = supervise([lambda: list(Pool(iter([task()]), size=1).run(stop))], stop)
        self._kept.append(search)
        return analysis

    def warm_up(self) -> None:
        """Load the kernels now, so that the first move takes no longer than the others."""
        self._kept.append(self._take_search())

    def _take_search(self) -> Analyst:
        with suppress(IndexError):
            if (kept := self._kept.pop()).rules is self.rules:
                return kept
        evaluator = self.evaluator
        if self.cores > 1 and evaluator is not None and not isinstance(evaluator, Model):
            evaluator = SplittingEvaluator(evaluator, self.cores)
        return self._new_search(evaluator, LEAVES if self.has_network else 1)

    def _new_search(self, evaluator: Evaluator | None, leaves: int) -> Analyst:
        if self.is_fair and evaluator is not None:
            return Unsearched(self.rules, evaluator)
        return Search(self.rules, self.settings, evaluator, leaves)

    def _sims_for(self, level: int | None, move_seconds: float | None) -> int:
        if isinstance(self.evaluator, Model):  # it is sound only as deep as its training searched
            return min(self.settings.sims, LEVELS[level].sims if level else MAX_SIMS)
        if move_seconds and level in (None, FULL_STRENGTH):
            return min(MAX_SIMS, TREE_BYTES * MAX_SIMS // tree_bytes(self.rules, MAX_SIMS))
        return LEVELS[level].sims if level else DEFAULT_SIMS


class NetworkPlayer(SearchPlayer):
    """A search player that knows the weights behind its evaluator, and so can travel."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        snapshot: Snapshot,
        settings: SearchSettings,
        sims: int = DEFAULT_SIMS,
    ) -> None:
        super().__init__(name, rules, snapshot.evaluator, settings, sims)
        self.snapshot = snapshot
        self.portable = True

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "evaluator"}
        return NetworkPlayer, (self.name, self.rules, self.snapshot, self.settings), state


class SimplePlayer(Player):
    """Plays by a function of the position."""

    def __init__(self, name: str, rules: Rules, strategy: Strategy, portable: bool = False) -> None:
        self.name, self.rules, self.strategy = name, rules, strategy
        self.portable = portable

    def chooser(self) -> Chooser:
        def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
            yield from ()
            return self.strategy(position, rng)

        return choose


def check_strength(sims: Any, level: Any, move_seconds: Any) -> None:
    if sims is not None and not (isinstance(sims, Integral) and 0 <= int(sims) <= MAX_SIMS):
        raise InputError(f"sims must be from 0 to {MAX_SIMS:,}, not {sims}.")
    if level is not None and not (isinstance(level, Integral) and int(level) in LEVELS):
        raise InputError(f"level must be from 1 to {FULL_STRENGTH}, not {level}.")
    if move_seconds is not None and not (
        isinstance(move_seconds, Real) and 0 < float(move_seconds) < math.inf
    ):
        raise InputError(f"move seconds must be a number above 0, not {move_seconds}.")
    if sims is not None and level is not None:
        raise InputError("A level sets its own simulations. Give either the level or the sims.")


def function_player(rules: Rules, function: Callable[..., int | str | None]) -> Player:
    name = getattr(function, "__name__", "function")

    def strategy(position: Position, rng: np.random.Generator) -> int:
        if (move := function(position, rng)) is None:  # a forgotten `return`, and no resignation
            raise InputError(f"{name} returned no move {rules.whereabouts(position)}.")
        return rules.parse_move(position, move) if isinstance(move, str) else move

    return SimplePlayer(name, rules, strategy)


def random_player(rules: Rules) -> Player:
    player = SimplePlayer("random", rules, _random_move, portable=True)
    player.is_fair = True
    return player


def greedy_player(rules: Rules) -> Player:
    """Looks one move ahead: for a win, or else for the best score, or else plays at random."""
    name = labelled("greedy", rules)
    return SimplePlayer(name, rules, partial(_greedy_move, rules), portable=True)


def rollout_player(rules: Rules, sims: int) -> SearchPlayer:
    """The yardstick: UCT with a solver and one random playout a simulation."""
    name = labelled(f"rollout:{sims}", rules)
    return SearchPlayer(name, rules, None, SearchSettings(lookahead=False), sims)


def labelled(name: str, rules: Rules) -> str:
    """A player's name, with a warning if it tries moves out on a state that has secrets."""
    peeks = rules.hidden_information and re.fullmatch(r"greedy|rollout:\d+", name.lower())
    return f"{name} (sees everything)" if peeks else name


def _random_move(position: Position, rng: np.random.Generator) -> int:
    return int(rng.choice(position.moves))


def _greedy_move(rules: Rules, position: Position, rng: np.random.Generator) -> int:
    def merit(move: int) -> tuple[bool, float]:
        after = rules.play(position, move)
        rivals = np.delete(after.results, position.mover)
        bar = rivals.max() if len(rivals) else np.inf if rules.scored else 0.0
        wins = after.over and after.results[position.mover] > bar
        score = rules.score(after)
        return bool(wins), score[position.mover] if score else 0.0

    return int(max(rng.permutation(position.moves).tolist(), key=merit))


def tasks_at_once(players: Sequence[Player], most: int = 128) -> int:
    """For one worker. A player on the clock must have the core to itself."""
    if any(player.move_seconds for player in players):
        return 1
    return min(pool_size(each.rules, each.sims, most, each.branching) for each in players)
