"""The two dialects behind one face, in seats. Every board goes in and comes out as a copy."""

import inspect
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.adapters.azg.boards import copied
from games.errors import InputError
from games.rules import FAILURES
from games.watchdog import inside_rules

DRAW = 0.25  # unless results are margins, a smaller one only says that the game is over
TINY = 1e-3  # and no margin is as small as this

_numpy_random: Any = np.random  # its stubs lack the two functions that swap its generator


class Turn(NamedTuple):
    canonical: Any  # the board as the mover sees it
    board: Any  # the true one
    seat: int


class Original:
    """Players are 1 and -1, and a result is one number."""

    title = "original"
    readings: tuple[str, ...] = ("canonical", "board", "colour")

    def __init__(self, game: Any, name: str, players: int = 2) -> None:
        self.game = game
        self.name = name
        self.players = players
        self.actions = int(game.getActionSize())
        self.lock = threading.RLock()  # an instance may hold a scratch board
        self.takes_seed = "random_seed" in inspect.signature(game.getNextState).parameters
        self._called: set[str] = set()
        # Habits, which probing settles.
        self.stepping = "canonical"  # or "board": what `getNextState` is given
        self.masking = "canonical"  # or "board": what `getValidMoves` is given
        self.needs_seed = False  # whether `random_seed` is the only source of chance
        self.reading = "canonical"
        self.ties = "loss"  # or "draw", or "stuck" for a draw unless the mover has no move
        self.margin = 0.0  # the largest margin, or 0 if results are wins, draws and losses

    def player(self, seat: int) -> int:
        return 1 - 2 * seat

    def seat(self, player: int) -> int:
        if player not in (1, -1):
            raise InputError(
                f"{self.name}: getNextState() returned the player {player!r}. Where "
                "getGameEnded() returns one number, the players must be 1 and -1."
            )
        return int(player < 0)

    def call(self, method: str, board: Any, *args: Any, **keywords: Any) -> Any:
        with self.lock, self._watched(method):
            return copied(getattr(self.game, method)(copied(board), *args, **keywords))

    def start(self, seed: int | None = None) -> Turn:
        with self.seeded(seed):
            board = copied(self.game.getInitBoard())
        return Turn(self.call("getCanonicalForm", board, self.player(0)), board, 0)

    def next_state(self, board: Any, seat: int, move: int, seed: int | None) -> tuple[Any, int]:
        """The next board, and the seat that moves on it.

        `random_seed=0` asks for real chance. Any other is a stand-in with few outcomes.
        """
        stand_in = seed + 1 if self.needs_seed and seed is not None else 0
        keywords = {"random_seed": stand_in} if self.takes_seed else {}
        with self.seeded(seed):
            board, player = self.call("getNextState", board, self.player(seat), move, **keywords)
        return board, self.seat(player)

    def step(self, turn: Turn, move: int, seed: int | None = None, stepping: str = "") -> Turn:
        canonically = (stepping or self.stepping) == "canonical"
        board, seat = (turn.canonical, 0) if canonically else (turn.board, turn.seat)
        board, seat = self.next_state(board, seat, move, seed)
        canonical = self.call("getCanonicalForm", board, self.player(seat))
        if canonically and turn.seat:
            return self.turn(canonical, (turn.seat + seat) % self.players)
        return Turn(canonical, board, seat)

    def turn(self, canonical: Any, seat: int) -> Turn:
        """The turn at which a seat sees this board. Turning it back gives the true one."""
        back = self.player(-seat % self.players)
        return Turn(canonical, self.call("getCanonicalForm", canonical, back), seat)

    def passed(self, turn: Turn) -> Turn:
        """The same position, with the next seat to move."""
        canonical = self.call("getCanonicalForm", turn.canonical, self.player(1 % self.players))
        return Turn(canonical, turn.board, (turn.seat + 1) % self.players)

    def mask(self, turn: Turn, masking: str = "") -> NDArray[np.bool_]:
        canonically = (masking or self.masking) == "canonical"
        board, seat = (turn.canonical, 0) if canonically else (turn.board, turn.seat)
        with self.lock, self._watched("getValidMoves"):
            return np.array(self.game.getValidMoves(copied(board), self.player(seat)), bool).ravel()

    def is_stuck(self, turn: Turn) -> bool:
        """Whether the mover has no move, or only the last action, which by custom is the pass."""
        return not self.mask(turn)[:-1].any()

    def ended(self, turn: Turn, reading: str) -> NDArray[np.float64]:
        """The numbers that `getGameEnded` gives for a reading, as they are."""
        return np.array([self._ended(*self._question(turn, reading))])

    def results(self, turn: Turn, reading: str = "") -> NDArray[np.float64] | None:
        """By seat, or None while the game is running."""
        reading = reading or self.reading
        board, asker = self._question(turn, reading)
        result = self._ended(board, asker)
        if result == 0:
            return None
        if self.ties != "loss" and self._is_tie(turn, reading, result):
            return np.zeros(2)
        first = result if reading == "colour" else result * self.player(turn.seat)
        return self._tidy(np.array([first, -first]))

    def heeds_player(self, turn: Turn) -> bool:
        """Whether a win for one player is a loss when the other asks."""
        result = self._ended(turn.canonical, 1)
        return bool(self._tidy(np.array(result))) and result == -self._ended(turn.canonical, -1)

    def symmetries(self, canonical: Any, policy: NDArray[np.float32]) -> list[tuple[Any, Any]]:
        return list(self.call("getSymmetries", canonical, policy.tolist()))

    def seeded(self, seed: int | None) -> AbstractContextManager[Any]:
        """Hold the game, and seed the global generators."""
        return self.lock if seed is None else _seeded(self.lock, seed)

    def _question(self, turn: Turn, reading: str) -> tuple[Any, int]:
        """The board and the player that `getGameEnded` is given."""
        if reading == "canonical":
            return turn.canonical, self.player(0)
        return turn.board, self.player(turn.seat if reading == "board" else 0)

    def _ended(self, board: Any, player: int) -> float:
        return float(self.call("getGameEnded", board, player) or 0)

    def _is_tie(self, turn: Turn, reading: str, result: float) -> bool:
        """Whether the other player would get the same answer, however that one asks."""
        board, asker = self._question(turn, reading)
        if self._ended(board, -asker) != result:
            return False
        if abs(result) < DRAW:
            return True
        with suppress(*FAILURES):  # a game may refuse to turn the board for the wrong player
            if reading == "canonical" and self._ended(self.passed(turn).canonical, 1) == -result:
                return False
        return self.ties == "draw" or not self.is_stuck(turn)

    def _tidy(self, results: NDArray[Any]) -> NDArray[np.float64]:
        is_draw = abs(results) <= TINY if self.margin else abs(results) < DRAW
        most = self.margin or 1
        return np.where(is_draw, 0.0, results.clip(-most, most)).astype(np.float64)

    @contextmanager
    def _watched(self, method: str) -> Iterator[None]:
        """Show a trial call to the watchdog. Later calls come through `Rules`, which does so."""
        thread = threading.get_ident()
        if thread in inside_rules or method not in self._called:  # a first call may be compiling
            self._called.add(method)
            yield
            return
        inside_rules[thread] = lambda: f"{self.name}: {method}(), in a trial game,"
        try:
            yield
        finally:
            del inside_rules[thread]


