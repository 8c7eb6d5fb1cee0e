"""Sets that yield their items in the order in which CPython's do.

A rule may depend on that order without its author knowing, as when it takes the first of equals.
So the table here has the same size, the same probes and the same history as CPython's.
"""

from collections.abc import Iterator
from typing import Any

from games.lowering.library.primitives import has, new_buffer, stands_for, starred_as, unrolled

UNUSED, DELETED = -(2**63), -1  # in place of a hash
SMALLEST = 8
LINEAR_PROBES = 9
COPIES_SELF_FOR_XOR = list({0} ^ {8}) == [0, 8]  # which depends on the version of Python


class AnySet:
    def __init__(self, items: Any = None) -> None:
        self._finger = 0
        self._reset(SMALLEST)
        if items is not None:
            self._update(items)

    def _new(self, items: Any = None) -> Any:
        return FrozenSet(items) if isinstance(self, FrozenSet) else Set(items)

    def _reset(self, slots: int) -> None:
        self._size = self._filled = 0
        self._mask = slots - 1
        self._keys = new_buffer(slots)
        self._hashes = hashes = new_buffer(slots)
        for i in range(slots):
            hashes[i] = UNUSED

    def _probes(self, code: int) -> Iterator[int]:
        mask = self._mask
        start, perturb = code & mask, code
        while True:
            yield from range(
                start, start + (LINEAR_PROBES if start + LINEAR_PROBES <= mask else 0) + 1
            )
            perturb = perturb >> 5 & (2**59 - 1)
            start = (5 * start + 1 + perturb) & mask

    def _slot(self, key: Any, code: int) -> int:
        """The slot that holds a key, or else the complement of the one that would take it."""
        hashes, free = self._hashes, -1
        for i in self._probes(code):
            found = hashes[i]
            if found == UNUSED:
                return ~(i if free < 0 else free)
            if found == code and self._keys[i] == key:
                return i
            if found == DELETED:
                free = i
        raise AssertionError

    def _live(self) -> Iterator[int]:
        size, i = self._size, 0
        while i <= self._mask:
            if self._hashes[i] != UNUSED and self._hashes[i] != DELETED:
                yield i
                if self._size != size:
                    raise RuntimeError
            i += 1

    def _add(self, key: Any) -> None:
        code = hash(key)
        i = ~self._slot(key, code)
        if i >= 0:
            is_new = self._hashes[i] == UNUSED
            self._hashes[i], self._keys[i] = code, key
            self._size += 1
            self._filled += is_new
            if is_new and 5 * self._filled >= 3 * self._mask:
                self._resize(self._size * (2 if self._size > 50_000 else 4))

    def _put(self, key: Any, code: int) -> None:
        """Add a key that is new, to a table with room and without deletions."""
        for i in self._probes(code):
            if self._hashes[i] == UNUSED:
                self._hashes[i], self._keys[i] = code, key
                return

    def _resize(self, least: int) -> None:
        hashes, keys, mask, size = self._hashes, self._keys, self._mask, self._size
        slots = SMALLEST
        while slots <= least:
            slots *= 2
        self._reset(slots)
        self._size = self._filled = size
        for i in range(mask + 1):
            if hashes[i] != UNUSED and hashes[i] != DELETED:
                self._put(keys[i], hashes[i])

    def _update(self, items: Any) -> None:
        expected = len(items) if isinstance(items, (AnySet, dict)) else 0
        if expected > 0 and 5 * (self._filled + expected) >= 3 * self._mask:
            self._resize(2 * (self._size + expected))
        if isinstance(items, AnySet) and self._filled == 0:
            is_alike = self._mask == items._mask and items._filled == items._size
            for i in items._live():
                if is_alike:
                    self._hashes[i], self._keys[i] = items._hashes[i], items._keys[i]
                else:
                    self._put(items._keys[i], items._hashes[i])
            self._size = self._filled = items._size
        else:
            for item in items:
                self._add(item)

    def _discard(self, key: Any) -> bool:
        i = self._slot(key, hash(key))
        if i >= 0:
            self._hashes[i] = DELETED
            self._size -= 1
        return i >= 0

    def _remove_all(self, items: Any) -> None:
        for item in items:
            self._discard(item)
        if self._filled - self._size > self._mask // 4:
            self._resize(self._size * (2 if self._size > 50_000 else 4))

    def _toggle_all(self, items: Any) -> None:
        for item in items if isinstance(items, (AnySet, dict)) else Set(items):
            if not self._discard(item):
                self._add(item)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        for i in self._live():
            yield self._keys[i]

    def __contains__(self, key: Any) -> bool:
        return self._slot(key, hash(key)) >= 0

    def copy(self) -> Any:
        return self._new(self)

    def _union_of(self, others: Any) -> Any:
        made = self._new(self)
        for other in others:
            made._update(other)
        return made

    @starred_as(_union_of)
    def union(self, *others: Any) -> Any:
        made = self._new(self)
        for other in unrolled(others):
            made._update(other)
        return made

    def intersection(self, *others: Any) -> Any:
        if len(others) != 1:
            return self.intersection(others[0]).intersection(*others[1:]) if others else self.copy()
        other = others[0]
        if isinstance(other, AnySet) and other is self:
            return self.copy()
        if isinstance(other, AnySet) and len(other) > len(self):
            return self._new(item for item in self if item in other)
        return self._new(item for item in other if item in self)

    def difference(self, other: Any) -> Any:
        if isinstance(other, (AnySet, dict)) and len(self) >> 2 <= len(other):
            return self._new(item for item in self if item not in other)
        made = self._new(self)
        made._remove_all(other)
        return made

    def symmetric_difference(self, other: Any) -> Any:
        made = self._new(self if COPIES_SELF_FOR_XOR else other)
        made._toggle_all(other if COPIES_SELF_FOR_XOR else self)
        return made

    def issubset(self, other: Any) -> bool:
        others = other if isinstance(other, AnySet) else Set(other)
        return all(item in others for item in self)

    def issuperset(self, other: Any) -> bool:
        return all(item in self for item in other)

    def isdisjoint(self, other: Any) -> bool:
        return not any(item in self for item in other)

    def __or__(self, other: Any) -> Any:
        return self.union(other)

    def __and__(self, other: Any) -> Any:
        return self.intersection(other)

    def __sub__(self, other: Any) -> Any:
        return self.difference(other)

    def __xor__(self, other: Any) -> Any:
        return self.symmetric_difference(other)

    __le__ = issubset

    def __lt__(self, other: Any) -> bool:
        return len(self) < len(other) and self.issubset(other)

    def __eq__(self, other: Any) -> Any:
        if not has(other, "isdisjoint"):
            return NotImplemented
        return len(self) == len(other) and self.issuperset(other)


