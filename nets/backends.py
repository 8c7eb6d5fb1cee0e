"""The ways to run a network. Each is a function that any number of threads may call."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeAlias

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from games import InputError
from nets.export import INPUT

Array: TypeAlias = NDArray[np.float32]
Evaluator: TypeAlias = Callable[[Array], tuple[Array, Array]]  # observations -> logits, values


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

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        rows = len(observations)
        if rows == 1:  # a lone row takes other kernels, which round differently
            observations = observations[[0, 0]]
        logits, values = self.session.run(None, {INPUT: observations})
        return logits[:rows], values[:rows]


class TorchLanes:
    """A frozen copy of a network in torch, in half precision if asked."""

    def __init__(self, network: torch.nn.Module, device: torch.device, half: bool = False) -> None:
        self.network, self.device, self.half = (
            copy.deepcopy(network).to(device).eval(),
            device,
            half,
        )

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.half, self.half):
            logits, values = self.network(torch.from_numpy(observations).to(self.device))
        return logits.cpu().numpy(), values.cpu().numpy()


class Merged:
    """Joins the batches of all waiting threads into one, as a GPU wants them.

    Whoever finds the device free runs it for everyone who is waiting.
    """

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._waiting: list[tuple[Array, Future[tuple[Array, Array]]]] = []
        self._queue, self._device = threading.Lock(), threading.Lock()

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        answer: Future[tuple[Array, Array]] = Future()
        with self._queue:
            self._waiting.append((observations, answer))
        with self._device:
            if not answer.done():
                self._serve_all()
        return answer.result()

    def _serve_all(self) -> None:
        with self._queue:
            waiting, self._waiting = self._waiting, []
        try:
            logits, values = self.evaluator(np.concatenate([batch for batch, _ in waiting]))
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
            return
        start = 0
        for batch, answer in waiting:
            rows = slice(start, start := start + len(batch))
            answer.set_result((logits[rows], values[rows]))