class NPlayer(Original):
    """Players are seats, and a result is a vector."""

    title = "N-player"
    readings = ("canonical", "board")

    def player(self, seat: int) -> int:
        return seat

    def seat(self, player: int) -> int:
        return int(player)

    def ended(self, turn: Turn, reading: str) -> NDArray[np.float64]:
        return np.array(self.call("getGameEnded", *self._question(turn, reading)), np.float64)

    def results(self, turn: Turn, reading: str = "") -> NDArray[np.float64] | None:
        reading = reading or self.reading
        results = np.roll(self.ended(turn, reading), turn.seat if reading == "canonical" else 0)
        return self._tidy(results) if results.any() else None

    def heeds_player(self, turn: Turn) -> bool:
        return False

    def symmetries(self, canonical: Any, policy: NDArray[np.float32]) -> list[tuple[Any, Any]]:
        mask = self.mask(Turn(canonical, canonical, 0))
        triples = self.call("getSymmetries", canonical, policy.copy(), mask)
        return [(board, image) for board, image, _ in triples]

    def seeded(self, seed: int | None) -> AbstractContextManager[Any]:
        if seed is not None:
            _numba_seeder()(seed)
        return super().seeded(seed)


def dialect_of(game: Any, name: str) -> Original:
    """The N-player dialect is the one whose results are vectors."""
    someone = 0 if getattr(game, "num_players", 2) == 1 else 1  # a player in either dialect
    ended = game.getGameEnded(copied(game.getInitBoard()), someone)
    if isinstance(ended, tuple) and any(isinstance(part, bool | np.bool_) for part in ended):
        raise InputError(
            f"{name}: getGameEnded() returned {ended}. It must return one number, or one for each "
            "seat, with zero for a game that is running."
        )
    return NPlayer(game, name, len(ended)) if np.ndim(ended) else Original(game, name)


def generator_states() -> tuple[object, object]:
    """These change when Python's or NumPy's global generator is drawn from."""
    return random.getstate(), _numpy_random.get_bit_generator().state


@contextmanager
def _seeded(lock: AbstractContextManager[Any], seed: int) -> Iterator[None]:
    """Python's and NumPy's generators are left as they were."""
    with lock:
        python, numpy = random.getstate(), _numpy_random.get_bit_generator()
        random.seed(seed)
        _numpy_random.set_bit_generator(np.random.PCG64(seed))
        try:
            yield
        finally:
            random.setstate(python)
            _numpy_random.set_bit_generator(numpy)


@cache
def _numba_seeder() -> Callable[[int], None]:
    """Compiled code has two generators of its own in each thread."""
    import numba

    def seed_both(seed: int) -> None:
        np.random.seed(seed)
        random.seed(seed)

    seeder: Callable[[int], None] = numba.njit(seed_both)
    return (lambda seed: None) if numba.config.DISABLE_JIT else seeder
