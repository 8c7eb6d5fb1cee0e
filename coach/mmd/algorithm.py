"""Magnetic mirror descent (Sokota et al., 2023), which learns mixed strategies without a search.

A search would read the true state, and with it every secret. Here the network alone plays, on
what the mover observes, and learns the value Q of each move. An iteration then takes one step:

    log target = (log policy + step * Q) / (1 + step * magnet), up to a constant

The magnet pulls towards uniform play, which makes the steps settle. It weakens over the run, and in
a zero-sum game of two they then settle ever nearer to a Nash equilibrium. The step shrinks faster,
so that the noise in Q is averaged over ever more games.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from coach.algorithm import Algorithm, Loss, ReplayBuffer, ToTensor
from coach.config import MirrorSettings
from coach.examples import Shard, ShardDirectory, Table, Trajectory
from coach.mmd.games import LockstepJob, Turns
from games import InputError
from games.rules import Rules
from games.sampling import sample
from games.watchdog import usable_cores
from nets.alphazero import POOLED, default_size, is_board
from nets.mmd import MirrorNetwork
from nets.network import Architecture, Network

UNTIMED_EXAMPLES = 20_000
LEAST_UPDATES = 32  # a step must be fitted, however few turns differ
EVEN_SHARE = 0.05  # of the policy's loss, which is spread over all legal moves
LEAST_SHARE = 2e-3  # of uniform play, that a target leaves to any move
SEATS_WEIGHT = 0.25  # of the values by seat, which only people read
CORE_MINUTES = 6  # that an untimed run's network is sized for
ONLY_OWN_GAMES = "A game with hidden information is learned only from its champion's newest games"


class Batch(NamedTuple):
    observations: NDArray[np.float32]  # (batch, ...)
    moves: NDArray[np.int64]  # (batch, most legal moves), padded
    legal: NDArray[np.bool_]  # False on the padding
    policy: NDArray[np.float32]  # the slow one that the step starts from, like `moves`
    played: NDArray[np.int64]  # (batch, 1)
    returns: NDArray[np.float32]  # (batch, 1) of that move
    values: NDArray[np.float32]  # (batch, players), the mover's first
    step: float
    magnet: float


class MirrorDescent(Algorithm):
    iteration_share = 0.12  # each is one step, and it takes hundreds
    is_on_policy = True
    searches = False
    job = LockstepJob
    reuse_flag, window_flag = "--learner.reuse", "--selfplay.examples"

    def defaults(self, minutes: float | None) -> dict[str, Any]:
        threads = self.config.threads or usable_cores()
        core_minutes = minutes * threads if minutes else CORE_MINUTES
        width, depth = default_size(self.rules.observation_shape, core_minutes)
        return {
            "threads": threads,
            "search": {"sims": 0},
            # Its batches are large, and exporting each candidate would cost more than it saves.
            "network": {"width": width, "depth": depth, "backend": "torch"},
            "selfplay": {"random_moves": 0.05, "outcome_weight": 0.7},
            "learner": {"batch_size": 512, "reuse": 1.0, "optimiser": "adam", "weight_decay": 0.01},
            "gate": {"test": "none" if sample(self.rules).cooperative else "guard"},
        }

    @property
    def untimed_examples(self) -> int:
        return UNTIMED_EXAMPLES

    def check(self, has_stored_examples: bool) -> None:
        if not self.rules.hidden_information:
            raise InputError(
                f"mmd is for games that set hidden_information, and not {self.rules.name}."
            )
        if self.config.steps:
            raise InputError("--steps is MuZero's. Bound this run with --minutes or --iterations.")
        if has_stored_examples or self.config.collect_only:
            raise InputError(
                f"{ONLY_OWN_GAMES}, so it takes neither --examples nor --collect-only."
            )
        if self.config.search.sims or self.config.gate.sims:
            raise InputError(
                f"A search would see the secrets of {self.rules.name}, so it has no sims."
            )

    def architecture(self, net: str | None) -> Architecture:
        if net is not None:
            return Architecture(custom=net, algorithm="mmd")
        settings = self.config.network
        family = POOLED if is_board(self.rules.observation_shape) else ""
        return Architecture(settings.width or 0, settings.depth or 0, None, "mmd", family)

    @staticmethod
    def settings_for(architecture: Architecture, stored: dict[str, Any]) -> dict[str, Any]:
        sizes = {"width": architecture.width, "depth": architecture.depth}
        return {} if architecture.custom else {"network": sizes}

    def untrained_network(self, net: str | None = None) -> Network:
        network = super().untrained_network(net)
        network.value_scale.fill_(sample(self.rules).return_size or 1.0)
        return network

    def examples(self, trajectory: Trajectory, bootstrap_weight: float) -> Table:
        raise InputError(f"{ONLY_OWN_GAMES}.")

    def replay_buffer(self) -> "LatestGames":
        return LatestGames(self.rules, self.config.mmd)

    def loss(self, network: MirrorNetwork, batch: Batch, tensor: ToTensor) -> Loss:
        """The squared errors of the slow policy's logits, of Q and of the values."""
        legal, moves, scale = tensor(batch.legal), tensor(batch.moves), network.value_scale
        logits, values, move_values = network.heads(tensor(batch.observations))
        stepped = tensor(batch.policy).log() + batch.step * move_values.detach().gather(1, moves)
        log_target = (stepped / (1 + batch.step * batch.magnet)).log_softmax(1)
        policy_loss = logit_loss(logits.gather(1, moves), log_target, legal).mean()

        played = move_values.gather(1, tensor(batch.played))
        move_loss = (played - tensor(batch.returns) / scale).square().mean()
        value_loss = (values - tensor(batch.values) / scale).square().mean()
        total = policy_loss + self.config.learner.value_weight * (
            move_loss + SEATS_WEIGHT * value_loss
        )
        return Loss(total, {"policy": policy_loss, "value": value_loss, "move": move_loss})

    @property
    def least_fitted(self) -> float:
        settings = self.config.learner
        return LEAST_UPDATES * settings.batch_size / settings.reuse

    def updates_for(self, rows: int) -> int:
        settings = self.config.learner
        return max(LEAST_UPDATES, math.ceil(settings.reuse * rows / settings.batch_size))

    def rescale(self, network: Any, replay: Any) -> None:
        """The step and the magnet are in units of the first scale, so that one stays."""


