"""A `Game`'s rules behind fixed signatures: the same lines run compiled and interpreted.

`bind` copies these functions with the capitalised names set for one game.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.game import State
from games.laws import (
    checked_chances,
    checked_mover,
    checked_moves,
    checked_observation,
    checked_results,
)

GAME: Any
PLAYERS: int
ACTIONS: int
LOW: float
HIGH: float
OBSERVATION_SHAPE: tuple[int, ...]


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
