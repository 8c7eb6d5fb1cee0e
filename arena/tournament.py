"""Matches among many players, of which only those not yet stored are played, as time allows."""

import hashlib
import math
import threading
import time
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from arena.loading import identity, load_player
from arena.match import play_rounds
from arena.players import Player, SearchPlayer
from arena.results import ResultStore
from arena.workers import Workers
from games import Rules
from games.watchdog import Stop

UNSEARCHED = 0.05  # a guess at the cost of a game without search, beside one with it


@dataclass(frozen=True)
class Entrant:
    """A player that need not be loaded until it has a game to play."""

    name: str = field(compare=False)
    source: str | Path = field(compare=False)  # a checkpoint, or the name of a fixed opponent
    digest: str = ""  # of a checkpoint's bytes, so that results follow it when it is copied
    sims: int = 0
    fixed: str = ""

    @classmethod
    def checkpoint(cls, name: str, path: Path, sims: int) -> "Entrant":
        return cls(name, path, hashlib.sha256(path.read_bytes()).hexdigest()[:16], sims)

    @classmethod
    def named(cls, name: str) -> "Entrant":
        return cls(identity(name), name, fixed=identity(name))

    @property
    def key(self) -> str:
        """Its name in the store."""
        return self.fixed or f"{self.digest}@{self.sims}"

    @staticmethod
    def is_fixed(key: str) -> bool:
        return "@" not in key

    @property
    def bare(self) -> "Entrant":
        """The same network, playing its first choice without any search."""
        return replace(self, sims=0)


Pairing: TypeAlias = tuple[Entrant, Entrant]


def ladder(lineage: Sequence[Entrant]) -> list[Pairing]:
    """Each against those 1, 2, 4, ... places before it: neighbours alone overstate progress."""
    return [
        (later, lineage[index - 2**power])
        for index, later in enumerate(lineage)
        for power in range(index.bit_length())
    ]


class Tournament:
    def __init__(
        self,
        rules: Rules,
        results: Path,
        *,
        net: str | None = None,
        threads: int = 1,
        device: str = "cpu",
    ) -> None:
        self.rules, self.store = rules, ResultStore(results, f"{rules.name} {rules.fingerprint}")
        self.seats = max(2, rules.players)  # a solo game is played by each of two, on the same dice
        self.net, self._device = net, device
        self._workers = Workers.local(rules, threads, net)  # which end with the tournament
        self._loaded: dict[str, Player] = {}

    def player(self, entrant: Entrant) -> Player:
        name = entrant.fixed or entrant.digest
        if name not in self._loaded:
            self._loaded[name] = load_player(
                self.rules, entrant.source, net=self.net, device=self._device
            )
        player = self._loaded[name]
        if entrant.digest and isinstance(player, SearchPlayer):
            return player.with_sims(entrant.sims)
        return player

    def can_play(self, pairing: Pairing) -> bool:
        """In an environment, no player can try moves out."""
        return self.rules.copyable or all(e.fixed in ("", "random") for e in pairing)

    def games(self, pairing: Pairing) -> int:
        """How many the store holds."""
        return self.seats * len(self.store.rounds(pairing[0].key, pairing[1].key))

    def play(
        self,
        pairing: Pairing,
        games: int,
        stop: threading.Event | None = None,
        progress: Callable[[int], object] = lambda games: None,
    ) -> int:
        """Add so many games, in whole rotations of the seats. Returns how many were finished."""
        player, opponent = pairing
        # Each match, and each addition to it, has openings and dice of its own.
        seed = [zlib.crc32(f"{player.key} {opponent.key}".encode()), self.games(pairing)]
        players = [self.player(player)] + [self.player(opponent)] * (self.seats - 1)
        count = math.ceil(games / self.seats)
        rounds = []
        for played in play_rounds(self.rules, players, count, self._workers, seed=seed, stop=stop):
            rounds.append(played)
            progress(self.seats)
        self.store.add(player.key, opponent.key, rounds)
        return self.seats * len(rounds)


class MatchScheduler:
    """A game that is cut off is wasted, so each match is sized by the last one of its kind."""

    def __init__(self, tournament: Tournament, guess: float) -> None:
        """`guess` is the seconds that a game takes between two players who search."""
        self._tournament, self._guess = tournament, guess
        self._seconds: dict[Hashable, float] = {}

    def fill(self, pairings: Sequence[Pairing], games: int, seconds: float, stop: Stop) -> None:
        """Bring the matches evenly towards so many games, in about so many seconds.

        Where there is no time for all, the first go first. `stop` ends a match that runs over.
        """
        tournament, end = self._tournament, time.monotonic() + seconds

        def is_open(pairing: Pairing) -> bool:
            in_reach = self._cost(pairing) < math.inf and time.monotonic() < end
            return in_reach and tournament.games(pairing) < games and not stop.is_set()

        while wanting := list(filter(is_open, pairings)):
            for index, pairing in enumerate(wanting):
                if is_open(pairing):
                    level = self._level(filter(is_open, wanting[index:]), end - time.monotonic())
                    if (lacking := min(level, games) - tournament.games(pairing)) > 0:
                        self._play(pairing, lacking, stop)

    def _level(self, pairings: Iterable[Pairing], seconds: float) -> float:
        """The number of games to which this time can raise all the matches that have fewer."""
        level, one_each, games = math.inf, 0.0, self._tournament.games
        for pairing in sorted(pairings, key=games):
            if games(pairing) < level:
                one_each += self._cost(pairing)
                seconds += self._cost(pairing) * games(pairing)
                level = seconds / one_each
        return level

    def _cost(self, pairing: Pairing) -> float:
        searchers = sum(bool(each.sims) or each.fixed.startswith("rollout") for each in pairing)
        return self._seconds.get(_kind(pairing), self._guess * max(searchers / 2, UNSEARCHED))

    def _play(self, pairing: Pairing, games: float, stop: Stop) -> None:
        if _kind(pairing) not in self._seconds:
            games /= 2  # a guess may be far out
        for entrant in pairing:
            if not stop.is_set():
                self._tournament.player(entrant)  # loading is no part of a game's cost
        if not stop.is_set():
            began = time.monotonic()
            played = self._tournament.play(pairing, max(1, int(games)), stop)
            spent = time.monotonic() - began
            self._seconds[_kind(pairing)] = spent / played if played else math.inf


def _kind(pairing: Pairing) -> Hashable:
    return tuple(entrant.fixed or entrant.sims for entrant in pairing)
