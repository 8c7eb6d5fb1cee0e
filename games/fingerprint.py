"""A digest of everything that a function's behaviour depends on.

numba's disk cache looks only at the compiled function's own file, so compiled rules are named
by this digest, and edited rules can never run stale.
"""

import dis
import hashlib
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from games.game import OPTIONAL, PRESENTATION, Game


def fingerprint(value: object, whole_classes: bool = False) -> str:
    """Of a helper class or module, it covers the members that the code at hand names. With
    `whole_classes` it covers them all. Stored editions were made without."""
    digest = hashlib.sha256()
    for part in _parts(value, (), set(), whole_classes):
        digest.update(repr(part).encode() if not isinstance(part, bytes) else part)
    return digest.hexdigest()[:20]


def edition(game: Game) -> str:
    """A digest of what the game's author wrote, which a new release of `Game` leaves as it is."""
    inherited, members = vars(Game), members_of(game)
    own = {name: value for name, value in members.items() if value is not inherited.get(name)}
    own.pop("defaults", None)
    return fingerprint(own)


def names_in(code: CodeType) -> list[str]:
    """Every global and attribute that this code mentions, nested functions included."""
    nested = [name for c in code.co_consts if isinstance(c, CodeType) for name in names_in(c)]
    return sorted({*code.co_names, *nested})


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads."""
    names, codes = set(), [function.__code__]
    for code in codes:
        codes.extend(const for const in code.co_consts if isinstance(const, CodeType))
        names |= {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    return {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }


def members_of(game: Game) -> dict[str, Any]:
    """A game's attributes and methods, unbound, but for those that only display it."""
    names = (name for name in dir(game) if not name.startswith(("__", "_abc")))
    members = {name: inspect.getattr_static(game, name) for name in names}
    others = (member for name, member in members.items() if name not in OPTIONAL)
    used = {name for each in filter(inspect.isfunction, others) for name in names_in(each.__code__)}
    unused = set(PRESENTATION) - used  # a rule's own helper may have such a name
    return {name: member for name, member in members.items() if name not in unused}


def is_library(module: str | None) -> bool:
    """Whether numba itself knows this module, so that nothing in it needs compiling."""
    top = (module or "builtins").partition(".")[0]
    return top in ("numpy", "numba") or top in sys.stdlib_module_names - {"__main__"}


def _parts(value: Any, names: tuple[str, ...], seen: set[object], whole: bool) -> Iterator[object]:
    """What `value` is made of, where `names` are the attributes that its reader may use."""
    value = getattr(value, "py_func", value)  # a function that the user compiled
    if isinstance(value, staticmethod | classmethod | property):
        value = value.fget if isinstance(value, property) else value.__func__
    yield type(value).__name__
    inner: list[Any] = []
    if isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape
        yield value.tolist() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
        inner = list(value.co_consts)
    elif isinstance(value, tuple | list):
        inner = list(value)
    elif isinstance(value, set | frozenset):
        inner = sorted(value, key=repr)
    elif isinstance(value, dict):
        inner = list(value.items())
    elif isinstance(value, ModuleType) and is_library(value.__name__):
        yield value.__name__
    elif callable(value) and is_library(getattr(value, "__module__", None)):
        yield getattr(value, "__module__", None), getattr(value, "__name__", None)
    elif hasattr(value, "__dict__"):
        mark = id(value), names if isinstance(value, ModuleType | type) else ()
        if mark not in seen:
            seen.add(mark)
            inner, names = _contents(value, names)
    else:
        yield re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))  # an address changes on every start
    if whole and (id(value), "whole") not in seen and (more := _also_reachable(value)):
        seen.add((id(value), "whole"))
        inner = [*inner, *more]
    yield len(inner)
    for item in inner:
        yield from _parts(item, names, seen, whole)


def _also_reachable(value: Any) -> list[Any]:
    """What else lowered code can get at by way of a value."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, defaultdict):
        return [value.default_factory]
    owners: list[Any]
    if isinstance(value, ModuleType):
        owners = [] if is_library(value.__name__) else [value]
    elif isinstance(value, type):
        owners = [
            base for base in value.__mro__ if base is not Game and not is_library(base.__module__)
        ]
    elif isinstance(value, Game) or is_library(type(value).__module__):
        return []
    else:
        return [
            type(value),
            *(getattr(value, name, None) for name in getattr(value, "__slots__", ())),
        ]
    members = (item for owner in owners for item in vars(owner).items())
    return [item for item in members if not item[0].startswith("__") or callable(item[1])]


def _contents(value: Any, names: tuple[str, ...]) -> tuple[list[Any], tuple[str, ...]]:
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, globals_of(value), cells]
        return parts, tuple(names_in(value.__code__))
    if isinstance(value, Game):
        # Tuned settings are no part of the rules.
        return [item for item in members_of(value).items() if item[0] != "defaults"], names
    if isinstance(value, ModuleType | type):
        used = [(name, getattr(value, name)) for name in names if name in dir(value)]
        shape = getattr(value, "_fields", ()), dict(getattr(value, "__members__", {}))
        return [used, shape], names
    return [vars(value)], names
