"""Sets of stored examples, runs that start from them, and the search over settings."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY

from coach import Coach, Config, Run
from coach.configfile import read_config
from coach.datasets import ExampleSet
from coach.examples import Examples
from coach.records import Progress
from coach.tuning import Tuner
from nets.checkpoint import Checkpoint


@pytest.fixture(autouse=True)
def no_closing_matches(monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])


def table(*paths):
    return Examples.join([shard.table for shard in ExampleSet(paths)])


def test_info_merge_and_split(cli, tiny_run):
    stored, whole = [path.read_bytes() for path in tiny_run.shards], table(tiny_run)
    info = cli("examples", "info", tiny_run.path, "--json").json
    assert info["examples"] == sum(line["examples"] for line in tiny_run.metrics())
    assert info["games"] == sum(line["games"]["count"] for line in tiny_run.metrics())
    assert info["repeated"] == len(whole) - len(np.unique(whole.observation, axis=0))
    assert info["stored_bytes"] == sum(map(len, stored))

    assert cli("examples", "split", tiny_run.path, "--out", "two", "--test-share", 0.3).status == 0
    train, test = table("two/train"), table("two/test")
    assert not set(train.game) & set(test.game) and 0.15 < len(test) / len(whole) < 0.45
    assert cli("examples", "merge", "two/test", "two/train", "--out", "one").status == 0
    games = {game.game[0]: game.policy.tobytes() for game in table("one").games()}
    assert games == {game.game[0]: game.policy.tobytes() for game in whole.games()}
    assert stored == [path.read_bytes() for path in tiny_run.shards]


def test_binarize_and_export(cli, tiny_run):
    cli("examples", "binarize", tiny_run.path, "--out", "hard")
    for source, name in ((tiny_run.path, "soft.npz"), ("hard", "hard.npz")):
        assert cli("examples", "export", source, "--out", name).status == 0
    soft, hard, whole = np.load("soft.npz"), np.load("hard.npz"), table(tiny_run)
    assert np.array_equal(hard["policy"], np.eye(9)[soft["policy"].argmax(1)])
    assert np.array_equal(soft["legal"], soft["observation"][:, :2].sum(1).reshape(-1, 9) == 0)
    assert np.array_equal(soft["policy"][soft["legal"]], whole.policy)
    assert np.array_equal(soft["value_target"], whole.value_target)


def test_sets_that_do_not_go_together_are_refused(cli, tiny_run, tmp_path):
    cli("train", "othello:size=4", "--iterations", 1, "--collect-only", "--out", "other", *TINY)
    assert Run("other").metrics()[0]["updates"] == 0
    run = tiny_run.path
    for words, message in [
        (["examples", "merge", run, "other", "--out", "new"], "game othello:size=4, not tictactoe"),
        (["examples", "merge", run, "--out", "other"], "exists already"),
        (["examples", "info", "nowhere"], "no file or folder"),
        (["train", "tictactoe", "--examples", "other"], "game othello:size=4, not tictactoe"),
        (["train", "tictactoe", "--examples", run, "--algorithm", "muzero"], "for alphazero"),
        (["train", "tictactoe", "--init", "other"], "game othello:size=4, not tictactoe"),
        (["train", "tictactoe", "--init", run, "--network.width", 4], "does not fit"),
        (["tune", "tictactoe", "--range", "search.simz=1:9"], "Did you mean search.sims?"),
        (["tune", "tictactoe", "--range", "search.sims=9:1"], "LOW:HIGH"),
        (["tune", "tictactoe", "--range", "learner.optimiser=adam,eve"], "'eve'"),
        (["tune", "tictactoe", "--grid"], "values of learner.learning_rate listed"),
        (["tune", "tictactoe", "--jobs", 0], "--jobs must be from 1"),
        (["tune", "tictactoe", "--ray", "no-port"], "HOST:PORT"),
        (["tune", "tictactoe", "--opponent", "nobody"], "no file or player"),
    ]:
        result = cli(*words)
        assert (result.status, message in result.err) == (2, True), result.err
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_a_larger_network_is_first_fitted_on_examples(cli):
    collect = ["--iterations", 1, "--collect-only", *TINY, "--selfplay.examples", 3000]
    cli("train", "tictactoe", "--out", "many", *collect)
    cli("examples", "split", "many", "--out", "two", "--test-share", 0.3)
    sets = ["--examples", "two/train", "--test-examples", "two/test", "--learner.epochs", 5]
    words = ["train", "tictactoe", "--iterations", 2, "--out", "run", *TINY, "--network.width", 24]
    assert "value loss on the test set" in cli(*words, *sets).out
    fit, after = Run("run").metrics()
    assert (fit["games"], fit["examples"]) == (None, 0) and fit["gate"]["games"] > 0
    assert fit["fresh_loss"]["value"] < 0.8 * np.square(table("two/test").value_target).mean()
    assert after["examples"] == len(table("run/examples"))
    assert "test set" not in cli(*words, *sets, "--iterations", 3).out  # it only resumes
    assert cli("report", "run", "--seconds", 0).status == 0


def test_an_interrupted_fit_starts_again_and_a_split_set_still_gets_a_test(cli, tiny_run):
    cli(
        "train",
        "tictactoe",
        "--iterations",
        1,
        "--collect-only",
        "--out",
        "many",
        *TINY,
        "--selfplay.examples",
        2000,
    )
    cli("examples", "split", "many", "--out", "two")
    config = Config.parse(read_config(tiny_run.config_file), {"iterations": 1})
    observers = [lambda record: isinstance(record, Progress) and coach.stop()]
    coach = Coach("tictactoe", config, "run", examples=["two/train"], observers=observers)
    assert not coach.learn().metrics()
    [fit] = Coach("tictactoe", config, "run", examples=["two/train"]).learn().metrics()
    assert fit["updates"] > 100 and fit["fresh_loss"]


def test_given_weights_must_pass_the_gate_too(cli, tiny_run):
    for name, weights in (("good", tiny_run.best), ("blank", tiny_run.checkpoints[0])):
        flags = ["--gate.test", "none"] * (name == "good")
        cli("train", "tictactoe", "--init", weights, "--iterations", 1, "--out", name, *flags)
    assert [Run(name).metrics()[0]["accepted"] for name in ("good", "blank")] == [True, False]
    given, taken = (Checkpoint.load(run.best).weights for run in (tiny_run, Run("good")))
    assert all(torch.equal(given[name], taken[name]) for name in given)


def test_a_study_survives_an_interruption_and_a_failure_and_its_result_trains(cli, monkeypatch):
    ranges = ["--range", "search.sims=2:8", "--range", "learner.optimiser"]
    words = ["tune", "tictactoe", *ranges, "--trials", 3, "--iterations", 1, "--games", 8, *TINY]
    words += ["--opponent", "random", "--out", "study"]
    real, calls = Tuner._score, []

    def score(self, folder, games):
        calls.append(folder.name)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return 1 / 0 if folder.name == "0002" else real(self, folder, games)

    monkeypatch.setattr(Tuner, "_score", score)
    assert cli(*words).status == 130
    result = cli(*words, "--json")
    assert calls == ["0000", "0001", "0001", "0002"] and "trial 2: failed (Zero" in result.err
    assert "would not compare" in cli(*words, "--games", 10).err
    shutil.rmtree("study/trials")
    assert cli("train", "tictactoe", "--config", "study/config.toml", "--iterations", 1).status == 0
    used, best = read_config(Run("runs/tictactoe").config_file), result.json["settings"]
    assert [used["search"]["sims"], used["learner"]["optimiser"]] == [*best.values()]


def test_a_hopeless_trial_is_pruned(cli, monkeypatch):
    monkeypatch.setattr(Tuner, "_score", lambda self, folder, games: -int(folder.name))
    out = "My%20Study #1"  # which is no URL
    words = ["tune", "tictactoe", "--trials", 4, "--iterations", 2, "--out", out, *TINY]
    assert "trial 3: pruned" in cli(*words, "--network.backend", "torch").out
    assert [len(Run(f"{out}/trials/000{n}").metrics()) for n in (2, 3)] == [2, 1]
    assert [path.name for path in Path().iterdir()] == [out] and Path(out, "study.db").exists()


def test_a_grid_is_tried_once_over_resumes_and_side_by_side(cli, monkeypatch):
    monkeypatch.setattr("coach.commands.tune.usable_cores", lambda: 2)
    ranges = ["--range", "search.gumbel-moves=2:3", "--range", "search.solver"]
    words = ["tune", "tictactoe", *ranges, "--grid", "--iterations", 1, "--games", 2, *TINY]
    words += ["--opponent", "random", "--out", "study", "--network.backend", "torch"]
    assert cli(*words, "--trials", 1).status == 0
    result = cli(*words, "--jobs", 2)
    assert result.status == 0 and "failed" not in result.out
    tried = [read_config(file)["search"] for file in Path("study/trials").glob("*/config.toml")]
    points = sorted((each["gumbel_moves"], each["solver"]) for each in tried)
    assert points == [(2, False), (2, True), (3, False), (3, True)]
    assert not read_config(Path("study/config.toml")).keys() & {"iterations", "threads"}
