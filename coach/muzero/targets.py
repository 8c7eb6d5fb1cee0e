"""What the model should say along an unroll, from the rows of whole episodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coach.examples import TERMINATED, Episodes
from coach.muzero.settings import MuZeroSettings

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


class Unroll(NamedTuple):
    """Each is (batch, K + 1, ...) for the states, or (batch, K, ...) for the moves between them.

    Values and rewards are (..., players), and start with the mover's.
    """

    rows: Rows  # of the states; past the end, the episode's last
    moves: Rows
    turns: Rows  # the seats by which each move passes the turn on
    rewards: Floats
    known: Floats  # the part of each value target that needs no network
    later: Rows  # the state whose value is the rest of it
    later_seats: Rows  # where each of these seats stands in that state's values
    later_discount: Floats  # 0 if nothing is to be added
    is_seen: NDArray[np.bool_]  # the state has a real observation
    is_sure: NDArray[np.bool_]  # its value and move have targets: it is not past a truncation


class Targets:
    def __init__(self, table: Episodes, settings: MuZeroSettings, discount: float) -> None:
        self._table, self._settings = table, settings
        self.lasts = np.flatnonzero(table.move < 0)
        rows = np.arange(len(table))
        self._last = self.lasts[self.lasts.searchsorted(rows)]  # of each row's episode
        self._later = np.minimum(rows + settings.td_steps, self._last)
        is_open = table.move[self._later] != TERMINATED
        self._discount = (discount ** (self._later - rows) * is_open).astype(np.float32)
        self._known = np.zeros_like(table.reward)  # by seat
        for step in range((self._later - rows).max()):
            self._known += discount**step * table.reward[np.minimum(rows + step, self._last)]
        self.by_search = self._known + self._discount[:, None] * table.search_value[self._later]
        if settings.bootstrap == "search":
            self._known, self._discount = self.by_search, 0 * self._discount

    def unroll(self, starts: Rows, actions: int, rng: np.random.Generator) -> Unroll:
        """After termination, states are absorbing: random moves in turn, which pay nothing."""
        table, players = self._table, self._table.reward.shape[1]
        last = self._last[starts, None]
        wanted = starts[:, None] + np.arange(self._settings.unroll + 1)
        rows = np.minimum(wanted, last)
        movers = table.mover[rows] + (wanted - rows)
        seats = (movers[..., None] + np.arange(players)) % players
        known, later = self._known[rows[..., None], seats], self._later[rows]
        has_terminated = table.move[last] == TERMINATED
        if not self._settings.reward_weight:  # then only values can tell how an episode ended
            is_absorbing = (has_terminated & (rows == last))[..., None]
            known = np.where(is_absorbing, table.reward[last[..., None] - 1, seats], known)
        played = table.move[rows[:, :-1]]
        return Unroll(
            rows=rows,
            moves=np.where(played < 0, rng.integers(actions, size=played.shape), played),
            turns=np.diff(movers) % players,
            rewards=table.reward[rows[:, :-1, None], seats[:, :-1]],
            known=known,
            later=later,
            later_seats=(seats - table.mover[later][..., None]) % players,
            later_discount=self._discount[rows],
            is_seen=(wanted < last) | ((wanted == last) & ~has_terminated),
            is_sure=(wanted < last) | has_terminated,
        )
