"""The class that a user subclasses to describe a game, and the limits on what it declares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature
from numbers import Integral, Real
from types import MethodType, SimpleNamespace
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from games.errors import InputError
from games.layout import Layout, Symmetry
from games.picture import Picture

# Far above real use, and below what would hang the framework.
LIMITS = {
    "players": 64,
    "actions": 1_000_000,
    "moves in a game": 10_000_000,
    "numbers in a state": 100_000,
    "numbers in an observation": 1_000_000,
}

State: TypeAlias = NDArray[np.int64]
Moves: TypeAlias = Sequence[int] | NDArray[Any]
Numbers: TypeAlias = Sequence[float] | NDArray[Any]

CHANCE = -1
"""The mover of a state in which dice are rolled or tiles are drawn."""

PRESENTATION = ("picture", "narrate", "draw_for")
"""The methods that only show a game to people. Editing them leaves a game's edition as it is."""
OPTIONAL = ("score", "move_name", "symbols", "draw", *PRESENTATION)


class Game(ABC):
    """The rules of a game, in plain Python and NumPy.

    Set parameters and tables in `__init__`, and never change `self` afterwards: all that
    changes during a game lives in the state, one integer array of fixed size.
    """

    actions: int
    """Moves are the numbers from 0 to `actions - 1`."""
    players: int = 2
    """Seats are the numbers from 0 to `players - 1`."""
    result_range: tuple[float, float] = (-1, 1)
    """The worst and the best result that a seat can get."""
    scored: bool = False
    """Whether the game pays along the way. If so, `results` gives the totals so far."""
    max_moves: int = 1000
    """After this many moves, chance included, the game is a draw or keeps its score."""
    layout: Layout | None = None
    """Ties moves to cells, for move names, a convolutional policy head and clicking."""
    symmetries: Sequence[Symmetry] = ()
    """Ways to turn or flip a position that leave the game as it is."""
    defaults: Mapping[str, Any] = {}
    """Settings that suit this game, shaped like `config.toml`: `{"search": {"sims": 64}}`."""
    version: int = 1
    """Raise it when the rules change so much that older checkpoints should be refused."""
    hidden_information: bool = False
    """Whether seats have secrets, such as a hand of cards or a sealed bid.

    If so, `observe` shows what the mover knows and remembers, and nothing else. People see only
    what `draw_for`, `picture` and `narrate` give their seat, until the game is over.
    """
    simultaneous_moves: bool = False
    """Refused. Write such moves as turns that `observe` hides, with `hidden_information`."""

    @abstractmethod
    def start(self) -> State:
        """The initial state. A random set-up is a series of `CHANCE` states."""

    @abstractmethod
    def mover(self, state: State) -> int:
        """The seat that moves next, or `CHANCE`. Not asked once the game is over."""

    @abstractmethod
    def legal_moves(self, state: State) -> Moves:
        """The moves that the mover may make: at least one, so passing is a move too."""

    @abstractmethod
    def play(self, state: State, move: int) -> None:
        """Change `state` in place by a legal move, or by an outcome of chance."""

    @abstractmethod
    def is_over(self, state: State) -> bool:
        """Whether the game has ended."""

    @abstractmethod
    def results(self, state: State) -> Numbers:
        """One number per seat, in seat order, for a finished game. A draw is all zeros."""

    @abstractmethod
    def observe(self, state: State) -> NDArray[Any]:
        """What the network sees, from the mover's point of view, in numbers near 0 to 1.

        A shape of (planes, rows, columns) gets a residual network; any other gets an MLP.
        """

    def chances(self, state: State) -> Numbers:
        """The probability of each outcome 0, 1, 2, ... in a state where `CHANCE` moves."""
        return np.empty(0)

    def score(self, state: State) -> Numbers | None:
        """The points of each seat so far, for people and for the `greedy` player."""
        return self.results(state) if self.scored else None

    def move_name(self, state: State, move: int) -> str:
        """A move or an outcome as people type it: one word, unique among the legal moves."""
        if self.layout is None or self.mover(state) == CHANCE:
            return str(move)
        if self.layout.facing:
            return self.layout.move_name(move, self.mover(state))
        return self.layout.move_name(move)

    def symbols(self, state: State) -> Sequence[str] | None:
        """What stands on each cell of the layout, row by row, with "." for an empty cell."""
        return None

    def draw(self, state: State) -> str:
        """The position as text."""
        symbols = self.symbols(state)
        if self.layout is None or symbols is None:
            return str(state)
        return self.layout.draw(symbols)

    def draw_for(self, state: State, seat: int) -> str | None:
        """With hidden information, the position as text that `seat` may see. It is no rule."""
        return None

    def picture(self, state: State, seat: int) -> Picture | None:
        """The position as `seat` sees it in a browser. It is never compiled, and is no rule."""
        return None

    def narrate(self, state: State, move: int, seat: int) -> str:
        """What a move or an outcome does, told to `seat`, as in "rolled a 1 and lost 12 points".

        It follows the name of the player who moved last. It is never compiled, and is no rule.
        """
        return ""


