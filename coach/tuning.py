"""The search for good settings, with Optuna. Each trial is a short run."""

import itertools
import json
import math
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from optuna.trial import FrozenTrial, TrialState

from arena.elo import Standing
from arena.faults import PlayerError
from arena.loading import load_player
from arena.match import play_rounds
from arena.players import Player
from arena.remote import LocalProcess, UserFiles
from arena.workers import Worker, Workers
from coach.config import Config
from coach.configfile import to_toml
from coach.loop import Coach
from coach.ranges import Range, nested
from coach.records import Finished, Iteration, Record
from coach.report.lineage import RATING_SIMS
from coach.store import is_litter, locked
from games import InputError, Rules
from games.errors import require_extra
from games.settings import flat
from games.watchdog import usable_cores
from nets.files import parse_json, write_whole

VERSION = 1
STAGES = 3  # a trial may be pruned after each but the last
ENDED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


@dataclass(frozen=True)
class StudySetup:
    """What all trials of a study share, and a resume must repeat."""

    game: str
    settings: dict[str, object]
    ranges: list[Range]
    opponent: str
    games: int
    net: str | None


class Outcome(NamedTuple):
    score: float | None = None  # None if it was pruned, or has failed
    error: str | None = None
    ends_study: bool = False  # the opponent's fault, which every later trial would meet too


