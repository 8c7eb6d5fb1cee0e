"""A network on disk, with all that is needed to play it."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from games import InputError, Rules
from games.errors import command_line
from nets.alphazero import AlphaZeroNetwork
from nets.files import Damaged, GameInfo, refuse_newer, write_whole
from nets.mmd import MirrorNetwork
from nets.muzero import MuZeroNetwork
from nets.network import Architecture, Network

VERSION = 2
MOST_BYTES = 2**33


def build_network(rules: Rules, architecture: Architecture) -> Network:
    kinds = {"muzero": MuZeroNetwork, "mmd": MirrorNetwork}
    return kinds.get(architecture.algorithm, AlphaZeroNetwork)(rules, architecture)


@dataclass(frozen=True)
class Checkpoint:
    game: GameInfo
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
        return cls(GameInfo.of(rules), network.architecture, search, iteration, weights)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            stored = load_tensors(path, "checkpoint")
        except Damaged as error:
            raise Damaged(f"{error}{_way_back(path)}") from None
        try:
            game, made = GameInfo(**stored["game"]), Architecture(**stored["architecture"])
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
                    f"name it. Add: --net {command_line(architecture.custom)}"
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


def save_tensors(path: Path, kind: str, contents: dict[str, Any]) -> None:
    contents = {"format": f"zerocoach {kind}", "version": VERSION, **contents}
    buffer = io.BytesIO()
    torch.save({**contents, "checksum": _checksum(contents)}, buffer)
    write_whole(path, buffer.getvalue())


def load_tensors(path: Path, kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 8 GB for a {kind}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the damage, which we report
            contents = dict(torch.load(path, map_location="cpu", weights_only=True))
    except PermissionError:
        raise
    except Exception as error:
        raise Damaged(f"{path} is damaged, or is not a zerocoach {kind}.") from error
    if (contents.get("format"), kind) == ("zerocoach learner", "checkpoint"):
        raise InputError(f"{path} is the learner's state, and no checkpoint. Name best.pt.")
    if contents.get("format") != f"zerocoach {kind}" or type(contents.get("version")) is not int:
        raise Damaged(f"{path} is damaged, or is not a zerocoach {kind}.")
    refuse_newer(path, contents["version"], VERSION)
    if contents.pop("checksum", None) != _checksum(contents):
        raise Damaged(f"{path} is damaged: its checksum does not match.")
    return contents


def _checksum(contents: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for part in _parts(contents):
        digest.update(part)
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, torch.Tensor):
        yield f"{value.dtype}{tuple(value.shape)}".encode()
        yield value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item)
    else:
        yield repr(value).encode()
