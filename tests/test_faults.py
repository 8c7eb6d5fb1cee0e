"""Nothing is lost: failed writes, kills, damaged files, and the limits."""

import errno
import itertools
import json
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import TINY
from toys import Wide, interpreted

import arena
import games
from arena.gate import Verdict
from arena.players import SearchPlayer, tasks_at_once
from arena.workers import pool_size
from coach import Coach, Config, Run
from coach.configfile import read_config
from coach.examples import Shard
from coach.learner import Learner
from coach.positions import position_after, read_positions
from coach.records import Iteration
from coach.report import advice, charts, findings
from coach.report.closing import close
from coach.report.rundata import RunData
from coach.store import Store
from coach.temperatures import Temperatures
from coach.tuning import Range
from games import InputError
from games.errors import command_line
from games.specs import parse_parameters
from games.textfiles import read_text
from games.watchdog import Stop, machine_bytes, stopping_on_signals, usable_cores
from mcts import SearchSettings
from mcts.search import LARGE_TREE
from nets.checkpoint import Checkpoint, load_tensors
from nets.files import set_aside, write_whole
from nets.runtime import MuZeroEvaluator

MAIN = Path(__file__).parent.parent / "main.py"
PIECES = [*"019.,:=%[](){}\"'-\\ \n\t\0é", "1e999", "nan", "9" * 5000, "[" * 2000]
SMALL = {
    "threads": 1,
    "search": {"sims": 2},
    "network": {"width": 4, "depth": 0, "backend": "torch"},
    "selfplay": {"examples": 20, "parallel_games": 2},
    "learner": {"batch_size": 32, "optimiser": "adam"},
    "gate": {"test": "none"},
}


@pytest.fixture(autouse=True)
def no_closing_matches(monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])


@pytest.fixture
def run(tiny_run, tmp_path):
    return Run(shutil.copytree(tiny_run.path, tmp_path / "run"))


def resume(cli, iterations=3):
    return cli("train", "tictactoe", "--out", "run", "--iterations", iterations, "--threads", 1)


def assert_whole(run):
    lines = run.metrics()
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    for path in [*run.checkpoints, *run.path.glob("best.pt")]:
        Checkpoint.load(path)
    for path in run.path.glob("learner.pt"):
        load_tensors(path, "learner")
    assert sum(len(Shard.read(path).table) for path in run.shards) >= sum(
        line["examples"] for line in lines
    )


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_each_write_fails_in_turn(algorithm, tmp_path, monkeypatch):
    rules, real = games.load("tictactoe"), os.replace
    monkeypatch.setattr("coach.preflight._check_rules", lambda rules: None)
    for doomed in itertools.count():
        writes, out, told = itertools.count(), tmp_path / str(doomed), []

        def rename(source, target, doomed=doomed, writes=writes):
            if next(writes) == doomed:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(source, target)

        def train(iterations, out=out, told=told):
            config = Config(iterations=iterations, algorithm=algorithm, **SMALL)
            return Coach(rules, config, out, observers=[told.append]).learn()

        monkeypatch.setattr(os, "replace", rename)
        try:
            train(2)
        except OSError:
            assert_whole(run := Run(out))
        else:
            break
        assert len(run.metrics()) == sum(isinstance(record, Iteration) for record in told)
        assert_whole(train(2))
        assert Checkpoint.load(run.best).iteration == len(run.metrics()) == 2
        assert sum(line["examples"] for line in run.metrics()) == sum(
            len(Shard.read(path).table) for path in run.shards
        )
    assert doomed >= 14  # four files at the start, and five in each iteration


def test_a_full_disk_or_a_read_only_folder_ends_with_a_message(cli, run, monkeypatch):
    before = {path: path.read_bytes() for path in run.path.rglob("*.*")}
    for number, words in ((errno.ENOSPC, "No space left"), (errno.EROFS, "Read-only")):

        def refuse(handle, number=number):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr(os, "fsync", refuse)
        result = resume(cli)
        assert result.status == 1 and "Traceback" not in result.err
        assert f"run.json: {words}" in result.err
        assert before == {path: path.read_bytes() for path in run.path.rglob("*.*")}


