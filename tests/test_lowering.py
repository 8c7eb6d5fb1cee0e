"""Each lowering against Python itself, on seeded inputs. `s` holds 12 integers from -3 to 6."""

import bisect
import contextlib
import copy
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import astuple, dataclass, field, replace
from enum import Enum, IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
import pytest
from lowered import assert_same, compiled, states

from games.lowering.obstacles import Inexact, Obstacles

CASES = []


def case(function):
    CASES.append(function)
    return function


# Numbers


@case
def arithmetic(s):
    a, b = int(s[0]), int(s[1]) or 7
    ints = [a // b, a % b, a**2, b << 3, a >> 1, a & b, a ^ b, ~a, abs(a), bin(a).count("1")]
    floats = [a / b, a / 2 // 0.75, a % 1.5, abs(a) ** 0.5, round(a / 2), int(a / 2)]
    return ints, floats, divmod(a, b), math.floor(a / 4), b.bit_length(), 0 < a <= b != 3


@case
def numpy_scalars_keep_their_own_rules(s):
    small, flag = np.int8(s[0]), s[1] > 0
    with_python = bool(flag) + bool(s[2] > 0), ~int(flag)
    return flag + (s[2] > 0), ~flag, with_python, small << 6, np.float32(s[3]) * 0.1, 1 << s[4] + 60


@case
def errors_are_pythons(s):
    items, table = [1, 2, 3], {0: 1, 1: 2, 2: 3, 3: 4, 5: 6}
    if s[3] > -2:
        late = items[s[0] // 2] + table[abs(s[1])] + s[s[2] * 3]
    return late // int(s[4]), items.index(min(abs(s[5]), 3))


# Syntax


@case
def short_circuits(s):
    calls = []

    def seen(x):
        calls.append(x)
        return x

    tests = (
        any(seen(x) > 3 for x in s),
        all(seen(x) > -2 for x in s),
        seen(s[0]) < seen(1) < seen(9),
    )
    return tests, seen(s[1]) and seen(s[2]), [x for x in s if x > 5] or [None], calls


def first_above(s, limit):
    for i, x in enumerate(s):
        if x > limit:
            return i, x
    return None


@case
def none_and_mixed_results(s):
    found, best = first_above(s, 5), None
    for x in s[:3]:
        if x > 0 and (best is None or x < best):
            best = x
    mixed = [1, 2] if s[0] > 3 else (0.5, 1) if s[0] > 0 else s[:2] if s[0] else False
    size = len(mixed) if isinstance(mixed, (list, tuple)) else -1
    return found and found[1], found is None, best == 2, best or -1, mixed, size


def neighbours(r, c, size=3):
    for dr, dc in [(0, 1), (1, 0), (0, -1), (-1, 0)]:
        if 0 <= r + dr < size and 0 <= c + dc < size:
            yield r + dr, c + dc
    yield from [(r, c)] * int(r == c)


@case
def generators_and_loops(s):
    out = []
    for cell in neighbours(s[0] % 3, s[1] % 3):
        if cell == (1, 1):
            break
        if cell[0] == 0:
            continue
        out += [other for other in neighbours(*cell) if other != cell]
    else:
        out.append((9, 9))
    squares = (y for x in s if (y := x * x) > 4)
    return out, next(squares, None), [[r * c for c in range(r)] for r in range(s[2], 0, -2)]


def weighted(first, *rest, weight=2):
    return first + weight * sum(rest)


@case
def stars_and_unpacking(s):
    a, *middle, (b, c) = [*s[:3].tolist(), (s[3], s[4])]
    rows = [list(s[:3]), list(s[3:6])]
    left, right = zip(*[(x, -x) for x in s[:3]], strict=True)
    s[0], s[1] = s[1], s[0]
    calls = weighted(a, b, c, weight=3), weighted(*(b, c)), first_above(*[s, 2]), max(*left)
    return middle, calls, list(zip(*rows, strict=True)), right, (*left, 1)


@case
def closures_share_variables(s):
    total, late = 0, [lambda: i for i in range(2)]  # noqa: B023

    def add(x):
        nonlocal total
        total += x * scale
        return x > 0 and add(x - 2)

    scale = s[0]
    add(s[1])
    scale = 1
    add(3)
    return total, [f() for f in late], list(map(functools.partial(weighted, 1), s[:2]))


@case
def matching(s):
    from math import gcd

    match int(s[0]), int(s[1]):
        case (0 | 1, _):
            return -1
        case (x, 2) if x > 0:
            return x
        case (x, y):
            return gcd(x, y)


class Illegal(Exception):
    pass


def checked(s, i):
    if s[i] > 5:
        raise Illegal(f"too much at {i}")
    return s[i]


@case
def catching(s):
    out = []
    for i in range(0, 20, 3):
        step = 0
        try:
            step = 1
            out += [60 // int(checked(s, j)) for j in (i, 1)]
        except (Illegal, KeyError):
            out.append(-step)
        except LookupError:
            break
        else:
            out.append(99)
    return out


class Tried:
    def __init__(self, s, at):
        self.s, self.at = s, at

    def __enter__(self):
        self.s[self.at] += 10
        return self.at

    def __exit__(self, *error):
        self.s[self.at] -= 7


@case
def every_way_out_of_with_and_finally(s):
    with Tried(s, 8):
        s[7] = s[8]
    for i in range(4):
        with Tried(s, i) as at, Tried(s, 11), np.errstate(all="ignore"):
            try:
                if s[at] == 10:
                    continue
                if s[at] == 11:
                    break
                with contextlib.suppress(Illegal, KeyError):
                    if checked(s, at + 4) == 2:
                        return s[at]
            finally:
                s[10] += i
        s[9] += 1
    return None


def paths(s, at, path=()):
    if at >= 5:
        return [path]
    return [p for step in (1, 2) if s[at] != step for p in paths(s, at + step, (*path, at))]


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def flood(s, at, seen):
    if 0 <= at < len(s) and s[at] > 0 and at not in seen:
        seen.append(at)
        flood(s, at + 1, seen)
        flood(s, at - 1, seen)


@case
def recursion(s):
    seen = []
    flood(s, 5, seen)
    return paths(s, 0), is_even(abs(s[0])), seen


# Constants and classes


class Piece(IntEnum):
    EMPTY = 0
    MAN = 1
    KING = 2

    @property
    def worth(self):
        return 3 if self is Piece.KING else int(self)


class Way(Enum):
    UP = (-1, 0)
    DOWN = (1, 0)
    LEFT = (0, -1)

    def back(self):
        return Way.DOWN if self == Way.UP else Way.UP


class Right(IntFlag):
    SHORT = 1
    LONG = 2


STEPS = {"N": (-1, 0), "S": (1, 0), "far": (2, 2)}
GRAPH = {(0, 0): [1, 2], (0, 1): [], (1, 0): [3]}
RAGGED = [(1,), (2, 3), (), (4, 5, 6)]
CORNERS = {(2, 2), (0, 0), (0, 2), (2, 0), (9, 1), (1, 9)}
ACTIONS = {"add": operator.add, "least": min, "weigh": weighted}


@case
def enums_and_strings(s):
    piece, way = Piece(abs(s[0]) % 4), list(Way)[s[1] % 3]
    name = ["N", "S", "far"][s[2] % 3]
    strings = STEPS[name], name in "NSEW", f"{name.lower()}!", "abc".index("abc"[s[3] % 3])
    ways = way.value, way.back().name, {way: 1}.get(Way.UP)
    is_long = Right.LONG in Right(int(s[4]) % 4)
    return piece.worth, piece + 1, is_long, s[:3] == Piece.KING, ways, strings


@case
def strings_made_as_it_runs(s):
    line, keys = "".join(".XO"[x % 3] for x in s), ""
    for x in s[:2]:
        keys += f"{x * 7},"
    keys += f"{s[2]:04b}"[1:] + bin(s[3])[2:].zfill(3) if s[0] > 1 else ""
    searched = (
        int(str(abs(s[0])) + chr(ord("0") + s[1] % 9)),
        [c == "1" for c in keys],
        "XO" in line,
        line.count("XX"),
        line.find("O."),
        line.endswith("X"),
        line[:1] == "X",
    )
    return (
        searched,
        len(line.replace(".", "")),
        keys == "7,-14,",
        len(keys),
        STEPS.get("NS"[: s[0] % 2]),
    )


def letters(word):
    return [ord(letter) for letter in word]


@case
def cases_words_and_templates(s):
    word = "".join("aZ 7.\tq@{B"[x] for x in s[: s[0] % 5])
    tests = word.isalpha(), word.isupper(), word.islower(), word.isdigit(), word.isspace()
    words = [word.lower(), word.upper(), word.swapcase(), word.strip(), word.rstrip(".a")]
    words += [*word.split(), *word.partition(" "), word.ljust(3), word.rjust(2, "-")]
    words += ["{}{{{:02d}{w}".format("ab"[s[1] % 2], s[2], w=word), "%s:%03d" % (word, s[3])]  # noqa: UP031
    return tests, [letters(each) for each in words], "a" <= word <= "q"


@case
def numbers_from_strings_and_several_endings(s):
    word = "".join("1aF"[x % 3] for x in s[: s[0] % 5])
    ends = word.startswith(("a", "1F")), word.endswith((word[:1] + "a", "F")), word.endswith("")
    return ends, int(bin(s[1]), 2), int(f"{s[2]:04b}", base=2), int(str(s[3])), int(word, 16)


MOVES = ["pass", {"kind": "take", "gems": (0, 1)}, {"kind": "buy", "slot": 2}]


def tally(**amounts):
    return amounts.get("red", 0) - sum(amounts.values())


@case
def dicts_as_records(s):
    view, move = {"board": s[:4].reshape(2, 2), "turn": s[4], "log": []}, MOVES[s[5] % 3]
    view["turn"] += tally(red=1, blue=s[6])
    if move != "pass":
        match move:
            case {"kind": "take", "gems": gems}:
                view["log"] += [view["board"][gems]]
            case _:
                view["log"].append(s[move["slot"]])
    return view["turn"], view["log"]


@case
def constant_tables(s):
    cell = s[0] % 2, s[1] % 2
    own = set(CORNERS) | {cell}
    action = ACTIONS[("add", "least", "weigh")[s[3] % 3]]
    lookups = GRAPH.get(cell, [7]) + GRAPH[0, 0] * 2, RAGGED[s[2] % 4], cell in CORNERS
    return lookups, list(CORNERS), own, action(s[4], 2), [x for x in {32, 0, 8, 16, 24}]  # noqa: C416


class Point(NamedTuple):
    row: int
    column: int = 0

    def moved(self, by):
        return self._replace(row=self.row + by)


Pair = namedtuple("Pair", "a b")


@dataclass(frozen=True, order=True)
class Card:
    rank: int
    suit: str = "x"


@dataclass
class Hand:
    cards: list = field(default_factory=list)

    def __len__(self):
        return len(self.cards)


class Walker:
    speed = 1

    def __init__(self, at):
        self.at = at
        self.__start = at

    def step(self):
        self.at += self.speed
        if self.at > self.__start + 1:
            self.speed += 1
        return self


class Runner(Walker):
    speed = 3

    def step(self):
        return super().step() if self.at < 4 else self


DECK = [Card(rank, suit) for rank in range(3) for suit in "xy"]
POINTS = {card: i for i, card in enumerate(DECK)}


@case
def classes(s):
    hand, walkers = Hand(), [Walker(s[0]), Runner(s[1])]
    hand.cards += [DECK[s[2] % 6], Card(s[3] % 3), replace(DECK[1], rank=2)]
    twin = copy.copy(walkers[0])
    places = [walker.step().step().step().at for walker in walkers], twin.at
    points = [POINTS[card] for card in sorted(hand.cards)]
    return places, len(hand), points, Point(s[4]).moved(2), Pair(b=1, a=s[5]).a


@case
def exact_types(s):
    walker = (Walker, Runner)[s[0] % 2](s[1])
    mixed = [1] if s[2] > 2 else (1, s[2]) if s[2] > 0 else int(s[2])
    return type(walker) is Walker, type(walker)(1).step().at, type(mixed) in (list, int)


@case
def deep_copies_keep_what_is_shared(s):
    hand = Hand([Walker(s[0]), Runner(s[1])])
    hand.turn, hand.board, hand.seen = hand.cards[s[2] % 2], s[:3], {"by": {s[3]}, 1: Point([2])}
    hand.turn.hand = hand.cards[0].hand = hand.cards[1].hand = hand
    twin = copy.deepcopy(hand)
    twin.turn.step().hand.board[0] = 9
    twin.seen["by"].add(8)
    twin.seen[1].row.append(3)
    return [([w.at for w in each.cards], each.board, each.seen) for each in (hand, twin)]


class Pawn:
    def __init__(self, at):
        self.at = at
        if at > 2:
            self.crowns = [at]

    @functools.cached_property
    def home(self):
        return self.at

    def __call__(self, by=1):
        return self.at + by


@case
def copies_lack_what_was_never_set(s):
    pawn, out = Pawn(s[0]), []
    home = pawn.home if s[1] > 2 else None
    for twin in (copy.copy(pawn), copy.deepcopy(pawn)):
        twin.at += 1
        try:
            twin.crowns.append(twin.home)
        except AttributeError:
            out.append(twin.home)
    return home, out, pawn.crowns if s[0] > 2 else None


@case
def deep_copies_bind_methods_to_the_copy(s):
    walker = Walker(s[0])
    walker.go, walker.hop = walker.step, functools.partial(Walker.step, walker)
    walker.pull = lambda: walker.step()
    twin = copy.deepcopy(walker)
    twin.go().hop().hop().pull()
    return walker.at, twin.at, copy.deepcopy(walker.step)().at, walker.at


@case
def asking_for_attributes(s):
    pawn, mixed = Pawn(s[0]), [1] if s[1] > 2 else Point(1) if s[1] > 0 else s[1]
    own = hasattr(pawn, "crowns"), hasattr(pawn, "home"), hasattr(pawn, "wings")
    return own, hasattr(mixed, "__len__"), hasattr(mixed, "row"), hasattr(pawn, "__eq__")


@case
def dataclasses_as_tuples(s):
    hand = Hand([Card(s[0]), Card(s[1], "y")])
    rows = astuple(hand)
    rows[0].pop()
    return rows, len(hand), astuple(Card(Point(s[2], Card(1)))), astuple(DECK[s[3] % 6])


@case
def keywords_of_partials_and_of_objects(s):
    heavy = functools.partial(weighted, s[0], weight=s[1])
    return heavy(2, 3), heavy(2, weight=5), functools.partial(max, key=abs)(s), Pawn(s[2])(by=5)


# Containers


@case
def lists(s):
    items = s.tolist()
    alias, rows = items, [[0] * 2] * 2
    alias += [items.pop(0), items.pop(s[0]), items.pop()]
    items.insert(s[1] * 3, 40)
    items.remove(40 if s[2] > 0 else items[3])
    items[s[3] : s[4]] = [0.5]
    del items[::5]
    items.extend(items)
    twins = copy.deepcopy(rows)
    twins[0][1] = rows[1][0] = s[5]
    return alias[s[6] : s[7] * 3 : s[8] or -1], items.count(2), rows, twins, items < [2, 1]


@case
def sorting(s):
    pairs = [(x % 3, i) for i, x in enumerate(s)]
    ranked = (
        sorted(pairs, key=lambda pair: pair[0], reverse=bool(s[0] > 1)),
        sorted(s),
        sorted(pairs),
    )
    ends = max(pairs, key=operator.itemgetter(0)), min((x for x in s if x > 5), default=None)
    return ranked, ends, min(s[0], 2, s[1]), sum(([x] for x in s[:2]), [])  # noqa: RUF017


@case
def queues_and_heaps(s):
    queue, heap, ordered = deque(s[:2]), list(s[:6]), [0, 3]
    heapq.heapify(heap)
    for x in s[6:]:
        queue.appendleft(x) if x % 2 else queue.append(queue.popleft() + x)
        heapq.heappush(heap, heapq.heappop(heap) + x)
        bisect.insort(ordered, x)
    queue.rotate(s[0])
    return queue, heap, ordered, bisect.bisect_left(ordered, 3)


@case
def sets_keep_pythons_order(s):
    a = {x * y * 5 for x in s[:6] for y in s[:6]}
    b = set((s * 10).tolist())
    for x in s[6:]:
        a.discard(x * 10)
        a.add(x * 8)
    results = [a | b, a & b, a - b, b - a, a ^ b, a.copy(), a.intersection(s), {s[0], 8, *s[:3]}]
    a -= b
    a.add(b.pop())
    return results, a, b, a <= b, a.isdisjoint(b)


@case
def hashes_are_pythons(s):
    cells = {(x, y) for x, y in itertools.pairwise(s)}
    keys = tuple(s), (s[0], (s[1] * 1.0, True)), frozenset(cells), -(2**61) - int(s[0])
    merged = set().union(*[{x} for x in s]), set.union(*[{x, 9} for x in s[:2]])
    return cells, merged, [hash(key) % 1_000_003 for key in keys], (s[0], s[1]) in {tuple(s[:2])}


@case
def dicts(s):
    table, groups = {}, defaultdict(list)
    for i in range(40):
        key = s[i % 12] * i % 29
        table[key] = table.get(key, 0) + 1
        table.pop(i % 7, None)
        groups[key % 3].append(i)
    table.setdefault(5, -1)
    return {**table, 3: 9} | dict.fromkeys([1], 0), groups, table == table.copy(), table.popitem()


@case
def updates_by_keyword_and_bounded_searches(s):
    view, counts = {"turn": s[0]}, Counter(["red"])
    view.update(turn=s[1], items=[1])
    view.update({"seat": 2, "cell": 0}, seat=s[2])
    counts.update(red=s[3])
    return view, counts, s.tolist().index(s[4], s[5], s[6] * 2), (1, s[0], 1).index(1, -2, 9)


@case
def counters(s):
    counts, other = Counter(s), Counter(s[:5] + 1)
    counts[9] += 2
    return counts.most_common(3), counts - other, counts & other, counts[99], 3 in counts.values()


@case
def iterators(s):
    few, cursor = s[: s[0] % 5].tolist(), iter(s)
    return (
        list(itertools.product(few, (0, 1))),
        [sum(each) for each in itertools.product(*[few] * (s[1] % 3))],
        [*itertools.combinations(few, s[2] % 4), *itertools.permutations(few, 2)],
        [*itertools.combinations_with_replacement(few, 2)],
        [(key, len(list(run))) for key, run in itertools.groupby(s > 1)],
        [*itertools.chain(reversed(few), itertools.accumulate(few), filter(None, few))],
        (next(cursor), [*itertools.islice(cursor, 1, 6, 2)], next(cursor), heapq.nlargest(2, s)),
        list(zip(itertools.count(5), few, range(3), strict=False)),
    )


@case
def dropping_and_filling(s):
    few = s[: s[0] % 5].tolist()
    return (
        [*itertools.dropwhile(lambda x: x > 0, s), *itertools.filterfalse(None, s)],
        [*itertools.compress(s, few), *itertools.zip_longest(few, range(2))],
        [*itertools.zip_longest(*[few[:x] for x in few], fillvalue=9)],
    )


@case
def endless_iterators(s):
    seats, numbers = itertools.cycle(s[: s[0] % 4].tolist()), itertools.count(s[1], 2)
    dealt = list(zip(s[:5], seats, numbers, itertools.repeat(0.5), strict=False))
    return dealt, next(seats, None), next(numbers), [*itertools.accumulate(s, initial=0)]


def upwards(asked):
    while True:
        asked.append(len(asked))
        yield asked[-1]


@case
def endless_generators_later_in_zip(s):
    few, asked, turns = s[: s[0] % 4].tolist(), [], itertools.count()
    rows = [*zip(few, upwards(asked), strict=False)], [*zip([], upwards(asked), strict=False)]
    wide = [*zip(turns, "abc", upwards(asked), reversed(few), strict=False)], next(turns)
    small = [*map(operator.add, few, (n for n in itertools.count() if n < 3))]
    exact = [*zip(few, neighbours(0, 1), strict=True)] if s[1] > 3 else None
    longer = [*zip(few, (x for x in s[:2]), strict=True)] if s[1] < 0 else None
    return rows, wide, small, exact, longer, asked


# NumPy


@case
def making_arrays(s):
    nested = np.array([[x, x > 0] for x in s[:3]]), np.array([s[:2], [0.5, 1]]), np.array([])
    filled = np.full([2, s[0] % 3], s[1]), np.ones_like(s, bool), np.eye(3, dtype="int8")[s[2] % 3]
    return nested, filled, np.arange(s[3], 9, 2), np.arange(0, 1, 0.25), s.reshape(2, -1).tolist()


@case
def indexing(s):
    board, cube = s.reshape(3, 4), s.reshape(2, 3, 2)
    basic = (
        board[s[0] % 3, -1],
        board[::-1, s[1] :],
        cube[..., 1],
        board[None, 1],
        board[tuple(s[:2] % 3)],
    )
    picked = board[board > 2], board[[0, 2], [1, s[2] % 4]], cube[1, :, [1, 0]], cube[:, [2, 0]]
    return basic, picked, 5 in board


@case
def assigning(s):
    board = s.reshape(3, 4)
    s[1:] = s[:-1]
    board[board < 0] = 9
    board[:, 1] += (1, 2, 3)
    board[[0, 0, 2], 2] += 1
    board.T.flat[5] = 2.9
    board[:, :2].reshape(3, 2, 1)[2] = -7
    board[:, :2].reshape(6)[0] = 55
    np.add.at(s, [1, 1], 2)


@case
def elementwise_dtypes(s):
    small, column = s.astype(np.float32), s[:3, None]
    mixed = small * 0.1, (s > 0) + (s > 2), s.astype(np.int8) * 50, column // 2 - s[:2], ~(s > 1)
    called = np.where(s > 1, small, 0), np.clip(s, 0, 3), np.sign(s[0]), abs(s), np.isin(s, [1, 2])
    return mixed, called, np.sqrt(s * s), column @ column.T


@case
def reductions(s):
    cube = s.reshape(2, 3, 2)
    whole = (
        (s > 0).sum(),
        cube.max(),
        np.argmin(cube),
        s.mean(),
        np.count_nonzero(s),
        np.prod([s[0], 2]),
    )
    axes = cube.sum(axis=s[0] % 3), (cube > 0).all(axis=(0, 2)), cube.argmax(-1, keepdims=True)
    return whole, axes, cube.cumsum(1), np.diff(s), np.array_equal(s[:1], [s[1]])


@case
def searching(s):
    board = s.reshape(3, 4)
    found = (
        np.argwhere(board > 3),
        np.where(board == 1),
        np.flatnonzero(s),
        np.unravel_index(s[0] % 12, (3, 4)),
    )
    ordered = (
        np.sort(board, axis=0),
        np.argsort(board, 0, "stable"),
        np.unique(s, return_counts=True),
    )
    return found, ordered, np.bincount(abs(s), minlength=8)


@case
def turning(s):
    board = s.reshape(3, 4)
    turned = [
        np.rot90(board, s[0]),
        np.fliplr(board),
        np.roll(board, (s[1], 1), (0, 1)),
        np.roll(board, 5),
    ]
    return (
        turned,
        np.diag(board, s[2]),
        s.reshape(2, 3, 2).transpose(2, 0, 1),
        np.expand_dims(s[None], -1).squeeze(0),
    )


@case
def joining(s):
    board = s.reshape(3, 4)
    planes = [board == 1, board / 2]
    planes.append(board)
    joined = np.stack(planes, -1), np.concatenate([s[:2], [0.5], s[:1] > 0]), np.hstack((s[0], s))
    padded = [np.pad(board, (0, 1)), np.pad(board, 1, constant_values=-1), np.pad(board, 1, "wrap")]
    return joined, padded, np.vstack([board, s[:4]]), np.repeat(s[:3], 2), np.split(s, 3)


@case
def grids(s):
    board = s.reshape(3, 4)
    np.maximum(s[:2], 1, out=s[2:4])
    parts = board[np.ix_([0, 2], [1, 3])], board[np.s_[1:, s[0] % 4]], np.r_[s[:2], 0.5, 1:3]
    windows = np.lib.stride_tricks.sliding_window_view(board, (2, 2))
    merged = np.kron(board[:1], np.eye(2, dtype=int)), np.logical_or.reduce([s > 4, s < 0])
    return parts, windows, merged, np.ravel_multi_index((s[0], 1), (5, 4))


@case
def methods_of_ufuncs(s):
    board, few = s.reshape(3, 4), s[: s[0] % 3]
    np.subtract.at(s, [1, 1], 2)
    np.maximum.at(board, ([0, 0], [2, 2]), s[4:6])
    running = (
        np.logical_and.accumulate(s),
        np.maximum.accumulate(board, 1),
        np.add.accumulate(s > 0),
    )
    folded = np.bitwise_xor.reduce(few), np.bitwise_and.reduce(board[: s[1] % 3] > 0)
    return running, folded, np.gcd.reduce(board, None), np.subtract.outer(board, few)


@case
def selecting_and_applying(s):
    board, small = s.reshape(3, 4), s.astype(np.int8)
    chosen = np.select([board > 1, board < 0], [1, 2]), np.select((s > 3, s > 0), [small, 7], -1)
    sums, runs = np.apply_along_axis(np.sum, 1, board), np.apply_along_axis(np.roll, 0, board, 1)
    return chosen, np.select([s > 2], [s], 0.5), sums, runs


@case
def cutting_putting_and_meshes(s):
    board = s.reshape(3, 4)
    np.put(board.T, [1, s[0], -1], [8, 9])
    s.put(s[1] * 3, 7)
    meshes = np.mgrid[:3, 1 : s[2] % 4 + 1], np.mgrid[s[3] : 9 : 2], np.ogrid[:2, 4:0:-2]
    return meshes, np.array_split(s[:5], s[4]), np.array_split(board, 3, axis=1)


@case
def options_of_reductions(s):
    board = s.reshape(3, 4)
    ends = s[s > 5].max(initial=0), np.min(board[: s[0] % 3], axis=0, initial=s[1])
    steps = np.diff(s > 0, prepend=0), np.diff(board, axis=0, prepend=board[:1], append=0.5)
    made = np.fromiter((x for x in s if x), int, count=s[2] * 2)
    return ends, steps, made, np.cumsum(s, dtype=float), (board * 30).cumsum(1, np.int8)


@case
def lengths_and_means(s):
    board, few = s.reshape(3, 4), s[: s[0] % 5].tolist()
    norms = np.linalg.norm(board), np.linalg.norm(s, 1), np.linalg.norm(board, np.inf, axis=1)
    means = statistics.mean(few), statistics.mean(x / 2 for x in s)
    return norms, np.linalg.norm(few, 2), math.dist((1, 2), s[:2]), means


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_it_gives_pythons_results(function):
    assert_same(function)


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda s: [*zip(upwards([]), upwards([]), s, strict=False)], "only one generator"),
        (lambda s: [*zip(reversed(s), enumerate(itertools.count()), strict=False)], "only one"),
        (lambda s: len(copy.deepcopy(Hand([1].append)).cards(2)), "a method of a list"),
        (lambda s: s.max(where=s > 0, initial=0), r"call of max\(\)"),
        (lambda s: s.sum(where=s > 0), r"call of sum\(\)"),
        (lambda s: Pawn(1)[s[0]], "Indexing of a Pawn"),
        (lambda s: statistics.mean(s), "Use np.mean"),
        (lambda s: np.linalg.norm(s.reshape(3, 4), 2), "only for vectors"),
        (lambda s: np.apply_along_axis(lambda row: row[0] or 0.5, 0, s), "of one type"),
    ],
)
def test_a_refusal_names_what_was_written(function, problem):
    with pytest.raises(Obstacles, match=problem):
        compiled(function)


def test_what_python_would_do_otherwise_is_an_error_and_never_another_result():
    def risky(s):
        n, twice = int(s[1]), (x for x in s)
        return [lambda: n * 2**62, lambda: n << 62, lambda: n**-1, lambda: sum(twice) + sum(twice)][
            s[0]
        ]()

    lowered = compiled(risky)
    assert lowered(np.array([0, 1])) == lowered(np.array([1, 1])) == 2**62
    for which in range(4):
        with pytest.raises(Inexact):
            lowered(np.array([which, 2]))


def test_an_error_that_leaves_a_with_is_never_caught():
    def leaving(s):
        try:
            with Tried(s, 0):
                return checked(s, 1)
        except Exception:
            return -1

    lowered = compiled(leaving)
    assert lowered(np.array([0, 3])) == 3
    with pytest.raises(Inexact):
        lowered(np.array([0, 6]))


def test_endless_recursion_and_allocation_end_in_errors():
    def endless(s):
        return is_even(s[0]), len(np.empty(s[1]))

    lowered = compiled(endless)
    with pytest.raises(RecursionError):
        lowered(np.array([-1, 1]))
    with pytest.raises(MemoryError):
        lowered(np.array([2, 2**61]))


def test_memory_that_is_given_back_early_holds_nothing_that_is_still_used():
    def busy(n):
        return len([[i] for i in range(n)])

    def keeping(s):
        kept = [([x] * busy(300 * abs(x)))[:2] for x in s]
        return kept, busy(9000), [np.unique(s)[:1] for _ in range(busy(2))]

    assert_same(keeping, states(4))
