"""Trains the network on what a memory holds."""

import copy
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coach.config import LearnerSettings
from coach.learning.memory import Loss, Memory
from coach.learning.optimisers import build_optimisers, learning_rate
from coach.records import Losses
from games import InputError
from nets.network import Network

RUNAWAY_LOSS = 1e4  # a uniform policy over a million moves has 14


class Learner:
    """Owns the weights under training, which go on from one iteration to the next."""

    def __init__(self, network: Network, settings: LearnerSettings, device: torch.device) -> None:
        self.settings, self.device, self.updates = settings, device, 0
        self.rescales = True  # given weights keep the units that they were trained in
        precision = choose_precision(settings, network, device)
        self._dtype = torch.float64 if precision == torch.float64 else torch.float32
        self._mixed = None if precision == self._dtype else precision
        self._scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
        self.network = copy.deepcopy(network).to(device, self._dtype)
        self._channels_last = network.architecture.custom is None  # a user's may call `view`
        if self._channels_last:
            self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._weights = list(self.network.parameters())
        self._optimisers = build_optimisers(self._weights, settings)

    def fit(
        self,
        memory: Memory,
        updates: int,
        rng: np.random.Generator,
        stop: threading.Event,
        progress: Callable[[int], float],
    ) -> Losses:
        """Make the updates, or at least one. `progress` gives the share of the budget at each."""
        if self.rescales:
            memory.rescale(self.network)
        self.network.train()
        sums, before = Counter[str](), self.updates
        for update in range(updates):
            rate = learning_rate(self.settings, self.updates, progress(update))
            loss = self._loss(memory, memory.draw(self.settings.batch_size, rng))
            self._descend(loss.total, rate)
            sums.update({name: term.item() for name, term in loss.terms.items()})
            if stop.is_set():
                break
        self.network.eval()
        losses = {name: total / (self.updates - before) for name, total in sums.items()}
        if losses["policy"] > RUNAWAY_LOSS:
            raise FloatingPointError(f"The policy loss has run away, to {losses['policy']:,.0f}.")
        return losses

    def measure(self, memory: Memory, batch: Any) -> Losses:
        self.network.eval()
        with torch.no_grad():
            return {name: term.item() for name, term in self._loss(memory, batch).terms.items()}

    def snapshot(self) -> Network:
        return copy.deepcopy(self.network).to("cpu", torch.float32).eval()

    def roll_back(self, champion: Network) -> None:
        if self.network.fits(champion.state_dict()):
            self.network.load_state_dict(champion.state_dict())
            self._optimisers = build_optimisers(self._weights, self.settings)

    def state(self) -> dict[str, Any]:
        return {
            "weights": dict(self.network.state_dict()),
            "optimiser": self.settings.optimiser,
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self._optimisers],
            "updates": self.updates,
            "rescales": self.rescales,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a stored state, under the present settings."""
        self.network.load_state_dict(state["weights"])
        self.rescales = state["rescales"]
        if state["optimiser"] == self.settings.optimiser:
            self.updates = state["updates"]
            for optimiser, stored in zip(self._optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(optimiser.state_dict() | {"state": stored})

    def _loss(self, memory: Memory, batch: Any) -> Loss:
        with torch.autocast(self.device.type, self._mixed, self._mixed is not None):
            return memory.loss(self.network, batch, self._tensor)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        dtype = self._dtype if array.dtype.kind == "f" else None
        tensor = torch.as_tensor(array, dtype=dtype, device=self.device)
        is_picture = self._channels_last and tensor.ndim == 4
        return tensor.contiguous(memory_format=torch.channels_last) if is_picture else tensor

    def _descend(self, loss: Tensor, rate: float) -> None:
        if not loss.isfinite():
            raise FloatingPointError("The loss is no longer a finite number.")
        for weight in self._weights:
            weight.grad = None
        self._scaler.scale(loss).backward()
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        if self.settings.gradient_clip:
            torch.nn.utils.clip_grad_norm_(
                self._weights, self.settings.gradient_clip, foreach=self._foreach
            )
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            self._scaler.step(optimiser)
        self._scaler.update()
        self.updates += 1

    @property
    def _foreach(self) -> bool:
        return self.device.type != "mps"


def choose_precision(
    settings: LearnerSettings, network: Network, device: torch.device
) -> torch.dtype:
    """Auto is bfloat16 where the device has it and there are convolutions, which gain from it."""
    if settings.precision == "float64" and device.type == "mps":
        raise InputError("MPS has no float64. Choose another --learner.precision.")
    if settings.precision != "auto":
        dtype: torch.dtype = getattr(torch, settings.precision)
        return dtype
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    convolves = any(weight.ndim == 4 for weight in network.parameters())
    return torch.bfloat16 if is_native and convolves else torch.float32
