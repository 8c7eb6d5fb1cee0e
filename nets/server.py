"""The inference server: it turns networks into evaluators, by the fastest way that is right."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch

from nets.backends import Array, Arrays, Evaluator, Merged, OnnxLanes, Planner, TorchLanes, joined
from nets.export import quantised, to_onnx
from nets.network import Network, Part
from nets.settings import Backend

log = logging.getLogger("zerocoach")

MAX_POLICY_KL, MAX_VALUE_ERROR = 0.02, 0.05  # means, against torch in float32
INT8_MUST_GAIN = 1.1
LEAST_ROUNDS = 7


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
        unit = float(network.value_scale)
        evaluators = [self._serve(part, unit) for part in network.parts(observations)]
        return Planner(*evaluators) if evaluators[1:] else evaluators[0]

    def _serve(self, part: Part, unit: float) -> Evaluator:
        network, graph = part.module, cache(lambda: to_onnx(part))
        reference = TorchLanes(network, torch.device("cpu"))
        batch = tuple(each[np.arange(64) % len(each)] for each in part.inputs.values())
        truth = reference(*batch)
        if not all(np.isfinite(output).all() for output in truth):
            raise FloatingPointError("The network returns numbers that are not finite.")
        builders: dict[str, Callable[[], Evaluator]] = {
            "int8": lambda: OnnxLanes(quantised(graph(), part)),
            "float32": lambda: OnnxLanes(graph()),
            "float16": lambda: Merged(TorchLanes(network, self.device, half=True)),
        }

        def attempt(name: str) -> Evaluator | None:
            try:
                evaluator = builders[name]()
                _compare(evaluator, truth, batch, unit)
            except Exception as error:
                self._warn(name, error)
                return None
            return evaluator

        for name in self._candidates():
            if (evaluator := attempt(name)) is None:
                continue
            undecided = name == "int8" and self.backend == "auto" and self._measure
            if undecided and (plain := attempt("float32")):
                in_int8, in_float32 = timed([(evaluator, batch), (plain, batch)])
                gains = INT8_MUST_GAIN * in_int8 < in_float32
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


def timed(trials: Sequence[tuple[Evaluator, Arrays]], seconds: float = 0.1) -> list[float]:
    """The median seconds of each call. They take turns, so that a noisy machine slows all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < LEAST_ROUNDS or sum(map(sum, rounds)) < seconds:
        rounds.append([])
        for evaluator, batch in trials:
            began = time.perf_counter()
            evaluator(*batch)
            rounds[-1].append(time.perf_counter() - began)
    return list(np.median(rounds, axis=0))


def _compare(evaluator: Evaluator, truth: Arrays, batch: Arrays, unit: float) -> None:
    """Raise if an evaluator strays from torch, in batches of 1, 7 or 64."""
    true_logits, *true_rest = truth
    true_log_policy = torch.from_numpy(true_logits).log_softmax(1)
    for size in (1, 7, 64):
        cuts = [slice(start, start + size) for start in range(0, len(true_logits), size)]
        logits, *rest = joined([evaluator(*(each[cut] for each in batch)) for cut in cuts])
        log_policy = torch.from_numpy(logits).log_softmax(1)
        kl = (true_log_policy.exp() * (true_log_policy - log_policy)).sum(1).mean()
        error = np.max([np.abs(a - b).mean() for a, b in zip(rest, true_rest, strict=True)]) / unit
        if not (kl <= MAX_POLICY_KL and error <= MAX_VALUE_ERROR):
            raise ValueError(f"it strays from torch: policy KL {kl:.3f}, value error {error:.3f}")
