"""The two promises: programs keep working, and what was stored keeps opening.

`promised/` holds what each release offered and stored. Nothing rewrites it.
`python tests/test_promises.py` writes `docs/settings.md` again.
"""

import dataclasses
import importlib
import inspect
import io
import json
import re
import shutil
import tomllib
import typing
from pathlib import Path

import pytest
from conftest import TINY

import games
from arena.play.web import create_app
from coach import Coach, Config, Run
from coach.cli import COMMANDS
from coach.commands.serve import build_api
from coach.configfile import to_toml
from coach.examples import Shard
from coach.records import Strength
from games.checker.report import Failure

HOME = Path(__file__).parent.parent
PROMISED = HOME / "tests" / "promised"
STORED = sorted(path.parent for path in PROMISED.glob("*/run.json"))
# Of these classes, only these members are promised.
PROMISED_MEMBERS = {
    "games.Rules": "name players actions observation_shape start at after play roll parse_move "
    "move_name draw observe",
    "games.Position": "state mover moves over results",
    "games.Report": "passed warnings",
    "arena.Player": "name rules sims with_strength",
    "arena.MatchResult": "games distinct_games players",
    "mcts.Analysis": "best moves priors visits values policy value proven line",
    "coach.Run": "__init__ checkpoints shards metrics",
    "coach.Iteration": "iteration accepted examples steps window updates loss fresh_loss elapsed",
}
# Attributes that only an instance shows.
PROMISED_ATTRIBUTES = {
    "games.Layout": "rows columns",
    "coach.Coach": "config",
    "coach.Run": "path best",
}
# What is inside these depends on the data, or on the clock.
LEAVES = ("sets", "parameters", "settings", "loss", "fresh_loss", "strength", "tie_break")


def arguments_of(command):
    return importlib.import_module(f"coach.commands.{command.replace('-', '_')}").Arguments


def flags_of(kind):
    for field in dataclasses.fields(kind):
        if field.name != "settings" and "Suppress" not in str(field.type):
            is_positional = "Positional" in str(field.type)
            yield field.name.upper() if is_positional else f"--{field.name.replace('_', '-')}"


def signature(function):
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values()]
    text = str(whole.replace(parameters=bare, return_annotation=whole.empty))
    return re.sub(r"<function .*?>+ at \w+>", "...", text)


def choices(kind):
    if typing.get_origin(kind) is typing.Literal:
        return list(typing.get_args(kind))
    return [choice for inner in typing.get_args(kind) for choice in choices(inner)]


def settings(section, prefix=""):
    for name, field in section.model_fields.items():
        if hasattr(field.annotation, "model_fields"):
            yield from settings(field.annotation, f"{name}.")
        else:
            yield f"setting {prefix}{name} {'|'.join(choices(field.annotation))}".strip()


def keys_of(value, prefix=""):
    """Every key of some JSON, as in `players.name`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (keys_of(value[key], f"{prefix}{key}.") for key in value if key not in LEAVES)
    return {prefix + key for key in value}.union(*inner)


def promised_keys(kind):
    """Each question of a kind in `promised/json*.toml`, with the keys of its answer."""
    promised = {}
    for file in (PROMISED / "json.toml", *sorted(PROMISED.glob("json-*.toml"))):
        for question, keys in tomllib.loads(file.read_text()).get(kind, {}).items():
            promised.setdefault(question, set()).update(keys.split())
    return promised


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
        yield from (f"{name}.{key}" for key in PROMISED_ATTRIBUTES.get(name, "").split())


def surface():
    for package in map(importlib.import_module, ("games", "nets", "mcts", "arena", "coach")):
        for name in package.__all__:
            yield from members(f"{package.__name__}.{name}", getattr(package, name))
    for command in COMMANDS:
        yield f"command {command}: {' '.join(sorted(flags_of(arguments_of(command))))}"
    yield from settings(Config)
    for name, kind in {"train strength": Strength, "check failure": Failure}.items():
        yield f"json {name}: {' '.join(field.name for field in dataclasses.fields(kind))}"
    for rule in create_app(None, "localhost").url_map.iter_rules():
        yield f"route {' '.join(sorted(rule.methods - {'HEAD', 'OPTIONS'}))} {rule}"


def settings_page():
    return (
        "# Settings\n\nEach is a flag of `train`, such as `--search.sims 64`, and a line of a "
        "file for `--config`.\nA line that is commented out has a default that follows the game, "
        "the budget or the machine.\n[MuZero](muzero.md#its-defaults) and [games with secrets]"
        "(secrets.md#how-they-are-learned) change some of the others.\nA run's `config.toml` shows "
        "what was fixed at its start. What it decides as it goes stays commented out.\n\n"
        "<!-- Generated from the code by tests/test_promises.py. -->\n\n"
        f"```toml\n{to_toml(Config())}```\n"
    )


def parameters(line):
    """Of `f(a, b=1, *, c=2)`: those that can go by position, and all of them."""
    words = line.partition("(")[2].removesuffix(")").split(", ")
    words = list(filter(None, words))
    positional = words[: words.index("*")] if "*" in words else words
    return positional, set(words) - {"*"}


def keeps(line, promised):
    """Whether a line of today's surface offers all that a released line did."""
    if "(" in promised:
        (positional, every), (old_positional, old_every) = parameters(line), parameters(promised)
        return (
            line.partition("(")[0] == promised.partition("(")[0]
            and positional[: len(old_positional)] == old_positional
            and old_every <= every
            and all("=" in added for added in every - old_every)
        )
    words, old_words = (re.split(r"[ |]", text) for text in (line, promised))
    return words[:2] == old_words[:2] and set(old_words) <= set(words)


