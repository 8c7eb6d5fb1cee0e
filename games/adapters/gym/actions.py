"""An action space as a numbered table of actions."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from games.errors import InputError

MOST_ACTIONS = 1024


class Actions:
    """Every combination of the choices for each number in an action."""

    def __init__(self, space: Any, bins: int, seed: int | None, bound: float | None) -> None:
        self.space, self._bins, self._bound = space, bins, bound
        # This generator's stream is frozen, so a stored model finds its table again.
        self._rng = None if seed is None else np.random.RandomState(seed)
        choices = list(self._choices(space))
        if (count := math.prod(map(len, choices))) > MOST_ACTIONS:
            raise InputError(
                f"its actions, {space}, make a table of {count:,}, and the limit is "
                f"{MOST_ACTIONS:,}. For a Box, use fewer bins, as in :bins=3."
            )
        self.table = [list(row) for row in itertools.product(*choices)]
        self._all = np.arange(count)

    def action(self, move: int) -> Any:
        """A new object each time, in the space's own shape and dtype."""
        return _assembled(self.space, iter(self.table[move]))

    def name(self, move: int) -> str:
        return ",".join(f"{number:g}" for number in self.table[move])

    def allowed(self, mask: Any) -> NDArray[np.int64]:
        """The moves that `info["action_mask"]` leaves. It may have a part for each number."""
        if mask is None:
            return self._all
        if isinstance(mask, tuple) and np.ndim(mask[0]):
            mask = [all(parts) for parts in itertools.product(*mask)]
        if np.size(mask) != len(self._all) or not np.any(mask):
            raise ValueError(f"action_mask must allow some of {len(self._all)} actions: {mask}")
        return np.flatnonzero(mask)

    def _choices(self, space: Any) -> Iterator[Sequence[float]]:
        if isinstance(space, spaces.Discrete):
            yield range(int(space.start), int(space.start + space.n))
        elif isinstance(space, spaces.MultiDiscrete):
            for start, count in zip(space.start.flat, space.nvec.flat, strict=True):
                yield range(int(start), int(start) + int(count))
        elif isinstance(space, spaces.MultiBinary):
            yield from [range(2)] * math.prod(space.shape)
        elif isinstance(space, spaces.Box):
            for low, high in zip(space.low.flat, space.high.flat, strict=True):
                yield self._cut(float(low), float(high), space.dtype)
        elif isinstance(space, spaces.Tuple | spaces.Dict):
            for part in space.values() if isinstance(space, spaces.Dict) else space:
                yield from self._choices(part)
        else:
            raise InputError(
                f"the action space {space} is not supported. Wrap the environment so that it takes "
                "Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict actions."
            )

    def _cut(self, low: float, high: float, dtype: Any) -> list[float]:
        if self._bound:
            low, high = np.clip([-self._bound, self._bound], low, high)
        if not math.isfinite(high - low):
            raise InputError(
                "its actions have no bounds to cut into bins. Give one, as in :bound=1."
            )
        is_whole = np.dtype(dtype).kind in "iu"
        if self._rng is None:
            points = np.linspace(low, high, self._bins).round(0 if is_whole else 9).clip(low, high)
        else:
            points = self._rng.uniform(low, high + is_whole, self._bins)
            points = np.floor(points) if is_whole else points
        return list(np.unique(points.astype(dtype)).tolist())


def _assembled(space: Any, numbers: Iterator[float]) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(next(numbers))
    if isinstance(space, spaces.Tuple):
        return tuple(_assembled(part, numbers) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: _assembled(part, numbers) for key, part in space.items()}
    return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)
