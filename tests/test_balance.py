"""`balance` and the exact solver, on games whose answers are known."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest
from toys import Gamble, SampledGamble, Table, interpreted

from arena.balance import Played, Strength, lead_changes, measure
from arena.exact import Unsolved, solve
from arena.players import rollout_player
from arena.workers import Workers
from games import Game
from games.watchdog import Stop

GUIDE = Path(__file__).parent.parent / "docs" / "add-a-game.md"


class Nim(Game):
    """Take one or two, and win by taking the last. Move 2 resigns."""

    actions = 3
    max_moves = 5000

    def __init__(self, heap=7):
        self.heap = heap

    def start(self):
        return np.array([self.heap, 0])

    def mover(self, state):
        return state[1]

    def legal_moves(self, state):
        return [0, 1, 2] if state[0] > 1 else [0, 2]

    def play(self, state, move):
        state[0] = 0 if move == 2 else state[0] - move - 1
        state[1] ^= move != 2

    def is_over(self, state):
        return state[0] == 0

    def results(self, state):
        return (1, -1) if state[1] else (-1, 1)

    def observe(self, state):
        return state[:1] / self.heap


@pytest.fixture
def obstruction():
    """The guide's own game."""
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.S)
    space = {}
    exec(next(block for block in blocks if "class Obstruction" in block), space)
    return interpreted(space["Obstruction"](size=5))


def test_five_by_five_obstruction_is_won_only_at_c3(obstruction):
    with Workers.threads(1) as workers:
        solution = measure(rollout_player(obstruction, 16), 2, workers, solve_seconds=600).exact
    assert (solution.results, solution.best_moves) == ([1, -1], ["c3"])


@pytest.mark.parametrize(("heap", "results", "best"), [(9, [-1, 1], "012"), (8, [1, -1], "1")])
def test_nim_is_lost_at_a_multiple_of_three(heap, results, best):
    solution = solve(interpreted(Nim(heap)), threading.Event())
    assert (solution.results, solution.best_moves) == (results, list(best))


def test_dice_are_weighed():
    solution = solve(interpreted(Gamble(0.7)), threading.Event())
    assert (solution.results, solution.best_moves) == ([0.4, -0.4], ["1"])
    assert not solution.is_certain


@pytest.mark.parametrize(
    ("rules", "stop", "reason"),
    [
        (interpreted(Table(players=3)), Stop(), "more than two"),
        (interpreted(Table()), Stop(), "not the other's loss"),
        (SampledGamble(0.5), Stop(), "sampled"),
        (interpreted(Nim()), Stop(at=0), "too many positions"),
    ],
)
def test_no_value_is_claimed_without_a_proof(rules, stop, reason):
    with pytest.raises(Unsolved, match=reason):
        solve(rules, stop)


def test_verdicts_contradict_only_where_the_results_differ():
    def strength(wins):
        results = [np.array([1.0, -1.0]) * (1 if n < wins else -1) for n in range(100)]
        return Strength.of(8, [Played(r, n, 5, False, 0, {}, set()) for n, r in enumerate(results)])

    even, near, ahead = strength(45), strength(58), strength(62)
    assert near.verdict == even.verdict != ahead.verdict
    assert ahead.contradicts(even) and not ahead.contradicts(near) and not near.contradicts(even)


def test_only_a_clear_lead_can_change():
    first_seat = np.array([0.0, 0.3, -0.05, 0.4, -0.5, 0.02, -0.6, 1.0])
    assert lead_changes(np.stack([first_seat, -first_seat], axis=1), margin=0.2) == 2


def test_a_bad_move_is_unused_and_the_worst_opening():
    with Workers.threads(1) as workers:
        found = measure(rollout_player(interpreted(Nim(4)), 16), 24, workers)
    assert [move.move for move in found.unused_moves] == []  # too few distinct games to tell
    scores = [(*each.moves, each.score.mean) for each in found.openings]
    assert scores == [("0", 1), ("1", 0), ("2", 0)]
    strongest = found.strengths[-1]
    assert strongest.distinct_games <= 2 and strongest.wins[0].low < 0.5 < strongest.wins[0].mean

    with Workers.threads(1) as workers:
        found = measure(rollout_player(interpreted(Nim(16)), 16), 12, workers)
    assert [move.move for move in found.unused_moves] == ["2"]


def test_tic_tac_toe_is_a_draw_and_hex_favours_the_first_seat(cli):
    variants = ["--game", "tictactoe", "--game", "hex:size=3"]
    outcome = cli("balance", "rollout:400", *variants, "--games", 80, "--threads", 1, "--json")
    tictactoe, hex3 = outcome.json["variants"]

    random, *_, strong = tictactoe["strengths"]
    for estimate, known in zip(
        [*random["wins"], random["draws"]], (0.585, 0.288, 0.127), strict=True
    ):
        assert estimate["low"] < known < estimate["high"]
    assert (random["verdict"], strong["verdict"]) == ("favours player 1", "mostly drawn")
    assert "changes with the strength" in tictactoe["warnings"][0]
    assert tictactoe["exact"]["results"] == [0, 0] and len(tictactoe["exact"]["best_moves"]) == 9
    groups = sorted(opening["moves"] for opening in tictactoe["openings"])
    assert groups == [["a1", "c1", "a3", "c3"], ["b1", "a2", "c2", "b3"], ["b2"]]
    assert not tictactoe["doublings"][-1]["wins"]

    assert hex3["strengths"][-1]["verdict"] == "favours player 1"
    assert hex3["strengths"][-1]["draws"]["mean"] == 0
    assert hex3["exact"]["best_moves"] == ["c1", "a2", "b2", "c2", "a3"]
    assert hex3["strengths"][-1]["length"]["mean"] < 7
    assert hex3["openings"][0]["moves"][0] in hex3["exact"]["best_moves"]
    assert hex3["openings"][-1]["moves"][0] not in hex3["exact"]["best_moves"]
    page = Path("balance.html").read_text(encoding="utf-8")
    assert "Side by side" in page and "only c1 a2 b2 c2 a3 will do" in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["random", "--game", "tictactoe"], "does not search"),
        (["rollout:4", "--game", "tictactoe"], "at least 16"),
        (["rollout:50", "--game", "2048"], "do not compete"),
        (["pretrained:level=7", "--game", "othello"], "no level or clock"),
        (["rollout:50"], "name the game"),
        (["rollout:50", "--out", "best.pt"], ".html"),
        (["a", "b", "c", "--game", "x", "--game", "y"], "once or 3 times"),
    ],
)
def test_bad_input_is_named(cli, words, cause):
    outcome = cli("balance", *words)
    assert outcome.status == 2 and cause in outcome.err