@pytest.mark.skipif(sys.platform == "win32", reason="it has neither signal")
@pytest.mark.parametrize("signals", [["SIGKILL"], ["SIGTERM"], ["SIGINT", "SIGINT"], []], ids=str)
def test_a_run_without_a_terminal_resumes_after_a_signal(cli, run, signals):
    command = [sys.executable, MAIN, "train", "tictactoe", "--out", "run", "--iterations", "999"]
    shards = [path.read_bytes() for path in run.shards]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *TINY], **pipes) as process:
        assert any("iteration  3" in line for line in process.stdout)
        assert "Another run" in resume(cli).err
        for name in signals:
            process.send_signal(getattr(signal, name))
        if signals:
            process.communicate()
        # With no signal, leaving this block closes the pipe, as `| head` does.
    assert process.returncode == (-9 if signals == ["SIGKILL"] else 130)
    assert resume(cli, wanted := len(run.metrics()) + 1).status == 0
    assert_whole(run)
    assert len(run.metrics()) == wanted >= 4
    assert shards == [path.read_bytes() for path in run.shards[: len(shards)]]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGHUP")
@pytest.mark.parametrize("nohup", [False, True])
def test_a_hangup_stops_gently_unless_it_is_ignored(nohup):
    stop = threading.Event()
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    saved = False
    with suppress(KeyboardInterrupt), stopping_on_signals(stop):
        signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGHUP)
        saved = True
    signal.signal(signal.SIGHUP, earlier)
    assert saved and stop.is_set() != nohup


@pytest.mark.skipif(sys.platform == "win32", reason="it lets nobody rename a folder in use")
def test_a_renamed_run_stops_and_resumes_in_its_new_place(cli, run):
    def rename(record):
        if isinstance(record, Iteration):
            run.path.rename("moved")

    with pytest.raises(OSError, match="folder was moved"):
        Coach("tictactoe", Config(iterations=9), run.path, observers=[rename]).learn()
    assert not run.path.exists() and len(Run("moved").metrics()) == 3
    Path("moved").rename(run.path)
    assert resume(cli, 4).status == 0
    assert_whole(run)


@pytest.mark.skipif(sys.platform == "win32", reason="it lets nobody rename a folder in use")
def test_a_run_that_is_renamed_during_its_closing_matches_stays_in_one_piece(
    run, monkeypatch, caplog
):
    def rename(run, *args):
        run.path.rename(run.path.with_name("moved"))

    monkeypatch.setattr("coach.report.measuring._matches", rename)
    assert close(run, games.load("tictactoe"), None, 1, Stop()) == []
    assert "folder was moved" in caplog.text and not run.path.exists()


