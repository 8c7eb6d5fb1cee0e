"""Those who can take a seat in a match, and the one loop that plays a game out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from games import Position, Rules
from games.evaluator import Evaluator
from mcts.search import Request, Search, Task
from mcts.settings import SearchSettings
from nets.snapshot import Snapshot

Strategy: TypeAlias = Callable[[Position, np.random.Generator], int]
Chooser: TypeAlias = Callable[[Position, np.random.Generator], Task[int | None]]
"""A task that ends in a move, or in None to leave the game unfinished."""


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


class SearchPlayer(Player):
    """Plays the search's best move, guided by a network or, with none, by random playouts."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        evaluator: Evaluator | None,
        settings: SearchSettings,
        sims: int,
    ) -> None:
        self.name, self.rules, self.sims = name, rules, sims
        self.evaluator, self.settings = evaluator, settings
        self.portable = evaluator is None

    def search(self) -> Search:
        return Search(self.rules, self.settings, self.evaluator)

    def chooser(self) -> Chooser:
        search = self.search()

        def choose(position: Position, rng: np.random.Generator) -> Task[int]:
            if len(position.moves) == 1:
                return int(position.moves[0])
            analysis = yield search, Request(position, self.sims, rng)
            return analysis.best

        return choose


class NetworkPlayer(SearchPlayer):
    """A search player that knows the weights behind its evaluator, and so can travel."""

    def __init__(
        self, name: str, rules: Rules, snapshot: Snapshot, settings: SearchSettings, sims: int
    ) -> None:
        super().__init__(name, rules, snapshot.evaluator, settings, sims)
        self.snapshot = snapshot
        self.portable = True

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkPlayer, (self.name, self.rules, self.snapshot, self.settings, self.sims)


class SimplePlayer(Player):
    """Plays by a function of the position."""

    def __init__(self, name: str, rules: Rules, strategy: Strategy, portable: bool = False) -> None:
        self.name, self.rules, self.strategy = name, rules, strategy
        self.portable = portable

    def chooser(self) -> Chooser:
        def choose(position: Position, rng: np.random.Generator) -> Task[int]:
            yield from ()
            return self.strategy(position, rng)

        return choose


def random_player(rules: Rules) -> Player:
    return SimplePlayer("random", rules, _random_move, portable=True)


def greedy_player(rules: Rules) -> Player:
    """Looks one move ahead: for a win, or else for the best score, or else plays at random."""
    return SimplePlayer("greedy", rules, partial(_greedy_move, rules), portable=True)


def rollout_player(rules: Rules, sims: int) -> SearchPlayer:
    """The yardstick: UCT with a solver and one random playout a simulation."""
    return SearchPlayer(f"rollout:{sims}", rules, None, SearchSettings(lookahead=False), sims)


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
