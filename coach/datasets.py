"""Sets of stored examples that a user names, and what can be made of them.

Each function holds one shard at a time, and changes none.
"""

import hashlib
import logging
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from arena import gamefile, sgf
from coach.algorithm import Algorithm
from coach.examples import Episodes, Shard, ShardDirectory, Table, Trajectory
from coach.imitation import recorded_trajectories, saved_trajectories
from games import InputError, Rules
from nets.files import TEMPORARY, Damaged, GameInfo

log = logging.getLogger("zerocoach")

GAME_SUFFIXES = (gamefile.SUFFIX, sgf.SUFFIX)

Paths: TypeAlias = Sequence[str | os.PathLike[str]]


class ExampleSet:
    """Reads one shard at a time, and never writes. All must be of one game and one algorithm."""

    def __init__(self, paths: Paths, learner: Algorithm | None = None) -> None:
        """For a `learner`, saved and recorded games become examples of its own kind."""
        if not paths:
            raise InputError("Name a shard, a folder of shards or a run folder.")
        found = {file.resolve(): file for path in paths for file in _files(Path(path))}
        self.files = list(found.values())
        self._learner = learner
        self._saved_files = [file for file in self.files if _is_saved_game(file)]
        self._saved_games: Shard | None = None
        if self._saved_files and learner is None:
            raise InputError(
                f"{self._saved_files[0]} is a saved game. Give it to train --examples."
            )
        if self._saved_files and learner is not None:
            played = saved_trajectories(self._saved_files, learner.rules)
            self._saved_games = _imitation(learner, played)
        first = next(self._whole_ones(), None)
        if first is None:
            raise InputError(f"{paths[0]} holds no finished game to learn from.")
        self.game, self.algorithm = first[1].game, first[1].table.algorithm

    def __iter__(self) -> Iterator[Shard]:
        for file, shard in self._whole_ones():
            shard.game.require_same(self.game, file)
            _require_algorithm(file, shard.table.algorithm, self.algorithm)
            yield shard

    def require(self, rules: Rules, algorithm: str | None) -> None:
        """Read it all once, so that nothing is found wrong after a run has begun."""
        self.game.require(rules, self.files[0])
        _require_algorithm(self.files[0], self.algorithm, algorithm)
        if not sum(len(shard.table) for shard in self):
            raise InputError(f"{self.files[0]} holds no examples.")

    def _whole_ones(self) -> Iterator[tuple[Path, Shard]]:
        if self._saved_games is not None:
            yield self._saved_files[0], self._saved_games
        for file in [file for file in self.files if not _is_saved_game(file)]:
            try:
                if shard := self._fitted(Shard.read(file), file):
                    yield file, shard
            except Damaged as error:
                if self.files == [file]:
                    raise
                self.files.remove(file)
                log.warning("%s It is skipped.", error)

    def _fitted(self, shard: Shard, file: Path) -> Shard | None:
        """`record` keeps whole episodes, of which any algorithm can make its examples."""
        learner, table = self._learner, shard.table
        if learner is None or learner.config.algorithm == table.algorithm:
            return shard
        if not (shard.demonstration and isinstance(table, Episodes)):
            return shard
        shard.game.require(learner.rules, file)
        return _imitation(learner, recorded_trajectories(table))


def _imitation(learner: Algorithm, played: Iterable[Trajectory]) -> Shard | None:
    tables = [learner.examples(trajectory, 0.0) for trajectory in played]  # no value to bootstrap
    if not tables:
        return None
    return Shard(tables[0].join(tables), GameInfo.of(learner.rules), demonstration=True)


def is_held_out(table: Table, share: float, seed: int = 0) -> NDArray[np.bool_]:
    """For each row, whether its game falls into a test set of about this share of the games."""
    mixed = table.game.astype(np.uint64) ^ np.random.default_rng(seed).integers(2**64, dtype="u8")
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed < share * 2.0**64)


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    folders = [path / "borrowed", path / "examples", path]  # of a run, or of plain shards
    found = [file for folder in folders for file in sorted(folder.glob("[!.]*.zlib"))]
    found += [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in GAME_SUFFIXES]
    files = found if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no shards of examples, and no saved games.")
    return files


def _is_saved_game(file: Path) -> bool:
    return file.suffix.lower() in (*GAME_SUFFIXES, ".txt")


