"""Sets of stored examples that a user names: shards, folders of them, and run folders."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from coach.data.shards import Shard
from coach.data.tables import Table
from games import InputError, Rules
from nets.files import Damaged

log = logging.getLogger("zerocoach")

Paths: TypeAlias = Sequence[str | os.PathLike[str]]


class ExampleSet:
    """Reads one shard at a time, and never writes. All must be of one game and one algorithm."""

    def __init__(self, paths: Paths) -> None:
        if not paths:
            raise InputError("Name a shard, a folder of shards or a run folder.")
        found = {file.resolve(): file for path in paths for file in _files(Path(path))}
        self.files = list(found.values())
        first = next(self._whole_ones())[1]
        self.game, self.algorithm = first.game, first.table.algorithm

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
        for file in list(self.files):
            try:
                yield file, Shard.read(file)
            except Damaged as error:
                if self.files == [file]:
                    raise
                self.files.remove(file)
                log.warning("%s It is skipped.", error)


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
    files = found if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no shards of examples.")
    return files


def _require_algorithm(file: Path, found: str, wanted: str | None) -> None:
    if found != wanted:
        raise InputError(f"{file} holds examples for {found}, not for {wanted}.")
