"""NumPy's functions that sum up, search and sort arrays."""

import operator
from typing import Any

import numpy as np

from games.lowering import numbers
from games.lowering.library.arrays import (
    Array,
    addresses,
    asarray,
    assign,
    count_of,
    dtype_from,
    elements,
    elementwise,
    has_one_dtype,
    method,
    new,
    operand,
    ravel,
    scalar_if_0d,
)
from games.lowering.library.creation import as_shape, ndenumerate, ndindex, zeros
from games.lowering.library.primitives import (
    cast,
    is_number,
    primitive,
    refuse,
    stands_for,
    unrolled,
    whole,
)
from games.lowering.library.shapes import axis_of, concatenate, moveaxis, permuted, reshape
from games.lowering.types import Number
from games.lowering.values import Lowerer, Value


def _reduction(function: Any, *originals: Any) -> Any:
    """Give `function(array, dtype)`, of a whole array, the arguments `axis` and `keepdims`."""
    original = originals[0]

    @stands_for(*originals)
    @method(original.__name__)
    def reduce(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
        a = asarray(a, dtype)
        dtype = dtype_from(original, a) if dtype is None else a.dtype
        return _reduced(function, a, axis, dtype, keepdims)

    return reduce


def _extreme(beats: Any, *originals: Any) -> Any:
    @stands_for(*originals)
    @method(originals[0].__name__)
    def extreme(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = None) -> Any:
        a = asarray(a)
        return _reduced(lambda a, _: _best_from(beats, a, initial), a, axis, a.dtype, keepdims)

    return extreme


def _reduced(function: Any, a: Array, axis: Any, dtype: Any, keepdims: Any) -> Any:
    if axis is None and not keepdims:
        return cast(function(a, dtype), dtype)
    gone = tuple(axis_of(a, i) for i in (range(a.ndim) if axis is None else as_shape(axis)))
    if len(gone) == 1:
        kept = tuple(i + (1 if i >= gone[0] else 0) for i in range(a.ndim - 1))
    else:
        kept = tuple(i for i in range(a.ndim) if i not in gone)
    made = _over_axes(function, permuted(a, kept), permuted(a, gone), dtype)
    if keepdims:
        return reshape(made, tuple(1 if i in gone else a.shape[i] for i in range(a.ndim)))
    return scalar_if_0d(made)


def _over_axes(function: Any, kept: Array, gone: Array, dtype: Any) -> Array:
    made = new(kept.shape, dtype)
    for to, start in addresses(made, kept):
        to[0] = function(Array(start, gone.shape, gone.strides), dtype)
    return made


def _total(a: Array, dtype: Any) -> Any:
    return sum(elements(a), cast(0, dtype))


def _product(a: Array, dtype: Any) -> Any:
    result = cast(1, dtype)
    for x in elements(a):
        result *= x
    return result


def _mean(a: Array, dtype: Any) -> Any:
    return _total(a, dtype) / a.size


def _any(a: Array, dtype: Any) -> bool:
    return any(elements(a))


def _all(a: Array, dtype: Any) -> bool:
    return all(elements(a))


def _count(a: Array, dtype: Any) -> int:
    count = 0
    for x in elements(a):
        count += bool(x)
    return count


def _best(beats: Any, a: Array) -> Any:
    """The first extreme element, or the first that is not a number, and its place."""
    if a.size == 0:
        raise ValueError
    best, place = a.address[0], 0
    for i, x in enumerate(elements(a)):
        if best == best and (beats(x, best) or x != x):
            best, place = x, i
    return best, place


def _best_from(beats: Any, a: Array, initial: Any) -> Any:
    if initial is None:
        return _best(beats, a)[0]
    start = cast(initial, a.dtype)
    best = _best(beats, a)[0] if a.size else start
    return best if beats(best, start) or best != best else start


_reduction(_total, np.sum)
_reduction(_product, np.prod)
_reduction(_mean, np.mean)
_reduction(_any, np.any)
_reduction(_all, np.all)
_reduction(_count, np.count_nonzero)
_extreme(operator.lt, np.min, np.amin)
_extreme(operator.gt, np.max, np.amax)
_reduction(lambda a, dtype: _best(operator.lt, a)[1], np.argmin)
_reduction(lambda a, dtype: _best(operator.gt, a)[1], np.argmax)


@stands_for(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any) -> Any:
    rows = moveaxis(arr, axis, -1)
    results = [func1d(rows[index], *args) for index in ndindex(rows.shape[:-1])]
    if not results:
        raise ValueError
    made = np.array(results)
    if made.ndim > 2 or not has_one_dtype(results):  # NumPy casts them all to the first one's
        refuse("np.apply_along_axis compiles for numbers or rows of one type. Write it as a loop.")
    shaped = reshape(made, (*rows.shape[:-1], *made.shape[1:]))
    return shaped if made.ndim == 1 else moveaxis(shaped, -1, axis)


@stands_for(np.cumsum)
@method("cumsum")
def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    a = ravel(a) if axis is None else asarray(a)
    made = a.astype(dtype_from(np.cumsum, a) if dtype is None else dtype)
    rows = moveaxis(made, axis or 0, 0)
    for i in range(1, len(rows)):
        rows[i] += rows[i - 1]
    return made


@stands_for(np.diff)
def diff(a: Any, *, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    rows = moveaxis(a, axis, 0)
    if prepend is not None:
        rows = concatenate((_as_rows(prepend, axis, rows), rows))
    if append is not None:
        rows = concatenate((rows, _as_rows(append, axis, rows)))
    return moveaxis(
        rows[1:] != rows[:-1] if rows.dtype.kind == "b" else rows[1:] - rows[:-1], 0, axis
    )


def _as_rows(edge: Any, axis: Any, like: Array) -> Any:
    return np.full((1, *like.shape[1:]), edge) if is_number(edge) else moveaxis(edge, axis, 0)


@stands_for(np.dot, np.matmul)
@method("dot")
def dot(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if a.shape[-1] != b.shape[0]:
        raise ValueError
    if b.ndim > 2:
        refuse("A product of matrices compiles only if the second has one or two dimensions.")
    products = a * b if b.ndim == 1 else a[..., None, :] * b.T
    return np.sum(products, axis=-1).astype(products.dtype)


@stands_for(np.array_equal)
def array_equal(a1: Any, a2: Any) -> bool:
    a, b = asarray(a1), asarray(a2)
    return a.shape == b.shape and all(x[0] == y[0] for x, y in addresses(a, b))


@stands_for(np.isin)
def isin(element: Any, test_elements: Any) -> Any:
    wanted = asarray(test_elements)
    return elementwise(lambda x: x in wanted, np.isnan, element)


# Searching


@stands_for(np.argwhere)
def argwhere(a: Any) -> Array:
    a = asarray(a)
    made, row = new((_count(a, int), a.ndim), int), 0
    for index, x in ndenumerate(a):
        if x:
            for axis in unrolled(range(a.ndim)):
                made.address[row * a.ndim + axis] = index[axis]
            row += 1
    return made


@stands_for(np.nonzero)
@method("nonzero")
def nonzero(a: Any) -> Any:
    columns = argwhere(a).T
    return tuple(columns.row(axis) for axis in range(asarray(a).ndim))


@stands_for(np.flatnonzero)
def flatnonzero(a: Any) -> Array:
    a = asarray(a)
    made, count = new((a.size,), int), 0
    for i, x in enumerate(elements(a)):
        made.address[count] = i
        count += bool(x)
    return Array(made.address, (count,), (1,))


@stands_for(np.where)
def where(condition: Any, *choices: Any) -> Any:
    if len(choices) == 0:
        return nonzero(condition)
    return elementwise(_choose, np.where, condition, *choices)


def _choose(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


@stands_for(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError
    choices = [operand(choice) for choice in choicelist]
    dtype = _common_dtype(choices[0], operand(default))
    made = where(condlist[-1], choices[-1], default).astype(dtype)
    for i in range(len(choices) - 2, -1, -1):
        made = where(condlist[i], choices[i], made).astype(dtype)
    return made


@primitive
def _common_dtype(f: Lowerer, *operands: Any) -> Value:
    """Of all the numbers and arrays that these may be."""
    samples: list[Any] = []
    for kind in (member for each in operands for member in each.type.members):
        is_scalar = isinstance(kind, Number)
        samples += map(numbers.sample, kind.classes) if is_scalar else [kind.items[0].dtype]
    return f.known(np.result_type(*samples))


@stands_for(np.unravel_index)
def unravel_index(indices: Any, shape: Any) -> Any:
    sizes = as_shape(shape)
    indices = cast(indices, np.int64) if is_number(indices) else asarray(indices)
    return tuple(indices // count_of(sizes[i + 1 :]) % sizes[i] for i in range(len(sizes)))


@stands_for(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    sizes, place = as_shape(dims), np.int64(0)
    for axis in unrolled(range(len(sizes))):
        if np.any((multi_index[axis] < 0) | (multi_index[axis] >= sizes[axis])):
            raise ValueError
        place = place * sizes[axis] + multi_index[axis]
    return place


@stands_for(np.bincount)
def bincount(x: Any, *, minlength: Any = 0) -> Array:
    x = asarray(x)
    made = zeros(max(whole(np.max(x)) + 1 if len(x) else 0, minlength), int)
    for value in x:
        if value < 0:
            raise ValueError
        made.address[whole(value)] += 1
    return made


# Sorting


@method("sort")
def sort_in_place(a: Any, axis: Any = -1) -> None:
    rows = moveaxis(a, axis, -1)
    for at in addresses(Array(rows.address, rows.shape[:-1], rows.strides[:-1])):
        row = Array(at[0], rows.shape[-1:], rows.strides[-1:])
        assign(row, sorted(row))


@stands_for(np.sort)
def sort(a: Any, axis: Any = -1) -> Any:
    made = np.array(a).ravel() if axis is None else np.array(a)
    sort_in_place(made, axis or 0)
    return made


@stands_for(np.argsort)
@method("argsort")
def argsort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    """Always stable. Unless asked for that, NumPy orders equals by the kind of processor."""
    rows = moveaxis(a, axis, -1)
    made = new(rows.shape, int)
    for index in ndindex(rows.shape[:-1]):
        made[index] = sorted(range(rows.shape[-1]), key=rows[index].__getitem__)
    return moveaxis(made, -1, axis)


@stands_for(np.unique)
def unique(ar: Any, *, return_counts: Any = False) -> Any:
    ordered = sort(ar, None)
    starts = np.array([i for i in range(len(ordered)) if i == 0 or ordered[i] != ordered[i - 1]])
    return (
        (ordered[starts], diff(np.append(starts, len(ordered))))
        if return_counts
        else ordered[starts]
    )
