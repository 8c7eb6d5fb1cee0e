"""Training data as columns: AlphaZero's examples, and MuZero's episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

BY_MOVE = ("moves", "policy")  # these columns have a row per legal move; the rest, per position
TERMINATED, TRUNCATED = -1, -2  # in place of a move, on an episode's last row


@dataclass(frozen=True)
class Table:
    """Positions, with those of one game together. Values are by seat, and are still to come."""

    algorithm: ClassVar[str]
    observation: NDArray[Any]  # (rows, ...) uint8 where that loses nothing, else float32
    mover: NDArray[np.int16]
    game: NDArray[np.int64]  # the same number for all rows of one game
    network: NDArray[np.int32]  # the iteration of the champion that finished that game
    search_value: NDArray[np.float32]  # (rows, players)
    move_count: NDArray[np.int32]
    moves: NDArray[np.int32]  # (legal moves of all rows,)
    policy: NDArray[np.float16]  # the search's, for each of those

    def __len__(self) -> int:
        return len(self.mover)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns().values())

    def first_moves(self) -> NDArray[np.int64]:
        """(rows + 1,) where each row's moves begin, and then where the last ones end."""
        return np.concatenate([[0], self.move_count.cumsum(dtype=np.int64)])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def newest(self, count: int) -> Self:
        first = max(len(self) - count, 0)
        return self._cut(slice(first, None), slice(self.move_count[:first].sum(), None))

    def where(self, wanted: NDArray[np.bool_]) -> Self:
        return self._cut(wanted, wanted.repeat(self.move_count))

    def games(self) -> list[Self]:
        """Each game alone, as a copy, so that keeping one does not keep them all."""
        rows = np.concatenate([[0], np.flatnonzero(np.diff(self.game)) + 1, [len(self)]])
        moves = self.first_moves()[rows]
        spans = zip(map(np.arange, rows, rows[1:]), map(np.arange, moves, moves[1:]), strict=True)
        return [self._cut(*span) for span in spans if len(self)]

    def _cut(self, rows: Any, moves: Any) -> Self:
        columns = self.columns().items()
        return type(self)(*(column[moves if name in BY_MOVE else rows] for name, column in columns))


@dataclass(frozen=True)
class Examples(Table):
    algorithm = "alphazero"
    ply: NDArray[np.int32]
    result: NDArray[np.float32]  # (rows, players) of the whole game
    value_target: NDArray[np.float32]  # (rows, players)


@dataclass(frozen=True)
class Episodes(Table):
    """An episode of T moves has T + 1 rows. The last has no legal moves."""

    algorithm = "muzero"
    move: NDArray[np.int32]  # the one played, or TERMINATED or TRUNCATED
    reward: NDArray[np.float32]  # (rows, players) paid after that move


def compact(observations: NDArray[np.float32]) -> NDArray[Any]:
    small = observations.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, observations) else observations
