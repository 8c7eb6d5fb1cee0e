"""Draws an episode and then a position in it, each uniformly or by priority."""

import numpy as np
from numpy.typing import NDArray

from coach.config import MuZeroSettings
from mcts.jit import kernel

FLOOR = 1e-3  # on an error, so that every position can be drawn

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]


def priority(errors: NDArray[np.floating], alpha: float) -> Floats:
    return np.asarray(np.maximum(np.abs(errors), FLOOR, dtype=np.float64) ** alpha)


@kernel
def _walk(priorities: Floats, firsts: Rows, lasts: Rows, distances: Floats) -> Rows:
    """The row that lies so far into each episode, with rows as long as their priorities."""
    rows = firsts.copy()
    for i in range(len(rows)):
        left = distances[i] - priorities[rows[i]]
        while left >= 0 and rows[i] + 1 < lasts[i]:
            rows[i] += 1
            left -= priorities[rows[i]]
    return rows


class Sampler:
    """Over the rows of whole episodes. An episode's last row has no move, and is never drawn."""

    def __init__(self, priorities: Floats, lasts: Rows, settings: MuZeroSettings) -> None:
        self.priorities, self._lasts, self._settings = priorities, lasts, settings
        priorities[lasts] = 0
        self._firsts = np.concatenate([[0], lasts[:-1] + 1])
        self._sums = np.add.reduceat(priorities, self._firsts)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Rows, Floats]:
        """Rows, and the probability with which each was drawn."""
        shares = (
            self._sums
            if self._settings.episode_sampling == "priority"
            else np.ones(len(self._sums))
        )
        totals = shares.cumsum()
        episodes = totals.searchsorted(rng.random(size) * totals[-1])
        firsts, lasts, sums = self._firsts[episodes], self._lasts[episodes], self._sums[episodes]
        if self._settings.position_sampling == "priority":
            rows = _walk(self.priorities, firsts, lasts, rng.random(size) * sums)
            within = self.priorities[rows] / sums
        else:
            rows, within = rng.integers(firsts, lasts), 1 / (lasts - firsts)
        return rows, shares[episodes] / totals[-1] * within

    def weights(self, probabilities: Floats) -> Floats:
        """(M P) ** -beta over the batch's largest, in which the M stored positions cancel."""
        return np.asarray((probabilities.min() / probabilities) ** self._settings.priority_beta)

    def update(self, rows: Rows, errors: NDArray[np.floating]) -> None:
        rows, once = np.unique(rows, return_index=True)
        fresh = priority(errors[once], self._settings.priority_alpha)
        np.add.at(self._sums, self._lasts.searchsorted(rows), fresh - self.priorities[rows])
        self.priorities[rows] = fresh