def _require_algorithm(file: Path, found: str, wanted: str | None) -> None:
    if found != wanted:
        raise InputError(f"{file} holds examples for {found}, not for {wanted}.")


@dataclass(frozen=True)
class Summary:
    game: str
    algorithm: str
    shards: int
    games: int
    examples: int
    repeated: int  # examples whose observation an earlier one has too
    stored_bytes: int
    unpacked_bytes: int

    @property
    def compression(self) -> float:
        return self.unpacked_bytes / self.stored_bytes


def summarise(examples: ExampleSet) -> Summary:
    """It keeps eight bytes for each example."""
    digests, games, unpacked = bytearray(), set(), 0
    for table in (shard.table for shard in examples):
        for view in table.observation:
            digests += hashlib.blake2b(view.astype(np.float32).tobytes(), digest_size=8).digest()
        games.update(np.unique(table.game).tolist())
        unpacked += table.nbytes
    count, distinct = len(digests) // 8, len(np.unique(np.frombuffer(digests, np.uint64)))
    stored = sum(file.stat().st_size for file in examples.files)
    sizes = len(examples.files), len(games), count, count - distinct, stored, unpacked
    return Summary(examples.game.name, examples.algorithm, *sizes)


def merge(shards: Iterable[Shard], out: Path) -> int:
    """Write shards into one new folder. Returns the number of examples."""
    with _new(out) as folder:
        for shard in shards:
            ShardDirectory(folder).add(shard)
        return ShardDirectory(folder).total


def split(examples: ExampleSet, out: Path, test_share: float, seed: int) -> dict[str, int]:
    """Into the folders `train` and `test`, by game."""
    with _new(out) as folder:
        shelves = {name: ShardDirectory(folder / name) for name in ("train", "test")}
        for shard in examples:
            is_test = is_held_out(shard.table, test_share, seed)
            for name, rows in (("train", ~is_test), ("test", is_test)):
                if rows.any():
                    shelves[name].add(replace(shard, table=shard.table.where(rows)))
        counts = {name: shelf.total for name, shelf in shelves.items()}
        if not all(counts.values()):
            raise InputError(f"There are too few games to give each set one at {test_share:g}.")
        return counts


def binarized(shard: Shard) -> Shard:
    """With all of each policy's weight on its likeliest move, or on the first of those."""
    table = shard.table
    rows = np.arange(len(table)).repeat(table.move_count)
    likeliest_first = np.lexsort((-table.policy, rows))
    policy = np.zeros_like(table.policy)
    policy[likeliest_first[table.first_moves()[:-1][table.move_count > 0]]] = 1
    return replace(shard, table=replace(table, policy=policy))


def export(examples: ExampleSet, out: Path) -> int:
    """One `.npz` with a row per example in every array. It takes a pass for each array."""
    actions, total, layouts = examples.game.actions, 0, dict[str, tuple[Any, tuple[int, ...]]]()
    for shard in examples:
        total += len(shard.table)
        for name, array in _dense(shard.table.newest(1), actions).items():
            dtype = np.result_type(array.dtype, layouts.get(name, [array.dtype])[0])
            layouts[name] = dtype, array.shape[1:]
    with (
        _new(out) as path,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as npz,
    ):
        for name, (dtype, shape) in layouts.items():
            header = {"descr": dtype.str, "fortran_order": False, "shape": (total, *shape)}
            with npz.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_2_0(member, header)
                for table in (shard.table for shard in examples):
                    is_by_move = name in ("legal", "policy")
                    array = _dense(table, actions)[name] if is_by_move else getattr(table, name)
                    member.write(array.astype(dtype).tobytes())
    return total


def _dense(table: Table, actions: int) -> dict[str, Any]:
    places = np.arange(len(table)).repeat(table.move_count), table.moves
    legal, policy = (np.zeros((len(table), actions), dtype) for dtype in (bool, np.float32))
    legal[places], policy[places] = True, table.policy
    rest = {name: column for name, column in table.columns().items() if name[:5] != "moves"}
    del rest["move_count"]
    return rest | {"legal": legal, "policy": policy}


@contextmanager
def _new(out: Path) -> Iterator[Path]:
    """A place to write a file or a folder, which gets its name only once it is whole."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} exists already. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.{os.getpid()}{TEMPORARY}")
    try:
        yield partial
        if out.is_dir():
            out.rmdir()
        partial.replace(out)
    finally:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)
