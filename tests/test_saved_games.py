"""Game files in both formats, and the commands that keep and review them."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY
from toys import Gamble, SampledGamble, ignorant, interpreted

import arena
import games
from arena import SavedGame
from arena.players import SearchPlayer
from coach import Coach, Run
from coach.datasets import ExampleSet
from coach.examples import Examples
from games import InputError
from mcts import SearchSettings

WON = """Game: tictactoe
Format: 1
Player 1: Zoë #1
Player 2: runs/tictactoe
Result: 1 -1  # Player 1 wins.

1. b2
2. b1
3. a1
4. c3
5. a3
6. a2
7. c1
"""
# Black takes a stone. The variation and the brackets in the comment are not part of the game.
CAPTURE = r"""(;GM[1]FF[4]SZ[9]KM[7.5]PB[Zoë \] \\]RE[W+Resign]
;B[ba]C[not ;B[ee\] (nor this)]
;W[aa]
(;B[ab];W[];B[cb])
(;B[ii]))
"""
GNUGO = shutil.which("gnugo", path="/usr/games:/usr/bin:/usr/local/bin")


@pytest.fixture(scope="module")
def tictactoe():
    return games.load("tictactoe")


@pytest.fixture(scope="module")
def go():
    return games.load("go")


def test_the_format_is_as_documented(tictactoe):
    end = tictactoe.after(["b2", "b1", "a1", "c3", "a3", "a2", "c1"])
    assert SavedGame(tictactoe, end, ["Zoë #1", "runs/tictactoe"]).text() == WON
    assert SavedGame.parse(WON, tictactoe).players == ["Zoë #1", "runs/tictactoe"]


@pytest.mark.parametrize("name", ["pig:players=3", "2048", "sampled"])
@pytest.mark.parametrize("moves", [0, 7, 1000])
def test_a_game_comes_back_with_its_dice(name, moves):
    rules = SampledGamble(0.5) if name == "sampled" else games.load(name)
    for seed in range(3):
        end = rules.play_randomly(rules.start(), np.random.default_rng(seed), moves)
        read = SavedGame.parse(SavedGame(rules, end).text(), rules).end
        assert [each.last_move for each in read.path()] == [each.last_move for each in end.path()]


@pytest.mark.parametrize(
    "data",
    [
        WON.upper().encode(),
        WON.lower().encode("cp1252"),
        WON.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        WON.replace("\n", " \r").replace(" ", "\t").encode("utf-16"),
        f"My best game\n\n{WON}".replace("Format", "Date: 3 May\nFormat").encode(),
        b"Game:tictactoe\n# no numbers\nb2 b1 a1 c3  # forced\n5. a3 6. a2 7. c1",
    ],
)
def test_another_editors_file_reads_the_same(tictactoe, tmp_path, data):
    (tmp_path / "a.txt").write_bytes(data)
    read = SavedGame.read(tmp_path / "a.txt")
    assert tictactoe.history(read.end) == ["b2", "b1", "a1", "c3", "a3", "a2", "c1"]


@pytest.mark.parametrize("name", ["go:size=9", "Go: Komi = 7.50, Size = 9"])
def test_a_games_name_may_state_its_defaults_in_any_order(go, name):
    assert go.history(SavedGame.parse(f"Game: {name}\n1. e5", go).end) == ["e5"]
    with pytest.raises(InputError, match="not of go"):
        SavedGame.parse(f"Game: {name.replace('9', '7')}\n1. e5", go)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WON.replace("4. c3", "4. b2"), "line 10: b2 is not a legal move"),
        (WON.replace("4. c3\n", ""), "line 10: Move 4 should come next, and not move 5"),
        (WON[:-6], "line 5: The result is given as 1 -1, but the moves make it unfinished"),
        (WON.replace("1 -1", "-1 1"), "line 5: The result is given as -1 1"),
        (WON + "8. c2", "line 14: The game is over"),
        (WON + WON, "line 14: Game was already given on line 1"),
        ("\n" + WON.replace(": tictactoe", ": hex"), "line 2: This is a game of hex, not of tic"),
        (WON.replace("Format: 1", "Format: 2"), "format version 2"),
        (WON.replace("Format: 1", "Format: x"), "line 2: Format must be a whole number"),
        ('\n[Event "Chess"]\n1. e4 e5', "line 2: This is not a saved game"),
        ("", "line 1: This is not a saved game"),
        (CAPTURE, "line 1: This is a game of Go on 9 x 9, not of tictactoe"),
    ],
)
def test_a_damaged_or_foreign_file_gets_its_line_and_the_cause(tictactoe, text, message):
    with pytest.raises(InputError, match=f"^a.game.*{message}"):
        SavedGame.parse(text, tictactoe, "a.game")


@pytest.mark.parametrize("moves", ["1. roll\n2. hold", "1. roll 6\n2. roll"])
def test_a_missing_die_is_named(moves):
    with pytest.raises(InputError, match=r"line 3: .*outcome of chance"):
        SavedGame.parse(f"Game: pig:players=3\n{moves}", games.load("pig:players=3"))


def test_a_file_never_imports_a_game(tmp_path):
    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "a.game").write_text(f"Game: {tmp_path / 'evil.py'}\n")
    with pytest.raises(InputError, match=r"line 1: .* --game"):
        SavedGame.read(tmp_path / "a.game")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "spelling", [str, str.lower, str.upper, lambda t: t.replace(";", "\n\n; ")]
)
def test_sgf_gives_its_main_line(go, spelling):
    read = SavedGame.parse(spelling(CAPTURE), go)
    assert go.history(read.end) == ["b1", "a1", "a2", "pass", "c2"]
    assert (read.players[0].lower(), read.winner) == ("zoë ] \\", 1)
    assert SavedGame.parse(read.sgf(), go).players == read.players


def test_a_handicap_is_a_row_of_passes(go):
    read = SavedGame.parse("(;SZ[9]HA[2]AB[gc][cg];W[ee];B[tt])", go)
    assert go.history(read.end) == ["g3", "pass", "c7", "e5", "pass"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("W[aa]", "W[ba]", r"line 3: W\[ba\] is not legal"),
        ("W[aa]", "W[ak]", r"line 3: W\[ak\] is not a point"),
        ("W[aa]", "AW[aa]", "line 3: AW sets a position up"),
        ("W[aa]", "W aa", "line 3: W is not a property"),
        (";B[cb])\n(;B[ii]))\n", ";B[cb]", "line 4: The file ends"),
        ("cb])\n(;B[ii]))\n", "c", "line 4: .* never closed"),
        ("GM[1]", "GM[11]", "line 1: GM.* is not Go"),
        ("SZ[9]", "", "line 1: This is a game of Go on 19 x 19"),
        ("KM[7.5]", "KM[nan]", "line 1: KM.* is not a number"),
    ],
)
def test_damaged_sgf_gets_its_line_and_the_cause(go, old, new, message):
    with pytest.raises(InputError, match=f"^a.sgf, {message}"):
        SavedGame.parse(CAPTURE.replace(old, new), go, "a.sgf")


@pytest.mark.skipif(GNUGO is None, reason="needs GNU Go")
def test_gnu_go_finds_the_same_stones_in_our_sgf(go, tmp_path):
    end = go.play_randomly(go.start(), np.random.default_rng(0), 70)
    SavedGame(go, end, ["a]", "b"]).write(tmp_path / "a.sgf")
    commands = f"loadsgf {tmp_path / 'a.sgf'}\nlist_stones black\nlist_stones white\n"
    answers = subprocess.check_output([GNUGO, "--mode", "gtp"], input=commands, text=True)
    for mark, answer in zip("XO", answers.split("=")[2:], strict=True):
        cells = [cell for cell, symbol in enumerate(go.symbols(end)) if symbol == mark]
        assert set(answer.split()) == {f"{'ABCDEFGHJ'[c % 9]}{9 - c // 9}" for c in cells}


def test_pit_saves_the_games_that_it_counts(cli, tictactoe):
    words = ["pit", "greedy", "random", "--game", "tictactoe", "--games", 10, "--save", "kept"]
    results = [cli(*words, "--seed", seed, "--json").json for seed in (0, 1)]
    saved = [SavedGame.read(path, tictactoe) for path in sorted(Path("kept").iterdir())]
    assert len(saved) == 20 and saved[0].random_moves > 0
    for result, kept in zip(results, (saved[:10], saved[10:]), strict=True):
        for seat, standing in enumerate(result["seats"]):
            assert standing["wins"] == sum(game.end.results[seat] == 1 for game in kept)
            own = [game.end.results[seat] for game in kept if game.players[seat] == "greedy"]
            assert standing["player_scores"][0] == pytest.approx((np.mean(own) + 1) / 2)


def test_play_saves_loads_and_overwrites_no_other_game(cli, monkeypatch):
    def play(typed, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli("play", "random", "--game", "tictactoe", "--seat", 1, 2, *words).out

    def moves(name):
        game = SavedGame.read(name)
        return " ".join(game.rules.history(game.end))

    play("b2\nb1\nc1\nundo\n", "--save", "a.game")
    assert moves("a.game") == "b2 b1"
    play("a1\n", "--load", "a.game", "--save", "a.game")
    assert "exists already" in play("c3\nsave a.game\nc2\n")
    out = play("load none.game\nsave x.sgf\nload a.game\nc3\nsave My game.txt\n")
    assert "Cannot read none.game" in out and "SGF is for Go" in out
    assert [moves(name) for name in ("a.game", "a-2.game", "My game.txt")] == [
        "b2 b1 a1",
        "c3 c2",
        "b2 b1 a1 c3",
    ]


def test_review_finds_a_planted_blunder(cli):
    """An edge loses to the centre, and only a corner holds. After that, nothing is left to lose."""
    Path("a.game").write_text(WON, encoding="utf-8")
    review = cli("review", "rollout:4000", "a.game", "--json").json
    [mistake] = review["mistakes"]
    assert (mistake["number"], mistake["seat"], mistake["move"]) == (2, 1, "b1")
    assert mistake["best"] in ("a1", "c1", "a3", "c3") and mistake["loss"] > 0.35
    assert [move["outlook"] for move in review["moves"][1:]] == [[1, 0]] * 6
    assert "Move 2: player 2 played b1" in cli("review", "rollout:4000", "a.game").out


@pytest.mark.parametrize(
    ("heads", "moves", "loss"),
    [(0.75, ["1", "2"], 0), (0.25, ["1", "0"], 0.35), (0.75, ["0"], 0.15)],
)
def test_review_judges_the_bet_and_not_the_luck(heads, moves, loss):
    """The sure move pays 0.2, and the toss 2 * heads - 1, on a scale of 2."""
    rules = interpreted(Gamble(heads))
    judge = SearchPlayer("judge", rules, ignorant(rules), SearchSettings(), 300)
    assert arena.review(judge, rules.after(moves)).moves[0].loss == pytest.approx(loss)


def examples_of(rules, *paths):
    learner = Coach(rules, out="unused")._setup.algorithm
    return Examples.join([shard.table for shard in ExampleSet(paths, learner)])


def test_saved_and_recorded_games_give_the_same_examples(cli, tictactoe, monkeypatch, caplog):
    Path("kept").mkdir()
    texts = {"won": WON, "again": WON, "open": "Game: tictactoe\nb2", "bad": WON[:-6]}
    for name, text in texts.items():
        Path("kept", f"{name}.game").write_text(text, encoding="utf-8")
    monkeypatch.setattr("sys.stdin", io.StringIO("b2 b1 a1 c3 a3 a2 c1\na1\n"))
    assert "--examples shown" in cli("record", "tictactoe", "--out", "shown").out

    path = SavedGame.parse(WON, tictactoe).end.path()
    for table in (examples_of(tictactoe, "kept"), examples_of(tictactoe, "shown")):
        assert table.moves[table.policy == 1].tolist() == [4, 1, 0, 8, 6, 3, 2]
        assert table.value_target.tolist() == [[1, -1]] * 7
        assert np.array_equal(table.observation, [tictactoe.observe(each) for each in path[:-1]])
    assert "bad.game, line 5" in caplog.text and "1 of the saved games are unfin" in caplog.text


def test_a_resignation_counts_and_a_random_opening_does_not(cli, tictactoe, go):
    Path("a.sgf").write_text(CAPTURE, encoding="utf-8")
    assert examples_of(go, "a.sgf").value_target.tolist() == [[-1, 1]] * 5
    Path("a.game").write_text(WON.replace("Format: 1", "Random moves: 2"), encoding="utf-8")
    assert examples_of(tictactoe, "a.game").ply.tolist() == [2, 3, 4, 5, 6]


def test_a_bots_games_teach_a_run_its_habit(cli, tictactoe, monkeypatch):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])

    def edges_first(position, rng):
        return max(rng.permutation(position.moves), key=lambda cell: cell % 2)

    arena.pit(tictactoe, [edges_first] * 2, 60, opening_plies=2, threads=1, save="kept")
    words = ["--examples", "kept", "--iterations", 1, "--gate.test", "none", "--out", "run"]
    assert cli("train", "tictactoe", *TINY, *words, "--learner.epochs", 30).status == 0
    assert [line["steps"] for line in Run("run").metrics()] == [0]
    pupil, rng = arena.load_player(tictactoe, "run", sims=0), np.random.default_rng(1)
    positions = [tictactoe.play_randomly(tictactoe.start(), rng, 3) for _ in range(40)]
    assert np.mean([arena.choose_move(pupil, position) % 2 for position in positions]) > 0.9
