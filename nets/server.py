"""The inference server: it turns networks into evaluators, by the fastest way that is right."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from games.evaluator import Evaluator
from nets.device import CPU, Arrays, DeviceEvaluator, first_line
from nets.device import find_device as find_device
from nets.export import quantised, to_onnx
from nets.network import Network, Part
from nets.runtime import MuZeroEvaluator, OnnxEvaluator
from nets.settings import Backend

log = logging.getLogger("zerocoach")

Array: TypeAlias = NDArray[np.float32]

MAX_POLICY_KL, MAX_VALUE_ERROR = 0.02, 0.05  # means, against torch in float32
CHECKED_ROWS = 64
INT8_MUST_GAIN = 1.1
LEAST_ROUNDS = 7


class Server:
    """Owns the networks that searches use. New weights always get a new evaluator."""

    def __init__(
        self, device: torch.device, backend: Backend = "auto", measure: bool = True
    ) -> None:
        """Without `measure`, auto goes by no clock, and so chooses alike every time."""
        self.device, self.backend, self._measure = device, backend, measure
        self.asked = backend, measure  # whereas `backend` becomes what the measuring has chosen
        self.in_use = ""  # the back end of the latest evaluator
        self._warned: set[str] = set()

    def serve(self, network: Network, observations: Array) -> Evaluator:
        """An evaluator for the present weights, calibrated and checked on these observations."""
        network = copy.deepcopy(network).cpu().eval()
        evaluators = [self._serve(network, part) for part in network.parts(observations)]
        return MuZeroEvaluator(*evaluators) if evaluators[1:] else evaluators[0]

    def _serve(self, network: Network, part: Part) -> Evaluator:
        """The first back end that agrees with torch on the CPU, or else plain torch."""
        reference = TorchEvaluator(part.module)
        batch = _repeated(tuple(part.inputs.values()), CHECKED_ROWS)
        truth = reference(*batch)
        if not all(np.isfinite(output).all() for output in truth):
            raise FloatingPointError("The network returns numbers that are not finite.")
        builders = self._builders(part, is_custom=network.architecture.custom is not None)

        def attempt(name: str) -> Evaluator | None:
            try:
                evaluator = builders[name]()
                _compare(evaluator, truth, batch, float(network.value_scale))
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
        return reference if self.device.type == "cpu" else DeviceEvaluator(part.module, self.device)

    def _builders(self, part: Part, is_custom: bool) -> dict[str, Callable[[], Evaluator]]:
        if self.device.type == "cpu":
            graph = cache(lambda: to_onnx(part))
            return {
                "int8": lambda: OnnxEvaluator(quantised(graph(), part)),
                "float32": lambda: OnnxEvaluator(graph()),
            }
        # A user's network may branch on its data, which a CUDA graph cannot.
        graphs = self.device.type == "cuda" and not is_custom
        return {
            "float16": lambda: DeviceEvaluator(part.module, self.device, half=True, graphs=graphs),
            "float32": lambda: DeviceEvaluator(part.module, self.device, graphs=graphs),
        }

    def _candidates(self) -> list[str]:
        """What to try before plain torch, fastest first."""
        rounded = "int8" if self.device.type == "cpu" else "float16"
        return {"float32": ["float32"], "torch": []}.get(self.backend, [rounded, "float32"])

    def _warn(self, name: str, error: Exception) -> None:
        if name not in self._warned:
            self._warned.add(name)
            message = "%s inference failed (%s), so the next back end takes over."
            log.warning(message, name, first_line(error))


def beats_cpu(
    device: torch.device, network: Network, observations: Array, batch: int, threads: int
) -> bool:
    """Whether a device answers all threads' batches, merged, sooner than each core its own."""
    on_cpu, on_device = (Server(each).serve(network, observations) for each in (CPU, device))
    own, merged = _repeated((observations,), batch), _repeated((observations,), batch * threads)
    cpu_seconds, device_seconds = timed([(on_cpu, own), (on_device, merged)])
    return device_seconds < cpu_seconds


def timed(trials: Sequence[tuple[Evaluator, Arrays]], seconds: float = 0.1) -> list[float]:
    """The median seconds of each call. They take turns, so that a noisy machine slows all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < LEAST_ROUNDS or sum(map(sum, rounds)) < seconds:
        rounds.append([])
        for evaluator, batch in trials:
            began = time.perf_counter()
            evaluator(*batch)
            rounds[-1].append(time.perf_counter() - began)
    return [float(median) for median in np.median(rounds, axis=0)]


def _repeated(batch: Arrays, rows: int) -> Arrays:
    return tuple(each[np.arange(rows) % len(each)] for each in batch)


def _compare(evaluator: Evaluator, truth: Arrays, batch: Arrays, unit: float) -> None:
    """Raise if an evaluator strays from torch, in batches of a few sizes."""
    true_logits, *true_rest = truth
    true_log_policy = torch.from_numpy(true_logits).log_softmax(1)
    for size in (1, 7, CHECKED_ROWS):
        cuts = [slice(start, start + size) for start in range(0, CHECKED_ROWS, size)]
        answers = [evaluator(*(each[cut] for each in batch)) for cut in cuts]
        logits, *rest = (np.concatenate(parts) for parts in zip(*answers, strict=True))
        log_policy = torch.from_numpy(logits).log_softmax(1)
        kl = (true_log_policy.exp() * (true_log_policy - log_policy)).sum(1).mean()
        error = np.max([np.abs(a - b).mean() for a, b in zip(rest, true_rest, strict=True)]) / unit
        if not (kl <= MAX_POLICY_KL and error <= MAX_VALUE_ERROR):
            raise ValueError(f"it strays from torch: policy KL {kl:.3f}, value error {error:.3f}")


@dataclass(frozen=True)
class TorchEvaluator:
    """torch on the CPU, which every other back end must agree with."""

    network: torch.nn.Module

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        with torch.inference_mode():
            return tuple(output.numpy() for output in self.network(*map(torch.from_numpy, inputs)))
