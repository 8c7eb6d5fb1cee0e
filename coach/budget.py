"""Cuts a run's minutes or iterations into iterations that end on time."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

from coach.config import Config
from coach.records import Iteration
from coach.report.closing import closing_seconds

UNTIMED_EXAMPLES, FIRST_EXAMPLES = 4000, 2000
MUZERO_SHARE = 0.25  # of an iteration's size: its targets go stale sooner, and it trains longer
ITERATIONS_IN_STEPS = 20  # the fewest into which a budget of steps is cut


@dataclass(frozen=True)
class Plan:
    """One iteration. The times are values of `time.monotonic()`."""

    examples: int
    play_until: float = math.inf
    train_until: float = math.inf
    is_last: bool = False


class Budget:
    def __init__(self, config: Config, began: float, history: list[dict[str, Any]]) -> None:
        self.config, self.began = config, began
        self.first = self.done = len(history)
        self._first_steps = self.steps = history[-1]["steps"] if history else 0
        self._elapsed_before: float = history[-1]["elapsed"] if history else 0.0
        self._share = MUZERO_SHARE if config.is_muzero else 1.0
        seconds = 60 * (config.minutes or math.inf)
        self.deadline = began + seconds  # for everything
        self.end = self.deadline - closing_seconds(seconds)  # for the loop
        # Each iteration costs a gate, and a long one delays the next champion.
        self._period = 0.6 * math.sqrt(seconds) * self._share
        self._latest: Iteration | None = None
        self._gate_seconds = 0.0  # of a slow recent gate
        self.had_last = False

    def note(self, record: Iteration) -> None:
        self.done, self.steps = record.iteration, record.steps
        if not (record.games or record.reanalysed):
            return  # a head start says nothing of the speed of what follows
        self._latest = record
        self._gate_seconds = max(record.seconds.gate, 0.8 * self._gate_seconds)

    @property
    def has_all_iterations(self) -> bool:
        return self.done >= (self.config.iterations or math.inf)

    def elapsed(self) -> float:
        """The run's seconds so far, over all its resumes."""
        return self._elapsed_before + time.monotonic() - self.began

    def head_start_seconds(self) -> float:
        """For fitting given examples: half of the time, or most if nothing is to follow."""
        share = 0.85 if self.done + 1 == self.config.iterations else 0.5
        return max(share * (self.end - time.monotonic()), 1e-3)

    def closing_ends(self) -> float:
        """When the measuring at the end must be over. A run that was short gets little of it."""
        now = time.monotonic()
        return min(self.deadline, now + 1 + 2 * closing_seconds(now - self.began))

    def progress(self, part_of_iteration: float) -> float:
        """The share used of whichever bound is nearer."""
        by_time = (time.monotonic() - self.began) / max(
            self.end - self._gate_seconds - self.began, 1e-9
        )
        iterations = (self.config.iterations or math.inf) - self.first
        by_iterations = (self.done - self.first + part_of_iteration) / max(iterations, 1)
        steps = (self.config.steps or math.inf) - self._first_steps
        return min(
            1.0, max(by_time, by_iterations, (self.steps - self._first_steps) / max(steps, 1))
        )

    def next_plan(self) -> Plan | None:
        """The next iteration, or None if the budget is spent."""
        if self.has_all_iterations or self.had_last or time.monotonic() >= self.end:
            return None
        fixed, is_last = self.config.selfplay.examples, self.done + 1 == self.config.iterations
        if self.config.minutes is None:
            plan = Plan(fixed or round(UNTIMED_EXAMPLES * self._share))
        else:
            plan = self._timed(self._latest, fixed) if self._latest else self._first_plan(fixed)
        if self.config.steps and not fixed:
            most = math.ceil(self.config.steps / ITERATIONS_IN_STEPS)
            plan = replace(plan, examples=min(plan.examples, most))
        self.had_last = plan.is_last or is_last
        return replace(plan, is_last=self.had_last)

    def _first_plan(self, fixed: int | None) -> Plan:
        """Nothing is known of the speed yet, so the clock ends each part."""
        now = time.monotonic()
        left = self.end - now
        play_seconds = left / 2 if fixed else min(self._period, left / 3)
        return Plan(
            fixed or round(FIRST_EXAMPLES * self._share), now + play_seconds, now + left * 3 / 4
        )

    def _timed(self, latest: Iteration, fixed: int | None) -> Plan:
        now, gate = time.monotonic(), self._gate_seconds
        left, period = self.end - now, max(self._period, 5 * gate)
        size = latest.reanalysed if self.config.is_offline else latest.examples
        rate = size / (latest.seconds.selfplay + latest.seconds.training)
        count = max(1, round(left / (fixed / rate + gate if fixed else period)))  # still to come
        examples = fixed or max(1, min(int(rate * (left / count - gate)), 3 * size))
        train_until = self.end - 1.5 * gate
        training = latest.seconds.training * min(examples / size, 2)
        play_until = max(train_until - training, (now + train_until) / 2 if count > 1 else now)
        return Plan(examples, play_until, train_until, is_last=count == 1)
