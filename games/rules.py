"""A game as the framework plays it, whether it was written for us or adapted."""

import textwrap
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from traceback import extract_tb
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from games.errors import InputError, RulesError
from games.game import CHANCE
from games.laws import LawError
from games.layout import Layout, Symmetry
from games.picture import Picture
from games.userfiles import is_library_file
from games.watchdog import inside_rules

OVER = -2
"""The mover of a finished position."""

NO_MOVES = np.empty(0, np.int64)
NO_CHANCES = np.empty(0, np.float64)

FAILURES = (Exception, SystemExit)
"""What a rule may raise. A call of `exit()` would otherwise end the program as a success."""

T = TypeVar("T")


@dataclass(slots=True, eq=False)
class Position:
    """A moment in one game, with the way there. Treat it as immutable."""

    state: Any
    previous: "Position | None" = field(repr=False)
    last_move: int
    ply: int  # moves so far, chance included
    results: NDArray[np.float64]  # (players,) what each seat has been paid so far
    mover: int = OVER  # a seat, CHANCE or OVER
    # The legal moves, or the possible outcomes; none where chance can only be sampled.
    moves: NDArray[np.int64] = field(default_factory=lambda: NO_MOVES)
    chances: NDArray[np.float64] = field(default_factory=lambda: NO_CHANCES)  # one per outcome
    capped: bool = False  # over only because it reached `max_moves`
    by_hand: bool = False  # made from a state, and not by playing from the start

    @property
    def over(self) -> bool:
        return self.mover == OVER

    def path(self) -> list["Position"]:
        """Every position of the game, from the first to this one."""
        path = [self]
        while path[-1].previous is not None:
            path.append(path[-1].previous)
        return path[::-1]


class Copy(NamedTuple):
    """A turned or flipped training example. Its values are those of the original."""

    observation: NDArray[np.float32]  # observation_shape
    moves: NDArray[np.int64]  # (legal,) ascending
    policy: NDArray[Any]  # (legal,)


class RuleFailure(RulesError):
    """One call into the rules that went wrong, in parts that the checker can use."""

    rules: "Rules"
    position: Position
    rule: str
    move: int | None  # what the rule was asked about besides the state
    cause: BaseException
    problem: str


