"""A table as a file: one zlib stream, round an `.npz` of its columns and a JSON header."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from coach.data.tables import BY_MOVE, TRUNCATED, Episodes, Examples, Table
from games import InputError
from nets.files import Damaged, GameInfo, refuse_newer

VERSION = 1
MOST_BYTES = 2**32  # unpacked
KINDS: dict[str, type[Table]] = {kind.algorithm: kind for kind in (Examples, Episodes)}


@dataclass(frozen=True)
class Shard:
    table: Table
    game: GameInfo
    demonstration: bool = False  # a person played it

    def pack(self, level: int = 6) -> bytes:
        header = {"version": VERSION, "algorithm": self.table.algorithm, "game": asdict(self.game)}
        text = json.dumps(header | {"demonstration": self.demonstration}).encode()
        if self.table.nbytes > 0.99 * MOST_BYTES:
            raise InputError("A shard holds up to 4 GB. Lower --selfplay.examples.")
        buffer, columns = io.BytesIO(), self.table.columns()
        np.savez(buffer, allow_pickle=False, header=np.frombuffer(text, np.uint8), **columns)
        return zlib.compress(buffer.getvalue(), level)

    @classmethod
    def read(cls, path: Path) -> "Shard":
        return cls.unpack(path.read_bytes(), path)

    @classmethod
    def unpack(cls, data: bytes, path: Path = Path("a shard")) -> "Shard":
        try:
            arrays = _arrays(data, path)
            header = json.loads(arrays["header"].tobytes())
            refuse_newer(path, header["version"], VERSION)
            kind, game = KINDS[header["algorithm"]], GameInfo(**header["game"])
            table = kind(*(arrays[field.name] for field in fields(kind)))
            if _is_sound(table, game):
                return cls(table, game, bool(header["demonstration"]))
        except InputError:
            raise
        except Exception as error:
            raise Damaged(f"{path} is damaged, or is not a shard of examples.") from error
        raise Damaged(f"{path} is damaged: its columns do not fit together.")


def _arrays(data: bytes, path: Path) -> dict[str, Any]:
    stream = zlib.decompressobj()
    unpacked = stream.decompress(data, MOST_BYTES)
    if len(unpacked) == MOST_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of 4 GB.")
    with zipfile.ZipFile(io.BytesIO(unpacked)) as archive:
        if not stream.eof or any(member.compress_type for member in archive.infolist()):
            raise ValueError("cut short, or compressed twice")
    with np.load(io.BytesIO(unpacked), allow_pickle=False) as stored:
        return dict(stored)


def _is_sound(table: Table, game: GameInfo) -> bool:
    """Whether it can be trained on, whoever wrote it."""
    for name, column in table.columns().items():
        by_seat = name in ("search_value", "result", "value_target", "reward")
        rows = table.move_count.sum() if name in BY_MOVE else len(table)
        rest = game.observation_shape if name == "observation" else [game.players] * by_seat
        kinds = "uf" if name == "observation" else "f" if by_seat or name == "policy" else "i"
        if column.shape != (rows, *rest) or column.dtype.kind not in kinds:
            return False
        if column.dtype.kind == "f" and not np.isfinite(column).all():
            return False
    ranges: list[tuple[Any, int, int]] = [
        (table.mover, 0, game.players),
        (table.moves, 0, game.actions),
    ]
    is_last = np.zeros(len(table), bool)
    if isinstance(table, Episodes):
        ranges.append((table.move, TRUNCATED, game.actions))
        is_last = np.append(np.diff(table.game) != 0, True)[: len(table)]
        if not np.array_equal(table.move < 0, is_last):
            return False
    has_moves = np.array_equal(table.move_count <= 0, is_last)
    return has_moves and all(((low <= c) & (c < high)).all() for c, low, high in ranges)
