"""AlphaZero's network for one game, built in or a user's own, with values in the game's units."""

import math
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError, Layout, Rules
from nets.network import Architecture, Network, Part, custom_class, holding_to

L = TypeVar("L", bound=nn.Module)

HEAD_CHANNELS, HEAD_UNITS = 16, 64
# Up to so many core-minutes for each cell of the board: this width and depth.
BOARD_SIZES = {
    0.1: (32, 1),
    0.4: (32, 2),
    1.5: (32, 3),
    8: (48, 4),
    40: (64, 5),
    math.inf: (128, 6),
}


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


def is_board(observation_shape: tuple[int, ...]) -> bool:
    return len(observation_shape) == 3 and min(observation_shape[1:]) > 1


def default_size(observation_shape: tuple[int, ...], core_minutes: float) -> tuple[int, int]:
    """The width and depth that a budget can fill: a larger network sees fewer games."""
    if not is_board(observation_shape):
        small = math.prod(observation_shape) <= 16
        return (64 if small else 128) * (1 if core_minutes < 30 else 2), 2
    per_cell = core_minutes / math.prod(observation_shape[1:])
    return next(size for limit, size in BOARD_SIZES.items() if per_cell < limit)


def convolution(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def zero_init(layer: L) -> L:
    """A last layer that starts at zero. Random opinions would steer the first games, and through
    them the first targets."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class Residual(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.second(torch.relu(self.first(features))))


class CellLogits(nn.Module):
    """Reads each move's logit from its own cell, so that one cell's lesson holds for all."""

    places: Tensor

    def __init__(self, width: int, actions: int, layout: Layout) -> None:
        super().__init__()
        self.drop, planes = layout.drop, max(layout.planes) + 1
        self.planes = zero_init(nn.Conv2d(width, planes, 1))
        cells = layout.columns if layout.drop else layout.rows * layout.columns
        places = [
            layout.planes[move] * cells + cell
            if (cell := layout.cell(move)) >= 0
            else planes * cells
            for move in range(actions)
        ]
        self.register_buffer("places", torch.tensor(places), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        planes = self.planes(features)  # (batch, planes, rows, columns)
        logits = (planes.sum(dim=2) if self.drop else planes).flatten(1)
        off_board = torch.zeros_like(logits[:, :1])
        return torch.cat([logits, off_board], dim=1).index_select(1, self.places)


class ResNet(nn.Module):
    def __init__(
        self,
        observation_shape: tuple[int, ...],
        actions: int,
        players: int,
        width: int,
        depth: int,
        layout: Layout | None,
    ) -> None:
        super().__init__()
        planes, rows, columns = observation_shape
        blocks = [
            Residual(convolution(width, width), convolution(width, width)) for _ in range(depth)
        ]
        self.trunk = nn.Sequential(convolution(planes, width), nn.ReLU(), *blocks)
        self.summary = nn.Sequential(
            convolution(width, HEAD_CHANNELS, size=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(HEAD_CHANNELS * rows * columns, HEAD_UNITS),
            nn.ReLU(),
        )
        self.policy = zero_init(nn.Linear(HEAD_UNITS, actions))
        self.value = zero_init(nn.Linear(HEAD_UNITS, players))
        self.cells = None
        if layout is not None and layout.cells and (layout.rows, layout.columns) == (rows, columns):
            self.cells = CellLogits(width, actions, layout)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(observations)
        summary = self.summary(features)
        logits = self.policy(summary)
        return logits if self.cells is None else logits + self.cells(features), self.value(summary)


class MLP(nn.Module):
    def __init__(
        self, observation_shape: tuple[int, ...], actions: int, players: int, width: int, depth: int
    ) -> None:
        super().__init__()
        stem = nn.Linear(math.prod(observation_shape), width)
        blocks = [Residual(nn.Linear(width, width), nn.Linear(width, width)) for _ in range(depth)]
        self.trunk = nn.Sequential(nn.Flatten(), stem, nn.ReLU(), *blocks)
        self.policy = zero_init(nn.Linear(width, actions))
        self.value = zero_init(nn.Linear(width, players))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(observations)
        return self.policy(features), self.value(features)
