"""The two promises: programs keep working, and what was stored keeps opening.

`promised/` changes only by additions. `python tests/test_promises.py` writes the present surface.
"""

import dataclasses
import importlib
import inspect
import re
import shutil
from pathlib import Path

import pytest

from coach import Config, Run
from coach.cli import COMMANDS
from coach.configfile import to_toml
from coach.records import Iteration
from coach.shards import Shard

HOME = Path(__file__).parent.parent
PROMISED = HOME / "tests" / "promised"
STORED = sorted(path.parent for path in PROMISED.glob("*/run.json"))
# Of these classes, which a program receives and never builds, only these members are promised.
PROMISED_MEMBERS = {
    "games.Rules": "name players actions observation_shape start after play roll parse_move "
    "move_name draw observe",
    "games.Position": "state mover moves over results",
    "games.Report": "passed warnings",
    "arena.Player": "name rules sims",
    "arena.MatchResult": "games distinct_games players",
    "mcts.Analysis": "best moves priors visits values policy value proven",
    "coach.Run": "checkpoints shards metrics",
}
JSON_KEYS = {
    "train tictactoe --out run --iterations 1": "best champion iterations out reason strength",
    "pit run random --games 2 --sims 2": "distinct_games games players",
    "analyse run --sims 2": "best moves proven value",
    "analyse run --sims 2 --positions p.csv": "choices error_rate errors positions sets",
    "evaluate random --game 2048 --episodes 1": "lengths mean_return returns",
    "rate random greedy --game tictactoe --games 2": "new_games players",
    "report run --seconds 0": "report",
    "export run": "onnx",
    "examples info run": "algorithm compression examples game games repeated shards stored_bytes "
    "unpacked_bytes",
    "examples merge run --out a": "examples out",
    "examples split run --out b --test-share 0.5": "out test train",
    "games": "environments games",
    "games tictactoe": "actions compiled name observation_shape players symmetries",
    "check tictactoe --games 2": "failure game notes passed profile warnings",
    "bench tictactoe --seconds 0.3 --threads 1 --backend torch --sims 2": "backend batch_fill "
    "cache_hit_rate evals_per_second mean_batch network network_only_evals_per_second "
    "sims_per_second threads time_shares",
}


def arguments_of(command):
    return importlib.import_module(f"coach.commands.{command.replace('-', '_')}").Arguments


def flags_of(kind):
    for field in dataclasses.fields(kind):
        if field.name != "settings" and "Suppress" not in str(field.type):
            is_positional = "Positional" in str(field.type)
            yield field.name.upper() if is_positional else f"--{field.name.replace('_', '-')}"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return "(" + ", ".join(p.name + "=" * (p.default is not p.empty) for p in parameters) + ")"


def members(name, thing):
    if inspect.isfunction(thing):
        yield name + signature(thing)
    elif not inspect.isclass(thing) or issubclass(thing, Exception) or hasattr(thing, "names"):
        yield name
    else:
        promised = PROMISED_MEMBERS.get(name)
        yield name if promised else name + signature(thing)
        for key, value in {**getattr(thing, "__annotations__", {}), **vars(thing)}.items():
            if key in promised.split() if promised else not key.startswith("_"):
                yield f"{name}.{key}" + (signature(value) if inspect.isfunction(value) else "")


def surface():
    for package in map(importlib.import_module, ("games", "nets", "mcts", "arena", "coach")):
        for name in package.__all__:
            yield from members(f"{package.__name__}.{name}", getattr(package, name))
    for command in COMMANDS:
        yield f"command {command}: {' '.join(sorted(flags_of(arguments_of(command))))}"
    yield from (f"setting {name}" for name in Config.names())
    yield from (f"metric {field.name}" for field in dataclasses.fields(Iteration))
    for method, route in re.findall(
        r'@app\.(get|post)\("(.*)"\)', (HOME / "arena/web.py").read_text()
    ):
        yield f"route {method.upper()} {route}"


def settings_page():
    return (
        "# Settings\n\nEach is a flag of `train`, such as `--search.sims 64`, and a line of a "
        "file for `--config`.\nA line that is commented out has a default that follows the game, "
        "the budget or the machine, and\n[MuZero](muzero.md) has defaults of its own. A run's "
        "`config.toml` shows what it used.\n\n"
        "<!-- Generated from the code by tests/test_promises.py. -->\n\n"
        f"```toml\n{to_toml(Config())}```\n"
    )


def test_the_public_surface_is_the_promised_one():
    assert list(surface()) == (PROMISED / "surface.txt").read_text().splitlines()


def test_json_keys(cli, tmp_path):
    shutil.copytree(PROMISED / "alphazero-1", "run")
    (tmp_path / "p.csv").write_text("moves,best\na1,b2\n")
    for command, keys in JSON_KEYS.items():
        assert sorted(cli(*command.split(), "--json").json) == keys.split(), command


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_opens_and_resumes(cli, stored):
    run = Run(shutil.copytree(stored, "run"))
    lines, game = run.metrics(), run.card()["game"]["spec"]
    assert [len(Shard.read(path).table) for path in run.shards] == [m["examples"] for m in lines]
    assert cli("pit", "run", run.checkpoints[0], "--games", 2, "--sims", 2).status == 0
    resumed = cli("train", game, "--out", "run", "--iterations", len(lines) + 1, "--threads", 1)
    assert (resumed.status, resumed.err) == (0, "")
    assert (
        run.metrics()[:-1] == lines and run.metrics()[-1]["window"] > run.metrics()[-1]["examples"]
    )


def test_the_settings_reference_is_the_codes():
    assert (HOME / "docs" / "settings.md").read_text(encoding="utf-8") == settings_page()


if __name__ == "__main__":
    (PROMISED / "surface.txt").write_text("".join(f"{line}\n" for line in surface()))
    (HOME / "docs" / "settings.md").write_text(settings_page(), encoding="utf-8")
