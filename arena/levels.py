"""Levels of play for people to face, from a beginner's opponent to full strength.

A good network beats most people with no search at all, so fewer simulations are not enough. The
low levels also draw their moves loosely from the policy, and now and then play one at random.
"""

from typing import NamedTuple

import numpy as np

from games import Position, Rules
from games.sampling import sample
from mcts.search import Analysis

OPENING_SHARE = 1 / 4  # of a random game's length
AS_GOOD = 0.02  # of the `stake`: moves within this of the best are all sound openings


class Level(NamedTuple):
    sims: int
    temperature: float  # at 0, it varies only among sound openings
    slips: float  # the share of its moves that are random

    def pick(
        self, rules: Rules, position: Position, analysis: Analysis, rng: np.random.Generator
    ) -> int:
        if rng.random() < self.slips:
            return int(rng.choice(position.moves))
        if rules.hidden_information:  # a sharper policy would be easier to read, and no stronger
            return analysis.draw_move(max(self.temperature, 1.0), rng)
        if self.temperature or position.ply >= OPENING_SHARE * sample(rules).length:
            return analysis.draw_move(self.temperature, rng)
        is_best = analysis.moves == analysis.best
        is_sound = analysis.values >= analysis.values[is_best] - AS_GOOD * stake(rules)
        weights = analysis.policy * (is_sound | is_best)
        return int(rng.choice(analysis.moves, p=weights / weights.sum()))


LEVELS = {
    1: Level(sims=0, temperature=2.0, slips=0.45),
    2: Level(sims=0, temperature=1.5, slips=0.25),
    3: Level(sims=0, temperature=1.2, slips=0.12),
    4: Level(sims=0, temperature=0.8, slips=0.06),
    5: Level(sims=8, temperature=1.0, slips=0.04),
    6: Level(sims=20, temperature=0.7, slips=0.02),
    7: Level(sims=50, temperature=0.5, slips=0.01),
    8: Level(sims=125, temperature=0.3, slips=0.0),
    9: Level(sims=400, temperature=0.0, slips=0.0),
    10: Level(sims=1600, temperature=0.0, slips=0.0),
}
FULL_STRENGTH = max(LEVELS)


def stake(rules: Rules) -> float:
    """The difference in value between winning and losing, or in a scored game a typical return."""
    worst, best = rules.result_range
    return (sample(rules).return_size or 1.0) if rules.scored else best - worst
