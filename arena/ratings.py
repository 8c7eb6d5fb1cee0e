"""Bradley-Terry ratings, with intervals, from the scores of any set of matches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.elo import Z_95

ELO = 400 / math.log(10)  # for one unit of log-odds


class Tally(NamedTuple):
    """What a player took from an opponent, who held every other seat."""

    player: str
    opponent: str
    points: float  # shares of first place
    games: float


class Rating(NamedTuple):
    elo: float
    error: float  # the standard error

    @property
    def low(self) -> float:
        return self.elo - Z_95 * self.error

    @property
    def high(self) -> float:
        return self.elo + Z_95 * self.error


@dataclass(frozen=True)
class Ratings:
    players: list[str]  # the anchor first; whoever has no games that lead to it is left out
    strengths: NDArray[np.float64]  # (players,) in log-odds
    covariance: NDArray[np.float64]  # (players, players)

    def lead(self, player: str, over: str | None = None) -> Rating:
        """How much stronger a player is than another, by default than the anchor."""
        i, j = self.players.index(player), 0 if over is None else self.players.index(over)
        variance = self.covariance[i, i] + self.covariance[j, j] - 2 * self.covariance[i, j]
        gap = float(self.strengths[i] - self.strengths[j])
        return Rating(ELO * gap, ELO * math.sqrt(max(variance, 0)))


def fit(
    tallies: Sequence[Tally], anchor: str, lineage: Sequence[str] = (), seats: int = 2
) -> Ratings:
    """The likeliest ratings, with the anchor at 0. `lineage` is a run's checkpoints in order."""
    tallies = [tally for tally in tallies if tally.games]
    players = _reached_from(anchor, tallies)
    tallies = [tally for tally in tallies if tally.player in players]
    tallies += _added_draws(tallies, [name for name in lineage if name in players], seats)
    design = np.zeros((len(tallies), len(players)))  # +1 for the player, -1 for the opponent
    for row, tally in zip(design, tallies, strict=True):
        row[players.index(tally.player)] += 1
        row[players.index(tally.opponent)] -= 1
    points, games = np.array([tally[2:] for tally in tallies], float).reshape(-1, 2).T
    strengths, covariance = _newton(design[:, 1:], points, games, math.log(seats - 1))
    return Ratings(players, np.append(0.0, strengths), np.pad(covariance, (1, 0)))


def _reached_from(anchor: str, tallies: Sequence[Tally]) -> list[str]:
    reached = [anchor]
    for name in reached:  # which grows as it is read
        met = [other for tally in tallies if name in tally[:2] for other in tally[:2]]
        reached += [other for other in dict.fromkeys(met) if other not in reached]
    return reached


def _added_draws(tallies: Sequence[Tally], lineage: Sequence[str], seats: int) -> list[Tally]:
    """The fewest drawn games that tie everyone together, so that a sweep stays finite.

    They go where they bend the truth least: between consecutive checkpoints, and then between
    those whose match was closest.
    """
    closest = sorted(tallies, key=lambda t: abs((t.points + 1 / seats) / (t.games + 1) - 1 / seats))
    group = {name: {name} for tally in tallies for name in tally[:2]}
    draws = []
    for one, other in [*pairwise(lineage), *(tally[:2] for tally in closest)]:
        if other not in group[one]:
            joined = group[one] | group[other]
            group |= dict.fromkeys(joined, joined)
            draws.append(Tally(one, other, 1 / seats, 1))
    return draws


def _newton(
    design: NDArray[np.float64],
    points: NDArray[np.float64],
    games: NDArray[np.float64],
    handicap: float,  # the log-odds lost by facing several rivals at once
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The strengths that maximise the likelihood, and the inverse Hessian there."""
    strengths = np.zeros(design.shape[1])
    for _ in range(200):
        expected = 1 / (1 + np.exp(handicap - design @ strengths))
        covariance = np.linalg.inv(design.T * (games * expected * (1 - expected)) @ design)
        step = covariance @ design.T @ (points - games * expected)
        size = np.abs(design @ step).max(initial=0)
        strengths += step / max(1, size)  # a full step from far away could overshoot
        if size < 1e-10:
            break
    return strengths, covariance
