"""Compiles an ordinary `Game` class with numba.

`self` gets a numba type of its own that holds no data: its attributes become constants, and
its methods overloads. Helpers that the methods call are compiled on the way.
"""

import inspect
import re
import warnings
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaWarning
from numba.core.imputils import lower_constant
from numba.extending import models, overload_attribute, overload_method, register_model

from games.fingerprint import fingerprint, globals_of, is_library, members_of, names_in
from games.game import Game
from games.laws import Entries

STATE = types.int64[::1]
SIGNATURES = {
    "play": types.void(STATE, types.int64),
    "is_over": types.boolean(STATE),
    "mover": types.int64(STATE),
    "legal_moves": types.int64[::1](STATE),
    "chances": types.float64[::1](STATE),
    "results": types.float64[::1](STATE),
    "observe": types.float32[::1](STATE),
}

_compiled: dict[str, tuple[Entries, bool]] = {}


class NotCompilable(Exception):
    """numba refused the rules. The message names the line and the reason."""


def compile_entries(entries: Entries) -> tuple[Entries, bool]:
    """The same entries as machine code, from the disk cache if nothing has changed, and
    whether any list had to become an array."""
    digest = fingerprint(tuple(entries))
    if digest not in _compiled:
        translator = _Translator(digest)
        functions = []
        for name, entry in entries._asdict().items():
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", NumbaWarning)
                    functions.append(_jit(translator.clone(entry), SIGNATURES[name]))
            except Exception as error:
                raise NotCompilable(_reason(name, error)) from error
        _compiled[digest] = Entries(*functions), translator.froze_lists
    return _compiled[digest]


def _jit(function: FunctionType, signature: Any) -> Any:
    try:
        jitted = numba.njit(nogil=True, boundscheck=True, cache=True)(function)
    except RuntimeError:  # no folder to cache in
        jitted = numba.njit(nogil=True, boundscheck=True)(function)
    jitted.compile(signature)
    jitted.disable_compile()
    return jitted


class _Translator:
    """Turns the values that rules refer to into ones that numba accepts."""

    def __init__(self, digest: str) -> None:
        self.digest, self.froze_lists = digest, False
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
            self.froze_lists |= not all(isinstance(item, tuple) for item in value)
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


def _reason(rule: str, error: Exception) -> str:
    """The user's line and numba's complaint, out of pages of compiler output."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    places = re.findall(r'File "(.+?)", line (\d+)', text)
    ours = ("compiler.py", "laws.py", "<string>")
    theirs = [p for p in places if not p[0].endswith(ours) and "numba" not in Path(p[0]).parts]
    # Each call through `self` wraps the error in a layer. The innermost one holds the reason.
    first = text.partition('File "')[0]
    wrapper = r"Overload in function '\S*choose'.*?specific error:\s*\w+:"
    text = re.split(wrapper, first, flags=re.DOTALL)[-1]
    text = re.sub(r"Function\(<(?:[\w-]+ )+?'?([\w.]+)'?(?: at \w+)?>\)", r"\1", text)
    text = re.sub(r"\s*found for signature:\s*>>>", " for", text)
    noise = ("Failed in", "- Resolution", "With argument", "During", "File ")
    lines = (line.strip() for line in text.splitlines())
    complaint = next((line for line in lines if line and not line.startswith(noise)), "")
    complaint = re.sub(r"(Game)?_[0-9a-f]{20}", lambda match: "self" * bool(match[1]), complaint)
    complaint = complaint.replace("Untyped global name 'value'", "An attribute of self")
    where = f"{theirs[0][0]}, line {theirs[0][1]}" if theirs else f"{rule}()"
    return f"{where}: {complaint[:160] or type(error).__name__}"
