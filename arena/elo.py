"""What a match came to: its scores, Elo with an interval, and the gate's likelihood ratio.

A score is a share of first place, so an even one among n players is 1 / n. The samples are the
mean scores of rounds, since games from one opening are not independent.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959964


def elo(score: float, players: int = 2) -> float:
    """The lead over the other players that would give this score."""
    score = min(max(score, 0.001), 0.999)
    return 400 * math.log10(score * (players - 1) / (1 - score))


def expected_score(lead: float, players: int = 2) -> float:
    return 1 / (1 + (players - 1) * math.pow(10, -lead / 400))


def score_interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean score."""
    mean, rounds = float(np.mean(scores)), len(scores)
    margin = Z_95 * float(np.std(scores)) / math.sqrt(rounds)
    # Rounds that all end alike show no spread, yet this share of rounds could still be unlike them.
    unseen = 1 - math.pow(0.025, 1 / rounds)
    low, high = mean - max(margin, mean * unseen), mean + max(margin, (1 - mean) * unseen)
    return max(low, 0.0), min(high, 1.0)


def log_likelihood_ratio(scores: Sequence[float], low: float, high: float) -> float:
    """The evidence that the true mean score is `high` rather than `low`."""
    counts = dict.fromkeys((0.0, 0.25, 0.5, 0.75, 1.0), 0.001) | Counter(scores)
    values, weights = np.array(list(counts)), np.array(list(counts.values()))

    def log_likelihood(mean: float) -> float:
        """Of the likeliest distribution with this mean, less that of the observed one."""
        gaps, left, right = values - mean, -1 / (1 - mean), 1 / mean
        for _ in range(50):
            tilt = (left + right) / 2
            too_small = (weights * gaps / (1 + tilt * gaps)).sum() > 0
            left, right = (tilt, right) if too_small else (left, tilt)
        return -float((weights * np.log1p(tilt * gaps)).sum())

    return log_likelihood(high) - log_likelihood(low)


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
