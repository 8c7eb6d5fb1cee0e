"""Gives Python's values the form that they have in compiled code: tables, `self` and globals."""

import ctypes
import dataclasses
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from games.game import Game
from games.lowering.library import arrays, dicts, records, sequences, sets
from games.lowering.library.primitives import ITEM, Buffer, Table
from games.lowering.obstacles import Unsupported
from games.lowering.types import Object, Pointer, Static, Struct, Type, join_all, number

LONGEST_FIXED_TUPLE = 12
_NUMBERS = (int, float, np.bool_, np.integer, np.float32, np.float64)
_DICTS = {
    dict: dicts.Dict,
    OrderedDict: dicts.Dict,
    defaultdict: dicts.DefaultDict,
    Counter: dicts.Counter,
}
_CONTAINERS = {list, deque, set, frozenset, range, slice, np.ndarray, *_DICTS}
_DESCRIPTIONS = {"shape", "size", "ndim", "dtype", "start", "stop", "step", "value", "name"}


@dataclass(eq=False)
class Data:
    """A constant, with the narrowest type that holds it."""

    type: Type
    content: Any = None  # a number, an array, a list of Data, or an object's fields as Data


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS)


def is_huge(value: Any) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**63


def is_container(value: Any, attribute: str) -> bool:
    """Whether the library, and not the value itself, has this attribute of a constant."""
    if isinstance(value, tuple):
        return attribute not in getattr(value, "_fields", ())
    is_ours = type(value) in _CONTAINERS or (is_number(value) and not isinstance(value, Enum))
    return is_ours and not (attribute in _DESCRIPTIONS and hasattr(value, attribute))


