"""What a match came to: its scores, Elo with an interval, and the gate's likelihood ratio.

A score is a share of first place, so an even one among n players is 1 / n. The samples are the
mean scores of rounds, since games from one opening are not independent.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959964


def elo(score: float, players: int = 2) -> float:
    """The lead over the other players that would give this score."""
    score = min(max(score, 0.001), 0.999)
    return 400 * math.log10(score * (players - 1) / (1 - score))


def expected_score(lead: float, players: int = 2) -> float:
    return 1 / (1 + (players - 1) * math.pow(10, -lead / 400))


def score_interval(scores: Sequence[float], distinct: float = 1.0) -> tuple[float, float]:
    """A 95% interval for the mean score, where only a share of the samples is `distinct`."""
    mean, rounds = float(np.mean(scores)), len(scores) * distinct
    margin = Z_95 * float(np.std(scores)) / math.sqrt(rounds)
    # Rounds that all end alike show no spread, yet this share of rounds could still be unlike them.
    unseen = 1 - math.pow(0.025, 1 / rounds)
    low, high = mean - max(margin, mean * unseen), mean + max(margin, (1 - mean) * unseen)
    return max(low, 0.0), min(high, 1.0)


class Estimate(NamedTuple):
    mean: float
    margin: float  # of its 95% interval

    @classmethod
    def of(cls, samples: ArrayLike) -> "Estimate":
        values = np.asarray(samples, np.float64)
        spread = float(values.std(ddof=1)) if len(values) > 1 else math.inf
        return cls(float(values.mean()), Z_95 * spread / math.sqrt(len(values)))


def result_lead(rounds: Sequence["Round"]) -> Estimate:
    """How far the first player's result lies above the mean of all, in a game.

    Where stakes vary, as in poker, the better player may well win fewer games.
    """
    return Estimate.of([played.results[:, 0].mean() - played.results.mean() for played in rounds])


def first_place_shares(results: NDArray[np.float64]) -> NDArray[np.float64]:
    """Both are (contests, players)."""
    first = results == results.max(axis=1, keepdims=True)
    return np.asarray(first / first.sum(axis=1, keepdims=True))


def distinct_share(games: Sequence[Hashable]) -> float:
    """A game that comes again tells nothing new. With no games listed, all count."""
    return len(set(games)) / len(games) if games else 1.0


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
    moves: Sequence[Sequence[int]] = ()  # of each game, from its start and with those of chance

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each player's share of first place in each contest."""
        return first_place_shares(self.results)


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
        low, high = score_interval(shares.mean(axis=1).tolist(), distinct_share(_games(rounds)))
        leads = elo(score, players), elo(low, players), elo(high, players)
        result = float(np.mean([played.results[:, index] for played in rounds]))
        return cls(name, wins, shares.size - wins - losses, losses, score, *leads, result)


@dataclass(frozen=True)
class SeatStanding:
    """One seat's match, whoever sat in it."""

    seat: int  # from 1
    wins: int
    draws: int
    losses: int
    score: float  # the mean share of first place, and then its 95% interval
    score_low: float
    score_high: float
    player_scores: list[float]  # each player's, in this seat

    @classmethod
    def of(cls, seat: int, rounds: Sequence[Round]) -> "SeatStanding":
        """In contest n of a round, player p sits in seat p - n."""
        players = np.arange(rounds[0].results.shape[1])
        contests = (players - seat) % len(players)
        shares = np.array([played.shares[contests, players] for played in rounds])
        wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
        low, high = score_interval(shares.mean(axis=1).tolist(), distinct_share(_games(rounds)))
        return cls(
            seat=seat + 1,
            wins=wins,
            draws=shares.size - wins - losses,
            losses=losses,
            score=float(shares.mean()),
            score_low=low,
            score_high=high,
            player_scores=shares.mean(axis=0).tolist(),
        )


@dataclass(frozen=True)
class MatchResult:
    games: int
    distinct_games: int
    players: list[Standing]
    seats: Sequence[SeatStanding] = ()  # none in a game for one

    @classmethod
    def of(cls, names: Sequence[str], rounds: Sequence[Round]) -> "MatchResult":
        games = _games(rounds)
        standings = [Standing.of(name, index, rounds) for index, name in enumerate(names)]
        contests = len(rounds[0].results)
        seats = [SeatStanding.of(seat, rounds) for seat in range(contests) if contests > 1]
        return cls(len(games), len(set(games)), standings, seats)

    def __str__(self) -> str:
        width = max(len(player.name) for player in self.players)
        by_seat = "".join(f"  as player {seat.seat}" for seat in self.seats)
        lines = [f"{'':{width}}   wins  draws losses   score{by_seat}    Elo (95% interval)"]
        for index, p in enumerate(self.players):
            by_seat = "".join(f"  {seat.player_scores[index]:11.1%}" for seat in self.seats)
            lines.append(
                f"{p.name:{width}} {p.wins:6} {p.draws:6} {p.losses:6}  {p.score:6.1%}{by_seat}  "
                f"{p.elo:+5.0f} ({p.elo_low:+.0f} to {p.elo_high:+.0f})"
            )
        seats = [
            f"player {seat.seat} {seat.score:.0%} ({seat.score_low:.0%} to {seat.score_high:.0%})"
            for seat in self.seats
        ]
        if seats:
            lines.append(f"By seat: {', '.join(seats)}")
        return "\n".join([*lines, f"{self.games} games, {self.distinct_games} of them distinct"])


def _games(rounds: Sequence[Round]) -> list[int]:
    return [game for played in rounds for game in played.games]
