"""Compiles a game's rules, tries them against Python's, and keeps them in numba's disk cache."""

import hashlib
import linecache
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import types
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic

from games import laws, unlowered
from games.caching import cached_jit
from games.fingerprint import fingerprint
from games.laws import Entries
from games.lowering.obstacles import Obstacle, Obstacles, problem_of
from games.lowering.symbols import caller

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
MOST_OBSTACLES = 20

LOWERED: Any = None  # each copy of `_body`, `_query` and `_play` gets its own

_compiled: dict[str, Entries] = {}
_bodies: list[Any] = []  # which the lowered entries call


class NotCompilable(Exception):
    """The message names each line that is in the way, and how else to write it."""


def compile_entries(entries: Entries, difference: Callable[[Entries], str]) -> Entries:
    """The same entries as machine code. `difference` says how some differ from Python's, if at all.
    It is asked once for each version of the rules."""
    digest = fingerprint((tuple(entries), _own_digest()), whole_classes=True)
    if digest not in _compiled:
        lowered = _Attempt(_lowered, entries, digest)
        as_written = _Attempt(_unlowered, entries, digest)
        attempts = sorted((lowered, as_written), key=lambda attempt: not attempt.has_passed())
        compiled = next(filter(None, (attempt.make(difference) for attempt in attempts)), None)
        if compiled is None:
            raise NotCompilable(lowered.problem)
        _compiled[digest] = compiled
    return _compiled[digest]


class _Attempt:
    """One way to compile the rules."""

    def __init__(
        self, way: Callable[[Entries, str], Iterable[Any]], entries: Entries, digest: str
    ) -> None:
        self.compile = partial(way, entries, digest)
        self.problem = ""
        folder = cached_jit(_query).stats.cache_path
        self.mark = Path(folder, f"{way.__name__[1:]}_{digest}.passed") if folder else None

    def has_passed(self) -> bool:
        return self.mark is not None and self.mark.exists()

    def make(self, difference: Callable[[Entries], str]) -> Entries | None:
        try:
            compiled = Entries(*self.compile())
        except Obstacles as obstacles:
            self.problem = _listed(obstacles.found)
            return None
        except Exception as error:
            self.problem = _listed([Obstacle(None, problem_of(error))])
            return None
        if not self.has_passed():
            self.problem = difference(compiled)
            if self.problem:
                return None
            if self.mark is not None:
                with suppress(OSError):
                    self.mark.touch()
        return compiled


def _jit(function: FunctionType, signature: Any, **options: Any) -> Any:
    jitted = cached_jit(function, boundscheck=True, **options)
    with warnings.catch_warnings(action="ignore", category=NumbaWarning):
        jitted.compile(signature)
    jitted.disable_compile()
    return jitted


def _unlowered(entries: Entries, digest: str) -> Iterable[Any]:
    return map(_jit, unlowered.translated(entries, digest), SIGNATURES.values())


def _query(state: Any) -> Any:
    return LOWERED((state,))


def _play(state: Any, move: int) -> Any:
    return LOWERED((state, move))


def _body() -> Any:
    return LOWERED()


def _lowered(entries: Entries, digest: str) -> Iterable[Any]:
    """Functions that call the lowered rules, which are lowered only if the cache lacks them."""
    symbols = [f"lowered_{name}_{digest}" for name in SIGNATURES]

    def copy(function: Any, name: str, lowered: Any) -> FunctionType:
        twin = FunctionType(function.__code__, {"LOWERED": lowered, "__name__": __name__})
        twin.__qualname__ = name
        return twin

    def build(context: Any, builder: Any, *_: Any) -> Any:
        from games.lowering.entries import Entry, define, lower  # slow to import

        wanted = list(map(Entry._make, zip(symbols, entries, SIGNATURES.values(), strict=True)))
        define(context, builder.module, lower(wanted), wanted)
        return context.get_dummy_value()

    body = intrinsic(lambda typing: (types.void(), build))
    _bodies.append(_jit(copy(_body, f"lowered_{digest}", body), types.void()))
    for symbol, (name, signature) in zip(symbols, SIGNATURES.items(), strict=True):
        function = copy(_play if name == "play" else _query, symbol, caller(symbol, signature))
        # Counting references to the state would cost more than a short rule does.
        yield _jit(function, signature, _nrt=isinstance(signature.return_type, types.Array))


@cache
def _own_digest() -> str:
    sources = sorted(Path(__file__).with_name("lowering").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _listed(obstacles: list[Obstacle]) -> str:
    lines = ["What stops it from compiling:"]
    for place, problem in sorted(obstacles, key=lambda each: each.place or ())[:MOST_OBSTACLES]:
        if place is None or place.file == laws.__file__:
            lines.append(f"  {problem}")
        else:
            source = linecache.getline(*place).strip()
            lines += [f"  {place.file}, line {place.line}: {source}", f"    {problem}"]
    if len(obstacles) > MOST_OBSTACLES:
        lines.append(f"  and {len(obstacles) - MOST_OBSTACLES} more.")
    return "\n".join(lines)
