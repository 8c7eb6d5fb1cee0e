"""Boards of any type: how to copy one, tell it from another, and show it to a network."""

import copy
import inspect
import pickle
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from games.adapters import conversion
from games.errors import InputError
from games.rules import FAILURES

USUAL_NAMES = re.compile(r"encod|tensor|planes|features|to_?(numpy|array)", re.IGNORECASE)
LIKELY_NAMES = re.compile(
    rf"{USUAL_NAMES.pattern}|n(eural|et(work)?|n)_?(in|board|state|repr)|to_?(net|nn|np|input|image)"
    r"|(model|get)_?(input|image)|observ|matrix|vector|as_?(numpy|array)|one_?hot",
    re.IGNORECASE,
)
INTERFACE = ("stringRepresentation", "stringRepresentationReadable", "display", "printBoard")
PLAIN = (np.ndarray, tuple, list, dict, str)  # whose methods are no author's
MOST_CONSTANT_PLANES = 16


class Converter(NamedTuple):
    """Something that may give a board's numbers."""

    name: str
    how: str  # in words
    convert: Callable[[Any], Any]
    is_of_file: bool = False


OWN_NUMBERS = Converter("", "the numbers in the board", lambda board: board)
Decision: TypeAlias = tuple[Any, int, int]  # a board, the seat to move, and how many moves it has


def copied(board: Any) -> Any:
    plain = type(board) is np.ndarray and not board.dtype.hasobject
    return board.copy() if plain else copy.deepcopy(board)


def key(board: Any) -> Hashable:
    """Equal for equal boards. The game's own `stringRepresentation` is often broken."""
    if type(board) is np.ndarray and board.dtype.kind in "biuf":  # the usual case, made quick
        return (("", _fixed(board)),)
    return tuple((path, _fixed(part)) for path, part in _parts(board))


def _fixed(part: Any) -> Hashable:
    if isinstance(part, np.ndarray):
        numbers = part + 0.0 if part.dtype.kind == "f" else part.astype(np.int64)  # no -0.0
        return part.shape, numbers.tobytes()
    if isinstance(part, str | bytes | None):
        return part
    try:
        return pickle.dumps(part)  # only compared, and never loaded
    except Exception:
        return repr(part)


