"""A network for one game, built in or a user's own, with its values in the game's units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from games import InputError, Rules
from games.userfiles import find_class, import_file
from nets.architectures import MLP, ResNet, is_board


@dataclass(frozen=True)
class Architecture:
    """All that it takes, beside the game, to build a network again."""

    width: int = 0
    depth: int = 0
    custom: str | None = None  # a user's `my_net.py:Class`, in place of the two above


class Network(nn.Module):
    """Observations to logits (batch, actions) and values (batch, players), the mover's first."""

    value_scale: Tensor  # half the range of results, or the size of a scored game's returns

    def __init__(self, rules: Rules, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.scored = architecture, rules.scored
        low, high = (-1.0, 1.0) if rules.scored else rules.result_range
        self.value_centre = (low + high) / 2
        self.register_buffer("value_scale", torch.tensor((high - low) / 2))
        shapes = rules.observation_shape, rules.actions, rules.players
        self.body: nn.Module
        if architecture.custom is not None:
            self.body = _custom(architecture.custom, rules)
        elif is_board(rules.observation_shape):
            self.body = ResNet(*shapes, architecture.width, architecture.depth, rules.layout)
        else:
            self.body = MLP(*shapes, architecture.width, architecture.depth)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.body(observations)
        values = values.float() if self.scored else torch.tanh(values.float())
        return logits.float(), self.value_centre + self.value_scale * values

    def fits(self, weights: Mapping[str, Tensor]) -> bool:
        own = self.state_dict()
        return own.keys() == weights.keys() and all(own[k].shape == weights[k].shape for k in own)

    def describe(self) -> str:
        size = f"{self.architecture.depth} x {self.architecture.width} "
        weights = sum(parameter.numel() for parameter in self.parameters())
        name = type(self.body).__name__
        return f"{'' if self.architecture.custom else size}{name} with {weights:,} weights"


def custom_source(spec: str) -> tuple[Path, str | None]:
    """The file and the class that `my_net.py` or `my_net.py:Class` names."""
    match = re.fullmatch(r"(.+\.py)(?::(\w+))?", spec)
    if match is None:
        raise InputError(f"--net takes a file and a class, as in my_net.py:MyNet, not {spec!r}.")
    return Path(match[1]), match[2]


def _custom(spec: str, rules: Rules) -> nn.Module:
    path, name = custom_source(spec)
    kind = find_class(import_file(path), nn.Module, name)
    wanted = [(2, rules.actions), (2, rules.players)]
    contract = (
        f"{spec} must be built as {kind.__name__}(observation_shape, actions, players) and, for a "
        f"batch of 2, return logits and values of the shapes {wanted[0]} and {wanted[1]}"
    )
    try:
        body = kind(rules.observation_shape, rules.actions, rules.players)
        with torch.no_grad():
            outputs = body.eval()(torch.zeros(2, *rules.observation_shape))
        shapes = [tuple(output.shape) for output in outputs]
    except Exception as error:
        raise InputError(f"{contract}. It raised {type(error).__name__}: {error}") from error
    if shapes != wanted:
        raise InputError(f"{contract}. It returned {shapes}.")
    return body