class Constants:
    """The constants of one program. Each mutable one has a single copy."""

    def __init__(self) -> None:
        self._made: dict[Hashable, tuple[Data, Any]] = {}
        self._tags: dict[Hashable, int] = {}

    def tag(self, member: Type) -> int:
        """The number by which a union tells its members apart. It is also a static's hash."""
        return self._tags.setdefault(member.family, len(self._tags) + 1)

    def type_of(self, value: Any) -> Type:
        return self.data(value).type

    def is_data(self, value: Any) -> bool:
        if isinstance(value, np.ndarray) and value.dtype.kind not in "biuf":
            raise Unsupported(f"An array of {value.dtype} does not compile. Use a list.")
        is_record = records.is_plain_class(type(value)) and not isinstance(value, Game)
        return isinstance(value, tuple) or type(value) in _CONTAINERS or is_record

    def data(self, value: Any) -> Data:
        if is_number(value):
            return _number(value)
        if not self.is_data(value):
            return Data(Static(value))
        key = _identity(value)
        if key not in self._made:
            data = Data(Static(None))
            self._made[key] = data, value  # which keeps its id from being used again
            try:
                self._fill(data, value)
            except Unsupported:
                del self._made[key]
                raise
        return self._made[key][0]

    def _fill(self, data: Data, value: Any) -> None:
        cls: type
        match value:
            case Table(items):
                self._object(data, sequences.Tuple, self._sequence(items))
            case tuple() if type(value) is tuple and len(value) > LONGEST_FIXED_TUPLE:
                self._object(data, sequences.Tuple, self._sequence(value))
            case tuple():
                _struct(data, type(value), map(self.data, value))
            case range() | slice():
                cls = sequences.Range if isinstance(value, range) else sequences.Slice
                _struct(data, cls, map(self.data, (value.start, value.stop, value.step)))
            case np.ndarray():
                block = np.array(value, value.dtype.newbyteorder("="), order="C")
                address = Data(Pointer(block.dtype, constant=True), block)
                strides = tuple(stride // block.itemsize for stride in block.strides)
                _struct(data, arrays.Array, [address, self.data(block.shape), self.data(strides)])
            case list() | deque():
                cls = sequences.List if isinstance(value, list) else sequences.Deque
                self._object(data, cls, self._sequence(value) | {"_room": 0})
            case set() | frozenset():
                cls = sets.Set if isinstance(value, set) else sets.FrozenSet
                self._object(data, cls, self._set(value))
            case dict():
                self._object(data, _DICTS[type(value)], self._dict(value))
            case _:
                slots = (
                    [f.name for f in dataclasses.fields(value)]
                    if dataclasses.is_dataclass(value)
                    else getattr(value, "__slots__", ())
                )
                names = [
                    name
                    for name in (*slots, *getattr(value, "__dict__", ()))
                    if hasattr(value, name)
                ]
                data.type = Object(type(value), constant=True)  # its fields may lead back to it
                self._object(data, type(value), {name: getattr(value, name) for name in names})

    def _object(self, data: Data, cls: type, fields: Mapping[str, Any]) -> None:
        kind = data.type if isinstance(data.type, Object) else Object(cls, constant=True)
        data.type = kind
        data.content = {
            name: v if isinstance(v, Data) else self.data(v) for name, v in fields.items()
        }
        flags = [records.flag_of(name) for name in fields if not records.is_private(cls, name)]
        data.content |= dict.fromkeys(flags, self.data(True))
        for name, field in data.content.items():
            kind.write(name, field.type)

    def _buffer(self, values: Iterable[Any]) -> Data:
        values = list(values)
        if len({len(value) for value in values if type(value) is tuple}) > 2:  # ragged
            values = [Table(value) if type(value) is tuple else value for value in values]
        items = [self.data(value) for value in values]
        kind = Object(Buffer, constant=True)
        kind.write(ITEM, join_all(dict.fromkeys(item.type for item in items)))
        return Data(kind, items)

    def _sequence(self, values: Any) -> dict[str, Any]:
        return {"_size": len(values), "_items": self._buffer(values)}

    def _set(self, value: set[Any] | frozenset[Any]) -> dict[str, Any]:
        if not value:
            hashes, keys = [sets.UNUSED] * sets.SMALLEST, []
        else:
            items: Any
            if any(self._hashable(item) != item for item in value):
                stand_ins = {self._hashable(item): item for item in value}
                hashes = _slots_of(twin := set(stand_ins))
                items = (stand_ins[item] for item in twin)
            else:
                hashes, items = _slots_of(value), iter(value)
            spare = next(iter(value))
            keys = [
                spare if code in (sets.UNUSED, sets.DELETED) else next(items) for code in hashes
            ]
        return {
            "_size": len(value),
            "_filled": len(hashes) - hashes.count(sets.UNUSED),
            "_mask": len(hashes) - 1,
            "_finger": 0,
            "_hashes": self._buffer(hashes),
            "_keys": self._buffer(keys),
        }

    def _dict(self, value: dict[Any, Any]) -> dict[str, Any]:
        hashes = [hash(self._hashable(key)) for key in value]
        slots = [dicts.UNUSED] * (4 << len(value).bit_length())
        for entry, code in enumerate(hashes):
            slot = dicts.first_slot(code, len(slots) - 1)
            while slots[slot] != dicts.UNUSED:
                slot = (slot + 1) % len(slots)
            slots[slot] = entry
        return {
            "_size": len(value),
            "_entries": len(value),
            "_mask": len(slots) - 1,
            "_slots": self._buffer(slots),
            "_hashes": self._buffer(hashes),
            "_keys": self._buffer(value),
            "_values": self._buffer(None if type(k) is str else v for k, v in value.items()),
            "_factory": getattr(value, "default_factory", None),
            **{dicts.field_of(key): item for key, item in value.items() if type(key) is str},
        }

    def _hashable(self, key: Any) -> Any:
        """A value that Python hashes as compiled code hashes this key."""
        if is_number(key):
            return key
        if isinstance(key, str):
            return tuple(map(ord, key))
        if isinstance(key, tuple | frozenset):
            return (tuple if isinstance(key, tuple) else frozenset)(map(self._hashable, key))
        if not self.is_data(key):
            return self.tag(Static(key))
        hasher: Any = type(key).__hash__
        if hasher is object.__hash__:
            return 0
        if records.in_place_of("__hash__", hasher) is records.hash_fields:
            return self._hashable(tuple(getattr(key, name) for name in records.compared(type(key))))
        return key


def _number(value: Any) -> Data:
    if is_huge(value):
        raise Unsupported(f"{value} needs more than 64 bits. Use an array, or two numbers.")
    return Data(number(type(value)), value)


def _struct(data: Data, cls: type, items: Iterable[Data]) -> None:
    data.content = list(items)
    data.type = Struct(cls, tuple(item.type for item in data.content))


def _identity(value: Any) -> Any:
    """Equal for constants that compiled code cannot tell apart."""
    if isinstance(value, tuple | frozenset):
        return type(value), tuple(map(_identity, value))
    if is_number(value) or isinstance(value, str | range):
        return type(value), repr(value)
    return id(value)


class _Slot(ctypes.Structure):
    _fields_ = [("key", ctypes.c_void_p), ("hash", ctypes.c_ssize_t)]


class _SetHeader(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_ssize_t) for name in ("fill", "used", "mask")),
        ("table", ctypes.POINTER(_Slot)),
    ]


def _slots_of(value: set[Any] | frozenset[Any]) -> list[int]:
    """The hash in each slot of a set's table. A set's order, and that of its copies, depends on
    its history, which nothing else shows."""
    header = _SetHeader.from_address(id(value) + object.__basicsize__)
    return [slot.hash if slot.key else sets.UNUSED for slot in header.table[: header.mask + 1]]
