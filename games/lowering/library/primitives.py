"""The few things that the library cannot write in Python, and the table of what stands for what.

A primitive is given `f`, which lowers the calling function, and then the values of its arguments.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from games.lowering import numbers
from games.lowering.memory import WORD
from games.lowering.obstacles import Mismatch, Unsupported
from games.lowering.types import INT, NONE, Number, Object, join_all
from games.lowering.values import NOTHING, Known, Lowerer, Primitive, Value

T = TypeVar("T")

ITEM = "item"  # the field that holds the type of a buffer's items

_stand_ins: dict[Hashable, Any] = {}


def stands_for(*originals: Any) -> Callable[[T], T]:
    """Have calls of these functions or classes lowered as calls of the decorated one."""

    def register(stand_in: T) -> T:
        _stand_ins.update(dict.fromkeys(originals, stand_in))
        return stand_in

    return register


def starred_as(function: Any) -> Callable[[T], T]:
    """Name the function that takes `f(*items)` as one argument, where its length is not fixed."""

    def decorate(stand_in: Any) -> Any:
        stand_in.starred = function
        return stand_in

    return decorate


def stand_in_for(original: Any) -> Any:
    return _stand_ins.get(original) if isinstance(original, Hashable) else None


def primitive(lower: Callable[..., Value]) -> Any:
    return Primitive(lower)


def by_cases(function: Callable[..., Any]) -> Any:
    """Lower a function for each member of a union, so that it can test its arguments' types."""

    def lower(f: Lowerer, *args: Value) -> Value:
        return f.split_all(args, lambda ones: f.run(function, *ones))

    return Primitive(lower)


@primitive
def unrolled(f: Lowerer, items: Value) -> Value:
    return items


@primitive
def refuse(f: Lowerer, problem: Known) -> Value:
    raise Unsupported(problem.value)


@primitive
def is_number(f: Lowerer, value: Value) -> Value:
    return f.known(f.is_number(value))


@primitive
def is_fixed(f: Lowerer, value: Value) -> Value:
    return f.known(f.is_fixed(value))


@primitive
def is_object(f: Lowerer, value: Value) -> Value:
    return f.known(f.class_of(value) is not None and isinstance(value.type, Object))


@primitive
def is_constant(f: Lowerer, value: Value) -> Value:
    return f.known(isinstance(value, Known) or getattr(value.type, "constant", False))


@primitive
def has(f: Lowerer, value: Value, method: Known) -> Value:
    return f.known(f.has_method(value, method.value))


@primitive
def tag(f: Lowerer, value: Value) -> Value:
    return f.tag(value)


@primitive
def cast(f: Lowerer, value: Value, to: Known) -> Value:
    """A number as one of a class or of a dtype."""

    def convert(one: Value) -> Value:
        if f.is_none(one):
            return f.fail(TypeError)
        if not f.is_number(one):
            raise Mismatch(f"A number is needed here, and this may be {f.describe(one)}.")
        return numbers.cast(f, one, to.value.type if isinstance(to.value, np.dtype) else to.value)

    return f.split_all([value], lambda ones: convert(*ones))


@primitive
def whole(f: Lowerer, value: Value) -> Value:
    """A number that counts or indexes, as an int."""
    value = f.excluding(value, NONE, TypeError)
    if isinstance(value, Known) and isinstance(value.value, int | np.integer):
        return f.known(int(value.value))
    if isinstance(value.type, Number) and not value.type.may_be_whole:
        raise Unsupported(
            "A whole number is needed here, and this is a float. Use int(x), or `//`."
        )
    return f.run(cast, value, f.known(int))


@primitive
def position(f: Lowerer, index: Value, size: Value) -> Value:
    """An index from 0 to size - 1, for one that may count from the end."""

    def build(e: Any, i: Any, n: Any) -> Any:
        b = e.builder
        i = b.select(b.icmp_signed("<", i, WORD(0)), b.add(i, n), i)
        e.fail_if(b.icmp_unsigned(">=", i, n), IndexError)
        return i

    return f.step(INT, build, f.run(whole, index), size)


@primitive
def without_none(f: Lowerer, value: Value) -> Value:
    """A value, or a tuple's items, that may be None only by the look of their types."""
    value = f.excluding(value, NONE, TypeError)
    if not f.is_fixed(value):
        return value
    return f.pack(tuple, [f.excluding(part, NONE, TypeError) for part in f.parts(value)])


class Table(NamedTuple):
    """A constant tuple to be kept in memory, like one whose length is not fixed."""

    items: tuple[Any, ...]


@primitive
def pick(f: Lowerer, items: Value, index: Value) -> Value:
    """An item of a fixed tuple, by an index that is in range but not constant."""
    if isinstance(items, Known):
        table = f.known(Table(tuple(items.value)))
        return f.item(f.attribute(f.step(table.type, lambda e, at: at, table), "_items"), index)
    parts = f.parts(items)
    kind = join_all(part.type for part in parts)

    def build(e: Any, i: Any, *values: Any) -> Any:
        result, *others = (
            e.convert(v, part.type, kind) for v, part in zip(values, parts, strict=True)
        )
        for number, other in enumerate(others, start=1):
            result = e.select(e.builder.icmp_signed("==", i, WORD(number)), other, result)
        return result

    return f.step(kind, build, index, *parts) if parts else NOTHING


@primitive
def new_buffer(f: Lowerer, size: Value) -> Value:
    kind = f.new_object(Buffer)
    return f.step(kind, lambda e, count: e.allocate(e.layouts.body(kind), count), size)


class Buffer:
    """Room for items of any type. It does not know its size, and checks no index."""

    @primitive
    @staticmethod
    def __getitem__(f: Lowerer, buffer: Value, index: Value) -> Value:
        kind = buffer.type
        assert isinstance(kind, Object)

        def build(e: Any, at: Any, i: Any) -> Any:
            return e.builder.load(e.element(at, e.layouts.body(kind), i))

        return f.step(kind.read(ITEM, f.instance), build, buffer, index)

    @primitive
    @staticmethod
    def __setitem__(f: Lowerer, buffer: Value, index: Value, item: Value) -> Value:
        kind = f.writable(buffer)
        kind.write(ITEM, item.type)

        def build(e: Any, at: Any, i: Any, new: Any) -> None:
            new = e.convert(new, item.type, kind.fields[ITEM])
            e.builder.store(new, e.element(at, e.layouts.body(kind), i))

        return f.step(NONE, build, buffer, index, item)

    @primitive
    @staticmethod
    def __add__(f: Lowerer, buffer: Value, count: Value) -> Value:
        """The room that follows so many items."""
        kind = buffer.type
        return f.step(
            kind,
            lambda e, at, i: e.as_address(e.element(at, e.layouts.body(kind), i)),
            buffer,
            count,
        )
