"""Gymnasium's environments: their spaces, and the commands that play them."""

import io
import itertools
import json
import os
import sys

import gymnasium
import numpy as np
import pytest
from environments import Echo, Only
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
import games
from arena.workers import Workers
from coach import Coach, Config, Run
from coach.defaults import choose_algorithm
from coach.examples import TERMINATED, TRUNCATED, Shard
from nets.checkpoint import Checkpoint

ECHO, LAMP = "gym:environments:Echo-v0", "gym:environments:Lamp-v0"
QUICK = ["--selfplay.examples", 30, "--search.sims", 2, "--learner.batch-size", 8]


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    Echo.steps_made = Only.made = 0


def test_an_episode_is_the_environments_own():
    rules, env = games.load("gym:CartPole-v1:frames=2"), gymnasium.make("CartPole-v1")
    position, (frame, _) = rules.play(rules.start(), 7), env.reset(seed=7)
    before, ended, paid = frame, False, 0
    while not ended:
        assert np.array_equal(rules.observe(position), [*before, *frame])
        earlier, position = position, rules.play(position, position.ply % 3 % 2)
        before, (frame, reward, ended, _, _) = frame, env.step(position.last_move)
        paid += reward
        assert (position.over, position.capped, position.results[0]) == (ended, False, paid)
    with pytest.raises(games.InputError, match="cannot go back"):
        rules.play(earlier, 0)


@pytest.mark.parametrize(
    ("parameters", "table"),
    [
        ("takes=discrete", [[5], [6], [7]]),
        ("takes=multidiscrete", [[a, b] for a in (1, 2) for b in (-1, 0, 1)]),
        ("takes=tuple,bins=3", [[a, b] for a in (0, 1) for b in (-1, 0, 1)]),
        ("takes=box,bins=2", [[-1, 0], [-1, 0.3], [1, 0], [1, 0.3]]),
        ("takes=angle,bins=2", [[-np.pi], [np.pi]]),
        ("takes=digit", [[digit] for digit in range(9)]),
        ("takes=digit,bins=5", [[0], [2], [4], [6], [8]]),
        ("takes=digits", [*itertools.product([0, 2, 4, 6, 8], repeat=4)]),
        ("takes=whole,bins=9", [[0], [1], [2]]),
        ("takes=whole,bins=99,bin_seed=0", [[0], [1], [2]]),
        ("takes=unbounded,bins=3,bound=2", [[-2], [0], [2]]),
        ("takes=unbounded,bins=2,bound=1,bin_seed=0", [[0.097627], [0.430379]]),
    ],
)
def test_action_tables(parameters, table):
    rules = games.load(f"{ECHO}:{parameters}")
    assert np.array(rules.action_table) == pytest.approx(np.array(table), abs=1e-6)
    for move in range(rules.actions):  # the environment checks each against its space
        assert rules.play(rules.play(rules.start(), 0), move).results == [1]


