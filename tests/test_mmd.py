"""Learning by mirror descent, against hand-computed cases and OpenSpiel's exploitability."""

import json
import math
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from test_secrets import opinionated
from toys import interpreted

import games
from arena.analysis import analyse
from arena.gate import gate
from arena.loading import load_player
from arena.settings import GateSettings
from arena.workers import Workers
from coach import Coach, Config
from coach.defaults import choose_algorithm
from coach.mmd.algorithm import LatestGames, logit_loss
from coach.mmd.games import Step, move_targets, play_batch, turns_of
from coach.report.exploiter import exploit
from games import Game, RulesError
from games.bundled.leduc import Leduc
from games.watchdog import Stop
from nets.checkpoint import Checkpoint
from nets.server import TorchEvaluator

SMALL = {"threads": 1, "network": {"width": 32, "depth": 1}, "selfplay": {"examples": 6000}}


class LopsidedPennies(Game):
    """The second seat wins 1 if the coins differ. Two heads cost it 3, and two tails 1."""

    actions = 2
    result_range = (-3, 3)
    hidden_information = True

    def start(self):
        return np.array([-1, -1])

    def mover(self, state):
        return int(state[0] >= 0)

    def legal_moves(self, state):
        return np.arange(2)

    def play(self, state, move):
        state[self.mover(state)] = move

    def is_over(self, state):
        return state[1] >= 0

    def results(self, state):
        won = -1 if state[0] != state[1] else 3 - 2 * state[0]
        return won, -won

    def observe(self, state):
        return np.array([state[0] < 0, state[0] >= 0])


class Broken(LopsidedPennies):
    def play(self, state, move):
        state[self.mover(state) + (state[0] == 1)] = move


