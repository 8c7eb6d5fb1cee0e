"""What a match came to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.elo import elo, score_interval


@dataclass(frozen=True)
class Round:
    """One opening, played with each player in each seat; in a solo game, by each in turn."""

    results: NDArray[np.float64]  # (contests, players), by player, not by seat
    games: list[int]  # a hash of each game's seating and moves
    steps: int = 0  # the players' moves in all of them

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each player's share of first place in each contest."""
        first = self.results == self.results.max(axis=1, keepdims=True)
        return np.asarray(first / first.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Standing:
    """One player's match. A win is first place alone, and a draw is first place shared."""

    name: str
    wins: int
    draws: int
    losses: int
    score: float  # the mean share of first place
    elo: float  # against the others, and then its 95% interval
    elo_low: float
    elo_high: float
    mean_result: float

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @classmethod
    def of(cls, name: str, index: int, rounds: Sequence[Round]) -> "Standing":
        shares = np.array([played.shares[:, index] for played in rounds])  # (rounds, contests)
        players, score = rounds[0].results.shape[1], float(shares.mean())
        wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
        low, high = score_interval(shares.mean(axis=1).tolist())
        leads = elo(score, players), elo(low, players), elo(high, players)
        result = float(np.mean([played.results[:, index] for played in rounds]))
        return cls(name, wins, shares.size - wins - losses, losses, score, *leads, result)


@dataclass(frozen=True)
class MatchResult:
    games: int
    distinct_games: int
    players: list[Standing]

    @classmethod
    def of(cls, names: Sequence[str], rounds: Sequence[Round]) -> "MatchResult":
        games = [game for played in rounds for game in played.games]
        standings = [Standing.of(name, index, rounds) for index, name in enumerate(names)]
        return cls(len(games), len(set(games)), standings)

    def __str__(self) -> str:
        width = max(len(player.name) for player in self.players)
        lines = [f"{'':{width}}   wins  draws losses   score    Elo (95% interval)"]
        lines += [
            f"{p.name:{width}} {p.wins:6} {p.draws:6} {p.losses:6}  {p.score:6.1%}  "
            f"{p.elo:+5.0f} ({p.elo_low:+.0f} to {p.elo_high:+.0f})"
            for p in self.players
        ]
        return "\n".join([*lines, f"{self.games} games, {self.distinct_games} of them distinct"])
