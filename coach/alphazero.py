"""AlphaZero (Silver et al., 2018): a network learns the search's policy and the game's value."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coach.algorithm import PYTHON_SIM_SECONDS, Algorithm, Loss, ReplayBuffer, ToTensor
from coach.config import DEFAULT_MINUTES, Config
from coach.examples import Examples, Shard, ShardDirectory, Trajectory, compact
from games import InputError, Rules
from games.rules import Copy
from games.sampling import sample
from games.watchdog import machine_bytes, usable_cores
from nets.alphazero import POOLED, AlphaZeroNetwork, default_size, default_sizes, is_board
from nets.network import Architecture, Network
from nets.server import find_device

log = logging.getLogger("zerocoach")

CORE_MINUTES_AN_ITERATION = 0.1
SIMS, LEAST_SIMS, MOST_ROOT_MOVES = 20, 2, 16
EXPLORATION, URGENCY, LEAST_SCALE = 0.7, 0.1, 0.2
PRIOR_TEMPERATURE, LOWER_BOUND = 1.5, 0.5
GATE_SIMS_SHARE = 0.25  # of self-play's
WANTED_GAMES = 2000  # in a run
DECIDED_SEARCHES, LONG_GAME = 0.15, 30  # a game of fewer moves has no tail worth saving
POOLED_BATCH, POOLED_RATE = 256, 0.02
FORECAST_WEIGHT = 1.0
SOON = 3  # of a seat's own moves
GPU_CORES = 32  # a guess at what one is worth
EARLY_SHARE = 0.2  # of the longest run that a size suits: so long it serves in a longer one


class Batch(NamedTuple):
    observations: NDArray[np.float32]  # (batch, ...)
    moves: NDArray[np.int64]  # (batch, most legal moves), padded
    legal: NDArray[np.bool_]  # False on the padding
    policy: NDArray[np.float32]  # like `moves`
    values: NDArray[np.float32]  # (batch, players), the mover's first
    later: NDArray[np.float32] | None  # (batch, 2, ...) the mover's view SOON, and its last
    has_later: NDArray[np.bool_] | None  # (batch,)


class AlphaZero(Algorithm):
    plays_ahead = True
    explores_in_early_gates = True
    reuse_flag, window_flag = "--learner.reuse", "--replay.window-share"

    def defaults(self, minutes: float | None) -> dict[str, Any]:
        config = self.config
        threads = config.threads or usable_cores()
        stated = config.search.model_fields_set
        sims = config.search.sims if "sims" in stated else self._affordable_sims(minutes, threads)
        width, depth = self._size(minutes)
        length, shape = sample(self.rules).length, self.rules.observation_shape
        decided = DECIDED_SEARCHES if length >= LONG_GAME else 1.0
        return {
            "threads": threads,
            "search": {
                "sims": sims,
                "gumbel_moves": min(max(sims // 2, 2), MOST_ROOT_MOVES),
                # The shorter the game, the wider the gaps between its moves' values.
                "gumbel_scale": round(min(max(length / LONG_GAME, LEAST_SCALE), 1.0), 2),
                "exploration": EXPLORATION,
                "first_play_urgency": URGENCY,
                "prior_temperature": PRIOR_TEMPERATURE,
                "lower_bound": LOWER_BOUND,
                "lookahead": sample(self.rules).sudden_wins,
            },
            "network": {"width": width, "depth": depth, "family": POOLED},
            "learner": {"batch_size": POOLED_BATCH} if is_board(shape) else {},
            "selfplay": {"decided_searches": decided, **self._exploration_defaults()},
        }

    def grown_size(self, minutes: float) -> dict[str, int]:
        """A size that is not one of the defaults was the user's choice, and stays."""
        network, shape = self.config.network, self.rules.observation_shape
        size = network.width or 0, network.depth or 0
        width, depth = self._size(minutes)
        if size not in default_sizes(shape).values() or (width, depth) <= size:
            return {}
        return {"width": width, "depth": depth}

    def early_architectures(self) -> dict[float, Architecture]:
        """A small network learns the first lessons as well as a large one, and from more games."""
        last = self.architecture(None)
        return {
            EARLY_SHARE * core_minutes / self._cores(): replace(last, width=width, depth=depth)
            for core_minutes, (width, depth) in default_sizes(self.rules.observation_shape).items()
            if (width, depth) < (last.width, last.depth)
        }

    def peak_rate(self, architecture: Architecture) -> float:
        """Pooled networks take a higher one. It grows with the root of the batch, up to theirs."""
        settings = self.config.learner
        if settings.learning_rate or settings.optimiser != "muon" or architecture.family != POOLED:
            return super().peak_rate(architecture)
        return POOLED_RATE * math.sqrt(min(settings.batch_size / POOLED_BATCH, 1))

    def gate_sims(self, rejections: int) -> int:
        """Few, as long as candidates pass. A shallow search shows little of better values, which
        come before a better policy, so each rejection in a row doubles them, up to self-play's."""
        share = GATE_SIMS_SHARE * 2.0 ** min(rejections, 8)
        return math.ceil(self.config.search.sims * min(share, 1))

    def _cores(self) -> int:
        on_cpu = find_device(self.config.device).type == "cpu"
        return (self.config.threads or usable_cores()) if on_cpu else GPU_CORES

    def _size(self, minutes: float | None) -> tuple[int, int]:
        if minutes:
            core_minutes = minutes * self._cores()
        else:
            by_iterations = CORE_MINUTES_AN_ITERATION * (self.config.iterations or 0)
            core_minutes = max(2 * DEFAULT_MINUTES, by_iterations)
        return default_size(self.rules.observation_shape, core_minutes)

    def _affordable_sims(self, minutes: float | None, threads: int) -> int:
        """Slow rules get fewer, since a network learns little from few games, however well played.

        A run with no limit in minutes goes by no clock, so that it can be repeated.
        """
        if minutes is None or self.rules.compiled:
            return SIMS
        games = sample(self.rules)
        steps = 60 * minutes * threads / (games.step_seconds + PYTHON_SIM_SECONDS)
        return min(max(int(steps / games.length / WANTED_GAMES) - 1, LEAST_SIMS), SIMS)

    def check(self, has_stored_examples: bool) -> None:
        if not self.rules.copyable:
            raise InputError(f"AlphaZero cannot search {self.rules.name}. Use --algorithm muzero.")
        if self.config.steps:
            raise InputError("--steps is MuZero's. Bound this run with --minutes or --iterations.")
        family = self.config.network.family
        built = "resnet" if is_board(self.rules.observation_shape) else "mlp"
        if family not in (POOLED, "resnet", built):
            log.warning("The family %s is MuZero's, so AlphaZero takes %s.", family, built)

    def architecture(self, net: str | None) -> Architecture:
        if net is not None:
            return Architecture(custom=net)
        settings = self.config.network
        family = POOLED if _forecasts(self.rules, self.config) else ""
        return Architecture(settings.width or 0, settings.depth or 0, family=family)

    @staticmethod
    def settings_for(architecture: Architecture, stored: dict[str, Any]) -> dict[str, Any]:
        if architecture.custom:
            return {}
        network: dict[str, Any] = {
            "family": architecture.family or "resnet",
            "width": architecture.width,
            "depth": architecture.depth,
        }
        own = stored.get("network", {})
        if own.get("family") == network["family"]:  # a run that has grown must not shrink again
            network |= {name: max(network[name], own.get(name, 0)) for name in ("width", "depth")}
        return {"network": network}

    def build(self, architecture: Architecture) -> Network:
        network = super().build(architecture)
        if self.rules.scored:
            network.value_scale.fill_(sample(self.rules).return_size or 1.0)
        return network

    def examples(self, trajectory: Trajectory, bootstrap_weight: float) -> Examples:
        """A row for each move that had a full search, with the search's policy as its target."""
        targets = value_targets(
            trajectory,
            self.config.selfplay.outcome_weight,
            self.config.search.discount,
            bootstrap_weight,
        )
        moves = len(trajectory)
        table = Examples(
            **trajectory.shared_columns(),
            ply=trajectory.ply[:-1],
            result=np.tile(trajectory.paid[-1].astype(np.float32), (moves, 1)),
            value_target=targets.astype(np.float32),
        )
        parts = [table if trajectory.is_example.all() else table.where(trajectory.is_example)]
        if trajectory.copies:
            parts.append(_copied_rows(table, trajectory.copies))
        return Examples.join(parts) if parts[1:] else parts[0]

    def replay_buffer(self) -> "ExampleBuffer":
        return ExampleBuffer(self.rules, self.config)

    def loss(self, network: AlphaZeroNetwork, batch: Batch, tensor: ToTensor) -> Loss:
        """-sum(pi * log p) + value_weight * ((v - z) / scale) ** 2, for the targets pi and z.

        The softmax that gives p runs over the legal moves alone, so no capacity goes to legality.
        """
        legal = tensor(batch.legal)
        observations = tensor(batch.observations)
        logits, values, forecasts = network.with_forecasts(observations)
        legal_logits = logits.gather(1, tensor(batch.moves)).masked_fill(~legal, -torch.inf)
        log_policy = legal_logits.log_softmax(1).masked_fill(~legal, 0)
        policy_loss = -(tensor(batch.policy) * log_policy).sum(1).mean()
        value_loss = ((values - tensor(batch.values)) / network.value_scale).square().mean()
        total = policy_loss + self.config.learner.value_weight * value_loss
        if forecasts is not None and batch.later is not None and batch.has_later is not None:
            error = forecast_loss(forecasts, observations, tensor(batch.later))
            total = total + FORECAST_WEIGHT * (error * tensor(batch.has_later)).mean()
        return Loss(total, {"policy": policy_loss, "value": value_loss})

    def updates_for(self, rows: int) -> int:
        return math.ceil(self.config.learner.reuse * rows / self.config.learner.batch_size)

    def rescale(self, network: AlphaZeroNetwork, replay: "ExampleBuffer") -> None:
        """A scored game's values are scaled by the returns seen, since its range says little."""
        if network.scored and replay.window is not None:
            size = np.sqrt(np.square(replay.window.value_target, dtype=np.float64).mean())
            if size > 0:
                network.value_scale.fill_(float(size))


