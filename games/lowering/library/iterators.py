"""The built-in iterators and `itertools`, as generators."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

from games.lowering.library.arrays import Array
from games.lowering.library.primitives import (
    by_cases,
    is_constant,
    is_fixed,
    primitive,
    refuse,
    stands_for,
    starred_as,
    unrolled,
    whole,
)
from games.lowering.library.sequences import List, Sequence, Tuple
from games.lowering.types import Object, Static, Struct, Type
from games.lowering.values import Generator, Lowerer, Value

MISSING = object()


@by_cases
def indexable(items: Any) -> Any:
    return items if is_fixed(items) or isinstance(items, (Sequence, Array)) else List(items)


class Cursor:
    """An iterator over a sequence, which goes on from where it stopped."""

    def __init__(self, items: Any) -> None:
        self._items = items
        self._next = 0

    def __iter__(self) -> Iterator[Any]:
        while self._next < len(self._items):
            self._next += 1
            yield self._items[self._next - 1]


class Endless:
    """An iterator that is read item by item, since no list could hold it."""

    _take: Any

    def _has_more(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        while self._has_more():
            yield self._take()


def _may_be_endless(kind: Type) -> bool:
    """Whether it draws on an endless iterator, or on a user's function that yields."""
    match kind:
        case Struct(cls, (Static(value=function), variables)) if cls is Generator:
            is_users = not function.in_library and function.name != "(comprehension)"
            return is_users or _may_be_endless(variables)
        case Struct(_, items):
            return any(_may_be_endless(member) for item in items for member in item.members)
        case Object():
            is_users = not kind.cls.__module__.startswith("games.lowering.")
            return issubclass(kind.cls, Endless) or (is_users and hasattr(kind.cls, "__iter__"))
    return False


@primitive
def _cannot_be_listed(f: Lowerer, items: Value) -> Value:
    return f.known(_may_be_endless(items.type))


@primitive
def _first_stream(f: Lowerer, iterables: Value) -> Value:
    """The place of the first that only a loop of its own can read item by item, or 0."""
    for place, each in enumerate(f.parts(iterables)):
        cls = f.class_of(each) or object
        if cls in (Generator, Cursor) or (
            _may_be_endless(each.type) and not issubclass(cls, Endless)
        ):
            return f.known(place)
    return f.known(0)


@by_cases
def _for_zip(items: Any) -> Any:
    if not isinstance(items, Endless) and _cannot_be_listed(items):
        refuse("zip compiles with only one generator that might not end. Put it first, or list it.")
    return items if isinstance(items, Endless) else indexable(items)


@stands_for(iter)
def iterate(items: Any) -> Any:
    is_sequence = is_fixed(items) or isinstance(items, (Sequence, Array))
    return Cursor(items) if is_sequence else (item for item in items)


@stands_for(next)
def first(items: Any, default: Any = MISSING) -> Any:
    for item in items:
        return item
    if default is MISSING:
        raise StopIteration
    return default


@stands_for(enumerate)
def enumerated(iterable: Any, start: Any = 0) -> Iterator[Any]:
    number = whole(start)
    for item in iterable:
        yield number, item
        number += 1


@stands_for(reversed)
def backwards(items: Any) -> Iterator[Any]:
    items = indexable(items)
    for i in range(len(items) - 1, -1, -1):
        yield items[i]


def _transposed(rows: Any, strict: Any = False) -> Iterator[Any]:
    rows = [indexable(row) for row in rows]
    size = min((len(row) for row in rows), default=0)
    for i in range(size):
        yield Tuple(row[i] for row in rows)
    if strict and any(len(row) > size for row in rows):
        raise ValueError


@stands_for(zip)
@starred_as(_transposed)
def zipped(leader: Any, *others: Any, strict: Any = False) -> Iterator[Any]:
    for other in unrolled(others):
        if isinstance(other, Cursor):
            refuse("An iterator compiles only as the first argument of zip. Slice the sequence.")
    every = leader, *others
    place = _first_stream(every)
    if place == 0:
        return _led_by_first(leader, others, strict)
    return _led_by_later(every[:place], every[place], every[place + 1 :], strict)


