"""What the networks of all algorithms have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from games import InputError
from games.userfiles import find_class, import_file


@dataclass(frozen=True)
class Architecture:
    """All that it takes, beside the game, to build a network again."""

    width: int = 0
    depth: int = 0
    custom: str | None = None  # a user's `my_net.py:Class`, in place of the sizes and the family
    algorithm: str = "alphazero"
    family: str = ""
    latent: int = 0  # this and the rest are MuZero's
    support: int = 0
    has_rewards: bool = True  # False if that head is never trained


class Part(NamedTuple):
    """A function that a back end runs. Its first two outputs are logits and values."""

    module: nn.Module
    inputs: dict[str, NDArray[Any]]  # examples, by name
    outputs: tuple[str, ...] = ("logits", "values")


class Network(nn.Module, ABC):
    kind = ""  # what `describe` adds to its name
    architecture: Architecture
    body: nn.Module  # built in, or a user's own
    value_scale: Tensor  # the size of a large error in a value

    @abstractmethod
    def parts(self, observations: NDArray[np.float32]) -> list[Part]:
        """What a search calls, first for observations and then, in MuZero, for latents."""

    @property
    def body_name(self) -> str:
        return self.architecture.family

    def fits(self, weights: Mapping[str, Tensor]) -> bool:
        own = self.state_dict()
        return own.keys() == weights.keys() and all(own[k].shape == weights[k].shape for k in own)

    def describe(self) -> str:
        made, name = self.architecture, type(self.body).__name__
        name = name if made.custom else f"{made.depth} x {made.width} {self.body_name}"
        weights = sum(parameter.numel() for parameter in self.parameters())
        return f"{name}{self.kind} with {weights:,} weights"


def custom_source(spec: str) -> tuple[Path, str | None]:
    """The file and the class that `my_net.py` or `my_net.py:Class` names."""
    match = re.fullmatch(r"(.+\.py)(?::(\w+))?", spec)
    if match is None:
        raise InputError(f"--net takes a file and a class, as in my_net.py:MyNet, not {spec!r}.")
    return Path(match[1]), match[2]


def custom_class(spec: str) -> type[nn.Module]:
    path, name = custom_source(spec)
    return find_class(import_file(path), nn.Module, name)


@contextmanager
def holding_to(contract: str) -> Iterator[None]:
    """Turn whatever a user's module raises on its first trial into one message."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{contract}. It raised {type(error).__name__}: {error}") from error
