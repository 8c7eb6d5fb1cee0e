"""MuZero's targets and loss, along a model that is unrolled for K real moves from each position.

At each state t of the unroll the model should give the search's policy, the real reward, and the
n-step return, which bootstraps from a later value v unless the episode has terminated by then:

    z[t] = r[t] + discount * r[t + 1] + ... + discount ** n * v[t + n]

The consistency term is EfficientZero's (Ye et al., 2021), as a plain squared error of latents.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from coach.algorithm import Loss, ToTensor
from coach.config import Config, MuZeroSettings
from coach.examples import TERMINATED, Episodes
from nets.muzero import MuZeroNetwork

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


class Unroll(NamedTuple):
    """Each is (batch, K + 1, ...) for the states, or (batch, K, ...) for the moves between them.

    Values and rewards are (..., players), and start with the mover's.
    """

    rows: Rows  # of the states; past the end, the episode's last
    moves: Rows
    turns: Rows  # the seats by which each move passes the turn on
    rewards: Floats
    known: Floats  # the part of each value target that needs no network
    later: Rows  # the state whose value is the rest of it
    later_seats: Rows  # where each of these seats stands in that state's values
    later_discount: Floats  # 0 if nothing is to be added
    is_seen: NDArray[np.bool_]  # the state has a real observation
    is_sure: NDArray[np.bool_]  # its value and move have targets: it is not past a truncation


class Targets:
    def __init__(self, table: Episodes, settings: MuZeroSettings, discount: float) -> None:
        self._table, self._settings = table, settings
        self.lasts = np.flatnonzero(table.move < 0)
        rows = np.arange(len(table))
        self._last = self.lasts[self.lasts.searchsorted(rows)]  # of each row's episode
        self._later = np.minimum(rows + settings.td_steps, self._last)
        is_open = table.move[self._later] != TERMINATED
        self._discount = (discount ** (self._later - rows) * is_open).astype(np.float32)
        self._known = np.zeros_like(table.reward)  # by seat
        for step in range((self._later - rows).max()):
            self._known += discount**step * table.reward[np.minimum(rows + step, self._last)]
        self.by_search = self._known + self._discount[:, None] * table.search_value[self._later]
        if not settings.bootstraps_from_network:
            self._known, self._discount = self.by_search, 0 * self._discount

    def unroll(self, starts: Rows, actions: int, rng: np.random.Generator) -> Unroll:
        """After termination, states are absorbing: random moves in turn, which pay nothing."""
        table, players = self._table, self._table.reward.shape[1]
        last = self._last[starts, None]
        wanted = starts[:, None] + np.arange(self._settings.unroll + 1)
        rows = np.minimum(wanted, last)
        movers = table.mover[rows] + (wanted - rows)
        seats = (movers[..., None] + np.arange(players)) % players
        known, later = self._known[rows[..., None], seats], self._later[rows]
        has_terminated = table.move[last] == TERMINATED
        if not self._settings.reward_weight:  # then only values can tell how an episode ended
            is_absorbing = (has_terminated & (rows == last))[..., None]
            known = np.where(is_absorbing, table.reward[last[..., None] - 1, seats], known)
        played = table.move[rows[:, :-1]]
        return Unroll(
            rows=rows,
            moves=np.where(played < 0, rng.integers(actions, size=played.shape), played),
            turns=np.diff(movers) % players,
            rewards=table.reward[rows[:, :-1, None], seats[:, :-1]],
            known=known,
            later=later,
            later_seats=(seats - table.mover[later][..., None]) % players,
            later_discount=self._discount[rows],
            is_seen=(wanted < last) | ((wanted == last) & ~has_terminated),
            is_sure=(wanted < last) | has_terminated,
        )


class Batch(NamedTuple):
    unroll: Unroll
    observations: NDArray[np.float32]  # (batch, K + 1, ...), or of the first state alone
    later_observations: NDArray[np.float32] | None  # to bootstrap from
    policy_moves: NDArray[np.int64]  # (batch, K + 1, most legal moves), padded
    policy: NDArray[np.float32]  # like those, and all 0 where a state has no policy
    weights: NDArray[np.float32]  # (batch,) of importance


def unrolled_loss(network: MuZeroNetwork, batch: Batch, config: Config, tensor: ToTensor) -> Loss:
    """Its `errors` are those of each first state's value, for its mover."""
    unroll, settings, support = batch.unroll, config.muzero, network.support
    moves, is_kl, steps = tensor(unroll.moves), settings.loss == "kl", settings.unroll
    latents, rewards = _unroll(network, tensor(batch.observations[:, 0]), moves)
    logits, values = (_by_state(out, latents) for out in network.predict(latents.flatten(0, 1)))
    targets = value_targets(network, batch, tensor)

    def mean(losses: Tensor, counts: NDArray[Any] | bool) -> Tensor:
        """Over the batch, of the sum over its steps. Each unrolled step counts for 1 / K."""
        shares = np.full(losses.shape[1], 1 / max(steps, 1))
        shares[: len(shares) - steps] = 1  # the first state, in the terms that have one
        return (losses * tensor(batch.weights[:, None] * counts * shares)).sum() / len(losses)

    # No mask: below the root, only this loss can teach the model which moves are illegal.
    log_policy = logits.log_softmax(2).gather(2, tensor(batch.policy_moves))
    terms = {
        "policy": mean(-(tensor(batch.policy) * log_policy).sum(2), True),
        "value": mean(support.loss(values, targets, is_kl).mean(2), unroll.is_sure),
    }
    if steps and settings.reward_weight:
        losses = support.loss(torch.stack(rewards, 1), tensor(unroll.rewards), is_kl).mean(2)
        terms["reward"] = mean(losses, unroll.is_sure[:, :-1])
    if steps and settings.consistency_weight:
        with torch.no_grad():
            real = _by_state(network.represent(tensor(_flat(batch.observations[:, 1:]))), moves)
        terms["consistency"] = mean((latents[:, 1:] - real).square().mean(2), unroll.is_seen[:, 1:])
    if steps and network.players > 1:
        passages = latents[:, :-1].flatten(0, 1), moves.flatten(), latents[:, 1:].flatten(0, 1)
        losses = cross_entropy(
            network.turns(*passages), tensor(unroll.turns).flatten(), reduction="none"
        )
        terms["turn"] = mean(_by_state(losses, moves), unroll.is_sure[:, :-1])

    weights = {"value": config.learner.value_weight, "reward": settings.reward_weight}
    weights["consistency"] = settings.consistency_weight
    total = torch.stack([weights.get(name, 1.0) * term for name, term in terms.items()]).sum()
    shown = {name: term.detach() / float(batch.weights.mean()) for name, term in terms.items()}
    errors = support.decode(values[:, 0, 0].detach()) - targets[:, 0, 0]
    return Loss(total, shown, errors)


