"""The results of matches, kept in a file so that none is played twice."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from filelock import FileLock

from arena.ratings import Tally
from arena.scores import Round, Standing
from games import InputError
from nets.files import refuse_newer, write_whole

VERSION = 1

Matches: TypeAlias = dict[tuple[str, str], list[Round]]  # by the keys of player and opponent


class Ledger:
    """Results hold only under the rules that gave them, so the file has a part for each edition."""

    def __init__(self, path: Path, edition: str | None = None) -> None:
        """Without an edition, it reads the one that was written last."""
        editions = _read(path)
        self.path, self.edition = path, edition or next(reversed(editions), "")
        self._matches = editions.get(self.edition, {})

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
        stored = json.loads(path.read_bytes())
        refuse_newer(path, stored["version"], VERSION)
        for match in stored["matches"]:
            pair = match["player"], match["opponent"]
            editions.setdefault(match["edition"], {})[pair] = _rounds(match["rounds"])
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or holds no match results ({error}). Move it away to start afresh."
        ) from None
    return editions


def _rounds(stored: Any) -> list[Round]:
    results = np.array(stored, float)  # (rounds, contests, players)
    if results.ndim != 3 or not results.size or not np.isfinite(results).all():
        raise ValueError("a match has no table of results")
    return [Round(table, []) for table in results]
