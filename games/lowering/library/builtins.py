"""The built-in functions, the methods of numbers, and helpers for the rules of `syntax`."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from enum import Enum, IntFlag
from typing import Any

import numpy as np

from games.lowering.library import records
from games.lowering.library.arrays import Array
from games.lowering.library.iterators import indexable
from games.lowering.library.primitives import (
    cast,
    has,
    is_fixed,
    is_number,
    is_object,
    primitive,
    refuse,
    stands_for,
    starred_as,
    tag,
    unrolled,
)
from games.lowering.library.sequences import List
from games.lowering.library.strings import Text, hash_of_constant, parsed, text
from games.lowering.obstacles import Inexact, Unsupported
from games.lowering.types import Number, Object
from games.lowering.values import Known, Lowerer, Partial, Primitive, Super, Value

UNSET = object()
HASH_MODULUS = 2**61 - 1


# For the rules of `syntax`, and for the walker


class Cell:
    """A variable that functions share."""

    def __init__(self, value: Any) -> None:
        if value is not UNSET:
            self.value = value


class NoContext:
    """A context manager that does nothing."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: Any) -> None:
        pass


@stands_for(np.errstate)
@primitive
def error_state(f: Lowerer, **modes: Value) -> Value:
    if any(f.known_value(mode, "the mode") not in ("ignore", "warn") for mode in modes.values()):
        raise Unsupported("np.errstate compiles with the modes 'ignore' and 'warn'.")
    return f.run(NoContext)


def once(items: Any) -> Iterator[Any]:
    """A generator that has a name, and so might be read again, from wherever it stopped."""
    return _guarded(items, Cell(False))


def _guarded(items: Any, started: Cell) -> Iterator[Any]:
    if started.value:
        raise Inexact("a generator was read twice. Make a list of it")
    started.value = True
    yield from items


def fixed(items: Any, count: int) -> Any:
    items = indexable(items)
    if len(items) != count:
        raise ValueError
    return tuple(items[i] for i in range(count))


def around_star(items: Any, star: int, count: int) -> Any:
    """What `a, *b, c = items` assigns."""
    items, after = items if is_fixed(items) else List(items), count - star - 1
    if len(items) < count - 1:
        raise ValueError
    rest = List(items[star : len(items) - after])
    return *tuple(items[i] for i in range(star)), rest, *tuple(items[i] for i in range(-after, 0))


def is_sequence_of(value: Any, size: int) -> bool:
    return isinstance(value, (tuple, list, range)) and len(value) == size


def member(enum: Any, value: Any) -> Any:
    """`enum(value)`"""
    if issubclass(enum, IntFlag) and value >= 0:
        return cast(value, enum)
    for each in unrolled(tuple(enum)):
        if each.value == value:
            return each
    raise ValueError


class Fallbacks:
    """For classes that do not define these."""

    def __iter__(self: Any) -> Any:
        if not has(self, "__getitem__") or not has(self, "__len__"):
            refuse("This cannot be looped over.")
        return (self[i] for i in range(len(self)))

    def __contains__(self: Any, wanted: Any) -> bool:
        return any(item == wanted for item in self)


# Types


@stands_for(isinstance)
@primitive
def is_instance(f: Lowerer, value: Value, classes: Value) -> Value:
    wanted = f.known_value(classes, "the class")
    if isinstance(value, Known) and isinstance(value.value, wanted):
        return f.known(True)
    cls = f.class_of(value)
    if cls is None:
        return f.known(False)
    if not isinstance(value.type if cls is Scalar else None, Number):
        return f.known(
            issubclass(cls, wanted) or issubclass(getattr(cls, "python_class", cls), wanted)
        )
    answers = {issubclass(each, wanted) for each in value.type.classes}  # type: ignore[attr-defined]
    if len(answers) > 1:
        raise Unsupported("`isinstance` cannot tell these numbers apart. Test their values.")
    return f.known(*answers)


@stands_for(super)
def new_super(cls: type, owner: Any) -> Super:
    return Super(cls, owner)


@stands_for(getattr)
@primitive
def get_attribute(f: Lowerer, owner: Value, name: Value) -> Value:
    return f.attribute(owner, f.known_value(name, "the attribute's name"))


