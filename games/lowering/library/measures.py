"""Lengths, distances and means."""

import math
import statistics
from typing import Any

import numpy as np

from games.lowering.library.arrays import asarray
from games.lowering.library.primitives import is_number, primitive, refuse, stands_for
from games.lowering.values import Lowerer, Value


@stands_for(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    a = asarray(x)
    sizes = abs(a if a.dtype.kind == "f" else a.astype(float))
    if ord is None:
        return np.sqrt(np.sum(sizes * sizes, axis))
    is_of_vectors = a.ndim == 1 if axis is None else is_number(axis)
    if not is_of_vectors or not (ord == 1 or ord == 2 or ord == math.inf):
        refuse("np.linalg.norm compiles with an `ord` only for vectors: 1, 2 or np.inf.")
    if ord == 2:
        return norm(a, None, axis)
    return np.sum(sizes, axis) if ord == 1 else np.max(sizes, axis, initial=0)


@stands_for(math.dist)
def dist(p: Any, q: Any) -> float:
    gaps = (float(a) - float(b) for a, b in zip(p, q, strict=True))
    return math.sqrt(sum(gap * gap for gap in gaps))


@stands_for(statistics.mean)
def mean(data: Any) -> Any:
    items = list(data)
    if not items:
        raise statistics.StatisticsError
    if not _is_int_or_float(items[0]):
        refuse("statistics.mean rounds NumPy's numbers to their own type. Use np.mean.")
    total = sum(items)
    return total // len(items) if total % len(items) == 0 else total / len(items)


@primitive
def _is_int_or_float(f: Lowerer, value: Any) -> Value:
    return f.known(f.is_number(value) and value.type.classes <= {bool, int, float, np.float64})
