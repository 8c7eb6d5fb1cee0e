"""Training examples as columns, and as the bytes of a shard."""

import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import InputError
from nets.files import refuse_newer

VERSION = 1
BY_MOVE = ("moves", "policy")  # these columns have a row per legal move; the rest, per example


@dataclass(frozen=True)
class Examples:
    """Values are by seat, and count what is still to come; only `result` is the whole game's."""

    observation: NDArray[Any]  # (examples, ...) uint8 where that loses nothing, else float32
    mover: NDArray[np.int16]
    ply: NDArray[np.int32]
    game: NDArray[np.int64]  # the same number for all examples of one game
    result: NDArray[np.float32]  # (examples, players)
    search_value: NDArray[np.float32]  # (examples, players)
    value_target: NDArray[np.float32]  # (examples, players)
    move_count: NDArray[np.int32]
    moves: NDArray[np.int32]  # (legal moves of all examples,)
    policy: NDArray[np.float16]  # the search's, for each of those

    def __len__(self) -> int:
        return len(self.mover)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns().values())

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def newest(self, count: int) -> "Examples":
        first = max(len(self) - count, 0)
        first_move = int(self.move_count[:first].sum())
        columns = self.columns().items()
        return Examples(
            *(rows[first_move if name in BY_MOVE else first :] for name, rows in columns)
        )

    def pack(self, about: dict[str, Any], level: int) -> bytes:
        """A shard: one zlib stream, which holds an `.npz` of the columns and a JSON header."""
        header = json.dumps({"version": VERSION, **about}).encode()
        buffer = io.BytesIO()
        np.savez(
            buffer, allow_pickle=False, header=np.frombuffer(header, np.uint8), **self.columns()
        )
        return zlib.compress(buffer.getvalue(), level)

    @classmethod
    def read(cls, path: Path) -> "Examples":
        data = path.read_bytes()
        try:
            with np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False) as stored:
                refuse_newer(path, json.loads(stored["header"].tobytes())["version"], VERSION)
                return cls(*(stored[field.name] for field in fields(cls)))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{path} is damaged, or is not a shard of examples.") from error


def compact(observations: NDArray[np.float32]) -> NDArray[Any]:
    small = observations.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, observations) else observations