@pytest.mark.parametrize(
    ("parameters", "shape"),
    [
        ("sees=box,takes=box", (6,)),
        ("sees=discrete,frames=3,takes=whole", (12,)),
        ("sees=multidiscrete,takes=multidiscrete", (5,)),
        ("sees=multibinary,takes=tuple,bin_seed=4", (3,)),
        ("sees=tuple,mask=[0,1,1]", (4,)),
        ("sees=field", (192,)),
        ("sees=dict", (5,)),
        ("sees=picture", (3, 10, 12)),
        ("sees=picture,pixels=6,frames=2", (6, 6, 6)),
    ],
)
def test_each_kind_of_space_round_trips_through_a_checkpoint(parameters, shape, tmp_path):
    rules = games.load(f"{ECHO}:{parameters}")
    algorithm = choose_algorithm(rules, Config())
    config, network = algorithm.config, algorithm.untrained_network()
    Checkpoint.of(network, rules, config.search.model_dump(), 0).save(tmp_path / "one.pt")
    card = Checkpoint.load(tmp_path / "one.pt").game
    again = games.load(card.spec)
    assert (again.observation_shape, again.action_table) == (shape, card.action_table)
    player = arena.load_player(again, tmp_path / "one.pt", sims=3)
    assert arena.pit(again, [player, "random"], 2).players[0].mean_result == 3
    view = arena.analyse(player, again.play(again.start(), 0))
    assert view.moves.tolist() == ([1, 2] if "mask" in parameters else [*range(rules.actions)])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "gym:CartPol-v1"], "Did you mean CartPole-v1?"),
        (["train", "gym:nowhere:Thing-v0"], "nowhere"),
        (["train", "gym:CartPole-v1:colour=1"], "colour"),
        (["train", "gym:CartPole-v1:frames=0"], "frames should be"),
        (["train", f"{ECHO}:sees=text"], "observation space Text"),
        (["train", f"{ECHO}:takes=text"], "action space Text"),
        (["train", f"{ECHO}:takes=huge"], "390,625, and the limit is 1,024. For a Box, use fewer"),
        (["games", f"{ECHO}:takes=huge"], "the most that fit are :bins=2."),
        (["games", f"{ECHO}:takes=wide,bins=9"], "the most that fit are :bins=4."),
        (["games", f"{ECHO}:takes=vast,bins=2"], "No number of bins fits."),
        (["games", f"{ECHO}:takes=many"], "1,024. Wrap the environment"),
        (["games", f"{ECHO}:mask_key=legal"], "has no legal in its info"),
        (["train", f"{ECHO}:takes=unbounded"], ":bound=1"),
        (["train", f"{ECHO}:pixels=8"], "draws no frames"),
        (["train", ECHO, "--network.family", "resnet"], "needs pictures"),
        (["train", ECHO, "--algorithm", "alphazero"], "Use --algorithm muzero"),
        (["train", ECHO, "--reanalyse.share", 1], "Name some with --examples"),
        (["train", ECHO, "--selfplay.temperature-schedule", "50%:1"], "as in 1,50%:0.5"),
        (["train", "pig", "--algorithm", "muzero"], "no dice"),
        (["evaluate", "greedy", "--game", ECHO], "cannot be copied"),
        (["evaluate", "random", "--game", ECHO, "--gif", "a.gif"], "draws no frames"),
        (["play", "random", "--game", ECHO], "record command"),
        (["record", LAMP, "--keys", "lefft=0"], "no key 'lefft'"),
        (["record", LAMP, "--keys", "left=7"], "one of: 0 1"),
    ],
)
def test_bad_input_names_the_cause_and_the_remedy(cli, words, message, tmp_path):
    result = cli(*words)
    assert (result.status, message in result.err) == (2, True), result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "module"),
    [
        (["train", "gym:CartPole-v1"], "gymnasium"),
        (["train", "tictactoe", "--ray", "local"], "ray"),
        (["tune", "tictactoe"], "optuna"),
    ],
)
def test_a_missing_extra_gives_its_install_command(cli, words, module, monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "games.adapters.gym", raising=False)
    monkeypatch.setattr("games.errors.find_spec", lambda name: None if name == module else name)
    result = cli(*words)
    assert (result.status, f"pip install {module}" in result.err) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("parameters", "moves", "source"),
    [
        ("told=observation", [1, 3], 'observation["action_mask"]'),
        ("key=legal,mask_key=legal", [1, 3], 'observation["legal"]'),
        ("told=method", [1, 3], "action_masks()"),
        ("told=parts", [3], "action_masks()"),
        ("mask_key=off", [0, 1, 2, 3], "Episodes are cut off"),
    ],
)
def test_an_action_mask_is_heeded_wherever_it_is(parameters, moves, source):
    rules = games.load(f"gym:environments:Doors-v0:{parameters}")
    first = rules.play(rules.start(), 0)
    assert first.moves.tolist() == rules.play(first, 3).moves.tolist() == moves
    assert rules.notes[0].startswith(source)


