"""Foreign tensors and move names, in the forms that our networks and commands take.

The rules never depend on the games seen, since checkpoints rely on them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.layout import Layout

WIDEST = 32  # a longer side is a list of features, not a board
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def as_planes(tensor: NDArray[Any], channels_last: bool = False) -> NDArray[Any]:
    """(planes, rows, columns) if the tensor looks like a board, and otherwise flat."""
    if channels_last:
        tensor = np.moveaxis(tensor, -1, 0)
    if tensor.ndim < 2 or not all(2 <= side <= WIDEST for side in tensor.shape[-2:]):
        return tensor.ravel()
    if tensor.ndim == 2 and tensor.dtype != bool:  # the sign usually tells the sides apart
        return np.stack([np.maximum(tensor, 0), np.maximum(-tensor, 0)])
    return tensor.reshape(-1, *tensor.shape[-2:])


def observation(tensor: NDArray[Any], seat: int, players: int) -> NDArray[np.float32]:
    """Planes or features with large values tamed, and one more for each seat, lit for the mover."""
    size = np.abs(tensor)
    if size.max(initial=0) > 1:  # 1 stays 1, and 2,048 becomes 12
        tensor = np.where(size > 1, np.sign(tensor) * (1 + np.log2(np.maximum(size, 1))), tensor)
    seats = np.zeros((players, *tensor.shape[1:]), np.float32)
    seats[seat] = 1
    return np.concatenate([tensor, seats], dtype=np.float32)


def layout_for(shape: tuple[int, ...], actions: int) -> Layout | None:
    """A grid, if there is one move for each cell and at most one more."""
    fits = len(shape) == 3 and actions - shape[1] * shape[2] in (0, 1)
    return Layout(shape[1], shape[2]) if fits else None


def move_names(moves: Iterable[int], describe: Callable[[int], object]) -> dict[int, str]:
    words = {move: "_".join(plain(str(describe(move))).split()) for move in moves}
    uses = Counter(words.values())
    return {
        move: word if word and uses[word] == 1 else f"{word}#{move}" for move, word in words.items()
    }


def plain(text: str) -> str:
    """Text without a terminal's colours."""
    return _COLOUR.sub("", text).rstrip()
