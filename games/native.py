"""The `Rules` of a `Game` class: compiled where they can be, and interpreted otherwise."""

import copy
import logging
import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from games.errors import RulesError
from games.fingerprint import edition
from games.game import CHANCE, Game, State, check_declarations, optional_methods, require_within
from games.laws import Entries, LawError, bind
from games.layout import Symmetry
from games.picture import Picture
from games.rules import Position, Rules
from games.trial import first_difference
from games.watchdog import supervised

T = TypeVar("T")

log = logging.getLogger("zerocoach")

OPENING_ROLLS = 200


class NativeRules(Rules):
    """A game written for zerocoach. It starts out interpreted."""

    def __init__(self, game: Game, name: str) -> None:
        check_declarations(game, name)
        self.game, self._lock = game, threading.RLock()
        self.name = self.spec = name
        self.fingerprint = edition(game)
        self.players, self.actions = int(game.players), int(game.actions)
        self.result_range = float(game.result_range[0]), float(game.result_range[1])
        self.scored, self.max_moves = bool(game.scored), int(game.max_moves)
        self.hidden_information = bool(game.hidden_information)
        self.layout, self.symmetries = game.layout, list(game.symmetries)
        self.defaults, self.version = game.defaults, game.version
        self._optional, self.notes = optional_methods(game)
        self._entries = bind(game, ())
        self.observation_shape = supervised(self._probe)
        require_within(name, "numbers in a state", len(self.start().state))
        require_within(name, "numbers in an observation", math.prod(self.observation_shape))
        self._entries = self._interpreted = bind(game, self.observation_shape)

    def compile(self) -> None:
        """Switch to machine code, or warn once and stay as it is."""
        import numba

        from games.compiler import NotCompilable, compile_entries

        if numba.config.DISABLE_JIT:
            return
        try:
            self._entries = self.compiled = compile_entries(self._interpreted, self._difference)
        except NotCompilable as reason:
            log.warning(
                "%s runs interpreted, so its search is tens or hundreds of times slower. %s",
                self.name,
                reason,
            )

    def interpreted(self) -> "NativeRules":
        """The same game, run by Python."""
        twin = copy.copy(self)
        twin._entries, twin.compiled = self._interpreted, None
        return twin

    def images(self, position: Position, symmetry: Symmetry) -> Iterator[State]:
        """The state with one run of boards in it turned, wherever that run may lie."""
        state, size = position.state, len(symmetry.cells)
        if size == np.prod(self.observation_shape) and len(self.observation_shape) == 3:
            size //= self.observation_shape[0]
        cells = symmetry.cells[:size] % size
        for first in range(len(state) - size + 1):
            image = state.copy()
            for start in range(first, len(state) - size + 1, size):
                image[start : start + size] = state[start + cells]
                yield image.copy()

    def _difference(self, entries: Entries) -> str:
        """How compiled rules differ from Python's in some random games, or "" if they do not."""
        twin = copy.copy(self)
        twin._entries = twin.compiled = entries
        return supervised(lambda: first_difference(self.interpreted(), twin))

    def _ask(self, position: Position, rule: Callable[..., T], *args: Any) -> T:
        if self.compiled is not None:
            return super()._ask(position, rule, *args)
        with self._lock:  # rules that do not compile may use `self` as scratch space
            return super()._ask(position, rule, *args)

    def _first_decision(self) -> Position:
        """A position in which a player moves, though some opening dice may end the game."""
        start, rng = self.start(), np.random.default_rng(0)
        for _ in range(OPENING_ROLLS):
            position = start
            while position.mover == CHANCE:  # outcomes are drawn evenly, to find the rare ones
                position = self.play(position, rng.choice(position.moves))
            if not position.over:
                return position
        raise RulesError(f"{self.name}: the game is over before any player has moved.")

    def _probe(self) -> tuple[int, ...]:
        """Catch the usual slips at the first decision, and find the observation's shape."""
        position = self._first_decision()

        def _legal_moves(state: State) -> None:
            moves = np.asarray(self.game.legal_moves(state))
            if moves.dtype.kind not in "iu" or len(set(moves.tolist())) < len(moves):
                raise LawError(
                    "must list each legal move once, as a whole number. "
                    "For a mask, return np.flatnonzero(mask)"
                )

        def _play(state: State, move: int) -> None:
            changed = state.copy()
            returned: object = self.game.play(changed, move)
            if returned is not None and returned is not changed:
                raise LawError("must change the state in place, and return nothing")

        def _observe(state: State) -> tuple[int, ...]:
            observation: object = self.game.observe(state)
            if not isinstance(observation, np.ndarray) or min(observation.shape, default=0) < 1:
                raise LawError("must return a NumPy array")
            return tuple(observation.shape)

        self._ask(position, _legal_moves, position.state)
        self._ask(position, _play, position.state, int(position.moves[0]))
        return self._ask(position, _observe, position.state)

    def _start(self) -> State:
        state = np.asarray(self.game.start())
        if state.ndim != 1 or state.dtype.kind not in "iu":
            raise LawError(
                "must return a flat array of integers, such as np.zeros(10, np.int64). "
                "The board, the hands and each counter get their own places in it"
            )
        return state.astype(np.int64)

    def _play(self, state: State, move: int) -> State:
        state = state.copy()
        self._entries.play(state, move)
        return state

    def _is_over(self, state: State) -> bool:
        return self._entries.is_over(state)

    def _mover(self, state: State) -> int:
        return self._entries.mover(state)

    def _legal_moves(self, state: State) -> NDArray[np.int64]:
        return self._entries.legal_moves(state)

    def _chances(self, state: State) -> NDArray[np.float64]:
        return self._entries.chances(state)

    def _results(self, state: State) -> NDArray[np.float64]:
        return self._entries.results(state)

    def _observe(self, state: State) -> NDArray[np.float32]:
        return self._entries.observe(state)

    def _key(self, state: State) -> Hashable:
        return state.tobytes()

    def _move_name(self, state: State, move: int) -> str:
        return self._optional.move_name(state, move)

    def _score(self, state: State) -> Any:
        score = self._optional.score(state)
        if score is not None and np.ndim(score) != 1:
            raise LawError("did not return one number per seat")
        return score

    def _symbols(self, state: State) -> Sequence[str] | None:
        return self._optional.symbols(state)

    def _draw(self, state: State) -> str:
        return self._optional.draw(state)

    def _draw_for(self, state: State, seat: int) -> str | None:
        return self._optional.draw_for(state, seat)

    def _picture(self, state: State, seat: int) -> Picture | None:
        picture = self._optional.picture(state, seat)
        if not isinstance(picture, Picture | None):
            raise LawError("must return a Picture")
        return picture

    def _narrate(self, state: State, move: int, seat: int) -> str:
        return str(self._optional.narrate(state, move, seat) or "")

    def _cause(self, error: Exception, rule: str, args: tuple[Any, ...]) -> Exception:
        """Compiled code has no traceback, so fail once more in Python."""
        if self.compiled is not None and rule[1:] in Entries._fields:
            try:
                getattr(self.interpreted(), rule)(*args)
            except Exception as interpreted_error:
                return interpreted_error
        return error
