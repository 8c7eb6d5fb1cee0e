"""MuZero's built-in models. Each is three modules, as a user's own is:

    representation   observations -> latents
    dynamics         latents, one-hot moves -> next latents, rewards
    prediction       latents -> logits, values

Recurrence runs over frames and moves, and attention over tokens. Nothing mixes a batch's rows,
so there is no batch normalisation either.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from games import InputError
from nets.alphazero import Residual, is_board, zero_init

TOKENS, HEADS = 4, 2
LARGEST_LATENT_SIDE = 8


class Sizes(NamedTuple):
    observation: tuple[int, ...]  # its first axis holds all frames, oldest first
    frames: int
    actions: int
    outputs: int  # of a value or a reward: an atom for each seat
    latent: int
    width: int
    depth: int


class Modules(nn.Module):
    def __init__(self, representation: nn.Module, dynamics: nn.Module, heads: nn.Module) -> None:
        super().__init__()
        self.representation, self.dynamics, self.prediction = representation, dynamics, heads


def dense(inputs: int, s: Sizes) -> nn.Sequential:
    """`depth` hidden layers, and at least one."""
    layers: list[nn.Module] = [nn.Flatten(), nn.Linear(inputs, s.width), nn.ReLU()]
    for _ in range(s.depth - 1):
        layers += [nn.Linear(s.width, s.width), nn.ReLU()]
    return nn.Sequential(*layers)


def tower(s: Sizes) -> nn.Sequential:
    def layer() -> nn.Module:
        return nn.Conv2d(s.latent, s.latent, 3, padding=1)

    return nn.Sequential(*(Residual(layer(), layer()) for _ in range(s.depth)))


def vision(shape: tuple[int, ...], s: Sizes) -> tuple[nn.Module, tuple[int, ...]]:
    """Halves a picture until it is small. Returns the layers, and the shape that they give."""
    channels, *sides = shape
    layers: list[nn.Module] = []
    while not layers or max(sides) > LARGEST_LATENT_SIDE:
        stride = 2 if max(sides) > LARGEST_LATENT_SIDE else 1
        layers += [nn.Conv2d(channels, s.latent, 3, stride, padding=1), nn.ReLU()]
        channels, sides = s.latent, [math.ceil(side / stride) for side in sides]
    return nn.Sequential(*layers, tower(s)), (channels, *sides)


class Attention(nn.Module):
    """A transformer block over (batch, tokens, size). torch's own exports a fixed batch."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.mix, self.scale = nn.Linear(size, size), (size / HEADS) ** -0.5
        layers = nn.LayerNorm(size), nn.Linear(size, width), nn.ReLU(), nn.Linear(width, size)
        self.think = nn.Sequential(*layers)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = []
        for head in self.ask(tokens).chunk(HEADS, 2):
            queries, keys, values = head.chunk(3, 2)
            heads.append((self.scale * queries @ keys.transpose(1, 2)).softmax(2) @ values)
        tokens = tokens + self.mix(torch.cat(heads, 2))
        thought: Tensor = self.think(tokens)
        return torch.add(tokens, thought)


def attention(s: Sizes) -> nn.Module:
    return nn.Sequential(*(Attention(s.latent // TOKENS, s.width) for _ in range(max(s.depth, 1))))


class Heads(nn.Module):
    def __init__(self, inputs: int, s: Sizes) -> None:
        super().__init__()
        self.hidden = dense(inputs, s)
        self.policy = zero_init(nn.Linear(s.width, s.actions))
        self.value = zero_init(nn.Linear(s.width, s.outputs))

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(latents)
        return self.policy(hidden), self.value(hidden)


class DenseStep(nn.Module):
    def __init__(self, s: Sizes) -> None:
        super().__init__()
        self.hidden = dense(s.latent + s.actions, s)
        self.change = nn.Linear(s.width, s.latent)
        self.reward = zero_init(nn.Linear(s.width, s.outputs))

    def forward(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(torch.cat([latents, moves], 1))
        return latents + self.change(hidden), self.reward(hidden)


class LstmEncoder(nn.Module):
    """An LSTM that reads the frames in order. The latent is its two states."""

    def __init__(self, encoder: nn.Module, s: Sizes) -> None:
        super().__init__()
        self.encoder, self.cell, self.frames = encoder, nn.LSTMCell(s.width, s.latent), s.frames

    def forward(self, observations: Tensor) -> Tensor:
        state = None
        for frame in observations.chunk(self.frames, 1):
            state = self.cell(self.encoder(frame), state)
        assert state is not None
        return torch.cat(state, 1)


class LstmStep(nn.Module):
    def __init__(self, s: Sizes) -> None:
        super().__init__()
        self.hidden, self.cell = dense(2 * s.latent + s.actions, s), nn.LSTMCell(s.width, s.latent)
        self.reward = zero_init(nn.Linear(s.width, s.outputs))

    def forward(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(torch.cat([latents, moves], 1))
        return torch.cat(self.cell(hidden, latents.chunk(2, 1)), 1), self.reward(hidden)


class AttentionStep(nn.Module):
    """The move is one more token, from which the reward is read."""

    def __init__(self, s: Sizes) -> None:
        super().__init__()
        size = s.latent // TOKENS
        self.places = nn.Parameter(0.1 * torch.randn(TOKENS, size))
        self.move, self.layers = nn.Linear(s.actions, size), attention(s)
        self.reward = nn.Sequential(dense(size, s), zero_init(nn.Linear(s.width, s.outputs)))

    def forward(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.layers(torch.cat([latents + self.places, self.move(moves)[:, None]], 1))
        return tokens[:, :TOKENS], self.reward(tokens[:, TOKENS])


class SpatialStep(nn.Module):
    """The move is a learned picture, which is added to the latent."""

    def __init__(self, shape: tuple[int, ...], s: Sizes) -> None:
        super().__init__()
        size = math.prod(shape)
        self.move = nn.Sequential(nn.Linear(s.actions, size), nn.Unflatten(1, shape))
        self.layers = tower(s)
        self.reward = nn.Sequential(dense(size, s), zero_init(nn.Linear(s.width, s.outputs)))

    def forward(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        after = self.layers(latents + self.move(moves))
        return after, self.reward(after)


def build_family(family: str, s: Sizes) -> Modules:
    if family.startswith("resnet") and not is_board(s.observation):
        raise InputError(
            f"The family {family} needs pictures or a board, not observations of the shape "
            f"{s.observation}. Choose another, or give the environment pixels, as in :pixels=48."
        )
    numbers, frame = math.prod(s.observation), (s.observation[0] // s.frames, *s.observation[1:])
    if family == "resnet":
        layers, shape = vision(s.observation, s)
        return Modules(layers, SpatialStep(shape, s), Heads(math.prod(shape), s))
    if family in ("lstm", "resnet_lstm"):
        layers, shape = vision(frame, s) if family == "resnet_lstm" else (nn.Identity(), frame)
        encoder = nn.Sequential(layers, dense(math.prod(shape), s))
        return Modules(LstmEncoder(encoder, s), LstmStep(s), Heads(2 * s.latent, s))
    flat = nn.Sequential(dense(numbers, s), nn.Linear(s.width, s.latent))
    if family == "mlp":
        return Modules(flat, DenseStep(s), Heads(s.latent, s))
    if s.latent % (TOKENS * HEADS):
        raise InputError(f"A transformer's latent must be a multiple of {TOKENS * HEADS}.")
    tokens = nn.Sequential(flat, nn.Unflatten(1, (TOKENS, s.latent // TOKENS)), attention(s))
    return Modules(tokens, AttentionStep(s), Heads(s.latent, s))
