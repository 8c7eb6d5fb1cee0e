"""Whole runs: the folder, resuming, stopping, failing, and really learning."""

import shutil
import signal
import threading

import numpy as np
import pytest
import torch
from conftest import TINY
from toys import Payday, Table, interpreted, solve

import arena
import games
from arena.analysis import choose_moves
from arena.gate import Verdict
from coach import Coach, Config, Run
from coach.configfile import read_config
from coach.examples import Shard
from coach.records import Finished, Iteration, Progress
from games import InputError
from nets.checkpoint import Checkpoint

SMALL = {
    "threads": 1,
    "search": {"sims": 8},
    "network": {"width": 8, "depth": 1, "backend": "float32"},
    "selfplay": {"examples": 100},
    "learner": {"batch_size": 32},
    "gate": {"games": 4},
}


@pytest.fixture(autouse=True)
def no_closing_matches(monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])


def train(out, game="tictactoe", observers=(), **settings):
    return Coach(game, Config.parse(SMALL, settings), out, observers=observers).learn()


def same_weights(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def learner_of(run):
    return torch.load(run.path / "learner.pt", weights_only=True)


def stored_examples(run):
    return sum(len(Shard.read(shard).table) for shard in run.shards)


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "zerocoach-worker"]


@pytest.fixture
def rejecting(monkeypatch):
    monkeypatch.setattr("coach.loop.gate", lambda *args, **keywords: Verdict(False))


def test_a_record_has_the_share_of_distinct_positions_in_its_shard(tiny_run):
    seen = Shard.read(tiny_run.shards[0]).table.observation
    share = tiny_run.metrics()[0]["games"]["distinct_share"]
    assert share == len(np.unique(seen, axis=0)) / len(seen) < 1


def test_the_run_folder(tiny_run):
    assert [path.name for path in tiny_run.checkpoints] == ["0000.pt", "0001.pt", "0002.pt"]
    assert Checkpoint.load(tiny_run.best).iteration == 2
    lines = tiny_run.metrics()
    assert [(m["version"], m["iteration"], m["accepted"]) for m in lines] == [(1, 1, 1), (1, 2, 1)]
    assert sum(line["examples"] for line in lines) <= stored_examples(tiny_run)
    assert Config.parse(read_config(tiny_run.config_file)).search.sims == 8
    text = tiny_run.config_file.read_text()
    assert all(f"{name.split('.')[-1]} =" in text for name in Config.names())


def test_the_same_seed_gives_the_same_run(tmp_path):
    settings = {"iterations": 2, "network": {"backend": "auto"}, "gate": {"test": "none"}}
    runs = [
        train(tmp_path / str(n), "pig", seed=seed, **settings) for n, seed in enumerate((1, 1, 2))
    ]
    shards = [[Shard.read(shard).table.policy.tobytes() for shard in run.shards] for run in runs]
    assert shards[0] == shards[1] != shards[2]
    assert same_weights(learner_of(runs[0])["weights"], learner_of(runs[1])["weights"])


def test_a_resume_goes_on_with_its_settings_and_rewrites_nothing(tmp_path):
    run = train(tmp_path, iterations=1, seed=5)
    shard, steps = run.shards[0].read_bytes(), learner_of(run)["updates"]
    coach = Coach(
        "tictactoe", Config(iterations=3, threads=1, learner={"batch_size": 16}), tmp_path
    )
    coach.learn()
    assert (coach.config.seed, coach.config.search.sims, coach.config.learner.batch_size) == (
        5,
        8,
        16,
    )
    assert [line["iteration"] for line in run.metrics()] == [1, 2, 3]
    assert learner_of(run)["updates"] == steps + sum(line["updates"] for line in run.metrics()[1:])
    assert run.shards[0].read_bytes() == shard
    with pytest.raises(InputError, match="started with seed 5"):
        train(tmp_path, iterations=4, seed=6)
    with pytest.raises(InputError, match="is for the game tictactoe, not connect4"):
        train(tmp_path, "connect4", iterations=4)


