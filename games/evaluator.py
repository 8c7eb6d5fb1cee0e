"""What a search asks of a network. It lives here since neither of those imports the other."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

from numpy.typing import NDArray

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
