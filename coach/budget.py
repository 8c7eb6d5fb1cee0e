"""Cuts a run's minutes, iterations or steps into iterations that end on time."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace

from arena.gate import most_games
from arena.settings import GateSettings
from coach.algorithm import Algorithm
from coach.records import Iteration
from coach.report.closing import closing_seconds
from coach.run import History

PERIOD = 0.6
MOST_AHEAD = 2  # iterations
MOST_GROWTH = 3  # of the examples, from one iteration to the next
FIRST_EXAMPLES = 2000
ITERATIONS_IN_STEPS = 20  # the fewest into which a budget of steps is cut
GATE_SEEDS, LAST_GATE_SEEDS = 8, 32  # where steps are costly


def costly_gate_games(settings: GateSettings, is_last: bool) -> int:
    """The cap on a gate's games where steps are costly. Both networks play each seed."""
    return most_games(settings, 2 * (LAST_GATE_SEEDS if is_last else GATE_SEEDS))


@dataclass(frozen=True)
class Plan:
    """One iteration. The times are readings of the budget's clock."""

    examples: int
    play_until: float = math.inf
    train_until: float = math.inf
    is_last: bool = False  # of its kind, so that no later gate would make up for a wrong verdict
    is_warm_start: bool = False
    ahead: int = 0  # further examples that self-play may make, rather than wait for the learner


