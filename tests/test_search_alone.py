"""The search of a single game: many leaves in a batch, a deadline, and the expected line."""

import numpy as np
import pytest
import toys
from toys import Gamble, SampledGamble, finish, ignorant, interpreted, opinionated, solve

import games
from mcts import SearchSettings
from mcts.search import Request, Search


@pytest.fixture(scope="module")
def connect4():
    return games.load("connect4")


def wide(rules, evaluator=None, **settings):
    return Search(rules, SearchSettings(**settings), evaluator or ignorant(rules), leaves=32)


def ask(search, position, sims, **keywords):
    def task():
        return (yield search, Request(position, sims, np.random.default_rng(0), **keywords))

    return finish([task()])[0]


@pytest.mark.parametrize("rule", ["puct", "gumbel"])
@pytest.mark.parametrize("sims", [0, 1, 9, 700])
def test_every_simulation_is_one_visit(connect4, rule, sims):
    search = wide(connect4, opinionated(connect4), match_rule=rule)
    view = ask(search, connect4.start(), sims)
    assert view.visits.sum() == search.counts["sims"] == sims
    assert np.array_equal(np.isnan(view.values), view.visits == 0)


def test_one_tree_fills_batches(connect4):
    search = wide(connect4, cache_mb=0)
    ask(search, connect4.start(), 2000)
    assert search.counts["evals"] / search.counts["batches"] > 16


def test_what_was_searched_before_saves_work_and_changes_nothing(connect4):
    kept, fresh = (wide(connect4, opinionated(connect4)) for _ in range(2))
    first = ask(kept, connect4.start(), 3000)
    position, before = connect4.play(connect4.start(), first.best), kept.counts["evals"]
    again, anew = ask(kept, position, 500), ask(fresh, position, 500)
    assert np.array_equal(again.visits, anew.visits) and np.array_equal(again.value, anew.value)
    assert kept.counts["evals"] - before < fresh.counts["evals"] / 2


def test_held_leaves_lead_to_the_exact_values_and_a_line_that_bears_them_out():
    rules = games.load("tictactoe")
    search = wide(rules)
    for position, after in [row for row in solve(rules) if row[0].ply == 4][::20]:
        view = ask(search, position, 5000, line_length=9)
        best = max(results[position.mover] for results in after.values())
        assert (
            view.proven and view.value[position.mover] == after[view.best][position.mover] == best
        )
        end = position
        for move in view.line:
            end = rules.play(end, move)
        assert view.line[0] == view.best and end.over and end.results[position.mover] == best


@pytest.mark.parametrize("rules", [interpreted(Gamble(0.8)), SampledGamble(0.8)])
def test_dice_are_weighed_and_end_the_line(rules):
    view = ask(wide(rules), rules.start(), 600, line_length=5)
    assert view.line == (1,) and view.value == pytest.approx([0.6, -0.6], abs=0.1)


@pytest.mark.parametrize("leaves", [1, 32])
def test_a_search_ends_at_its_deadline(connect4, monkeypatch, leaves):
    search = Search(connect4, SearchSettings(cache_mb=0), opinionated(connect4), leaves)
    monkeypatch.setattr("mcts.search.time.monotonic", lambda: search.counts["batches"] * 1000.0)
    view = ask(search, connect4.start(), 10**6, deadline=30_000.0)
    assert search.counts["batches"] in (30, 31)
    assert view.visits.sum() == search.counts["sims"] and view.policy.sum() == pytest.approx(1)


def test_a_few_lucky_playouts_are_not_taken_for_a_won_game(connect4):
    """Random play gives the first seat about 0.1, and after its best move 0.3."""
    search = Search(connect4, SearchSettings(), None)
    views = finish(toys.ask(search, connect4.start(), 20, seed) for seed in range(30))
    assert np.mean([view.values[view.best] for view in views]) > 0.55
    assert np.mean([view.value[0] for view in views]) == pytest.approx(0.15, abs=0.15)
