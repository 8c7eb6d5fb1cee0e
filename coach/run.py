"""A run folder, to read."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from arena.gate import Verdict
from coach.records import Iteration
from games import InputError
from games.errors import command_line
from nets.files import Damaged, GameInfo, parse_json

VERSION = 1


@dataclass(frozen=True)
class RunInfo:
    """What `run.json` holds."""

    game: GameInfo
    seed: int
    net: str | None
    algorithm: Literal["alphazero", "muzero", "mmd"] | None
    made_with: dict[str, str]  # the versions of Python and of the packages
    derived: dict[str, int] = field(default_factory=dict)  # search settings that nobody has stated


_CARD, _RECORD = TypeAdapter(RunInfo), TypeAdapter(Iteration)
_GATE_DEFAULTS = asdict(Verdict(accepted=False))


class History:
    """A run's totals, as its records give them. Nothing is counted from the files in its folder."""

    def __init__(self, records: Iterable[Iteration] = ()) -> None:
        self.iterations = 0
        self.examples = 0
        self.steps = 0  # of self-play
        self.capped = 0  # its games that reached the cap on moves
        self.elapsed = 0.0  # seconds
        self.promotions = 0
        self.champion = 0  # the iteration of the last promotion
        self.rejections = 0  # since then
        for record in records:
            self.add(record)

    def add(self, record: Iteration) -> None:
        self.iterations = record.iteration
        self.examples += record.examples
        self.steps = record.steps
        self.capped += record.games.capped if record.games else 0
        self.elapsed = record.elapsed
        if record.accepted:
            self.promotions += 1
            self.champion = record.iteration
            self.rejections = 0
        elif record.gate.decided:
            self.rejections += 1


class Run(os.PathLike[str]):
    """A finished or running training run. As a player, it is its champion."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.best = self.path / "best.pt"
        self.config_file = self.path / "config.toml"
        self.metrics_file = self.path / "metrics.jsonl"
        self.card_file = self.path / "run.json"
        self.ratings_file = self.path / "ratings.json"
        self.report_file = self.path / "report.html"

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
        return self.card_file.is_file()

    def card(self) -> dict[str, Any]:
        """What the run is of, and the versions of the code that made it."""
        if not self.exists():
            raise InputError(f"{self.path} is not a run folder: it has no run.json.")
        return self._parse(self.card_file, self.card_file.read_bytes(), _CARD)

    def metrics(self) -> list[dict[str, Any]]:
        """One record for each iteration."""
        path, records = self.metrics_file, list[dict[str, Any]]()
        for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
            if line.strip():
                records.append(self._parse(f"{path}, line {number},", line, _RECORD))
                records[-1]["gate"] = _GATE_DEFAULTS | records[-1]["gate"]
                if records[-1]["iteration"] != len(records):
                    raise Damaged(f"{path} has lost iteration {len(records)}.{self.way_on()}")
        return records

    def history(self) -> History:
        return History(map(_RECORD.validate_python, self.metrics()))

    def way_on(self) -> str:
        """A sentence on how to keep what a run has learned, if it cannot resume."""
        weights = [path for path in (self.best, *self.checkpoints[-1:]) if path.exists()]
        words = ["--init", str(weights[0])] if weights else []
        if self.shards:
            words += ["--examples", str(self.path)]
        return f" To go on, train into another --out with: {command_line(*words)}" if words else ""

    def _parse(self, place: Path | str, data: bytes, shape: TypeAdapter[Any]) -> dict[str, Any]:
        try:
            return parse_json(place, data, VERSION, shape)
        except Damaged as error:
            raise Damaged(f"{error}{self.way_on()}") from None


def _numbered(folder: Path, pattern: str) -> list[Path]:
    """The files with names like ours, in order. A user's own copies beside them are left out."""
    found = [(re.fullmatch(pattern, path.name), path) for path in folder.glob("*")]
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]
