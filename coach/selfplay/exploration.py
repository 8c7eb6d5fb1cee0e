"""The random moves of one game of self-play."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from games import Position, Rules

Explorer: TypeAlias = Callable[[Position], int | None]  # a move, or None to follow the search

LONGEST_HOLD = 32  # steps, on average


def explorer(rules: Rules, share: float, is_trained: bool, rng: np.random.Generator) -> Explorer:
    """One step changes little in an environment, and independent random ones cancel out.

    So there, a random move repeats the last one, for a time whose mean differs by episode. That
    pushes the episode somewhere new. An untrained champion makes no other moves.
    """
    change, last = 1.0, -1  # the chance of a new favourite, at each random move
    if rules.small_steps and share:
        change = LONGEST_HOLD ** -rng.random()
        share = share * rng.exponential() if is_trained else 1.0

    def explore(position: Position) -> int | None:
        nonlocal last
        if rng.random() >= share:
            return None
        if change == 1 or rng.random() < change or last not in position.moves:
            last = int(position.moves[rng.integers(len(position.moves))])
        return last

    return explore
