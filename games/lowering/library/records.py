"""A user's own classes: plain ones, dataclasses and named tuples."""

import dataclasses
import inspect
import operator
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from games.fingerprint import is_library
from games.lowering.library.primitives import primitive
from games.lowering.obstacles import Unsupported
from games.lowering.values import Inline, Lowerer, Primitive, Value

GENERATED = object()  # the `__init__` that `dataclass` wrote


def is_plain_class(cls: type) -> bool:
    """Whether all that its instances hold is their attributes."""
    if cls.__module__.startswith("games.lowering."):
        return cls.__module__.startswith("games.lowering.library.")
    bases = (base for base in cls.__mro__ if base.__module__ not in ("abc", "typing"))
    is_own = all(base is object or not is_library(base.__module__) for base in bases)
    return is_own and not is_library(cls.__module__) and not issubclass(cls, Enum)


def is_private(cls: type, name: str) -> bool:
    """Whether a field is one that the library sets before it reads it. Any other has a flag."""
    return name.startswith("_") and cls.__module__.startswith("games.lowering.")


def flag_of(name: str) -> str:
    """The field that says whether another has been set."""
    return f"{name} is set"


def field_names(cls: Any) -> list[str]:
    """The names of a struct's items."""
    if cls is not None and issubclass(cls, Inline):
        return list(cls.__dataclass_fields__)
    return list(getattr(cls, "_fields", ())) if cls and issubclass(cls, tuple) else []


def compared(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.compare]


def arguments(
    f: Lowerer, cls: Any, args: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    """The value of each field of a new dataclass or named tuple."""
    try:
        given = inspect.signature(cls).bind(*args, **keywords).arguments
    except TypeError as error:
        raise Unsupported(f"This call of {cls.__name__} does not compile: {error}.") from None
    if issubclass(cls, tuple):
        defaults = cls._field_defaults
        return {name: given.get(name) or f.known(defaults[name]) for name in field_names(cls)}
    values = {}
    for field in dataclasses.fields(cls):
        if field.name in given:
            values[field.name] = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            values[field.name] = f.run(field.default_factory)
        elif field.default is not dataclasses.MISSING:
            values[field.name] = f.known(field.default)
    return values


def in_place_of(name: str, member: Any) -> Any:
    """A method, or what stands for it if Python wrote it, and so it has no source."""
    if name == "_replace":
        return replace
    is_generated = getattr(getattr(member, "__code__", None), "co_filename", "") == "<string>"
    return _GENERATED.get(name, member) if is_generated else member


def ignore(self: Any) -> None:
    """`object.__init__`"""


@primitive
def replace(f: Lowerer, record: Value, **changes: Value) -> Value:
    cls = f.class_of(record)
    assert cls is not None
    names = field_names(cls) or [field.name for field in dataclasses.fields(cls) if field.init]
    return f.call(f.known(cls), [], {name: f.attribute(record, name) for name in names} | changes)


def _fields(f: Lowerer, record: Value) -> Value:
    return f.pack(tuple, [f.attribute(record, name) for name in compared(f.class_of(record))])


@primitive
def hash_fields(f: Lowerer, record: Value) -> Value:
    return f.run(hash, _fields(f, record))


def _comparison(op: Any) -> Primitive:
    def lower(f: Lowerer, a: Value, b: Value) -> Value:
        if f.class_of(a) is not f.class_of(b):
            return f.known(NotImplemented)
        return f.operate(op, _fields(f, a), _fields(f, b))

    return Primitive(lower)


def own_fields(f: Lowerer, record: Value) -> list[str]:
    """The names of an object's attributes."""
    kind: Any = record.type
    kind.read("", f.instance)  # so that a field which it gains later is seen too
    return [name for name in kind.fields if flag_of(name) in kind.fields]


@primitive
def is_set(f: Lowerer, record: Value, name: Value) -> Value:
    return f.is_set(record, f.known_value(name, "the attribute's name"))


def _copy_field(source: Any, target: Any, name: str) -> None:
    if is_set(source, name):
        setattr(target, name, getattr(source, name))


@primitive
def copy(f: Lowerer, record: Value) -> Value:
    """A new object with the same attributes."""
    source: Any = record.type
    kind = f.new_object(source.cls)
    made = f.step(kind, lambda e: e.allocate_object(kind))
    for name in own_fields(f, record):
        f.run(_copy_field, record, made, f.known(name))
    return made


_GENERATED = {
    "__init__": GENERATED,
    "__hash__": hash_fields,
    **{
        f"__{name}__": _comparison(getattr(operator, name))
        for name in ("eq", "lt", "le", "gt", "ge")
    },
}
