"""Threads join a match only as far as its batches leave them the GIL."""

import threading
import time

import numpy as np
import pytest

import games
from arena.match import play_rounds
from arena.players import SearchPlayer
from arena.spread import Effort, Spread
from arena.workers import Workers
from mcts.search import BATCH_SECONDS
from mcts.settings import SearchSettings


def shares(spread):
    return [spread.share(worker) for worker in range(16)]


def effort(work):
    """Of ten batches of eight tasks, each of which adds `work` times the fixed cost."""
    return Effort(10 * (1 + 8 * work) * BATCH_SECONDS, batches=10, load=80)


def test_two_threads_start_with_no_more_than_all_would_have():
    assert shares(Spread(16, 128, 24, is_measured=True)) == [8, 8] + [0] * 14


@pytest.mark.parametrize(
    ("at_once", "work", "threads", "share"),
    [
        (128, -0.1, 2, 64),  # on a machine whose batches cost less than is assumed
        (128, 0.125, 4, 32),  # 32 tasks take four times as long as their batch holds the GIL
        (24, 0.125, 3, 24),
        (128, 0.5, 8, 16),
        (128, 50, 16, 8),
    ],
)
def test_more_work_in_a_batch_brings_in_more_threads(at_once, work, threads, share):
    spread = Spread(16, 128, at_once, is_measured=True)
    spread.note(effort(work))
    assert shares(spread) == [share] * threads + [0] * (16 - threads)


def test_tasks_without_batches_get_every_thread():
    spread = Spread(16, 128, 24, is_measured=True)
    spread.note(Effort(0.1, batches=0, load=0))
    assert shares(spread) == [8] * 16


def match(monkeypatch, row_seconds, threads, portable=True):
    """Its games, and the threads that ran a batch. Only the evaluator moves a thread's clock."""
    rules, clocks = games.load("connect4"), {}
    monkeypatch.setattr(time, "thread_time", lambda: clocks.get(threading.get_ident(), 0.0))

    def evaluator(observations):
        rows = len(observations)
        clocks[threading.get_ident()] = time.thread_time() + rows * row_seconds
        time.sleep(0.002)  # so that no thread can finish the match before another has started
        return np.zeros((rows, rules.actions)), np.zeros((rows, 2))

    player = SearchPlayer("flat", rules, evaluator, SearchSettings(), sims=2)
    player.portable = portable
    with Workers.threads(threads) as workers:
        rounds = list(play_rounds(rules, [player] * 2, 16, workers, seed=[0]))
    return [played.moves for played in rounds], len(clocks)


@pytest.mark.parametrize(
    ("row_seconds", "portable", "is_crowded"),
    [(1e-6, True, False), (1e-2, True, True), (1e-6, False, True)],
    ids=["small network", "large network", "a player that may wait for an engine"],
)
def test_a_match_is_the_same_on_the_threads_that_suit_it(
    monkeypatch, row_seconds, portable, is_crowded
):
    played, threads = match(monkeypatch, row_seconds, 8, portable)
    assert (threads > 2) == is_crowded
    assert played == match(monkeypatch, row_seconds, 1)[0]