def _parts(value: Any, path: str = "", inside: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The leaves of a board by their paths: arrays of numbers where possible."""
    if id(value) in inside:  # a reference back to its owner
        return
    items: Any = None
    if isinstance(value, np.ndarray | np.generic | int | float | list | tuple):
        with suppress(ValueError):  # ragged
            if (array := np.asarray(value)).dtype.kind in "biuf":
                yield path, array
                return
        if isinstance(value, list | tuple) or np.ndim(value):
            items = enumerate(value)  # type: ignore[arg-type]
    elif isinstance(value, Mapping):
        items = sorted(value.items(), key=lambda item: repr(item[0]))
    elif isinstance(value, set | frozenset):
        items = enumerate(sorted(value, key=repr))
    elif isinstance(value, Enum):
        items = [("value", value.value)]
    elif hasattr(value, "__dict__") and not callable(value):
        items = sorted(vars(value).items())
    if items is None:
        yield path, value
    for name, item in items or ():
        yield from _parts(item, f"{path}/{name}", (*inside, id(value)))


class Encoder:
    """Turns boards into planes or features, in a way fixed by samples."""

    def __init__(self, converter: Converter, samples: Sequence[Any], channels: str | None) -> None:
        self.name = converter.name
        self.how = converter.how
        self.alternatives: list[str] = []  # other names that `encoder=` could take
        self._convert = converter.convert
        shapes = [
            {path: part.shape for path, part in _arrays(self._convert(board)).items()}
            for board in samples
        ]
        # Parts that grow, such as a list of the moves so far, are left out.
        self._paths = [
            path
            for path, shape in shapes[0].items()
            if 0 not in shape and all(other.get(path) == shape for other in shapes)
        ]
        if not self._paths:
            raise InputError(f"{self.how} has no numbers of a fixed shape.")
        shapes_kept = [shapes[0][path] for path in self._paths]
        guess = "last" if _ends_in_channels(max(shapes_kept, key=np.prod)) else "first"
        has_channels = any(len(shape) == 3 for shape in shapes_kept)
        self.channels = (channels or guess) if has_channels else None

    def __call__(self, board: Any) -> NDArray[Any]:
        return self.arranged(self._convert(board))

    def arranged(self, numbers: Any) -> NDArray[Any]:
        """What the converter gave, as (planes, rows, columns) or (features,)."""
        arrays = _arrays(numbers)
        parts = [arrays[path] for path in self._paths]
        parts = [part if part.dtype == bool else part.astype(np.float32) for part in parts]
        parts = [
            conversion.as_planes(part, self.channels == "last" and part.ndim == 3) for part in parts
        ]
        grid = max(parts, key=np.size).shape[1:]
        rest = np.concatenate([[], *(p.ravel() for p in parts if not grid or p.shape[1:] != grid)])
        if not grid or len(rest) > MOST_CONSTANT_PLANES:
            return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
        constants = np.broadcast_to(rest[:, None, None], (len(rest), *grid))
        return np.concatenate([*(part for part in parts if part.shape[1:] == grid), constants])

    def tells_apart(self, decisions: Sequence[Decision]) -> bool:
        """Whether it takes every board, and boards that look alike have as many legal moves."""
        seen: dict[tuple[bytes, int], int] = {}
        with suppress(*FAILURES):
            return all(
                seen.setdefault((self(board).tobytes(), seat), branching) == branching
                for board, seat, branching in decisions
            )
        return False


def choose_encoder(
    game: Any,
    samples: Sequence[Any],
    decisions: Sequence[Decision],
    name: str | None,
    channels: str | None,
) -> Encoder:
    """The named encoder, or else a guess.

    Checkpoints rely on the order of the guesses: the array itself, a usual name, the board's own
    numbers, and only if those fail or miss something, a name that merely sounds like an encoder.
    """
    board = samples[0]
    converters = _converters(game, copied(board))
    likely = [each for each in converters if LIKELY_NAMES.search(each.name)]
    chosen = _named(game, board, name) if name else _usual(converters, board)
    encoders = []
    if chosen is not None:
        with suppress(InputError):
            encoders.append(Encoder(chosen, samples, channels))
    else:
        for converter in [OWN_NUMBERS, *likely]:
            with suppress(*FAILURES):
                encoders.append(Encoder(converter, samples, channels))
    if not encoders:
        names = ", ".join(dict.fromkeys(each.name for each in converters if each.name != name))
        raise InputError(
            f"Cannot turn a {type(board).__name__} into numbers of a fixed shape. Name a method or "
            "function that does, by adding :encoder=NAME to the game."
            + (f" These take only a board: {names}." if names else "")
        )
    encoder = encoders[0]
    if len(encoders) > 1:
        encoder = next((each for each in encoders if each.tells_apart(decisions)), encoder)
    encoder.alternatives = sorted({each.name for each in likely} - {encoder.name})
    return encoder


def _arrays(numbers: Any) -> dict[str, NDArray[Any]]:
    return {path: part for path, part in _parts(numbers) if isinstance(part, np.ndarray)}


def _ends_in_channels(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3 or shape[1] == shape[2]:
        return False
    return shape[0] == shape[1] or shape[2] < shape[0]


def _method(name: str, *args: Any) -> Converter:
    return Converter(name, f"board.{name}()", lambda board: getattr(copied(board), name)(*args))


def _function(name: str, call: Callable[[Any], Any]) -> Converter:
    return Converter(name, f"{name}(board)", lambda board: call(copied(board)))


def _named(game: Any, board: Any, name: str) -> Converter:
    if callable(getattr(board, name, None)):
        return _method(name)
    for owner in (game, inspect.getmodule(type(game))):
        if callable(getattr(owner, name, None)):
            return _function(name, getattr(owner, name))
    raise InputError(f"The encoder {name} is not in the board, the game or the game's file.")


def _usual(converters: list[Converter], board: Any) -> Converter | None:
    if isinstance(board, np.ndarray):
        return OWN_NUMBERS if board.dtype.kind in "biuf" else None
    named = [each for each in converters if USUAL_NAMES.search(each.name) and not each.is_of_file]
    usual = [_method("encode"), _method("astype", float), *named]
    return next((each for each in usual if _gives_numbers(each, board)), None)


def _gives_numbers(converter: Converter, board: Any) -> bool:
    with suppress(*FAILURES):
        return np.asarray(converter.convert(board)).dtype.kind in "biuf"
    return False


def _converters(game: Any, board: Any) -> list[Converter]:
    """Whatever can be called on a board alone: of the game, of the board, and of the file."""
    of_game = [_function(name, call) for name, call in _callables(game, None)]
    of_board = [] if type(board) in PLAIN else [_method(name) for name, _ in _callables(board)]
    of_file = [
        _function(name, call)._replace(is_of_file=True)
        for name, call in _callables(inspect.getmodule(type(game)), None)
        if not inspect.isclass(call)
    ]
    return [each for each in (*of_game, *of_board, *of_file) if each.name not in INTERFACE]


def _callables(owner: Any, *args: Any) -> Iterator[tuple[str, Any]]:
    """The members that take so many arguments."""
    for name in dir(owner):
        with suppress(*FAILURES):
            call = getattr(owner, name)
            if callable(call) and not name.startswith("__"):
                with suppress(ValueError):  # machine code may have no signature
                    inspect.signature(call).bind(*args)
                yield name, call
