"""MuZero's model of one game, round three modules that are built in or a user's own."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError, Rules
from nets.alphazero import is_board
from nets.families import Sizes, build_family
from nets.network import Architecture, Network, Part, custom_class, holding_to

EPSILON = 0.001

TURN_UNITS, SAMPLED_NUMBERS = 32, 4_000_000
FARTHEST = 10.0  # an observed number's distance from its mean, in standard deviations


def squash(x: Tensor) -> Tensor:
    """MuZero's h: a square root, with a small slope that keeps its inverse tame."""
    return x.sign() * ((x.abs() + 1).sqrt() - 1) + EPSILON * x


def unsquash(y: Tensor) -> Tensor:
    """The inverse, in a form that does not subtract nearly equal numbers."""
    size = y.abs() + (1 + EPSILON)
    root = 2 * size / (1 + (1 + 4 * EPSILON * size).sqrt())
    return y.sign() * (root * root - 1)


class Support(nn.Module):
    """Logits over the whole numbers from -reach to reach, or with no reach, one plain number."""

    atoms: Tensor

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach, self.size = reach, 2 * reach + 1
        self.register_buffer("atoms", torch.arange(-reach, reach + 1.0), persistent=False)

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The places of the two atoms round h(x), and their weights: both (..., 2)."""
        y = squash(x).clamp(-self.reach, self.reach)
        low = y.floor().clamp(max=self.reach - 1)
        places = torch.stack([low, low + 1], -1).long() + self.reach
        return places, torch.stack([1 - (y - low), y - low], -1)

    def decode(self, outputs: Tensor) -> Tensor:
        """(..., atoms) to (...)."""
        outputs = outputs.to(self.atoms.dtype)
        return unsquash((outputs.softmax(-1) * self.atoms if self.reach else outputs).sum(-1))

    def loss(self, outputs: Tensor, x: Tensor, kl: bool = False) -> Tensor:
        """Cross-entropy, KL divergence or the squared error, for each of `x`."""
        outputs = outputs.to(self.atoms.dtype)
        if not self.reach:
            return (outputs.squeeze(-1) - squash(x)).square()
        places, wanted = self.encode(x)
        cross_entropy = -(wanted * outputs.log_softmax(-1).gather(-1, places)).sum(-1)
        return cross_entropy + wanted.xlogy(wanted).sum(-1) if kl else cross_entropy


class MuZeroNetwork(Network):
    """Latents are (batch, numbers). Values and rewards are (batch, players, atoms), and start
    with the mover's: for a reward, the one who made the move."""

    kind = " MuZero model"

    body: Any
    centre: Tensor
    spread: Tensor
    moves: Tensor

    def __init__(self, rules: Rules, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.players = architecture, rules.players
        self.support, self.standardises = Support(architecture.support), rules.raw_observations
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
