"""What the loop reports. Progress bars and `metrics.jsonl` are both made from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from arena.elo import Standing
from arena.gate import Verdict
from coach.examples import Table

Reason: TypeAlias = Literal[
    "minutes", "iterations", "steps", "rejections", "workers", "interrupted"
]
Losses: TypeAlias = dict[str, float]  # policy and value; in MuZero also reward, consistency, turn


@dataclass(frozen=True)
class Started:
    game: str
    network: str
    out: Path
    threads: int
    device: str
    ray: str | None
    iterations_before: int


@dataclass(frozen=True)
class Progress:
    phase: Literal["self-play", "training", "gate"]
    done: int
    total: int | None


@dataclass(frozen=True)
class PlayedGame:
    """One game of self-play. Observers hear of each where the algorithm `reports_games`."""

    results: list[float]  # by seat
    length: int  # in moves, with chance and the random opening
    steps: int  # the moves that a search chose
    capped: bool
    mean_value: float  # by the search, for the first seat
    seconds: float  # from its start to its end, shared with the other games in flight


@dataclass(frozen=True)
class Games:
    """The self-play of one iteration."""

    count: int
    capped: int
    mean_length: float
    mean_results: list[float]  # by seat
    distinct_share: float  # of its examples' observations

    @classmethod
    def of(cls, played: list[PlayedGame], table: Table) -> "Games":
        distinct = {hash(view.tobytes()) for view in table.observation}  # no second copy of them
        return cls(
            count=len(played),
            capped=sum(game.capped for game in played),
            mean_length=float(np.mean([game.length for game in played])),
            mean_results=np.mean([game.results for game in played], axis=0).tolist(),
            distinct_share=len(distinct) / len(table),
        )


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
    steps: int  # of self-play, in the whole run so far; the gate counts its own
    window: int
    games: Games | None  # None offline, and for the first fit of given weights or examples
    updates: int
    reanalysed: int  # steps
    loss: Losses  # the mean over the updates
    fresh_loss: Losses  # on examples that were not yet trained on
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
class Gain:
    """A player's result less the mean of all seats', where shares of first place would mislead."""

    player: str
    opponent: str
    mean: float  # in a game
    margin: float  # of its 95% interval
    games: int

    def __str__(self) -> str:
        amount = f"{self.mean:+.3f} ± {self.margin:.3f}"
        return (
            f"{self.player} gains {amount} a game against {self.opponent}, in {self.games:,} games."
        )


@dataclass(frozen=True)
class Finished:
    reason: Reason
    iterations: int
    champion: int  # the iteration that made it
    strength: Sequence[Strength | Gain]


Record: TypeAlias = Started | Progress | PlayedGame | Iteration | Finished
Observer: TypeAlias = Callable[[Record], object]
