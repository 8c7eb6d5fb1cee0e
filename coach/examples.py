"""What self-play leaves behind: a trajectory, then a table of examples, then a zlib shard."""

import io
import json
import logging
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from games import InputError
from games.rules import Copy
from nets.files import Damaged, GameInfo, refuse_newer, set_aside, write_whole

BY_MOVE = ("moves", "policy")  # these columns have a row per legal move; the rest, per position
TERMINATED, TRUNCATED = -1, -2  # in place of a move, on an episode's last row

VERSION = 1
MOST_BYTES = 2**32  # unpacked


log = logging.getLogger("zerocoach")

NAME = re.compile(r"(?P<number>\d+)-(?P<rows>\d+)\.zlib(\.damaged)?")


@dataclass(frozen=True)
class Trajectory:
    """One game of T searched moves, as flat arrays. Values and payments are by seat."""

    game: int  # a random name
    network: int  # the iteration of the champion that finished it
    observation: NDArray[np.float32]  # (T + 1, ...) before each move, then at the end if it has one
    mover: NDArray[np.int16]  # (T + 1,)
    ply: NDArray[np.int32]  # (T + 1,) which counts the moves of chance too
    paid: NDArray[np.float64]  # (plies + 1, players) the totals so far, from the first move on
    move: NDArray[np.int32]  # (T,) the one played
    search_value: NDArray[np.float64]  # (T, players) the return still to come
    is_proven: NDArray[np.bool_]  # (T,) that value is exact
    is_exploratory: NDArray[np.bool_]  # (T,) the move was not the search's choice
    is_example: NDArray[np.bool_]  # (T,) it had a full search
    move_count: NDArray[np.int32]  # (T,) of legal moves
    moves: NDArray[np.int32]  # (all legal moves,)
    policy: NDArray[np.float64]  # the search's, for each of those
    final_value: NDArray[np.float64] | None  # (players,) still to come, if it was truncated
    copies: list[tuple[int, Copy]]  # of some moves' positions, by an adapted game's own symmetries

    def __len__(self) -> int:
        return len(self.move)

    def rewards(self, discount: float) -> NDArray[np.float64]:
        """(T, players) what is paid from each move to the next, discounted for each ply between."""
        starts = self.ply[:-1] - self.ply[0]
        plies_later = np.arange(len(self.paid) - 1) - starts.repeat(np.diff(self.ply))
        payments = np.diff(self.paid, axis=0) * (discount**plies_later)[:, None]
        return np.asarray(np.add.reduceat(payments, starts))

    def shared_columns(self) -> dict[str, NDArray[Any]]:
        """Those that every `Table` has, with a row for each move."""
        return {
            "observation": compact(self.observation[:-1]),
            "mover": self.mover[:-1],
            "game": np.full(len(self), self.game, np.int64),
            "network": np.full(len(self), self.network, np.int32),
            "search_value": self.search_value.astype(np.float32),
            "move_count": self.move_count,
            "moves": self.moves,
            "policy": self.policy.astype(np.float16),
        }


@dataclass(frozen=True)
class Table:
    """Positions, with those of one game together. Values are by seat, and are still to come."""

    algorithm: ClassVar[str]
    observation: NDArray[Any]  # (rows, ...) uint8 where that loses nothing, else float32
    mover: NDArray[np.int16]
    game: NDArray[np.int64]  # the same number for all rows of one game
    network: NDArray[np.int32]  # the iteration of the champion that finished that game
    search_value: NDArray[np.float32]  # (rows, players)
    move_count: NDArray[np.int32]
    moves: NDArray[np.int32]  # (legal moves of all rows,)
    policy: NDArray[np.float16]  # the search's, for each of those

    def __len__(self) -> int:
        return len(self.mover)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns().values())

    def first_moves(self) -> NDArray[np.int64]:
        """(rows + 1,) where each row's moves begin, and then where the last ones end."""
        return np.concatenate([[0], self.move_count.cumsum(dtype=np.int64)])

    def padded_policies(
        self, first_moves: NDArray[np.int64], rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.float32]]:
        """Moves, which of them are not padding, and their policy: (*rows.shape, most moves)."""
        counts = self.move_count[rows][..., None]
        columns = np.arange(counts.max())
        legal = columns < counts
        places = (first_moves[rows][..., None] + columns) * legal
        return self.moves[places], legal, self.policy[places].astype(np.float32) * legal

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def newest(self, count: int) -> Self:
        first = max(len(self) - count, 0)
        return self._cut(slice(first, None), slice(self.move_count[:first].sum(), None))

    def views(self) -> list[bytes]:
        """Each row's observation, in a form that can be compared and hashed."""
        flat = np.ascontiguousarray(self.observation).reshape(len(self), -1)
        return list(flat.view(f"V{flat[0].nbytes}").ravel().tolist())

    def where(self, wanted: NDArray[np.bool_]) -> Self:
        return self._cut(wanted, wanted.repeat(self.move_count))

    def games(self) -> list[Self]:
        """Each game alone, as a copy, so that keeping one does not keep them all."""
        rows = np.concatenate([[0], np.flatnonzero(np.diff(self.game)) + 1, [len(self)]])
        moves = self.first_moves()[rows]
        spans = zip(map(np.arange, rows, rows[1:]), map(np.arange, moves, moves[1:]), strict=True)
        return [self._cut(*span) for span in spans if len(self)]

    def _cut(self, rows: Any, moves: Any) -> Self:
        columns = self.columns().items()
        return type(self)(*(column[moves if name in BY_MOVE else rows] for name, column in columns))


