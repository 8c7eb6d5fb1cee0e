"""The seam between the learner and an algorithm: what is remembered, and what it teaches."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from coach.examples import Shard, ShardDirectory, Table
from games import Rules
from games.evaluator import Evaluator

ToTensor: TypeAlias = Callable[[NDArray[Any]], Tensor]  # on the learner's device, in its precision


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]  # as means, before their weights


class Memory(ABC):
    """A window of recent positions."""

    total = 0  # rows that the run has ever played
    window: Table | None = None

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._cells, self._moves = symmetry_tables(rules)

    def __len__(self) -> int:
        return 0 if self.window is None else len(self.window)

    @abstractmethod
    def add(self, played: Any) -> None: ...

    @abstractmethod
    def borrow(self, shards: Iterable[Shard]) -> None:
        """Add positions from elsewhere."""

    @abstractmethod
    def restore(self, shelf: ShardDirectory, state: dict[str, Any]) -> None:
        """Fill the window from the run's shards, and from what `state` returned, if anything."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Any:
        """A batch from the window, or from its newest part, each row under a random symmetry."""

    @abstractmethod
    def loss(self, network: Any, batch: Any, tensor: ToTensor) -> Loss: ...

    @abstractmethod
    def updates_for(self, rows: int) -> int:
        """How many batches so many new rows are worth."""

    @abstractmethod
    def rescale(self, network: Any) -> None:
        """Fit a network's units to the window."""

    def reanalyse(
        self, evaluator: Evaluator, wanted: int, rng: np.random.Generator, stop: threading.Event
    ) -> int:
        """Search stored positions again, and return how many. Offline, it aims at `wanted`."""
        return 0

    def state(self) -> dict[str, Any]:
        """What the shards do not hold, as tensors and plain data."""
        return {}

    def observations(self, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        assert self.window is not None
        return self.window.observation[rng.integers(len(self), size=count)].astype(np.float32)

    def _turned(self, rows: NDArray[np.int64], turns: NDArray[np.int64]) -> NDArray[np.float32]:
        """The observations of rows (batch, ...), under the symmetries `turns` (batch,)."""
        assert self.window is not None
        views = self.window.observation[rows]
        if len(self._cells) > 1:
            flat = views.reshape(len(rows), -1, self._cells.shape[1])
            views = np.take_along_axis(flat, self._cells[turns, None], 2).reshape(views.shape)
        return views.astype(np.float32)


def symmetry_tables(rules: Rules) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For the identity and each symmetry: where each number of the observation comes from,
    and where each move goes."""
    numbers, actions = np.arange(math.prod(rules.observation_shape)), np.arange(rules.actions)
    cells, moves = [numbers], [actions]
    for symmetry in rules.symmetries:
        cells.append(numbers.reshape(-1, len(symmetry.cells))[:, symmetry.cells].ravel())
        moves.append(np.concatenate([np.argsort(symmetry.moves), actions[len(symmetry.moves) :]]))
    return np.array(cells), np.array(moves)


def padded_policies(
    table: Table, first_moves: NDArray[np.int64], rows: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.float32]]:
    """Moves, which of them are not padding, and their policy: each (*rows.shape, most moves)."""
    counts = table.move_count[rows][..., None]
    columns = np.arange(counts.max())
    legal = columns < counts
    places = (first_moves[rows][..., None] + columns) * legal
    return table.moves[places], legal, table.policy[places].astype(np.float32) * legal
