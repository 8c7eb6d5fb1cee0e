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
    """MuZero's evaluator, which stands in for the rules too."""

    def __call__(self, observations: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Initial inference: logits and values as from any evaluator, then latents (batch, n)."""

    def step(self, latents: NDArray[Any], moves: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Recurrent inference: the next logits, values and latents, then rewards and next movers.

        The last two are (batch, players), and start with the seat that moved. The seat with the
        highest score among the next movers moves next.
        """
