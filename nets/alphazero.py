"""AlphaZero's network for one game, built in or a user's own, with values in the game's units."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError, Rules
from nets.architectures import MLP, ResNet, is_board
from nets.network import Architecture, Network, Part, custom_class, holding_to


class AlphaZeroNetwork(Network):
    """Observations to logits (batch, actions) and values (batch, players), the mover's first."""

    def __init__(self, rules: Rules, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.scored = architecture, rules.scored
        low, high = (-1.0, 1.0) if rules.scored else rules.result_range
        self.value_centre = (low + high) / 2
        # Half the range of results or, once the learner has seen them, the size of the returns.
        self.register_buffer("value_scale", torch.tensor((high - low) / 2))
        shapes = rules.observation_shape, rules.actions, rules.players
        if architecture.custom is not None:
            self.body = _custom(architecture.custom, rules)
        elif is_board(rules.observation_shape):
            self.body = ResNet(*shapes, architecture.width, architecture.depth, rules.layout)
        else:
            self.body = MLP(*shapes, architecture.width, architecture.depth)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = (output.to(observations.dtype) for output in self.body(observations))
        values = values if self.scored else torch.tanh(values)
        return logits, self.value_centre + self.value_scale * values

    def parts(self, observations: NDArray[np.float32]) -> list[Part]:
        return [Part(self, {"observations": observations})]


def _custom(spec: str, rules: Rules) -> nn.Module:
    kind, wanted = custom_class(spec), [(2, rules.actions), (2, rules.players)]
    contract = (
        f"{spec} must be built as {kind.__name__}(observation_shape, actions, players) and, for a "
        f"batch of 2, return logits and values of the shapes {wanted[0]} and {wanted[1]}"
    )
    with holding_to(contract), torch.no_grad():
        body = kind(rules.observation_shape, rules.actions, rules.players)
        outputs = body.eval()(torch.zeros(2, *rules.observation_shape))
        shapes = [tuple(output.shape) for output in outputs]
    if shapes != wanted:
        raise InputError(f"{contract}. It returned {shapes}.")
    return body
