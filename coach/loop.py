"""The Coach: champion -> self-play -> replay -> learner -> candidate -> gate -> champion."""

import logging
import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import games
from arena.gate import Verdict, gate, most_games
from arena.players import NetworkPlayer
from arena.workers import Workers
from coach.budget import Budget, Plan, costly_gate_games
from coach.config import Config
from coach.datasets import Paths
from coach.defaults import default_folder, games_in_flight
from coach.examples import Shard
from coach.learner import Learner, TrainStats, torch_threads
from coach.preflight import Setup, open_workers, prepare
from coach.recorded import RecordedLearner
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
from coach.selfplay import SelfPlay
from coach.store import Store
from coach.temperatures import Temperatures
from games.loading import GameLike
from games.sampling import sample
from games.watchdog import Stop, stopping_on_signals
from nets.checkpoint import Checkpoint
from nets.network import Network
from nets.server import Server
from nets.snapshot import Snapshot

log = logging.getLogger("zerocoach")

SELFPLAY_STREAM, GATE_STREAM = 0, 2  # of the run's random numbers
GATE_GAMES_PER_GAME = 0.5  # of self-play, which holds the gate to about an eighth of an iteration
REJECTIONS_BEFORE_ADVICE = 5
# Targets that lean on an untrained champion's values teach nothing about the early moves of a long
# game. No candidate would then pass the gate, so those values would never improve.
PROMOTIONS_TO_BOOTSTRAP = 4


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
        self.rules = games.load(game)
        given = config or Config()
        folder = os.path.expanduser(out or default_folder(self.rules, given))  # noqa: PTH111
        store = Store(Path(folder), self.rules)
        self._setup = prepare(store, given, net, init, examples, test_examples)
        self.config = self._setup.algorithm.config
        self._observers = list(observers)
        self._stop = Stop()

    def learn(self, *, began: float | None = None) -> Run:
        """Train until the budget is spent, counted from now or from a `time.monotonic()`.

        On Ctrl-C it saves everything, and then raises `KeyboardInterrupt`.
        """
        with self._opened(began or time.monotonic()) as loop:
            while plan := loop.next_plan():
                start = time.monotonic()
                if not loop.play(plan):
                    break
                played = loop.store_examples(plan)
                playing = time.monotonic()
                stats = loop.train(plan)
                training = time.monotonic()
                verdict = loop.gate(plan, played)
                seconds = Seconds(playing - start, training - playing, time.monotonic() - training)
                loop.commit(plan, played, stats, verdict, seconds)
            loop.finish()
        return self._setup.store.run

    def stop(self) -> None:
        """Ask `learn`, from any thread, to save its work and return."""
        self._stop.set()

    @contextmanager
    def _opened(self, began: float) -> Iterator["Loop"]:
        setup = self._setup
        with ExitStack() as stack:
            stack.callback(self._stop.clear)  # only now, so that an early `stop` is not lost
            stack.enter_context(torch_threads(1))
            workers = stack.enter_context(open_workers(self.rules, self.config, setup.net))
            stack.enter_context(setup.store.opened(self.config, setup.net, setup.derived))
            stack.enter_context(stopping_on_signals(self._stop))
            loop = Loop(setup, workers, self._observers, self._stop, began)
            try:
                yield loop
            except FloatingPointError as error:
                loop.learner.start_over(loop.champion.network)
                loop.save_learner()
                raise FloatingPointError(
                    f"{error} The champion is untouched, and the learner's weights are dropped. "
                    "Resume with a lower --learner.learning-rate."
                ) from error


