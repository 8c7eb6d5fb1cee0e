"""The planner of timed runs, on a clock and a machine that the test makes up."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from toys import Table, interpreted

import games
from arena.gate import Verdict
from coach import Coach, Config
from coach.alphazero import AlphaZero
from coach.budget import Budget
from coach.defaults import choose_algorithm
from coach.mmd.algorithm import MirrorDescent
from coach.records import Seconds
from coach.run import History
from games.sampling import sample


class Machine:
    """Plays and trains so many examples a second, and heeds a plan as the loop does."""

    kind, least_fit = AlphaZero, 0  # in seconds

    def __init__(self, playing, training, gate, slows_by=1, game="tictactoe", **settings):
        self.now, self.rates, self.gate, self.slows_by = 0.0, (playing, training), gate, slows_by
        self.history = History()
        algorithm = self.kind(games.load(game), Config(**settings))
        self.last_gate = 4 * gate if algorithm.rules.costly_steps else gate  # 32 seeds, not 8
        self.budget = Budget(algorithm, self.history, began=0, clock=lambda: self.now)
        self.plans, self.lengths = [], []
        while plan := self.budget.next_plan():
            self.follow(plan)

    def follow(self, plan):
        is_late = self.now > self.budget.end / 2
        playing, training = (rate / (self.slows_by if is_late else 1) for rate in self.rates)
        play = max(min(plan.examples / playing, plan.play_until - self.now), 1 / playing)
        examples = round(play * playing)
        fit = max(examples / training, self.least_fit)
        train = max(min(fit, plan.train_until - self.now - play), 0)
        gate = self.last_gate if plan.is_last else self.gate
        self.now += play + train + gate
        record = SimpleNamespace(
            iteration=len(self.plans) + 1,
            accepted=True,
            gate=Verdict(True),
            games=SimpleNamespace(capped=0),
            examples=examples,
            reanalysed=0,
            steps=0,
            elapsed=self.now,
            seconds=Seconds(play, train, gate),
        )
        self.history.add(record)
        self.budget.note(record)
        self.plans.append(plan)
        self.lengths.append(play + train + gate)


@pytest.mark.parametrize("minutes", [1, 10, 600])
@pytest.mark.parametrize("speeds", [(5000, 2000, 0.5), (40, 2000, 3), (5000, 100, 1)], ids=str)
@pytest.mark.parametrize("slows_by", [1, 3])
def test_the_minutes_are_spent_and_not_passed(minutes, speeds, slows_by):
    machine = Machine(*speeds, slows_by, minutes=minutes)
    assert 0.85 * 60 * minutes < machine.now <= 60 * minutes
    assert [plan.is_last for plan in machine.plans].count(True) == machine.plans[-1].is_last


def test_iterations_grow_with_the_root_of_the_budget():
    short, long = (Machine(5000, 2000, 0.5, minutes=minutes) for minutes in (10, 1000))
    assert long.lengths[-5] / short.lengths[-5] == pytest.approx(10, rel=0.1)


def test_a_slow_gate_makes_iterations_longer():
    machine = Machine(5000, 2000, 10, minutes=30)
    assert 10 * len(machine.plans) < 0.25 * machine.now


@pytest.mark.parametrize("gate", [10, 15, 20, 25, 30, 40])
def test_a_run_of_few_iterations_leaves_at_most_two_gates_unspent(gate):
    machine = Machine(5000, 2000, gate, minutes=5)
    assert machine.budget.end - 2 * gate < machine.now <= 300


@pytest.mark.parametrize("gate", [1, 5, 10, 20])
def test_an_environment_has_time_for_its_longer_last_gate(gate):
    machine = Machine(700, 400, gate, game="gym:CartPole-v1", minutes=8)
    assert machine.plans[-1].is_last
    assert machine.budget.end - 2 * gate < machine.now <= machine.budget.end


@pytest.mark.parametrize(("memory_mb", "most"), [(500, 256_000), (100, 51_200)])
def test_an_iteration_with_its_lead_takes_at_most_half_of_the_windows_memory(memory_mb, most):
    """An observation of 2048 is 1,024 bytes."""
    machine = Machine(50_000, 20_000, 10, game="2048", minutes=10, replay={"memory_mb": memory_mb})
    assert max(plan.examples + plan.ahead for plan in machine.plans) == most
    assert 0.85 * 600 < machine.now <= 600


def test_a_given_size_is_kept():
    machine = Machine(5000, 2000, 0.5, minutes=2, selfplay={"examples": 777})
    assert {plan.examples for plan in machine.plans} == {777}


def test_the_nearest_bound_ends_the_run():
    machine = Machine(5000, 2000, 0.5, minutes=100, iterations=3)
    assert [plan.is_last for plan in machine.plans] == [False, False, True]
    assert machine.budget.progress() == 1


@pytest.mark.parametrize(
    ("game", "looks"), [("connect4", True), ("hex", True), ("othello", False), ("azul", False)]
)
def test_lookahead_is_for_games_with_sudden_wins(game, looks):
    assert choose_algorithm(games.load(game), Config()).config.search.lookahead == looks


def test_slow_rules_get_fewer_simulations_and_a_budget_that_would_do(monkeypatch, tmp_path, caplog):
    rules = interpreted(Table())  # its games have three moves

    def sims(step_seconds, **budget):
        slow = replace(sample(rules), step_seconds=step_seconds)
        for module in ("algorithm", "alphazero", "preflight"):
            monkeypatch.setattr(f"coach.{module}.sample", lambda rules: slow)
        return Coach(rules, Config(threads=1, **budget), tmp_path).config.search.sims

    assert sims(1e-5, minutes=1) == sims(1, iterations=1) > sims(1.5e-3, minutes=1) == 5
    assert not caplog.text
    assert sims(1, minutes=3) == 2
    assert "time for about 19 games" in caplog.text and "give --minutes 16" in caplog.text


class SlowFitter(Machine):
    """As with a board: mirror descent's 32 updates of 512 outlast the usual iteration."""

    kind, least_fit = MirrorDescent, 2.5


@pytest.mark.parametrize("playing", [100, 3000])
def test_a_fit_that_cannot_be_shorter_leaves_self_play_half_of_the_time(playing):
    settings = {"minutes": 3, "learner": {"batch_size": 512, "reuse": 1}}
    machine = SlowFitter(playing, 32 * 512 / 2.5, 0.1, game="leduc", **settings)
    played = sum(plan.examples for plan in machine.plans[1:]) / playing
    assert 0.4 < played / machine.now < 0.55
    assert machine.now < machine.budget.deadline
