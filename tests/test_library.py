"""What a program can do with `games`: the documented examples, loading, and set positions."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import arena
import games
from coach import Config
from coach.store import Store
from games import InputError, RulesError
from games.bundled.othello import Othello
from games.bundled.tictactoe import TicTacToe
from games.loading import are_namesakes, how_to_name, imports_nothing
from games.native import NativeRules

PAGE = (Path(__file__).parent.parent / "docs" / "library.md").read_text(encoding="utf-8")

HEAP = """
import numpy as np
from games import Game

{imports}

class {name}(Game):
    actions, max_moves = 5, 4

    def __init__(self, stones=30):
        self.stones = stones

    def start(self):
        return np.array([self.stones, 0])

    def mover(self, state):
        return state[1]

    def legal_moves(self, state):
        {late}
        return list(range(min({most}, state[0])))

    def play(self, state, move):
        state[:] = state[0] - move - 1, 1 - state[1]

    def is_over(self, state):
        return state[0] == 0

    def results(self, state):
        return self.result_range if state[1] == 0 else self.result_range[::-1]

    def observe(self, state):
        return state / 30
"""


def heap(name="Heap", imports="", late="", most="2"):
    return HEAP.format(name=name, imports=imports, late=late, most=most)


def in_a_notebook(name="Heap", **parts):
    scope = {"__name__": "notebook"}
    exec(heap(name, **parts), scope)
    return scope[name]


@pytest.fixture
def interpreted(monkeypatch):
    monkeypatch.setattr(NativeRules, "compile", lambda self: None)


def test_the_documented_examples_run_and_their_assertions_hold(cli):
    *examples, exported = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == 7
    exec(compile("\n".join(examples), "library.md", "exec"), {})
    assert cli(*re.search(r"After `zerocoach (.*?)`", PAGE)[1].split()).status == 0
    exec(compile(exported, "library.md", "exec"), {})


def test_a_class_is_loaded_with_its_defaults(interpreted):
    assert games.load(TicTacToe).spec == "tictactoe"
    assert games.load(in_a_notebook()).start().state.tolist() == [30, 0]
    assert games.check(in_a_notebook(), games=1).game == "Heap"
    with pytest.raises(InputError, match="Game must define"):
        games.load(games.Game)
    for other in (dict, None, 4):
        with pytest.raises(InputError, match="A game is a name"):
            games.load(other)


@pytest.mark.parametrize(
    ("imports", "late", "most", "helper"),
    [
        ("import limit", "", "limit.MOST", "limit.py"),
        ("from limit import MOST", "", "MOST", "limit.py"),
        ("from . import limit", "", "limit.MOST", "limit.py"),
        ("import parts.limit", "", "parts.limit.MOST", "parts/limit.py"),
        ("", "import limit", "limit.MOST", "limit.py"),
        ("import importlib; L = importlib.import_module('limit')", "", "L.MOST", "limit.py"),
        (
            "import sys; sys.path.append(__file__[:-7] + 'lib'); import limit",
            "",
            "limit.MOST",
            "lib/limit.py",
        ),
    ],
)
def test_each_folder_has_its_own_fresh_helpers(interpreted, tmp_path, imports, late, most, helper):
    def load(folder, limit):
        (tmp_path / folder / helper).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / helper).write_text(f"MOST = {limit}")
        (tmp_path / folder / "heap.py").write_text(heap(imports=imports, late=late, most=most))
        return games.load(tmp_path / folder / "heap.py")

    path = sys.path[:]
    first, second = load("a", 3), load("b", 2)
    assert [len(rules.start().moves) for rules in (first, second)] == [3, 2]
    assert second.sources == [tmp_path / "b/heap.py", tmp_path / "b" / helper]
    assert len(load("a", 4).start().moves) == 4
    assert sys.path == path and "limit" not in sys.modules


def test_a_run_keeps_the_helpers_beside_the_game(interpreted, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/limit.py").write_text("MOST = 3")
    (tmp_path / "heap.py").write_text(heap(imports="import parts.limit", most="parts.limit.MOST"))
    rules = games.load(tmp_path / "heap.py")
    with Store(tmp_path / "run", rules).opened(Config(algorithm="alphazero"), None, {}):
        assert len(games.load(tmp_path / "run/sources/heap.py").start().moves) == 3


def test_a_neighbour_hides_no_library_and_no_other_folder_hides_it(
    interpreted, tmp_path, monkeypatch
):
    for name, text in {"numpy": "", "json": "", "limit": "MOST = 3", "other/limit": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "other")
    text = heap(imports="import json, limit", most="json.loads(str(limit.MOST))")
    (tmp_path / "heap.py").write_text(text)
    assert len(games.load(tmp_path / "heap.py").start().moves) == 3


@pytest.mark.parametrize("name", ["hex", "Hex", "Heap"])
def test_a_notebooks_game_is_never_taken_for_a_bundled_one(interpreted, name, tmp_path):
    rules = games.load(in_a_notebook(name)(stones=9))
    assert not rules.trusted and not imports_nothing(rules.spec)
    assert are_namesakes(rules.spec, rules.name) == (name == "hex")
    with pytest.raises(InputError, match="script or a notebook") as refusal:
        games.load(rules.spec)
    (tmp_path / "my_game.py").write_text(heap(name))
    advised = games.load(f"{tmp_path}/{str(refusal.value).split('--game ')[1]}")
    assert advised.name == rules.name and advised.start().state[0] == 9


def test_a_bundled_games_checkpoint_does_not_play_its_namesake(tiny_run, interpreted):
    namesake = type("tictactoe", (TicTacToe,), {"__module__": "notebook"})
    with pytest.raises(InputError, match="a bundled game of the same name"):
        arena.load_player(namesake, tiny_run)


def test_advice_on_a_spec_that_the_first_release_stored():
    assert how_to_name("nim.py:Nim") == "Add: --game nim.py:Nim"
    assert "script or a notebook" in how_to_name("Hex:size=5")


@pytest.mark.parametrize("guard", ["if __name__ == '__main__':", "if True:"])
def test_a_script_is_named_only_if_importing_it_starts_nothing(interpreted, tmp_path, guard):
    script = tmp_path / "script.py"
    (tmp_path / "limit.py").write_text("")
    text = heap(imports="import games", late="if False: import limit")
    script.write_text(f"{text}\n{guard}\n    rules = games.load(Heap(7))")
    rules = runpy.run_path(str(script), run_name="__main__")["rules"]
    assert rules.sources == [script, tmp_path / "limit.py"]
    if "main" in guard:
        assert games.load(rules.spec).fingerprint == rules.fingerprint
    else:
        with pytest.raises(InputError, match="script or a notebook"):
            games.load(rules.spec)


def test_an_instance_that_was_changed_has_no_name_to_load_it_by(interpreted):
    game = Othello(4)
    game.max_moves = 3
    assert not imports_nothing(games.load(game).spec)
    assert imports_nothing(games.load(Othello(4)).spec)


@pytest.mark.parametrize(
    ("bounds", "paid"), [((-1, 1), 0), ((-1, 5), 0), ((0, 1), 0.5), ((1, 3), 2), ((-4, 0), -2)]
)
def test_a_capped_game_pays_what_a_draw_pays(interpreted, bounds, paid):
    game = in_a_notebook()()
    game.result_range = bounds
    end = games.load(game).after("0000")
    assert end.capped and end.results.tolist() == [paid, paid]


def test_a_position_from_a_state_is_a_copy(interpreted):
    rules, state = games.load(in_a_notebook()), np.array([1, 1], np.int8)
    position = rules.at(state)
    state[0] = 9
    assert (position.mover, position.moves.tolist()) == (1, [0])
    assert rules.play(position, 0).results.tolist() == [-1, 1]
    assert rules.at([0.0, 1.0]).over
    with pytest.raises(InputError, match="not legal in the given state"):
        rules.play(position, 1)


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ([3], r"flat array of 2 whole numbers, and this has the shape \(1,\)"),
        ([[3, 0]], "shape"),
        ([3, [0]], "flat array"),
        ([2.5, 0], "whole numbers"),
        ([np.nan, 0], "whole numbers"),
        (["3", "0"], "whole numbers"),
        ([3, 2], r"no state of Heap: mover\(\) returned neither a seat"),
        ([-3, 0], r"legal_moves\(\) returned no move"),
    ],
)
def test_a_state_that_breaks_a_law_is_refused(interpreted, state, words):
    with pytest.raises(InputError, match=words):
        games.load(in_a_notebook()).at(state)


def test_exit_in_a_rule_is_a_mistake_like_any_other(interpreted, cli):
    Path("late.py").write_text(heap(imports="import sys", late="state[0] > 27 or sys.exit()"))
    for command in ("check", "train"):
        result = cli(command, "late.py")
        assert result.status == 1
        assert re.search(r"called exit\(\)\.\n.*late.py, line", result.out + result.err)
    Path("early.py").write_text(heap(imports="raise SystemExit"))
    with pytest.raises(InputError, match="line 5, failed to import: it called exit"):
        games.load("early.py")
    with pytest.raises(RulesError, match=r"called exit\(0\)"):
        games.load(in_a_notebook(late="raise SystemExit(0)"))