def test_guesses_are_told_and_can_be_overruled(cli):
    told = cli("games", f"{ECHO}:sees=picture,takes=box").out
    assert all(f"To overrule: {option}=" in told for option in ("view", "bins", "max_steps"))
    rules = games.load(f"{ECHO}:sees=picture,takes=box,view=numbers,bins=2,max_steps=9")
    assert rules.observation_shape == (360,) and not rules.notes


def test_drawing_starts_no_real_display(monkeypatch):
    import pygame

    def init():
        drivers.append(os.environ.get("SDL_VIDEODRIVER"))
        start()

    drivers, start = [], pygame.display.init
    pygame.display.quit()
    monkeypatch.delenv("SDL_VIDEODRIVER")
    monkeypatch.setattr(pygame.display, "init", init)
    games.load("gym:CartPole-v1:pixels=8")
    assert drivers[0] == pygame.display.get_driver() == "dummy"
    assert "SDL_VIDEODRIVER" not in os.environ


def test_one_instance_is_enough(cli):
    game = "gym:environments:Only-v0"
    trained = cli("train", game, "--iterations", 2, "--threads", 2, "--out", "run", *QUICK)
    assert trained.status == 0 and "one episode at a time" in trained.err, trained.err
    assert all(line["gate"]["steps"] for line in Run("run").metrics())
    Only.made = 0
    played = cli("evaluate", "run", "--game", f"{game}:instances=1", "--episodes", 3, "--json")
    assert played.json["returns"] == [3, 3, 3] and Only.made == 1


def test_a_few_instances_that_are_not_enough_get_advice(cli):
    result = cli("train", "gym:environments:Only-v0:most=3", "--threads", 1, *QUICK)
    assert result.status == 2 and "add :instances=1" in result.err


def test_an_environment_that_exits_fails_the_command(cli):
    result = cli("evaluate", "random", "--game", "gym:environments:Doors-v0:quits=true")
    assert result.status == 1 and "called exit()" in result.err


def test_an_environment_that_raises_ends_the_run_with_its_traceback(cli):
    result = cli("train", f"{ECHO}:fails_after=200", "--iterations", 99, "--out", "run", *QUICK)
    assert result.status == 1
    assert 'raise OSError("the cable came loose")' in result.err
    assert Run("run").metrics() and all(Shard.read(path).table for path in Run("run").shards)


def test_steps_are_capped_exactly_and_the_gates_are_counted_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "local", lambda *args: Workers.threads(2))  # to count here
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    settings = {"search": {"sims": 2}, "learner": {"batch_size": 8}, "selfplay": {"examples": 40}}
    run = Coach(ECHO, Config(steps=100, **settings), tmp_path).learn()
    moves = np.concatenate([Shard.read(path).table.move for path in run.shards])
    assert run.metrics()[-1]["steps"] == (moves >= 0).sum() == 100
    assert {TERMINATED, TRUNCATED} <= set(moves)
    assert Echo.steps_made == 100 + sum(line["gate"]["steps"] for line in run.metrics()) > 100


def test_a_run_of_an_environment_serves_every_command(cli, tmp_path):
    game = "gym:CartPole-v1:max_steps=12"
    flags = ["--iterations", 2, "--gate.test", "none", "--verbose", "--render", "--tensorboard"]
    trained = cli("train", game, "--out", "run", *flags, *QUICK)
    assert trained.status == 0, trained.err
    assert "ms a move" in trained.out and "steps reanalysed" in trained.out
    assert "environment steps" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    events = EventAccumulator("run/tensorboard/episodes").Reload().Scalars("return by episode")
    played = [game for path in Run("run").shards for game in Shard.read(path).table.games()]
    assert [event.value for event in events] == [game.reward.sum() for game in played]

    files = ["--gif", "a.gif", "--chart", "a.html", "--trace", "a.jsonl"]
    shown = cli("evaluate", "run", "--episodes", 2, "--render", "--delay", 0, *files, "--json").json
    assert (
        shown["returns"] == shown["lengths"] == cli("evaluate", "run", "--json").json["returns"][:2]
    )
    trace = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert len(trace) == sum(shown["lengths"])
    assert sum(trace[0]["policy"].values()) == pytest.approx(1, abs=1e-3)
    assert 1 < Image.open("a.gif").n_frames <= shown["lengths"][0] + 1
    assert cli("evaluate", "run", "--sims", 0, "--noise", "--temperature", 1).status == 0
    assert cli("export", "run", "--json").json["step_out"].endswith("best.step.onnx")
    assert cli("rate", "run", "--games", 2, "--json").json["players"][-1]["name"] == "random"
    assert game.rpartition(":")[0] in cli("games", "--json").json["environments"]
    assert cli("games", game, "--json").json["action_space"] == "Discrete(2)"


