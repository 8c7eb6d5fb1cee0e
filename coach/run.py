"""A run folder, to read."""

import json
import os
import re
from pathlib import Path
from typing import Any

from games import InputError
from nets.files import refuse_newer

VERSION = 1


class Run(os.PathLike[str]):
    """A finished or running training run. As a player, it is its champion."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.best = self.path / "best.pt"
        self.config_file = self.path / "config.toml"
        self.metrics_file = self.path / "metrics.jsonl"
        self._card_file = self.path / "run.json"

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def checkpoints(self) -> list[Path]:
        """The untrained network, and then each champion in turn."""
        return _numbered(self.path / "checkpoints", r"(\d+)\.pt")

    @property
    def shards(self) -> list[Path]:
        """The stored examples, oldest first."""
        return _numbered(self.path / "examples", r"(\d+)-\d+\.zlib")

    def exists(self) -> bool:
        return self._card_file.is_file()

    def card(self) -> dict[str, Any]:
        """What the run is of, and the versions of the code that made it."""
        if not self.exists():
            raise InputError(f"{self.path} is not a run folder: it has no run.json.")
        return _parse(self._card_file, self._card_file.read_bytes())

    def metrics(self) -> list[dict[str, Any]]:
        """One record for each iteration."""
        lines = self.metrics_file.read_bytes().splitlines() if self.metrics_file.exists() else []
        return [_parse(self.metrics_file, line) for line in lines if line.strip()]


def _parse(path: Path, text: bytes) -> dict[str, Any]:
    try:
        record = dict(json.loads(text))
        version = int(record["version"])
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    refuse_newer(path, version, VERSION)
    return record


def _numbered(folder: Path, pattern: str) -> list[Path]:
    """The files with names like ours, in order. A user's own copies beside them are left out."""
    found = [(re.fullmatch(pattern, path.name), path) for path in folder.glob("*")]
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]
