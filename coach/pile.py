"""An iteration's tables, which arrive game by game and are joined at its end."""

from dataclasses import replace
from typing import Any

import numpy as np

from coach.examples import Table


class Pile:
    """The observations go into one growing block as they come. A plain join would hold them
    twice, and the allocator would keep the memory of so many small arrays for good."""

    def __init__(self) -> None:
        self._parts: list[Table] = []  # with no rows of observations
        self._block = bytearray()
        self._dtype: np.dtype[Any] = np.dtype(np.uint8)

    def add(self, table: Table) -> None:
        dtype = np.result_type(self._dtype, table.observation)
        if dtype != self._dtype:
            self._block = bytearray(np.frombuffer(self._block, self._dtype).astype(dtype).tobytes())
            self._dtype = dtype
        self._block += table.observation.astype(dtype, copy=False).tobytes()
        self._parts.append(replace(table, observation=table.observation[:0].copy()))

    def joined(self) -> Table:
        """It shares the block, so nothing may be added afterwards."""
        rest = type(self._parts[0]).join(self._parts)
        shape = len(rest), *rest.observation.shape[1:]
        return replace(rest, observation=np.frombuffer(self._block, self._dtype).reshape(shape))
