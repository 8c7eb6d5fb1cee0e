"""Frozen weights together with the evaluator that serves them, here or in another process."""

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import Rules
from games.evaluator import Evaluator

if TYPE_CHECKING:  # a worker that plays no network never imports torch
    from nets.network import Architecture, Network
    from nets.server import Server
    from nets.settings import Backend


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A champion, a candidate or a loaded checkpoint."""

    network: "Network"
    evaluator: Evaluator
    backend: str
    observations: NDArray[np.float32]  # on which the evaluator was calibrated and checked
    iteration: int
    asked: tuple["Backend", bool] = ("float32", False)  # of its server, as `Server.asked`

    @classmethod
    def served(
        cls, server: "Server", network: "Network", observations: NDArray[np.float32], iteration: int
    ) -> "Snapshot":
        evaluator = server.serve(network, observations)
        return cls(network, evaluator, server.in_use, observations, iteration, server.asked)

    def packed(self) -> "PackedSnapshot":
        weights = {name: each.cpu().numpy() for name, each in self.network.state_dict().items()}
        architecture = self.network.architecture
        return PackedSnapshot(architecture, weights, self.asked, self.observations, self.iteration)


class PackedSnapshot(NamedTuple):
    """A snapshot as plain data, from which a worker process builds an evaluator on its core."""

    architecture: "Architecture"
    weights: dict[str, NDArray[Any]]
    asked: tuple["Backend", bool]
    observations: NDArray[np.float32]
    iteration: int

    def unpacked(self, rules: Rules, net: str | None) -> Snapshot:
        """`net` is where a user's own network lies on this machine, if it has moved."""
        import torch

        from nets.checkpoint import build_network

        torch.set_num_threads(1)
        architecture = self.architecture
        if architecture.custom and net:
            architecture = replace(architecture, custom=net)
        network = build_network(rules, architecture)
        network.load_state_dict({name: torch.tensor(each) for name, each in self.weights.items()})
        return Snapshot.served(_own_server(*self.asked), network, self.observations, self.iteration)


@cache
def _own_server(backend: "Backend", measure: bool) -> "Server":
    """Each process finds its fastest back end, once. Its processor may not be the driver's."""
    from nets.device import CPU
    from nets.server import Server

    return Server(CPU, backend, measure)
