"""The network of games with hidden information: a policy, and a value for each move."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from games import Rules
from nets.alphazero import build_body
from nets.network import Architecture, Network, Part

OPTIMISM = 0.6  # at 0 the policy swings, and from about 1 it chases the noise in the values


class MirrorNetwork(Network):
    """Observations to logits, values and move values (batch, actions), which are the mover's.

    Mirror descent sums up the move values of all iterations in a slow policy. Alone, that would
    circle round an equilibrium, since it answers what the others did long ago. So the policy that
    is played leans further towards the latest values, as in optimistic mirror descent:

        logits = slow logits + OPTIMISM * move values / value_scale
    """

    def __init__(self, rules: Rules, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer("value_scale", torch.tensor(1.0))
        self.body = build_body(rules, architecture, outputs=2 * rules.actions)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        slow_logits, values, move_values = self.heads(observations)
        scale = self.value_scale
        return slow_logits + OPTIMISM * move_values, scale * values, scale * move_values

    def heads(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The slow logits, and both kinds of value in units of `value_scale`."""
        by_move, values = (output.to(observations.dtype) for output in self.body(observations))
        actions = by_move.shape[1] // 2
        return by_move[:, :actions], values, values[:, :1] + by_move[:, actions:]

    @property
    def body_name(self) -> str:
        return type(self.body).__name__

    def parts(self, observations: NDArray[np.float32]) -> list[Part]:
        return [Part(self, {"observations": observations}, ("logits", "values", "move_values"))]
