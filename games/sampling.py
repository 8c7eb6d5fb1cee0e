"""A few random games, which tell the framework what kind of game it has."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from games.game import CHANCE
from games.rules import Position, Rules
from games.watchdog import supervised

GAMES, POSITIONS = 24, 4000  # whichever comes first


@dataclass(frozen=True)
class Sample:
    length: float  # the players' moves in a game, on average
    has_chance: bool
    return_size: float  # the root mean square of the returns still to come
    observations: NDArray[np.float32]  # (at most 256, ...)


@lru_cache(maxsize=8)
def sample(rules: Rules) -> Sample:
    return supervised(lambda: _sample(rules))


def _sample(rules: Rules) -> Sample:
    rng = np.random.default_rng(0)
    decisions: list[Position] = []
    returns, has_chance, games = [], False, 0
    while games < GAMES and len(decisions) < POSITIONS:
        end = rules.play_randomly(rules.start(), rng, rules.max_moves)
        path = end.path()
        decisions += [position for position in path if position.mover >= 0]
        returns += [end.results - position.results for position in path[:-1]]
        has_chance |= any(position.mover == CHANCE for position in path)
        games += 1
    shown = [rules.observe(decisions[i]) for i in rng.permutation(len(decisions))[:256]]
    size = float(np.sqrt(np.mean(np.square(returns))))
    return Sample(len(decisions) / games, has_chance, size, np.stack(shown))
