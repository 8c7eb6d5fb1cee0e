"""The ways to run a network. Each is a function that any number of threads may call."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from games import InputError

Array: TypeAlias = NDArray[np.float32]
Arrays: TypeAlias = tuple[NDArray[Any], ...]
Evaluator: TypeAlias = Callable[..., Arrays]  # a batch of each input -> one of each output


@dataclass(frozen=True)
class Planner:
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


class OnnxLanes:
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


class TorchLanes:
    """A frozen copy of a network in torch, in half precision if asked."""

    def __init__(self, network: torch.nn.Module, device: torch.device, half: bool = False) -> None:
        self.network = copy.deepcopy(network).to(device).eval()
        self.device, self.half = device, half

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.half, self.half):
            outputs = self.network(*(torch.from_numpy(each).to(self.device) for each in inputs))
        return tuple(output.cpu().numpy() for output in outputs)


class Merged:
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