class Loop:
    """The steps of `Coach.learn`, and all that passes from one iteration to the next."""

    def __init__(
        self, setup: Setup, workers: Workers, observers: list[Observer], stop: Stop, began: float
    ) -> None:
        """Pick up whatever the run folder holds."""
        algorithm, store = setup.algorithm, setup.store
        rules, config = algorithm.rules, algorithm.config
        self._setup = setup
        self._store = store
        self._rules = rules
        self._config = config
        self._workers = workers
        self._observers = observers
        self._stop = stop
        self._history = store.run.history()
        self._has_verdict = False  # from a gate of this call
        self._budget = Budget(algorithm, self._history, began)
        self._counted = min(store.examples.total, self._history.examples)  # by the records
        stored = store.checkpoints.champion()
        self._early = {} if stored else setup.early  # a resume goes to the full size at once
        untrained = self._untrained_now()
        self._emit(
            Started(
                game=rules.name,
                network=setup.untrained.describe(),
                out=store.run.path,
                threads=config.threads or 1,
                device=str(setup.device),
                ray=config.ray,
                iterations_before=self._history.iterations,
            )
        )

        if stored is None:  # a new run, whose first champion is the untrained network
            stored = Checkpoint.of(untrained, rules, config.search.model_dump(), iteration=0)
            store.checkpoints.promote(stored)
        self._server = self._new_server()
        self.champion = self._candidate = Snapshot.served(
            self._server,
            stored.network(rules, setup.net),
            sample(rules).observations,
            stored.iteration,
        )
        is_recorded = RecordedLearner.suits(algorithm, untrained, setup.device)
        kind = RecordedLearner if is_recorded else Learner
        self.learner = kind(algorithm, untrained, setup.device)
        self.learner.restore(
            store.learner_state(), store.examples, store.borrowed, self.champion.network
        )
        in_flight = games_in_flight(algorithm, self.champion, len(workers))
        seed = [config.seed, SELFPLAY_STREAM, store.examples.total]
        job = algorithm.job(rules, config, algorithm.examples, in_flight, seed)
        self._selfplay = SelfPlay(job, workers, self.champion, self._history.steps)

    def next_plan(self) -> Plan | None:
        """The next iteration, or None when it is time to finish."""
        if self._reason_to_stop():
            return None
        warm_start = self._setup.warm_start
        if warm_start and warm_start.digest not in self.learner.warm_starts:
            return self._budget.warm_start_plan()
        return self._budget.next_plan()

    def play(self, plan: Plan) -> bool:
        """Self-play. Returns whether there is anything to learn from, with time left to do so."""
        if plan.is_warm_start or self._setup.algorithm.is_offline:
            return True
        selfplay = self._selfplay
        promotions = self._history.promotions
        selfplay.state.bootstrap_weight = min(1.0, promotions / PROMOTIONS_TO_BOOTSTRAP)
        selfplay.state.has_met_cap = self._history.capped > 0
        if schedule := self._config.selfplay.temperature_schedule:
            temperatures = Temperatures(schedule)
            selfplay.state.temperature = temperatures.at(self._budget.progress(), selfplay.steps)
        earlier_moves = selfplay.steps - selfplay.examples

        def play_until(examples: int, deadline: float) -> None:
            for _ in selfplay.play(examples, Stop(self._stop, deadline)):
                moves = selfplay.steps - earlier_moves  # in unfinished games too
                self._emit(Progress("self-play", moves, plan.examples))

        play_until(plan.examples, plan.play_until)
        play_until(1, plan.train_until)  # nothing can be learned before a slow game has ended
        return selfplay.examples > 0 and not self._stop.is_set()

    def store_examples(self, plan: Plan | None = None) -> Games | None:
        """Move the finished games into a shard, and into the replay buffer."""
        self._store.require_in_place()
        if not self._selfplay.examples:
            return None
        table, played = self._selfplay.take()
        if not self._setup.algorithm.is_on_policy:
            shard = Shard(table, self._store.game)
            self._store.examples.add(shard, self._config.replay.compression)
        self.learner.add(table, plan.examples if plan and plan.ahead else math.inf)
        if self._setup.algorithm.reports_games or self._rules.players == 1:
            for game in played:
                self._emit(game)
        return Games.of(played, table)

    def train(self, plan: Plan) -> TrainStats:
        """Make the next candidate on half of the cores, while the other half plays on."""
        config = self._config
        if plan.is_warm_start:
            return self._take_warm_start(plan)
        if config.collect_only:
            return TrainStats()
        self._grow_if_due()
        cores = max(1, (config.threads or 1) // 2) if self._setup.device.type == "cpu" else 1
        algorithm = self._setup.algorithm
        waits = plan.is_last or algorithm.is_offline or algorithm.is_on_policy
        meanwhile = 0 if waits else plan.examples + plan.ahead
        stop = Stop(self._stop, plan.train_until)
        rng = self.learner.rng(self._iteration)
        planned = self.learner.prepare(self._candidate, self._workers, plan.examples, rng, stop)
        with self._selfplay.beside(0 if config.ray else cores, meanwhile):
            with torch_threads(cores):
                stats = self.learner.train(planned, self._schedule(plan, planned.updates), rng)
            self.save_learner()
            self._nominate()
        return stats

    def gate(self, plan: Plan, played: Games | None) -> Verdict:
        """The candidate's match against the champion. If it passes, it is the champion."""
        rules, config, candidate = self._rules, self._config, self._candidate
        if candidate.iteration != self._iteration:  # training made none
            return Verdict(accepted=False, decided=False)
        is_last = plan.is_last or self._selfplay.is_out_of_steps
        if rules.costly_steps:
            games = costly_gate_games(config.gate, is_last)
        else:
            affordable = GATE_GAMES_PER_GAME * played.count if played else math.inf
            games = most_games(config.gate, affordable)
        verdict = gate(
            self._contender("candidate", candidate, is_last),
            self._contender("champion", self.champion, is_last),
            config.gate.changed(games=games),
            self._workers,
            seed=[config.seed, GATE_STREAM, candidate.iteration],
            stop=Stop(self._stop, self._budget.deadline),
            stop_early=not is_last,
            progress=lambda done: self._emit(Progress("gate", done, games)),
        )
        if verdict.accepted:
            search = config.search.model_dump()
            checkpoint = Checkpoint.of(candidate.network, rules, search, candidate.iteration)
            self._store.require_in_place()
            self._store.checkpoints.promote(checkpoint)
            self.champion = self._selfplay.champion = candidate
        elif verdict.decided and config.gate.roll_back:
            self.learner.roll_back(self.champion.network)
            self.save_learner()
        return verdict

    def commit(
        self,
        plan: Plan,
        played: Games | None,
        stats: TrainStats,
        verdict: Verdict,
        seconds: Seconds,
    ) -> None:
        """Write the iteration's record, which is what makes it count."""
        if plan.is_warm_start and not verdict.decided and self._stop.is_set():
            return  # a resume takes it again
        if self._budget.had_last:  # no later record would count what was finished meanwhile
            self._selfplay.wait_for_calls()
            self.store_examples()
        replay = self.learner.replay
        record = Iteration(
            iteration=self._iteration,
            accepted=verdict.accepted,
            examples=replay.total - self._counted,
            steps=self._selfplay.steps,
            window=len(replay),
            games=played,
            **vars(stats),
            gate=verdict,
            backend=self._candidate.backend,
            seconds=seconds,
            elapsed=self._budget.elapsed(),
        )
        self._store.commit(record)
        self._history.add(record)
        self._has_verdict |= verdict.decided
        self._budget.note(record)
        self._counted = replay.total
        self._advise(plan, verdict)
        self._emit(record)
        if plan.is_warm_start and self._setup.warm_start:
            self.learner.warm_starts.append(self._setup.warm_start.digest)
            self.save_learner()

    def finish(self) -> None:
        """Store what is left, measure the champion, and write the report."""
        reason = self._reason_to_stop() or ("minutes" if self._workers.ready() else "workers")
        self._selfplay.wait_for_calls()
        self._workers.close()
        self.store_examples()
        stop = Stop(self._stop, self._budget.closing_ends())
        threads = self._config.threads or 1
        strength = close(self._store.run, self._rules, self._setup.net, threads, stop)
        self._emit(Finished(reason, self._history.iterations, self.champion.iteration, strength))

    def save_learner(self) -> None:
        self._store.save_learner(self.learner.state())

    @property
    def _iteration(self) -> int:
        """The number of the one under way."""
        return self._history.iterations + 1

    def _take_warm_start(self, plan: Plan) -> TrainStats:
        warm_start = self._setup.warm_start
        assert warm_start is not None
        with torch_threads(self._config.threads or 1):
            updates, held_out = warm_start.load_into(self.learner, self._store.borrowed)
            stats = warm_start.fit(self.learner, held_out, self._schedule(plan, updates))
        if not self._stop.is_set():  # half a fit is not saved
            self.save_learner()
            self._nominate()
        return stats

    def _untrained_now(self) -> Network:
        """Of the size that suits the run so far."""
        minutes = self._budget.elapsed() / 60
        early = (network for until, network in self._early.items() if minutes < until)
        return next(early, self._setup.untrained)

    def _grow_if_due(self) -> None:
        untrained = self._untrained_now()
        if untrained.architecture != self.learner.network.architecture:
            self.learner.grow_into(untrained)
            self._server = self._new_server()  # another back end may be the fastest now

    def _new_server(self) -> Server:
        is_timed = self._config.minutes is not None
        return Server(self._setup.device, self._config.network.backend, measure=is_timed)

    def _schedule(self, plan: Plan, updates: int) -> Iterator[float]:
        for done, share in enumerate(self._budget.schedule(plan, updates, self._stop), start=1):
            self._emit(Progress("training", done, updates))
            yield share

    def _nominate(self) -> None:
        """Freeze the learner's weights as the candidate."""
        network = self.learner.frozen_network()
        observations = self.learner.calibration_data(self._iteration)
        self._candidate = Snapshot.served(self._server, network, observations, self._iteration)

    def _contender(self, name: str, snapshot: Snapshot, is_last: bool) -> NetworkPlayer:
        """A player in the gate. The first gates are played with self-play's noise.

        An early policy is almost flat, yet its favourite moves may happen to be good. Without
        noise that luck wins matches, but self-play draws from the whole policy, so no candidate
        could learn those moves from its games, and the champion would stay for ever.
        """
        config, algorithm = self._config, self._setup.algorithm
        sims = config.gate.sims
        if sims is None:
            sims = algorithm.gate_sims(self._history.rejections)
        player = NetworkPlayer(name, self._rules, snapshot, config.search, sims)
        is_early = self._history.promotions < PROMOTIONS_TO_BOOTSTRAP and not is_last
        player.explores = is_early and algorithm.explores_in_early_gates
        return player

    def _advise(self, plan: Plan, verdict: Verdict) -> None:
        if plan.is_warm_start and self._config.collect_only and not verdict.accepted:
            log.warning("The given network failed the gate, so the earlier champion collects.")
        if verdict.decided and self._history.rejections == REJECTIONS_BEFORE_ADVICE:
            log.warning(
                "%d rejections in a row. A small game may be solved already. If not, try more "
                "--search.sims, a larger --network.width, or more --gate.games.",
                REJECTIONS_BEFORE_ADVICE,
            )

    def _reason_to_stop(self) -> Reason | None:
        reasons: dict[Reason, bool] = {
            "interrupted": self._stop.is_set(),
            "workers": self._workers.are_lost,
            "rejections": self._is_out_of_patience(),
            "iterations": self._budget.has_all_iterations,
            "steps": self._selfplay.is_spent,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _is_out_of_patience(self) -> bool:
        """Rejections count across resumes, but a run that they have ended gets as many again."""
        rejections, patience = self._history.rejections, self._config.gate.patience
        return bool(patience and self._has_verdict and rejections and rejections % patience == 0)

    def _emit(self, record: Record) -> None:
        for observer in self._observers:
            observer(record)