class Budget:
    """What this call may spend. It reads the run's progress from the history."""

    def __init__(
        self,
        algorithm: Algorithm,
        history: History,
        began: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._algorithm = algorithm
        self._config = algorithm.config
        self._history = history
        self._began = began
        self._clock = clock
        self._before = copy(history)  # as it stood before this call
        seconds = 60 * (self._config.minutes or math.inf)
        self.deadline = began + seconds  # for everything
        self.end = self.deadline - closing_seconds(seconds)  # for the loop
        self.had_last = False
        # Each iteration costs a gate, and a long one delays the next champion.
        self._period = PERIOD * math.sqrt(seconds) * algorithm.iteration_share
        self._latest: Iteration | None = None
        self._most_trained = math.inf  # of the latest iteration's examples
        self._gate_seconds = 0.0  # of a slow recent gate

    def note(self, record: Iteration) -> None:
        if record.games or record.reanalysed:  # a warm start says nothing of later speed
            self._latest = record
            self._gate_seconds = max(record.seconds.gate, 0.8 * self._gate_seconds)

    @property
    def has_all_iterations(self) -> bool:
        return self._history.iterations >= (self._config.iterations or math.inf)

    def elapsed(self) -> float:
        """The run's seconds so far, over all its resumes."""
        return self._before.elapsed + self._clock() - self._began

    def closing_ends(self) -> float:
        """When the measuring at the end must be over. A run that was short gets little of it."""
        now = self._clock()
        return min(self.deadline, now + 1 + 2 * closing_seconds(now - self._began))

    def progress(self, part_of_iteration: float = 0.0) -> float:
        """The share that this call has used of whichever bound is nearest."""
        config, history, before = self._config, self._history, self._before
        seconds = self._planned_end - self._gate_seconds - self._began
        iterations = (config.iterations or math.inf) - before.iterations
        steps = (config.steps or math.inf) - before.steps
        shares = (
            (self._clock() - self._began) / max(seconds, 1e-9),
            (history.iterations - before.iterations + part_of_iteration) / max(iterations, 1),
            (history.steps - before.steps) / max(steps, 1),
        )
        return min(1.0, max(shares))

    def schedule(self, plan: Plan, updates: int, stop: threading.Event) -> Iterator[float]:
        """For each update that there is time for, and at least one, how far the rate has fallen.

        A warm start has a whole cycle of the learning rate to itself.
        """
        began = self._clock()
        for done in range(updates):
            if plan.is_warm_start:
                by_time = (self._clock() - began) / max(plan.train_until - began, 1e-3)
                yield min(1.0, max(done / updates, by_time))
            else:
                yield self.progress(done / updates)
            if stop.is_set() or self._clock() >= plan.train_until:
                return

    def warm_start_plan(self) -> Plan:
        """Given examples get half of the time, or most of it if nothing is to follow."""
        now = self._clock()
        share = 0.85 if self._is_next_the_last else 0.5
        until = now + share * (self.end - now)
        return Plan(examples=0, train_until=until, is_last=True, is_warm_start=True)

    def next_plan(self) -> Plan | None:
        """The next iteration, or None if the budget is spent."""
        if self.has_all_iterations or self.had_last or self._clock() >= self.end:
            return None
        config, fixed = self._config, self._config.selfplay.examples
        if config.minutes is None:
            plan = Plan(fixed or self._algorithm.untimed_examples)
        elif self._latest is None:
            plan = self._first_plan(fixed)
        else:
            plan = self._timed(self._latest, fixed)
        if config.steps and not fixed:
            most = math.ceil(config.steps / ITERATIONS_IN_STEPS)
            plan = replace(plan, examples=min(plan.examples, most))
        self._most_trained = plan.examples if plan.ahead else math.inf
        self.had_last = plan.is_last or self._is_next_the_last
        return replace(plan, is_last=self.had_last)

    @property
    def _is_next_the_last(self) -> bool:
        return self._history.iterations + 1 == self._config.iterations

    @property
    def _planned_end(self) -> float:
        """Earlier than the loop's, by as much as the last gate will outlast the others."""
        if not self._algorithm.rules.costly_steps:
            return self.end
        usual = costly_gate_games(self._config.gate, is_last=False)
        last = costly_gate_games(self._config.gate, is_last=True)
        return self.end - (last / usual - 1) * self._gate_seconds

    def _first_plan(self, fixed: int | None) -> Plan:
        """Nothing is known of the speed yet, so the clock ends each part."""
        now = self._clock()
        left = self.end - now
        return Plan(
            examples=fixed or round(FIRST_EXAMPLES * self._algorithm.iteration_share),
            play_until=now + (left / 2 if fixed else min(self._period, left / 3)),
            train_until=now + left * 3 / 4,
        )

    def _timed(self, latest: Iteration, fixed: int | None) -> Plan:
        """Cut the time that is left into equal iterations, at the speed of the latest."""
        now, end = self._clock(), self._planned_end
        left = end - now
        gate = self._gate_seconds
        size = latest.reanalysed if self._algorithm.is_offline else latest.examples
        size = int(min(size, self._most_trained))
        rate = size / (latest.seconds.selfplay + latest.seconds.training)
        period = fixed / rate + gate if fixed else self._period_after(latest, size)
        count = max(1, round(left / period))  # iterations still to come
        most = min(MOST_GROWTH * size, self._algorithm.most_examples)
        if not fixed and rate * (left - gate) > most and left > 3 * gate:
            count = max(count, 2)  # one could not use up the time
        examples = fixed or max(1, min(int(rate * (left / count - gate)), most))
        train_until = end - 1.5 * gate
        training = latest.seconds.training * min(examples / size, 2)
        play_until = max(train_until - training, (now + train_until) / 2 if count > 1 else now)
        ahead = 0
        if self._algorithm.plays_ahead and not fixed:
            ahead = min(MOST_AHEAD * examples, self._algorithm.most_examples - examples)
        return Plan(examples, play_until, train_until, is_last=count == 1, ahead=ahead)

    def _period_after(self, latest: Iteration, size: int) -> float:
        """Long enough that the costs which are fixed do not crowd out self-play.

        Those are the gate and the shortest fit. Self-play gets as long as that fit takes, or as it
        needs to fill it.
        """
        gate, seconds = self._gate_seconds, latest.seconds
        share = self._algorithm.least_fitted / max(size, 1)
        fit = seconds.training * min(share, 1)
        return max(self._period, 5 * gate, gate + fit + min(fit, seconds.selfplay * share))
