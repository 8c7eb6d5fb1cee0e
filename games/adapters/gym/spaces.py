"""An environment's spaces as a network sees them: a table of actions, and a stack of frames."""

import itertools
import math
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from PIL import Image

from games.errors import InputError

MOST_ACTIONS = 1024
FEW_INTEGERS = 32
MASK_KEYS = ["action_mask", "action_masks"]
USUAL_SIDE = 64
PLAIN = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary

_display_lock = threading.Lock()


class ActionTable:
    """Every combination of the choices for each number in an action."""

    def __init__(
        self, space: Any, bins: int, seed: int | None, bound: float | None, whole: bool = False
    ) -> None:
        """With `whole`, a number of a Box that can be only a few integers takes them all."""
        self.space = space
        self._whole = whole
        self._bound = bound
        # This generator's stream is frozen, so a stored model finds its table again.
        self._rng = None if seed is None else np.random.RandomState(seed)
        self.has_bins = False
        choices = list(self._choices(space, bins))
        self._sizes = [len(each) for each in choices]
        if (count := math.prod(self._sizes)) > MOST_ACTIONS:
            raise InputError(
                f"its actions, {space}, make a table of {count:,}, and the limit is "
                f"{MOST_ACTIONS:,}. {self._advice(bins)}"
            )
        self.table = [list(row) for row in itertools.product(*choices)]
        self._all = np.arange(count)

    def action(self, move: int) -> Any:
        """A new object each time, in the space's own shape and dtype."""
        return _assembled(self.space, iter(self.table[move]))

    def name(self, move: int) -> str:
        return ",".join(f"{number:g}" for number in self.table[move])

    def allowed(self, mask: Any, is_joined: bool = False) -> NDArray[np.int64]:
        """The moves that a mask leaves. It has an entry for each move, or a part for each number.

        The parts may be joined end to end. `is_joined` says so where the length fits both forms.
        """
        if mask is None:
            return self._all
        if isinstance(mask, Mapping) and isinstance(self.space, spaces.Dict):
            mask = [mask[key] for key in self.space]
        is_split = isinstance(mask, tuple | list) and [*map(np.shape, mask)] == [
            (size,) for size in self._sizes
        ]
        if not is_split:
            mask = np.ravel(mask)
            is_split = len(mask) == sum(self._sizes) and (is_joined or len(mask) != len(self._all))
            mask = np.split(mask, np.cumsum(self._sizes)[:-1]) if is_split else mask
        if is_split:
            mask = [all(parts) for parts in itertools.product(*mask)]
        if len(mask) != len(self._all) or not np.any(mask):
            raise ValueError(
                f"the action mask must allow some of {len(self._all)} actions, and is {mask}. "
                "To ignore it, add :mask_key=off"
            )
        return np.flatnonzero(mask)

    def _advice(self, bins: int) -> str:
        def fits(fewer: int) -> bool:
            return math.prod(map(len, self._choices(self.space, fewer))) <= MOST_ACTIONS

        self._rng = None  # even bins are the most that there can be
        if most := max(itertools.takewhile(fits, range(2, bins)), default=0):
            return f"For a Box, use fewer bins: the most that fit are :bins={most}."
        none_fits = "No number of bins fits. " if self.has_bins else ""
        return f"{none_fits}Wrap the environment so that it takes fewer actions at each step."

    def _choices(self, space: Any, bins: int) -> Iterator[Sequence[float]]:
        if isinstance(space, spaces.Discrete):
            yield range(int(space.start), int(space.start + space.n))
        elif isinstance(space, spaces.MultiDiscrete):
            for start, count in zip(space.start.flat, space.nvec.flat, strict=True):
                yield range(int(start), int(start) + int(count))
        elif isinstance(space, spaces.MultiBinary):
            yield from [range(2)] * math.prod(space.shape)
        elif isinstance(space, spaces.Box):
            for low, high in zip(space.low.flat, space.high.flat, strict=True):
                yield self._cut(float(low), float(high), space.dtype, bins)
        elif isinstance(space, spaces.Tuple | spaces.Dict):
            for part in space.values() if isinstance(space, spaces.Dict) else space:
                yield from self._choices(part, bins)
        else:
            raise InputError(
                f"the action space {space} is not supported. Wrap the environment so that it takes "
                "Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict actions."
            )

    def _cut(self, low: float, high: float, dtype: Any, bins: int) -> list[float]:
        if self._bound:
            low, high = np.clip([-self._bound, self._bound], low, high)
        if not math.isfinite(high - low):
            raise InputError(
                "its actions have no bounds to cut into bins. Give one, as in :bound=1."
            )
        is_whole = np.dtype(dtype).kind in "iu"
        if is_whole and self._whole and high - low < FEW_INTEGERS:
            return list(range(math.ceil(low), math.floor(high) + 1))
        self.has_bins = True
        if self._rng is None:
            points = np.linspace(low, high, bins).round(0 if is_whole else 9).clip(low, high)
        else:
            points = self._rng.uniform(low, high + is_whole, bins)
            points = np.floor(points) if is_whole else points
        return list(np.unique(points.astype(dtype)).tolist())


def rendered(env: Any) -> NDArray[np.uint8]:
    """A frame, drawn on any thread.

    Many environments start pygame's display to draw off screen, and macOS aborts if a real one is
    started off the main thread. So one without a screen is started first.
    """
    with _display_lock:
        if "pygame" in sys.modules or find_spec("pygame"):
            os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
            import pygame

            if not pygame.display.get_init():
                given = os.environ.get("SDL_VIDEODRIVER")
                os.environ["SDL_VIDEODRIVER"] = given or "dummy"
                pygame.display.init()
                if given is None:  # a window, here or in another process, wants a real one
                    del os.environ["SDL_VIDEODRIVER"]
    return np.asarray(env.render(), np.uint8)


