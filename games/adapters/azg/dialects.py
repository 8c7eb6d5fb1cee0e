"""The two dialects behind one face, in seats. Every board goes in and comes out as a copy."""

import inspect
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.adapters.azg.boards import copied
from games.watchdog import inside_rules

DRAW = 0.25  # a smaller result only says that the game is over


class Turn(NamedTuple):
    canonical: Any  # the board as the mover sees it
    board: Any  # the true one
    seat: int


class Original:
    """Players are 1 and -1, and a result is one number."""

    readings: tuple[str, ...] = ("canonical", "board", "colour")

    def __init__(self, game: Any, name: str, players: int = 2) -> None:
        self.game, self.name = game, name
        self.players, self.actions = players, int(game.getActionSize())
        self.lock = threading.RLock()  # an instance may hold a scratch board
        self.takes_seed = "random_seed" in inspect.signature(game.getNextState).parameters
        self.warm: set[str] = set()  # the methods that have been called
        # Habits, which probing settles.
        self.stepping = "canonical"
        self.reading = "canonical"
        self.both_lose_is_draw = False

    def player(self, seat: int) -> int:
        return 1 - 2 * seat

    def seat(self, player: int) -> int:
        return int(player < 0)

    def call(self, method: str, board: Any, *args: Any, **keywords: Any) -> Any:
        with self.lock, self.watched(method):
            return copied(getattr(self.game, method)(copied(board), *args, **keywords))

    @contextmanager
    def watched(self, method: str) -> Iterator[None]:
        """Show a trial call to the watchdog. Later calls come through `Rules`, which does so."""
        thread = threading.get_ident()
        if thread in inside_rules or method not in self.warm:  # a first call may be compiling
            self.warm.add(method)
            yield
            return
        inside_rules[thread] = lambda: f"{self.name}: {method}(), in a trial game,"
        try:
            yield
        finally:
            del inside_rules[thread]

    def start(self, seed: int | None = None) -> Turn:
        with self.lock, self.seeded(seed):
            board = copied(self.game.getInitBoard())
        return Turn(self.call("getCanonicalForm", board, self.player(0)), board, 0)

    def step(self, turn: Turn, move: int, seed: int | None = None, stepping: str = "") -> Turn:
        canonically = (stepping or self.stepping) == "canonical"
        board, seat = (turn.canonical, 0) if canonically else (turn.board, turn.seat)
        keywords = {"random_seed": seed + 1} if self.takes_seed and seed is not None else {}
        with self.lock, self.seeded(seed):
            board, player = self.call("getNextState", board, self.player(seat), move, **keywords)
        canonical, seat = self.call("getCanonicalForm", board, player), self.seat(player)
        if canonically and turn.seat:
            return self.turn(canonical, (turn.seat + seat) % self.players)
        return Turn(canonical, board, seat)

    def turn(self, canonical: Any, seat: int) -> Turn:
        """The turn at which a seat sees this board. Turning it back gives the true one."""
        back = self.player(-seat % self.players)
        return Turn(canonical, self.call("getCanonicalForm", canonical, back), seat)

    def mask(self, canonical: Any) -> NDArray[np.bool_]:
        with self.lock, self.watched("getValidMoves"):
            mask = self.game.getValidMoves(copied(canonical), self.player(0))
            return np.array(mask, bool).ravel()

    def results(self, turn: Turn, reading: str = "") -> NDArray[np.float64] | None:
        """By seat, or None while the game is running."""
        reading = reading or self.reading
        board = turn.canonical if reading == "canonical" else turn.board
        asker = self.player(turn.seat) if reading == "board" else 1
        result = float(self.call("getGameEnded", board, asker) or 0)
        if result == 0:
            return None
        if self.both_lose_is_draw and result == self.call("getGameEnded", board, -asker):
            return np.zeros(2)
        first = result if reading == "colour" else result * self.player(turn.seat)
        return _tidy(np.array([first, -first]))

    def heeds_player(self, turn: Turn) -> bool:
        """Whether a win for one player is a loss when the other asks."""
        one, other = (self.call("getGameEnded", turn.canonical, p) or 0 for p in (1, -1))
        return bool(abs(one) > DRAW and one == -other)

    def symmetries(self, canonical: Any, policy: NDArray[np.float32]) -> list[tuple[Any, Any]]:
        return list(self.call("getSymmetries", canonical, policy.tolist()))

    def seeded(self, seed: int | None) -> Any:
        return nullcontext() if seed is None else _seeded(seed)


class NPlayer(Original):
    """Players are seats, and a result is a vector."""

    readings = ("canonical", "board")

    def player(self, seat: int) -> int:
        return seat

    def seat(self, player: int) -> int:
        return int(player)

    def results(self, turn: Turn, reading: str = "") -> NDArray[np.float64] | None:
        if (reading or self.reading) == "canonical":
            results = np.roll(self.call("getGameEnded", turn.canonical, 0), turn.seat)
        else:
            results = np.asarray(self.call("getGameEnded", turn.board, turn.seat))
        return _tidy(results) if results.any() else None

    def heeds_player(self, turn: Turn) -> bool:
        return False

    def symmetries(self, canonical: Any, policy: NDArray[np.float32]) -> list[tuple[Any, Any]]:
        triples = self.call("getSymmetries", canonical, policy.copy(), self.mask(canonical))
        return [(board, image) for board, image, _ in triples]

    def seeded(self, seed: int | None) -> Any:
        if seed is not None:
            _numba_seeder()(seed)  # compiled code has a generator of its own in each thread
        return super().seeded(seed)


def dialect_of(game: Any, name: str) -> Original:
    """The N-player dialect is the one whose results are vectors."""
    someone = 0 if getattr(game, "num_players", 2) == 1 else 1  # a player in either dialect
    ended = game.getGameEnded(copied(game.getInitBoard()), someone)
    return NPlayer(game, name, len(ended)) if np.ndim(ended) else Original(game, name)


def _tidy(results: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(abs(results) < DRAW, 0.0, results.clip(-1, 1)).astype(np.float64)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and leave them as they were."""
    shared: Any = np.random  # its stubs lack these two functions, which are the quick way
    python, numpy = random.getstate(), shared.get_bit_generator()
    random.seed(seed)
    shared.set_bit_generator(np.random.PCG64(seed))
    try:
        yield
    finally:
        random.setstate(python)
        shared.set_bit_generator(numpy)


@cache
def _numba_seeder() -> Callable[[int], None]:
    import numba

    seeder: Callable[[int], None] = numba.njit(lambda seed: np.random.seed(seed))
    return (lambda seed: None) if numba.config.DISABLE_JIT else seeder
