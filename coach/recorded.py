"""AlphaZero's learner on CUDA, whose whole update is one CUDA graph.

An update has hundreds of small kernels. Launching them one by one takes far longer than running
them, and each launch waits for the GIL, which the searches want too.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from coach.algorithm import Algorithm, Loss
from coach.alphazero import AlphaZero, Batch
from coach.learner import Learner
from nets.device import padded_size, record_graph
from nets.network import Network


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Any  # the tensors that it reads, as a `Batch`
    loss: Loss  # and those that it fills


class RecordedLearner(Learner):
    @staticmethod
    def suits(algorithm: Algorithm, network: Network, device: torch.device) -> bool:
        """A graph cannot branch on its data, as a user's network may and float16's scaler does."""
        return (
            device.type == "cuda"
            and isinstance(algorithm, AlphaZero)
            and network.architecture.custom is None
            and algorithm.config.learner.precision != "float16"
        )

    def _new_optimisers(self) -> None:
        super()._new_optimisers()
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["capturable"] = True
        self._recordings: dict[int, Recording] = {}  # by the length of a batch's lists of moves

    def _learn_from(self, batch: Batch, rate: float) -> Loss:
        """A graph keeps the rate that it was recorded at, which is the peak. Each optimiser's step
        is linear in the rate, so the weights then go back by the share that was too much."""
        weights = [weight.detach() for weight in self._weights]
        before = torch._foreach_add(weights, 0)
        loss = self._step_at_peak(_padded(batch))
        torch._foreach_lerp_(weights, before, 1 - rate / self._peak_rate)
        return loss

    def _step_at_peak(self, batch: Batch) -> Loss:
        size = batch.moves.shape[1]
        if size not in self._recordings:
            return self._record(batch)
        recording = self._recordings[size]
        for tensor, array in zip(recording.batch, batch, strict=True):
            if array is not None:
                tensor.copy_(torch.from_numpy(array))
        recording.graph.replay()
        return recording.loss

    def _record(self, batch: Batch) -> Loss:
        """The trial that comes before a recording is this batch's update."""
        tensors = Batch._make(None if array is None else self._tensor(array) for array in batch)
        losses = []

        def step() -> None:
            total, terms, _ = Learner._learn_from(self, tensors, self._peak_rate)
            losses.append(Loss(total.detach(), {name: t.detach() for name, t in terms.items()}))

        graph, _ = record_graph(step, self.device)
        tried, recorded = losses
        self._recordings[batch.moves.shape[1]] = Recording(graph, tensors, recorded)
        return tried

    def _tensor(self, array: NDArray[Any] | Tensor) -> Tensor:
        return array if isinstance(array, Tensor) else super()._tensor(array)


def _padded(batch: Batch) -> Batch:
    """With illegal moves, to one of a few lengths."""
    length = batch.moves.shape[1]
    padding = (0, 0), (0, padded_size(length) - length)
    return batch._replace(
        moves=np.pad(batch.moves, padding),
        legal=np.pad(batch.legal, padding),
        policy=np.pad(batch.policy, padding),
    )