def logit_loss(logits: Tensor, log_target: Tensor, legal: Tensor) -> Tensor:
    """(batch,) half the variance of the logits' errors over the moves.

    Weighted by the target alone, that is the KL divergence to second order. But that hardly
    notices a move that has fallen out of use, which could then never come back.
    """
    uniform = legal / legal.sum(1, keepdim=True)
    weights = (1 - EVEN_SHARE) * log_target.exp() + EVEN_SHARE * uniform
    errors = logits - log_target.maximum((LEAST_SHARE * uniform.amax(1, keepdim=True)).log())
    errors = errors - (weights * errors).sum(1, keepdim=True)  # logits may all shift alike
    return (weights * errors.square()).sum(1) / 2


def merge_equal_turns(turns: Turns) -> tuple[Turns, NDArray[np.int64]]:
    """One row for each observation and move, with the mean of its targets; and their counts.

    Noise in Q is what limits the method. In a small game most turns repeat, so their means need
    few updates, and the time goes to more games.
    """
    first_rows: dict[tuple[bytes, int], int] = {}
    keys = zip(turns.views(), turns.move.tolist(), strict=True)
    firsts = np.fromiter(map(first_rows.setdefault, keys, itertools.count()), np.int64)
    is_first = firsts == np.arange(len(turns))
    counts = np.bincount(firsts, minlength=len(turns))[is_first]

    def means(column: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.bincount(firsts, column, len(turns))[is_first] / counts, np.float32)

    merged = replace(
        turns.where(is_first),
        move_target=means(turns.move_target),
        value_target=np.stack([means(seat) for seat in turns.value_target.T], axis=1),
    )
    return merged, counts


class LatestGames(ReplayBuffer):
    """Only the games of the present champion, from whose policy the next step starts."""

    window: Turns | None

    def __init__(self, rules: Rules, settings: MirrorSettings) -> None:
        super().__init__(rules)
        self._settings = settings

    def add(self, played: Turns) -> None:
        self.total += len(played)
        champion = int(played.network.max())
        is_latest = played.network == champion
        self.window, counts = merge_equal_turns(played.where(is_latest))
        self._ends = counts.cumsum()  # a row is drawn as often as it was played
        self._first_moves = self.window.first_moves()
        self._age = 1 + 3 * champion / self._settings.half_life

    def add_external(self, shards: Iterable[Shard]) -> None:
        raise InputError(f"{ONLY_OWN_GAMES}.")

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, own: ShardDirectory, external: ShardDirectory, state: dict[str, Any]) -> None:
        """A resumed run plays new games first."""

    def sample(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Batch:
        window, players = self.window, self.rules.players
        assert window is not None
        rows = self._ends.searchsorted(rng.integers(self._ends[-1], size=size), side="right")
        symmetries = rng.integers(len(self._sources), size=size)
        moves, legal, policy = window.padded_policies(self._first_moves, rows)
        seats = (window.mover[rows, None] + np.arange(players)) % players  # from the mover on
        return Batch(
            observations=self._augment(rows, symmetries),
            moves=self._move_images[symmetries[:, None], moves],
            legal=legal,
            policy=policy,
            played=self._move_images[symmetries, window.move[rows]][:, None],
            returns=window.move_target[rows, None],
            values=window.value_target[rows[:, None], seats],
            step=self._settings.step / self._age**0.75,
            magnet=self._settings.magnet / self._age**0.5,
        )
