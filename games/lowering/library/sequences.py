"""Tuples, ranges, lists and deques."""

import operator
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from games.lowering.library.primitives import (
    has,
    is_fixed,
    is_number,
    new_buffer,
    pick,
    position,
    primitive,
    refuse,
    stands_for,
    unrolled,
    whole,
)
from games.lowering.values import Inline, Lowerer, Value

# CPython hashes a tuple with xxHash, whose primes these are as signed words.
PRIME_1, PRIME_2, PRIME_5 = -7046029288634856825, -4417276706812531889, 2870177450012600261
FIRST_ROOM = 8


@dataclass(eq=False)
class Slice(Inline):
    python_class = slice
    start: Any
    stop: Any
    step: Any

    def of(self, size: int) -> "Range":
        """The indices that it picks from so many items."""
        step = 1 if self.step is None else whole(self.step)
        low, high = (0, size) if step > 0 else (-1, size - 1)
        first, last = (low, high) if step > 0 else (high, low)
        start = first if self.start is None else _clipped(whole(self.start), size, low, high)
        stop = last if self.stop is None else _clipped(whole(self.stop), size, low, high)
        return new_range(start, stop, step)


@primitive
def _clipped(f: Lowerer, *values: Value) -> Value:
    def build(e: Any, i: Any, size: Any, low: Any, high: Any) -> Any:
        b = e.builder
        i = b.select(b.icmp_signed("<", i, i.type(0)), b.add(i, size), i)
        return b.select(
            b.icmp_signed("<", i, low), low, b.select(b.icmp_signed(">", i, high), high, i)
        )

    return f.step(values[1].type, build, *values)


@stands_for(slice)
def new_slice(*args: Any) -> Slice:
    if len(args) == 1:
        return Slice(None, args[0], None)
    return Slice(args[0], args[1], args[2] if len(args) == 3 else None)


