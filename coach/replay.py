"""The window of recent examples, and the batches drawn from it."""

import logging
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coach.config import ReplaySettings
from coach.examples import Examples
from games import Rules

log = logging.getLogger("zerocoach")


class Batch(NamedTuple):
    observations: NDArray[np.float32]  # (batch, ...)
    moves: NDArray[np.int64]  # (batch, most legal moves), padded
    legal: NDArray[np.bool_]  # False on the padding
    policy: NDArray[np.float32]  # like `moves`
    values: NDArray[np.float32]  # (batch, players), the mover's first


class Replay:
    """The newest share of all examples, within a budget of memory."""

    def __init__(self, rules: Rules, settings: ReplaySettings) -> None:
        self.rules, self.settings = rules, settings
        self.total = 0  # examples ever added
        self.window: Examples | None = None
        self._cut_by_memory = False
        self._first_move = np.zeros(0, np.int64)
        self._cells, self._moves = symmetry_tables(rules)

    def __len__(self) -> int:
        return 0 if self.window is None else len(self.window)

    def add(self, examples: Examples) -> None:
        self.total += len(examples)
        self._keep([examples] if self.window is None else [self.window, examples], len(examples))

    def restore(self, newest_first: Iterable[Examples], total: int) -> None:
        """Fill the window from stored shards, reading no more of them than it holds."""
        self.total = total
        parts: list[Examples] = []
        for examples in newest_first:
            parts.insert(0, examples)
            full = sum(part.nbytes for part in parts) > self.settings.memory_mb * 2**20
            if full or sum(map(len, parts)) >= self.settings.window * total:
                break
        if parts:
            self._keep(parts, len(parts[-1]))

    def draw(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Batch:
        """A batch from the window, or from its newest part, each row under a random symmetry."""
        window, players = self.window, self.rules.players
        assert window is not None
        rows = rng.integers(max(len(window) - newest, 0) if newest else 0, len(window), size)
        turns = rng.integers(len(self._cells), size=size)
        flat = window.observation[rows].reshape(size, -1)
        observations = np.take_along_axis(flat, self._cells[turns], axis=1).astype(np.float32)
        columns = np.arange(window.move_count[rows].max())
        legal = columns < window.move_count[rows, None]
        places = self._first_move[rows, None] + columns * legal
        seats = (window.mover[rows, None] + np.arange(players)) % players
        return Batch(
            observations=observations.reshape(size, *self.rules.observation_shape),
            moves=self._moves[turns[:, None], window.moves[places]],
            legal=legal,
            policy=window.policy[places].astype(np.float32) * legal,
            values=window.value_target[rows[:, None], seats],
        )

    def _keep(self, parts: list[Examples], at_least: int) -> None:
        count, size = sum(map(len, parts)), sum(part.nbytes for part in parts)
        wanted = min(count, max(at_least, math.ceil(self.settings.window * self.total)))
        fitting = max(1, int(self.settings.memory_mb * 2**20 * count / size))
        if fitting < wanted and not self._cut_by_memory:
            self._cut_by_memory = True
            log.warning(
                "The replay window is cut to %d examples by its budget of %g MB. "
                "Raise --replay.memory-mb to keep more.",
                fitting,
                self.settings.memory_mb,
            )
        self.window = Examples.join(parts).newest(min(wanted, fitting))
        self._first_move = self.window.move_count.cumsum() - self.window.move_count


def symmetry_tables(rules: Rules) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For the identity and each symmetry: where each number of the observation comes from,
    and where each move goes."""
    numbers, actions = np.arange(math.prod(rules.observation_shape)), np.arange(rules.actions)
    cells, moves = [numbers], [actions]
    for symmetry in rules.symmetries:
        cells.append(numbers.reshape(-1, len(symmetry.cells))[:, symmetry.cells].ravel())
        moves.append(np.concatenate([np.argsort(symmetry.moves), actions[len(symmetry.moves) :]]))
    return np.array(cells), np.array(moves)
