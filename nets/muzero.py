"""MuZero's model of one game, round three modules that are built in or a user's own."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError, Rules
from nets.architectures import is_board
from nets.families import Sizes, build_family
from nets.network import Architecture, Network, Part, custom_class, holding_to
from nets.support import Support

TURN_UNITS, SAMPLED_NUMBERS = 32, 4_000_000
FARTHEST = 10.0  # an observed number's distance from its mean, in standard deviations


class MuZeroNetwork(Network):
    """Latents are (batch, numbers). Values and rewards are (batch, players, atoms), and start
    with the mover's: for a reward, the one who made the move."""

    body: Any
    centre: Tensor
    spread: Tensor
    moves: Tensor

    def __init__(self, rules: Rules, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.players = architecture, rules.players
        self.support, self.standardises = Support(architecture.support), rules.environment
        shape, outputs = rules.observation_shape, rules.players * self.support.size
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(() if is_board(shape) else shape))
        self.register_buffer("moves", torch.arange(rules.actions), persistent=False)
        self.register_buffer("value_scale", torch.tensor(1.0), persistent=False)
        if architecture.custom is not None:
            self.body = _custom(architecture.custom, rules, outputs)
        else:
            size = architecture.latent, architecture.width, architecture.depth
            sizes = Sizes(shape, rules.frames, rules.actions, outputs, *size)
            self.body = build_family(architecture.family, sizes)
        with torch.no_grad():
            self.latent_shape = self.body.eval().representation(torch.zeros(2, *shape)).shape[1:]
        self.latent_size = math.prod(self.latent_shape)
        if rules.players > 1:  # nothing assumes that turns alternate, so the model learns who moves
            hidden = nn.Linear(2 * self.latent_size + rules.actions, TURN_UNITS)
            self.turn = nn.Sequential(hidden, nn.ReLU(), nn.Linear(TURN_UNITS, rules.players))

    def represent(self, observations: Tensor) -> Tensor:
        if self.standardises:
            observations = ((observations - self.centre) / self.spread).clamp(-FARTHEST, FARTHEST)
        return self._bounded(self.body.representation(observations))

    def advance(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        after, rewards = self.body.dynamics(self._shaped(latents), self._one_hot(moves, latents))
        return self._bounded(after), rewards.reshape(-1, self.players, self.support.size)

    def predict(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.body.prediction(self._shaped(latents))
        return logits.to(self.centre.dtype), values.reshape(-1, self.players, self.support.size)

    def turns(self, latents: Tensor, moves: Tensor, after: Tensor) -> Tensor:
        """Logits (batch, players) for how many seats the turn passes on."""
        if self.players == 1:
            return torch.zeros_like(latents[:, :1])
        logits: Tensor = self.turn(torch.cat([latents, self._one_hot(moves, latents), after], 1))
        return logits

    def standardise(self, observations: NDArray[Any]) -> None:
        """An environment's numbers come in any unit, so scale them by those seen so far.

        A picture loses its background, and all its pixels share one scale.
        """
        if self.standardises:
            seen = observations[:: 1 + observations.size // SAMPLED_NUMBERS].astype(np.float64)
            spread = seen.std(0) if self.spread.ndim else np.sqrt(seen.var(0).mean())
            self.centre.copy_(torch.as_tensor(seen.mean(0)))
            self.spread.copy_(torch.as_tensor(np.where(spread > 1e-6, spread, 1.0)))

    def parts(self, observations: NDArray[np.float32]) -> list[Part]:
        with torch.no_grad():
            latents = self.represent(torch.from_numpy(observations)).numpy()
        moves, outputs = np.arange(len(latents)) % len(self.moves), ("logits", "values")
        step_outputs = *outputs, "next_latents", "rewards", "turns"
        return [
            Part(_Root(self).eval(), {"observations": observations}, (*outputs, "latents")),
            Part(_Step(self).eval(), {"latents": latents, "moves": moves}, step_outputs),
        ]

    def _bounded(self, latents: Tensor) -> Tensor:
        """With a mean of 0 and a variance of 1, no number exceeds the root of the size."""
        return nn.functional.layer_norm(latents.flatten(1), (self.latent_size,))

    def _shaped(self, latents: Tensor) -> Tensor:
        return latents.reshape(-1, *self.latent_shape) if self.latent_shape[1:] else latents

    def _one_hot(self, moves: Tensor, like: Tensor) -> Tensor:
        return (moves[:, None] == self.moves).to(like.dtype)


class _Root(nn.Module):
    def __init__(self, network: MuZeroNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        latents = self.network.represent(observations)
        logits, values = self.network.predict(latents)
        return logits, self.network.support.decode(values), latents.float()


class _Step(nn.Module):
    def __init__(self, network: MuZeroNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, latents: Tensor, moves: Tensor) -> tuple[Tensor, ...]:
        after, rewards = self.network.advance(latents, moves)
        logits, values = self.network.predict(after)
        decode, turns = self.network.support.decode, self.network.turns(latents, moves, after)
        paid = decode(rewards) * float(self.network.architecture.has_rewards)
        return logits, decode(values), after.float(), paid, turns.float()


def _custom(spec: str, rules: Rules, outputs: int) -> nn.Module:
    kind = custom_class(spec)
    contract = (
        f"For MuZero, {spec} must be built as {kind.__name__}(observation_shape, actions, outputs) "
        "and have three modules: representation(observations) -> latents, dynamics(latents, moves) "
        "-> (latents, rewards) and prediction(latents) -> (logits, values)"
    )
    with holding_to(contract), torch.no_grad():
        body: Any = kind(rules.observation_shape, rules.actions, outputs).eval()
        latents = body.representation(torch.zeros(2, *rules.observation_shape))
        found = *body.dynamics(latents, torch.zeros(2, rules.actions)), *body.prediction(latents)
        shapes = [tuple(output.shape) for output in found]
    wanted = [tuple(latents.shape), (2, outputs), (2, rules.actions), (2, outputs)]
    if shapes != wanted:
        raise InputError(f"{contract}. For a batch of 2 they returned {shapes}, not {wanted}.")
    module: nn.Module = body
    return module
