"""A few random games, which tell the framework what kind of game it has."""

import time
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from games.game import CHANCE
from games.rules import Position, Rules
from games.watchdog import supervised

GAMES, POSITIONS = 24, 4000  # whichever comes first


@dataclass(frozen=True)
class Sample:
    length: float  # the players' moves in a game, on average
    branching: float  # the legal moves and listed outcomes of a game, for each move by a player
    has_dice: bool  # chance recurs during a game, rather than only setting it up
    sudden_wins: bool  # most games end on a move that wins where another would have gone on
    step_seconds: float  # to play a move and observe, from Python
    cooperative: bool  # results vary, but never between seats
    return_size: float  # the root mean square of the returns still to come
    observations: NDArray[np.float32]  # (at most 256, ...)


@lru_cache(maxsize=8)
def sample(rules: Rules) -> Sample:
    return _first_looks(rules) if rules.costly_steps else supervised(lambda: _sample(rules))


def _first_looks(rules: Rules) -> Sample:
    """An environment's steps are counted, and may be dear, so it is only reset."""
    views = []
    for seed in range(8):
        position = rules.play(rules.start(), seed)
        views.append(rules.observe(position))
        rules.abandon(position)
    return Sample(
        length=rules.max_moves - 1,
        branching=rules.actions,
        has_dice=True,
        sudden_wins=False,
        step_seconds=0.0,
        cooperative=False,
        return_size=1.0,
        observations=np.stack(views),
    )


def _sample(rules: Rules) -> Sample:
    rng = np.random.default_rng(0)
    decisions: list[Position] = []
    ends: list[Position] = []
    began = time.thread_time()
    while len(ends) < GAMES and len(decisions) < POSITIONS:
        ends.append(rules.play_randomly(rules.start(), rng, rules.max_moves))
        decisions += [position for position in ends[-1].path() if position.mover >= 0]
    playing = time.thread_time() - began
    steps = [step for end in ends for step in pairwise(end.path())]
    rolls = sum(before.mover >= 0 and after.mover == CHANCE for before, after in steps)
    returns = [end.results - position.results for end in ends for position in end.path()[:-1]]
    results = np.array([end.results for end in ends])  # (games, players)
    began = time.thread_time()
    shown = [rules.observe(decisions[i]) for i in rng.permutation(len(decisions))[:256]]
    observing = time.thread_time() - began
    return Sample(
        length=len(decisions) / len(ends),
        branching=sum(len(before.moves) for before, _ in steps) / len(decisions),
        has_dice=rolls >= 2 * len(ends),
        sudden_wins=2 * sum(_was_sudden(rules, end) for end in ends) > len(ends),
        step_seconds=playing / len(decisions) + observing / len(shown),
        cooperative=bool(rules.players > 1 and np.ptp(results) and not np.ptp(results, 1).any()),
        return_size=float(np.sqrt(np.mean(np.square(returns)))),
        observations=np.stack(shown),
    )


def _was_sudden(rules: Rules, end: Position) -> bool:
    last = end.previous
    if last is None or last.mover < 0 or end.results[last.mover] < rules.result_range[1]:
        return False
    return any(not rules.play(last, move).over for move in last.moves.tolist())
