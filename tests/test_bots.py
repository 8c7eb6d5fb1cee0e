"""A function in a user's file as a player."""

import json
import shutil
from pathlib import Path

import pytest

import arena

BOTS = """
import sys, threading

def last(position, rng):
    print("thinking")
    return position.moves[-1]

def make(game, favourite):
    def choose(position, rng):
        names = [game.move_name(position, move) for move in position.moves]
        return favourite if favourite in names else names[0]
    return choose

def vandal(position, rng):
    position.state[:] = 1
    move, position.moves[:] = position.moves[0], 0
    return move

def crashes(position, rng):
    return 1 / 0

def leaves(position, rng):
    sys.exit()

def hangs(position, rng):
    threading.Event().wait(5)

def forgets(position, rng):
    pass

def cheats(position, rng):
    return 4

def misnames(position, rng):
    return "z9"
"""


@pytest.fixture(autouse=True)
def bots(cli):
    Path("Bots.py").write_text(BOTS)


def pit(cli, bot):
    return cli("pit", f"Bots.py{bot}", "random", "--game", "tictactoe", "--games", 4, "--json")


@pytest.mark.parametrize(
    ("bot", "choices"), [("last", ["c3", "c3"]), ("make:favourite=b2", ["b2", "a1"])]
)
def test_a_function_or_its_maker_chooses_moves(cli, bot, choices):
    Path("p.csv").write_text("moves,best\na1,b2\nb2,a1\n")
    words = "--game", "tictactoe", "--positions", "p.csv", "--json"
    assert cli("analyse", f"Bots.py:{bot}", *words).json["choices"] == choices


def test_a_bot_that_scribbles_on_its_position_changes_no_game(cli):
    tidy, untidy = (pit(cli, bot).json["players"][1] for bot in (":make:favourite=none", ":vandal"))
    assert tidy == untidy


def test_a_bot_plays_a_solo_game(cli):
    assert cli("evaluate", "Bots.py:last", "--game", 2048, "--episodes", 1, "--json").json[
        "returns"
    ]


@pytest.mark.parametrize(
    ("bot", "status", "message"),
    [
        (":crashes", 1, "line 20: return 1 / 0"),
        (":leaves", 1, "called exit()"),
        (":hangs", 1, "did not answer in 0.2 seconds"),
        (":forgets", 1, "returned None, which is not a legal move"),
        (":cheats", 1, "returned 4, which is not a legal move"),
        (":misnames", 1, "z9 is not a legal move"),
        ("", 2, "with one of: last, make,"),
        (":lost", 2, "Did you mean last?"),
        (":make", 2, "missing a required argument: 'favourite'"),
        (":last:depth=2", 2, "unexpected keyword argument 'depth'"),
    ],
)
def test_a_mistake_gets_one_message(cli, monkeypatch, bot, status, message):
    monkeypatch.setenv("ZEROCOACH_TIMEOUT", "0.2" if bot == ":hangs" else "60")
    result = pit(cli, bot)
    assert result.status == status and result.err.count("error:") == 1
    assert message in result.err and "Traceback" not in result.err


def test_stored_results_never_load_a_bot(cli, tiny_run):
    shutil.copytree(tiny_run.path, "run")
    words = "--games", 2, "--sims", 2, "--checkpoints", 2, "--threads", 1
    assert cli("rate", "run", "--opponents", "Bots.py:vandal", *words).status == 0
    matches = json.loads(Path("run/ratings.json").read_text())["matches"]
    assert any("vandal" in match["opponent"] for match in matches)
    Path("Bots.py").write_text("open('imported', 'w')")
    assert cli("rate", "run", *words).status == cli("report", "run", "--seconds", 0).status == 0
    assert not Path("imported").exists()


def test_a_function_from_python_may_name_its_move_too():
    player = arena.load_player("tictactoe", lambda position, rng: "B2")
    assert arena.choose_move(player, player.rules.start()) == 4
