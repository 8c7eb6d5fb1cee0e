"""Trains the network on the replay window."""

import copy
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coach.config import LearnerSettings
from coach.optimisers import build_optimisers, learning_rate
from coach.records import Losses
from coach.replay import Batch, Replay
from nets.network import Network

MAX_GRADIENT_NORM = 5.0


class Learner:
    """Owns the weights under training, which go on from one iteration to the next."""

    def __init__(self, network: Network, settings: LearnerSettings, device: torch.device) -> None:
        self.settings, self.device, self.steps = settings, device, 0
        self.network = copy.deepcopy(network).to(device)
        self._channels_last = network.architecture.custom is None  # a user's may call `view`
        if self._channels_last:
            self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimisers = build_optimisers(self.network.parameters(), settings)
        self._bfloat16 = _has_bfloat16(device)

    def fit(
        self,
        replay: Replay,
        steps: int,
        rng: np.random.Generator,
        stop: threading.Event,
        progress: Callable[[int], float],
    ) -> Losses:
        """Take the steps, or at least one. `progress` gives the share of the budget at a step."""
        self._follow_returns(replay)
        self.network.train()
        losses = []
        for step in range(steps):
            rate = learning_rate(self.settings, self.steps, progress(step))
            losses.append(self._step(replay.draw(self.settings.batch, rng), rate))
            if stop.is_set():
                break
        self.network.eval()
        return Losses(*np.mean(losses, axis=0).tolist())

    def measure(self, batch: Batch) -> Losses:
        self.network.eval()
        with torch.no_grad():
            return Losses(*(float(loss) for loss in self.losses(batch)))

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Cross-entropy over the legal moves alone, and the squared error of scaled values."""
        views, moves, legal, policy, targets = (torch.from_numpy(a).to(self.device) for a in batch)
        if self._channels_last and views.ndim == 4:
            views = views.contiguous(memory_format=torch.channels_last)
        with torch.autocast(self.device.type, torch.bfloat16, self._bfloat16):
            logits, values = self.network(views)
        log_policy = logits.gather(1, moves).masked_fill(~legal, -torch.inf).log_softmax(1)
        policy_loss = -(policy * log_policy.masked_fill(~legal, 0)).sum(1).mean()
        return policy_loss, ((values - targets) / self.network.value_scale).square().mean()

    def snapshot(self) -> Network:
        return copy.deepcopy(self.network).cpu().eval()

    def roll_back(self, champion: Network) -> None:
        if self.network.fits(champion.state_dict()):
            self.network.load_state_dict(champion.state_dict())
            self._optimisers = build_optimisers(self.network.parameters(), self.settings)

    def state(self) -> dict[str, Any]:
        return {
            "weights": dict(self.network.state_dict()),
            "optimiser": self.settings.optimiser,
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self._optimisers],
            "steps": self.steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a stored state, under the present settings."""
        self.network.load_state_dict(state["weights"])
        if state["optimiser"] == self.settings.optimiser:
            self.steps = state["steps"]
            for optimiser, stored in zip(self._optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(optimiser.state_dict() | {"state": stored})

    def _step(self, batch: Batch, rate: float) -> tuple[float, float]:
        policy_loss, value_loss = self.losses(batch)
        loss = policy_loss + self.settings.value_weight * value_loss
        if not loss.isfinite():
            raise FloatingPointError(
                "The loss is no longer a finite number. The champion is untouched. "
                "Resume with a lower --learner.learning-rate."
            )
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        self.steps += 1
        return policy_loss.item(), value_loss.item()

    def _follow_returns(self, replay: Replay) -> None:
        """A scored game's values are scaled by the returns seen, since its range says little."""
        if self.network.scored and replay.window is not None:
            size = np.sqrt(np.square(replay.window.value_target, dtype=np.float64).mean())
            if size > 0:
                self.network.value_scale.fill_(float(size))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
