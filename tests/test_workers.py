"""Threads and local processes behind one scheduler."""

import os
import signal
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import torch
from conftest import TINY
from toys import Table, self_play

import arena
import games
from arena.match import play_rounds
from arena.remote import WorkerLost
from arena.workers import NumberedTasks, Worker, Workers, run_in_order
from coach import Config, Run
from coach.defaults import choose_algorithm
from coach.examples import Shard
from coach.learner import torch_threads
from coach.muzero.algorithm import MuZero
from coach.muzero.reanalyse import reanalysed
from games import RulesError
from games.rules import RuleFailure
from games.sampling import sample
from mcts.search import Search
from nets.device import CPU
from nets.server import Server
from nets.snapshot import Snapshot

GAME = """
import os
from pathlib import Path

from games.bundled.tictactoe import TicTacToe

class Slow(TicTacToe):
    def play(self, state, move):
        Path(__file__).with_name(f"{os.getpid()}.pid").touch()  # which numba cannot compile
        TicTacToe.play(self, state, move)
"""


@pytest.fixture(scope="module")
def two_cores(tmp_path_factory):
    """An interpreted game, with a thread and a process that are both ready."""
    (file := tmp_path_factory.mktemp("game") / "slow.py").write_text(GAME)
    rules = games.load(str(file))
    with Workers.local(rules, 2) as workers:
        yield rules, workers


def wait_for(workers):
    while len(workers.ready()) < len(workers):
        time.sleep(0.05)


@dataclass(frozen=True)
class Report:
    """Each task gives its number and its process. One may first do harm, if it is not at home."""

    home: int
    harm: str = ""

    def __call__(self):
        return self.task

    def task(self, number):
        yield from ()
        time.sleep(0.02)
        if os.getpid() != self.home and self.harm == "raise":
            failure = RuleFailure("a mistake in the rules")
            failure.rules = threading.RLock()  # real rules hold one, and so cannot be pickled
            raise failure
        if os.getpid() != self.home and self.harm == "hoard":
            np.empty(2**60, np.int8)
        if os.getpid() != self.home and self.harm == "die":
            os.kill(os.getpid(), signal.SIGTERM)
        return number, os.getpid()


def reports(workers, harm="", portable=True):
    wait_for(workers)
    for worker in workers.members:  # so that each has imported this file
        worker.submit(NumberedTasks(Report(0), 1), [], 0).result()
    return list(run_in_order(workers, Report(os.getpid(), harm), 60, 2, portable=portable))


def test_tasks_come_back_in_order_from_both_processes(two_cores):
    numbers, processes = zip(*reports(two_cores[1]), strict=True)
    assert (list(numbers), len(set(processes))) == (list(range(60)), 2)


def test_what_cannot_travel_stays_here(two_cores):
    assert {process for _, process in reports(two_cores[1], portable=False)} == {os.getpid()}


def test_an_error_in_another_process_is_raised_here_as_what_it_is(two_cores):
    with pytest.raises(RulesError, match="a mistake in the rules"):
        reports(two_cores[1], "raise")
    with pytest.raises(MemoryError):
        reports(two_cores[1], "hoard")


def test_a_process_changes_no_match(two_cores):
    rules, workers = two_cores
    players = [arena.load_player(rules, name) for name in ("rollout:10", "greedy")]
    wait_for(workers)
    here, spread = (
        [played.games for played in play_rounds(rules, players, 12, each, seed=[3], at_once=2)]
        for each in (Workers.threads(1), workers)
    )
    assert here == spread


