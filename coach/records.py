"""What the loop reports. Progress bars and `metrics.jsonl` are both made from these."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from arena.gate import Verdict
from arena.scores import Standing

Reason: TypeAlias = Literal["minutes", "iterations", "rejections", "interrupted"]


@dataclass(frozen=True)
class Losses:
    policy: float
    value: float


@dataclass(frozen=True)
class Started:
    game: str
    network: str
    out: Path
    threads: int
    device: str
    iterations_before: int


@dataclass(frozen=True)
class Progress:
    phase: Literal["self-play", "training", "gate"]
    done: int
    total: int | None


@dataclass(frozen=True)
class Games:
    """The self-play of one iteration."""

    count: int
    capped: int
    mean_length: float
    mean_results: list[float]  # by seat
    distinct_share: float  # of its examples' observations


@dataclass(frozen=True)
class Seconds:
    """Where an iteration's wall time went. Self-play also goes on beside training."""

    selfplay: float
    training: float
    gate: float

    @property
    def total(self) -> float:
        return self.selfplay + self.training + self.gate


@dataclass(frozen=True)
class Iteration:
    iteration: int
    accepted: bool
    examples: int  # new in this iteration
    window: int
    games: Games
    steps: int
    loss: Losses  # the mean over the training steps
    fresh_loss: Losses  # on the new examples, before any was trained on
    gate: Verdict
    backend: str
    seconds: Seconds
    elapsed: float  # the run's seconds so far, over all its resumes


@dataclass(frozen=True)
class Strength:
    """The champion against a fixed opponent."""

    opponent: str
    sims: int
    standing: Standing


@dataclass(frozen=True)
class Finished:
    reason: Reason
    iterations: int
    champion: int  # the iteration that made it
    strength: list[Strength]


Record: TypeAlias = Started | Progress | Iteration | Finished
Observer: TypeAlias = Callable[[Record], object]
