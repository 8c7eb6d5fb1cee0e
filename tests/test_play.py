import io
import re

import pytest


@pytest.fixture
def play(cli, monkeypatch):
    def run(typed, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        return cli("play", *words, "--seed", 1)

    return run


def two_people(play, *typed, engine="rollout:200"):
    return play(typed, engine, "--game", "tictactoe", "--seat", 1, 2)


def test_a_game_is_played_by_names_in_any_case(play):
    outcome = two_people(play, "A1", "a2", " b1 ", "B2", "c1")
    assert outcome.status == 0
    assert outcome.out.endswith(" 1 X X X\n 2 O O .\n 3 . . .\n\nPlayer 1 wins.\n")


def test_a_mistyped_move_lists_the_legal_ones_and_asks_again(play):
    out = two_people(play, "a1", "a1", "b1").out
    assert "a1 is not a legal move. The legal moves are: b1 c1 a2 b2 c2 a3 b3 c3\n" in out
    assert "Player 2 plays b1." in out


def test_the_end_of_input_leaves_cleanly(play, tiny_run):
    outcome = play([], tiny_run.path, "--seat", 2)
    assert (outcome.status, outcome.err) == (0, "")
    assert len(re.findall("Player 1 plays", outcome.out)) == 1
    assert outcome.out.endswith("left unfinished.\n")


def test_the_hint_and_the_view_find_the_win(play):
    out = two_people(play, "a1", "a2", "b1", "b2", "hint", "view").out
    assert "The engine would play c1." in out
    assert re.search(r"c1 .* 100%", out) and "Best: c1, by proof" in out


def test_undo_takes_back_the_engine_s_reply_too(play):
    out = play(["undo", "b2", "undo", "moves"], "random", "--game", "tictactoe").out
    assert "no move of yours" in out
    assert "The legal moves are: a1 b1 c1 a2 b2 c2 a3 b3 c3" in out


def test_a_dice_game_of_three_is_played_to_its_end(play):
    out = play(["hold"] * 3000, "random", "--game", "pig:players=3", "--seat", 3).out
    assert re.search(r"Player 1 plays roll\. Chance: [1-6]\.", out)
    assert re.search(r"Player [12] wins\.\n$", out)  # the third never rolls


@pytest.mark.parametrize(
    ("words", "cause"), [(["random", "--seat", 3], "--seat"), (["human"], "engine")]
)
def test_bad_input_is_named(play, words, cause):
    outcome = play([], *words, "--game", "tictactoe")
    assert outcome.status == 2 and cause in outcome.err
