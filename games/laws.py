"""The laws that every answer of a game's rules must obey, and a `Game`'s rules behind them.

Each check also gives the answer its fixed type. The same lines run compiled and interpreted, hence
the plain loops and constant messages. `bind` copies the entry functions with the capitalised names
set for one game.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.game import CHANCE, State

GAME: Any
PLAYERS: int
ACTIONS: int
LOW: float
HIGH: float
OBSERVATION_SHAPE: tuple[int, ...]


class LawError(Exception):
    """A rule returned something that the interface forbids."""


def checked_mover(mover: int, players: int) -> int:
    if not CHANCE <= mover < players or mover != int(mover):
        raise LawError("returned neither a seat from 0 to players - 1 nor CHANCE")
    return int(mover)


def checked_moves(moves: Any, actions: int) -> NDArray[np.int64]:
    if len(moves) == 0:
        raise LawError("returned no move, though the game is not over (passing is a move too)")
    checked = np.empty(len(moves), np.int64)
    for i, move in enumerate(moves):
        if not 0 <= move < actions:
            raise LawError("returned a move outside 0 to actions - 1")
        checked[i] = move
    return checked


def checked_chances(chances: Any) -> NDArray[np.float64]:
    if len(chances) == 0:
        raise LawError("must give the probability of each outcome wherever CHANCE moves")
    checked = np.empty(len(chances), np.float64)
    total = 0.0
    for i, chance in enumerate(chances):
        if not chance >= 0:
            raise LawError("returned a probability that is negative or not a number")
        checked[i] = chance
        total += checked[i]
    if abs(total - 1) > 1e-6:
        raise LawError("returned probabilities that do not sum to 1")
    return checked


def checked_results(results: Any, players: int, low: float, high: float) -> NDArray[np.float64]:
    if len(results) != players:
        raise LawError("did not return one number per seat")
    checked = np.empty(players, np.float64)
    for seat, result in enumerate(results):
        if not low <= result <= high:
            raise LawError("returned a result outside result_range")
        checked[seat] = result
    return checked


def checked_observation(observation: Any, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """The observation, flattened."""
    if observation.shape != shape:
        raise LawError("returned another shape than it did at the start of the game")
    checked: NDArray[np.float32] = observation.astype(np.float32).ravel()
    if np.count_nonzero(np.isfinite(checked)) < checked.size:
        raise LawError("returned a value that is not finite")
    return checked


def play(state: State, move: int) -> None:
    GAME.play(state, move)


def is_over(state: State) -> bool:
    return bool(GAME.is_over(state))


def mover(state: State) -> int:
    return checked_mover(GAME.mover(state), PLAYERS)


def legal_moves(state: State) -> NDArray[np.int64]:
    return checked_moves(GAME.legal_moves(state), ACTIONS)


def chances(state: State) -> NDArray[np.float64]:
    return checked_chances(GAME.chances(state))


def results(state: State) -> NDArray[np.float64]:
    return checked_results(GAME.results(state), PLAYERS, LOW, HIGH)


def observe(state: State) -> NDArray[np.float32]:
    return checked_observation(GAME.observe(state), OBSERVATION_SHAPE)


class Entries(NamedTuple):
    play: Callable[[State, int], None]
    is_over: Callable[[State], bool]
    mover: Callable[[State], int]
    legal_moves: Callable[[State], NDArray[np.int64]]
    chances: Callable[[State], NDArray[np.float64]]
    results: Callable[[State], NDArray[np.float64]]
    observe: Callable[[State], NDArray[np.float32]]


def bind(game: Any, observation_shape: tuple[int, ...]) -> Entries:
    """The entries for one game, interpreted."""
    scope: dict[str, Any] = globals() | {
        "GAME": game,
        "PLAYERS": int(game.players),
        "ACTIONS": int(game.actions),
        "LOW": float(game.result_range[0]),
        "HIGH": float(game.result_range[1]),
        "OBSERVATION_SHAPE": observation_shape,
    }
    return Entries(*(FunctionType(scope[name].__code__, scope) for name in Entries._fields))
