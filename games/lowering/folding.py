"""Works out now what can be: pure functions of constants, and items of constant tables.

A result comes in a tuple of one, and an empty tuple means that it must wait until the rule runs.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from enum import Enum, EnumType
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from games.fingerprint import names_in
from games.lowering.constants import is_number
from games.lowering.obstacles import Unsupported
from games.lowering.values import Known, Value

_WAIT = object()
_PURE = {
    abs,
    all,
    any,
    bin,
    bool,
    chr,
    divmod,
    float,
    format,
    frozenset,
    getattr,
    hasattr,
    int,
    issubclass,
    len,
}
_PURE |= {max, min, ord, pow, range, repr, round, slice, str, sum, tuple, type}
_PURE |= {np.dtype, np.finfo, np.iinfo, np.prod}
_PURE_MODULES = (math.__name__, operator.add.__module__)
_CHANGING = {operator.setitem, operator.delitem, operator.iadd, operator.ior}


def call(function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> tuple[Any, ...]:
    result = _result(function, args, keywords) if _is_pure(function) else _WAIT
    return (result,) if _is_immutable(result) else ()


def fresh(function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> tuple[Any, ...]:
    """What a method of strings or a function of NumPy makes from constants: an array, or a list's
    items. The rule gets a copy of it."""
    is_numpys = getattr(function, "__module__", None) == "numpy"
    if not (is_numpys or isinstance(getattr(function, "__self__", None), str)):
        return ()
    result = _result(function, args, keywords)
    if isinstance(result, list) and _is_immutable(tuple(result)):
        return (tuple(result),)
    return (result,) if isinstance(result, np.ndarray) else ()


def _result(function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Any:
    given = [_read_only(value.value) for value in args if isinstance(value, Known)]
    named = {name: _read_only(v.value) for name, v in keywords.items() if isinstance(v, Known)}
    if len(given) < len(args) or len(named) < len(keywords):
        return _WAIT
    try:
        with np.errstate(all="ignore"):
            return function(*given, **named)
    except Exception:  # it is raised if the rule ever gets there
        return _WAIT


def _read_only(value: Any) -> Any:
    return np.broadcast_to(value, value.shape) if isinstance(value, np.ndarray) else value


def item(table: Any, index: Any) -> tuple[Any, ...]:
    if isinstance(table, Mapping):
        return (table[index],) if _is_immutable(index) and index in table else ()
    if not isinstance(table, Sequence | np.ndarray | EnumType):
        return ()
    try:
        result = table[index]
    except (LookupError, TypeError):
        return ()
    is_new = isinstance(index, slice) or isinstance(table, np.ndarray)
    return () if is_new and not (_is_immutable(result) or isinstance(table, tuple)) else (result,)


def as_tuple(value: Any) -> tuple[Any, ...] | None:
    """The items of a string or of an enum, which have no other form in compiled code."""
    return tuple(value) if isinstance(value, str | bytes | EnumType) else None


def is_position(index: Any) -> bool:
    return isinstance(index, int | np.integer | slice)


def is_symbol(value: Any) -> bool:
    is_plain_member = isinstance(value, Enum) and type(value).__eq__ is object.__eq__
    return value is None or type(value) is str or is_plain_member


def unwrapped(function: Any) -> Any:
    """A function without the decorators that only make it faster."""
    if hasattr(function, "cache_info"):
        if function.__name__ in names_in(function.__wrapped__.__code__):
            raise Unsupported(
                f"{function.__name__}() calls itself, and would be slow without its cache, "
                "which does not compile. Fill a table in __init__."
            )
        return function.__wrapped__
    return getattr(function, "py_func", function)


def _is_pure(function: Any) -> bool:
    if isinstance(function, type):
        return function in _PURE or issubclass(function, Enum | np.generic)
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, str):
        return True
    if getattr(function, "__module__", None) in _PURE_MODULES:
        return function not in _CHANGING
    return any(function is pure for pure in _PURE)


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_immutable, value))
    others = type | str | bytes | range | slice | Enum | np.dtype | np.iinfo | np.finfo | None
    return is_number(value) or isinstance(value, others)
