"""Evaluators that need no torch, so that an exported file plays without it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from games.evaluator import Evaluator

Arrays: TypeAlias = tuple[NDArray[Any], ...]

ROWS_A_LANE = 8  # a smaller part saves less time than handing it to another thread takes


class OnnxEvaluator:
    """onnxruntime on the CPU. Each caller's thread is a lane, which runs its batch alone."""

    def __init__(self, graph: bytes) -> None:
        import onnxruntime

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


@dataclass(frozen=True)
class MuZeroEvaluator:
    """The evaluator of a MuZero model: called on observations, and stepped on latents."""

    root: Evaluator
    step: Evaluator

    def __call__(self, observations: NDArray[np.float32]) -> Arrays:
        return self.root(observations)


class SplittingEvaluator:
    """Shares each batch out among several cores, for a caller that is alone on the machine."""

    def __init__(self, evaluator: Evaluator, cores: int) -> None:
        self._evaluator = evaluator
        self._cores = cores
        self._lanes = ThreadPoolExecutor(cores, "zerocoach-lane")

    def __call__(self, observations: NDArray[np.float32]) -> Arrays:
        lanes = min(self._cores, len(observations) // ROWS_A_LANE)
        if lanes < 2:
            return self._evaluator(observations)
        own, *others = np.array_split(observations, lanes)
        calls = [self._lanes.submit(self._evaluator, part) for part in others]
        answers = [self._evaluator(own), *(call.result() for call in calls)]
        return tuple(np.concatenate(parts) for parts in zip(*answers, strict=True))