@pytest.mark.parametrize(
    ("line", "promised", "kept"),
    [
        ("f(a, b=1, c=2, *, d=3)", "f(a, b=1)", True),
        ("f(a, c=2, b=1)", "f(a, b=1)", False),
        ("f(a, *, b=1)", "f(a, b=1)", False),
        ("f(a, b=2)", "f(a, b=1)", False),
        ("f(a, b=1, *, c)", "f(a, b=1)", False),
        ("g(a)", "f(a)", False),
        ("setting rule a|b|c", "setting rule a|c", True),
        ("setting rule a|b", "setting rule a|c", False),
        ("command pit: --games", "command pit: --games --sims", False),
    ],
)
def test_only_an_addition_keeps_a_promise(line, promised, kept):
    assert keeps(line, promised) == kept


def test_all_of_the_released_surface_is_still_there():
    lines = list(surface())
    released = "".join(file.read_text() for file in PROMISED.glob("surface-*.txt")).splitlines()
    assert released
    assert [old for old in released if not any(keeps(line, old) for line in lines)] == []


def test_instances_have_their_promised_attributes(tmp_path):
    for each in (games.Layout(2, 3), Coach("tictactoe", out=tmp_path), Run(tmp_path)):
        kind = type(each)
        name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
        assert set(PROMISED_ATTRIBUTES[name].split()) <= set(vars(each))


def test_the_keys_of_each_command(cli, tmp_path, monkeypatch):
    shutil.copytree(PROMISED / "alphazero-1", "run")
    shutil.copytree(PROMISED / "muzero-1", "model")
    shutil.copy(PROMISED / "pig-1.game", tmp_path)
    (tmp_path / "p.csv").write_text("moves,best\na1,b2\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("a1\n"))
    promised = promised_keys("commands")
    for words, keys in promised.items():
        assert keys <= keys_of(cli(*words.split(), "--json").json), words


def test_the_keys_of_each_route():
    api = build_api(arguments_of("serve")(players=["rollout:4"], game="tictactoe"))
    client = create_app(api, "localhost").test_client()
    for question, keys in promised_keys("routes").items():
        method, route, *body = question.split(maxsplit=2)
        reply = client.open(route, method=method, json=json.loads(*body) if body else None)
        assert keys <= keys_of(reply.json), question


def test_the_keys_of_a_record(cli):
    assert cli("train", "tictactoe", "--iterations", 1, "--out", "run", *TINY).status == 0
    assert promised_keys("files")["metrics.jsonl"] <= keys_of(Run("run").metrics())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_opens_and_resumes(cli, stored):
    run = Run(shutil.copytree(stored, "run"))
    lines, game = run.metrics(), run.card()["game"]["spec"]
    keeps_games = run.card()["algorithm"] != "mmd"
    rows = [line["examples"] for line in lines if keeps_games]
    assert [len(Shard.read(path).table) for path in run.shards] == rows
    assert (cli("report", "run", "--seconds", 0).err, run.report_file.exists()) == ("", True)
    assert cli("pit", "run", run.checkpoints[0], "--games", 2, "--sims", 2).status == 0
    resumed = cli("train", game, "--out", "run", "--iterations", len(lines) + 1, "--threads", 1)
    complaints = [line for line in resumed.err.splitlines() if "another Python" not in line]
    assert (resumed.status, complaints) == (0, [])
    *earlier, last = run.metrics()
    assert earlier == lines
    assert (last["window"] > last["examples"]) == keeps_games


def test_a_stored_study_resumes_with_the_command_that_began_it(cli):
    shutil.copytree(PROMISED / "study-1", "study")
    words = "tune tictactoe --trials 3 --iterations 1 --games 4 --opponent random --out study"
    words += " --threads 1 --selfplay.examples 40 --selfplay.parallel-games 2 --search.sims 4"
    words += " --network.width 4 --network.depth 1 --network.backend float32"
    words += " --learner.batch-size 16 --gate.test none"
    resumed = cli(*words.split())
    assert resumed.status == 0 and re.findall(r"^trial (\d)", resumed.out, re.M) == ["2"]
    refused = cli(*words.split(), "--mmd.step", 2)
    assert "mmd.step is not given, and now it is 2.0" in refused.err


@pytest.mark.parametrize("file", sorted(PROMISED.glob("*.onnx")), ids=lambda path: path.name)
def test_a_stored_export_plays_as_its_run_does(cli, file):
    exported, run = (
        cli("analyse", player, "--moves", "a1 b2", "--sims", 0, "--json").json["moves"]
        for player in (file, file.with_suffix(""))
    )
    priors = [move["prior"] for move in run]
    assert [move["prior"] for move in exported] == pytest.approx(priors, abs=1e-5)
    assert max(priors) - min(priors) > 1e-3


def test_a_stored_game_is_read_to_its_end(cli):
    file = PROMISED / "pig-1.game"
    review = cli("review", "rollout:2", file, "--threads", 1, "--json").json
    written = re.findall(r"^\d+\. (\w+)", file.read_text(), re.M)
    assert [move["move"] for move in review["moves"]] == written
    assert review["moves"][-1]["outlook"] == [0, 1]


def test_the_settings_reference_is_the_codes():
    assert (HOME / "docs" / "settings.md").read_text(encoding="utf-8") == settings_page()


if __name__ == "__main__":
    (HOME / "docs" / "settings.md").write_text(settings_page(), encoding="utf-8")
