"""The methods of NumPy's functions of two elements, such as `np.maximum.accumulate`."""

from typing import Any

import numpy as np

from games.lowering.library.arrays import (
    addresses,
    array,
    asarray,
    broadcast,
    dtype_from,
    ravel,
    scalar_if_0d,
)
from games.lowering.library.creation import full
from games.lowering.library.primitives import is_number, refuse, stands_for
from games.lowering.library.shapes import moveaxis, reshape

REDUCTIONS: dict[Any, Any] = {
    np.add: np.sum,
    np.multiply: np.prod,
    np.logical_or: np.any,
    np.logical_and: np.all,
    np.maximum: np.max,
    np.minimum: np.min,
}


def _define_methods(ufunc: Any) -> None:
    reduction = REDUCTIONS.get(ufunc)

    @stands_for(ufunc.accumulate)
    def accumulate(array: Any, axis: Any = 0, dtype: Any = None) -> Any:
        a = asarray(array)
        made = a.astype(dtype_from(ufunc.accumulate, a) if dtype is None else dtype)
        rows = moveaxis(made, axis, 0)
        for i in range(1, len(rows)):
            rows[i] = ufunc(rows[i - 1], rows[i])
        return made

    @stands_for(ufunc.reduce)
    def reduce(array: Any, axis: Any = 0) -> Any:
        if reduction is not None:
            return reduction(array, axis)
        if not (axis is None or is_number(axis)):
            refuse("This `reduce` compiles for one axis, or all. Call it once for each.")
        rows = accumulate(ravel(array) if axis is None else moveaxis(array, axis, 0))
        if len(rows) > 0:
            return scalar_if_0d(rows.row(len(rows) - 1))
        if ufunc.identity is None:
            raise ValueError
        return scalar_if_0d(full(rows.shape[1:], ufunc.identity).astype(rows.dtype))

    @stands_for(ufunc.outer)
    def outer(a: Any, b: Any) -> Any:
        a, b = asarray(a), asarray(b)
        return ufunc(reshape(a, (*a.shape, *tuple(1 for _ in b.shape))), b)

    @stands_for(ufunc.at)
    def at(a: Any, indices: Any, b: Any) -> None:
        places = asarray(np.arange(a.size).reshape(a.shape)[indices])
        for place, operand in addresses(places, broadcast(array(b), places.shape)):
            a.flat[place[0]] = ufunc(a.flat[place[0]], operand[0])


for _each in vars(np).values():
    if isinstance(_each, np.ufunc) and (_each.nin, _each.nout, _each.signature) == (2, 1, None):
        _define_methods(_each)
