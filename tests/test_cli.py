"""The commands train, pit, analyse and games, as a user types them."""

import io
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import TINY

import games
from coach import Config, Run
from coach.configfile import read_config
from coach.defaults import choose_algorithm
from coach.positions import position_after, read_positions
from nets.alphazero import AlphaZeroNetwork
from nets.checkpoint import Checkpoint
from nets.network import Architecture

POSITIONS = "moves,best,set\n1 2 1 2 1 2,1,wins\n1 2 1 2 1,1,blocks\n7 6 7 6 7 6,2 3,wins\n"


def test_help_imports_neither_torch_nor_numba():
    script = (
        "import sys; from coach.cli import COMMANDS, main\n"
        "assert not any([main([name, '--help']) for name in COMMANDS])\n"
        "assert not {'torch', 'numba', 'onnxruntime'} & sys.modules.keys()"
    )
    root = Path(__file__).parent.parent
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.index("--minutes") < result.stdout.index("--search.sims")


def test_no_command_trains_connect_four_and_says_what_to_type_next(cli):
    result = cli("--iterations", 1, "--verbose", *TINY)
    assert (result.status, result.err) == (0, "")
    line = r"iteration +1: +\d+ games, +\d+ examples, policy loss .* gate +\d+% of +\d+"
    line += r"(, then \d+% without search)?: (accepted|rejected)"  # a level match has a tie-break
    assert re.search(line, result.out)
    assert "\r" not in result.out
    suggested = next(line for line in result.out.splitlines() if " pit " in line)
    words = shlex.split(suggested[suggested.index(" pit ") :])
    assert cli(*words, "--games", 2, "--sims", 2, "--json").json["games"] == 2
    assert choose_algorithm(games.load("connect4"), Config()).config.minutes == 3


def test_flags_outrank_the_file_which_outranks_the_game(cli):
    Path("my.toml").write_text("[search]\nexploration = 3\nnoise = 0.5\nsolver = false\n")
    flags = ["--config", "my.toml", "--search.exploration=1.5", "--search.solver", "--quiet"]
    result = cli("train", "othello:size=4", "--iterations", 1, *TINY, *flags)
    assert (result.status, result.out) == (0, "")
    search = read_config(Run("runs/othello-size-4").config_file)["search"]
    found = [search[name] for name in ("exploration", "solver", "noise", "lookahead")]
    assert found == [1.5, True, 0.5, False]


def test_a_runs_settings_are_ready_for_config(cli, tiny_run):
    result = cli("train", "tictactoe", "--config", tiny_run.config_file, "--out", "again", "--json")
    assert result.json["iterations"] == 2
    assert Run("again").config_file.read_text() == tiny_run.config_file.read_text()


def test_two_paths_are_enough_to_pit(cli, tiny_run):
    match = cli(
        "pit", tiny_run.path, tiny_run.checkpoints[0], "--games", 9, "--sims", 4, "--json"
    ).json
    first, second = match["players"]
    assert match["games"] == 10 == first["wins"] + first["draws"] + first["losses"]
    assert (first["wins"], first["score"]) == (second["losses"], pytest.approx(1 - second["score"]))
    assert first["elo_low"] < first["elo"] < first["elo_high"]


def test_a_person_can_take_a_seat(cli, monkeypatch):
    every_cell = [f"{column}{row}" for column in "ABC" for row in "123"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(every_cell * 20)))
    match = cli(
        "pit",
        "human",
        "rollout:500",
        "--game",
        "tictactoe",
        "--games",
        2,
        "--opening-plies",
        0,
        "--json",
    )
    assert match.json["players"][0]["losses"] == 2


def test_analyse_shows_every_legal_move(cli, tiny_run):
    view = cli("analyse", tiny_run.path, "--moves", "a1 a2 b1 b2", "--json").json
    assert view["best"] == "c1"
    assert [move["move"] for move in view["moves"]] == ["c1", "c2", "a3", "b3", "c3"]
    assert view["moves"][0]["value"] == 1
    assert sum(move["prior"] for move in view["moves"]) == pytest.approx(1)
    bare = cli("analyse", tiny_run.path, "--sims", 0, "--json").json
    assert bare["best"] == max(bare["moves"], key=lambda move: move["prior"])["move"]
    assert not any(move["visits"] for move in bare["moves"])


def test_analyse_scores_a_file_of_positions(cli):
    Path("p.csv").write_text(POSITIONS)
    score = cli(
        "analyse", "rollout:500", "--game", "connect4", "--positions", "p.csv", "--json"
    ).json
    assert score == {
        "positions": 3,
        "errors": 1,
        "error_rate": 1 / 3,
        "sets": {"wins": 0.5, "blocks": 0},
        "choices": ["1", "1", "7"],
    }


