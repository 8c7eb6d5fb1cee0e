"""GTP engines as players, and our players as an engine."""

import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import arena
import games
from arena.gtp.notation import Notation
from arena.gtp.process import EngineProcess
from games import InputError
from games.bundled.go import Go
from games.bundled.hex import Hex
from games.bundled.othello import Othello
from games.native import NativeRules
from nets.alphazero import AlphaZeroNetwork
from nets.checkpoint import Checkpoint
from nets.network import Architecture

MAIN = Path(__file__).parent.parent / "main.py"
GNUGO = "--mode gtp --chinese-rules --positional-superko --capture-all-dead --level 0 --seed 1"

# Plays the first free cell of tic-tac-toe, with a child of its own, and misbehaves on request.
MOCK = """
import os, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(os.getpid(), child.pid, file=open("pids", "a"), flush=True)
print("Mock 1.0, at your service")
fault, taken = sys.argv[1], []
for line in sys.stdin:
    command, *words = line.split()
    answer = "= "
    if command == "clear_board":
        taken = []
    elif command == "play":
        taken.append(words[1])
    elif command == "genmove":
        print("thinking hard", file=sys.stderr, flush=True)
        if fault == "crash":
            os._exit(3)
        if fault == "hang":
            open("hangs", "w").close()
            time.sleep(600)
        free = [c + r for c in "ABC" for r in "321" if c + r not in taken]
        taken.append(free[0])
        faults = {"illegal": "= Z9", "refuse": "? tired", "resign": "= Resign"}
        answer = faults.get(fault, f"= {free[0].lower()}")
    print(answer, end="\\r\\n\\r\\n", flush=True)
"""


