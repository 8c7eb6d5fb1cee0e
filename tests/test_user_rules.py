"""A user's own file: compiling it, never running it stale, and naming its mistakes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY
from toys import search_one

import arena
import games
from games import InputError, RulesError
from games.bundled.othello import Othello
from games.fingerprint import fingerprint
from games.native import NativeRules
from games.userfiles import import_file

ROOT = Path(__file__).parent.parent

NIM = """
import numpy as np
from games import Game

MOST = 3

def takes(left):
    return [take for take in range(MOST) if take < left]

class Nim(Game):
    actions = 3

    def __init__(self, stones=10):
        self.stones = stones
        self.sizes = [1, 2, 3]

    @property
    def width(self):
        return self.stones + 1

    @staticmethod
    def other(seat):
        return 1 - seat

    def start(self):
        return np.array([self.stones, 0])

    def mover(self, state):
        return state[1]

    def legal_moves(self, state):
        return takes(state[0])

    def play(self, state, move):
        state[0] -= self.sizes[move]
        state[1] = self.other(state[1])

    def is_over(self, state):
        return state[0] == 0

    def results(self, state):
        return (1, -1) if state[1] == 1 else (-1, 1)

    def observe(self, state):
        view = np.zeros(self.width)
        view[state[0]] = 1
        return view
"""

NET = """
import torch

class Linear(torch.nn.Module):
    def __init__(self, observation_shape, actions, players):
        super().__init__()
        self.actions, self.layer = actions, torch.nn.Linear(observation_shape[0], actions + players)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, : self.actions], outputs[:, self.actions :]
"""

# One class with several mistakes, each met with four stones left, and one compilation for all.
FAULTY = (
    NIM
    + """
class Faulty(Nim):
    def __init__(self, fault=0):
        super().__init__()
        self.fault = fault

    def start(self):
        return np.array([10, 0, 0])

    def legal_moves(self, state):
        if state[0] == 4 and state[2] == 1:
            return takes(0)
        if state[0] == 4 and state[2] == 2:
            return [7]
        while state[0] == 4 and state[2] == 5:
            pass
        return takes(state[0])

    def play(self, state, move):
        if state[0] == 4 and state[2] == 3:
            state[9] = 1
        if state[0] == 4 and state[2] == 4:
            raise KeyError("my own slip")
        state[0] -= move + 1
        state[1] = 1 - state[1]
"""
)


def write(folder, text, name="nim.py"):
    (folder / name).write_text(text)
    return str(folder / name)


def python(*words, cwd, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    command = [sys.executable, *map(str, words)]
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=200
    )


def test_an_ordinary_class_compiles_and_is_solved(tmp_path, caplog):
    rules = games.load(write(tmp_path, NIM))
    assert rules.compiled is not None, caplog.text
    view = search_one(rules, rules.start(), 2000)
    assert (view.proven, view.best) == (True, 1)  # leave a multiple of four


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("MOST = 3", "MOST = 2"),
        ("take < left", "take + 1 < left"),
        ("[1, 2, 3]", "[1, 2, 2]"),
        ("stones + 1", "stones + 2"),
        ("1 - seat", "seat"),
        ("(1, -1) if", "(1, 0) if"),
    ],
)
def test_every_kind_of_edit_changes_the_fingerprint(tmp_path, old, new):
    def of(text):
        return fingerprint(import_file(Path(write(tmp_path, text))).Nim())

    assert of(NIM) == of(f"# a comment\n{NIM}") != of(NIM.replace(old, new))


def test_an_edit_in_a_neighbouring_file_never_runs_stale(tmp_path):
    write(tmp_path, NIM.replace("MOST = 3", "import limits").replace("(MOST)", "(limits.most())"))
    script = "import games; r = games.load('nim.py'); print(bool(r.compiled), len(r.start().moves))"
    for most in (3, 2):
        write(tmp_path, f"def most():\n    return {most}\n", "limits.py")
        result = python("-B", "-c", script, cwd=tmp_path)
        assert result.stdout.split() == ["True", str(most)], result.stderr


def test_rules_that_do_not_compile_run_interpreted_with_one_warning(tmp_path, caplog):
    text = NIM.replace(
        "state[0] -= self.sizes[move]", "state[0] -= int(repr(state)[:0] or move + 1)"
    )
    rules = games.load(write(tmp_path, text))
    line = next(n for n, source in enumerate(text.splitlines(), start=1) if "repr(" in source)
    assert rules.compiled is None
    assert len(caplog.records) == 1
    assert f"nim.py, line {line}" in caplog.text
    assert "slower" in caplog.text
    assert search_one(rules, rules.start(), 2000).best == 1


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, r"legal_moves\(\), after the moves .* returned no move"),
        (2, r"legal_moves\(\), after the moves .* outside 0 to actions - 1"),
        (3, r"play\(\) with move 0, after the moves .* raised IndexError.*\n.*state\[9\] = 1"),
        (4, r"play\(\) with move 0, after the moves .* raised KeyError: 'my own slip'"),
    ],
)
def test_a_mistake_deep_in_a_search_is_named_with_its_moves(tmp_path, fault, words, compiled):
    rules = games.load(write(tmp_path, FAULTY) + ":Faulty")
    assert rules.compiled is not None
    rules = rules if compiled else rules.interpreted()
    with pytest.raises(RulesError, match=words) as failure:
        search_one(rules, rules.at(np.array([10, 0, fault])), 500)
    moves = str(failure.value).split('"')[1].split()
    assert sum(int(move) + 1 for move in moves) == 6


def test_a_rule_that_never_returns_is_reported(tmp_path):
    write(tmp_path, FAULTY)
    script = """