def test_a_model_whose_integers_were_cut_into_bins_keeps_them(cli):
    game, flags = f"{ECHO}:takes=digit", ["--gate.test", "none", *QUICK]
    assert cli("train", f"{game},bins=5", "--out", "run", "--iterations", 1, *flags).status == 0
    assert cli("evaluate", "run", "--game", game, "--episodes", 1).status == 0
    for out, words in [("run", []), ("a", ["--init", "run"]), ("b", ["--examples", "run"])]:
        assert cli("train", game, "--out", out, "--iterations", 2, *words, *flags).status == 0
        assert games.load(Run(out).card()["game"]["spec"]).actions == 5


def test_a_stored_module_name_imports_nothing(cli):
    assert cli("train", ECHO, "--iterations", 1, "--out", "run", *QUICK).status == 0
    result = cli("evaluate", "run")
    assert (result.status, f"--game {ECHO}" in result.err) == (2, True)


def test_demonstrations_train_offline_without_a_step(cli, monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    monkeypatch.setattr("sys.stdin", io.StringIO("5 6\n9\n7\n6\n"))
    recorded = cli("record", ECHO, "--out", "shown", "--json")
    assert recorded.json["results"] == [[3], [1]] and "9 is not a legal move" in recorded.err
    assert Shard.read(Run("shown").path / "000001-4.zlib").table.move.tolist() == [0, 1, 2, -1]

    offline = ["--reanalyse.share", 1, "--reanalyse.pool-all", 0, "--gate.test", "none", *QUICK]
    best_alone = ["--reanalyse.pool-demonstrations", 0, "--reanalyse.pool-best", 1]
    for words in (["--iterations", 2, "--examples", "shown"], ["--iterations", 3, *best_alone]):
        assert cli("train", ECHO, "--out", "run", *offline, *words).status == 0
    assert [line["reanalysed"] >= 30 for line in Run("run").metrics()] == [False, True, True]
    assert Echo.steps_made == 4


def test_recording_by_keyboard_with_a_saved_key_map(cli, monkeypatch):
    import pygame

    down, up = (
        pygame.event.Event(kind, key=pygame.K_RIGHT) for kind in (pygame.KEYDOWN, pygame.KEYUP)
    )
    for flags in (["--keys", "right=1", "--idle", 0], ["--keyboard"]):
        events = iter([[], [down], [up], [], [down, up]])
        monkeypatch.setattr("pygame.event.get", events.__next__)
        assert cli("record", LAMP, "--out", "shown", "--episodes", 1, *flags).status == 0
    for path in sorted(Run("shown").path.glob("*.zlib")):
        assert Shard.read(path).table.move.tolist() == [1, 1, 0, 1, TERMINATED]


def test_a_pixel_task_is_learned(tmp_path, monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    settings = {
        "network": {"latent": 8, "width": 32},
        "learner": {"batch_size": 32, "precision": "float32"},
        "muzero": {"unroll": 1, "support": 3, "updates_per_step": 0.1},
        "selfplay": {"examples": 200},
        "search": {"sims": 4},
    }
    rules = games.load(f"{LAMP}:pixels=12")
    run = Coach(rules, Config(iterations=4, threads=1, **settings), tmp_path).learn()
    players = [arena.load_player(rules, path) for path in (run, run.checkpoints[0])]
    trained, untrained = arena.pit(rules, players, 100).players
    assert trained.mean_result > 3.8 and untrained.mean_result < 2.6
