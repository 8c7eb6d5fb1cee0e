"""A folder of shards, which are named by their order and their count of rows."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from coach.data.shards import Shard
from nets.files import Damaged, write_whole

log = logging.getLogger("zerocoach")

NAME = re.compile(r"(?P<number>\d+)-(?P<rows>\d+)\.zlib(\.damaged)?")


class ShardDirectory:
    """A shard that was set aside keeps its place, so that numbers and counts go on."""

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

    def newest_first(self) -> Iterator[Shard]:
        return _readable(path for _, _, path in reversed(self._entries()))

    def oldest_first(self) -> Iterator[tuple[int, Shard]]:
        """Each with the number of rows before it."""
        before = 0
        for _, rows, path in self._entries():
            yield from ((before, shard) for shard in _readable([path]))
            before += rows

    def _entries(self) -> list[tuple[int, int, Path]]:
        found = [(NAME.fullmatch(path.name), path) for path in self.folder.glob("*")]
        return sorted((int(m["number"]), int(m["rows"]), path) for m, path in found if m)


def _readable(paths: Iterable[Path]) -> Iterator[Shard]:
    for path in (path for path in paths if path.suffix == ".zlib"):
        try:
            yield Shard.read(path)
        except Damaged as error:
            aside = path.replace(path.with_suffix(".zlib.damaged"))
            log.warning("%s It is set aside as %s, and skipped.", error, aside.name)