import numpy as np, arena, games.watchdog
from arena.analysis import choose_moves
rules = games.load("nim.py:Faulty")
games.watchdog.PATIENCE = 2
choose_moves(arena.load_player(rules, "rollout:500"), [rules.at(np.array([10, 0, 5]))])
"""
    result = python("-c", script, cwd=tmp_path)
    assert result.returncode == 1
    assert "legal_moves(), after the moves" in result.stderr
    assert "has not returned in 2 seconds" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "error", "words"),
    [
        ("actions = 3", "simultaneous_moves = True", InputError, "has simultaneous moves"),
        ("actions = 3", "pass", InputError, "must set `actions`"),
        ("actions = 3", "actions, layout = 3, (4, 4)", InputError, "layout must be a Layout"),
        ("actions = 3", "actions, result_range = 3, 1", InputError, "result_range must be"),
        ("actions = 3", "actions, symmetries = 3, len", InputError, "symmetries must be a list"),
        ("actions = 3", "actions, version = 3, '1.0'", InputError, "must set `version`"),
        ("def observe", "def obesrve", InputError, r"must define observe\(\)"),
        ("MOST = 3", "MOST = )", InputError, "SyntaxError"),
        ("MOST = 3", "MOST = nothing", InputError, "line 5, failed to import: NameError"),
        ("(Game)", "", InputError, "defines no subclass of Game"),
        ("stones, 0]", "stones, 0.5]", RulesError, "flat array of integers"),
        ("takes(state[0])", "np.ones(3, bool)", RulesError, "np.flatnonzero"),
        ("state[1] = self.other(state[1])", "return state + 1", RulesError, "in place"),
    ],
)
def test_a_slip_in_the_file_is_named_on_loading(tmp_path, old, new, error, words):
    with pytest.raises(error, match=words):
        games.load(write(tmp_path, NIM.replace(old, new)))


@pytest.mark.parametrize("name", ["score", "draw", "symbols", "picture", "narrate"])
def test_a_helper_may_have_the_name_of_an_optional_method(tmp_path, name):
    helper = f"""
    def {name}(self, state, seat, stones, more):
        return stones + more

    def start(self):"""
    source = NIM.replace("\n    def start(self):", helper)
    source = source.replace("self.sizes[move]", f"self.{name}(state, state[1], move, 1)")
    rules = NativeRules(import_file(Path(write(tmp_path, source))).Nim(), "Nim")
    position = rules.play(rules.start(), 2)
    assert (rules.draw(position), rules.picture(position, 0)) == ("[7 1]", None)
    (note,) = rules.notes
    assert note.startswith(f"Its `{name}` cannot be called as {name}(state")

    edited = write(tmp_path, source.replace("stones + more", "stones + 2 * more"))
    assert fingerprint(import_file(Path(edited)).Nim()) != fingerprint(rules.game)


def test_a_built_in_function_serves_as_an_optional_method(tmp_path):
    source = NIM.replace("actions = 3", "actions, draw = 3, staticmethod(str)")
    rules = NativeRules(import_file(Path(write(tmp_path, source))).Nim(), "Nim")
    assert (rules.draw(rules.start()), rules.notes) == ("[10  0]", [])


def test_a_users_game_and_network_train_and_pit(cli, tmp_path):
    write(tmp_path, NIM)
    write(tmp_path, NET, "net.py")
    train = ["train", "nim.py", "--out", "run", "--net", "net.py:Linear", *TINY]
    trained = cli(*train, "--iterations", 1)
    assert (trained.status, trained.err) == (0, "")
    assert sorted(path.name for path in Path("run/sources").iterdir()) == ["net.py", "nim.py"]

    assert "Add: --game nim.py:Nim" in cli("pit", "run", "random").err
    assert "Add: --net net.py:Linear" in cli("pit", "run", "random", "--game", "nim.py").err
    match = cli("pit", "run", "random", "--game", "nim.py", "--net", "net.py", "--json")
    assert match.json["players"][0]["score"] > 0.5

    write(tmp_path, NET.replace("self.actions :]", "-1]"), "net.py")
    assert "It returned [(2, 3), (2,)]" in cli(*train).err
    write(tmp_path, NET.replace("players)\n\n", "players, bias=False)\n\n"), "net.py")
    assert "does not fit" in cli(*train).err
    assert Path("run/sources/net.py").read_text() == NET
    write(tmp_path, NET, "net.py")
    write(tmp_path, NIM.replace("actions = 3", "actions = 3\n    max_moves = 99"))
    assert "The rules of Nim have changed" in cli(*train, "--iterations", 1).err
    assert NIM in [path.read_text() for path in Path("run/sources").iterdir()]


@pytest.mark.parametrize("shadow", ["mcts.py", "games/__init__.py"])
def test_a_users_module_that_hides_ours_is_named(tmp_path, shadow):
    (tmp_path / shadow).parent.mkdir(exist_ok=True)
    (tmp_path / shadow).touch()
    result = python("-c", "import coach", cwd=tmp_path)
    assert f"{Path(shadow)} hides zerocoach's own" in result.stderr
    assert python(ROOT / "main.py", "games", cwd=tmp_path).returncode == 0


def test_lists_that_are_joined_keep_their_meaning(tmp_path, caplog):
    text = NIM.replace("MOST = 3", "SMALL, BIG = [0], [1, 2]").replace("range(MOST)", "SMALL + BIG")
    rules = games.load(write(tmp_path, text))
    assert rules.compiled is not None, caplog.text
    assert rules.start().moves.tolist() == [0, 1, 2]


def test_rules_that_use_self_as_scratch_space_are_safe_on_threads(tmp_path):
    scratch = "self.board = state; time.sleep(1e-5); self.board[0] -= move + 1"
    text = "import time" + NIM.replace("state[0] -= self.sizes[move]", scratch)
    rules = games.load(write(tmp_path, text))
    one, many = (arena.pit(rules, ["random", "random"], 100, threads=n) for n in (1, 4))
    assert one == many


def test_the_fingerprint_holds_no_address(tmp_path):
    text = NIM.replace(
        "self.stones = stones", "self.stones, self.rng = stones, np.random.default_rng(0)"
    )
    first, second = (import_file(Path(write(tmp_path, text))).Nim() for _ in range(2))
    assert fingerprint(first) == fingerprint(second)


def test_an_instance_is_named_as_on_the_command_line(tmp_path):
    path = write(tmp_path, NIM)
    rules = games.load(import_file(Path(path)).Nim(stones=7))
    assert (rules.name, games.load(rules.spec).name) == ("Nim:stones=7", "Nim:stones=7")
    assert games.load(Othello(4)).spec == "othello:size=4"


def test_a_chatty_game_with_commas_and_late_imports(cli, tmp_path):
    write(tmp_path, "def name(move):\n    return f'take,{move + 1}'\n", "nim_names.py")
    names = """
    def move_name(self, state, move):
        import nim_names
        return nim_names.name(move)
"""
    write(tmp_path, f"print('hello'){NIM}{names}")
    view = cli("analyse", "rollout:500", "--game", "nim.py", "--moves", "take,3 take,2", "--json")
    assert (view.json["best"], view.err) == ("take,1", "hello\n")


@pytest.mark.parametrize("lucky", range(3))
def test_opening_dice_may_end_the_game_at_once(lucky):
    class Natural(games.Game):
        actions = 2

        def start(self):
            return np.zeros(1, int)

        def mover(self, state):
            return 0 if state[0] else games.CHANCE

        def chances(self, state):
            return np.where(np.arange(3) == lucky, 0.002, 0.499)

        def legal_moves(self, state):
            return [0, 1]

        def is_over(self, state):
            return state[0] not in (0, lucky + 1)

        def results(self, state):
            return 1, -1

        def observe(self, state):
            return np.ones(4)

        def play(self, state, move):
            state[0] = 9 if state[0] else move + 1

    assert NativeRules(Natural(), "natural").observation_shape == (4,)
    with pytest.raises(RulesError, match="over before any player"):
        NativeRules(type("Never", (Natural,), {"is_over": lambda *_: True})(), "never")
