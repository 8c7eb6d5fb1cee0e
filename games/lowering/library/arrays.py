"""NumPy's arrays: an address, a shape and strides, with indexing, broadcasting and operators.

The number of dimensions and the dtype are part of an array's type. Each result has the dtype that
NumPy itself gives for samples of the arguments.
"""

import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir

from games.lowering import numbers
from games.lowering.library.primitives import (
    ITEM,
    T,
    by_cases,
    cast,
    is_fixed,
    is_number,
    position,
    primitive,
    refuse,
    stands_for,
    unrolled,
    whole,
    without_none,
)
from games.lowering.library.sequences import Range, Slice, Stored, Tuple
from games.lowering.obstacles import Inexact, Mismatch, Unsupported
from games.lowering.types import INT, NONE, Number, Object, Pointer, Struct, Type, number
from games.lowering.values import Inline, Known, Lowerer, Value

SUBSCRIPTED: dict[int, Any] = {}  # what stands for a subscript of `np.r_` and its like, by id

# Primitives


def _in_memory(dtype: np.dtype[Any]) -> Any:
    return ir.IntType(8) if dtype.kind == "b" else numbers.llvm_type(dtype)


class Address:
    """The methods of a pointer to an element."""

    @primitive
    @staticmethod
    def __add__(f: Lowerer, address: Any, count: Value) -> Value:
        layout = _in_memory(address.type.dtype)
        return f.step(
            address.type, lambda e, at, i: e.as_address(e.element(at, layout, i)), address, count
        )

    @primitive
    @staticmethod
    def __getitem__(f: Lowerer, address: Any, offset: Value) -> Value:
        dtype = address.type.dtype

        def build(e: Any, at: Any, i: Any) -> Any:
            x = e.builder.load(e.element(at, _in_memory(dtype), i))
            return e.builder.trunc(x, ir.IntType(1)) if dtype.kind == "b" else x

        return f.step(number(dtype.type), build, address, offset)

    @primitive
    @staticmethod
    def __setitem__(f: Lowerer, address: Value, offset: Value, value: Value) -> Value:
        dtype = f.writable(address).dtype

        def build(e: Any, at: Any, i: Any, x: Any) -> None:
            x = e.builder.zext(x, ir.IntType(8)) if dtype.kind == "b" else x
            e.builder.store(x, e.element(at, x.type, i))

        return f.step(NONE, build, address, offset, f.run(cast, value, f.known(dtype)))


@primitive
def _dtype_at(f: Lowerer, address: Any) -> Value:
    return f.known(address.type.dtype)


@primitive
def _allocate(f: Lowerer, count: Value, given: Value) -> Value:
    dtype = np.dtype(f.known_value(given, "the dtype"))
    if dtype.kind not in "biuf" or dtype == np.float16:
        raise Unsupported(f"An array of {dtype} does not compile. Use a list, or another dtype.")
    return f.step(Pointer(dtype), lambda e, n: e.allocate(_in_memory(dtype), n), count)


@primitive
def dtype_from(f: Lowerer, function: Known, *operands: Any) -> Value:
    """The dtype of what a function gives in NumPy, for these arrays and numbers."""
    samples = [
        [numbers.sample(cls) for cls in numbers.type_of(each).classes]
        if f.is_number(each)
        else [np.ones(1, each.type.items[0].dtype)]
        for each in operands
    ]
    try:
        results = [np.asarray(function.value(*args)) for args in itertools.product(*samples)]
    except TypeError as error:
        raise Unsupported(f"NumPy refuses this: {error}") from None
    dtype = np.result_type(*results)
    return f.known(np.dtype(np.float32) if dtype == np.float16 else dtype)


@primitive
def layout_of(f: Lowerer, value: Value) -> Value:
    """The number of dimensions and the dtype of the array that nested sequences would make."""
    leaves = set(_leaves(f, value.type))
    depths = {depth for depth, _ in leaves}
    dtypes = [dtype for _, dtype in leaves if dtype is not None]
    if len({depth for depth, dtype in leaves if dtype is not None}) > 1:
        raise Unsupported("The items of this array are not all nested equally deep.")
    return f.known((max(depths), np.result_type(*dtypes or [float])))


@primitive
def has_one_dtype(f: Lowerer, value: Value) -> Value:
    """Whether all the numbers in nested sequences are of one dtype."""
    return f.known(len({dtype for _, dtype in _leaves(f, value.type) if dtype is not None}) < 2)