class Tuner:
    """Chooses the trials and keeps the study. It is also the job that runs them on a worker."""

    def __init__(self, rules: Rules, setup: StudySetup, out: Path) -> None:
        self._rules, self._setup, self._out = rules, setup, out.absolute()
        self._base = Config.parse(setup.settings)
        self._card = json.loads(json.dumps({"version": VERSION, **asdict(setup)}))
        self._check_folder(out)
        self._rivals()  # these two only check them
        Coach(rules, self._base, out / "trials" / "none", net=setup.net)

    def tune(
        self, trials: int, tell: Callable[[FrozenTrial], object], jobs: int = 1, grid: bool = False
    ) -> FrozenTrial | None:
        """Bring the study to so many trials. Returns the best, which `config.toml` then holds."""
        with self._on_ray(), self._folder(), self._study() as study:
            wanted = trials - len(study.get_trials(False, ENDED))
            asked = itertools.islice(self._ask(study, grid), max(wanted, 0))
            for trial, outcome in self._outcomes(asked, jobs):
                tell(_conclude(study, trial, outcome))
                if best := _best(study):
                    chosen = to_toml(self._config(best.params), given_only=True)
                    write_whole(self._out / "config.toml", chosen.encode())
            return _best(study)

    def start(self, worker: int) -> Callable[[int], Outcome]:
        return self._try

    def _ask(self, study: optuna.Study, grid: bool) -> Iterator[optuna.Trial]:
        """First those that were interrupted, which start again with their whole budgets."""
        ranges = self._setup.ranges

        def filled(trial: optuna.Trial) -> optuna.Trial:
            for each in ranges:
                each.suggest(trial)
            return trial

        for unfinished in study.get_trials(False, [TrialState.RUNNING]):
            yield filled(optuna.Trial(study, unfinished._trial_id))
        while not grid:
            # A resumed study with its first seed would repeat its first trials.
            seed = (self._base.seed + len(study.trials)) % 2**32
            study.sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=seed)
            yield filled(study.ask())
        for values in itertools.product(*(each.grid() for each in ranges)):
            chosen = {each.name: value for each, value in zip(ranges, values, strict=True)}
            if all(trial.params != chosen for trial in study.get_trials(False)):
                study.enqueue_trial(chosen, skip_if_exists=True)
                yield filled(study.ask())

    def _outcomes(
        self, trials: Iterator[optuna.Trial], jobs: int
    ) -> Iterator[tuple[optuna.Trial, Outcome]]:
        """As they end. Trials side by side each get a process, since each has a learner."""
        if jobs == 1:
            yield from ((trial, self._try(trial._trial_id)) for trial in trials)
            return
        files = UserFiles.of(self._rules, self._setup.net)
        running: dict[Worker, optuna.Trial] = {}
        calls: dict[Worker, Future[Outcome]] = {}
        has_more = True
        with Workers.remote(self._rules, files, jobs, LocalProcess) as workers:
            while calls or has_more:
                for worker in workers.ready():
                    if worker not in calls and (trial := next(trials, None)):
                        running[worker] = trial
                        calls[worker] = worker.submit(self, trial._trial_id)
                    elif worker not in calls:
                        has_more = False
                for worker, outcome in workers.collect(calls):
                    yield running.pop(worker), outcome or Outcome(error="its process was lost")

    def _on_ray(self) -> AbstractContextManager[object]:
        """One connection serves all trials, and fails before any is spent."""
        if self._base.ray is None:
            return nullcontext()
        require_extra("ray", "--ray", "ray")
        from coach.cluster import connected

        return connected(self._base.ray, self._base.workers)

    def _check_folder(self, out: Path) -> None:
        card = out / "study.json"
        if not card.is_file():
            if out.exists() and not (out.is_dir() and all(map(is_litter, out.iterdir()))):
                raise InputError(
                    f"{out} holds something that is not a study. Choose another --out."
                )
            return
        # Flat, since each release has empty sections of its own among the settings.
        stored = flat(parse_json(card, card.read_bytes(), VERSION))
        wanted = flat(self._card)
        for name in stored | wanted:
            if stored.get(name) != wanted.get(name):
                old, new = (each.get(name, "not given") for each in (stored, wanted))
                raise InputError(
                    f"In the study in {out}, {name.removeprefix('settings.')} is {old}, and now it "
                    f"is {new}, so the trials would not compare. Choose another --out."
                )

    @contextmanager
    def _folder(self) -> Iterator[None]:
        with locked(self._out):
            write_whole(self._out / "study.json", json.dumps(self._card, indent=2).encode())
            yield

    @contextmanager
    def _study(self) -> Iterator[optuna.Study]:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # A path may hold characters that mean something in a URL, so the URL only names the kind.
        connect = partial(sqlite3.connect, self._out / "study.db", check_same_thread=False)
        storage = optuna.storages.RDBStorage("sqlite:///study", engine_kwargs={"creator": connect})
        pruner = optuna.pruners.PercentilePruner(75, n_startup_trials=3)  # drops the worst quarter
        try:
            yield optuna.create_study(
                storage=storage,
                study_name="zerocoach",
                direction="maximize",
                pruner=pruner,
                load_if_exists=True,
            )
        finally:
            storage.engine.dispose()

    def _config(self, chosen: dict[str, Any]) -> Config:
        return Config.parse(self._setup.settings, nested(chosen))

    def _try(self, identifier: int) -> Outcome:
        with self._study() as study:
            trial = optuna.Trial(study, identifier)
            folder = self._out / "trials" / f"{trial.number:04}"
            shutil.rmtree(folder, ignore_errors=True)
            try:
                return Outcome(self._run(trial, self._config(trial.params), folder))
            except PlayerError as error:
                return Outcome(error=str(error), ends_study=True)
            except Exception as error:
                return Outcome(error=f"{type(error).__name__}: {error}")

    def _run(self, trial: optuna.Trial, config: Config, folder: Path) -> float | None:
        """The final score, or None if pruned. Scoring on the way takes its time from the budget."""
        began, stages, is_pruned = time.monotonic(), 0, False

        def consider(record: Record) -> None:
            nonlocal stages, is_pruned
            if isinstance(record, Finished) and record.reason == "workers":
                raise RuntimeError("no worker was left")
            if not isinstance(record, Iteration):
                return
            used = time.monotonic() - began, record.iteration, record.steps
            bounds = (
                coach.config.minutes and 60 * coach.config.minutes,
                config.iterations,
                config.steps,
            )
            share = max(done / bound for done, bound in zip(used, bounds, strict=True) if bound)
            if stages < (stage := int(share * STAGES)) < STAGES:
                trial.report(self._score(folder, max(2, self._setup.games // 4)), stages := stage)
                if is_pruned := trial.should_prune():
                    coach.stop()

        coach = Coach(self._rules, config, folder, net=self._setup.net, observers=[consider])
        coach.learn()
        return None if is_pruned else self._score(folder, self._setup.games)

    def _score(self, folder: Path, games: int) -> float:
        """On the same openings and dice, and with the same simulations, in every trial."""
        player = load_player(self._rules, folder, sims=RATING_SIMS, net=self._setup.net)
        rivals = self._rivals()
        players = [player, *rivals]
        count = math.ceil(games / len(players))
        plies = None if rivals else 0
        cores = self._base.threads or usable_cores()
        with Workers.local(self._rules, cores, self._setup.net) as workers:
            seed = [self._base.seed]
            rounds = list(
                play_rounds(self._rules, players, count, workers, seed=seed, opening_plies=plies)
            )
        if not rivals:
            return sum(float(played.results.item()) for played in rounds) / count
        return Standing.of("", 0, rounds).score

    def _rivals(self) -> list[Player]:
        rules, setup = self._rules, self._setup
        if rules.players == 1:
            return []
        rival = load_player(rules, setup.opponent, sims=RATING_SIMS, net=setup.net)
        return [rival] * (rules.players - 1)


def _conclude(study: optuna.Study, trial: optuna.Trial, outcome: Outcome) -> FrozenTrial:
    if outcome.ends_study:
        raise PlayerError(outcome.error)
    if outcome.error:
        trial.set_user_attr("error", outcome.error)
        return study.tell(trial, state=TrialState.FAIL)
    return study.tell(trial, outcome.score, TrialState.PRUNED if outcome.score is None else None)


def _best(study: optuna.Study) -> FrozenTrial | None:
    return study.best_trial if study.get_trials(False, [TrialState.COMPLETE]) else None