class Sequence:
    """All that follows from `__len__` and `_at`, which checks no index."""

    python_class: Any
    __len__: Any
    _at: Any

    def __iter__(self) -> Iterator[Any]:
        i = 0
        while i < len(self):
            yield self._at(i)
            i += 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Slice):
            return self._like(self._each(index.of(len(self))))
        return self._at(position(index, len(self)))

    def _each(self, indices: Any) -> Iterator[Any]:
        for i in indices:
            yield self._at(i)

    def _like(self, items: Any) -> Any:
        return List(items) if isinstance(self, List) else Tuple(items)

    def __contains__(self, wanted: Any) -> bool:
        return self._find(wanted, 0, len(self)) >= 0

    def _find(self, wanted: Any, start: int, stop: int) -> int:
        for i in range(start, stop):
            if self._at(i) == wanted:
                return i
        return -1

    def index(self, wanted: Any, start: Any = None, stop: Any = None) -> int:
        part = Slice(start, stop, None).of(len(self))
        found = self._find(wanted, part.start, part.stop)
        if found < 0:
            raise ValueError
        return found

    def count(self, wanted: Any) -> int:
        total = 0
        for item in self:
            if item == wanted:
                total += 1
        return total

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, self.python_class):
            return NotImplemented
        return self._like(_both(self, other))

    def __mul__(self, times: Any) -> Any:
        return self._like(_repeated(self, whole(times))) if is_number(times) else NotImplemented

    __rmul__ = __mul__

    def _mismatch(self, other: Any) -> int:
        """The first index at which they differ, or the shorter one's length."""
        size = min(len(self), len(other))
        for i in range(size):
            if not self._at(i) == other._at(i):  # noqa: SIM201
                return i
        return size

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, self.python_class):
            return NotImplemented
        return len(self) == len(other) and self._mismatch(other) == len(self)

    def _order(self, op: Any, other: Any) -> Any:
        if not isinstance(other, self.python_class):
            return NotImplemented
        i = self._mismatch(other)
        if i < len(self) and i < len(other):
            return op(self._at(i), other._at(i))
        return op(len(self), len(other))

    def __lt__(self, other: Any) -> Any:
        return self._order(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._order(operator.le, other)

    def __hash__(self) -> int:
        code = PRIME_5
        for item in self:
            code = _mixed(code, item)
        return _finished(code, len(self))


def _both(first: Any, second: Any) -> Iterator[Any]:
    yield from first
    yield from second


def _repeated(items: Any, times: int) -> Iterator[Any]:
    for _ in range(times):
        yield from items


def _mixed(code: int, item: Any) -> int:
    code += hash(item) * PRIME_2
    return (code << 31 | (code >> 33 & 0x7FFFFFFF)) * PRIME_1


def _finished(code: int, size: int) -> int:
    code += size ^ (PRIME_5 ^ 3527539)
    return 1546275796 if code == -1 else code


class FixedTuple(Sequence):
    """The methods of a tuple whose length is part of its type. It is passed by value."""

    python_class = tuple
    _at = pick

    @primitive
    @staticmethod
    def __len__(f: Lowerer, items: Value) -> Value:
        return f.known(len(f.parts(items)))

    def __eq__(self, other: Any) -> Any:
        if not is_fixed(other):
            return Sequence.__eq__(self, other)
        if len(self) != len(other):
            return False
        for i in unrolled(range(len(self))):  # noqa: SIM110
            if not self[i] == other[i]:
                return False
        return True

    def _order(self, op: Any, other: Any) -> Any:
        if not is_fixed(other):
            return Sequence._order(self, op, other)
        for i in unrolled(range(min(len(self), len(other)))):
            if not self[i] == other[i]:  # noqa: SIM201
                return op(self[i], other[i])
        return op(len(self), len(other))

    def __hash__(self) -> int:
        code = PRIME_5
        for item in unrolled(self):
            code = _mixed(code, item)
        return _finished(code, len(self))


@dataclass(eq=False)
class Range(Inline, Sequence):
    python_class = range
    start: int
    stop: int
    step: int

    def __len__(self) -> int:
        span = self.stop - self.start
        if self.step != 1:
            span = -(-span // self.step)
        return max(span, 0)

    def _at(self, i: int) -> int:
        return self.start + i * self.step

    def __iter__(self) -> Iterator[int]:
        i = self.start
        while i < self.stop if self.step > 0 else i > self.stop:
            yield i
            i += self.step

    def __contains__(self, x: Any) -> Any:
        if not is_number(x):
            return False
        inside = self.start <= x < self.stop if self.step > 0 else self.start >= x > self.stop
        return inside and (x - self.start) % self.step == 0


@stands_for(range)
def new_range(*args: Any) -> Range:
    if len(args) == 1:
        return Range(0, whole(args[0]), 1)
    step = whole(args[2]) if len(args) == 3 else 1
    if step == 0:
        raise ValueError
    return Range(whole(args[0]), whole(args[1]), step)


class Stored(Sequence):
    """A sequence that keeps its items in a buffer."""

    def __init__(self, items: Any = ()) -> None:
        self._size = 0
        self._room = len(items) if has(items, "__len__") else FIRST_ROOM
        self._items = new_buffer(self._room)
        if not is_fixed(items) or len(items) > 0:
            self._extend(items)

    def __len__(self) -> int:
        return self._size

    def _at(self, i: int) -> Any:
        return self._items[i]

    def _append(self, item: Any) -> None:
        size = self._size
        if size == self._room:
            self._grow()
        self._items[size] = item
        self._size = size + 1

    def _grow(self) -> None:
        self._room = 2 * self._size + FIRST_ROOM
        items = new_buffer(self._room)
        for i in range(self._size):
            items[i] = self._items[i]
        self._items = items

    def _extend(self, items: Any) -> None:
        for item in items:
            self._append(item)


class Tuple(Stored):
    """A tuple whose length is not fixed."""

    python_class = tuple


@stands_for(tuple)
def new_tuple(items: Any = ()) -> Any:
    return tuple(item for item in items) if is_fixed(items) else Tuple(items)


@stands_for(list)
class List(Stored):
    python_class: Any = list
    append = Stored._append

    def extend(self, items: Any) -> None:
        if isinstance(items, List):
            items = items._each(range(len(items)))  # it may be this list
        self._extend(items)

    def __iadd__(self, items: Any) -> "List":
        self.extend(items)
        return self

    def __imul__(self, times: Any) -> "List":
        self[:] = self * times
        return self

    def __setitem__(self, index: Any, item: Any) -> None:
        if isinstance(index, Slice):
            self._replace_all(index.of(self._size), List(item))
        else:
            self._items[position(index, self._size)] = item

    def _replace_all(self, indices: Range, items: "List") -> None:
        if len(indices) == len(items):
            for i in range(len(items)):
                self._items[indices._at(i)] = items._at(i)
        elif indices.step == 1:
            items.extend(self._each(range(max(indices.start, indices.stop), self._size)))
            self._size = indices.start
            self._extend(items)
        else:
            raise ValueError

    def __delitem__(self, index: Any) -> None:
        if isinstance(index, Slice):
            gone = index.of(self._size)
            self[:] = [self._at(i) for i in range(self._size) if i not in gone]
        else:
            self.pop(index)

    def pop(self, index: Any = -1) -> Any:
        i = position(index, self._size)
        item = self._items[i]
        self._size -= 1
        if i == 0:
            self._items += 1
            self._room -= 1
        elif i < self._size:
            self._close_gap(i)
        return item

    def _close_gap(self, start: int) -> None:
        for i in range(start, self._size):
            self._items[i] = self._items[i + 1]

    def insert(self, index: Any, item: Any) -> None:
        start = Slice(index, None, None).of(self._size).start
        self._append(item)
        for i in range(self._size - 1, start, -1):
            self._items[i] = self._items[i - 1]
        self._items[start] = item

    def remove(self, item: Any) -> None:
        self.pop(self.index(item))

    def clear(self) -> None:
        self._size = 0

    def copy(self) -> Any:
        return List(self)

    def reverse(self) -> None:
        for i in range(self._size // 2):
            j = self._size - 1 - i
            self._items[i], self._items[j] = self._items[j], self._items[i]

    def sort(self, *, key: Any = None, reverse: Any = False) -> None:
        if reverse:  # before and after, which keeps equal items in their order
            self.reverse()
        if key is None:
            merge_sort(self._items, self._size, operator.lt)
        else:
            keyed = List((key(item), item) for item in self)
            merge_sort(keyed._items, self._size, lambda a, b: a[0] < b[0])
            self[:] = (pair[1] for pair in keyed)
        if reverse:
            self.reverse()


def merge_sort(items: Any, size: int, less: Any) -> None:
    """A stable sort of a buffer. Runs that are in order already cost one comparison."""
    spare = new_buffer(size)
    width = 1
    while width < size:
        for middle in range(width, size, 2 * width):
            if not less(items[middle], items[middle - 1]):
                continue
            start, stop = middle - width, min(middle + width, size)
            for i in range(width):
                spare[i] = items[start + i]
            left, right = 0, middle
            while left < width:
                if right < stop and less(items[right], spare[left]):
                    items[start] = items[right]
                    right += 1
                else:
                    items[start] = spare[left]
                    left += 1
                start += 1
        width *= 2


def list_of(*items: Any) -> List:
    """`[a, b, c]`"""
    made = List()
    if len(items) > 0:
        made._room = len(items)
        made._size = len(items)
        made._items = new_buffer(len(items))
    for i in unrolled(range(len(items))):
        made._items[i] = items[i]
    return made


def joined(*pieces: Any) -> List:
    """`[*a, *b]`"""
    made = List()
    for piece in unrolled(pieces):
        made._extend(piece)
    return made


class Deque(List):
    python_class = deque

    def popleft(self) -> Any:
        return self.pop(0)

    def appendleft(self, item: Any) -> None:
        self.insert(0, item)

    def extendleft(self, items: Any) -> None:
        for item in List(items):
            self.insert(0, item)

    def rotate(self, steps: int = 1) -> None:
        if self._size > 0:
            cut = -steps % self._size
            self[:] = self[cut:] + self[:cut]

    def copy(self) -> Any:
        return Deque(self)


@stands_for(deque)
def new_deque(iterable: Any = (), maxlen: Any = None) -> Deque:
    if maxlen is not None:
        refuse("A deque with `maxlen` does not compile. Call popleft() when it is too long.")
    return Deque(iterable)
