"""What a search is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from games import InputError, Position, Rules

Evaluator: TypeAlias = Callable[..., tuple[NDArray[Any], ...]]
"""Observations (batch, ...) to logits (batch, actions) and values (batch, players).

The values are the returns still to come, for the mover first and then for each later seat.
"""


@runtime_checkable
class Model(Protocol):
    """An evaluator that also returns latents (batch, numbers), and can go on from them."""

    def step(self, latents: NDArray[Any], moves: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """The next logits, values and latents; then rewards and turns, both (batch, players).

        Rewards start with the seat that moved. Turns peak at how many seats on the next mover is.
        """


class Request(NamedTuple):
    position: Position
    sims: int
    rng: np.random.Generator  # the search's own, never the one that rolls the real dice
    explore: bool = False  # add noise at the root, as self-play does
    observation: NDArray[Any] | None = None  # for a model, if the position has no state


def require_decision(rules: Rules, position: Position) -> None:
    if position.mover < 0:
        reason = "The game is over" if position.over else "Chance moves next"
        raise InputError(f"{reason} {rules.whereabouts(position)}, so there is no move to choose.")


@dataclass(frozen=True, slots=True)
class Analysis:
    """The search's view of a position. The arrays have one entry per legal move."""

    best: int
    moves: NDArray[np.int64]
    priors: NDArray[np.float64]  # the network's, without noise
    visits: NDArray[np.int64]
    values: NDArray[np.float64]  # for the mover; NaN where the move was not tried
    policy: NDArray[np.float64]  # the priors as improved by the search
    value: NDArray[np.float64]  # (players,) the return to come after the best move, by seat
    proven: bool  # whether `value` is exact

    def draw_move(self, temperature: float, rng: np.random.Generator) -> int:
        """A move drawn from policy ** (1 / temperature); at 0, the best."""
        if temperature == 0:
            return self.best
        totals = ((self.policy / self.policy.max()) ** (1 / temperature)).cumsum()
        return int(self.moves[totals.searchsorted(rng.random() * totals[-1], side="right")])