def _led_by_later(before: Any, leader: Any, after: Any, strict: Any) -> Iterator[Any]:
    """As in Python, the leader is not asked for an item once one before it has ended."""
    before = tuple(_for_zip(each) for each in before)
    i, heads = 0, _row(before, 0)
    if heads is None and not strict:
        return
    for tails in _led_by_first(leader, after, strict):
        if heads is None:
            raise ValueError
        yield *heads, *tails
        i += 1
        heads = _row(before, i)
        if heads is None and not strict:
            return
    for each in unrolled(before):
        if strict and _goes_on(each, i):
            raise ValueError


def _row(iterables: Any, i: int) -> Any:
    row: Any = ()
    for each in unrolled(iterables):
        if not _goes_on(each, i):
            return None
        row = *row, _item(each, i)
    return row


def _led_by_first(leader: Any, others: Any, strict: Any) -> Iterator[Any]:
    others = tuple(_for_zip(other) for other in others)
    i = 0
    for item in leader:
        for other in unrolled(others):
            if not _goes_on(other, i):
                if strict:
                    raise ValueError
                return
        yield item, *tuple(_item(other, i) for other in others)
        i += 1
    for other in unrolled(others):
        if strict and _goes_on(other, i):
            raise ValueError


@by_cases
def _goes_on(items: Any, i: int) -> Any:
    return items._has_more() if isinstance(items, Endless) else i < len(items)


@by_cases
def _item(items: Any, i: int) -> Any:
    return items._take() if isinstance(items, Endless) else items[i]


@stands_for(map)
def mapped(function: Any, *iterables: Any) -> Iterator[Any]:
    for args in zipped(*iterables):
        yield function(*args)


@stands_for(itertools.starmap)
def starmap(function: Any, items: Any) -> Iterator[Any]:
    return (function(*args) for args in items)


@stands_for(filter)
def filtered(test: Any, items: Any) -> Iterator[Any]:
    return (item for item in items if (item if test is None else test(item)))


@stands_for(itertools.chain.from_iterable)
def flattened(iterables: Any) -> Iterator[Any]:
    for items in iterables:
        yield from items


@stands_for(itertools.chain)
@starred_as(flattened)
def chain(*iterables: Any) -> Iterator[Any]:
    for items in unrolled(iterables):
        yield from items


def _product_of_any(pools: Any, repeat: Any = 1) -> Iterator[Any]:
    pools = [List(pool) for pool in pools] * repeat
    picks = [0] * len(pools)
    while all(len(pool) > 0 for pool in pools):
        yield Tuple(pool[i] for pool, i in zipped(pools, picks))
        place = len(pools) - 1
        while place >= 0 and picks[place] == len(pools[place]) - 1:
            picks[place] = 0
            place -= 1
        if place < 0:
            return
        picks[place] += 1


def _product(*pools: Any) -> Iterator[Any]:
    if len(pools) == 0:
        yield ()
    else:
        for item in pools[0]:
            for rest in _product(*pools[1:]):
                yield item, *rest


@stands_for(itertools.product)
@starred_as(_product_of_any)
def product(*iterables: Any, repeat: Any = 1) -> Iterator[Any]:
    if not is_constant(repeat) or repeat > 4:
        return _product_of_any(iterables, repeat)
    pools = tuple(each if isinstance(each, (tuple, range)) else List(each) for each in iterables)
    return _product(*tuple(pools[i % len(pools)] for i in range(repeat * len(pools))))


def _choices(items: Any, size: int, gap: int) -> Iterator[Any]:
    """Tuples of items whose indices rise by at least `gap`."""
    pool = List(items)
    picks = [gap * i for i in range(size)]
    while size == 0 or picks[-1] < len(pool):
        yield Tuple(pool[i] for i in picks)
        place = size - 1
        while place >= 0 and picks[place] + gap * (size - 1 - place) == len(pool) - 1:
            place -= 1
        if place < 0:
            return
        picks[place:] = [picks[place] + 1 + gap * i for i in range(size - place)]