@stands_for(hasattr)
@primitive
def has_attribute(f: Lowerer, owner: Value, name: Value) -> Value:
    wanted = f.known_value(name, "the attribute's name")
    classes = _python_classes(f, owner)
    answers = {any(wanted in vars(base) for base in cls.__mro__) for cls in classes if cls}
    if len(answers) != 1 or any(map(_hides_attributes, classes)):
        raise Unsupported(f"`hasattr` of {f.describe(owner)} does not compile. Use `isinstance`.")
    if isinstance(owner.type, Object) and owner.type.cls in classes and wanted not in vars(object):
        return f.run(_can_get, owner, name)
    return f.known(*answers)


def _hides_attributes(cls: Any) -> bool:
    is_ours = cls.__module__.startswith("games.lowering.")
    return is_ours or issubclass(cls, Enum) or hasattr(cls, "__getattr__")


def _can_get(owner: Any, name: str) -> bool:
    try:
        getattr(owner, name)
    except AttributeError:
        return False
    return True


@stands_for(setattr)
@primitive
def set_attribute(f: Lowerer, owner: Value, name: Value, value: Value) -> Value:
    return f.set_attribute(owner, f.known_value(name, "the attribute's name"), value)


def _python_classes(f: Lowerer, value: Value) -> list[Any]:
    classes = value.type.classes if isinstance(value.type, Number) else [f.class_of(value)]
    return [getattr(each, "python_class", each) for each in classes]


@stands_for(type)
@primitive
def type_of(f: Lowerer, value: Value) -> Value:
    only, *others = _python_classes(f, value)
    is_unsure = others or only in (None, dict)  # a dict may be an OrderedDict
    if is_unsure or only.__module__.startswith("games.lowering."):
        raise Unsupported(f"`type` of {f.describe(value)} does not compile. Use `isinstance`.")
    return f.known(only)


stands_for(dataclasses.replace)(records.replace)


# Numbers


class Scalar:
    """The methods of numbers."""

    @property
    def value(self: Any) -> int:
        return int(self)

    def item(self: Any) -> Any:
        return cast(self, _python_class(self))

    tolist = item

    def copy(self) -> Any:
        return self

    def astype(self, dtype: Any) -> Any:
        return cast(self, np.dtype(dtype))

    def any(self) -> Any:
        return cast(self, np.bool_)

    all = any

    def __contains__(self: Any, flag: Any) -> Any:
        return self & flag == flag

    def is_integer(self: Any) -> Any:
        return self % 1 == 0

    def bit_count(self: Any) -> int:
        bits, count = abs(self), 0
        while bits:
            bits &= bits - 1
            count += 1
        return count

    def bit_length(self: Any) -> int:
        bits, length = abs(self), 0
        while bits:
            bits >>= 1
            length += 1
        return length

    def __hash__(self: Any) -> int:
        code = int(self)
        if code != self:
            raise Inexact("a fraction was hashed. Use whole numbers as keys")
        if 0 <= code < HASH_MODULUS:
            return code
        code = code % HASH_MODULUS if code > 0 else -(-code % HASH_MODULUS)
        return -2 if code == -1 else code


@primitive
def _python_class(f: Lowerer, value: Value) -> Value:
    assert isinstance(value.type, Number)
    return f.known(type(value.type.dtype.type().item()))


def _conversion(cls: Any) -> Primitive:
    def lower(f: Lowerer, value: Value, base: Value | None = None) -> Value:
        if cls is int and (base or f.class_of(value) is Text):
            return f.run(parsed, f.run(text, value), base or f.known(10))
        if issubclass(cls, np.generic) and not f.is_number(value):
            return f.run(np.array, value, f.known(cls))
        if f.class_of(value) is Array:
            value = f.call(f.attribute(value, "item"), [], {})
        return f.run(cast, value, f.known(cls))

    return Primitive(lower)


for _cls in (int, float, *(np.dtype(code).type for code in "?bhiqlBHIQLfd")):
    stands_for(_cls)(_conversion(_cls))


def _operator(op: Any) -> Primitive:
    return Primitive(lambda f, *values: f.operate(op, *values))


for _name in "add sub mul truediv floordiv mod pow matmul neg invert and_ or_ xor".split():  # noqa: SIM905
    stands_for(getattr(operator, _name))(_operator(getattr(operator, _name)))
for _op in (operator.lshift, operator.rshift, operator.pos):
    stands_for(_op)(_operator(_op))
for _op in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    stands_for(_op)(_operator(_op))


