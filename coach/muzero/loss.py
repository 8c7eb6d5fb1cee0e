"""MuZero's loss, over a model unrolled for K moves."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from coach.config import Config
from coach.learning.memory import Loss, ToTensor
from coach.muzero.targets import Unroll
from nets.muzero import MuZeroNetwork


class Batch(NamedTuple):
    unroll: Unroll
    observations: NDArray[np.float32]  # (batch, K + 1, ...), or of the first state alone
    later_observations: NDArray[np.float32] | None  # to bootstrap from
    policy_moves: NDArray[np.int64]  # (batch, K + 1, most legal moves), padded
    policy: NDArray[np.float32]  # like those, and all 0 where a state has no policy
    weights: NDArray[np.float32]  # (batch,) of importance


def unrolled_loss(
    network: MuZeroNetwork, batch: Batch, config: Config, tensor: ToTensor
) -> tuple[Loss, Tensor]:
    """The loss, and the error in each first state's value for its mover."""
    unroll, settings, support = batch.unroll, config.muzero, network.support
    moves, is_kl = tensor(unroll.moves), settings.loss == "kl"
    latents, rewards = _imagine(network, tensor(batch.observations[:, 0]), moves)
    logits, values = (_by_state(out, latents) for out in network.predict(latents.flatten(0, 1)))
    targets = value_targets(network, batch, tensor)

    def mean(losses: Tensor, counts: NDArray[Any] | bool) -> Tensor:
        """Over the batch, of the sum over its steps. Each unrolled step counts for 1 / K."""
        shares = np.full(losses.shape[1], 1 / settings.unroll)
        shares[: -settings.unroll] = 1  # the first state, in the terms that have one
        return (losses * tensor(batch.weights[:, None] * counts * shares)).sum() / len(losses)

    # No mask: below the root, only this loss can teach the model which moves are illegal.
    log_policy = logits.log_softmax(2).gather(2, tensor(batch.policy_moves))
    terms = {
        "policy": mean(-(tensor(batch.policy) * log_policy).sum(2), True),
        "value": mean(support.loss(values, targets, is_kl).mean(2), unroll.is_sure),
    }
    if settings.reward_weight:
        losses = support.loss(rewards, tensor(unroll.rewards), is_kl).mean(2)
        terms["reward"] = mean(losses, unroll.is_sure[:, :-1])
    if settings.consistency_weight:
        with torch.no_grad():
            real = _by_state(network.represent(tensor(_flat(batch.observations[:, 1:]))), moves)
        terms["consistency"] = mean((latents[:, 1:] - real).square().mean(2), unroll.is_seen[:, 1:])
    if network.players > 1:
        steps = latents[:, :-1].flatten(0, 1), moves.flatten(), latents[:, 1:].flatten(0, 1)
        losses = cross_entropy(
            network.turns(*steps), tensor(unroll.turns).flatten(), reduction="none"
        )
        terms["turn"] = mean(_by_state(losses, moves), unroll.is_sure[:, :-1])

    weights = {"value": config.learner.value_weight, "reward": settings.reward_weight}
    weights["consistency"] = settings.consistency_weight
    total = torch.stack([weights.get(name, 1.0) * term for name, term in terms.items()]).sum()
    shown = {name: term.detach() / float(batch.weights.mean()) for name, term in terms.items()}
    return Loss(total, shown), support.decode(values[:, 0, 0].detach()) - targets[:, 0, 0]


@torch.no_grad()
def value_targets(network: MuZeroNetwork, batch: Batch, tensor: ToTensor) -> Tensor:
    """(batch, K + 1, players)"""
    unroll, known = batch.unroll, tensor(batch.unroll.known)
    if batch.later_observations is None:
        return known
    _, values = network.predict(network.represent(tensor(_flat(batch.later_observations))))
    later = _by_state(network.support.decode(values), known).gather(2, tensor(unroll.later_seats))
    return known + tensor(unroll.later_discount[..., None]) * later


def _imagine(network: MuZeroNetwork, observations: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
    """The latents (batch, K + 1, numbers), and the rewards (batch, K, players, atoms)."""
    latents, rewards = [network.represent(observations)], list[Tensor]()
    for move in moves.unbind(1):
        latent = latents[-1]
        halved = latent.lerp(latent.detach(), 0.5) if rewards else latent  # in its gradient alone
        latent, reward = network.advance(halved, move)
        latents.append(latent)
        rewards.append(reward)
    return torch.stack(latents, 1), torch.stack(rewards, 1)


def _flat(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    return observations.reshape(-1, *observations.shape[2:])


def _by_state(flat: Tensor, like: Tensor) -> Tensor:
    return flat.reshape(*like.shape[:2], *flat.shape[1:])
