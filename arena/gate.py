"""The gate: does a candidate beat the champion?"""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.elo import Round, Standing, expected_score, log_likelihood_ratio
from arena.match import play_rounds
from arena.players import Player
from arena.settings import GateSettings

AT_ONCE = 24  # games a thread: more would fill batches better, but be wasted by an early verdict


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    games: int = 0
    standing: Standing | None = None  # the candidate's, if any round was finished
    decided: bool = True  # False if the match was cut short
    steps: int = 0  # the moves of its games
    tie_break: Standing | None = None  # without search, whose games and steps count above too


def most_games(settings: GateSettings, affordable: float = math.inf) -> int:
    if settings.games or settings.test == "classic":
        return settings.games or 40
    return round(min(max(affordable, 16), 128))


def judge(
    candidate: Player,
    champion: Player,
    settings: GateSettings,
    *,
    seed: Sequence[int],
    threads: int,
    stop: threading.Event | None = None,
    stop_early: bool = True,
    play: Callable[..., list[Round]] = play_rounds,
    progress: Callable[[int], object] = lambda games: None,
) -> Verdict:
    """Seat the candidate in turn among champions, until the test has its answer."""
    if settings.test == "none":
        return Verdict(accepted=True)
    players = [candidate] + [champion] * max(1, candidate.rules.players - 1)
    count = math.ceil(most_games(settings) / len(players))
    scores: list[float] = []

    def enough(played: Round) -> bool:
        scores.append(float(played.shares[:, 0].mean()))
        progress(len(scores) * len(players))
        return stop_early and early_verdict(scores, len(players), settings) is not None

    rounds = play(
        candidate.rules,
        players,
        count,
        seed=seed,
        threads=threads,
        at_once=AT_ONCE if stop_early else 128,
        stop=stop,
        enough=enough,
    )
    if not rounds:
        return Verdict(accepted=False, decided=False)
    standing = Standing.of(candidate.name, 0, rounds)
    accepted = early_verdict(scores, len(players), settings)  # also where `stop` cut it short
    if accepted is None and len(rounds) == count:
        shares = np.concatenate([played.shares[:, 0] for played in rounds])
        accepted = final_verdict(shares, len(players), settings)
    if accepted is not None and candidate.rules.players == 1 and settings.test == "sequential":
        # Winning on most seeds must not hide a collapse on a few.
        gains = sum(float(played.results[0, 0] - played.results[0, 1]) for played in rounds) > 0
        accepted = gains and (accepted or len(rounds) == count)
    games, steps = len(rounds) * len(players), sum(played.steps for played in rounds)
    return Verdict(bool(accepted), games, standing, accepted is not None, steps)


def early_verdict(scores: Sequence[float], players: int, settings: GateSettings) -> bool | None:
    """The sequential test's answer on the rounds so far, or None while it wants more."""
    if settings.test != "sequential":
        return None
    weaker, stronger = (expected_score(lead, players) for lead in (-settings.elo, settings.elo))
    evidence = log_likelihood_ratio(scores, weaker, stronger)
    if abs(evidence) < math.log((1 - settings.error_rate) / settings.error_rate):
        return None
    return evidence > 0 and _is_ahead(sum(scores) / len(scores), players)


def final_verdict(shares: NDArray[np.float64], players: int, settings: GateSettings) -> bool:
    """The answer once all games are played, from the candidate's share of first place in each."""
    if settings.test == "sequential":
        return _is_ahead(float(shares.mean()), players)
    decisive = shares[shares != 1 / players]
    won = float(decisive.sum())
    lost = (len(decisive) - won) / (players - 1)  # to each champion
    return won > 0 and won / (won + lost) >= settings.win_share


def _is_ahead(score: float, players: int) -> bool:
    return score > 1 / players + 1e-9  # rounding must not promote an equal