@dataclass(frozen=True)
class Examples(Table):
    algorithm = "alphazero"
    ply: NDArray[np.int32]
    result: NDArray[np.float32]  # (rows, players) of the whole game
    value_target: NDArray[np.float32]  # (rows, players)


@dataclass(frozen=True)
class Episodes(Table):
    """An episode of T moves has T + 1 rows. The last has no legal moves."""

    algorithm = "muzero"
    move: NDArray[np.int32]  # the one played, or TERMINATED or TRUNCATED
    reward: NDArray[np.float32]  # (rows, players) paid after that move


KINDS: dict[str, type[Table]] = {kind.algorithm: kind for kind in (Examples, Episodes)}


def compact(observations: NDArray[np.float32]) -> NDArray[Any]:
    small = observations.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, observations) else observations


@dataclass(frozen=True)
class Shard:
    """A table as a file: one zlib stream, round an `.npz` of its columns and a JSON header."""

    table: Table
    game: GameInfo
    demonstration: bool = False  # a person played it

    def pack(self, level: int = 6) -> bytes:
        header = {"version": VERSION, "algorithm": self.table.algorithm, "game": asdict(self.game)}
        text = json.dumps(header | {"demonstration": self.demonstration}).encode()
        if self.table.nbytes > 0.99 * MOST_BYTES:
            raise InputError("A shard holds up to 4 GB. Lower --selfplay.examples.")
        stream, columns = _Deflating(level), self.table.columns()
        np.savez(stream, allow_pickle=False, header=np.frombuffer(text, np.uint8), **columns)
        return stream.finish()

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


class _Deflating(io.RawIOBase):
    """Compresses what is written to it at once, so that a large table is not held twice."""

    def __init__(self, level: int) -> None:
        self._compressor = zlib.compressobj(level)
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(self._compressor.compress(data))
        return memoryview(data).nbytes

    def finish(self) -> bytes:
        return b"".join([*self._parts, self._compressor.flush()])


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


class ShardDirectory:
    """Shards, named by their order and their count of rows.

    One that was set aside keeps its place, so that numbers and counts go on.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def total(self) -> int:
        """Rows ever added."""
        return sum(rows for _, rows, _ in self._entries())

    def add(self, shard: Shard, level: int = 6) -> Path:
        number = max((number for number, _, _ in self._entries()), default=0) + 1
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{number:06}-{len(shard.table)}.zlib"
        write_whole(path, shard.pack(level))
        return path

    def newest_first(self, since: int = 0, until: float = math.inf) -> Iterator[Shard]:
        """Those that begin from the row `since` on, and before the row `until`."""
        return _readable(reversed(self._paths(since, until)))

    def oldest_first(self, since: int = 0) -> Iterator[Shard]:
        return _readable(self._paths(since, math.inf))

    def _paths(self, since: int, until: float) -> list[Path]:
        paths = []
        before = 0
        for _, rows, path in self._entries():
            if since <= before < until:
                paths.append(path)
            before += rows
        return paths

    def _entries(self) -> list[tuple[int, int, Path]]:
        found = [(NAME.fullmatch(path.name), path) for path in self.folder.glob("*")]
        return sorted((int(m["number"]), int(m["rows"]), path) for m, path in found if m)


def _readable(paths: Iterable[Path]) -> Iterator[Shard]:
    for path in (path for path in paths if path.suffix == ".zlib"):
        try:
            yield Shard.read(path)
        except Damaged as error:
            aside = set_aside(path, "damaged")
            log.warning("%s It is set aside as %s, and skipped.", error, aside.name)