@pytest.fixture(scope="module")
def leduc_run(tmp_path_factory):
    config = Config.parse(SMALL, {"iterations": 20, "gate": {"games": 16}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coach.loop.close", lambda *arguments: [])
        return Coach("leduc", config, tmp_path_factory.mktemp("runs") / "leduc").learn()


@pytest.mark.parametrize("max_moves", [1000, 5])
def test_the_kernel_plays_the_games_that_python_does(max_moves, monkeypatch):
    compiled = games.load("leduc")
    monkeypatch.setattr(compiled, "max_moves", max_moves)
    evaluator = opinionated(compiled).evaluator
    (steps, ends), (python_steps, python_ends) = (
        play_batch(rules, evaluator, 60, np.random.default_rng(0), random_moves=0.1)
        for rules in (compiled, compiled.interpreted())
    )
    np.testing.assert_equal(steps, python_steps)
    np.testing.assert_equal(ends[:4], python_ends[:4])
    assert ends.capped.any() == (max_moves == 5) and len(np.unique(ends.paid)) > 2


def test_a_rule_that_fails_in_the_kernel_is_named_with_its_moves():
    rules = games.load(Broken)
    assert rules.compiled
    with pytest.raises(RulesError, match=r'play\(\) with move ., after the moves "1"'):
        play_batch(rules, opinionated(rules).evaluator, 20, np.random.default_rng(0))


def test_a_return_goes_to_the_same_seats_next_turn():
    def step(mover, paid, move_values, move):
        even = np.ones((1, 2), bool), np.zeros((1, 2))
        first = np.array([0]), np.array([mover]), np.array([paid]), None
        return Step(*first, *even, None, np.array([move_values]), np.array([move]))

    steps = [step(0, [0, 0], [0, 0], 0), step(1, [0, 0], [9, 9], 0), step(0, [1, 0], [2, 6], 1)]
    targets = move_targets(steps, np.array([[11.0, -3.0]]), outcome_weight=0.5)
    assert np.concatenate(targets).tolist() == [1 + 4 + 0.5 * (10 - 6), -3, 10]


def test_equal_turns_are_merged_and_drawn_as_often_as_they_were_played():
    rules = games.load("leduc")
    network = choose_algorithm(rules, Config()).untrained_network()
    steps, ends = play_batch(rules, TorchEvaluator(network), 400, np.random.default_rng(0))
    turns = turns_of(steps, ends.paid, 1.0, 1.0, 0)
    targets = defaultdict(list)
    for view, move, target in zip(turns.observation, turns.move, turns.move_target, strict=True):
        targets[tuple(view), move].append(target)
    replay = LatestGames(rules, Config().mmd)
    replay.add(turns)
    batch = replay.sample(20_000, np.random.default_rng(0))
    keys = list(zip(map(tuple, batch.observations), batch.played[:, 0], strict=True))
    assert len(replay) == len(targets) < len(turns) / 2
    assert batch.returns[:, 0] == pytest.approx([np.mean(targets[key]) for key in keys], abs=1e-5)
    commonest = max(targets, key=lambda key: len(targets[key]))
    share = len(targets[commonest]) / len(turns)
    assert keys.count(commonest) / len(keys) == pytest.approx(share, abs=0.005)


def test_a_move_that_has_fallen_out_of_use_is_still_pulled_back():
    # The target is (.99, .01), so the weights are (.9655, .0345). The errors differ by 4.
    log_target, legal = torch.tensor([[0.99, 0.01, 0]]).log(), torch.tensor([[True, True, False]])
    logits = torch.tensor([[math.log(0.99) + 7, math.log(0.01) + 3, 50]])
    assert logit_loss(logits, log_target, legal).item() == pytest.approx(0.9655 * 0.0345 * 16 / 2)


def test_it_finds_the_mixed_equilibrium_of_sealed_moves(tmp_path, monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *arguments: [])
    rules = games.load(LopsidedPennies)
    config = Config.parse(SMALL, {"iterations": 30, "gate": {"test": "none"}})
    player = load_player(rules, Coach(rules, config, tmp_path / "run").learn())
    for moves in ([], ["0"], ["1"]):  # 3p - (1 - p) = -p + (1 - p), for either seat
        assert analyse(player, rules.after(moves)).policy == pytest.approx([1 / 3, 2 / 3], abs=0.07)


def test_a_short_run_of_leduc_is_far_less_exploitable_than_uniform_play(leduc_run):
    pytest.importorskip("pyspiel")
    from benchmarks.exploitability import Judge

    judge = Judge(games.load("leduc"), "leduc_poker")
    assert judge.exploitability(leduc_run.checkpoints[0]) == pytest.approx(2.3736, abs=1e-3)
    assert judge.exploitability(leduc_run.best) < 1
    assert not leduc_run.shards


def test_the_exploiter_comes_near_the_best_response_to_uniform_play(leduc_run, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(
        "coach.report.exploiter.time", type("Clock", (), {"monotonic": ticks.__next__})
    )
    stop = Stop(at=20)
    stop.is_set = lambda: next(ticks) > 20
    found = exploit(games.load("leduc"), Checkpoint.load(leduc_run.checkpoints[0]), None, stop)
    assert 1.6 < found.gain < 2.3736 + 2 * found.margin


def test_a_run_resumes_reports_and_exports(leduc_run, cli):
    shutil.copytree(leduc_run.path, "run")
    assert cli("train", "leduc", "--out", "run", "--iterations", 21, "--threads", 1).status == 0
    assert cli("export", "run", "--out", "leduc.onnx").status == 0
    views = [
        cli("analyse", name, "--moves", "Js Ks bet", "--json") for name in ("run", "leduc.onnx")
    ]
    priors = [[move["prior"] for move in view.json["moves"]] for view in views]
    assert priors[0] == pytest.approx(priors[1], abs=1e-4) and priors[0][0] < 0.2
    with Path("run/metrics.jsonl").open() as lines:
        assert [json.loads(line)["examples"] >= 6000 for line in lines] == [True] * 21
    with Path("run/report.html").open(encoding="utf-8") as page:
        assert "The exploiter:" in page.read()


def test_the_guard_passes_an_equal_and_stops_a_collapse():
    rules, settings = interpreted(Leduc()), GateSettings(test="guard")
    raiser = load_player(rules, lambda position, rng: position.moves[-1])
    folder = load_player(rules, lambda position, rng: position.moves[0])
    with Workers.threads(1) as workers:
        for candidate, passes in ((raiser, True), (folder, False)):
            assert gate(candidate, raiser, settings, workers, seed=[0]).accepted == passes