def _leaves(f: Lowerer, kind: Type, depth: int = 0) -> Iterator[tuple[int, Any]]:
    yield depth, None
    for member in kind.members:
        match member:
            case Number():
                yield from ((depth, number(cls).dtype) for cls in member.classes)
            case Struct(cls, (Pointer(dtype), Struct(_, sizes), _)) if cls is Array:
                yield depth + len(sizes), dtype
            case Struct(cls, items) if issubclass(cls, tuple | Range):
                yield depth + 1, None
                for item in items if cls is not Range else [INT]:
                    yield from _leaves(f, item, depth + 1)
            case Object() if issubclass(member.cls, Stored) and depth < 8:
                for buffer in member.read("_items", f.instance).members:
                    assert isinstance(buffer, Object)
                    yield from _leaves(f, buffer.read(ITEM, f.instance), depth + 1)
            case _ if member != NONE:
                raise Mismatch("Only numbers, lists, tuples and arrays make an array. Use list(x).")


# The array


@dataclass(eq=False)
class Array(Inline):
    """Its other methods are NumPy's functions: see `method`."""

    python_class = np.ndarray
    address: Any
    shape: Any
    strides: Any  # in elements

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return count_of(self.shape)

    @property
    def dtype(self) -> Any:
        return _dtype_at(self.address)

    @property
    def T(self) -> "Array":
        return Array(self.address, self.shape[::-1], self.strides[::-1])

    @property
    def flat(self) -> "Flat":
        return Flat(self)

    def __len__(self) -> Any:
        return self.shape[0]

    def row(self, i: int) -> "Array":
        return Array(self.address + i * self.strides[0], self.shape[1:], self.strides[1:])

    def __iter__(self) -> Iterator[Any]:
        for i in range(self.shape[0]):
            yield scalar_if_0d(self.row(i))

    def __contains__(self, wanted: Any) -> Any:
        if is_number(wanted):
            return any(x == wanted for x in elements(self))
        return np.any(self == wanted) if wanted is not None else False

    def __bool__(self) -> bool:
        return bool(self.item())

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError
        return self.address[0].item()

    def __getitem__(self, index: Any) -> Any:
        index = without_none(index)
        if is_number(index):
            return scalar_if_0d(self.row(_place(index, self.shape[0])))
        return _get(self, _parts_of(index, self.ndim))

    def __setitem__(self, index: Any, value: Any) -> None:
        index = without_none(index)
        if is_number(index):
            assign(self.row(_place(index, self.shape[0])), value)
        else:
            _set(self, _parts_of(index, self.ndim), value)

    def fill(self, value: Any) -> None:
        assign(self, value)

    def astype(self, dtype: Any, copy: Any = True) -> "Array":
        if not copy and self.dtype == np.dtype(dtype):
            return self
        made = new(self.shape, dtype)
        copy_into(made, self)
        return made

    def tobytes(self) -> "Bytes":
        return Bytes(Tuple(elements(self)))

    def copy(self) -> "Array":
        return self.astype(self.dtype)


@dataclass(eq=False)
class Flat(Inline):
    of: Array

    def __len__(self) -> Any:
        return self.of.size

    def __iter__(self) -> Iterator[Any]:
        return elements(self.of)

    def __getitem__(self, index: Any) -> Any:
        return ravel(self.of)[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        line = ravel(self.of)
        line[index] = value
        if not is_contiguous(self.of):
            copy_into(self.of, Array(line.address, self.of.shape, strides_of(self.of.shape)))


@dataclass(eq=False)
class Bytes(Inline):
    """An array's contents, good only as a key among those of its dtype."""

    python_class = bytes
    items: Any

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, Bytes) and self.items == other.items

    def __hash__(self) -> int:
        return hash(self.items)


def method(name: str) -> Callable[[T], T]:
    """Make a function of NumPy's a method of arrays too."""

    def register(function: T) -> T:
        function.__name__ = name  # type: ignore[attr-defined]
        setattr(Array, name, function)
        return function

    return register


def count_of(shape: Any) -> Any:
    return shape[0] * count_of(shape[1:]) if len(shape) > 1 else shape[0] if shape else 1


def strides_of(shape: Any) -> Any:
    return tuple(count_of(shape[i + 1 :]) for i in range(len(shape)))


def new(shape: Any, dtype: Any) -> Array:
    return Array(_allocate(count_of(shape), dtype), shape, strides_of(shape))


def scalar_if_0d(a: Array) -> Any:
    return a.address[0] if len(a.shape) == 0 else a


def addresses(first: Array, *others: Any) -> Iterator[Any]:
    """The addresses of the elements of arrays of one shape, side by side, row by row."""
    if len(first.shape) == 0:
        yield first.address, *tuple(other.address for other in others)
    else:
        for i in range(first.shape[0]):
            yield from addresses(first.row(i), *tuple(other.row(i) for other in others))


