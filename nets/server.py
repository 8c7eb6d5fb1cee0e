"""The inference server: it turns networks into evaluators, by the fastest way that is right."""

import copy
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from games import InputError
from games.evaluator import Evaluator
from nets.export import quantised, to_onnx
from nets.network import Network, Part
from nets.settings import Backend

log = logging.getLogger("zerocoach")

MAX_POLICY_KL, MAX_VALUE_ERROR = 0.02, 0.05  # means, against torch in float32
INT8_MUST_GAIN = 1.1
LEAST_ROUNDS = 7

Array: TypeAlias = NDArray[np.float32]
Arrays: TypeAlias = tuple[NDArray[Any], ...]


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
        return MuZeroEvaluator(*evaluators) if evaluators[1:] else evaluators[0]

    def _serve(self, part: Part, unit: float) -> Evaluator:
        network, graph = part.module, cache(lambda: to_onnx(part))
        reference = TorchEvaluator(network, torch.device("cpu"))
        batch = tuple(each[np.arange(64) % len(each)] for each in part.inputs.values())
        truth = reference(*batch)
        if not all(np.isfinite(output).all() for output in truth):
            raise FloatingPointError("The network returns numbers that are not finite.")
        builders: dict[str, Callable[[], Evaluator]] = {
            "int8": lambda: OnnxEvaluator(quantised(graph(), part)),
            "float32": lambda: OnnxEvaluator(graph()),
            "float16": lambda: BatchingEvaluator(TorchEvaluator(network, self.device, half=True)),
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
        return (
            reference
            if self.device.type == "cpu"
            else BatchingEvaluator(TorchEvaluator(network, self.device))
        )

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


@dataclass(frozen=True)
class MuZeroEvaluator:
    """The evaluator of a MuZero model: called on observations, and stepped on latents."""

    root: Evaluator
    step: Evaluator

    def __call__(self, observations: Array) -> Arrays:
        return self.root(observations)


def find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"Unknown device {name!r}. Choose auto, cpu, cuda or mps.") from None
    present = {
        "cpu": 1,
        "cuda": torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if (device.index or 0) >= present.get(device.type, 0):
        raise InputError(f"PyTorch finds no device {name} on this machine. Use --device cpu.")
    return device


class OnnxEvaluator:
    """onnxruntime on the CPU. Each caller's thread is a lane, which runs its batch alone."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures are raised
        options.enable_mem_pattern = False  # it would plan afresh for every size of batch
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [tensor.name for tensor in self.session.get_inputs()]
        self._outputs = [tensor.name for tensor in self.session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        if len(inputs[0]) == 1:  # a lone row takes other kernels, which round differently
            return tuple(output[:1] for output in self(*(each[[0, 0]] for each in inputs)))
        return tuple(self.session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True))))


class TorchEvaluator:
    """A frozen copy of a network in torch, in half precision if asked."""

    def __init__(self, network: torch.nn.Module, device: torch.device, half: bool = False) -> None:
        self.network = copy.deepcopy(network).to(device).eval()
        self.device, self.half = device, half

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.half, self.half):
            outputs = self.network(*(torch.from_numpy(each).to(self.device) for each in inputs))
        return tuple(output.cpu().numpy() for output in outputs)


class BatchingEvaluator:
    """Joins the batches of all waiting threads into one, as a GPU wants them.

    Whoever finds the device free runs it for everyone who is waiting.
    """

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._waiting: list[tuple[Arrays, Future[Arrays]]] = []
        self._queue, self._device = threading.Lock(), threading.Lock()

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        answer: Future[Arrays] = Future()
        with self._queue:
            self._waiting.append((inputs, answer))
        with self._device:
            if not answer.done():
                self._serve_all()
        return answer.result()

    def _serve_all(self) -> None:
        with self._queue:
            waiting, self._waiting = self._waiting, []
        try:
            outputs = self.evaluator(*joined([inputs for inputs, _ in waiting]))
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
            return
        start = 0
        for inputs, answer in waiting:
            rows = slice(start, start := start + len(inputs[0]))
            answer.set_result(tuple(output[rows] for output in outputs))


def joined(batches: list[Arrays]) -> Arrays:
    return tuple(np.concatenate(parts) for parts in zip(*batches, strict=True))
