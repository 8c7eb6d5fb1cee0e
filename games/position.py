"""A moment in a game, as the framework holds it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

OVER = -2
"""The mover of a finished position."""


NO_MOVES = np.empty(0, np.int64)


NO_CHANCES = np.empty(0, np.float64)


@dataclass(slots=True, eq=False)
class Position:
    """A moment in one game, with the way there. Treat it as immutable."""

    state: Any
    previous: "Position | None" = field(repr=False)
    last_move: int
    ply: int  # moves so far, chance included
    results: NDArray[np.float64]  # (players,) what each seat has been paid so far
    mover: int = OVER  # a seat, CHANCE or OVER
    # The legal moves, or the possible outcomes; none where chance can only be sampled.
    moves: NDArray[np.int64] = field(default_factory=lambda: NO_MOVES)
    chances: NDArray[np.float64] = field(default_factory=lambda: NO_CHANCES)  # one per outcome
    capped: bool = False  # over only because it reached `max_moves`

    @property
    def over(self) -> bool:
        return self.mover == OVER

    def path(self) -> list["Position"]:
        """Every position of the game, from the first to this one."""
        path = [self]
        while path[-1].previous is not None:
            path.append(path[-1].previous)
        return path[::-1]


class Copy(NamedTuple):
    """A turned or flipped training example. Its values are those of the original."""

    observation: NDArray[np.float32]  # observation_shape
    moves: NDArray[np.int64]  # (legal,) ascending
    policy: NDArray[Any]  # (legal,)