def installed(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/games")
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    return path


@pytest.fixture
def mock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mock.py").write_text(MOCK)
    return lambda fault: f"gtp:{shlex.quote(sys.executable)} -S mock.py {fault}"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def mocks_have_ended():
    pids = Path("pids").read_text().split()
    states = [Path(f"/proc/{pid}/stat") for pid in pids]
    try:
        return pids and all(not path.exists() or ") Z" in path.read_text() for path in states)
    except OSError:  # it went between the two looks
        return False


def talk(cli, monkeypatch, commands, *words):
    """The responses of `zerocoach gtp` to commands that are parted by semicolons."""
    monkeypatch.setattr("sys.stdin", io.StringIO(commands.replace(";", "\n")))
    result = cli("gtp", *words)
    assert result.status == 0 and result.out.endswith("\n\n"), result.err
    return [answer.strip() for answer in result.out.split("\n\n")[:-1]]


def test_gnugo_beats_random_play_from_random_openings():
    rules = NativeRules(Go(5, komi=0.5), "go")
    engine = f"gtp:{installed('gnugo')} {GNUGO}"
    result = arena.pit(rules, [engine, "random"], games=4, opening_plies=2, threads=2)
    assert (result.games, result.players[0].wins) == (4, 4)


def test_an_engine_that_resigns_loses_the_game(mock, cli, monkeypatch):
    words = [mock("resign"), "--game", "tictactoe"]
    result = cli("pit", "random", *words, "--games", 2, "--save", "kept", "--json").json
    assert [player["wins"] for player in result["players"]] == [2, 0]
    assert [arena.SavedGame.read(path).winner for path in sorted(Path("kept").iterdir())] == [0, 1]
    assert cli("play", *words, "--seat", 0, "--save", "a.game").out.endswith("resigns.\n")
    assert arena.SavedGame.read("a.game").winner == 1
    assert talk(cli, monkeypatch, "genmove b", *words) == ["= resign"]


def test_hex_is_numbered_as_its_programs_number_it():
    rules = NativeRules(Hex(size=9), "hex")
    words = [Notation(rules).word(rules.start(), move) for move in (0, 8, 72)]
    assert words == ["A1", "I1", "A9"]


def test_gnugo_sees_the_board_that_we_see():
    rules = games.load("go")
    notation, rng = Notation(rules), np.random.default_rng(0)
    engine = EngineProcess(f"{installed('gnugo')} {GNUGO}")
    path = rules.play_randomly(rules.start(), rng, 90).path()
    plays = [
        f"play {'bw'[step.previous.mover]} {notation.word(step.previous, step.last_move)}"
        for step in path[1:]
    ]
    *answers, legal = engine.ask(["boardsize 9", *plays, f"all_legal {'bw'[path[-1].mover]}"])
    assert all(answer.accepted for answer in answers)
    assert legal.text.split() == [notation.word(path[-1], move) for move in path[-1].moves[:-1]]


class MirroredOthello(Othello):
    def start(self):
        state = super().start()
        state[:64] = state[:64].reshape(8, 8)[::-1].ravel()
        return state


@pytest.mark.parametrize("mirrored", [False, True])
def test_rhino_plays_whole_games_with_passes_from_either_side_of_the_board(mirrored):
    rules = NativeRules(MirroredOthello(), "mirrored") if mirrored else games.load("othello")
    engine, passes = f"gtp:{installed('gtp-rhino')} -l 1 -b 0 -e 4 -w 4", []

    def at_random(position, rng):
        passes.append(position.moves[0] == 64)
        return rng.choice(position.moves)

    result = arena.pit(rules, [engine, at_random], games=2 if mirrored else 6, threads=1)
    assert result.players[0].wins == result.games and any(passes)


def test_an_engine_that_cannot_play_the_game_is_refused(cli):
    engine = f"gtp:{installed('gtp-rhino')}"
    result = cli("pit", engine, "random", "--game", "tictactoe")
    assert result.status == 2 and 'refused "boardsize 3": unacceptable size' in result.err


@pytest.mark.parametrize(
    ("player", "game", "message"),
    [
        ("gtp:", "tictactoe", "needs a command"),
        ("gtp:./absent --mode gtp", "tictactoe", "Cannot start the engine ./absent"),
        ("gtp:engine 'open", "tictactoe", "No closing quotation"),
        ("gtp:./absent", "pig", "two players and no chance"),
    ],
)
def test_a_wrong_command_is_bad_input(cli, player, game, message):
    result = cli("pit", player, "random", "--game", game)
    assert result.status == 2 and message in result.err


def test_an_engine_is_brought_to_each_position_and_ends_with_the_command(cli, mock):
    Path("p.csv").write_text("moves,best\na1 a2,a3\na1,a2\na1 a2 a3 b2,b1\nb2,c3\n")
    scored = cli("analyse", mock("none"), "--game", "tictactoe", "--positions", "p.csv", "--json")
    assert scored.json["choices"] == ["a3", "a2", "b1", "a1"]
    match = cli("pit", mock("none"), "rollout:50", "--game", "tictactoe", "--games", 8, "--json")
    assert match.json["games"] == 8
    wait_until(mocks_have_ended)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "ended with status 3"),
        ("hang", "did not answer in 2 seconds"),
        ("illegal", 'with "Z9", which is not legal'),
        ("refuse", ": tired"),
    ],
)
def test_a_fault_ends_the_match_with_the_last_words(cli, mock, monkeypatch, fault, message):
    monkeypatch.setenv("ZEROCOACH_TIMEOUT", "2" if fault == "hang" else "60")
    result = cli("pit", mock(fault), "random", "--game", "tictactoe", "--threads", 1)
    assert result.status == 1 and result.err.count("error:") == 1
    assert message in result.err and "thinking hard" in result.err
    wait_until(mocks_have_ended)


def test_a_hung_engine_does_not_outlive_a_killed_program(mock):
    script = "import sys, arena.gtp.process as p; p.EngineProcess(sys.argv[1]).ask(['genmove b'])"
    command = [sys.executable, "-c", script, mock("hang").removeprefix("gtp:")]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(MAIN.parent)}) as program:
        try:
            wait_until(Path("hangs").exists)
        finally:
            program.send_signal(signal.SIGKILL)
    wait_until(mocks_have_ended)


def test_a_path_never_names_a_command(mock):
    with pytest.raises(InputError, match="There is no file"):
        arena.load_player("tictactoe", Path(mock("none")))
    assert not Path("pids").exists()


