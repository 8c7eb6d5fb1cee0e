import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, UseAppendAction, arg

from coach.commands.flags import Settings, given_config
from coach.commands.options import OutputOptions, Switch
from coach.config import Config
from coach.ranges import Range
from coach.shell import DONE, FAILED, program
from games import InputError, load
from games.errors import command_line, require_extra
from games.specs import folder_name
from games.watchdog import usable_cores

TRIAL_MINUTES = 1.0
USUAL_TRIALS = 20


@dataclass
class Arguments(OutputOptions):
    """Search for good settings. Each trial is a run with the flags below: by default, a minute."""

    game: Positional[Annotated[str, arg(metavar="GAME")]]
    """Any game that train takes."""
    range: Annotated[UseAppendAction[list[str]], arg(metavar="NAME=RANGE")] = field(
        default_factory=list
    )
    """Once for each setting: search.sims=8:64, learner.learning-rate=1e-3:2e-2:log or
    learner.optimiser=adam,muon. By default the rate and the simulations."""
    grid: Switch = False
    """Try every combination of the ranges' values, in order."""
    trials: int | None = None
    """The study's total, those already stored included. By default 20, or the whole grid."""
    jobs: int = 1
    """Trials side by side, which by default share the cores out."""
    opponent: Annotated[str, arg(metavar="PLAYER")] = "rollout:200"
    """Whom each trial's champion plays for its score. With one player, the return counts."""
    games: int = 200
    """Games or episodes for that score."""
    out: Annotated[Path | None, arg(metavar="DIR", help_behavior_hint="")] = None
    """The study's folder, by default under runs/. If a study is there, it resumes."""
    config: Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")] = None
    """Settings in TOML that all trials share."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS", help_behavior_hint="")] = None
    """Your own torch module, in place of the built-in network."""
    settings: Annotated[Settings, arg(name="")] = field(default_factory=Settings)


def run(arguments: Arguments, words: Sequence[str], began: float) -> int:
    require_extra("tune", "tune", "optuna")
    if any(each is not None and each < 1 for each in (arguments.trials, arguments.games)):
        raise InputError("--trials and --games must be at least 1.")
    base = given_config(arguments.config, arguments.settings, words)
    if not (base.minutes or base.iterations or base.steps):
        base = base.changed(minutes=TRIAL_MINUTES)
    if arguments.jobs != 1:
        base = _side_by_side(base, arguments.jobs)

    usual = ["learner.learning_rate=5e-4:2e-2:log"] * (base.learner.learning_rate is None)
    usual += ["search.sims=8:64:log"] * ("sims" not in base.search.model_fields_set)
    if not (arguments.range or usual):
        raise InputError("Name a setting to search, as in --range learner.reuse=1:8.")
    ranges = list({each.name: each for each in map(Range.parse, arguments.range or usual)}.values())
    if arguments.grid:
        for each in ranges:
            each.grid()  # which refuses one that has none
    rules = load(arguments.game)
    if rules.hidden_information:
        raise InputError(
            f"{rules.name} has hidden information, so no fixed opponent could score a trial. "
            "Compare runs by what their exploiters gain."
        )

    from coach.tuning import StudySetup, Tuner

    out = arguments.out or Path("runs", f"tune-{folder_name(rules.name)}")
    setup = StudySetup(
        rules.name, base.given(), ranges, arguments.opponent, arguments.games, arguments.net
    )
    trials = arguments.trials or (sys.maxsize if arguments.grid else USUAL_TRIALS)
    best = Tuner(rules, setup, out).tune(trials, _show, arguments.jobs, arguments.grid)
    if best is None:
        arguments.show("No trial was completed.", {"out": str(out), "config": None})
        return FAILED
    config = out / "config.toml"
    command = ["train", rules.spec, "--config", str(config)]
    command += ["--net", arguments.net] if arguments.net else []
    text = f"\nThe best is {_line(best)}\n\nNext:\n  {program()} {command_line(*command)}"
    found = {"trial": best.number, "score": best.value, "settings": best.params}
    arguments.show(text, {"out": str(out), "config": str(config), **found})
    return DONE


def _side_by_side(base: Config, jobs: int) -> Config:
    cores = usable_cores()
    if not 1 <= jobs <= cores:
        raise InputError(f"--jobs must be from 1 to {cores}, since each trial needs a core.")
    if base.ray:
        raise InputError("On Ray, each trial takes all the workers. Leave out --jobs or --ray.")
    return base.changed(threads=base.threads or cores // jobs)


def _show(trial: Any) -> None:
    print(_line(trial), flush=True)


def _line(trial: Any) -> str:
    ending = {"PRUNED": "pruned", "FAIL": f"failed ({trial.user_attrs.get('error')})"}
    result = ending.get(trial.state.name) or f"score {trial.value:.4g}"
    chosen = (
        f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in trial.params.items()
    )
    return f"trial {trial.number}: {result}, with {', '.join(chosen)}"
