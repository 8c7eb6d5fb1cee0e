"""The gate: the match that a candidate must win to become the champion (Silver et al., 2017).

The candidate takes each seat in turn among copies of the champion. One opening, played from every
seat, is a round, and the candidate's mean share of first place in it is one sample.

The default test is Wald's sequential probability ratio test, in the generalised form that chess
engines use. After each round it weighs H1, that the candidate is `elo` stronger, against H0, that
it is as much weaker, and stops once

    |log(P(samples | H1) / P(samples | H0))| >= log((1 - error_rate) / error_rate).

Wald's error rate holds only for a test that may go on for ever. This one has a cap on its games,
where the candidate passes if it is ahead, and a low cap errs more: see docs/training.md.

Where players mix their moves, beating the last champion is no sign of progress: wins go round in
circles, and near an equilibrium every match is even. The guard test asks only for no collapse.
"""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from arena.elo import Round, Standing, expected_score, log_likelihood_ratio, result_lead
from arena.match import play_rounds
from arena.players import Player
from arena.settings import GateSettings
from arena.workers import Workers

LEAST_GAMES, MOST_GAMES, CLASSIC_GAMES = 16, 128, 40
GUARD_MARGINS = 1.5  # of a 95% interval: three standard errors
AT_ONCE = 24  # games a worker: more would fill batches better, but be wasted by an early verdict


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    games: int = 0
    standing: Standing | None = None  # the candidate's, if any round was finished
    decided: bool = True  # False if the match was cut short
    steps: int = 0  # the moves of its games
    tie_break: Standing | None = None  # without search, whose games and steps count above too


def most_games(settings: GateSettings, affordable: float = math.inf) -> int:
    """The cap on a gate's games."""
    if settings.games or settings.test == "classic":
        return settings.games or CLASSIC_GAMES
    return round(min(max(affordable, LEAST_GAMES), MOST_GAMES))


def gate(
    candidate: Player,
    champion: Player,
    settings: GateSettings,
    workers: Workers,
    *,
    seed: Sequence[int],
    stop: threading.Event | None = None,
    stop_early: bool = True,
    progress: Callable[[int], object] = lambda games: None,
) -> Verdict:
    """Play until the test has its answer or, without `stop_early`, until the cap."""
    if settings.test == "none":
        return Verdict(accepted=True)
    rules = candidate.rules

    def match(candidate: Player, champion: Player) -> Verdict:
        players = [candidate] + [champion] * max(1, rules.players - 1)
        count = math.ceil(most_games(settings) / len(players))
        at_once = AT_ONCE if stop_early else MOST_GAMES
        rounds: list[Round] = []
        for played in play_rounds(
            rules, players, count, workers, seed=seed, at_once=at_once, stop=stop
        ):
            rounds.append(played)
            progress(len(rounds) * len(players))
            if stop_early and early_verdict(rounds, settings) is not None:
                break
        return _verdict(candidate, rounds, len(rounds) == count, settings)

    verdict = match(candidate, champion)
    if not (candidate.sims and _is_dead_heat(verdict, rules.players, settings)):
        return verdict
    # In a small game, search makes both players perfect long before either network is.
    bare = match(candidate.with_sims(0), champion.with_sims(0))
    return replace(
        bare,
        games=verdict.games + bare.games,
        steps=verdict.steps + bare.steps,
        standing=verdict.standing,
        tie_break=bare.standing,
    )


def early_verdict(rounds: Sequence[Round], settings: GateSettings) -> bool | None:
    """The sequential test's answer on the rounds so far, or None while it wants more."""
    if settings.test != "sequential":
        return None
    players = rounds[0].results.shape[1]
    scores = [float(played.shares[:, 0].mean()) for played in rounds]
    weaker = expected_score(-settings.elo, players)
    stronger = expected_score(settings.elo, players)
    evidence = log_likelihood_ratio(scores, weaker, stronger)
    if abs(evidence) < math.log((1 - settings.error_rate) / settings.error_rate):
        return None
    return evidence > 0 and _is_ahead(sum(scores) / len(scores), players)


def final_verdict(shares: NDArray[np.float64], players: int, settings: GateSettings) -> bool:
    """The answer at the cap, from the candidate's share of first place in each game.

    The classic test is alpha-zero-general's: wins / (wins + losses) >= `win_share`, without draws.
    """
    if settings.test == "sequential":
        return _is_ahead(float(shares.mean()), players)
    decisive = shares[shares != 1 / players]
    won = float(decisive.sum())
    lost = (len(decisive) - won) / (players - 1)  # to each champion
    return won > 0 and won / (won + lost) >= settings.win_share


def _verdict(
    candidate: Player, rounds: Sequence[Round], is_whole: bool, settings: GateSettings
) -> Verdict:
    if not rounds:
        return Verdict(accepted=False, decided=False)
    players = rounds[0].results.shape[1]
    accepted = early_verdict(rounds, settings)  # also where the match was cut short
    if settings.test == "guard":
        lead = result_lead(rounds)
        accepted = lead.mean + GUARD_MARGINS * lead.margin >= -1e-9 if is_whole else None
    elif accepted is None and is_whole:
        shares = np.concatenate([played.shares[:, 0] for played in rounds])
        accepted = final_verdict(shares, players, settings)
    if accepted is not None and candidate.rules.players == 1 and settings.test == "sequential":
        # Winning on most seeds must not hide a collapse on a few.
        gain = sum(float(played.results[0, 0] - played.results[0, 1]) for played in rounds)
        accepted = gain > 0 and (accepted or is_whole)
    return Verdict(
        accepted=bool(accepted),
        games=len(rounds) * players,
        standing=Standing.of(candidate.name, 0, rounds),
        decided=accepted is not None,
        steps=sum(played.steps for played in rounds),
    )


def _is_dead_heat(verdict: Verdict, players: int, settings: GateSettings) -> bool:
    if players == 1 or settings.test != "sequential" or not verdict.decided:
        return False
    return verdict.standing is not None and math.isclose(verdict.standing.score, 1 / players)


def _is_ahead(score: float, players: int) -> bool:
    return score > 1 / players + 1e-9  # rounding must not promote an equal
