"""The checker passes sound games, and names the law, the function and the way to each mistake."""

import itertools
import threading

import numpy as np
import pytest

import games
from games import CHANCE, Game, InputError, Layout, Symmetry, watchdog
from games.bundled._2048 import TwentyFortyEight
from games.bundled.azul import Azul
from games.bundled.connect4 import ConnectFour
from games.bundled.dots_and_boxes import DotsAndBoxes
from games.bundled.hex import Hex
from games.bundled.othello import Othello
from games.bundled.tictactoe import TicTacToe
from games.checker import faults, quick_check, shrinking
from games.loading import bundled_names
from games.native import NativeRules


@pytest.fixture(autouse=True)
def untimed_shrinking(monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 600)


@pytest.fixture
def no_shrinking(monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 0)


def check(game, **settings):
    """Check a game as it is, interpreted, which saves compiling each mistake."""
    return games.check(NativeRules(game, type(game).__name__), **{"games": 30} | settings)


def verdict(report):
    assert not report.passed and report.profile is None
    return report.failure.law, report.failure.function


class Race(Game):
    """Add 1 or 2 to a total, and win by reaching 6."""

    actions = 2

    def start(self):
        return np.zeros(2, np.int64)

    def mover(self, state):
        return state[1]

    def legal_moves(self, state):
        return [0, 1]

    def play(self, state, move):
        state[0] += move + 1
        state[1] = 1 - state[1]

    def is_over(self, state):
        return state[0] >= 6

    def results(self, state):
        return (1, -1) if state[1] else (-1, 1)

    def observe(self, state):
        return np.array([state[0] / 6])

    def move_name(self, state, move):
        return f"+{move + 1}"


def race(**members):
    return type("Race", (Race,), members)()


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_game_passes(name):
    rules = games.load(name)
    report = games.check(rules, games=2 if name == "2048" else 6, seconds=600)
    assert report.passed and not report.warnings, str(report)
    assert report.profile.compiled and report.profile.capped == 0
    assert report.profile.symmetries == len(rules.symmetries)


@pytest.mark.parametrize("game", [Hex(3, swap=True), DotsAndBoxes(1, 2), Azul(3)])
def test_bundled_games_pass_with_other_parameters(game):
    report = check(game, games=2 if game.players > 2 else 30, seconds=600)
    assert report.passed and not report.warnings, str(report)
    assert report.profile.symmetries == len(game.symmetries)


def test_the_profile_of_tictactoe_matches_the_known_odds_of_random_play(capsys):
    report = check(TicTacToe(), games=300, seconds=600)
    profile = report.profile
    assert (profile.games, profile.shortest, profile.longest) == (300, 5, 9)
    assert profile.most_branching == 9 and not profile.compiled
    assert profile.mean_length == pytest.approx(7.63, abs=0.2)
    assert np.array(profile.wins) / 300 == pytest.approx([0.585, 0.288], abs=0.06)
    assert "keeps every law in 300 random games" in str(report)
    assert capsys.readouterr() == ("", "")


def test_a_mirrored_board_with_an_unmirrored_policy():
    class Lopsided(ConnectFour):
        symmetries = [Symmetry(ConnectFour.symmetries[0].cells, np.arange(7))]

    report = check(Lopsided())
    assert verdict(report) == (faults.SYMMETRY, "symmetries[0]")
    (column,) = report.failure.moves
    assert column != "4" and "observe()" in str(report)
    assert str(report).split()[-7:].index("X") + 1 == int(column)  # the board's last row


def test_connect_four_upside_down():
    class UpsideDown(ConnectFour):
        flipped = Symmetry(np.arange(42).reshape(6, 7)[::-1].ravel(), np.arange(7))
        symmetries = [*ConnectFour.symmetries, flipped]

    report = check(UpsideDown())
    assert verdict(report) == (faults.SYMMETRY, "symmetries[1]")
    assert len(report.failure.moves) == 1


def test_a_wrong_symmetry_where_the_start_is_not_its_own_image():
    game = Othello(4)
    game.symmetries = [Symmetry(game.layout.mirror()[0].cells, np.arange(16))]
    report = check(game)
    assert verdict(report) == (faults.SYMMETRY, "symmetries[0]")
    assert "legal_moves()" in report.failure.problem


def test_a_symmetry_that_only_the_results_break(no_shrinking):
    class CornerWins(TicTacToe):
        def results(self, state):
            return (1, -1) if state[0] == 1 else super().results(state)

    report = check(CornerWins())
    assert verdict(report)[0] == faults.SYMMETRY
    assert "results()" in report.failure.problem