@pytest.mark.parametrize(
    "saved",
    [
        POSITIONS.replace("\n", "\r\n").encode("utf-8-sig"),
        POSITIONS.replace(",", "\t").encode("utf-16"),
        f"Mes positions à moi\n\n{POSITIONS}\n;;\n".replace(",", ";").encode("cp1252"),
        POSITIONS.replace("moves,best,set", '"Moves", BEST ,Set').replace("2 3", '"2,3"').encode(),
        f"```csv\n{POSITIONS}```".replace("3,wins", "3,\N{NO-BREAK SPACE}Wins").encode(),
        POSITIONS.replace("1 2 1 2 1", "12121").replace("\n", ",\r").encode(),
    ],
)
def test_position_files_as_people_save_them(tmp_path, saved):
    rules, path = games.load("connect4"), tmp_path / "p.csv"
    path.write_bytes(saved)
    rows = [(rules.history(row.position), row.best, row.set) for row in read_positions(rules, path)]
    assert rows == [
        (list("121212"), {0}, "wins"),
        (list("12121"), {0}, "blocks"),
        (list("767676"), {1, 2}, "wins"),
    ]


@pytest.mark.parametrize("text", ["b2 a1 c3", "B2,A1, c3", "b2a1c3"])
def test_moves_as_people_type_them(text):
    rules = games.load("tictactoe")
    assert rules.history(position_after(rules, text)) == ["b2", "a1", "c3"]


def test_games_lists_and_describes(cli):
    listed = {game["name"]: game["parameters"] for game in cli("games", "--json").json["games"]}
    assert listed["othello"] == {"size": 8}
    assert cli("games", "pig:players=3", "--json").json["players"] == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian connect4", "Did you mean train?"),
        ("train conect4", "Did you mean connect4?"),
        ("train othello:size=5", "size must be even and at least 4, not 5"),
        ("train othello:sise=6", "Did you mean size?"),
        ("train othello:size=__import__('os')", "size must be a whole number"),
        ("train pig:players=6", "players must be from 2 to 5"),
        ("train missing.py", "There is no file missing.py"),
        ("train tictactoe --minutes -1", "minutes should be greater than 0"),
        ("train tictactoe --minutes nan", "minutes should be a finite number"),
        ("train tictactoe --threads 0", "threads should be greater than or equal to 1"),
        ("train tictactoe --device tpu", "Unknown device"),
        ("train tictactoe --net missing.py:Net", "There is no file missing.py"),
        ("train tictactoe --config missing.toml", "Cannot read missing.toml"),
        (
            "train tictactoe --config {in}/typo.toml",
            "no setting search.simms. Did you mean search.sims?",
        ),
        ("train tictactoe --out {in}", "holds something that is not a run"),
        ("pit {run} missing.pt", "There is no file or player missing.pt"),
        ("pit {run} radnom", "Did you mean random?"),
        ("pit {run} rollout:0", "needs from 1 to"),
        ("pit {run} {in}/typo.toml", "is not a zerocoach checkpoint"),
        ("pit {run} random --games 0", "games must be at least 1"),
        ("pit {run} random --sims -1", "sims must be from 0"),
        ("pit {run} random --opening-plies 9", "is over within 9 opening moves"),
        ("pit {run} random random", "takes 2 players, not 3"),
        ("pit {run} random --game connect4", "is for the game tictactoe, not connect4"),
        ("pit {run} {in}/pig.pt", "checkpoints of different games"),
        ("pit random random", "name the game"),
        ("analyse {run} --moves a1,a1", 'a1 is not a legal move after the moves "a1"'),
        ("analyse {run} --moves a1,a2,b1,b2,c1", "The game is over"),
        ("analyse {in}/pig.pt --moves roll", "Chance moves next"),
        ("analyse {run} --positions {in}/wrong.csv", "wrong.csv, line 3: d4 is not a legal move"),
        ("analyse {run} --positions {in}/typo.toml", "needs a header"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, tiny_run, inputs, command, message):
    result = cli(
        *(word.format_map({"run": tiny_run.path, "in": inputs}) for word in command.split())
    )
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len(result.err.splitlines()) == 1
    assert not list(Path().iterdir())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, pig = tmp_path_factory.mktemp("inputs"), games.load("pig")
    (folder / "typo.toml").write_text("[search]\nsimms = 3\n")
    (folder / "wrong.csv").write_text("moves,best\na1,b2\na1,d4\n")
    Checkpoint.of(AlphaZeroNetwork(pig, Architecture(4, 0)), pig, {}, 0).save(folder / "pig.pt")
    return folder


def test_bench_counts_only_what_was_run(cli):
    speed = cli("bench", "connect4", "--seconds", 1, "--sims", 4, "--width", 8, "--json").json
    assert (
        0 < speed["evals_per_second"] < 2 * speed["sims_per_second"]
    )  # the root's is no simulation
    assert 0 < speed["batch_fill"] <= 1
    assert speed["network_only_evals_per_second"] > 0


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_at_a_persons_turn_exits_with_130():
    main = Path(__file__).parent.parent / "main.py"
    command = [sys.executable, main, "pit", "human", "random", "--game", "tictactoe"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        asked = b""
        while b"Your move" not in asked and process.poll() is None:
            asked += process.stderr.read(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
