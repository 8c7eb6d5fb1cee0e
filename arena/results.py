"""The results of matches, kept in a file so that none is played twice."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, FiniteFloat, TypeAdapter, model_validator

from arena.elo import Round, Standing
from arena.ratings import Tally
from games import InputError
from nets.files import Damaged, parse_json, write_whole

VERSION = 1

Matches: TypeAlias = dict[tuple[str, str], list[Round]]  # by the keys of player and opponent


class _StoredMatch(BaseModel):
    edition: str
    player: str
    opponent: str
    rounds: list[list[list[FiniteFloat]]]  # (rounds, contests, players)

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if np.ndim(self.rounds) != 3 or np.shape(self.rounds)[2] < 2:
            raise ValueError("a match has no table of results")
        return self


class _StoredResults(BaseModel):
    matches: list[_StoredMatch]


_FILE = TypeAdapter(_StoredResults)


class ResultStore:
    """Results hold only under the rules that gave them, so the file has a part for each edition."""

    def __init__(self, path: Path, edition: str | None = None) -> None:
        """Without an edition, it reads the one that was written last."""
        editions = _read(path)
        self.path, self.edition = path, edition or next(reversed(editions), "")
        self._matches = editions.get(self.edition, {})
        self._had_folder = path.parent.is_dir()

    def rounds(self, player: str, opponent: str) -> list[Round]:
        return self._matches.get((player, opponent), [])

    def standing(self, player: str, opponent: str) -> Standing | None:
        rounds = self.rounds(player, opponent)
        return Standing.of(player, 0, rounds) if rounds else None

    def opponents(self, player: str) -> list[str]:
        return [opponent for first, opponent in self._matches if first == player]

    def tallies(self, among: Collection[str]) -> list[Tally]:
        tallies = []
        for (player, opponent), rounds in self._matches.items():
            if player in among and opponent in among:
                shares = np.concatenate([played.shares[:, 0] for played in rounds])
                tallies.append(Tally(player, opponent, float(shares.sum()), len(shares)))
        return tallies

    def add(self, player: str, opponent: str, rounds: Sequence[Round]) -> None:
        if rounds:
            self._matches.setdefault((player, opponent), []).extend(rounds)

    def save(self) -> None:
        """Write the file, keeping whatever another process has added meanwhile."""
        if self._had_folder and not self.path.parent.is_dir():  # a new one would split a run
            raise InputError(f"Cannot write {self.path}: its folder was moved or deleted.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):
                editions = _read(self.path)
                for pair, rounds in editions.pop(self.edition, {}).items():
                    self._matches[pair] = max(self.rounds(*pair), rounds, key=len)
                write_whole(self.path, _encode(editions | {self.edition: self._matches}))
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None


def _encode(editions: dict[str, Matches]) -> bytes:
    listed = [
        {
            "edition": edition,
            "player": player,
            "opponent": opponent,
            "rounds": [played.results.tolist() for played in rounds],
        }
        for edition, matches in editions.items()
        for (player, opponent), rounds in matches.items()
    ]
    return json.dumps({"version": VERSION, "matches": listed}, separators=(",", ":")).encode()


def _read(path: Path) -> dict[str, Matches]:
    if not path.exists():
        return {}
    editions: dict[str, Matches] = {}
    try:
        for match in parse_json(path, path.read_bytes(), VERSION, _FILE)["matches"]:
            rounds = [Round(np.array(table, float), []) for table in match["rounds"]]
            editions.setdefault(match["edition"], {})[match["player"], match["opponent"]] = rounds
    except Damaged as error:
        raise Damaged(f"{error} Move it away to start afresh.") from None
    return editions