def arithmetic(op: Any, a: Any, b: Any, cls: Any) -> Any:
    """A power, or `//` or `%` on floats, as a number of this class."""
    a, b = cast(a, cls), cast(b, cls)
    if op is operator.pow:
        return (
            cast(math.pow(a, b), cls)
            if isinstance(a, (float, np.floating))
            else _power(a, b, cast(1, cls))
        )
    if b == 0 and cls is float:
        raise ZeroDivisionError
    return cast(np.remainder(a, b) if op is operator.mod else np.floor_divide(a, b), cls)


def _power(base: Any, exponent: Any, result: Any) -> Any:
    if exponent < 0:
        raise Inexact("an int was raised to a negative power. Make it a float")
    while exponent:
        if exponent & 1:
            result = operator.mul(result, base)
        exponent >>= 1
        if exponent:
            base = operator.mul(base, base)
    return result


@stands_for(bool, operator.truth)
@primitive
def truth(f: Lowerer, value: Value) -> Value:
    return f.truth(value)


@stands_for(abs)
def absolute(x: Any) -> Any:
    return (-x if x < 0 else +x) if is_number(x) else x.__abs__()


@stands_for(divmod)
def divide(a: Any, b: Any) -> Any:
    return operator.floordiv(a, b), operator.mod(a, b)


@stands_for(pow)
def power(base: Any, exponent: Any) -> Any:
    return operator.pow(base, exponent)


@stands_for(math.isfinite)
def is_finite(x: Any) -> bool:
    return bool(x - x == 0)


@stands_for(math.factorial)
def factorial(n: Any) -> Any:
    return math.prod(range(1, n + 1))


@stands_for(math.comb)
def comb(n: Any, k: Any) -> Any:
    ways = 1 if k <= n else 0
    for i in range(min(k, n - k)):
        ways = operator.mul(ways, int(n - i)) // (i + 1)
    return ways


@stands_for(hash)
def hash_of(value: Any) -> Any:
    if has(value, "__hash__"):
        return value.__hash__()
    if isinstance(value, str):
        return hash_of_constant(value)
    return 0 if is_object(value) else tag(value)


# Functions of iterables


@stands_for(len)
@primitive
def length(f: Lowerer, value: Value) -> Value:
    return f.method(value, "__len__")


@stands_for(any)
def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@stands_for(all)
def all_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@stands_for(functools.reduce)
def reduce(function: Any, items: Any, initial: Any = UNSET) -> Any:
    total = None if initial is UNSET else (initial,)
    for item in items:
        total = (item if total is None else function(total[0], item),)
    return total[0]  # type: ignore[index]


@stands_for(sum)
def sum_of(items: Any, start: Any = 0) -> Any:
    return reduce(operator.add, items, start)


@stands_for(math.prod)
def product_of(items: Any, start: Any = 1) -> Any:
    return reduce(operator.mul, items, start)


def _best(beats: Any, items: Any, key: Any, default: Any) -> Any:
    best = None
    for item in items:
        score = item if key is None else key(item)
        if best is None or beats(score, best[0]):
            best = score, item
    if best is not None:
        return best[1]
    if default is UNSET:
        raise ValueError
    return default


def _extreme(beats: Any, args: Any, key: Any, default: Any) -> Any:
    if len(args) == 2 and key is None:
        return args[1] if beats(args[1], args[0]) else args[0]
    return _best(beats, args[0] if len(args) == 1 else args, key, default)


@stands_for(min)
@starred_as(min)
def least(*args: Any, key: Any = None, default: Any = UNSET) -> Any:
    return _extreme(operator.lt, args, key, default)


@stands_for(max)
@starred_as(max)
def greatest(*args: Any, key: Any = None, default: Any = UNSET) -> Any:
    return _extreme(operator.gt, args, key, default)


@stands_for(sorted)
def in_order(items: Any, *, key: Any = None, reverse: Any = False) -> List:
    made = List(items)
    made.sort(key=key, reverse=reverse)
    return made


@stands_for(operator.itemgetter)
def item_getter(*keys: Any) -> Any:
    return lambda items: items[keys[0]] if len(keys) == 1 else tuple(items[key] for key in keys)


@stands_for(operator.attrgetter)
def attribute_getter(name: str) -> Any:
    return lambda owner: getattr(owner, name)


@stands_for(functools.partial)
@primitive
def partial(f: Lowerer, function: Value, /, *first: Value, **named: Value) -> Value:
    names, values = f.known(tuple(named)), f.pack(tuple, list(named.values()))
    return f.pack(Partial, [function, f.pack(tuple, first), names, values])
