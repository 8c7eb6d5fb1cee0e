"""The seam between the Coach and whoever plays its games: threads, or Ray's actors."""

import math
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from arena.elo import Round
from coach.examples import Table
from coach.records import Outcome
from coach.selfplay.episode import Conditions
from games.evaluator import Evaluator
from games.watchdog import Stop, supervise
from nets.network import Network
from nets.server import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Contender:
    """Frozen weights, and the evaluator that serves them."""

    iteration: int
    network: Network
    evaluator: Evaluator
    backend: str
    observations: Array  # on which that was calibrated and checked


class Workers(ABC):
    """They keep their finished games until these are taken, and their unfinished ones in flight."""

    count: int

    def __init__(self) -> None:
        self.conditions = Conditions()
        self.examples = 0  # ready to be taken
        self.steps, self.most_steps = 0, math.inf  # moves made, in unfinished games too
        self._lock = threading.RLock()
        self._tables: list[Table] = []
        self._outcomes: list[Outcome] = []

    @property
    def are_there(self) -> bool:
        """Whether any can play right now."""
        return True

    @property
    def are_out_of_steps(self) -> bool:
        return self.steps >= self.most_steps

    @property
    def are_lost(self) -> bool:
        """Whether there has been none for too long."""
        return False

    @abstractmethod
    def use(self, champion: Contender) -> None:
        """Play on with a new champion."""

    @abstractmethod
    def play(self, examples: int, stop: threading.Event, progress: Callable[[int], object]) -> None:
        """Play until so many examples are ready."""

    @abstractmethod
    def _side_play(
        self, cores: int, examples: int, halt: threading.Event
    ) -> list[Callable[[], None]]:
        """Jobs that play until `halt` or so many examples, and leave so many cores free."""

    @abstractmethod
    def match_runner(self, candidate: Contender, champion: Contender) -> Callable[..., list[Round]]:
        """What plays the gate's match between these two, in the manner of `play_rounds`."""

    @abstractmethod
    def counts(self) -> Counter[str]:
        """The work of all searches so far."""

    def play_during(
        self, job: Callable[[], T], cores: int, examples: int, stop: threading.Event
    ) -> T:
        """Run a job that needs some cores, and play on the rest until it is done."""
        halt, results = Stop(stop), []

        def run_job() -> None:
            results.append(job())
            halt.set()

        supervise([run_job, *self._side_play(cores, examples, halt)], stop)
        return results[0]

    def wait_until_ready(self) -> None:  # noqa: B027
        """Return once all have started, so that their speed can be measured."""

    def close(self) -> None:  # noqa: B027
        """End whatever was started."""

    def take(self) -> tuple[Table, list[Outcome]]:
        with self._lock:
            tables, outcomes = self._tables, self._outcomes
            self._tables, self._outcomes, self.examples = [], [], 0
        return type(tables[0]).join(tables), outcomes

    def _keep(self, table: Table, outcomes: list[Outcome]) -> None:
        with self._lock:
            self._tables.append(table)
            self._outcomes += outcomes
            self.examples += len(table)
