"""The inference server: it turns networks into evaluators, by the fastest way that is right."""

import copy
import logging
import time
from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from nets.backends import Array, Evaluator, Merged, OnnxLanes, TorchLanes
from nets.export import quantised, to_onnx
from nets.network import Network
from nets.settings import Backend

log = logging.getLogger("zerocoach")

MAX_POLICY_KL, MAX_VALUE_ERROR = 0.02, 0.05  # means, against torch in float32
INT8_MUST_GAIN = 1.1


class Server:
    """Owns the networks that searches use. New weights always get a new evaluator."""

    def __init__(
        self, device: torch.device, backend: Backend = "auto", measure: bool = True
    ) -> None:
        """Without `measure`, auto goes by no clock, and so chooses alike every time."""
        self.device, self.backend, self._measure = device, backend, measure
        self.in_use = ""  # the back end of the latest evaluator
        self._warned: set[str] = set()

    def serve(self, network: Network, observations: Array) -> Evaluator:
        """An evaluator for the present weights, calibrated and checked on these observations."""
        network = copy.deepcopy(network).cpu().eval()
        reference = TorchLanes(network, torch.device("cpu"))
        graph = cache(lambda: to_onnx(network, observations))
        builders: dict[str, Callable[[], Evaluator]] = {
            "int8": lambda: OnnxLanes(quantised(graph(), observations)),
            "float32": lambda: OnnxLanes(graph()),
            "float16": lambda: Merged(TorchLanes(network, self.device, half=True)),
        }

        def attempt(name: str) -> Evaluator | None:
            try:
                evaluator = builders[name]()
                _compare(evaluator, reference, observations, float(network.value_scale))
            except Exception as error:
                self._warn(name, error)
                return None
            return evaluator

        for name in self._candidates():
            if (evaluator := attempt(name)) is None:
                continue
            undecided = name == "int8" and self.backend == "auto" and self._measure
            if undecided and (plain := attempt("float32")):
                batch = observations[np.arange(64) % len(observations)]
                gains = rate(evaluator, batch) > INT8_MUST_GAIN * rate(plain, batch)
                name = self.backend = "int8" if gains else "float32"
                evaluator = evaluator if gains else plain
            self.in_use = name
            return evaluator
        self.in_use = "torch"
        return reference if self.device.type == "cpu" else Merged(TorchLanes(network, self.device))

    def _candidates(self) -> list[str]:
        """What to try before torch in float32, fastest first."""
        if self.device.type != "cpu":
            return ["float16"] if self.backend == "auto" else []
        return {"float32": ["float32"], "torch": []}.get(self.backend, ["int8", "float32"])

    def _warn(self, name: str, error: Exception) -> None:
        if name not in self._warned:
            self._warned.add(name)
            reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
            log.warning("%s inference failed (%s), so the next back end takes over.", name, reason)


def rate(evaluator: Evaluator, batch: Array, seconds: float = 0.03) -> float:
    """Evaluations a second, by the quickest call, which other programs disturb least."""
    evaluator(batch)
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        began = time.perf_counter()
        evaluator(batch)
        times.append(time.perf_counter() - began)
    return len(batch) / min(times)


def _compare(evaluator: Evaluator, reference: Evaluator, observations: Array, unit: float) -> None:
    """Raise if an evaluator strays from torch, in batches of 1, 7 or 64."""
    rows = observations[np.arange(64) % len(observations)]
    true_logits, true_values = (torch.from_numpy(array) for array in reference(rows))
    for size in (1, 7, 64):
        answers = [evaluator(rows[start : start + size]) for start in range(0, len(rows), size)]
        logits, values = (
            torch.from_numpy(np.concatenate(part)) for part in zip(*answers, strict=True)
        )
        true_log_policy = true_logits.log_softmax(1)
        kl = (true_log_policy.exp() * (true_log_policy - logits.log_softmax(1))).sum(1).mean()
        error = (values - true_values).abs().mean() / unit
        if not (kl <= MAX_POLICY_KL and error <= MAX_VALUE_ERROR):
            raise ValueError(f"it strays from torch: policy KL {kl:.3f}, value error {error:.3f}")