def test_a_new_architecture_is_first_trained_on_the_window(tmp_path, rejecting):
    train(tmp_path, iterations=1, learner={"reuse": 1})
    run = train(tmp_path, iterations=2, learner={"reuse": 1}, network={"width": 12})
    first, second = run.metrics()
    assert second["updates"] * 32 >= first["window"] + second["examples"]
    assert Checkpoint.load(run.best).architecture.width == 8  # it has not beaten the champion


def test_a_rejected_learner_keeps_its_weights_and_optimiser(tmp_path, rejecting):
    run = train(tmp_path, iterations=9, gate={"patience": 2})
    state = learner_of(run)
    assert [line["accepted"] for line in run.metrics()] == [False, False]
    assert [path.name for path in run.checkpoints] == ["0000.pt"]
    assert Checkpoint.load(run.best).iteration == 0
    assert not same_weights(state["weights"], Checkpoint.load(run.best).weights)
    assert state["optimisers"][-1][0]["step"] == sum(line["updates"] for line in run.metrics())


@pytest.mark.parametrize(("verdicts", "noisy"), [("+-+++--", "nnnnn.."), ("+--", "nn.")])
def test_the_gate_has_noise_until_the_fourth_promotion(tmp_path, monkeypatch, verdicts, noisy):
    seen = []

    def gate(candidate, champion, *args, **keywords):
        start, rng = candidate.rules.start(), np.random.default_rng(0)
        [explores] = {player.request(start, rng).explore for player in (candidate, champion)}
        seen.append("n" if explores else ".")
        return Verdict(verdicts[len(seen) - 1] == "+")

    monkeypatch.setattr("coach.loop.gate", gate)
    train(tmp_path, iterations=len(verdicts), network={"backend": "torch"})
    assert "".join(seen) == noisy


def test_dropout_follows_the_runs_seed_and_not_the_callers(tmp_path):
    weights = []
    for seed in (1, 2):
        torch.manual_seed(seed)
        weights.append(learner_of(train(tmp_path / str(seed), iterations=1))["weights"])
    assert same_weights(*weights)


def test_rolling_back_restores_the_champion(tmp_path, rejecting):
    run = train(tmp_path, iterations=1, gate={"roll_back": True})
    assert same_weights(learner_of(run)["weights"], Checkpoint.load(run.best).weights)


def test_rolling_back_after_a_change_of_width_drops_the_rejected_weights(tmp_path, rejecting):
    train(tmp_path, iterations=1)
    run = train(tmp_path, iterations=2, gate={"roll_back": True}, network={"width": 12})
    assert not learner_of(run)["weights"]["body.value.weight"].any()  # as it is when untrained


def test_patience_counts_the_rejections_before_a_resume(tmp_path, rejecting):
    train(tmp_path, iterations=2, gate={"patience": 3})
    assert len(train(tmp_path, iterations=9).metrics()) == 3
    assert len(train(tmp_path, iterations=9).metrics()) == 6
    assert len(train(tmp_path, iterations=9, collect_only=True).metrics()) == 9


def test_deleting_old_checkpoints_changes_no_target(tmp_path):
    whole = train(tmp_path / "whole", iterations=4, gate={"test": "none"})
    tidied = Run(shutil.copytree(whole.path, tmp_path / "tidied"))
    for path in tidied.checkpoints[:-1]:
        path.unlink()
    for run in (whole, tidied):
        train(run.path, iterations=5, gate={"test": "none"})
    first, second = (Shard.read(run.shards[-1]).table for run in (whole, tidied))
    assert np.array_equal(first.value_target, second.value_target)


def test_an_interrupted_fit_is_made_up_for(tmp_path, rejecting):
    def interrupt(record):
        if isinstance(record, Progress) and record.phase == "training":
            coach.stop()

    train(tmp_path, iterations=1, selfplay={"examples": 1000}, replay={"window_share": 1})
    wider = Config.parse(SMALL, {"iterations": 9, "network": {"width": 12}})
    (coach := Coach("tictactoe", wider, tmp_path, observers=[interrupt])).learn()
    done = len(Run(tmp_path).metrics())
    last = train(tmp_path, iterations=done + 1, network={"width": 12}).metrics()[-1]
    assert last["updates"] * 32 > 2 * 1000  # each example twice, as `reuse` says