def optional_methods(game: Game) -> tuple[Game, list[str]]:
    """A stand-in that has only these, and a note on each name that the author has taken.

    A member that cannot be called as such a method is the author's own, like a `draw` that takes a
    card for a seat. It is left alone, and the default serves.
    """
    methods = SimpleNamespace(
        layout=game.layout, scored=game.scored, mover=game.mover, results=game.results
    )
    notes = []
    for name in OPTIONAL:
        method = getattr(game, name)
        default = MethodType(getattr(Game, name), methods)
        arguments = list(signature(default).parameters)
        if not _takes(method, arguments):
            usage = f"{name}({', '.join(arguments)})"
            notes.append(f"Its `{name}` cannot be called as {usage}, so the default is used.")
            method = default
        is_inherited = getattr(method, "__func__", None) is default.__func__
        setattr(methods, name, default if is_inherited else method)
    return cast(Game, methods), notes


def _takes(function: Any, arguments: list[str]) -> bool:
    try:
        with suppress(ValueError):  # a built-in function may not say what it takes
            signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        return False
    return True


def check_declarations(game: Game, name: str) -> None:
    if game.simultaneous_moves:
        raise InputError(
            f"{name} has simultaneous moves. Write them as turns, let observe() hide each move "
            "until all are made, and set hidden_information = True instead."
        )
    for attribute in ("actions", "players", "max_moves", "version"):
        value = getattr(game, attribute, None)
        if not isinstance(value, Integral) or int(value) < 1:
            raise InputError(
                f"{name} must set `{attribute}` to a whole number from 1, not {value}."
            )
    sizes = {"players": game.players, "actions": game.actions, "moves in a game": game.max_moves}
    for what, size in sizes.items():
        require_within(name, what, int(size))
    bounds, symmetries = game.result_range, game.symmetries
    is_pair = np.shape(bounds) == (2,) and all(isinstance(bound, Real) for bound in bounds)
    is_range = is_pair and bounds[0] < bounds[1] and (game.scored or np.isfinite(bounds).all())
    is_list = isinstance(symmetries, list | tuple) and all(
        isinstance(s, Symmetry) for s in symmetries
    )
    declarations = {
        "result_range": (is_range, "(worst, best)"),
        "layout": (isinstance(game.layout, Layout | None), "a Layout, such as Layout(6, 7)"),
        "symmetries": (is_list, "a list of Symmetry, such as layout.mirror()"),
        "defaults": (isinstance(game.defaults, Mapping), "a dict of settings"),
    }
    for attribute, (holds, wanted) in declarations.items():
        if not holds:
            raise InputError(f"{name}: {attribute} must be {wanted}.")


def require_within(name: str, what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise InputError(f"{name} has {size:,} {what}, and the limit is {LIMITS[what]:,}.")