def elements(a: Array) -> Iterator[Any]:
    for at in addresses(a):
        yield at[0][0]


def is_contiguous(a: Array) -> bool:
    wanted = strides_of(a.shape)
    for i in unrolled(range(a.ndim)):  # noqa: SIM110
        if a.strides[i] != wanted[i] and a.shape[i] != 1:
            return False
    return True


@stands_for(np.ravel)
@method("ravel")
def ravel(a: Any) -> Array:
    a = asarray(a)
    return Array((a if is_contiguous(a) else a.copy()).address, (a.size,), (1,))


def copy_into(target: Array, source: Array) -> None:
    if is_contiguous(target) and is_contiguous(source):
        for i in range(target.size):
            target.address[i] = source.address[i]
        return
    for to, origin in addresses(target, source):
        to[0] = origin[0]


def _fill(target: Array, value: Any) -> None:
    for at in addresses(target):
        at[0][0] = value


@stands_for(np.copyto)
@by_cases
def assign(target: Array, value: Any) -> None:
    """`target[...] = value`"""
    if is_number(value) or value is None:
        if len(target.shape) == 0:
            target.address[0] = value
        else:
            _fill(target, value)
    else:
        source = asarray(value)
        may_overlap = isinstance(value, Array) and source.dtype == target.dtype
        copy_into(target, broadcast(source.copy() if may_overlap else source, target.shape))


# From sequences


@stands_for(np.asarray, np.asanyarray)
def asarray(a: Any, dtype: Any = None) -> Any:
    is_ready = isinstance(a, Array) and (dtype is None or a.dtype == np.dtype(dtype))
    return a if is_ready else array(a, dtype)