@stands_for(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Iterator[Any]:
    return _choices(iterable, whole(r), 1)


@stands_for(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: Any) -> Iterator[Any]:
    return _choices(iterable, whole(r), 0)


@stands_for(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Iterator[Any]:
    """Each choice says which of the items that are left comes next."""
    pool = List(iterable)
    size = len(pool) if r is None else r
    for choices in _product_of_any(range(len(pool) - i) for i in range(size)):
        left = pool.copy()
        yield Tuple(left.pop(choice) for choice in choices)


@stands_for(itertools.count)
class Count(Endless):
    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        self._next, self._step = start, step

    def _take(self) -> Any:
        item = self._next
        self._next = operator.add(item, self._step)
        return item


@stands_for(itertools.cycle)
class Cycle(Endless):
    def __init__(self, items: Any) -> None:
        self._pool, self._next = List(items), 0

    def _has_more(self) -> bool:
        return len(self._pool) > 0

    def _take(self) -> Any:
        item = self._pool._at(self._next)
        self._next = (self._next + 1) % len(self._pool)
        return item


@stands_for(itertools.repeat)
def repeat(item: Any, times: Any = None) -> Any:
    return Cycle((item,)) if times is None else (item for _ in range(times))


@stands_for(itertools.islice)
def islice(items: Any, *bounds: Any) -> Iterator[Any]:
    part = slice(*bounds)
    start = part.start or 0
    if part.stop != 0:
        for i, item in enumerated(items):
            if i >= start and (i - start) % (part.step or 1) == 0:
                yield item
            if i + 1 == part.stop:
                return


@stands_for(itertools.takewhile)
def takewhile(test: Any, items: Any) -> Iterator[Any]:
    for item in items:
        if not test(item):
            return
        yield item


@stands_for(itertools.dropwhile)
def dropwhile(test: Any, items: Any) -> Iterator[Any]:
    started = False
    for item in items:
        started = started or not test(item)
        if started:
            yield item


@stands_for(itertools.filterfalse)
def filterfalse(test: Any, items: Any) -> Iterator[Any]:
    return (item for item in items if not (item if test is None else test(item)))


@stands_for(itertools.compress)
def compress(items: Any, selectors: Any) -> Iterator[Any]:
    return (item for item, is_wanted in zipped(items, selectors) if is_wanted)


def _transposed_longest(rows: Any, fillvalue: Any = None) -> Iterator[Any]:
    rows = [indexable(row) for row in rows]
    for i in range(max((len(row) for row in rows), default=0)):
        yield Tuple(row[i] if i < len(row) else fillvalue for row in rows)


@stands_for(itertools.zip_longest)
@starred_as(_transposed_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    for each in unrolled(iterables):
        if isinstance(each, Cursor):
            refuse("An iterator does not compile in zip_longest. Slice the sequence.")
    rows = tuple(indexable(each) for each in iterables)
    for i in range(max(tuple(len(row) for row in rows), default=0)):
        yield tuple(row[i] if i < len(row) else fillvalue for row in rows)


@stands_for(itertools.pairwise)
def pairwise(items: Any) -> Iterator[Any]:
    last = None
    for item in items:
        if last is not None:
            yield last[0], item
        last = (item,)


@stands_for(itertools.accumulate)
def accumulate(items: Any, func: Any = operator.add, *, initial: Any = None) -> Iterator[Any]:
    total = None
    if initial is not None:
        total = (initial,)
        yield initial
    for item in items:
        total = (item if total is None else func(total[0], item),)
        yield total[0]


@stands_for(itertools.groupby)
def groupby(items: Any, key: Any = None) -> Iterator[Any]:
    groups = List()
    for item in items:
        label = item if key is None else key(item)
        if not groups or groups[-1][0] != label:
            groups.append((label, List()))
        groups[-1][1].append(item)
    for label, group in groups:
        yield label, iterate(group)