@torch.no_grad()
def value_targets(network: MuZeroNetwork, batch: Batch, tensor: ToTensor) -> Tensor:
    """(batch, K + 1, players)"""
    unroll, known = batch.unroll, tensor(batch.unroll.known)
    if batch.later_observations is None:
        return known
    _, values = network.predict(network.represent(tensor(_flat(batch.later_observations))))
    later = _by_state(network.support.decode(values), known).gather(2, tensor(unroll.later_seats))
    return known + tensor(unroll.later_discount[..., None]) * later


def _unroll(
    network: MuZeroNetwork, observations: Tensor, moves: Tensor
) -> tuple[Tensor, list[Tensor]]:
    """The latents (batch, K + 1, numbers), and K rewards (batch, players, atoms)."""
    latents, rewards = [network.represent(observations)], list[Tensor]()
    for move in moves.unbind(1):
        latent = latents[-1]
        halved = latent.lerp(latent.detach(), 0.5) if rewards else latent  # in its gradient alone
        latent, reward = network.advance(halved, move)
        latents.append(latent)
        rewards.append(reward)
    return torch.stack(latents, 1), rewards


def _flat(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    return observations.reshape(-1, *observations.shape[2:])


def _by_state(flat: Tensor, like: Tensor) -> Tensor:
    return flat.reshape(*like.shape[:2], *flat.shape[1:])
