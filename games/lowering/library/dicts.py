"""Dicts, which keep their entries in the order of insertion, with a hash table of their numbers.

The value under a constant string is kept in a field of its own, and so has a type of its own, as
in `{"board": board, "turn": 3}`.
"""

import collections
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from games.lowering.library.primitives import (
    by_cases,
    is_constant,
    new_buffer,
    primitive,
    stands_for,
    unrolled,
)
from games.lowering.library.sets import Set
from games.lowering.types import Static, union
from games.lowering.values import Inline, Known, Lowerer, Narrowed, Value

UNUSED = -1  # in place of an entry's number
DELETED = -1  # in place of its hash
SMALLEST = 16  # slots, of which at most half are used
MISSING = object()


def first_slot(code: int, mask: int) -> int:
    return (code ^ code >> 20) & mask


def field_of(key: str) -> str:
    return f"_[{key}]"


@primitive
def _matching(f: Lowerer, stored: Value, asked: Value) -> Value:
    """A stored key, narrowed to the members of its union that may equal the one asked for."""
    wanted = [kind.value for kind in asked.type.members if isinstance(kind, Static)]
    if len(wanted) < len(asked.type.members):
        return stored
    kinds = [k for k in stored.type.members if not isinstance(k, Static) or k.value in wanted]
    return f.typed(Narrowed(union(kinds), stored)) if kinds else f.fail(KeyError)


@primitive
def _field(f: Lowerer, key: Value) -> Value:
    return f.known(
        field_of(key.value) if isinstance(key, Known) and type(key.value) is str else None
    )


@by_cases
def _load(table: Any, entry: int, key: Any) -> Any:
    return table._values[entry] if _field(key) is None else getattr(table, _field(key))


@by_cases
def _store(table: Any, entry: int, key: Any, boxed: Any) -> None:
    if _field(key) is None:
        table._values[entry] = boxed[0]
    else:
        table._values[entry] = None
        setattr(table, _field(key), boxed[0])


@by_cases
def _copy_entry(source: Any, target: Any, entry: int, key: Any) -> None:
    target[key] = _load(source, entry, key)


