"""AlphaZero's memory: the newest share of all examples, within a budget of memory."""

import logging
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from coach.config import Config
from coach.examples import Examples, Shard, ShardDirectory
from coach.learning.memory import Loss, Memory, ToTensor, padded_policies
from games import Rules
from nets.alphazero import AlphaZeroNetwork

log = logging.getLogger("zerocoach")


class Batch(NamedTuple):
    observations: NDArray[np.float32]  # (batch, ...)
    moves: NDArray[np.int64]  # (batch, most legal moves), padded
    legal: NDArray[np.bool_]  # False on the padding
    policy: NDArray[np.float32]  # like `moves`
    values: NDArray[np.float32]  # (batch, players), the mover's first


class Replay(Memory):
    window: Examples | None

    def __init__(self, rules: Rules, config: Config) -> None:
        super().__init__(rules)
        self._settings, self._learner = config.replay, config.learner
        self._most_bytes = config.replay.memory_mb * 2**20
        self._borrowed, self._cut_by_memory = 0, False

    def add(self, played: Examples) -> None:
        self.total += len(played)
        self._keep([played], len(played))

    def borrow(self, shards: Iterable[Shard]) -> None:
        """All of them at first. They then leave the window as its own old examples would."""
        parts, size = list[Any](), 0
        for shard in shards:
            parts.append(shard.table)
            self._borrowed, size = self._borrowed + len(shard.table), size + shard.table.nbytes
            if size > self._most_bytes:
                self._keep(parts, self._borrowed)
                parts, size = [], 0
        self._keep(parts, self._borrowed)

    def restore(self, shelf: ShardDirectory, state: dict[str, Any]) -> None:
        self.total, parts, rows, size = shelf.total, list[Any](), 0, 0
        for shard in shelf.newest_first():
            parts.append(shard.table)
            rows, size = rows + len(shard.table), size + shard.table.nbytes
            if size > self._most_bytes or rows >= self._wanted():
                break
        if parts:
            self._keep(parts[::-1], len(parts[0]))

    def draw(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Batch:
        window, players = self.window, self.rules.players
        assert window is not None
        rows = rng.integers(max(len(window) - newest, 0) if newest else 0, len(window), size)
        turns = rng.integers(len(self._cells), size=size)
        moves, legal, policy = padded_policies(window, self._first_moves, rows)
        seats = (window.mover[rows, None] + np.arange(players)) % players
        values = window.value_target[rows[:, None], seats]
        return Batch(
            self._turned(rows, turns), self._moves[turns[:, None], moves], legal, policy, values
        )

    def loss(self, network: AlphaZeroNetwork, batch: Batch, tensor: ToTensor) -> Loss:
        """Cross-entropy over the legal moves alone, and the squared error of scaled values."""
        views, moves, legal, policy, targets = map(tensor, list[Any](batch))
        logits, values = network(views)
        log_policy = logits.gather(1, moves).masked_fill(~legal, -torch.inf).log_softmax(1)
        policy_loss = -(policy * log_policy.masked_fill(~legal, 0)).sum(1).mean()
        value_loss = ((values - targets) / network.value_scale).square().mean()
        total = policy_loss + self._learner.value_weight * value_loss
        return Loss(total, {"policy": policy_loss, "value": value_loss})

    def updates_for(self, rows: int) -> int:
        return math.ceil(self._learner.reuse * rows / self._learner.batch_size)

    def rescale(self, network: AlphaZeroNetwork) -> None:
        """A scored game's values are scaled by the returns seen, since its range says little."""
        if network.scored and self.window is not None:
            size = np.sqrt(np.square(self.window.value_target, dtype=np.float64).mean())
            if size > 0:
                network.value_scale.fill_(float(size))

    def _wanted(self) -> int:
        return math.ceil(self._settings.window_share * (self.total + self._borrowed))

    def _keep(self, new: list[Examples], at_least: int) -> None:
        parts = new if self.window is None else [self.window, *new]
        count, size = sum(map(len, parts)), sum(part.nbytes for part in parts)
        wanted = min(count, max(at_least, self._wanted()))
        fitting = max(1, int(self._most_bytes * count / size))
        if fitting < wanted and not self._cut_by_memory:
            self._cut_by_memory = True
            log.warning(
                "The replay window is cut to %d examples by its budget of %g MB. "
                "Raise --replay.memory-mb to keep more.",
                fitting,
                self._settings.memory_mb,
            )
        self.window = Examples.join(parts).newest(min(wanted, fitting))
        self._first_moves = self.window.first_moves()
