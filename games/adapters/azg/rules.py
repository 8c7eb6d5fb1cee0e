"""The `Rules` of a probed game."""

import io
from collections.abc import Hashable, Iterator
from contextlib import redirect_stdout, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import laws
from games.adapters import conversion
from games.adapters.azg import boards, symmetries
from games.adapters.azg.dialects import Original, Turn
from games.errors import InputError
from games.game import CHANCE
from games.layout import Symmetry
from games.rules import FAILURES, NO_CHANCES, Copy, Position, Rules


class Afterstate(NamedTuple):
    """A move whose outcome is still to be drawn or, with no turn, the random set-up."""

    turn: Turn | None
    move: int


class AzgRules(Rules):
    """States are turns, with a `Afterstate` one before each step that draws random numbers."""

    foreign = True
    defaults = {  # every step is dear in Python, so take few, and learn more from each
        "search": {"lookahead": False, "sims": 16},
        "learner": {"reuse": 8},
    }

    def __init__(
        self, dialect: Original, encoder: boards.Encoder, random_start: bool, random_steps: bool
    ) -> None:
        self.dialect = dialect
        self.encoder = encoder
        self.random_start = random_start
        self.random_steps = random_steps
        self.name = dialect.name
        self.players = dialect.players
        self.actions = dialect.actions
        if dialect.margin:
            self.result_range = (-dialect.margin, dialect.margin)
        self.max_moves = 2000 if random_steps else 1000
        self.observation_shape = self._view(dialect.start(0).canonical, 0).shape
        self.layout = conversion.layout_for(self.observation_shape, self.actions)
        self.stored: set[int] = set()  # the entries of `getSymmetries` that `copies` gives
        self._names = lru_cache(maxsize=4)(self._all_names)

    def copies(self, position: Position, policy: NDArray[Any]) -> list[Copy]:
        if not self.stored:
            return []
        turn = position.state
        found = []
        seen = {(self.observe(position).tobytes(), position.moves.tobytes())}
        for place, image in enumerate(self._images(turn)):
            if place in self.stored and image.moves is not None:
                view = self._view(image.canonical, turn.seat)
                origins = image.origins[image.moves]
                if (mark := (view.tobytes(), origins.tobytes())) not in seen:
                    seen.add(mark)
                    shares = np.asarray(policy)[position.moves.searchsorted(origins)]
                    found.append(Copy(view, image.moves, shares))
        return found

    def images(self, position: Position, symmetry: Symmetry) -> Iterator[Turn]:
        for image in self._images(position.state):
            if image.moves is not None:
                yield self.dialect.turn(image.canonical, position.mover)

    def _images(self, turn: Turn) -> list[symmetries.Image]:
        with suppress(*FAILURES):  # a symmetry is a saving, and never a reason to stop
            return symmetries.images(self.dialect, turn)
        return []

    def _as_state(self, given: Any) -> Any:
        if not isinstance(given, Turn | Afterstate):
            raise InputError(f"A state of {self.name} is the `state` of one of its positions.")
        return given

    def _start(self) -> Turn | Afterstate:
        return Afterstate(None, -1) if self.random_start else self.dialect.start()

    def _play(self, state: Turn | Afterstate, move: int) -> Turn | Afterstate:
        if isinstance(state, Turn):
            return Afterstate(state, move) if self.random_steps else self.dialect.step(state, move)
        if state.turn is None:
            return self.dialect.start(move)
        return self.dialect.step(state.turn, state.move, move)

    def _is_over(self, state: Turn | Afterstate) -> bool:
        return isinstance(state, Turn) and self.dialect.results(state) is not None

    def _mover(self, state: Turn | Afterstate) -> int:
        return laws.checked_mover(state.seat if isinstance(state, Turn) else CHANCE, self.players)

    def _legal_moves(self, state: Turn) -> NDArray[np.int64]:
        moves = np.flatnonzero(self.dialect.mask(state))
        return laws.checked_moves(moves.tolist(), self.actions)

    def _chances(self, state: Afterstate) -> NDArray[np.float64]:
        return NO_CHANCES

    def _results(self, state: Turn) -> NDArray[np.float64]:
        return laws.checked_results(self.dialect.results(state), self.players, *self.result_range)

    def _observe(self, state: Turn) -> NDArray[np.float32]:
        view = self._view(state.canonical, state.seat)
        return laws.checked_observation(view, self.observation_shape)

    def _view(self, canonical: Any, seat: int) -> NDArray[np.float32]:
        with self.dialect.lock:  # the encoder may be a method of the game
            return conversion.observation(self.encoder(canonical), seat, self.players)

    def _key(self, state: Turn | Afterstate | None) -> Hashable:
        if isinstance(state, Afterstate):
            return self._key(state.turn), state.move, "pending"
        return None if state is None else (boards.key(state.canonical), state.seat)

    def _score(self, state: Turn | Afterstate) -> list[float] | None:
        turn = state if isinstance(state, Turn) else state.turn
        with suppress(*FAILURES):  # optional, and its signature varies
            if turn is not None:
                players = map(self.dialect.player, range(self.players))
                return [float(self.dialect.call("getScore", turn.board, p)) for p in players]
        return None

    def _move_name(self, state: Turn | Afterstate, move: int) -> str:
        if isinstance(state, Afterstate):
            return str(move)
        if hasattr(self.dialect.game, "moveToString"):
            with suppress(*FAILURES):
                return self._names(tuple(self._legal_moves(state).tolist()), state.seat)[move]
        return self.layout.move_name(move) if self.layout else str(move)

    def _all_names(self, moves: tuple[int, ...], seat: int) -> dict[int, str]:
        game, player = self.dialect.game, self.dialect.player(seat)
        with self.dialect.lock:
            return conversion.move_names(moves, lambda move: game.moveToString(move, player))

    def _draw(self, state: Turn | Afterstate) -> str:
        turn = state if isinstance(state, Turn) else state.turn
        if turn is None:
            return "(not yet set up)"
        game = self.dialect.game
        for owner, method in ((game, "printBoard"), (game, "display"), (type(game), "display")):
            with suppress(*FAILURES), self.dialect.lock, redirect_stdout(io.StringIO()) as printed:
                returned = getattr(owner, method)(boards.copied(turn.board))
                if text := returned if isinstance(returned, str) else printed.getvalue():
                    return conversion.plain(text)
        return str(turn.board)
