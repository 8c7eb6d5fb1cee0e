"""Boards of any type: how to copy one, tell it from another, and show it to a network."""

import copy
import inspect
import pickle
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.adapters import conversion
from games.errors import InputError

ENCODER_NAMES = re.compile(r"encod|tensor|planes|features|to_?(numpy|array)", re.IGNORECASE)
MOST_CONSTANT_PLANES = 16


def copied(board: Any) -> Any:
    plain = type(board) is np.ndarray and not board.dtype.hasobject
    return board.copy() if plain else copy.deepcopy(board)


def key(board: Any) -> Hashable:
    """Equal for equal boards. The game's own `stringRepresentation` is often broken."""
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
    """Turns boards into planes or features, in a way chosen from samples."""

    def __init__(self, game: Any, samples: Sequence[Any], name: str | None, channels: str | None):
        self.how, self._convert = _converter(game, samples[0], name)
        shapes = [
            {path: part.shape for path, part in self._arrays(board).items()} for board in samples
        ]
        # Parts that grow, such as a list of the moves so far, are left out.
        self._paths = [
            path
            for path, shape in shapes[0].items()
            if 0 not in shape and all(other.get(path) == shape for other in shapes)
        ]
        if not self._paths:
            raise InputError(
                f"Cannot turn a {type(samples[0]).__name__} into numbers of a fixed shape. Name "
                "a method or function that does, by adding :encoder=NAME to the game."
            )
        largest = max((shapes[0][path] for path in self._paths), key=np.prod)
        self._channels_last = channels == "last" if channels else _ends_in_channels(largest)

    def __call__(self, board: Any) -> NDArray[Any]:
        arrays = self._arrays(board)
        parts = [arrays[path] for path in self._paths]
        parts = [part if part.dtype == bool else part.astype(np.float32) for part in parts]
        parts = [
            conversion.as_planes(part, self._channels_last and part.ndim == 3) for part in parts
        ]
        grid = max(parts, key=np.size).shape[1:]
        rest = np.concatenate([[], *(p.ravel() for p in parts if not grid or p.shape[1:] != grid)])
        if not grid or len(rest) > MOST_CONSTANT_PLANES:
            return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
        constants = np.broadcast_to(rest[:, None, None], (len(rest), *grid))
        return np.concatenate([*(part for part in parts if part.shape[1:] == grid), constants])

    def _arrays(self, board: Any) -> dict[str, NDArray[Any]]:
        parts = _parts(self._convert(board))
        return {path: part for path, part in parts if isinstance(part, np.ndarray)}


def _ends_in_channels(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3 or shape[1] == shape[2]:
        return False
    return shape[0] == shape[1] or shape[2] < shape[0]


def _converter(game: Any, board: Any, name: str | None) -> tuple[str, Callable[[Any], Any]]:
    """What gives a board's numbers, in words and as a function."""

    def method(name: str, *args: Any) -> Callable[[Any], Any]:
        return lambda board: getattr(copied(board), name)(*args)

    def function(call: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda board: call(copied(board))

    if name is not None:
        if callable(getattr(board, name, None)):
            return f"board.{name}()", method(name)
        for owner in (game, inspect.getmodule(type(game))):
            if callable(getattr(owner, name, None)):
                return f"{name}(board)", function(getattr(owner, name))
        raise InputError(f"The encoder {name} is not in the board, the game or the game's file.")
    if not isinstance(board, np.ndarray):
        guesses = [
            ("board.encode()", method("encode")),
            ("board.astype()", method("astype", float)),
        ]
        for found in filter(ENCODER_NAMES.search, dir(game)):
            guesses.append((f"{found}(board)", function(getattr(game, found))))
        guesses += [(f"board.{n}()", method(n)) for n in filter(ENCODER_NAMES.search, dir(board))]
        for how, convert in guesses:
            with suppress(Exception):
                if np.asarray(convert(board)).dtype.kind in "biuf":
                    return how, convert
    return "the numbers in the board", lambda board: board
