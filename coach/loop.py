"""The Coach: champion -> self-play -> replay -> learner -> candidate -> gate -> champion."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import games
from arena.gate import Verdict
from arena.loading import GameLike
from coach.budget import Budget, Plan
from coach.champion import Contender, Title
from coach.closing import close
from coach.config import Config
from coach.defaults import default_folder, resolve, untrained_network
from coach.episode import summarise
from coach.examples import Examples
from coach.interrupts import stopping_gently
from coach.learner import Learner
from coach.preflight import check_gate, check_rules
from coach.records import (
    Finished,
    Games,
    Iteration,
    Losses,
    Observer,
    Progress,
    Reason,
    Record,
    Seconds,
    Started,
)
from coach.replay import Replay
from coach.run import Run
from coach.selfplay import SelfPlay
from coach.store import Store
from games.watchdog import Stop
from nets.backends import find_device

SELFPLAY, LEARNER = 0, 1  # streams of the run's random numbers


@dataclass(frozen=True)
class Lesson:
    """What one round of training made."""

    candidate: Contender
    steps: int
    loss: Losses
    fresh_loss: Losses


class Coach:
    """Learns a game into the folder `out`, or goes on with the run that is there.

    `net` names a network of your own, as `my_net.py:Class`. Each observer is called with every
    record of `coach.records`.
    """

    def __init__(
        self,
        game: GameLike,
        config: Config | None = None,
        out: str | Path | None = None,
        *,
        net: str | None = None,
        observers: Iterable[Observer] = (),
    ) -> None:
        self.rules, self._net, self._observers = games.load(game), net, list(observers)
        self._store = Store(Path(out or default_folder(self.rules)), self.rules)
        check_rules(self.rules)
        self.config = resolve(config or Config(), self.rules, self._store.settings())
        self._store.check_resume(self.config, net)
        check_gate(self.rules, self.config)
        self._threads, self._device = self.config.threads or 1, find_device(self.config.device)
        self._untrained = untrained_network(self.rules, self.config, net)
        self._stop = Stop()

    def learn(self, *, began: float | None = None) -> Run:
        """Train until the budget is spent, counted from now or from a `time.monotonic()`.

        On Ctrl-C it saves everything, and then raises `KeyboardInterrupt`.
        """
        self._stop.clear()
        with self._store.opened(self.config, self._net), stopping_gently(self._stop):
            self._begin(began or time.monotonic())
            while not self._reason_to_stop() and (plan := self._budget.next_plan()):
                start = time.monotonic()
                if not self._play(plan):
                    break
                played, new = self._remember()
                playing = time.monotonic()
                lesson = self._train(plan, new)
                training = time.monotonic()
                verdict = self._gate(lesson.candidate, played, plan)
                seconds = Seconds(playing - start, training - playing, time.monotonic() - training)
                self._commit(played, lesson, verdict, seconds)
            self._finish()
        return self._store.run

    def stop(self) -> None:
        """Ask `learn`, from any thread, to save its work and return."""
        self._stop.set()

    def _begin(self, began: float) -> None:
        """Pick up whatever the folder holds."""
        store, config, network = self._store, self.config, self._untrained
        history = store.run.metrics()
        self._budget = Budget(config, began, len(history))
        self._elapsed_before = history[-1]["elapsed"] if history else 0.0
        where = store.run.path, self._threads, str(self._device)
        self._emit(Started(self.rules.name, network.describe(), *where, len(history)))
        torch.set_num_threads(1)

        self._replay = Replay(self.rules, config.replay)
        self._replay.restore(store.examples(), store.example_count())
        self._reported = min(self._replay.total, sum(line["examples"] for line in history))
        self._title = Title(store, config, self._device, network, self._net)
        self._learner = Learner(network, config.learner, self._device)
        # Examples that the learner has yet to see: all of them, if it is a new network.
        self._backlog = len(self._replay)
        if (state := store.learner_state()) and network.fits(state["weights"]):
            self._learner.restore(state)
            self._backlog = self._replay.total - self._reported
        else:
            self._learner.roll_back(self._title.holder.network)
        seed, promotions = (
            [config.seed, SELFPLAY, self._replay.total],
            len(store.run.checkpoints[1:]),
        )
        self._selfplay = SelfPlay(
            self.rules, config, self._title.holder.evaluator, seed, promotions
        )

    def _play(self, plan: Plan) -> bool:
        """Whether self-play yielded anything to learn from, with time left to do so."""

        def progress(examples: int) -> None:
            self._emit(Progress("self-play", examples, plan.examples))

        self._selfplay.play(plan.examples, Stop(self._stop, plan.play_until), progress)
        self._selfplay.play(1, Stop(self._stop, plan.train_until), progress)  # slow games run late
        return self._selfplay.examples > 0 and not self._stop.is_set()

    def _remember(self) -> tuple[Games, int]:
        """Move the finished games into a shard and into the replay window."""
        episodes = self._selfplay.take()
        examples = Examples.join([episode.examples for episode in episodes])
        champion = self._title.holder.iteration
        self._store.add_examples(examples, champion, self.config.replay.compression)
        self._replay.add(examples)
        return summarise(episodes, examples), len(examples)

    def _train(self, plan: Plan, new: int) -> Lesson:
        """Make the next candidate on half of the cores, while the other half plays on."""
        iteration, settings, learner = self._budget.done + 1, self.config.learner, self._learner
        steps = math.ceil(settings.reuse * (new + self._backlog) / settings.batch)
        rng = np.random.default_rng([self.config.seed, LEARNER, iteration])
        cores = max(1, self._threads // 2) if self._device.type == "cpu" else 1
        stop, steps_before, self._backlog = Stop(self._stop), learner.steps, 0

        def progress(step: int) -> float:
            self._emit(Progress("training", step + 1, steps))
            return self._budget.progress(step / steps)

        def lesson() -> Lesson:
            torch.set_num_threads(cores)
            fresh_loss = learner.measure(self._replay.draw(512, rng, newest=new))
            loss = learner.fit(self._replay, steps, rng, Stop(stop, plan.train_until), progress)
            torch.set_num_threads(1)
            self._store.save_learner(learner.state())
            observations = self._replay.draw(256, rng).observations
            candidate = self._title.contender(iteration, learner.snapshot(), observations)
            return Lesson(candidate, learner.steps - steps_before, loss, fresh_loss)

        return self._selfplay.play_during(lesson, cores, 0 if plan.is_last else plan.examples, stop)

    def _gate(self, candidate: Contender, played: Games, plan: Plan) -> Verdict:
        stop = Stop(self._stop, self._budget.deadline)
        verdict = self._title.contest(candidate, played, plan.is_last, stop, self._emit)
        if verdict.accepted:
            self._selfplay.use(candidate.evaluator)
        elif verdict.decided and self.config.gate.roll_back:
            self._learner.roll_back(self._title.holder.network)
            self._store.save_learner(self._learner.state())
        return verdict

    def _commit(self, played: Games, lesson: Lesson, verdict: Verdict, seconds: Seconds) -> None:
        record = Iteration(
            iteration=lesson.candidate.iteration,
            accepted=verdict.accepted,
            examples=self._replay.total - self._reported,
            window=len(self._replay),
            games=played,
            steps=lesson.steps,
            loss=lesson.loss,
            fresh_loss=lesson.fresh_loss,
            gate=verdict,
            backend=self._title.server.in_use,
            seconds=seconds,
            elapsed=self._elapsed_before + time.monotonic() - self._budget.began,
        )
        self._store.commit(record)
        self._budget.note(record)
        self._reported = self._replay.total
        self._emit(record)

    def _reason_to_stop(self) -> Reason | None:
        if self._stop.is_set():
            return "interrupted"
        if self._title.rejections == self.config.gate.patience:
            return "rejections"
        return "iterations" if self._budget.has_all_iterations else None

    def _finish(self) -> None:
        if self._selfplay.examples:
            self._remember()
        reason, stop = (
            self._reason_to_stop() or "minutes",
            Stop(self._stop, self._budget.closing_ends()),
        )
        strength = close(self._store.run, self.rules, self._net, self._threads, stop)
        self._emit(Finished(reason, self._budget.done, self._title.holder.iteration, strength))

    def _emit(self, record: Record) -> None:
        for observer in self._observers:
            observer(record)
