"""NumPy's functions that reshape, turn, join and pad arrays."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from games.lowering.library.arrays import (
    SUBSCRIPTED,
    Array,
    asarray,
    assign,
    broadcast,
    copy_into,
    count_of,
    is_contiguous,
    layout_of,
    method,
    new,
    ravel,
    strides_of,
)
from games.lowering.library.creation import as_shape, full
from games.lowering.library.primitives import (
    by_cases,
    is_fixed,
    is_number,
    position,
    refuse,
    stands_for,
    unrolled,
    whole,
)
from games.lowering.library.sequences import Slice


def replaced(sizes: Any, axis: int, size: int) -> Any:
    return tuple(size if i == axis else sizes[i] for i in range(len(sizes)))


def along(a: Array, axis: int, part: Any) -> Array:
    """A slice of one axis."""
    picked = part.of(a.shape[axis])
    stride = a.strides[axis]
    shape, strides = (
        replaced(a.shape, axis, len(picked)),
        replaced(a.strides, axis, picked.step * stride),
    )
    return Array(a.address + picked.start * stride, shape, strides)


def axis_of(a: Array, axis: Any) -> Any:
    """An axis counted from the first, which stays constant if it is."""
    if not -a.ndim <= axis < a.ndim:
        raise ValueError
    return whole(axis) % a.ndim


@method("flatten")
def flatten(a: Array) -> Array:
    return Array(a.copy().address, (a.size,), (1,))


@stands_for(np.reshape)
@method("reshape")
def reshape(a: Any, *shape: Any) -> Array:
    a, given = asarray(a), as_shape(shape[0] if len(shape) == 1 else shape)
    sizes = tuple(size if size >= 0 else a.size // abs(count_of(given)) for size in given)
    if count_of(sizes) != a.size:
        raise ValueError
    if a.ndim == 1:
        return Array(a.address, sizes, tuple(step * a.strides[0] for step in strides_of(sizes)))
    return Array(a.address, sizes, strides_of(sizes)) if is_contiguous(a) else _regrouped(a, sizes)


def _regrouped(a: Array, sizes: Any) -> Array:
    """An array with gaps in another shape: a view if any strides give one, and else a copy."""
    view = Array(a.address, sizes, tuple(_offset_of(a, step) for step in strides_of(sizes)))
    for i in range(a.size):
        if _offset_of(view, i) != _offset_of(a, i):
            return Array(a.copy().address, sizes, strides_of(sizes))
    return view


def _offset_of(a: Array, place: int) -> Any:
    """Where an element lies, by its place in the flattened array."""
    steps = strides_of(a.shape)
    return sum(
        tuple(place // max(steps[i], 1) % max(a.shape[i], 1) * a.strides[i] for i in range(a.ndim))
    )


@stands_for(np.copy, np.ascontiguousarray)
def copy(a: Any) -> Any:
    return np.array(a)


@stands_for(np.shape)
def shape(a: Any) -> Any:
    return asarray(a).shape


@method("tolist")
def tolist(a: Array) -> Any:
    return a.item() if a.ndim == 0 else [tolist(a.row(i)) for i in range(len(a))]


@stands_for(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Array:
    return broadcast(asarray(array), as_shape(shape))


@stands_for(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    return moveaxis(asarray(a)[None], 0, axis)


@stands_for(np.squeeze)
@method("squeeze")
def squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None:
        refuse("`squeeze` compiles only if it is given the axis.")
    rows = moveaxis(a, axis, 0)
    if len(rows) != 1:
        raise ValueError
    return rows.row(0)


# Turning


def permuted(a: Array, axes: Any) -> Array:
    return Array(a.address, tuple(a.shape[i] for i in axes), tuple(a.strides[i] for i in axes))


@stands_for(np.transpose)
@method("transpose")
def transpose(a: Any, *order: Any, axes: Any = None) -> Array:
    a = asarray(a)
    if axes is None and len(order) == 0:
        return a.T  # type: ignore[no-any-return]
    return permuted(
        a, as_shape(axes if axes is not None else order[0] if len(order) == 1 else order)
    )


@stands_for(np.swapaxes)
@method("swapaxes")
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Array:
    a = asarray(a)
    one, other = axis_of(a, axis1), axis_of(a, axis2)
    return permuted(
        a, tuple(other if i == one else one if i == other else i for i in range(a.ndim))
    )


@stands_for(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Array:
    a = asarray(a)
    old, place = axis_of(a, source), axis_of(a, destination)
    ranks = tuple(i - (1 if i > place else 0) for i in range(a.ndim))  # among the other axes
    return permuted(
        a,
        tuple(
            old if i == place else ranks[i] + (1 if ranks[i] >= old else 0) for i in range(a.ndim)
        ),
    )


@stands_for(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = asarray(m)
    for each in unrolled(range(m.ndim) if axis is None else as_shape(axis)):
        m = along(m, axis_of(m, each), Slice(None, None, -1))
    return m


@stands_for(np.flipud)
def flipud(m: Any) -> Any:
    return flip(m, 0)


@stands_for(np.fliplr)
def fliplr(m: Any) -> Any:
    return flip(m, 1)


@stands_for(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    m = asarray(m)
    for _ in range(k % 4):
        m = swapaxes(flip(m, axes[1]), axes[0], axes[1])
    return m


@stands_for(np.diagonal)
@method("diagonal")
def diagonal(a: Any, offset: Any = 0) -> Any:
    a = asarray(a)
    if a.ndim != 2:
        refuse("A diagonal compiles only for two dimensions.")
    corner = a[max(-offset, 0) :, max(offset, 0) :]
    return Array(corner.address, (min(corner.shape),), (a.strides[0] + a.strides[1],))


@stands_for(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = asarray(v)
    if v.ndim == 2:
        return diagonal(v, k)
    made = full((len(v) + abs(k), len(v) + abs(k)), 0, v.dtype)
    assign(diagonal(made, k), v)
    return made


@stands_for(np.trace)
@method("trace")
def trace(a: Any, offset: Any = 0) -> Any:
    return np.sum(diagonal(a, offset))


@stands_for(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = asarray(a)
    if axis is None:
        return reshape(_rolled(ravel(a), whole(shift), 0), a.shape)
    axes = as_shape(axis)
    for i in unrolled(range(len(axes))):
        a = _rolled(a, whole(shift if is_number(shift) else shift[i]), axis_of(a, axes[i]))
    return a


def _rolled(a: Array, shift: int, axis: int) -> Array:
    cut = -shift % max(a.shape[axis], 1)
    return concatenate(
        (along(a, axis, Slice(cut, None, None)), along(a, axis, Slice(0, cut, None))), axis
    )


# Joining


@by_cases
def at_least(ndim: int, a: Any) -> Any:
    a = asarray(a)
    return a if a.ndim >= ndim else at_least(ndim, a[None])


def _all_at_least(ndim: int, arrays: Any) -> Any:
    if is_fixed(arrays):
        return tuple(at_least(ndim, a) for a in arrays)
    return [at_least(1, a) for a in arrays] if ndim == 1 else [at_least(2, a) for a in arrays]


@stands_for(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0, dtype: Any = None) -> Array:
    parts = _all_at_least(1, arrays)
    if axis is None:
        return concatenate([np.ravel(part) for part in parts], 0, dtype)
    return _concatenated(parts, axis, layout_of(parts)[1] if dtype is None else dtype)


def _concatenated(parts: Any, axis: int, dtype: Any) -> Array:
    first = parts[0].shape
    axis = position(axis, len(first))
    made = new(replaced(first, axis, sum(part.shape[axis] for part in parts)), dtype)
    start = 0
    for part in parts:
        room = along(made, axis, Slice(start, start + part.shape[axis], None))
        if room.shape != part.shape:
            raise ValueError
        _copy(room, part)
        start += part.shape[axis]
    return made


_copy = by_cases(copy_into)


@stands_for(np.stack)
def stack(arrays: Any, axis: Any = 0, dtype: Any = None) -> Array:
    return moveaxis(np.array(arrays, dtype), 0, axis)


@stands_for(np.vstack)
def vstack(tup: Any, dtype: Any = None) -> Array:
    return concatenate(_all_at_least(2, tup), 0, dtype)


@stands_for(np.hstack)
def hstack(tup: Any, dtype: Any = None) -> Array:
    parts = _all_at_least(1, tup)
    return concatenate(parts, 0 if layout_of(parts)[0] == 2 else 1, dtype)


@stands_for(np.column_stack)
def column_stack(tup: Any) -> Array:
    return concatenate([at_least(2, np.transpose(a)).T for a in tup], 1)


@stands_for(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Array:
    return concatenate((arr, values), axis)


@stands_for(np.tile)
def tile(A: Any, reps: Any) -> Any:
    times = as_shape(reps)
    A = at_least(len(times), A)
    for i in unrolled(range(len(times))):
        A = concatenate([A] * times[i], i - len(times))
    return A


@stands_for(np.take)
@method("take")
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    if axis is None:
        return ravel(a)[indices if is_number(indices) else asarray(indices)]
    if is_number(indices):
        return moveaxis(a, axis, 0)[indices].copy()
    return moveaxis(moveaxis(a, axis, 0)[ravel(indices)], 0, axis)


@stands_for(np.put)
@method("put")
def put(a: Any, ind: Any, v: Any) -> None:
    values = ravel(np.array(v))
    if len(values) > 0:
        for i, place in enumerate(ravel(np.array(ind, int))):
            a.flat[place] = values[i % len(values)]


@stands_for(np.repeat)
@method("repeat")
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = asarray(a)
    counts = broadcast(asarray(repeats), (a.size if axis is None else a.shape[axis],))
    return take(a, [i for i, count in enumerate(counts) for _ in range(count)], axis)


@stands_for(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr = asarray(arr)
    kept: Any = full(arr.size if axis is None else arr.shape[axis], True)
    kept[obj if is_number(obj) or isinstance(obj, Slice) else asarray(obj)] = False
    return take(arr, np.flatnonzero(kept), axis)


@stands_for(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "wrap") or not is_number(constant_values):
        refuse("np.pad compiles with the modes 'constant' (of one value), 'edge' and 'wrap'.")
    a = asarray(array)
    widths = broadcast(asarray(pad_width), (a.ndim, 2))
    before = tuple(whole(widths[i, 0]) for i in range(a.ndim))
    sizes = tuple(before[i] + a.shape[i] + whole(widths[i, 1]) for i in range(a.ndim))
    if mode == "constant":
        made = full(sizes, constant_values, a.dtype)
        made[tuple(Slice(before[i], before[i] + a.shape[i], None) for i in range(a.ndim))] = a
        return made
    for i in unrolled(range(a.ndim)):
        places = np.arange(sizes[i]) - before[i]
        a = take(
            a, places % a.shape[i] if mode == "wrap" else np.clip(places, 0, a.shape[i] - 1), i
        )
    return a


@stands_for(np.dstack)
def dstack(tup: Any) -> Any:
    return concatenate([_with_depth(at_least(2, a)) for a in tup], 2)


@by_cases
def _with_depth(a: Any) -> Any:
    return a if a.ndim > 2 else a[..., None]


@stands_for(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if is_number(indices_or_sections) and asarray(ary).shape[axis] % indices_or_sections:
        raise ValueError
    return array_split(ary, indices_or_sections, axis)


@stands_for(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    a, cuts = asarray(ary), indices_or_sections
    size = a.shape[axis]
    if is_number(cuts):
        if cuts <= 0:
            raise ValueError
        each, extra = divmod(size, cuts)
        cuts = [i * each + min(i, extra) for i in range(1, cuts)]
    ends = pairwise([0, *cuts, size])
    return [along(a, axis_of(a, axis), Slice(start, stop, None)) for start, stop in ends]


@stands_for(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = at_least(asarray(b).ndim, a), at_least(asarray(a).ndim, b)
    outer = a[tuple(None if i % 2 else Slice(None, None, None) for i in range(2 * a.ndim))]
    inner = b[tuple(Slice(None, None, None) if i % 2 else None for i in range(2 * a.ndim))]
    return reshape(outer * inner, tuple(a.shape[i] * b.shape[i] for i in range(a.ndim)))


@stands_for(sliding_window_view)
def windows(x: Any, window_shape: Any) -> Array:
    a, window = asarray(x), as_shape(window_shape)
    if len(window) != a.ndim or any(window[i] > a.shape[i] for i in range(a.ndim)):
        raise ValueError
    places = tuple(a.shape[i] - window[i] + 1 for i in range(a.ndim))
    return Array(a.address, (*places, *window), (*a.strides, *a.strides))


@stands_for(np.ix_)
def open_mesh(*lines: Any) -> Any:
    count = len(lines)
    return tuple(
        reshape(lines[i], tuple(-1 if j == i else 1 for j in range(count))) for i in range(count)
    )


@stands_for(np.meshgrid)
def meshgrid(x: Any, y: Any, indexing: Any = "xy") -> Any:
    grids = tuple(broadcast(line, (len(x), len(y))) for line in open_mesh(x, y))
    return tuple((grid.T if indexing == "xy" else grid).copy() for grid in grids)


def _line(part: Slice) -> Any:
    return np.array(range(part.start or 0, part.stop, 1 if part.step is None else part.step))


def _open_grid(parts: Any) -> Any:
    """`np.ogrid[:a, :b]`"""
    return open_mesh(*tuple(_line(part) for part in parts)) if is_fixed(parts) else _line(parts)


def _full_grid(parts: Any) -> Any:
    """`np.mgrid[:a, :b]`"""
    if not is_fixed(parts):
        return _line(parts)
    lines = _open_grid(parts)
    sizes = tuple(line.size for line in lines)
    return stack(tuple(broadcast(line, sizes) for line in lines))


def _in_a_row(parts: Any) -> Array:
    """`np.r_[a, b]`"""
    return concatenate(
        tuple(
            np.arange(part.start or 0, part.stop, part.step or 1)
            if isinstance(part, Slice)
            else part
            for part in (parts if is_fixed(parts) else (parts,))
        )
    )


SUBSCRIPTED[id(np.r_)] = _in_a_row
SUBSCRIPTED[id(np.ogrid)] = _open_grid
SUBSCRIPTED[id(np.mgrid)] = _full_grid
SUBSCRIPTED[id(np.c_)] = column_stack
SUBSCRIPTED[id(np.s_)] = lambda index: index
