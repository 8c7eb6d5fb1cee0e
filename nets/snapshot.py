"""Frozen weights together with the evaluator that serves them, here or in another process."""

from dataclasses import dataclass, replace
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

    @classmethod
    def served(
        cls, server: "Server", network: "Network", observations: NDArray[np.float32], iteration: int
    ) -> "Snapshot":
        evaluator = server.serve(network, observations)
        return cls(network, evaluator, server.in_use, observations, iteration)

    def packed(self) -> "PackedSnapshot":
        weights = {name: each.cpu().numpy() for name, each in self.network.state_dict().items()}
        on_a_cpu: dict[str, Backend] = {"int8": "int8", "torch": "torch"}
        return PackedSnapshot(
            architecture=self.network.architecture,
            weights=weights,
            backend=on_a_cpu.get(self.backend, "float32"),
            observations=self.observations,
            iteration=self.iteration,
        )


class PackedSnapshot(NamedTuple):
    """A snapshot as plain data, from which a worker process builds an evaluator on its core."""

    architecture: "Architecture"
    weights: dict[str, NDArray[Any]]
    backend: "Backend"
    observations: NDArray[np.float32]
    iteration: int

    def unpacked(self, rules: Rules, net: str | None) -> Snapshot:
        """`net` is where a user's own network lies on this machine, if it has moved."""
        import torch

        from nets.checkpoint import build_network
        from nets.server import Server

        torch.set_num_threads(1)
        architecture = self.architecture
        if architecture.custom and net:
            architecture = replace(architecture, custom=net)
        network = build_network(rules, architecture)
        network.load_state_dict({name: torch.tensor(each) for name, each in self.weights.items()})
        server = Server(torch.device("cpu"), self.backend)
        return Snapshot.served(server, network, self.observations, self.iteration)
