"""Hands a `Game` class to numba as it is written, where `games.lowering` cannot read it: rules
without a source file, or that use numba's own features.

`self` gets a numba type of its own that holds no data: its attributes become constants, and
its methods overloads. Helpers that the methods call are compiled on the way.
"""

import inspect
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.imputils import lower_constant
from numba.extending import models, overload_attribute, overload_method, register_model

from games.fingerprint import globals_of, is_library, members_of, names_in
from games.game import Game
from games.laws import Entries


def translated(entries: Entries, digest: str) -> list[FunctionType]:
    """The entries, as functions that numba can compile."""
    return list(map(_Translator(digest).clone, entries))  # type: ignore[arg-type]


class _Translator:
    """Turns the values that rules refer to into ones that numba accepts."""

    def __init__(self, digest: str) -> None:
        self.digest = digest
        self.done: dict[int, Any] = {}

    def clone(self, function: FunctionType) -> FunctionType:
        """A copy of a function, named by the digest, that sees translated values."""
        scope: dict[str, Any] = {"__builtins__": __builtins__}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
        copy.__qualname__ = f"{function.__name__}_{self.digest}"
        copy.__module__ = scope["__name__"] = __name__  # importable wherever the cache is read
        self.done.setdefault(id(function), numba.njit(boundscheck=True)(copy))
        names = names_in(function.__code__)
        scope |= {key: self.value(value, names) for key, value in globals_of(function).items()}
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.value(original.cell_contents, names)
        return copy

    def value(self, value: Any, names: list[str]) -> Any:
        value = getattr(value, "py_func", value)
        if id(value) in self.done:
            return self.done[id(value)]
        if isinstance(value, Game):
            return self.game(value)
        if isinstance(value, FunctionType) and not is_library(value.__module__):
            self.clone(value)
            return self.done[id(value)]
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            module = ModuleType(value.__name__)
            for name in vars(value).keys() & names:
                rest = [other for other in names if other != name]
                setattr(module, name, self.value(getattr(value, name), rest))
            return module
        if isinstance(value, list):
            return _table(value)
        return value

    def game(self, game: Game) -> object:
        """A stand-in for `self`, whose numba type knows the game's members."""
        kind = type(f"Game_{self.digest}", (types.Dummy,), {})
        register_model(kind)(models.OpaqueModel)
        lower_constant(kind)(lambda context, *_: context.get_dummy_value())
        stand_in = self.done[id(game)] = type("Self", (), {"_numba_type_": kind(kind.__name__)})()
        for name, member in members_of(game).items():
            if isinstance(member, property) and isinstance(member.fget, FunctionType):
                self.expose(overload_attribute, kind, name, self.clone(member.fget))
            elif isinstance(member, FunctionType) and name not in vars(game):
                self.expose(overload_method, kind, name, self.clone(member))
            elif isinstance(member, staticmethod):
                self.expose(overload_method, kind, name, _static(self.value(member.__func__, [])))
            else:
                self.expose(overload_attribute, kind, name, _constant(self.value(member, [])))
        return stand_in

    def expose(self, overload: Any, kind: type, name: str, function: Any) -> None:
        def choose(*args: Any, **keywords: Any) -> Any:
            return function

        function.__qualname__ = f"{name}_{self.digest}"
        choose.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        overload(kind, name, strict=False, jit_options={"boundscheck": True})(choose)


def _constant(value: Any) -> Any:
    return lambda self: value


def _static(function: Any) -> Any:
    return lambda self, *args: function(*args)


def _table(items: list[Any]) -> Any:
    """A list as a constant: an array if it is a block of numbers, or else a tuple."""
    try:
        array = np.array(items)
    except ValueError:  # ragged
        return tuple(_table(item) if isinstance(item, list) else item for item in items)
    is_block = array.dtype.kind in "biuf" and not any(isinstance(item, tuple) for item in items)
    return array if is_block else tuple(items)
