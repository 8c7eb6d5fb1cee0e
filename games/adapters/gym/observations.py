"""What the network sees of an environment: its last few frames, as numbers or as pictures."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from PIL import Image

from games.errors import InputError

USUAL_SIDE = 64
PLAIN = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


class FrameStack:
    """A frame is (numbers,) or, for a picture, (channels, rows, columns) from 0 to 255."""

    def __init__(self, env: Any, side: int | None, frames: int, view: str | None) -> None:
        self.space, self.frames, self._side = env.observation_space, frames, side
        has_picture = _is_picture(self.space)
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
            frame = self._picture(env.render() if self._renders else self._bytes(observation))
        else:
            frame = np.array(spaces.flatten(self.space, observation), np.float32)
            if not np.isfinite(frame).all():
                raise ValueError(f"the observation is not finite: {observation}")
        if self.frames == 1:
            return frame
        earlier = [frame] * (self.frames - 1) if before is None else [before[len(frame) :]]
        return np.concatenate([*earlier, frame])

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
