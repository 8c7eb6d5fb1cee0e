"""The search for good settings, with Optuna. Each trial is a short run."""

import json
import math
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import optuna
from optuna.trial import FrozenTrial, TrialState

from arena.elo import Standing
from arena.faults import PlayerError
from arena.loading import load_player
from arena.match import play_rounds
from arena.workers import Workers
from coach.config import THIS_CALL_ONLY, Config
from coach.configfile import to_toml
from coach.loop import Coach
from coach.records import Finished, Iteration, Record
from coach.report.lineage import RATING_SIMS
from coach.store import is_litter, locked
from games import InputError, Rules
from games.errors import require_extra
from games.settings import Section
from games.watchdog import usable_cores
from nets.files import parse_json, write_whole

VERSION = 1
STAGES = 3  # a trial may be pruned after each but the last
ENDED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


@dataclass(frozen=True)
class Range:
    """`search.sims=8:64`, `learner.learning-rate=1e-4:1e-2:log`, `learner.optimiser=adam,muon`
    or, for all choices of a setting, its name alone."""

    name: str
    values: tuple[Any, ...]  # the choices, or the two bounds
    kind: Literal["choice", "linear", "log"]

    @classmethod
    def parse(cls, text: str) -> "Range":
        name, _, rest = (part.strip() for part in text.partition("="))
        name = name.removeprefix("--").replace("-", "_")
        if name in (*THIS_CALL_ONLY, "seed", "algorithm"):
            raise InputError(f"{name} is the same in every trial, so it cannot have a range.")
        if name not in Config.names():
            Config.parse(nested({name: 0}))  # which suggests the nearest
            raise InputError(f"There is no setting {name}.")
        words = rest.split(":") if ":" in rest else rest.split(",") if rest else _choices(name)
        kind: Any = "choice" if ":" not in rest else words.pop() if words[2:] else "linear"
        values = tuple(dict.fromkeys(_value(name, word) for word in words))
        if kind == "choice" and len(values) > 1:
            return cls(name, values, kind)
        are_bounds = len(words) == len(values) == 2 and {*map(type, values)} <= {int, float}
        if kind in ("linear", "log") and are_bounds and values[0] < values[1]:
            if kind == "log" and values[0] <= 0:
                raise InputError(f"The log range of {name} must start above 0.")
            return cls(name, values, kind)
        raise InputError(
            f"Cannot read the range {text!r}. Write LOW:HIGH, LOW:HIGH:log or A,B,C after the =."
        )

    def suggest(self, trial: Any) -> Any:
        if self.kind == "choice":
            return trial.suggest_categorical(self.name, self.values)
        ask = trial.suggest_int if isinstance(self.values[0], int) else trial.suggest_float
        return ask(self.name, *self.values, log=self.kind == "log")


def nested(settings: dict[str, Any]) -> dict[str, Any]:
    """`{"search.sims": 8}` as `{"search": {"sims": 8}}`."""
    tree: dict[str, Any] = {}
    for name, value in settings.items():
        section, _, leaf = name.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[leaf] = value
    return tree


def _value(name: str, word: Any) -> Any:
    """Checked, and of the setting's own type."""
    found: Any = Config.parse(nested({name: word.strip() if isinstance(word, str) else word}))
    for part in name.split("."):
        found = getattr(found, part)
    return found


def _choices(name: str) -> list[Any]:
    kind: Any = Config
    for part in name.split("."):
        assert issubclass(kind, Section)
        kind = kind.model_fields[part].annotation
    literals = [each for each in (kind, *get_args(kind)) if get_origin(each) is Literal]
    return list(get_args(literals[0])) if literals else [False, True] if kind is bool else []


@dataclass(frozen=True)
class StudySetup:
    """What all trials of a study share, and a resume must repeat."""

    game: str
    settings: dict[str, object]
    ranges: list[Range]
    opponent: str
    games: int
    net: str | None


