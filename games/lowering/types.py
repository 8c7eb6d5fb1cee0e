"""The types of lowered values, and `join`, which gives a type that holds either of two.

Two types of one *family* join into a single type of that family. Any others join into a `Union`,
whose values carry a tag. So every variable, result and container has a type, whatever is put in it.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np


class Type:
    @property
    def family(self) -> Any:
        return type(self)

    @property
    def members(self) -> tuple["Type", ...]:
        """The types of the values that it may hold, each of another family."""
        return (self,)


class Never(Type):
    """No value: an item of a list that stays empty, or the result of a call that always raises."""

    @property
    def members(self) -> tuple[Type, ...]:
        return ()


@dataclass(frozen=True)
class Number(Type):
    """A scalar of one of these classes, since `int` and `np.int64` do not behave alike."""

    classes: frozenset[type]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(
            *(int if issubclass(c, int) and c is not bool else c for c in self.classes)
        )

    @property
    def family(self) -> Any:
        return np.uint64 if np.uint64 in self.classes else Number  # no dtype holds it and an int

    @property
    def may_be_whole(self) -> bool:
        return not all(issubclass(cls, float | np.floating) for cls in self.classes)


class Static(Type):
    """One value that takes no space: None, a string, an enum member, a function, the game."""

    def __init__(self, value: Any) -> None:
        self.value = value
        by_value = type(value) in (str, bytes) or isinstance(value, np.dtype)
        self._key = (type(value), value) if by_value else id(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def family(self) -> Any:
        return self


@dataclass(frozen=True)
class Pointer(Type):
    """The address of an element of an array."""

    dtype: np.dtype[Any]
    constant: bool = False

    @property
    def family(self) -> Any:
        return self


@dataclass(frozen=True)
class Struct(Type):
    """Immutable and passed by value: a tuple of known length, an array's header, a closure."""

    cls: type
    items: tuple[Type, ...]

    @cached_property
    def family(self) -> Any:
        if issubclass(self.cls, tuple):
            return self.cls, len(self.items)
        return self.cls, tuple(item.family for item in self.items)

    @cached_property
    def depth(self) -> int:
        inner = (m for item in self.items for m in item.members if isinstance(m, Struct))
        return 1 + max((member.depth for member in inner), default=0)


class Reader(Protocol):
    stale: bool


class Object(Type):
    """A mutable object, passed by address. Each place that makes objects has a type of its own,
    whose fields hold all that is ever put in them. Types merge when their objects can meet."""

    _serials = itertools.count()

    def __init__(self, cls: type, constant: bool = False) -> None:
        self.cls = cls
        self.constant = constant  # part of a table that was made before compiling
        self._serial = next(self._serials)
        self._merged_into: Object | None = None
        self._fields: dict[str, Type] = {}
        self._readers: set[Reader] = set()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and self._root is other._root

    def __hash__(self) -> int:
        return self._root._serial

    @property
    def _root(self) -> "Object":
        return self if self._merged_into is None else self._merged_into._root

    @property
    def family(self) -> Any:
        return self.cls, self.constant

    @property
    def fields(self) -> dict[str, Type]:
        return self._root._fields

    def read(self, name: str, reader: Reader) -> Type:
        """A field's type so far. The reader goes stale if any field's type grows."""
        self._root._readers.add(reader)
        return self.fields.get(name, NEVER)

    def write(self, name: str, kind: Type) -> None:
        joined = join(self.fields.get(name, NEVER), kind)
        joined = join(self.fields.get(name, NEVER), joined)  # the join may have merged this type
        if self.fields.get(name) != joined:
            self.fields[name] = joined
            self._root._notify()

    def merge(self, other: "Object") -> "Object":
        older, newer = sorted((self._root, other._root), key=hash)
        if older is not newer:
            newer._merged_into = older
            newer._notify()
            for name, kind in newer._fields.items():
                older.write(name, kind)
        return older

    def _notify(self) -> None:
        while self._readers:
            self._readers.pop().stale = True


@dataclass(frozen=True)
class Union(Type):
    alternatives: tuple[Type, ...]

    @property
    def members(self) -> tuple[Type, ...]:
        return self.alternatives


def number(*classes: type) -> Number:
    return Number(frozenset(classes))


NEVER: Type = Never()
NONE = Static(None)
BOOL = number(bool)
INT = number(int)


def join(a: Type, b: Type) -> Type:
    if a == b or b is NEVER:
        return a
    families = {member.family: member for member in a.members}
    for member in b.members:
        families[member.family] = _widen(families.get(member.family, member), member)
    return union(families.values())


def join_all(kinds: Iterable[Type]) -> Type:
    return reduce(join, kinds, NEVER)


def union(kinds: Iterable[Type]) -> Type:
    """The type that holds these, which are of different families."""
    members = tuple(kinds)
    return Union(members) if len(members) > 1 else members[0] if members else NEVER


def _widen(a: Type, b: Type) -> Type:
    if isinstance(a, Number) and isinstance(b, Number):
        return Number(a.classes | b.classes)
    if isinstance(a, Struct) and isinstance(b, Struct):
        return Struct(a.cls, tuple(map(join, a.items, b.items)))
    if isinstance(a, Object) and isinstance(b, Object):
        return a.merge(b)
    return a


def contains(kind: Type, wanted: type[Type]) -> bool:
    """Whether a value may hold an `Object` or a `Pointer`, apart from constant ones."""
    for member in kind.members:
        if isinstance(member, wanted) and not getattr(member, "constant", False):
            return True
        if isinstance(member, Struct) and any(contains(item, wanted) for item in member.items):
            return True
    return False
