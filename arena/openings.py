"""Random first moves, without which two steady players would repeat one game."""

from collections.abc import Hashable, Iterator
from functools import lru_cache

import numpy as np

from games import InputError, Position, Rules
from games.sampling import sample

TRIES = 200


@lru_cache(maxsize=8)
def default_plies(rules: Rules) -> int:
    """The fewest random moves that leave 90 of 100 games distinct, within a third of a game."""
    if sample(rules).has_dice:
        return 0  # the dice see to it
    rng, most = np.random.default_rng(0), int(sample(rules).length / 3)
    positions = [rules.roll(rules.start(), rng) for _ in range(100)]
    for plies in range(most):
        if len({rules.key(position) for position in positions}) >= 90:
            return plies
        positions = [rules.play_randomly(position, rng, 1) for position in positions]
    return most


def openings(rules: Rules, plies: int | None, rng: np.random.Generator) -> Iterator[Position]:
    """Unfinished positions without end, none repeated until new ones are hard to find."""
    plies = default_plies(rules) if plies is None else plies
    if plies and rules.environment:
        raise InputError(f"{rules.name} cannot be copied, so players cannot share an opening.")
    seen: set[Hashable] = set()
    while plies == 0:
        yield rules.start()
    while True:
        for _ in range(TRIES):
            position = rules.play_randomly(rules.start(), rng, plies)
            if not position.over and rules.key(position) not in seen:
                seen.add(rules.key(position))
                yield position
                break
        else:
            if not seen:
                raise InputError(f"{rules.name} is over within {plies} opening moves. Use fewer.")
            seen.clear()
