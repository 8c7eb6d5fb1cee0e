"""Checks on every answer of a game's rules, which also give the answer its fixed type.

They run both compiled and interpreted, hence the plain loops and constant messages.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.game import CHANCE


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
    if not math.isfinite(checked.sum()):
        raise LawError("returned a value that is not finite")
    return checked
