"""Matches among many players, of which only those that the ledger lacks are played."""

import hashlib
import math
import threading
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from arena.analysis import at_strength
from arena.loading import load_player
from arena.match import play_rounds
from arena.players import Player, SearchPlayer
from arena.rating.ledger import Ledger
from games import Rules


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
        return cls(name.lower(), name, fixed=name.lower())

    @property
    def key(self) -> str:
        """Its name in the ledger."""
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
        self.rules, self.ledger = rules, Ledger(results, f"{rules.name} {rules.fingerprint}")
        self.seats = max(2, rules.players)  # a solo game is played by each of two, on the same dice
        self._net, self._threads, self._device = net, threads, device
        self._loaded: dict[str, Player] = {}

    def player(self, entrant: Entrant) -> Player:
        name = entrant.fixed or entrant.digest
        if name not in self._loaded:
            self._loaded[name] = load_player(
                self.rules, entrant.source, net=self._net, device=self._device
            )
        player = self._loaded[name]
        if entrant.digest and isinstance(player, SearchPlayer):
            return at_strength(player, entrant.sims)
        return player

    def can_play(self, pairing: Pairing) -> bool:
        """In an environment, no player can try moves out."""
        return not self.rules.environment or all(e.fixed in ("", "random") for e in pairing)

    def games(self, pairing: Pairing) -> int:
        """How many the ledger holds."""
        return self.seats * len(self.ledger.rounds(pairing[0].key, pairing[1].key))

    def play(
        self,
        pairing: Pairing,
        games: int,
        stop: threading.Event | None = None,
        progress: Callable[[int], object] = lambda games: None,
    ) -> int:
        """Add so many games, in whole rotations of the seats. Returns how many were finished."""
        player, opponent = pairing

        def tell(played: object) -> None:
            progress(self.seats)

        rounds = play_rounds(
            self.rules,
            [self.player(player)] + [self.player(opponent)] * (self.seats - 1),
            math.ceil(games / self.seats),
            # Each match, and each addition to it, has openings and dice of its own.
            seed=[zlib.crc32(f"{player.key} {opponent.key}".encode()), self.games(pairing)],
            threads=self._threads,
            stop=stop,
            enough=tell,
        )
        self.ledger.add(player.key, opponent.key, rounds)
        return self.seats * len(rounds)
