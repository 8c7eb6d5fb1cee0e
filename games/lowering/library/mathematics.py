"""NumPy's functions of each element. Those that are not here go to numba, as np.sqrt does."""

import operator
from typing import Any

import numpy as np

from games.lowering.library.arrays import assign, elementwise, method
from games.lowering.library.primitives import stands_for


def _sign(x: Any) -> Any:
    return 1 if x > 0 else -1 if x < 0 else x


def _absolute(x: Any) -> Any:
    return 0 - x if x < 0 else x


def _minimum(x: Any, y: Any) -> Any:
    return x if x < y or x != x else y


def _maximum(x: Any, y: Any) -> Any:
    return x if x > y or x != x else y


UNARY: dict[Any, Any] = {
    np.sign: _sign,
    np.absolute: _absolute,
    np.isfinite: lambda x: x * 0 == 0,
    np.negative: operator.neg,
    np.logical_not: lambda x: not x,
    np.square: lambda x: operator.mul(x, x),
}
BINARY: dict[Any, Any] = {
    np.minimum: _minimum,
    np.maximum: _maximum,
    np.logical_and: lambda x, y: bool(x) and bool(y),
    np.logical_or: lambda x, y: bool(x) or bool(y),
    np.logical_xor: lambda x, y: bool(x) != bool(y),
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}


def _unary(original: Any, function: Any) -> Any:
    return lambda x: elementwise(function, original, x)


def _binary(original: Any, function: Any) -> Any:
    def apply(x: Any, y: Any, out: Any = None, where: Any = None) -> Any:
        made = elementwise(function, original, x, y)
        if out is None:
            return made
        assign(out, made if where is None else np.where(where, made, out))
        return out

    return apply


for _original, _function in UNARY.items():
    stands_for(_original)(_unary(_original, _function))
for _original, _function in BINARY.items():
    stands_for(_original)(_binary(_original, _function))


@method("__abs__")
def absolute(a: Any) -> Any:
    return np.absolute(a)


@stands_for(np.clip)
@method("clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    raised = a if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


def _by_numba(original: Any) -> Any:
    return lambda a, *args: original(a, *args)


for _original in (np.std, np.var, np.round, np.cumprod, np.searchsorted):
    method(_original.__name__)(_by_numba(_original))