@stands_for(np.array)
def array(object: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    if not copy:
        return asarray(object, dtype)
    ndim, natural = layout_of(object)
    made = new(_shape_of(object, ndim), natural if dtype is None else dtype)
    _pour(made, object)
    return made


@by_cases
def _shape_of(items: Any, ndim: int) -> Any:
    if isinstance(items, Array):
        return items.shape
    if ndim == 0:
        return ()
    if ndim == 1:
        return (len(items),)
    if len(items) == 0:
        return tuple(0 for _ in range(ndim))
    return len(items), *_shape_of(items[0], ndim - 1)


@by_cases
def _pour(target: Array, items: Any) -> None:
    if isinstance(items, Array):
        if items.shape != target.shape:
            raise ValueError
        copy_into(target, items)
    elif len(target.shape) == 0:
        target.address[0] = items
    else:
        _pour_rows(target, items)


def _pour_rows(target: Array, items: Any) -> None:
    if len(items) != target.shape[0]:
        raise ValueError
    for i, item in enumerate(items):
        _pour(target.row(i), item)


# Broadcasting


def broadcast(a: Array, shape: Any) -> Array:
    """A view that repeats an array to fill a shape."""
    extra = len(shape) - len(a.shape)
    if extra < 0:
        if a.shape[0] != 1:
            raise ValueError
        return broadcast(a.row(0), shape)
    strides = tuple(_stretched(a.shape[i], a.strides[i], shape[extra + i]) for i in range(a.ndim))
    return Array(a.address, shape, (*tuple(0 for _ in range(extra)), *strides))


def _stretched(size: int, stride: int, wanted: int) -> int:
    if size == wanted:
        return stride
    if size != 1:
        raise ValueError
    return 0


def common_shape(shape: Any, *others: Any) -> Any:
    if len(others) == 0:
        return shape
    other = common_shape(*others)
    long, short = (shape, other) if len(shape) >= len(other) else (other, shape)
    extra = len(long) - len(short)
    return *long[:extra], *tuple(
        short[i] if long[extra + i] == 1 else long[extra + i] for i in range(len(short))
    )


@by_cases
def operand(x: Any) -> Any:
    return x if is_number(x) else asarray(x)


@by_cases
def elementwise(function: Any, original: Any, *given: Any) -> Any:
    """A function of numbers on each element, with the dtype that NumPy's original gives."""
    operands = tuple(operand(x) for x in given)
    dtype = dtype_from(original, *operands)
    shapes = tuple(x.shape for x in operands if not is_number(x))
    if len(shapes) == 0:
        return cast(function(*operands), dtype)
    return scalar_if_0d(_apply(function, new(common_shape(*shapes), dtype), operands))


def _apply(function: Any, made: Array, operands: Any) -> Array:
    views = tuple(made if is_number(x) else broadcast(x, made.shape) for x in operands)
    for at in addresses(made, *views):
        args = tuple(
            operands[i] if is_number(operands[i]) else at[i + 1][0] for i in range(len(views))
        )
        at[0][0] = function(*args)
    return made


def operate(op: Any, *operands: Any) -> Any:
    return np.matmul(*operands) if op is operator.matmul else elementwise(op, op, *operands)


def update(op: Any, a: Array, b: Any) -> Array:
    """`a += b` and its like."""
    result = operate(op, a, b)
    if result.dtype.kind == "f" and a.dtype.kind != "f":
        refuse("This would put floats into an array of integers. Make it an array of floats.")
    copy_into(a, broadcast(result, a.shape))
    return a


# Indexing


def _place(index: Any, size: int) -> Any:
    if _is_boolean(index):
        refuse("A boolean as an index of an array is a mask, not 0 or 1. Use int(x).")
    return position(index, size)


@primitive
def _is_boolean(f: Lowerer, value: Value) -> Value:
    return f.known(isinstance(value.type, Number) and value.type.dtype.kind == "b")


@by_cases
def _parts_of(index: Any, ndim: int) -> Any:
    """An index as a tuple, in which each mask has become arrays of positions."""
    if isinstance(index, Tuple):
        if len(index) != ndim:
            raise Inexact("a tuple of varying length indexed only some axes. Write it out")
        index = tuple(index[i] for i in range(ndim))
    parts: Any = ()
    for part in unrolled(index if is_fixed(index) else (index,)):
        if is_number(part) or part is None or part is Ellipsis or isinstance(part, Slice):
            parts = *parts, part
        elif layout_of(part)[1].kind == "b":
            parts = *parts, *np.nonzero(part)
        else:
            parts = *parts, asarray(part, int)
    return parts


def _view(a: Array, parts: Any) -> Any:
    """What the numbers and slices pick; the offsets that the arrays add; and their first axis."""
    address = a.address
    shape: Any = ()
    strides: Any = ()
    offsets, first, axis, runs, was_picked = None, 0, 0, 0, False
    for part in unrolled(parts):
        is_picked = is_number(part) or isinstance(part, Array)
        if is_picked and not was_picked:
            first, runs = 0 if runs else len(shape), runs + 1
        was_picked = is_picked
        if part is None:
            shape, strides = (*shape, 1), (*strides, 0)
            continue
        if part is Ellipsis:
            stop = axis + a.ndim + 1 - len(tuple(0 for each in parts if each is not None))
            shape, strides = (*shape, *a.shape[axis:stop]), (*strides, *a.strides[axis:stop])
            axis = stop
            continue
        size, stride = a.shape[axis], a.strides[axis]
        axis += 1
        if isinstance(part, Slice):
            picked = part.of(size)
            address += picked.start * stride
            shape, strides = (*shape, len(picked)), (*strides, picked.step * stride)
        elif is_number(part):
            address += _place(part, size) * stride
        else:
            offsets = elementwise(
                _offset, _first, part, 0 if offsets is None else offsets, size, stride
            )
    return Array(address, (*shape, *a.shape[axis:]), (*strides, *a.strides[axis:])), offsets, first


def _offset(index: Any, before: Any, size: int, stride: int) -> Any:
    return before + position(index, size) * stride


def _first(index: Any, *others: Any) -> Any:
    return index


def _spread(view: Array, offsets: Array, first: int) -> Any:
    """Both, stretched to the shape of the result, in which the offsets' axes start at `first`."""
    shape = *view.shape[:first], *offsets.shape, *view.shape[first:]
    still, none = tuple(0 for _ in view.shape), tuple(0 for _ in offsets.shape)
    return (
        Array(view.address, shape, (*view.strides[:first], *none, *view.strides[first:])),
        Array(offsets.address, shape, (*still[:first], *offsets.strides, *still[first:])),
    )


@by_cases
def _get(a: Array, parts: Any) -> Any:
    view, offsets, first = _view(a, parts)
    return scalar_if_0d(view) if offsets is None else _gather(*_spread(view, offsets, first))


def _gather(view: Array, offsets: Array) -> Array:
    made = new(view.shape, view.dtype)
    for to, origin, offset in addresses(made, view, offsets):
        to[0] = origin[whole(offset[0])]
    return made


@by_cases
def _set(a: Array, parts: Any, value: Any) -> None:
    view, offsets, first = _view(a, parts)
    if offsets is None:
        assign(view, value)
    else:
        view, offsets = _spread(view, offsets, first)
        _scatter(view, offsets, array(value))


def _scatter(view: Array, offsets: Array, values: Array) -> None:
    for to, offset, origin in addresses(view, offsets, broadcast(values, view.shape)):
        to[whole(offset[0])] = origin[0]