class Tuner:
    def __init__(self, rules: Rules, setup: StudySetup, out: Path) -> None:
        self._rules, self._setup, self._out = rules, setup, out
        self._base = Config.parse(setup.settings)
        self._card = json.loads(json.dumps({"version": VERSION, **asdict(setup)}))
        self._check_folder()
        self._rivals = []
        if rules.players > 1:
            rival = load_player(rules, setup.opponent, sims=RATING_SIMS, net=setup.net)
            self._rivals = [rival] * (rules.players - 1)
        Coach(rules, self._base, out / "trials" / "none", net=setup.net)  # only to check them

    def tune(self, trials: int, tell: Callable[[FrozenTrial], object]) -> FrozenTrial | None:
        """Bring the study to so many trials. Returns the best, which `config.toml` then holds."""
        with self._on_ray(), locked(self._out), self._study() as study:
            while len(study.get_trials(False, ENDED)) < trials:
                # A resumed study with its first seed would repeat its first trials.
                study.sampler = optuna.samplers.TPESampler(
                    n_startup_trials=5, seed=(self._base.seed + len(study.trials)) % 2**32
                )
                tell(self._try(study))
                if best := _best(study):
                    chosen = Config.parse(self._setup.settings, nested(best.params))
                    write_whole(
                        self._out / "config.toml", to_toml(chosen, given_only=True).encode()
                    )
            return _best(study)

    def _on_ray(self) -> AbstractContextManager[object]:
        """One connection serves all trials, and fails before any is spent."""
        if self._base.ray is None:
            return nullcontext()
        require_extra("ray", "--ray", "ray")
        from coach.cluster import connected

        return connected(self._base.ray, self._base.workers)

    def _check_folder(self) -> None:
        out, card = self._out, self._out / "study.json"
        if not card.is_file():
            if out.exists() and not (out.is_dir() and all(map(is_litter, out.iterdir()))):
                raise InputError(
                    f"{out} holds something that is not a study. Choose another --out."
                )
            return
        stored = parse_json(card, card.read_bytes(), VERSION)
        for name in (name for name in self._card if stored.get(name) != self._card[name]):
            raise InputError(
                f"The study in {out} has the {name} {stored.get(name)}, so its trials would not "
                f"compare with new ones with {self._card[name]}. Choose another --out."
            )

    @contextmanager
    def _study(self) -> Iterator[optuna.Study]:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        write_whole(self._out / "study.json", json.dumps(self._card, indent=2).encode())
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

    def _try(self, study: optuna.Study) -> FrozenTrial:
        """A trial that was interrupted starts again, with its whole budget."""
        unfinished = study.get_trials(False, [TrialState.RUNNING])
        trial = optuna.Trial(study, unfinished[0]._trial_id) if unfinished else study.ask()
        chosen = {each.name: each.suggest(trial) for each in self._setup.ranges}
        folder = self._out / "trials" / f"{trial.number:04}"
        shutil.rmtree(folder, ignore_errors=True)
        try:
            score = self._run(trial, Config.parse(self._setup.settings, nested(chosen)), folder)
        except PlayerError:  # the opponent's fault, which every later trial would meet too
            raise
        except Exception as error:
            trial.set_user_attr("error", f"{type(error).__name__}: {error}")
            return study.tell(trial, state=TrialState.FAIL)
        return study.tell(trial, score, TrialState.PRUNED if score is None else None)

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
        players = [player, *self._rivals]
        count = math.ceil(games / len(players))
        plies = None if self._rivals else 0
        cores = self._base.threads or usable_cores()
        with Workers.local(self._rules, cores, self._setup.net) as workers:
            seed = [self._base.seed]
            rounds = list(
                play_rounds(self._rules, players, count, workers, seed=seed, opening_plies=plies)
            )
        if not self._rivals:
            return sum(float(played.results.item()) for played in rounds) / count
        return Standing.of("", 0, rounds).score


def _best(study: optuna.Study) -> FrozenTrial | None:
    return study.best_trial if study.get_trials(False, [TrialState.COMPLETE]) else None