def test_a_file_that_is_held_for_a_moment_is_still_replaced_or_set_aside(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 2, os.replace

    def held(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr("os.replace", held)
    monkeypatch.setattr("nets.files.PAUSES", [0, 0])
    write_whole(tmp_path / "best.pt", b"new")
    assert (tmp_path / "best.pt").read_bytes() == b"new" and not refusals
    refusals.append(PermissionError(errno.EACCES, "in use"))
    assert set_aside(tmp_path / "best.pt", "damaged").read_bytes() == b"new" and not refusals


def test_commands_are_quoted_for_windows(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    line = command_line("train", "hex:size=7,swap=true", "--out", r"runs\my run", r"C:\net.py")
    assert line == r'train "hex:size=7,swap=true" --out "runs\my run" C:\net.py'


def test_a_containers_limits_count(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for quota, cores in [(None, 64), (2.0, 2), (0.25, 1), (100.0, 64)]:
        monkeypatch.setattr("proclimits.get_cpu_limit", lambda quota=quota: quota)
        assert usable_cores() == cores
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: SimpleNamespace(limit=2**20))
    assert machine_bytes() == 2**20


def test_a_count_beyond_reason_or_a_lack_of_memory_is_one_message(cli, monkeypatch):
    result = cli("pit", "random", "random", "--game", "tictactoe", "--games", "9" * 400)
    assert (result.status, result.err) == (2, "error: --games must be at most 100,000,000.\n")
    for allocate in (lambda *_: np.empty(2**60, np.int8), lambda *_: torch.empty(2**58)):
        monkeypatch.setattr("coach.commands.check.check", allocate)
        result = cli("check", "tictactoe")
        assert result.status == 1 and result.err.startswith("error: Out of memory")


def test_a_damaged_shard_or_learner_is_named_set_aside_and_skipped(cli, run):
    shard, learner = run.shards[-1], run.path / "learner.pt"
    for path in (shard, learner):
        path.write_bytes(path.read_bytes()[:-40])
    result = resume(cli)
    assert result.status == 0 and shard.name in result.err and "learner.pt" in result.err
    assert len(list(run.path.rglob("*.damaged"))) == 2
    assert [path.name[:6] for path in run.shards] == ["000001", "000003"]
    assert run.metrics()[-1]["examples"] == len(Shard.read(run.shards[-1]).table)


@pytest.mark.parametrize(
    ("names", "good"),
    [(["best.pt"], "0002.pt"), (["best.pt", "checkpoints/0002.pt"], "0001.pt")],
)
def test_a_damaged_champion_is_refused_with_a_pointer(cli, run, names, good):
    for name in names:
        (run.path / name).write_bytes(b"")
    for result in (resume(cli), cli("pit", "run", "random")):
        assert (
            result.status == 2 and f"last good one is {Path('run/checkpoints', good)}" in result.err
        )
    assert run.best.read_bytes() == b""
    for name in names:
        (run.path / name).unlink()
    result = resume(cli, 2)
    assert result.status == 0 and ("stands in" in result.err) == (good != "0002.pt")
    assert Checkpoint.load(run.best).iteration == int(good[:4])


@pytest.mark.parametrize(
    ("kept", "message"), [(slice(0), "has lost records"), (slice(1, 2), "has lost iteration 1")]
)
def test_a_run_that_lost_records_does_not_start_again_from_one(cli, run, kept, message):
    run.metrics_file.write_text("".join(run.metrics_file.read_text().splitlines(True)[kept]))
    before = {path: path.read_bytes() for path in run.path.rglob("*.*")}
    result = resume(cli)
    assert result.status == 2 and message in result.err
    assert before == {path: path.read_bytes() for path in run.path.rglob("*.*")}


def test_a_resume_keeps_what_it_displaces(cli, run):
    champion, stranger = run.best.read_bytes(), MAIN.parent / "tests/promised/alphazero-1"
    (own := run.path / "notes.partial").write_text("a user's own")
    shutil.copy(stranger / "checkpoints/0001.pt", run.best)
    assert "kept as best.pt.replaced" in resume(cli, 2).err
    assert (run.path / "best.pt.replaced").read_bytes() == (
        stranger / "checkpoints/0001.pt"
    ).read_bytes()
    assert run.best.read_bytes() == champion and own.exists()
    replace(Checkpoint.load(run.best), iteration=99).save(run.best)
    assert "kept as best.pt.2.replaced" in resume(cli, 2).err
    shutil.copy(run.checkpoints[0], run.checkpoints[2])
    assert resume(cli, 2).status == 0
    assert run.best.read_bytes() == run.checkpoints[2].read_bytes() == champion
    run.metrics_file.write_text(run.metrics_file.read_text().splitlines()[0])
    assert "set aside as 0002.pt.unrecorded" in resume(cli, 1).err
    assert (run.path / "checkpoints/0002.pt.unrecorded").read_bytes() == champion


def test_a_resume_without_its_settings_says_so(cli):
    shutil.copytree(MAIN.parent / "tests/promised/alphazero-1", "run")
    Run("run").config_file.write_text("")
    result = resume(cli, 2)
    assert result.status == 0 and "config.toml is missing or empty" in result.err


def test_a_runaway_learner_is_not_promoted_and_does_not_block_a_resume(cli, run):
    champion, words = run.best.read_bytes(), "train tictactoe --out run --threads 1 --iterations 3"
    result = cli(*words.split(), "--learner.learning-rate", 1000)
    assert result.status == 1 and "--learner.learning-rate" in result.err
    assert run.best.read_bytes() == champion
    assert cli(*words.split(), "--learner.learning-rate", 0.001).status == 0
    assert run.metrics()[-1]["loss"]["policy"] < 3


def test_a_set_of_examples_skips_a_damaged_shard_and_leaves_it(cli, run):
    run.shards[0].write_bytes(b"")
    result = cli("examples", "info", "run", "--json")
    assert result.json["examples"] == run.metrics()[1]["examples"]
    assert run.shards[0].name in result.err and len(run.shards) == 2
    assert cli("examples", "info", run.shards[0]).status == 2


def test_a_run_that_lost_every_checkpoint_gets_no_fresh_weights(cli, run):
    shutil.rmtree(run.path / "checkpoints")
    run.best.unlink()
    result = resume(cli)
    assert result.status == 2 and "--examples run" in result.err and not run.best.exists()


def test_weights_that_the_last_update_ruins_are_neither_promoted_nor_resumed(cli, run, monkeypatch):
    def fit(self, schedule, rng, real=Learner.fit):
        return real(self, [next(schedule)], rng)

    def descend(self, *args, real=Learner._descend):
        real(self, *args)
        next(self.network.parameters()).data.fill_(np.nan)

    champion = run.best.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "fit", fit)
        patch.setattr(Learner, "_descend", descend)
        result = resume(cli)
    assert result.status == 1 and "--learner.learning-rate" in result.err
    assert run.best.read_bytes() == champion
    assert resume(cli).status == 0


def test_a_warm_start_whose_gate_was_interrupted_is_taken_again(tiny_run, tmp_path, monkeypatch):
    def interrupted(*args, **keywords):
        coach.stop()
        return Verdict(False, decided=False)

    config = Config(iterations=1, threads=1, gate={"test": "none"})
    coach = Coach("tictactoe", config, tmp_path, init=tiny_run.best)
    with monkeypatch.context() as patch:
        patch.setattr("coach.loop.gate", interrupted)
        assert coach.learn().metrics() == []
    given, taken = (Checkpoint.load(path).weights for path in (tiny_run.best, coach.learn().best))
    assert all(torch.equal(given[name], taken[name]) for name in given)


def test_five_rejections_in_a_row_get_a_diagnosis(cli, monkeypatch):
    monkeypatch.setattr("coach.loop.gate", lambda *args, **keywords: Verdict(False))
    result = cli("train", "tictactoe", "--iterations", 5, *TINY, "--network.backend", "torch")
    assert "5 rejections in a row" in result.err and "--search.sims" in result.err


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_what_is_held_stays_flat_once_the_window_is_full(algorithm, tmp_path, learners):
    held = []

    def weigh(record):  # all that the buffer can reach, whatever it counts itself
        if isinstance(record, Iteration):
            held.append(len(pickle.dumps(vars(learners[0].replay) | {"rules": None})))

    limits = {"replay": {"memory_mb": 0.008}, "reanalyse": {"pool_all": 10}}
    config = Config(iterations=60, algorithm=algorithm, **SMALL, **limits)
    Coach("tictactoe", config, tmp_path, observers=[weigh]).learn()
    assert max(held[35:]) < 1.25 * np.mean(held[10:35])


def test_what_cannot_fit_is_refused_at_once(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("coach.preflight.machine_bytes", lambda: 8 * 2**30)
    for flags, message in [
        (["--network.width", 4096, "--network.depth", 100], "Lower --network.width"),
        (["--learner.batch-size", 1_000_000], "Lower --learner.batch-size"),
        (["--replay.memory-mb", 1e6], "Lower --replay.memory-mb"),
        (["--selfplay.examples", 10**9], "Lower --selfplay.examples"),
        (["--search.sims", 10**7], "1000000"),
    ]:
        result = cli("train", "connect4", *flags)
        assert (result.status, message in result.err) == (2, True), result.err
    tiny_observations = cli("train", "pig", "--selfplay.examples", 10**9, "--minutes", 0.1)
    assert "Lower --selfplay.examples" in tiny_observations.err
    assert not list(tmp_path.iterdir())
    assert "Lower --search.cache-mb or --threads" in cli("bench", "connect4", "--threads", 1000).err
    with pytest.raises(InputError, match="2,000,000 actions, and the limit is 1,000,000"):
        interpreted(Wide(2_000_000))


def test_wide_trees_are_fewer_at_once_or_are_refused(monkeypatch):
    class AllLegal(Wide):
        def legal_moves(self, state):
            return np.arange(self.actions)

    monkeypatch.setattr("mcts.search.machine_bytes", lambda: 2**30)
    narrow, wide = interpreted(Wide(100)), interpreted(AllLegal(2000))
    assert pool_size(narrow, 640) == 128
    assert 1 < pool_size(wide, 640) < 2**29 / (640 * 2000 * 8)  # a move and a prior for each edge
    with pytest.raises(InputError, match=r"100,000 simulations needs about [\d.]+ GB"):
        arena.analyse(arena.load_player(wide, "rollout:100000"), wide.start())


def test_a_search_counts_its_states_and_a_models_imagined_moves(monkeypatch):
    monkeypatch.setattr("mcts.search.machine_bytes", lambda: 2**20)
    go = games.load("go:size=9")
    late = go.play_randomly(go.start(), np.random.default_rng(0), 60)
    assert 50_000 * len(late.moves) < LARGE_TREE
    with pytest.raises(InputError, match="50,000 simulations needs about"):
        arena.analyse(arena.load_player(go, "rollout:50000"), late)

    wide, model = interpreted(Wide(100_000)), MuZeroEvaluator(print, print)
    assert tasks_at_once([SearchPlayer("rules", wide, None, SearchSettings(), 32)]) == 128
    imagining = SearchPlayer("model", wide, model, SearchSettings(), 32)
    assert tasks_at_once([imagining]) < 2**29 / (32 * 100_000 * 8)


def test_a_shard_is_refused_if_too_large_too_new_or_pickled(run, monkeypatch, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    np.savez(tmp_path / "pickled.npz", header=np.array([Maker()]))
    with pytest.raises(InputError, match="damaged"):
        Shard.unpack(zlib.compress((tmp_path / "pickled.npz").read_bytes()))
    assert not (tmp_path / "made").exists()
    with monkeypatch.context() as patch:
        shard = Shard.read(run.shards[0])
        patch.setattr("coach.examples.VERSION", 99)
        newer = shard.pack()
    with pytest.raises(InputError, match="format version 99"):
        Shard.unpack(newer)
    monkeypatch.setattr("coach.examples.MOST_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        Shard.read(run.shards[0])


def mutations(data, count, pieces):
    rng = random.Random(0)
    for _ in range(count):
        start, length = rng.randrange(len(data)), rng.choice([0, 1, 1, 4, len(data)])
        yield (
            data[:start]
            + data[:0].join(rng.choices(pieces, k=rng.randrange(3)))
            + data[start + length :]
        )


def test_a_changed_binary_file_is_read_rightly_or_refused(run):
    def weights(path):
        return [torch.Tensor.tolist(each) for each in Checkpoint.load(path).weights.values()]

    def columns(path):
        return [column.tolist() for column in Shard.read(path).table.columns().values()]

    for path, read in (
        (run.checkpoints[1].rename(run.path.parent / "a.pt"), weights),
        (run.shards[0], columns),
    ):
        right, refused = read(path), 0
        for data in mutations(path.read_bytes(), 150, [bytes([n]) for n in range(256)]):
            path.write_bytes(data)
            try:
                assert read(path) == right
            except InputError:
                refused += 1
        assert refused > 75


def test_a_changed_text_is_read_or_refused_cleanly(tmp_path):
    rules, file = games.load("connect4"), tmp_path / "file"

    def stored(path, read):
        return lambda text: (path.write_text(text, errors="replace"), read())

    readers = {
        "size=7,swap=true,name='a,b'": parse_parameters,
        "4 4,3 12": lambda text: position_after(rules, text),
        "search.sims=8:64:log": Range.parse,
        "1,50%:0.5,900:0": lambda text: Config.parse({"selfplay": {"temperature_schedule": text}}),
        "seed = 3\n[search]\nsims = 9\n": stored(file, lambda: read_config(file)),
        'moves,best\n"4 4",3\n12,4 5\n': stored(file, lambda: read_positions(rules, file)),
    }
    for sample, read in readers.items():
        read(sample)
        refused = 0
        for text in mutations(sample, 200, PIECES):
            try:
                read(text)
            except InputError:
                refused += 1
        assert 0 < refused < 200
    assert Temperatures("1,50%:0.5,900:0").at(0.6, 899) == 0.5


def test_a_changed_settings_file_is_never_misread(tmp_path):
    """Whatever is accepted holds each setting whose statement is whole, and invents none."""
    file, wanted = tmp_path / "file", {"minutes": 3, "seed": 4, "threads": 5}
    text = "".join(f"{name} = {value}\n" for name, value in wanted.items())
    accepted = 0
    for joint in itertools.product(["\n", "; ", ";", ", ", " ", "\t", ";\n", "\r"], repeat=2):
        file.write_text("{}".join(text.splitlines()).format(*joint))
        with suppress(InputError):
            assert read_config(file) == wanted, joint
            accepted += 1
    assert accepted == 9
    for changed in mutations(text, 300, PIECES):
        file.write_text(changed, errors="replace")
        with suppress(InputError):
            found = read_config(file)
            for name, value in wanted.items():
                if f"{name} = {value}" in changed.splitlines():
                    assert found[name] == value, changed
            assert all(name in changed for name in found), changed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minutes = 3; seed = 4", "line 1: a semicolon starts a comment, so 'seed = 4'"),
        ("\nminutes = 3 ; Sede=4; why", "line 2: a semicolon"),
        ("minutes = 3; [search]\nsims = 4", "line 1: a semicolon"),
        ("seed = 1\n\n[search]\nsims = 4\nsimms = 5\nnoise = 1", "line 5: There is no setting"),
        ("[gate]\ngames = 4\nsims = -1\n[search]\nsims = 4\n", "line 3: gate.sims should be"),
        ("My run\nseed = 'one'", "line 2: seed should be"),
        ("seed = 1\n[serch]\nsims = 4", "line 2: There is no setting serch"),
    ],
)
def test_a_mistake_in_the_settings_names_its_line(tmp_path, text, message):
    (file := tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(file)


@pytest.mark.parametrize(
    "text",
    [
        "seed = 4 ; was 3",
        "seed = 4 ; 0 = the default",
        "; seed = 3\nseed = 4",
        "seed = 4 # not; seed = 3",
        "seed = 4; [see notes]",
    ],
)
def test_a_comment_after_a_semicolon_stays_a_comment(tmp_path, text):
    (file := tmp_path / "a.toml").write_text(text)
    assert read_config(file) == {"seed": 4}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", "é", "™", "moves,best\ngröße €,½\n"])
def test_text_is_read_however_it_was_saved(tmp_path, text, encoding):
    (file := tmp_path / "a.txt").write_text(text, encoding=encoding)
    assert read_text(file) == text


def test_settings_are_read_in_any_case_and_as_their_flags_are_spelled(tmp_path):
    text = "My settings\r\nAlgorithm = 'MuZero';\r\n\r\n; a remark\r\n"
    text += "[SEARCH]\r\n\tmatch-rule = 'PUCT'\r\nSolver = False ; why\r\n"
    (file := tmp_path / "mes réglages.toml").write_text(text, encoding="utf-8-sig")
    wanted = {"algorithm": "muzero", "search": {"match_rule": "puct", "solver": False}}
    assert read_config(file) == wanted
    for text, message in {
        "[learner]\nlearning-rate = 1E-3\nLearning_Rate = 2e-3\n": "line 3",
        "\nminutes 3\nseed = 1\n": "line 2",
        "--search.sims 3\nseed = 1\n": "line 1",
        "[search]\nsims = true\n": "sims cannot be true",
        "[search]\nseed = 3\n": "above the first section",
    }.items():
        file.write_text(text)
        with pytest.raises(InputError, match=message):
            read_config(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('moves,best,set\n1,2,a\n4,3,"open\n5,2,x\n', "line 3: It opens a quote"),
        ('moves,best,set\n4,3,"a\n5,2,x\n6,1,"b\n', "line 2: It opens a quote"),
        ("moves,best,\n4,4,3\n", "line 2: It has more cells"),
        (
            "moves,best\n4444444,3\n",
            'In 4444444: 4 is not a legal move after the moves "4 4 4 4 4 4"',
        ),
    ],
)
def test_a_position_file_is_never_misread_in_silence(tmp_path, text, message):
    (file := tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_positions(games.load("connect4"), file)


def test_moves_without_spaces_are_read_wherever_only_one_reading_is_legal():
    rules = games.load("gomoku:size=15")
    assert rules.history(position_after(rules, "a10B2a1")) == ["a10", "b2", "a1"]


def with_one_value_wrong(text, count):
    """Valid JSON lines, in which one key is gone or one value is of another kind."""
    rng = random.Random(0)
    for _ in range(count):
        holder = lines = [
            json.loads(line) for line in text.replace("\n ", "").replace("\n}", "}").splitlines()
        ]
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or rng.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = rng.choice([None, "text", [], {}, 0.5])
        if isinstance(holder, dict) and rng.random() < 0.3:
            del holder[key]
        yield "\n".join(map(json.dumps, lines))


@pytest.mark.parametrize(
    "name", ["run.json", "metrics.jsonl", "ratings.json", "sample.json", "closing.json"]
)
def test_a_changed_record_is_used_or_refused_cleanly(name, tmp_path, caplog):
    run = Run(shutil.copytree(MAIN.parent / "tests/promised/alphazero-1", tmp_path / "run"))
    rules, path, refused = games.load("tictactoe"), run.path / name, 0
    whole = path.read_text()
    for text in [*mutations(whole, 40, PIECES), *with_one_value_wrong(whole, 80)]:
        path.write_text(text, errors="replace")
        caplog.clear()
        try:
            Store(run.path, rules)
            story = RunData(run, "run")
            charts.sections([story]), findings.figures(story), advice.advice(story)
            round(story.closing.get("measuring", 0))
            refused += "leaves it out" in caplog.text
        except InputError:
            refused += 1
    assert 20 < refused < 120