def test_given_examples_outlast_a_resume(tiny_run, tmp_path):
    config = Config.parse(SMALL, {"iterations": 1, "replay": {"window_share": 1}})
    [first] = Coach("tictactoe", config, tmp_path, examples=[tiny_run.path]).learn().metrics()
    second = train(tmp_path, iterations=2).metrics()[-1]
    assert second["window"] == first["window"] + second["examples"]


def test_a_stop_just_before_learning_is_heard_once(tmp_path):
    coach = Coach("tictactoe", Config(iterations=1, **SMALL), tmp_path)
    coach.stop()
    assert coach.learn().metrics() == []
    assert len(coach.learn().metrics()) == 1


def test_the_callers_torch_keeps_its_threads(tmp_path):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        train(tmp_path, iterations=1)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_a_resume_survives_a_users_tidying(tmp_path, monkeypatch):
    run = train(tmp_path, iterations=2, gate={"test": "none"})
    champion = Checkpoint.load(run.best).weights
    run.checkpoints[2].rename(run.path / "checkpoints" / "0002-good.pt")
    (run.path / "learner.pt").unlink()
    monkeypatch.setattr("coach.loop.gate", lambda *args, **keywords: Verdict(False))
    train(tmp_path, iterations=3, learner={"learning_rate": 1e-12})
    assert same_weights(champion, Checkpoint.load(run.best).weights)
    name = "body.value.weight"
    assert torch.allclose(learner_of(run)["weights"][name], champion[name], atol=1e-6)
    assert champion[name].abs().max() > 1e-3


def test_a_cooperative_game_is_refused_a_gate_that_it_could_never_pass(tmp_path):
    game = Table()
    game.ends[:, 1] = game.ends[:, 0]
    with pytest.raises(InputError, match=r"cooperative.*--gate\.test none"):
        train(tmp_path, interpreted(game), iterations=1)
    assert train(tmp_path, interpreted(game), iterations=1, gate={"test": "none"}).metrics()


def test_more_threads_than_games(tmp_path):
    run = train(tmp_path, iterations=2, threads=5, selfplay={"examples": 1}, gate={"games": 1})
    assert len(run.metrics()) == 2
    assert not workers()


def test_a_budget_too_short_for_one_iteration_ends_well(tmp_path):
    records = []
    run = train(tmp_path, minutes=1e-6, observers=[records.append])
    assert (records[-1].reason, run.metrics()) == ("minutes", [])
    assert Checkpoint.load(run.best).iteration == 0


@pytest.mark.parametrize("phase", ["self-play", "training", "gate"])
def test_ctrl_c_saves_everything(tmp_path, phase):
    records, sent = [], threading.Event()

    def interrupt(record):
        records.append(record)
        later = any(isinstance(earlier, Iteration) for earlier in records)
        if later and isinstance(record, Progress) and record.phase == phase and not sent.is_set():
            sent.set()
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, iterations=1000, observers=[interrupt])
    assert isinstance(records[-1], Finished)
    assert records[-1].reason == "interrupted"
    assert not workers()
    run = train(tmp_path, iterations=records[-1].iterations + 1)
    assert [m["iteration"] for m in run.metrics()] == list(range(1, records[-1].iterations + 2))
    assert sum(line["examples"] for line in run.metrics()) == stored_examples(run)


@pytest.mark.parametrize(
    "part", ["nets.runtime.OnnxEvaluator.__call__", "coach.learner.Learner._descend"]
)
def test_a_failure_ends_the_run_with_its_own_traceback(part, cli, monkeypatch):
    from coach.selfplay import SelfPlay

    def fail(*args):
        raise ZeroDivisionError("the first cause")

    def play_with_a_fault(self, *args, play=SelfPlay.play):
        monkeypatch.setattr(part, fail)
        return play(self, *args)

    monkeypatch.setattr(SelfPlay, "play", play_with_a_fault)
    result = cli("train", "tictactoe", "--iterations", 3, *TINY, "--threads", 2)
    assert result.status == 1
    assert result.err.rstrip().endswith("ZeroDivisionError: the first cause")
    assert not workers()


