"""A network on disk, with all that is needed to play it."""

import shlex
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from games import InputError, Rules
from nets.alphazero import AlphaZeroNetwork
from nets.cards import GameCard
from nets.files import Damaged
from nets.muzero import MuZeroNetwork
from nets.network import Architecture, Network
from nets.tensorfile import load_tensors, save_tensors


def build_network(rules: Rules, architecture: Architecture) -> Network:
    kind = MuZeroNetwork if architecture.algorithm == "muzero" else AlphaZeroNetwork
    return kind(rules, architecture)


@dataclass(frozen=True)
class Checkpoint:
    game: GameCard
    architecture: Architecture
    search: dict[str, Any]  # the search settings that it was trained with
    iteration: int
    weights: dict[str, Tensor]
    path: Path = Path("a checkpoint")

    @classmethod
    def of(
        cls, network: Network, rules: Rules, search: dict[str, Any], iteration: int
    ) -> "Checkpoint":
        weights = {
            name: value.cpu().contiguous().clone() for name, value in network.state_dict().items()
        }
        return cls(GameCard.of(rules), network.architecture, search, iteration, weights)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            stored = load_tensors(path, "checkpoint")
        except Damaged as error:
            raise Damaged(f"{error}{_way_back(path)}") from None
        try:
            game, made = GameCard(**stored["game"]), Architecture(**stored["architecture"])
            return cls(game, made, stored["search"], stored["iteration"], stored["weights"], path)
        except (KeyError, TypeError) as error:
            raise Damaged(f"{path} lacks part of a checkpoint: {error}") from None

    def save(self, path: Path) -> None:
        contents = asdict(self)
        del contents["path"]
        save_tensors(path, "checkpoint", contents)

    def network(self, rules: Rules, net: str | None = None) -> Network:
        """The network itself. A user's own class is imported only if `net` names it."""
        self.game.require(rules, self.path)
        architecture = self.architecture
        if architecture.custom is not None:
            if net is None:
                raise InputError(
                    f"{self.path} holds a network of your own, which is imported only when you "
                    f"name it. Add: --net {shlex.quote(architecture.custom)}"
                )
            architecture = replace(architecture, custom=net)
        network = build_network(rules, architecture)
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            mismatch = str(error).splitlines()[-1].strip()
            raise InputError(
                f"{self.path} does not fit {network.describe()}: {mismatch}"
            ) from error
        return network.eval()


def _way_back(damaged: Path) -> str:
    """A sentence on the latest checkpoint of the same run that is whole, if there is one."""
    run = damaged.parent.parent if damaged.parent.name == "checkpoints" else damaged.parent
    numbered = [path for path in run.glob("checkpoints/*.pt") if path.stem.isdecimal()]
    for path in [run / "best.pt", *sorted(numbered, key=lambda path: -int(path.stem))]:
        with suppress(InputError, OSError):
            load_tensors(path, "checkpoint")
            return f" The last good one is {path}. Move the damaged file away, and the run resumes."
    return ""
