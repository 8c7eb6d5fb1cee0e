"""Networks on a GPU: one thread does all the work there, on merged batches of a few sizes.

cuDNN keeps a plan for each thread and shape, so new threads or free sizes would grow the host's
memory without bound. MPS is not safe to use from two threads at all.
"""

import copy
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError

log = logging.getLogger("zerocoach")

T = TypeVar("T")
Arrays: TypeAlias = tuple[NDArray[Any], ...]

CPU = torch.device("cpu")
SMALLEST_BATCH = 16
THREAD_NAME = "zerocoach-device"

_device_thread = ThreadPoolExecutor(1, THREAD_NAME)  # it starts with its first job
_recording = threading.RLock()  # while a CUDA graph is recorded, no other thread may draw dropout


def on_device(device: torch.device, job: Callable[[], T]) -> T:
    """Run a job that touches a device: on the device thread or, for the CPU, right here."""
    if device.type == "cpu" or threading.current_thread().name.startswith(THREAD_NAME):
        return job()
    return _device_thread.submit(job).result()


def exclusively(device: torch.device, job: Callable[[], T]) -> T:
    """Run a learner's job. On CUDA it keeps to its own thread and a few shapes, and so works beside
    the searches, but never beside a recording. Any other device gets it on the device thread."""
    if device.type == "cuda":
        with _recording:
            return job()
    return on_device(device, job)


def find_device(name: str) -> torch.device:
    """The device of that name, once it has proved that it runs. Auto is CUDA if that does."""
    if name == "auto":
        return _working_card() or CPU
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"Unknown device {name!r}. Choose auto, cpu, cuda or mps.") from None
    if device.type == "cpu" and not device.index:
        return device
    present = {"cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if (device.index or 0) >= present.get(device.type, 0):
        raise InputError(f"PyTorch finds no device {name} on this machine. Use --device cpu.")
    if fault := _fault(device):
        raise InputError(f"PyTorch cannot run on {name}: {fault} Use --device cpu.")
    return device


@cache
def _working_card() -> torch.device | None:
    if not torch.cuda.is_available():
        return None
    card = torch.device("cuda")
    if fault := _fault(card):
        log.warning("PyTorch cannot run on the GPU, so the CPU takes over: %s", fault)
        return None
    return card


@cache
def _fault(device: torch.device) -> str | None:
    """Why a device cannot run. PyTorch also lists cards for which its build has no kernels."""

    def convolve() -> None:
        ones = torch.ones(1, 1, 3, 3, device=device)
        nn.functional.conv2d(ones, ones).relu().item()

    try:
        on_device(device, convolve)
    except Exception as error:
        return first_line(error).rstrip(".") + "."
    return None


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


def padded_size(rows: int) -> int:
    """The next power of two."""
    return max(SMALLEST_BATCH, 1 << (rows - 1).bit_length())


class DeviceEvaluator:
    """A frozen copy of a network on a device, which answers all waiting threads in one batch.

    With `graphs`, each size of batch is recorded once as a CUDA graph. Our networks are so small
    that launching their kernels one by one takes several times as long as running them.
    """

    def __init__(
        self, network: nn.Module, device: torch.device, half: bool = False, graphs: bool = False
    ) -> None:
        self._device, self._half, self._graphs = device, half, graphs
        self._waiting: list[tuple[Arrays, Future[Arrays]]] = []
        self._lock = threading.Lock()
        self._by_size: dict[int, _PaddedCall] = {}
        self._network = on_device(device, lambda: self._upload(network))

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        answer: Future[Arrays] = Future()
        with self._lock:
            self._waiting.append((inputs, answer))
            if len(self._waiting) == 1:
                _device_thread.submit(self._answer_all)
        return answer.result()

    def _upload(self, network: nn.Module) -> nn.Module:
        if self._graphs:
            torch.cuda.empty_cache()  # a dead graph's memory serves nobody else until then
        return copy.deepcopy(network).to(self._device).eval()

    def _answer_all(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        try:
            outputs = self._run([inputs for inputs, _ in waiting])
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
            return
        start = 0
        for inputs, answer in waiting:
            end = start + len(inputs[0])
            answer.set_result(tuple(output[start:end] for output in outputs))
            start = end

    @torch.no_grad()
    def _run(self, batches: list[Arrays]) -> Arrays:
        size = padded_size(sum(len(inputs[0]) for inputs in batches))
        if size not in self._by_size:
            call = _PaddedCall(self._network, self._device, self._half, batches[0], size)
            if self._graphs:
                call.record()
            self._by_size[size] = call
        return self._by_size[size](batches)


class _PaddedCall:
    """A network's call on batches of one size, through buffers that stay where they are."""

    def __init__(
        self, network: nn.Module, device: torch.device, half: bool, example: Arrays, size: int
    ) -> None:
        self._network, self._device, self._half = network, device, half
        # Spare rows keep whatever they held last: no row's answer depends on another's.
        staged = [torch.from_numpy(each[np.zeros(size, int)]) for each in example]
        self._staged = [each.pin_memory() for each in staged] if device.type == "cuda" else staged
        self._staged_arrays = [each.numpy() for each in self._staged]
        self._inputs = [each.to(device) for each in self._staged]
        self._ends: list[int] = []  # the column at which each output ends
        self._recorded: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def record(self) -> None:
        self._recorded = record_graph(self._forward, self._device)

    def __call__(self, batches: list[Arrays]) -> Arrays:
        rows = sum(len(inputs[0]) for inputs in batches)
        for array, parts in zip(self._staged_arrays, zip(*batches, strict=True), strict=True):
            np.concatenate(parts, out=array[:rows])
        for target, source in zip(self._inputs, self._staged, strict=True):
            target.copy_(source, non_blocking=self._device.type == "cuda")
        if self._recorded is None:
            outputs = self._forward()
        else:
            graph, outputs = self._recorded
            graph.replay()
        return tuple(np.split(outputs.cpu().numpy(), self._ends[:-1], axis=1))

    def _forward(self) -> Tensor:
        """All outputs side by side, as (size, columns), so that one copy fetches them."""
        with torch.autocast(self._device.type, torch.half, self._half, cache_enabled=False):
            outputs = self._network(*self._inputs)
        self._ends = np.cumsum([output.shape[1] for output in outputs]).tolist()
        return torch.cat([output.float() for output in outputs], dim=1)


def record_graph(job: Callable[[], T], device: torch.device) -> tuple[torch.cuda.CUDAGraph, T]:
    """A job's kernels as a CUDA graph, and the tensors that each replay fills.

    The job first runs once for real, since cuDNN cannot make its plans during a recording.
    """
    graph, stream = torch.cuda.CUDAGraph(), _recording_stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with _recording, torch.cuda.stream(stream):
        job()
        stream.synchronize()
        graph.capture_begin(capture_error_mode="relaxed")  # other threads work on, and graphs die
        try:
            outputs = job()
        finally:
            graph.capture_end()
    return graph, outputs


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """Always the same one, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)