@stands_for(frozenset)
class FrozenSet(AnySet):
    python_class = frozenset

    def __hash__(self) -> int:
        code = 0
        for i in self._live():
            item = self._hashes[i]
            code ^= (item ^ 89869747 ^ item << 16) * 3644798167
        code ^= (self._size + 1) * 1927868237
        code ^= (code >> 11 & (2**53 - 1)) ^ (code >> 25 & (2**39 - 1))
        code = code * 69069 + 907133923
        return 590923713 if code == -1 else code


@stands_for(set)
class Set(AnySet):
    python_class = set
    add = AnySet._add

    def discard(self, key: Any) -> None:
        self._discard(key)

    def remove(self, key: Any) -> None:
        if not self._discard(key):
            raise KeyError

    def pop(self) -> Any:
        if self._size == 0:
            raise KeyError
        i = self._finger & self._mask
        while self._hashes[i] == UNUSED or self._hashes[i] == DELETED:
            i = (i + 1) & self._mask
        self._hashes[i] = DELETED
        self._size -= 1
        self._finger = i + 1
        return self._keys[i]

    def clear(self) -> None:
        self._reset(SMALLEST)

    def update(self, *others: Any) -> None:
        for other in unrolled(others):
            if not isinstance(other, AnySet) or other is not self:
                self._update(other)

    def intersection_update(self, other: Any) -> None:
        made = self.intersection(other)
        self._size, self._filled, self._mask = made._size, made._filled, made._mask
        self._hashes, self._keys = made._hashes, made._keys

    def difference_update(self, other: Any) -> None:
        if isinstance(other, AnySet) and other is self:
            self.clear()
        else:
            self._remove_all(other)

    def symmetric_difference_update(self, other: Any) -> None:
        if isinstance(other, AnySet) and other is self:
            self.clear()
        else:
            self._toggle_all(other)

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    def __iand__(self, other: Any) -> Any:
        self.intersection_update(other)
        return self

    def __isub__(self, other: Any) -> Any:
        self.difference_update(other)
        return self

    def __ixor__(self, other: Any) -> Any:
        self.symmetric_difference_update(other)
        return self


def set_of(*pieces: Any) -> Set:
    """`{a, *b}`, where each single item comes in a tuple of its own."""
    made = Set()
    for piece in unrolled(pieces):
        made._update(piece)
    return made


def _union_of(sets: Any) -> Any:
    first, *others = sets
    return first._union_of(others)


@stands_for(set.union, frozenset.union)
@starred_as(_union_of)
def union(first: Any, *others: Any) -> Any:
    return first.union(*others)
