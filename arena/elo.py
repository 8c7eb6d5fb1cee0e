"""Elo from scores, with an interval, and the likelihood ratio that the gate tests.

A score is a share of first place, so an even one among n players is 1 / n. The samples are the
mean scores of rounds, since games from one opening are not independent.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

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