def forecast_loss(forecasts: Tensor, observations: Tensor, later: Tensor) -> Tensor:
    """(batch,) the shares of variance unexplained: in the coming change, and in the last view."""
    soon, last = later.unbind(1)
    total = torch.zeros(len(later), device=later.device)
    for forecast, target in zip(forecasts.unbind(1), (soon - observations, last), strict=True):
        variance = (target - target.mean(0)).square().mean() + 1e-6
        total = total + (forecast - target).square().mean((1, 2, 3)) / variance
    return total


def _forecasts(rules: Rules, config: Config) -> bool:
    return config.network.family == POOLED and is_board(rules.observation_shape)


def value_targets(
    trajectory: Trajectory, outcome_weight: float, discount: float, bootstrap_weight: float = 1.0
) -> NDArray[np.float64]:
    """Lambda returns over the search's values (Sutton, 1988): (moves, players), by seat.

    From the end of the game backwards, with v the search's value, r the reward that follows the
    move, and lambda the `outcome_weight`:

        G[t] = w * v[t] + (1 - w) * (r[t] + discount * G[t + 1]),  where w = 1 - lambda

    At lambda 1 that is AlphaZero's own target, the result, which is unbiased and noisy. The trace
    is cut (w = 1) at an exploratory move, as in Watkins's Q(lambda), since what follows says
    nothing of the position. `bootstrap_weight` scales w down while the network's values are still
    poor, but a proven value is exact and always stands.
    """
    weights = bootstrap_weight * np.where(trajectory.is_exploratory, 1.0, 1 - outcome_weight)
    weights[trajectory.is_proven] = 1.0
    w = weights[:, None]
    targets = w * trajectory.search_value + (1 - w) * trajectory.rewards(discount)
    carried = (1 - weights) * discount ** np.diff(trajectory.ply)  # moves of chance count too
    for t in reversed(range(len(targets) - 1)):
        targets[t] += carried[t] * targets[t + 1]
    return np.asarray(targets)