def test_a_position_set_up_by_hand_is_refused(mock):
    rules = games.load("tictactoe")
    with pytest.raises(InputError, match="only by moves from the start"):
        arena.choose_move(
            arena.load_player(rules, mock("none")), rules.at(rules.after(["a1"]).state)
        )


def test_bad_commands_get_errors_and_the_session_goes_on(cli, monkeypatch):
    exchange = {
        "7 protocol_version # a comment": "=7 2",
        "8 dance": "?8 unknown command",
        "_run name": "? unknown command",
        "9": "?9 unknown command",
        "play black": "? syntax error",
        "play red a1": "? syntax error",
        "komi nan": "? syntax error",
        "boardsize nine": "? syntax error",
        "boardsize 99": "? unacceptable size",
        "undo": "? cannot undo",
        "play b i5": "? illegal move",
        "play\tB j9\r": "=",
        "play w J9": "? illegal move",
        "fixed_handicap 2": "? board not empty",
        "known_command genmove": "= true",
        "final_status_list alive": "= J9",
        "quit": "=",
    }
    commands = ";".join(["", "# nothing", *exchange, "name"])
    assert talk(cli, monkeypatch, commands, "random", "--game", "go") == list(exchange.values())


def test_stones_may_come_out_of_turn_and_after_passes(cli, monkeypatch):
    commands = "play w a1;play w b1;play b pass;play w pass;genmove b;play w c1;play b a9;undo"
    answers = talk(cli, monkeypatch, f"{commands};showboard;final_score", "random", "--game", "go")
    assert answers[:8] == ["="] * 4 + ["= pass"] + ["="] * 3
    assert answers[8].splitlines()[-1] == " 1 O O O . . . . . ." and "X" not in answers[8]
    assert answers[9] == "= W+88.5"


@pytest.mark.parametrize("size", [5, 7, 9, 10, 19])
def test_handicaps_are_placed_as_gnugo_places_them(cli, monkeypatch, size):
    monkeypatch.setattr(NativeRules, "compile", lambda self: None)
    monkeypatch.setattr(
        "arena.gtp.notation.sample", lambda rules: type("S", (), {"has_dice": False})
    )
    commands = [f"boardsize {size}"]
    for count in range(1, 11):
        commands += ["clear_board", f"fixed_handicap {count}"]
    theirs = EngineProcess(f"{installed('gnugo')} --mode gtp").ask(commands)
    ours = talk(cli, monkeypatch, ";".join(commands), "random", "--game", "go")
    for mine, (accepted, text) in zip(ours, theirs, strict=True):
        assert mine[0] == ("=" if accepted else "?")
        assert not accepted or sorted(mine.split()[1:]) == sorted(text.split())


def test_a_network_takes_another_komi_but_no_other_board(cli, monkeypatch):
    monkeypatch.setattr(NativeRules, "compile", lambda self: None)
    rules = games.load("go:size=3")
    Checkpoint.of(AlphaZeroNetwork(rules, Architecture(4, 0)), rules, {}, 0).save(Path("go.pt"))
    commands = "boardsize 4;boardsize 3;set_free_handicap a1 b2;komi 0.5;final_score;genmove w"
    *answers, move = talk(cli, monkeypatch, commands, "go.pt", "--sims", 2)
    assert answers == ["? unacceptable size", "=", "=", "=", "= B+8.5"]
    assert move[0] == "=" and move[2:] not in ("", "A1", "B2")


def test_as_an_othello_engine_it_counts_rows_from_the_top(cli, monkeypatch):
    commands = "play b d6;play b d3;genmove b;play w c3;final_score"
    answers = talk(cli, monkeypatch, commands, "random", "--game", "othello")
    assert answers == ["? illegal move", "=", "? it is not black's turn", "=", "= 0"]


def test_it_plays_itself_through_the_protocol_in_a_game_without_vertices(cli):
    engine = "gtp:" + shlex.join([sys.executable, str(MAIN), "gtp", "greedy", "--game", "connect4"])
    match = cli(
        "pit", engine, "random", "--game", "connect4", "--games", 2, "--threads", 1, "--json"
    )
    assert match.json["games"] == 2
