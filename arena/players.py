"""Those who can take a seat in a match."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from games import Position, Rules
from games.evaluator import Evaluator
from mcts.search import Request, Search, Task
from mcts.settings import SearchSettings

Strategy: TypeAlias = Callable[[Position, np.random.Generator], int]
Chooser: TypeAlias = Callable[[Position, np.random.Generator], Task[int]]


class Player(ABC):
    """A way to choose moves in one game."""

    name: str
    rules: Rules
    sims = 0
    interactive = False  # a person, who plays one game at a time

    @abstractmethod
    def chooser(self) -> Chooser:
        """A chooser of moves for one thread, which may use it in many games at once."""

    def see_ending(self, end: Position) -> None:  # noqa: B027
        """Only a person cares."""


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


class SimplePlayer(Player):
    """Plays by a function of the position."""

    def __init__(self, name: str, rules: Rules, strategy: Strategy) -> None:
        self.name, self.rules, self.strategy = name, rules, strategy

    def chooser(self) -> Chooser:
        def choose(position: Position, rng: np.random.Generator) -> Task[int]:
            yield from ()
            return self.strategy(position, rng)

        return choose


def random_player(rules: Rules) -> Player:
    return SimplePlayer("random", rules, lambda position, rng: int(rng.choice(position.moves)))


def greedy_player(rules: Rules) -> Player:
    """Looks one move ahead: for a win, or else for the best score, or else plays at random."""

    def merit(after: Position, seat: int) -> tuple[bool, float]:
        rivals = np.delete(after.results, seat)
        bar = rivals.max() if len(rivals) else np.inf if rules.scored else 0.0
        score = rules.score(after)
        return bool(after.over and after.results[seat] > bar), score[seat] if score else 0.0

    def choose(position: Position, rng: np.random.Generator) -> int:
        moves = rng.permutation(position.moves).tolist()
        return int(max(moves, key=lambda move: merit(rules.play(position, move), position.mover)))

    return SimplePlayer("greedy", rules, choose)


def rollout_player(rules: Rules, sims: int) -> SearchPlayer:
    """The yardstick: UCT with a solver and one random playout a simulation."""
    return SearchPlayer(f"rollout:{sims}", rules, None, SearchSettings(lookahead=False), sims)
