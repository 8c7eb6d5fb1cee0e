"""Threads and local processes behind one scheduler."""

import os
import signal
import sys
import time
from dataclasses import dataclass

import pytest
from conftest import TINY
from toys import Table

import arena
import games
from arena.match import play_rounds
from arena.workers import Workers, run_in_order
from coach import Run
from coach.examples import Shard
from games import RulesError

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
            raise RulesError("a mistake in the rules")
        if os.getpid() != self.home and self.harm == "die":
            os.kill(os.getpid(), signal.SIGTERM)
        return number, os.getpid()


def reports(workers, harm="", portable=True):
    wait_for(workers)
    return list(run_in_order(workers, Report(os.getpid(), harm), 60, 2, portable=portable))


def test_tasks_come_back_in_order_from_both_processes(two_cores):
    numbers, processes = zip(*reports(two_cores[1]), strict=True)
    assert (list(numbers), len(set(processes))) == (list(range(60)), 2)


def test_what_cannot_travel_stays_here(two_cores):
    assert {process for _, process in reports(two_cores[1], portable=False)} == {os.getpid()}


def test_an_error_in_another_process_is_raised_here_as_what_it_is(two_cores):
    with pytest.raises(RulesError, match="a mistake in the rules"):
        reports(two_cores[1], "raise")


def test_a_process_changes_no_match(two_cores):
    rules, workers = two_cores
    players = [arena.load_player(rules, name) for name in ("rollout:10", "greedy")]
    wait_for(workers)
    here, spread = (
        [played.games for played in play_rounds(rules, players, 12, each, seed=[3], at_once=2)]
        for each in (Workers.threads(1), workers)
    )
    assert here == spread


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