def test_a_process_shares_in_reanalyse_and_changes_nothing(two_cores):
    rules, workers = two_cores
    wait_for(workers)
    algorithm = choose_algorithm(rules, Config(algorithm="muzero", search={"sims": 4}))
    network, settings = algorithm.untrained_network(), algorithm.config.search
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    latest = Snapshot.served(Server(CPU, "float32"), network, sample(rules).observations, 1)
    played = self_play(Search(rules, settings, latest.evaluator), 40, MuZero)

    def policies(workers):
        episodes, rng = [game.examples for game in played], np.random.default_rng(0)
        done = reanalysed(rules, settings, latest, episodes, workers, rng, threading.Event())
        return np.concatenate([episode.policy for episode in done])

    assert policies(workers) == pytest.approx(policies(Workers.threads(1)), abs=1e-2)
    assert latest in workers.members[1]._runner._sent_snapshots


@pytest.mark.parametrize(("int8_seconds", "chosen"), [(1, "int8"), (3, "float32")])
def test_a_host_chooses_its_own_back_end(int8_seconds, chosen, monkeypatch):
    rules = games.load("tictactoe")
    network = choose_algorithm(rules, Config()).untrained_network()
    monkeypatch.setattr("nets.server.timed", lambda trials: [4 - int8_seconds, 2])
    drivers = Snapshot.served(Server(CPU), network, sample(rules).observations, 1)
    monkeypatch.setattr("nets.server.timed", lambda trials: [int8_seconds, 2])
    monkeypatch.setattr("nets.snapshot._own_server", partial(Server, CPU))
    with torch_threads(1):
        assert drivers.backend != drivers.packed().unpacked(rules, None).backend == chosen


def test_the_tasks_of_a_lost_process_are_run_again(two_cores, caplog):
    assert reports(two_cores[1], "die") == [(number, os.getpid()) for number in range(60)]
    assert "A worker was lost" in caplog.text


def test_compiled_rules_need_no_process():
    with Workers.local(games.load("tictactoe"), 3) as workers:
        assert [worker.is_remote for worker in workers.members] == [False] * 3


def test_a_game_that_no_name_can_load_says_so_and_runs_on_threads(caplog):
    class Local(Table):
        def play(self, state, move):
            print(end="", file=sys.stderr)  # which numba cannot compile
            Table.play(self, state, move)

    with Workers.local(games.load(Local()), 2) as workers:
        assert {process for _, process in reports(workers)} == {os.getpid()}
    assert caplog.text.count("cannot be loaded again in another process") == 1


def test_a_game_that_loads_otherwise_elsewhere_runs_on_threads(tmp_path, caplog):
    (file := tmp_path / "slow.py").write_text(GAME)
    rules = games.load(str(file))
    file.write_text(GAME + "    max_moves = 5\n")
    with Workers.local(rules, 2) as workers:
        assert {process for _, process in reports(workers)} == {os.getpid()}
    assert "gives other rules" in caplog.text


def test_training_an_interpreted_game_plays_in_two_processes_and_leaves_none(
    cli, tmp_path, monkeypatch
):
    def local(*args, real=Workers.local):
        wait_for(workers := real(*args))
        for mark in tmp_path.glob("*.pid"):  # of loading the game
            mark.unlink()
        return workers

    (tmp_path / "slow.py").write_text(GAME)
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    monkeypatch.setattr(Workers, "local", local)
    result = cli("train", "slow.py", "--out", "run", "--iterations", 2, *TINY, "--threads", 2)
    assert result.status == 0, result.err
    lines, tables = Run("run").metrics(), [Shard.read(path).table for path in Run("run").shards]
    assert sum(line["examples"] for line in lines) == sum(map(len, tables))
    [other] = {int(mark.stem) for mark in tmp_path.glob("*.pid")} - {os.getpid()}
    if sys.platform != "win32":
        with pytest.raises(ProcessLookupError):
            os.kill(other, 0)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_loss_is_told_even_if_nobody_collects_the_call(caplog, monkeypatch, is_closed):
    def lose(*args):
        raise WorkerLost

    worker = Worker(0)
    monkeypatch.setattr(worker._runner, "run", lose)
    call = worker.submit(None)
    if is_closed:
        worker.close()
    worker.thread.start()
    assert isinstance(call.exception(), WorkerLost)
    worker.close()
    assert ("A worker was lost" in caplog.text) != is_closed