def _look_up(holder: Any, key: str) -> Any:
    """The value of a key in a dict, or in a dict inside it."""
    if not isinstance(holder, Mapping):
        return None
    if key in holder:
        return holder[key]
    inner = (_look_up(part, key) for part in holder.values())
    return next((found for found in inner if found is not None), None)


def _assembled(space: Any, numbers: Iterator[float]) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(next(numbers))
    if isinstance(space, spaces.Tuple):
        return tuple(_assembled(part, numbers) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: _assembled(part, numbers) for key, part in space.items()}
    return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)


class MaskSource:
    """Where an environment says which actions are allowed: in `info`, in a dict observation, or
    by a method.
    """

    def __init__(self, key: str | None) -> None:
        """`key` is the mask's name, None for any usual one, or "off" for no mask."""
        self._keys = MASK_KEYS if key is None else [] if key == "off" else [key]
        self.found = ""  # in words, once a mask has been seen

    def moves(
        self, table: ActionTable, env: Any, observation: Any, info: Mapping[str, Any]
    ) -> NDArray[np.int64]:
        for key in self._keys:
            for where, holder in (("info", info), ("observation", observation)):
                if (mask := _look_up(holder, key)) is not None:
                    self.found = f'{where}["{key}"]'
                    return table.allowed(mask)
        for key in self._keys:
            if env.has_wrapper_attr(key) and callable(method := env.get_wrapper_attr(key)):
                self.found = f"{key}()"
                return table.allowed(method(), is_joined=True)
        return table.allowed(None)


class FrameStack:
    """A frame is (numbers,) or, for a picture, (channels, rows, columns) from 0 to 255."""

    def __init__(self, env: Any, side: int | None, frames: int, view: str | None) -> None:
        self.space = env.observation_space
        self.frames = frames
        self._side = side
        has_picture = _is_picture(self.space) and view != "numbers"
        self._renders = view == "render" or (side is not None and not has_picture)
        self._is_picture = self._renders or has_picture
        if self._renders and env.render_mode != "rgb_array":
            raise InputError("it draws no frames, since rgb_array is not among its render modes.")
        if not self._is_picture and not _is_plain(self.space):
            raise InputError(
                f"the observation space {self.space} is not supported. Wrap the environment so "
                "that it gives Box, Discrete, MultiDiscrete, MultiBinary, Tuple or Dict ones."
            )

    def look(self, env: Any, observation: Any, before: NDArray[Any] | None) -> NDArray[Any]:
        """The stack after a step, oldest frame first. At the start all frames are alike."""
        if self._is_picture:
            frame = self._picture(rendered(env) if self._renders else self._bytes(observation))
        else:
            frame = np.array(spaces.flatten(self.space, observation), np.float32)
            if not np.isfinite(frame).all():
                raise ValueError(f"the observation is not finite: {observation}")
        if self.frames == 1:
            return frame
        earlier = [frame] * (self.frames - 1) if before is None else [before[len(frame) :]]
        return np.concatenate([*earlier, frame])

    def notes(self) -> list[str]:
        """What was guessed about the observations."""
        if self._renders or not self._is_picture:
            return []
        is_shrunk = not self._side and sorted(self.space.shape)[-1] > USUAL_SIDE
        shrunk = f", and shrunk to {USUAL_SIDE} x {USUAL_SIDE}" if is_shrunk else ""
        options = "view=numbers, pixels=SIDE" if is_shrunk else "view=numbers"
        return [f"Observations are taken for pictures{shrunk}. To overrule: {options}."]

    def _bytes(self, observation: Any) -> NDArray[np.uint8]:
        low, high = float(self.space.low.min()), float(self.space.high.max())
        picture: NDArray[np.uint8] = (
            ((np.clip(observation, low, high) - low) * (255 / (high - low)))
            .round()
            .astype(np.uint8)
        )
        return picture if picture.ndim == 2 or picture.shape[2] <= 4 else picture.transpose(1, 2, 0)

    def _picture(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From (rows, columns) or (rows, columns, channels)."""
        channels = np.atleast_3d(picture).transpose(2, 0, 1)
        side = self._side or (USUAL_SIDE if max(picture.shape[:2]) > USUAL_SIDE else None)
        if side is None:
            return channels.copy()
        images = (Image.fromarray(np.ascontiguousarray(channel)) for channel in channels)
        return np.stack([np.asarray(i.resize((side, side), Image.Resampling.BOX)) for i in images])


def _is_picture(space: Any) -> bool:
    """A Box in a picture's range with up to four channels, first or last, or a grid of bytes."""
    if not isinstance(space, spaces.Box) or np.any(space.high != space.high.max()):
        return False
    if (space.low.min(), space.high.max()) not in ((0, 255), (0, 1), (-1, 1)):
        return False
    shape = space.shape
    if len(shape) == 3:
        channels, *sides = shape[::-1] if shape[2] <= 4 else shape
        return channels <= 4 < min(sides)
    return len(shape) == 2 and min(shape) > 4 and space.dtype == np.uint8


def _is_plain(space: Any) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(map(_is_plain, space.values() if isinstance(space, spaces.Dict) else space))
    return isinstance(space, PLAIN)