def test_a_loss_that_is_not_finite_leaves_the_champion(cli):
    flags = ["--learner.optimiser", "sgd", "--learner.learning-rate", "1e30"]
    result = cli("train", "tictactoe", "--iterations", 3, "--out", "run", *TINY, *flags)
    assert result.status == 1
    assert "no longer a finite number" in result.err
    assert Checkpoint.load(Run("run").best).iteration == 0


def test_one_run_at_a_time_in_a_folder(tmp_path):
    refusals = []

    def intrude(record):
        if isinstance(record, Iteration):
            with pytest.raises(InputError, match="Another run is training") as refusal:
                train(tmp_path, iterations=2)
            refusals.append(refusal)

    train(tmp_path, iterations=1, observers=[intrude])
    assert len(refusals) == 1


def test_a_crash_before_the_record_loses_only_that_iteration(tmp_path, monkeypatch):
    run = train(tmp_path, iterations=1, gate={"test": "none"})
    with monkeypatch.context() as patch:
        patch.setattr("coach.store.Store.commit", lambda *args: (tmp_path / "missing").stat())
        with pytest.raises(FileNotFoundError):
            train(tmp_path, iterations=2)
    train(tmp_path, iterations=1)
    assert Checkpoint.load(run.best).iteration == len(run.metrics()) == 1


def test_a_solo_game_trains_alike_in_any_unit(tmp_path):
    choices = []
    for unit in (1, 100):
        game, settings = Payday(unit), {"search": {"solver": False, "sims": 16}}
        rules = interpreted(game)
        learner = {"reuse": 16}
        run = train(
            tmp_path / str(unit),
            rules,
            iterations=4,
            learner=learner,
            gate={"test": "none"},
            **settings,
        )
        player = arena.load_player(rules, run, sims=8, solver=False)
        result = arena.pit(rules, [player, "random"], 2, opening_plies=0)
        assert result.players[0].mean_result == game.totals.max()
        choices.append(choose_moves(player, [position for position, _ in solve(rules)]))
    assert choices[0] == choices[1]


def can_lose(rules, player, seat):
    """Whether any opponent at all beats the player from this seat."""
    frontier = [rules.start()]
    while frontier:
        if any(position.over and position.results[seat] < 0 for position in frontier):
            return True
        live = list({rules.key(p): p for p in frontier if not p.over}.values())
        if live and live[0].mover == seat:
            frontier = list(map(rules.play, live, choose_moves(player, live)))
        else:
            frontier = [rules.play(position, move) for position in live for move in position.moves]
    return False


def test_tic_tac_toe_is_really_learned(tmp_path):
    rules = games.load("tictactoe")
    settings = {
        "network": {"width": 24, "depth": 1, "backend": "float32"},
        "selfplay": {"examples": 2500},
    }
    run = Coach(rules, Config(iterations=12, threads=1, **settings), tmp_path).learn()

    table = solve(rules)

    def error_rate(checkpoint):
        moves = choose_moves(arena.load_player(rules, checkpoint, sims=0), [p for p, _ in table])
        worth = [{move: end[p.mover] for move, end in after.items()} for p, after in table]
        return np.mean([w[move] < max(w.values()) for w, move in zip(worth, moves, strict=True)])

    assert error_rate(run.checkpoints[0]) > 0.25
    assert error_rate(run.best) < 0.05
    untrained, trained = (
        arena.load_player(rules, path, sims=16, solver=False) for path in (run.checkpoints[0], run)
    )
    assert can_lose(rules, untrained, 0) or can_lose(rules, untrained, 1)
    assert not can_lose(rules, trained, 0)
    assert not can_lose(rules, trained, 1)


@pytest.mark.parametrize(("algorithm", "wanted"), [("alphazero", [2, 8]), ("muzero", [8, 16])])
def test_the_gates_search_follows_self_plays_on_a_resume(tmp_path, monkeypatch, algorithm, wanted):
    seen = []

    def gate(candidate, *args, **keywords):
        seen.append(candidate.sims)
        return Verdict(accepted=False)

    monkeypatch.setattr("coach.loop.gate", gate)
    for iterations, sims in ((1, 8), (2, 16)):
        flags = {"search": {"sims": sims}, "network": {"backend": "torch"}}
        train(tmp_path, iterations=iterations, algorithm=algorithm, **flags)
    assert seen == wanted