class ExampleBuffer(ReplayBuffer):
    """The newest share of all examples, within a budget of memory, sampled evenly."""

    window: Examples | None

    def __init__(self, rules: Rules, config: Config) -> None:
        super().__init__(rules)
        self._settings = config.replay
        self._forecasts = _forecasts(rules, config)
        self._most_bytes = config.replay.memory_mb * 2**20
        self._external = 0  # rows from elsewhere
        self._external_after = 0  # the run's own rows that came before those
        self._is_cut_by_memory = False
        self._observations: NDArray[Any] = np.empty(0)  # flat: the window's, and then unused room

    def add(self, played: Examples) -> None:
        self.total += len(played)
        self._keep([played], len(played))

    def add_external(self, shards: Iterable[Shard]) -> None:
        """All of them at first. They then leave the window as its own old examples would."""
        self._external_after = self.total
        parts: list[Any] = []
        rows = size = 0
        for shard in shards:
            parts.append(shard.table)
            rows += len(shard.table)
            size += shard.table.nbytes
            if size > self._most_bytes:
                self._keep(parts, rows)
                parts, size = [], 0
        self._external += rows
        self._keep(parts, rows)

    def state(self) -> dict[str, Any]:
        return {"external_after": self._external_after}

    def restore(self, own: ShardDirectory, external: ShardDirectory, state: dict[str, Any]) -> None:
        self.total = own.total
        self._external = external.total
        self._external_after = state.get("external_after", 0)
        parts: list[Any] = []
        rows = size = 0
        for shard in self._newest_first(own, external):
            parts.append(shard.table)
            rows += len(shard.table)
            size += shard.table.nbytes
            if size > self._most_bytes or rows >= self._wanted():
                break
        if parts:
            self._keep(parts[::-1], len(parts[0]))

    def sample(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Batch:
        window, players = self.window, self.rules.players
        assert window is not None
        oldest = max(len(window) - newest, 0) if newest else 0
        rows = rng.integers(oldest, len(window), size)
        symmetries = rng.integers(len(self._sources), size=size)
        moves, legal, policy = window.padded_policies(self._first_moves, rows)
        seats = (window.mover[rows, None] + np.arange(players)) % players  # from the mover on
        return Batch(
            observations=self._augment(rows, symmetries),
            moves=self._move_images[symmetries[:, None], moves],
            legal=legal,
            policy=policy,
            values=window.value_target[rows[:, None], seats],
            later=self._augment(self._later[rows], symmetries) if self._forecasts else None,
            has_later=self._later[rows, 0] >= 0 if self._forecasts else None,
        )

    def _newest_first(self, own: ShardDirectory, external: ShardDirectory) -> Iterator[Shard]:
        yield from own.newest_first(since=self._external_after)
        yield from external.newest_first()
        yield from own.newest_first(until=self._external_after)

    def _wanted(self) -> int:
        return math.ceil(self._settings.window_share * (self.total + self._external))

    def _keep(self, new: list[Examples], at_least: int) -> None:
        parts = new if self.window is None else [self.window, *new]
        count = sum(map(len, parts))
        wanted = min(count, max(at_least, self._wanted()))
        fitting = max(1, int(self._most_bytes * count / sum(part.nbytes for part in parts)))
        if fitting < wanted and not self._is_cut_by_memory:
            self._is_cut_by_memory = True
            log.warning(
                "The replay window is cut to %d examples by its budget of %g MB. "
                "Raise --replay.memory-mb to keep more.",
                fitting,
                self._settings.memory_mb,
            )
        self.window = self._newest_of(parts, min(wanted, fitting))
        self._first_moves = self.window.first_moves()
        if self._forecasts:
            self._later = later_rows(self.window)

    def _newest_of(self, parts: list[Examples], count: int) -> Examples:
        """The observations are most of a window, so they slide along one array: a plain join
        would hold them twice. Its pages take no memory until they are written."""
        shape = count, *self.rules.observation_shape
        dtype = np.result_type(*(part.observation for part in parts))
        if self._observations.dtype != dtype or len(self._observations) < math.prod(shape):
            room = int(min(self._most_bytes, machine_bytes() / 2) // dtype.itemsize)
            self._observations = np.empty(max(room, math.prod(shape)), dtype)
        too_old = sum(map(len, parts)) - count
        end = 0
        for part in parts:
            kept = part.observation[too_old:].reshape(-1)
            self._observations[end : end + len(kept)] = kept
            end += len(kept)
            too_old = max(too_old - len(part), 0)
        rest = Examples.join([replace(part, observation=np.empty(0)) for part in parts])
        return replace(rest.newest(count), observation=self._observations[:end].reshape(shape))


def later_rows(table: Examples) -> NDArray[np.int64]:
    """(rows, 2) where each row's mover sees the same game SOON, and for the last time.

    An adapted game's turned copies follow its own rows. No row is turned like them, so they get -1.
    """
    begins = np.append(True, np.diff(table.game) != 0)
    runs = np.cumsum(begins | (np.diff(table.ply, prepend=-1) <= 0))
    order = np.lexsort((table.mover, runs))
    is_last = np.append((np.diff(runs[order]) != 0) | (np.diff(table.mover[order]) != 0), True)
    places = np.arange(len(order))
    last = places[is_last][np.cumsum(is_last) - is_last]
    later = np.empty((len(order), 2), np.int64)
    later[order] = order[np.stack([np.minimum(places + SOON, last), last], axis=1)]
    later[~np.isin(runs, runs[begins])] = -1
    return later


def _copied_rows(table: Examples, copies: list[tuple[int, Copy]]) -> Examples:
    """An adapted game's own symmetries. Each copy has the values of the row that it was made of."""
    views = [copy for _, copy in copies]
    columns = {
        "observation": compact(np.array([view.observation for view in views], np.float32)),
        "move_count": np.array([len(view.moves) for view in views], np.int32),
        "moves": np.concatenate([view.moves for view in views]).astype(np.int32),
        "policy": np.concatenate([view.policy for view in views]).astype(np.float16),
    }
    rows = [row for row, _ in copies]
    shared = {name: column[rows] for name, column in table.columns().items() if name not in columns}
    return Examples(**columns, **shared)
