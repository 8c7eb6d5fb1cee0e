"""The learner: it trains one network on the replay buffer, and each candidate is a copy of that."""

import copy
import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.workers import Workers
from coach.algorithm import Algorithm, Loss
from coach.examples import ShardDirectory, Table
from coach.optimisers import build_optimisers, choose_precision, share_of_peak
from coach.records import Losses
from games.sampling import sample
from nets.device import exclusively
from nets.network import Network
from nets.snapshot import Snapshot
from nets.transfer import can_grow, grow

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger("zerocoach")

STREAM = 1  # of the run's random numbers
MEASURED_ROWS = 512
CALIBRATION_ROWS = 256
RUNAWAY_LOSS = 1e4  # a uniform policy over a million moves has 14


@dataclass(frozen=True)
class TrainStats:
    """What one iteration's training did."""

    updates: int = 0
    reanalysed: int = 0  # steps
    loss: Losses = field(default_factory=dict)
    fresh_loss: Losses = field(default_factory=dict)


def on_its_device(
    method: Callable[Concatenate["Learner", P], T],
) -> Callable[Concatenate["Learner", P], T]:
    """For each method that touches the device."""

    @wraps(method)
    def call(learner: "Learner", /, *args: P.args, **keywords: P.kwargs) -> T:
        return exclusively(learner.device, lambda: method(learner, *args, **keywords))

    return call


