"""NumPy's functions that make arrays from shapes and ranges."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from games.lowering.library.arrays import Array, asarray, assign, layout_of, new, ravel
from games.lowering.library.iterators import islice, product
from games.lowering.library.primitives import by_cases, is_number, stands_for, unrolled, whole


@by_cases
def as_shape(shape: Any) -> Any:
    if is_number(shape):
        return (whole(shape),)
    return tuple(whole(size) for size in tuple(shape))


@stands_for(np.empty)
def empty(shape: Any, dtype: Any = float) -> Array:
    sizes = as_shape(shape)
    for size in unrolled(sizes):
        if size < 0:
            raise ValueError
    return new(sizes, dtype)


@stands_for(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    made = empty(shape, layout_of(fill_value)[1] if dtype is None else dtype)
    assign(ravel(made) if is_number(fill_value) else made, fill_value)
    return made


@stands_for(np.zeros)
def zeros(shape: Any, dtype: Any = float) -> Array:
    return full(shape, 0, dtype)


@stands_for(np.ones)
def ones(shape: Any, dtype: Any = float) -> Array:
    return full(shape, 1, dtype)


@stands_for(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Array:
    a = asarray(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)


@stands_for(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None) -> Array:
    return full_like(a, 0, dtype)


@stands_for(np.ones_like)
def ones_like(a: Any, dtype: Any = None) -> Array:
    return full_like(a, 1, dtype)


@stands_for(np.arange)
def arange(*args: Any, dtype: Any = None) -> Any:
    if layout_of(args)[1].kind != "f":
        return np.array(range(*args), dtype)
    start, stop = (0, args[0]) if len(args) == 1 else args[:2]
    step = args[2] if len(args) == 3 else 1
    count = -int((start - stop) / step // 1)
    return np.array([start + i * ((start + step) - start) for i in range(count)], dtype or float)


@stands_for(np.eye)
def eye(N: Any, *, dtype: Any = float) -> Array:
    made = zeros((N, N), dtype)
    made.flat[:: N + 1] = 1
    return made


@stands_for(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1) -> Any:
    items = list(iter) if count == -1 else list(islice(iter, max(count, 0)))
    if len(items) < count:
        raise ValueError
    return np.array(items, dtype)


@stands_for(np.ndindex)
def ndindex(*shape: Any) -> Iterator[Any]:
    sizes = as_shape(shape[0] if len(shape) == 1 else shape)
    return product(*tuple(range(size) for size in sizes))


@stands_for(np.ndenumerate)
def ndenumerate(arr: Any) -> Iterator[Any]:
    arr = asarray(arr)
    for index in ndindex(arr.shape):
        yield index, arr[index]


@stands_for(np.indices)
def indices(dimensions: Any) -> Array:
    shape = as_shape(dimensions)
    made = new((len(shape), *shape), int)
    for index in ndindex(shape):
        made[(slice(None), *index)] = index
    return made