class Rules(ABC):
    """A loaded game. Positions go in and out; the states inside them are the subclass's own.

    A subclass sets the attributes, which mean what they do in `Game`, and writes the methods
    that start with an underscore, passing its answers through `games.laws`. Threads share it.
    """

    name: str  # the game and its parameters, the same wherever its file lies
    spec: str  # what `games.load` takes to load it again
    fingerprint: str  # changes when a user edits the rules
    sources: Sequence[Path] = ()  # a user's files, as absolute paths: the game's own, then helpers
    trusted = False  # whether a stored file may ask for it, since it imports no user's code
    foreign = False  # written for another framework, whose habits earn warnings and never fail
    notes: Sequence[str] = ()  # on what was guessed about it
    players: int
    actions: int
    observation_shape: tuple[int, ...]
    result_range: tuple[float, float] = (-1.0, 1.0)
    scored = False
    hidden_information = False
    max_moves = 1000
    layout: Layout | None = None
    symmetries: Sequence[Symmetry] = ()
    defaults: Mapping[str, Any] = {}
    version = 1
    compiled: Any = None  # the rules as numba functions, if a kernel can call them
    # The traits in which an environment differs from a board game.
    copyable = True  # a position can be played from more than once, as a search of the rules needs
    truncates = False  # `max_moves` only cuts play short, and is not a true end of the game
    raw_observations = False  # they come in any unit, and are not yet near 0 to 1
    costly_steps = False  # steps are counted and may be slow, so none is spent on sampling
    small_steps = False  # one move changes little, so independent random moves cancel out
    frames = 1  # stacked along the observation's first axis
    action_table: Sequence[Sequence[float]] = ()  # what each move is, in an environment's terms

    @property
    def source(self) -> Path | None:
        """The user's file that defines the game."""
        return self.sources[0] if self.sources else None

    @property
    def is_exclusive(self) -> bool:
        """Whether only one game can be in progress at a time, as with a single simulator."""
        return False

    @property
    def draw_result(self) -> float:
        """What a draw pays each seat: 0, or the middle of a range without 0 strictly inside."""
        low, high = self.result_range
        if self.scored or low < 0 < high:
            return 0.0
        return (low + high) / 2

    @abstractmethod
    def _start(self) -> Any: ...

    @abstractmethod
    def _play(self, state: Any, move: int) -> Any:
        """The next state; `state` stays as it is. After sampled chance, `move` is a seed."""

    @abstractmethod
    def _is_over(self, state: Any) -> bool: ...

    @abstractmethod
    def _mover(self, state: Any) -> int: ...

    @abstractmethod
    def _legal_moves(self, state: Any) -> NDArray[np.int64]: ...

    @abstractmethod
    def _chances(self, state: Any) -> NDArray[np.float64]:
        """The probability of each outcome, or `NO_CHANCES` if they can only be sampled."""

    @abstractmethod
    def _results(self, state: Any) -> NDArray[np.float64]: ...

    @abstractmethod
    def _observe(self, state: Any) -> NDArray[np.float32]: ...

    @abstractmethod
    def _key(self, state: Any) -> Hashable: ...

    def _is_cut(self, state: Any) -> bool:
        """Whether a limit of the game's own ends it here, as `max_moves` would."""
        return False

    def _move_name(self, state: Any, move: int) -> str:
        return str(move)

    def _score(self, state: Any) -> Any:
        return self._results(state) if self.scored else None

    def _symbols(self, state: Any) -> Sequence[str] | None:
        return None

    def _draw(self, state: Any) -> str:
        return str(state)

    def _draw_for(self, state: Any, seat: int) -> str | None:
        return None

    def _picture(self, state: Any, seat: int) -> Picture | None:
        return None

    def _narrate(self, state: Any, move: int, seat: int) -> str:
        return ""

    def start(self) -> Position:
        """The initial position, in which chance may be the first to move."""
        position = Position(None, None, -1, 0, np.zeros(self.players))
        position.state = self._ask(position, self._start)
        return self._describe(position)

    def at(self, state: Any) -> Position:
        """The position with this state, of which it keeps a copy. Its moves count from 0.

        The rules must keep the laws in it. Whether play could reach it is not checked.
        """
        position = Position(self._as_state(state), None, -1, 0, np.zeros(self.players))
        position.by_hand = True
        try:
            self._describe(position)
            if position.mover >= 0:
                self.observe(position)
        except RuleFailure as failure:
            raise InputError(
                f"This is no state of {self.name}: {failure.rule}() {failure.problem}"
            ) from failure
        return position

    def play(self, position: Position, move: int) -> Position:
        """The position after a legal move, or after an outcome of chance."""
        sampled = position.mover == CHANCE and len(position.moves) == 0
        if not sampled and move not in position.moves.tolist():
            raise InputError(f"Move {move} is not legal {self.whereabouts(position)}.")
        state = self._ask(position, self._play, position.state, int(move))
        return self._describe(
            Position(state, position, int(move), position.ply + 1, position.results)
        )

    def outcome(self, position: Position, rng: np.random.Generator) -> int:
        """Draw what chance does in this position."""
        if len(position.moves) == 0:
            return int(rng.integers(2**31))
        totals = position.chances.cumsum()
        return int(position.moves[totals.searchsorted(rng.random() * totals[-1])])

    def roll(self, position: Position, rng: np.random.Generator) -> Position:
        """Let chance move until it is a player's turn or the game is over."""
        while position.mover == CHANCE:
            position = self.play(position, self.outcome(position, rng))
        return position

    def play_randomly(self, position: Position, rng: np.random.Generator, moves: int) -> Position:
        """The position after so many random moves by the players, or the end of the game."""
        position = self.roll(position, rng)
        while moves > 0 and not position.over:
            move = position.moves[rng.integers(len(position.moves))]
            position = self.roll(self.play(position, move), rng)
            moves -= 1
        return position

    def abandon(self, position: Position) -> None:  # noqa: B027
        """Say that a game will not go on, so that an environment can serve another."""

    def take_actions(self, table: Sequence[Sequence[float]]) -> None:  # noqa: B027
        """Hear of a stored model's `action_table`, which an environment may be able to take."""

    def winning_move(self, position: Position) -> int:
        """The index of a move that ends the game with the mover's best result, or -1."""
        for index, move in enumerate(position.moves.tolist()):
            state = self._ask(position, self._play, position.state, move)
            after = Position(state, position, move, position.ply + 1, position.results)
            if not self._ask(after, self._is_over, state):
                continue
            if self._ask(after, self._results, state)[position.mover] >= self.result_range[1]:
                return index
        return -1

    def observe(self, position: Position) -> NDArray[np.float32]:
        """The network's input for a position in which a player moves."""
        return self._ask(position, self._observe, position.state).reshape(self.observation_shape)

    def copies(self, position: Position, policy: NDArray[Any]) -> list[Copy]:
        """More examples of a position, by symmetries that are no fixed mapping.

        `policy` has one entry for each of `position.moves`. The position itself is left out.
        """
        return []

    def images(self, position: Position, symmetry: Symmetry) -> Iterable[Any]:
        """Guesses at the state that a symmetry makes of a position's, for the checker to try."""
        return ()

    def require_decision(self, position: Position) -> None:
        """Refuse a position in which no player moves."""
        if position.mover < 0:
            reason = "The game is over" if position.over else "Chance moves next"
            where = self.whereabouts(position)
            raise InputError(f"{reason} {where}, so there is no move to choose.")

    def key(self, position: Position) -> Hashable:
        """Equal for equal states, however they were reached."""
        return self._key(position.state)

    def score(self, position: Position) -> list[float] | None:
        """The points of each seat, if the game counts any."""
        score = self._ask(position, self._score, position.state)
        return None if score is None else [float(points) for points in score]

    def symbols(self, position: Position) -> Sequence[str] | None:
        """What stands on each cell of the layout, if the game says."""
        return self._ask(position, self._symbols, position.state)

    def draw(self, position: Position) -> str:
        return self._ask(position, self._draw, position.state)

    def has_secrets(self, position: Position) -> bool:
        """Whether a seat may be shown only its own part. The end of a game lays all open."""
        return self.hidden_information and not position.over

    def draw_for(self, position: Position, seat: int) -> str:
        """As much of `draw` as a seat may see. Unless the game says, that is its observation."""

        def _draw_for(state: Any) -> str | None:  # `_ask` would take the seat for a move
            return self._draw_for(state, seat)

        if not self.has_secrets(position):
            return self.draw(position)
        text = self._ask(position, _draw_for, position.state)
        if text is None and position.mover == seat:
            numbers = " ".join(f"{number:.3g}" for number in self.observe(position).ravel())
            return textwrap.fill(f"observe() shows: {numbers}")
        return str(text or "")

    def picture(self, position: Position, seat: int) -> Picture | None:
        """How a seat sees a position in which a player moves or the game is over."""

        def _picture(state: Any) -> Picture | None:  # `_ask` would take the seat for a move
            return self._picture(state, seat)

        return self._ask(position, _picture, position.state)

    def narrate(self, position: Position, move: int, seat: int) -> str:
        """What a move or an outcome does, in words for a seat, or "" if the game does not say."""

        def _narrate(state: Any, move: int) -> str:
            return self._narrate(state, move, seat)

        return self._ask(position, _narrate, position.state, int(move))

    def move_name(self, position: Position, move: int) -> str:
        return str(self._ask(position, self._move_name, position.state, int(move)))

    def parse_move(self, position: Position, text: str) -> int:
        """The legal move with this name, in any letter case."""
        if position.over:
            raise InputError(f"The game is over {self.whereabouts(position)}: {text} is too late.")
        moves = {self.move_name(position, move): move for move in position.moves.tolist()}
        for fold in (str.strip, lambda name: name.strip().casefold()):
            found = [move for name, move in moves.items() if fold(name) == fold(text)]
            if found:
                return int(found[0])
        raise InputError(
            f"{text} is not a legal move {self.whereabouts(position)}. "
            f"The legal moves are: {_shortened(list(moves))}"
        )

    def after(self, names: Iterable[str]) -> Position:
        """The position after these moves, with the outcomes of chance named among them."""
        position = self.start()
        for name in names:
            position = self.play(position, self.parse_move(position, name))
        return position

    def history(self, position: Position) -> list[str]:
        """The names of the moves that led here."""
        path = position.path()
        return [self.move_name(before, after.last_move) for before, after in pairwise(path)]

    def whereabouts(self, position: Position) -> str:
        """A phrase for messages, which holds even if the game cannot name its moves."""
        path = position.path()
        try:
            names = [
                str(self._move_name(before.state, after.last_move))
                for before, after in pairwise(path)
            ]
        except FAILURES:
            names = [str(after.last_move) for after in path[1:]]
        if not names:
            return "in the given state" if position.by_hand else "at the start of the game"
        origin = " from the given state" if path[0].by_hand else ""
        return f'after the moves "{" ".join(names)}"{origin}'

    def _as_state(self, given: Any) -> Any:
        """A copy of an array in the type of the game's states. An adapter checks its own."""
        size = len(self.start().state)
        wanted = f"A state of {self.name} is a flat array of {size} whole numbers"
        try:
            array = np.asarray(given)
        except ValueError:  # ragged
            raise InputError(f"{wanted}.") from None
        if array.shape != (size,):
            raise InputError(f"{wanted}, and this has the shape {array.shape}.")
        if array.dtype.kind not in "biuf" or not ((abs(array) < 2**63) & (array % 1 == 0)).all():
            raise InputError(f"{wanted}, and this is {np.array2string(array, threshold=20)}.")
        return array.astype(np.int64)

    def _describe(self, position: Position) -> Position:
        """Ask the rules what can happen in a new position."""
        state = position.state
        over = self._ask(position, self._is_over, state)
        if over or self.scored:
            position.results = self._ask(position, self._results, state)
        position.capped = not over and (position.ply >= self.max_moves or self._is_cut(state))
        if position.capped and not self.scored:
            position.results = np.full(self.players, self.draw_result)
        if over or position.capped:
            return position
        position.mover = self._ask(position, self._mover, state)
        if position.mover == CHANCE:
            chances = self._ask(position, self._chances, state)
            position.moves = np.flatnonzero(chances)
            position.chances = chances[position.moves]
        else:
            position.moves = self._ask(position, self._legal_moves, state)
        return position

    def _ask(self, position: Position, rule: Callable[..., T], *args: Any) -> T:
        """Call a rule in sight of the watchdog, and turn its failure into a message."""

        def call() -> str:
            move = f" with move {args[1]}" if len(args) == 2 else ""
            return f"{self.name}: {rule.__name__[1:]}(){move}, {self.whereabouts(position)},"

        thread = threading.get_ident()
        inside_rules[thread] = call
        try:
            return rule(*args)
        except FAILURES as error:
            cause = (
                self._cause(error, rule.__name__, args) if isinstance(error, Exception) else error
            )
            failure = RuleFailure(f"{call()} {explain(cause)}")
            failure.rules = self
            failure.position = position
            failure.rule = rule.__name__[1:]
            failure.move = args[1] if len(args) == 2 else None
            failure.cause = cause
            failure.problem = explain(cause)
            raise failure from cause
        finally:
            inside_rules.pop(thread, None)

    def _cause(self, error: Exception, rule: str, args: tuple[Any, ...]) -> Exception:
        """The error to show for a failed rule, if a subclass can find a clearer one."""
        return error


def _shortened(names: list[str], most: int = 60) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return " ".join(names[:most]) + rest


def explain(error: BaseException) -> str:
    """What went wrong in a rule, with the user's own line, to follow the rule's name."""
    if isinstance(error, LawError):
        return f"{error}."
    frames = [frame for frame in extract_tb(error.__traceback__) if not _is_ours(frame.filename)]
    theirs = [frame for frame in frames if not is_library_file(Path(frame.filename))]
    problem = f"raised {type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        problem = "called exit()." if error.code is None else f"called exit({error.code!r})."
    if not frames:
        return problem
    last = (theirs or frames)[-1]
    return f"{problem}\n  {last.filename}, line {last.lineno}: {last.line}"


def _is_ours(filename: str) -> bool:
    path, home = Path(filename), Path(__file__).parent
    is_frozen = filename.startswith("<frozen")  # as the built-in `exit` is
    return is_frozen or (path.is_relative_to(home) and path.parent != home / "bundled")