def test_a_symmetry_that_chance_breaks(no_shrinking):
    class LeftHeavy(TwentyFortyEight):
        symmetries = TwentyFortyEight.symmetries[3:4]  # the mirror

        def chances(self, state):
            chances = super().chances(state) * np.tile([2, 2, 1, 1, 1, 1, 1, 1], 4)
            return chances / chances.sum()

    report = check(LeftHeavy())
    assert verdict(report)[0] == faults.SYMMETRY
    assert "chance" in report.failure.problem


@pytest.mark.parametrize(
    ("cells", "moves", "word"),
    [
        (np.arange(8), np.arange(9), "cells"),
        (np.zeros(9, int), np.arange(9), "cells"),
        (np.arange(9), np.arange(10), "moves"),
        (np.arange(9), np.arange(9) + 1, "moves"),
    ],
)
def test_a_symmetry_of_the_wrong_shape(cells, moves, word):
    report = check(type("Misshapen", (TicTacToe,), {"symmetries": [Symmetry(cells, moves)]})())
    assert verdict(report) == (faults.SYMMETRY, "symmetries[0]")
    assert f"`{word}`" in report.failure.problem


def test_a_symmetry_with_no_twin_to_play_is_a_warning():
    def observe(self, state):
        return np.array([state[0] / 6, 1, 0, 0])

    report = check(race(observe=observe, symmetries=[Symmetry(np.arange(4)[::-1], np.arange(2))]))
    assert report.passed and report.profile.symmetries == 0
    assert "Could not prove symmetries[0]" in report.warnings[0]


@pytest.mark.parametrize(
    "query", ["mover", "legal_moves", "is_over", "observe", "score", "move_name", "draw"]
)
def test_a_query_that_changes_the_state(query):
    def meddling(self, state, *move):
        if state[0] == 3:
            state[0] = 4  # asking twice would show nothing
        return getattr(Race, query)(self, state, *move)

    report = check(race(**{query: meddling}))
    assert verdict(report) == (faults.PURE, f"{query}()")
    assert sorted(report.failure.moves) == ["+1", "+2"]
    assert report.failure.board == "[3 0]" or query == "draw"


def test_a_live_state_with_no_move(no_shrinking):
    class NoDraws(TicTacToe):
        def is_over(self, state):
            return state[10] != 0

    report = check(NoDraws(), games=100)
    assert verdict(report) == (faults.MOVES, "legal_moves()")
    assert len(report.failure.moves) == 9 and "." not in report.failure.board


def test_a_result_out_of_range_is_reached_by_the_shortest_game():
    class Generous(ConnectFour):
        symmetries = ()

        def results(self, state):
            return 2, -2

    report = check(Generous())
    assert verdict(report) == (faults.RESULTS, "results()")
    assert len(report.failure.moves) == 7
    assert games.load("connect4").after(report.failure.moves).over


