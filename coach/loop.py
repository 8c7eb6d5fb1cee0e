"""The Coach: champion -> self-play -> replay -> learner -> candidate -> gate -> champion."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

import games
from arena.gate import Verdict
from arena.loading import GameLike
from coach.budget import Budget, Plan
from coach.champion import Champion
from coach.config import Config
from coach.datasets import Paths
from coach.defaults import default_folder
from coach.interrupts import stopping_gently
from coach.learning.headstart import HeadStart
from coach.learning.tutor import Lesson, Tutor
from coach.preflight import prepare
from coach.records import (
    Finished,
    Games,
    Iteration,
    Observer,
    Progress,
    Reason,
    Record,
    Seconds,
    Started,
)
from coach.report.closing import close
from coach.run import Run
from coach.schedules import Temperatures
from coach.selfplay.hiring import hiring
from coach.store import Store
from games.watchdog import Stop, supervise

log = logging.getLogger("zerocoach")

SELFPLAY = 0  # its stream of the run's random numbers


class Coach:
    """Learns a game into the folder `out`, or goes on with the run that is there.

    `net` names a network of your own, as `my_net.py:Class`. The learner first takes the weights
    of the checkpoint `init`, and then fits stored `examples`. Each observer is called, from any
    thread, with every `Iteration` and with other records, which may change between releases.
    """

    def __init__(
        self,
        game: GameLike,
        config: Config | None = None,
        out: str | Path | None = None,
        *,
        net: str | None = None,
        init: str | Path | None = None,
        examples: Paths = (),
        test_examples: Paths = (),
        observers: Iterable[Observer] = (),
    ) -> None:
        self.rules, self._net, self._observers = games.load(game), net, list(observers)
        config, self._stop = config or Config(), Stop()
        folder = os.path.expanduser(out or default_folder(self.rules, config))  # noqa: PTH111
        self._store = Store(Path(folder), self.rules)
        self._setup = prepare(self._store, config, net, init, examples, test_examples)
        self.config = self._setup.config

    def learn(self, *, began: float | None = None) -> Run:
        """Train until the budget is spent, counted from now or from a `time.monotonic()`.

        On Ctrl-C it saves everything, and then raises `KeyboardInterrupt`.
        """
        with self._running(began or time.monotonic()):
            given = self._setup.head_start
            if given and not self._tutor.has_taken(given) and not self._reason_to_stop():
                self._head_start(given)
            while not self._reason_to_stop() and (plan := self._budget.next_plan()):
                start = time.monotonic()
                if not self._play(plan):
                    break
                played = self._remember()
                playing = time.monotonic()
                lesson = self._train(plan)
                training = time.monotonic()
                verdict = self._gate(played, plan)
                seconds = Seconds(playing - start, training - playing, time.monotonic() - training)
                self._commit(played, lesson, verdict, seconds)
            self._finish()
        return self._store.run

    def stop(self) -> None:
        """Ask `learn`, from any thread, to save its work and return."""
        self._stop.set()

    @contextmanager
    def _running(self, began: float) -> Iterator[None]:
        """Pick up whatever the folder holds, and hire the workers."""
        store, config = self._store, self.config
        blank, device = self._setup.blank, self._setup.device
        self._stop.clear()
        torch.set_num_threads(1)
        with (
            hiring(self.rules, config, self._net) as hire,
            store.opened(config, self._net),
            stopping_gently(self._stop),
        ):
            history = store.run.metrics()
            self._budget = Budget(config, began, history)
            self._reported = min(store.shelf.total, sum(line["examples"] for line in history))
            where = store.run.path, config.threads or 1, str(device), config.ray
            self._emit(Started(self.rules.name, blank.describe(), *where, len(history)))
            self._champion = Champion(store, config, device, blank, self._net)
            self._candidate = champion = self._champion.current
            self._tutor = Tutor(store, config, device, blank, champion.network)
            self._workers = hire(champion, [config.seed, SELFPLAY, store.shelf.total])
            self._workers.steps = self._budget.steps
            self._workers.most_steps = config.steps or self._workers.most_steps
            try:
                yield
            except FloatingPointError as error:
                self._tutor.start_over(self._champion.current.network)
                raise FloatingPointError(
                    f"{error} The champion is untouched, and the learner's weights are dropped. "
                    "Resume with a lower --learner.learning-rate."
                ) from error

    def _head_start(self, given: HeadStart) -> None:
        """An iteration without self-play. Given weights and examples too must pass the gate."""
        start, stop, seconds = time.monotonic(), Stop(self._stop), self._budget.head_start_seconds()

        def take() -> Lesson:
            torch.set_num_threads(self.config.threads or 1)
            return self._tutor.take(given, stop, seconds, self._training_progress)

        [lesson] = supervise([take], stop)
        if self._stop.is_set():  # a resume takes it again
            return
        self._nominate()
        training = time.monotonic()
        verdict = self._gate(None, Plan(0, is_last=True))
        if not verdict.decided and self._stop.is_set():
            return
        if self.config.collect_only and not verdict.accepted:
            log.warning("The given network failed the gate, so the earlier champion collects.")
        times = Seconds(0, training - start, time.monotonic() - training)
        self._commit(None, lesson, verdict, times)
        self._tutor.mark_taken(given)

    def _play(self, plan: Plan) -> bool:
        """Whether there is anything to learn from, with time left to do so."""
        if self.config.is_offline:
            return True
        workers, schedule = self._workers, self.config.selfplay.temperature_schedule
        workers.conditions.trust = self._champion.trust
        if schedule is not None:
            workers.conditions.temperature = Temperatures(schedule).at(
                self._budget.progress(0), workers.steps
            )

        def progress(examples: int) -> None:
            self._emit(Progress("self-play", examples, plan.examples))

        workers.play(plan.examples, Stop(self._stop, plan.play_until), progress)
        workers.play(1, Stop(self._stop, plan.train_until), progress)  # slow games run late
        return workers.examples > 0 and not self._stop.is_set()

    def _remember(self) -> Games | None:
        """Move the finished games into a shard and into the replay window."""
        if not self._workers.examples:
            return None
        table, outcomes = self._workers.take()
        self._tutor.remember(table)
        for outcome in outcomes if self.config.is_muzero else ():
            self._emit(outcome)
        return Games.of(outcomes, table)

    def _train(self, plan: Plan) -> Lesson:
        """Make the next candidate on half of the cores, while the other half plays on."""
        if self.config.collect_only:
            return Lesson()
        on_cpu, budget = self._setup.device.type == "cpu", self._budget
        cores, stop = max(1, (self.config.threads or 1) // 2) if on_cpu else 1, Stop(self._stop)

        def progress(done: int, updates: int) -> float:
            self._training_progress(done, updates)
            return budget.progress(done / updates)

        def teach() -> Lesson:
            torch.set_num_threads(cores)
            latest, until = self._candidate.evaluator, Stop(stop, plan.train_until)
            lesson = self._tutor.teach(budget.done + 1, latest, plan.examples, until, progress)
            self._nominate()
            return lesson

        meanwhile = 0 if plan.is_last or self.config.is_offline else plan.examples
        return self._workers.play_during(teach, cores, meanwhile, stop)

    def _nominate(self) -> None:
        torch.set_num_threads(1)
        iteration, network = self._budget.done + 1, self._tutor.learner.snapshot()
        observations = self._tutor.observations(iteration)
        self._candidate = self._champion.contender(iteration, network, observations)

    def _gate(self, played: Games | None, plan: Plan) -> Verdict:
        candidate, champion = self._candidate, self._champion
        if candidate.iteration <= self._budget.done:  # a run that only collects makes none
            return Verdict(accepted=False, decided=False)
        stop, runner = Stop(self._stop, self._budget.deadline), self._workers.match_runner
        is_last = plan.is_last or self._workers.are_out_of_steps
        verdict = champion.defend(candidate, played, is_last, runner, stop, self._emit)
        if verdict.accepted:
            self._workers.use(candidate)
        elif verdict.decided and self.config.gate.roll_back:
            self._tutor.roll_back(champion.current.network)
        return verdict

    def _commit(
        self, played: Games | None, lesson: Lesson, verdict: Verdict, seconds: Seconds
    ) -> None:
        memory, budget = self._tutor.memory, self._budget
        if budget.had_last:
            self._remember()  # what actors finished meanwhile, which no later record would count
        record = Iteration(
            iteration=budget.done + 1,
            accepted=verdict.accepted,
            examples=memory.total - self._reported,
            steps=self._workers.steps,
            window=len(memory),
            games=played,
            **vars(lesson),
            gate=verdict,
            backend=self._candidate.backend,
            seconds=seconds,
            elapsed=budget.elapsed(),
        )
        self._store.commit(record)
        budget.note(record)
        self._reported = memory.total
        self._emit(record)

    def _reason_to_stop(self) -> Reason | None:
        reasons: dict[Reason, bool] = {
            "interrupted": self._stop.is_set(),
            "workers": self._workers.are_lost,
            "rejections": self._champion.rejections == self.config.gate.patience,
            "iterations": self._budget.has_all_iterations,
            "steps": self._workers.are_out_of_steps and not self._workers.examples,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _finish(self) -> None:
        reason = self._reason_to_stop() or ("minutes" if self._workers.are_there else "workers")
        self._workers.close()
        self._remember()
        stop, threads = Stop(self._stop, self._budget.closing_ends()), self.config.threads or 1
        strength = close(self._store.run, self.rules, self._net, threads, stop)
        self._emit(Finished(reason, self._budget.done, self._champion.current.iteration, strength))

    def _training_progress(self, done: int, updates: int) -> None:
        self._emit(Progress("training", done + 1, updates))

    def _emit(self, record: Record) -> None:
        for observer in self._observers:
            observer(record)