class Dict:
    python_class: Any = dict

    def __init__(self, items: Any = None) -> None:
        self.clear()
        if items is not None:
            self.update(items)

    def clear(self) -> None:
        self._reset(SMALLEST)

    def _reset(self, size: int) -> None:
        self._size = self._entries = 0
        self._mask = size - 1
        self._hashes = new_buffer(size // 2)
        self._keys = new_buffer(size // 2)
        self._values = new_buffer(size // 2)
        self._slots = slots = new_buffer(size)
        for i in range(size):
            slots[i] = UNUSED

    def _probe(self, key: Any, code: int) -> int:
        """The slot of a key, or the unused one that would take it."""
        i = first_slot(code, self._mask)
        while (entry := self._slots[i]) != UNUSED:
            if self._hashes[entry] == code and self._keys[entry] == key:
                break
            i = (i + 1) & self._mask
        return i

    def _entry(self, key: Any) -> Any:
        return self._slots[self._probe(key, hash(key))]

    def _value(self, entry: int, key: Any) -> Any:
        return _load(self, entry, _matching(self._keys[entry], key))

    def _enter(self, slot: int, code: int, key: Any) -> int:
        entry = self._slots[slot] = self._entries
        self._hashes[entry], self._keys[entry] = code, key
        self._entries += 1
        self._size += 1
        return entry

    def _grow(self) -> None:
        hashes, keys, values, entries = self._hashes, self._keys, self._values, self._entries
        self._reset((self._mask + 1) * (4 if 2 * self._size > entries else 1))
        for i in range(entries):
            if hashes[i] != DELETED:
                entry = self._enter(self._probe(keys[i], hashes[i]), hashes[i], keys[i])
                self._values[entry] = values[i]

    def _live(self) -> Iterator[int]:
        size = self._size
        for entry in range(self._entries):
            if entry < self._entries and self._hashes[entry] != DELETED:
                yield entry
                if self._size != size:
                    raise RuntimeError

    def __setitem__(self, key: Any, value: Any) -> None:
        code = hash(key)
        slot = self._probe(key, code)
        entry = self._slots[slot]
        if entry == UNUSED:
            entry = self._enter(slot, code, key)
        _store(self, entry, _matching(self._keys[entry], key), (value,))
        if 2 * self._entries > self._mask:
            self._grow()

    def __getitem__(self, key: Any) -> Any:
        entry = self._entry(key)
        return self.__missing__(key) if entry == UNUSED else self._value(entry, key)

    def __missing__(self, key: Any) -> Any:
        raise KeyError

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def __contains__(self, key: Any) -> Any:
        return self._entry(key) != UNUSED

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        for entry in self._live():
            yield self._keys[entry]

    def get(self, key: Any, default: Any = None) -> Any:
        entry = self._entry(key)
        return default if entry == UNUSED else self._value(entry, key)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: Any, default: Any = MISSING) -> Any:
        entry = self._entry(key)
        if entry == UNUSED:
            if default is MISSING:
                raise KeyError
            return default
        self._hashes[entry] = DELETED
        self._size -= 1
        return self._value(entry, key)

    def popitem(self) -> Any:
        for entry in range(self._entries - 1, -1, -1):
            if self._hashes[entry] != DELETED:
                return self._keys[entry], self.pop(self._keys[entry])
        raise KeyError

    @primitive
    @staticmethod
    def update(f: Lowerer, table: Value, /, *pieces: Value, **named: Value) -> Value:
        for piece in (*pieces, f.call(f.known(dict), [], named)) if named else pieces:
            f.method(table, "_update", piece)
        return f.known(None)

    def _update(self, items: Any) -> None:
        if isinstance(items, Dict):
            for entry in items._live():
                _copy_entry(items, self, entry, items._keys[entry])
        else:
            for key, value in items:
                self[key] = value

    def copy(self) -> Any:
        return Dict(self)

    def keys(self) -> "Keys":
        return Keys(self)

    def values(self) -> "Values":
        return Values(self)

    def items(self) -> "Items":
        return Items(self)

    def __or__(self, other: Any) -> Any:
        made = self.copy()
        made.update(other)
        return made

    def __ior__(self, other: Any) -> "Dict":
        self.update(other)
        return self

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Dict):
            return NotImplemented
        return len(self) == len(other) and all(
            k in other and other[k] == v for k, v in self.items()
        )


@dataclass(eq=False)
class Values(Inline):
    of: Dict

    def __len__(self) -> int:
        return len(self.of)

    def __iter__(self) -> Iterator[Any]:
        for entry in self.of._live():
            yield _load(self.of, entry, self.of._keys[entry])


class Keys(Values):
    def __iter__(self) -> Iterator[Any]:
        return iter(self.of)

    def __contains__(self, key: Any) -> bool:
        return key in self.of

    def __or__(self, other: Any) -> Any:
        return Set(self.of).union(other)

    def __sub__(self, other: Any) -> Any:
        made = Set(self.of)
        made.difference_update(other)
        return made

    def __and__(self, other: Any) -> Any:
        if isinstance(other, set) and len(self) <= len(other):
            return other.intersection(self)
        if isinstance(other, Keys) and len(other) > len(self):
            return Set(key for key in self if key in other)
        return Set(key for key in other if key in self)


class Items(Values):
    def __iter__(self) -> Iterator[Any]:
        for entry in self.of._live():
            yield self.of._keys[entry], _load(self.of, entry, self.of._keys[entry])


@stands_for(dict, collections.OrderedDict)
@primitive
def new_dict(f: Lowerer, *args: Value, **named: Value) -> Value:
    pairs = (f.pack(tuple, [f.known(name), value]) for name, value in named.items())
    return f.run(merged, *args, *(f.pack(tuple, [pair]) for pair in pairs))


def merged(*pieces: Any) -> Dict:
    """`{a: b, **c}`, where each single entry comes as a pair in a tuple of its own."""
    made = Dict()
    for piece in unrolled(pieces):
        made.update(piece)
    return made


@stands_for(dict.fromkeys)
def fromkeys(keys: Any, value: Any = None) -> Dict:
    return Dict((key, value) for key in keys)


@stands_for(collections.defaultdict)
class DefaultDict(Dict):
    python_class = collections.defaultdict

    def __init__(self, default_factory: Any, items: Any = None) -> None:
        self._factory = default_factory
        Dict.__init__(self, items)

    def __missing__(self, key: Any) -> Any:
        value = self._factory()
        if not is_constant(self):
            self[key] = value
        return value

    def copy(self) -> Any:
        return DefaultDict(self._factory, self)


@stands_for(collections.Counter)
class Counter(Dict):
    python_class = collections.Counter

    def __missing__(self, key: Any) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def _count(self, op: Any, items: Any) -> None:
        for key, count in items.items() if isinstance(items, Dict) else ((key, 1) for key in items):
            self[key] = op(self[key], count)

    def _update(self, items: Any) -> None:
        self._count(operator.add, items)

    def subtract(self, items: Any) -> None:
        self._count(operator.sub, items)

    def copy(self) -> Any:
        return Counter(self)

    def total(self) -> Any:
        return sum(self.values())

    def most_common(self, n: Any = None) -> Any:
        ranked = sorted(self.items(), key=lambda pair: pair[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]

    def elements(self) -> Iterator[Any]:
        return (key for key, count in self.items() for _ in range(count))

    def _combined(self, op: Any, other: "Counter") -> "Counter":
        counts = ((key, op(self[key], other[key])) for key in merged(self, other))
        return Counter(Dict(pair for pair in counts if pair[1] > 0))

    def __add__(self, other: "Counter") -> "Counter":
        return self._combined(operator.add, other)

    def __sub__(self, other: "Counter") -> "Counter":
        return self._combined(operator.sub, other)

    def __and__(self, other: "Counter") -> "Counter":
        return self._combined(min, other)

    def __or__(self, other: "Counter") -> "Counter":
        return self._combined(max, other)

    def __iadd__(self, other: "Counter") -> "Counter":
        return self._become(self + other)

    def __isub__(self, other: "Counter") -> "Counter":
        return self._become(self - other)

    def __ior__(self, other: "Counter") -> "Counter":
        return self._become(self | other)

    def _become(self, other: "Counter") -> "Counter":
        self.clear()
        self.update(other)
        return self

    def __le__(self, other: "Counter") -> bool:
        return all(self[key] <= other[key] for key in merged(self, other))

    def __eq__(self, other: Any) -> Any:
        return self <= other <= self if isinstance(other, Counter) else Dict.__eq__(self, other)