ticks = itertools.count()
MISTAKES = {
    (faults.MOVER, "mover()"): {"mover": lambda _, s: 2 if s[0] == 4 else s[1]},
    (faults.MOVES, "legal_moves()"): {"legal_moves": lambda _, s: [0, 1, 1][: 2 + (s[0] == 4)]},
    (faults.SHAPES, "observe()"): {"observe": lambda _, s: np.zeros(1 + (s[0] == 4))},
    (faults.SHAPES, "score()"): {"score": lambda _, s: [0] * (2 + (s[0] == 4))},
    (faults.SHAPES, "symbols()"): {
        "layout": Layout(1, 2),
        "symbols": lambda _, s: "." * (2 + (s[0] == 4)),
    },
    (faults.NAMES, "move_name()"): {"move_name": lambda _, s, m: f"+{1 + m * (s[0] != 4)}"},
    (faults.REPEATS, "observe()"): {"observe": lambda _, s: np.array([next(ticks) * (s[0] == 4)])},
    (faults.RETURNS, "is_over()"): {"is_over": lambda _, s: 8 // int(4 - s[0]) < 0},
    (faults.CHANCES, "chances()"): {
        "mover": lambda _, s: CHANCE if s[0] == 4 else s[1],
        "chances": lambda _, s: [0.5, 0.4],
    },
}


@pytest.mark.parametrize("expected", MISTAKES, ids=" ".join)
def test_a_mistake_at_a_total_of_four(expected):
    report = check(race(**MISTAKES[expected]))
    assert verdict(report) == expected
    assert report.failure.moves == ["+2", "+2"]


def test_a_step_that_draws_random_numbers():
    rng = np.random.default_rng(0)

    def play(self, state, move):
        Race.play(self, state, move * rng.integers(2))

    assert verdict(check(race(play=play))) == (faults.REPEATS, "play()")


def test_an_exception_is_shown_with_its_line_and_the_move_that_raised_it():
    def play(self, state, move):
        state[2 * (state[0] == 2 and move == 0)] += move + 1

    report = check(race(play=play))
    assert verdict(report) == (faults.RETURNS, "play()")
    assert report.failure.moves == ["+2", "+1"]
    assert "IndexError" in str(report) and "state[2 * (state[0] == 2" in str(report)


def test_compiled_and_interpreted_rules_that_differ():
    class Plain(Race):
        def observe(self, state):
            return np.array([state[0] / 8])

    class Doubled(Plain):
        def observe(self, state):
            return np.array([state[0] / 4])

    rules = games.load(Plain())
    rules._interpreted = NativeRules(Doubled(), "doubled")._interpreted  # as if past the trial
    report = games.check(rules)
    assert verdict(report) == (faults.COMPILED, "observe()")
    assert len(report.failure.moves) == 1


def test_a_mistake_found_while_loading_is_a_report_too():
    report = games.check(race(legal_moves=lambda _, s: [True, False]))
    assert verdict(report) == (faults.MOVES, "legal_moves()")
    assert "np.flatnonzero" in str(report) and "at the start" in str(report)


def test_a_rule_that_never_returns(monkeypatch):
    release = threading.Event()

    def is_over(self, state):
        return state[0] >= 6 and release.wait()

    rules = NativeRules(race(is_over=is_over), "race")
    monkeypatch.setattr(watchdog, "PATIENCE", 0.5)
    report = games.check(rules, games=1)
    release.set()
    assert verdict(report)[0] == faults.RETURNS
    assert "is_over()" in str(report) and "has not returned" in str(report)


def test_an_observation_that_hides_whose_turn_matters_is_a_warning():
    report = check(race(legal_moves=lambda _, state: [0] if state[1] else [0, 1]))
    assert report.passed
    (warning,) = report.warnings
    assert "observe() hides something that changes the legal moves" in warning
    assert "whose turn" in warning and 'after the moves "+' in warning


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"observe": lambda _, s: np.array([s[0] % 4])}, "changes what the move"),
        ({"observe": lambda _, s: s * 100}, "values up to 500"),
        ({"max_moves": 4}, "cut off at max_moves"),
        ({"results": lambda _, s: (1e-4, 1e-4)}, "make it all zeros"),
    ],
)
def test_other_warnings(members, words):
    report = check(race(**members))
    assert report.passed and words in report.warnings[0]


def test_a_quick_check_gives_up_on_a_game_without_end():
    endless = race(is_over=lambda _, s: False, observe=lambda _, s: s / 1e9, max_moves=10**7)
    report = quick_check(NativeRules(endless, "endless"))
    assert report.failure is None and report.profile is None
    assert not report.passed and "finished no game" in str(report)


def test_the_command_fails_if_it_finished_no_game(cli):
    result = cli("check", "tictactoe", "--seconds", 1e-9)
    assert result.status == 1 and "--seconds 20" in result.out
    assert '"passed": false' in cli("check", "tictactoe", "--seconds", 1e-9, "--json").out


def test_games_that_were_all_cut_off_are_not_said_to_keep_every_law():
    report = check(race(max_moves=2))
    assert "keeps every law" not in str(report) and "nor its results were tested" in str(report)


@pytest.mark.parametrize(
    ("bounds", "draw"), [((0, 1), 0.5), ((0, 3), 1), ((1, 3), 2), ((-2, 0), -1), ((-1, 3), 1)]
)
def test_a_draw_is_not_sent_to_zero_where_zero_is_no_draw(bounds, draw):
    assert not check(race(result_range=bounds, results=lambda _, s: (draw, draw))).warnings


@pytest.mark.parametrize("member", ["picture", "narrate"])
def test_a_picture_or_a_narration_that_raises(member):
    report = check(race(**{member: lambda _, state, *more: 1 // int(state[0] - 4) and None}))
    assert verdict(report) == (faults.RETURNS, f"{member}()")


def test_bad_input_is_no_failed_check():
    with pytest.raises(InputError, match="Did you mean gomoku"):
        games.check("gomokku")
    with pytest.raises(InputError, match="at least one game"):
        games.check("tictactoe", games=0)


def test_rules_that_do_not_compile_pass_and_the_warning_names_the_reason(caplog):
    class Spelled(Race):
        def is_over(self, state):
            return self.reached(state)

        def reached(self, state):
            return format(state[0], ".1f") in ("6.0", "7.0")

    report = games.check(Spelled(), games=5)
    assert report.passed and not report.profile.compiled
    line = Spelled.reached.__code__.co_firstlineno + 1
    assert f"line {line}: return format(" in caplog.text