class Learner:
    """Its weights and optimisers outlast a rejection, unless the gate is set to roll back."""

    def __init__(self, algorithm: Algorithm, untrained: Network, device: torch.device) -> None:
        self.algorithm = algorithm
        self.settings = algorithm.config.learner
        self.replay = algorithm.replay_buffer()
        self.device = device
        self.updates = 0
        self.unseen = 0  # rows of the window that it has yet to train on
        self.rescales = True  # given weights keep the units that they were trained in
        self.warm_starts: list[str] = []  # the digests of those taken
        self._newest = 0  # rows that came since it last trained

        precision = choose_precision(self.settings, untrained, device)
        self._dtype = torch.float64 if precision == torch.float64 else torch.float32
        self._mixed = None if precision == self._dtype else precision
        self._scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
        self._channels_last = untrained.architecture.custom is None  # a user's may call `view`
        self._take(untrained)

    def _take(self, untrained: Network) -> None:
        self._untrained = untrained
        self._peak_rate = self.algorithm.peak_rate(untrained.architecture)
        self.network = self._uploaded(untrained)
        self._averaged: dict[str, Tensor] = {}  # those of its tensors that a candidate averages
        self._means: dict[str, Tensor] = {}  # of those, over the latest fit
        self._weights = list(self.network.parameters())
        self._new_optimisers()

    def _new_optimisers(self) -> None:
        self._optimisers = build_optimisers(self._weights, self.settings)

    def add(self, played: Table, most_owed: float = math.inf) -> None:
        """Rows beyond `most_owed` enter the window too, but earn no further updates."""
        self.replay.add(played)
        self.unseen += int(min(len(played), most_owed))
        self._newest = len(played)

    def prepare(
        self,
        latest: Snapshot,
        workers: Workers,
        offline_rows: int,
        rng: np.random.Generator,
        stop: threading.Event,
    ) -> TrainStats:
        """Measure the new games, let the `latest` candidate reanalyse, and size the training."""
        fresh_loss = {}
        if self._newest:
            fresh_loss = self.measure(self.replay.sample(MEASURED_ROWS, rng, self._newest))
        self._newest = 0
        reanalysed = self.replay.reanalyse(latest, workers, offline_rows, rng, stop)
        # An on-policy buffer drops the games of earlier champions, and may merge the rest.
        rows = len(self.replay) if self.algorithm.is_on_policy else self.unseen + reanalysed
        updates = max(self.algorithm.updates_for(rows), 1)
        return TrainStats(updates, reanalysed, fresh_loss=fresh_loss)

    def train(
        self, planned: TrainStats, schedule: Iterable[float], rng: np.random.Generator
    ) -> TrainStats:
        """Make the planned updates, as far as the schedule goes. The rest are still owed."""
        before = self.updates
        loss = self.fit(schedule, rng)
        made = self.updates - before
        owed = math.ceil(self.unseen * (1 - made / planned.updates))
        self.unseen = min(owed, len(self.replay))
        return TrainStats(made, planned.reanalysed, loss, planned.fresh_loss)

    def fit(self, schedule: Iterable[float], rng: np.random.Generator) -> Losses:
        """One update for each share of the budget in the schedule, which sets its learning rate."""
        self._begin_fit()
        sums = Counter[str]()
        before = self.updates
        with torch.random.fork_rng(devices=[]):  # dropout follows the run's seed too
            torch.default_generator.manual_seed(int(rng.spawn(1)[0].integers(2**63)))
            for share in schedule:
                batch = self.replay.sample(self.settings.batch_size, rng)
                sums.update(self._update(batch, share, self.updates - before))
        self.network.eval()
        made = self.updates - before
        if made < self.algorithm.least_averaged:
            self._means = {}
        losses = {name: total / made for name, total in sums.items()}
        if losses["policy"] > RUNAWAY_LOSS:
            raise FloatingPointError(f"The policy loss has run away, to {losses['policy']:,.0f}.")
        return losses

    @on_its_device
    def measure(self, batch: Any) -> Losses:
        self.network.eval()
        with torch.no_grad():
            return {name: term.item() for name, term in self._loss(batch).terms.items()}

    @on_its_device
    def frozen_network(self) -> Network:
        """The weights of the latest fit, averaged with more weight on each later update.

        That cancels much of the noise of a high learning rate (Polyak averaging).
        """
        network = copy.deepcopy(self.network)
        network.load_state_dict(self._means, strict=False)
        return network.to("cpu", torch.float32).eval()

    def calibration_data(self, iteration: int) -> NDArray[np.float32]:
        """Observations on which to calibrate and check a candidate's evaluator."""
        if not len(self.replay):
            return sample(self.algorithm.rules).observations
        return self.replay.observations(CALIBRATION_ROWS, self.rng(iteration))

    def rng(self, iteration: int) -> np.random.Generator:
        return np.random.default_rng([self.algorithm.config.seed, STREAM, iteration])

    @on_its_device
    def roll_back(self, network: Network) -> None:
        """Take a network's weights, with new optimisers.

        A smaller one is grown to the learner's size, and any other has none to give. Either way,
        the learner then catches up on the whole window.
        """
        if not self.network.fits(network.state_dict()):
            small, network = network, copy.deepcopy(self._untrained)
            if can_grow(small, network):
                grow(small, network)
            self.unseen = len(self.replay)
        self._load(network.state_dict())
        self._new_optimisers()

    def grow_into(self, untrained: Network) -> None:
        """Go on with a larger network, which at first gives the latest candidate's answers."""
        larger = copy.deepcopy(untrained)
        grow(self.frozen_network(), larger)
        self._take(untrained)
        self.roll_back(larger)

    def start_over(self, champion: Network) -> None:
        """After a divergence, whose weights must not be what a resume finds."""
        self.roll_back(champion)
        self.updates = 0
        self.unseen = len(self.replay)

    @on_its_device
    def state(self) -> dict[str, Any]:
        """The contents of `learner.pt`."""
        return {
            "weights": _on_cpu(self.network.state_dict()),
            "optimiser": self.settings.optimiser,
            "optimisers": [_on_cpu(each.state_dict()["state"]) for each in self._optimisers],
            "updates": self.updates,
            "rescales": self.rescales,
            "memory": self.replay.state(),
            "rows": self.replay.total - self.unseen,
            "head_starts": self.warm_starts,
        }

    @on_its_device
    def restore(
        self,
        state: dict[str, Any],
        own: ShardDirectory,
        external: ShardDirectory,
        champion: Network,
    ) -> None:
        """Go on from a stored state if it fits the present settings, or else from the champion."""
        self.replay.restore(own, external, state.get("memory", {}))
        self.warm_starts = state.get("head_starts", [])
        self.unseen = len(self.replay)
        if not (state and self.network.fits(state["weights"])):
            is_kept = self.network.fits(champion.state_dict()) or can_grow(champion, self.network)
            if state and not is_kept:
                log.warning(
                    "A new network starts, since the champion's weights do not fit these settings. "
                    "The champion plays on until it is beaten."
                )
            self.roll_back(champion)
            return
        self.unseen = min(self.unseen, max(self.replay.total - state["rows"], 0))
        self._load(state["weights"])
        self.rescales = state["rescales"]
        if state["optimiser"] == self.settings.optimiser:
            self.updates = state["updates"]
            for optimiser, stored in zip(self._optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(optimiser.state_dict() | {"state": stored})

    @on_its_device
    def _uploaded(self, network: Network) -> Network:
        network = copy.deepcopy(network).to(self.device, self._dtype)
        if self._channels_last:
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    @on_its_device
    def _begin_fit(self) -> None:
        if self.rescales:
            self.algorithm.rescale(self.network, self.replay)
        self.network.train()
        self._averaged = _learned(self.network)
        self._means = {name: tensor.clone() for name, tensor in self._averaged.items()}

    @on_its_device
    def _update(self, batch: Any, share: float, made_in_fit: int) -> Losses:
        rate = self._peak_rate * share_of_peak(self.settings, self.updates, share)
        with torch.enable_grad():
            loss = self._learn_from(batch, rate)
        if not loss.total.isfinite():
            raise FloatingPointError("The loss is no longer a finite number.")
        self.updates += 1
        self.replay.update_priorities(batch, loss)
        means, latest = list(self._means.values()), list(self._averaged.values())
        torch._foreach_lerp_(means, latest, 2 / (2 + made_in_fit))
        return {name: term.item() for name, term in loss.terms.items()}

    def _learn_from(self, batch: Any, rate: float) -> Loss:
        loss = self._loss(batch)
        self._descend(loss.total, rate)
        return loss

    def _load(self, weights: dict[str, Tensor]) -> None:
        self.network.load_state_dict(weights)
        self._means = {}

    def _loss(self, batch: Any) -> Loss:
        with torch.autocast(self.device.type, self._mixed, self._mixed is not None):
            return self.algorithm.loss(self.network, batch, self._tensor)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        dtype = self._dtype if array.dtype.kind == "f" else None
        tensor = torch.as_tensor(array, dtype=dtype, device=self.device)
        is_picture = self._channels_last and tensor.ndim == 4
        return tensor.contiguous(memory_format=torch.channels_last) if is_picture else tensor

    def _descend(self, loss: Tensor, rate: float) -> None:
        for weight in self._weights:
            weight.grad = None
        self._scaler.scale(loss).backward()
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        if self.settings.gradient_clip:
            foreach = self.device.type != "mps"
            torch.nn.utils.clip_grad_norm_(
                self._weights, self.settings.gradient_clip, foreach=foreach
            )
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            self._scaler.step(optimiser)
        self._scaler.update()


def _on_cpu(tensors: dict[Any, Any]) -> dict[Any, Any]:
    return {
        key: _on_cpu(each) if isinstance(each, dict) else each.cpu()
        for key, each in tensors.items()
    }


def _learned(network: Network) -> dict[str, Tensor]:
    """Its weights and its batch statistics. A user's other buffers may be masks or counters."""
    names = {name for name, weight in network.named_parameters() if weight.requires_grad}
    statistics = ".running_mean", ".running_var"
    tensors = network.state_dict().items()
    return {name: each for name, each in tensors if name in names or name.endswith(statistics)}


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use so many cores, and afterwards give the caller its own setting back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
