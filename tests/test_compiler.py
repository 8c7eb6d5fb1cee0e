"""Whole games: what stops them from compiling, the trial, the disk cache, and the guide's lists."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from lowered import SIGNATURE
from numba.core import config

import games
from games import compiler
from games.caching import cached_jit
from games.fingerprint import fingerprint
from games.lowering.entries import Entry, lower
from games.lowering.obstacles import Obstacles
from games.userfiles import import_file

GUIDE = (Path(__file__).parent.parent / "docs" / "add-a-game.md").read_text(encoding="utf-8")

HEAP = """
import random

import numpy as np
from games import Game

class Stones:
    def __init__(self, state):
        self.left = state[0] - 0

class Heap(Game):
    actions = 2
    seen = {}

    def start(self):
        return np.array([9, 0])

    def mover(self, state):
        return state[1]

    def legal_moves(self, state):
        return sorted({take for take in (0, 1) if take < Stones(state).left})

    def play(self, state, move):
        state[0], state[1] = state[0] - move - 1, 1 - state[1]

    def is_over(self, state):
        return state[0] == 0

    def results(self, state):
        return (1, -1) if state[1] else [-1, 1]

    def observe(self, state):
        return state / 9
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "heap.py").write_text(text)
        return tmp_path / "heap.py"

    return write


def test_one_message_lists_every_obstacle_with_its_line_and_advice(write, caplog):
    lines = {
        "self.seen[state[0]] = move": "cannot change `self`",
        "noise = random.random()": "Let CHANCE move",
        "print(noise)": "NUMBA_DISABLE_JIT",
        "self.later(noise)": None,
        "return [x for x in state if np.linalg.det([[x]])]": "`det` does not compile",
    }
    *own, last = lines
    body = "".join(f"        {line}\n" for line in own)
    text = HEAP.replace("move):\n", f"move):\n{body}")
    text += f"\n    def later(self, noise, state=(1, 2)):\n        {last}\n"
    assert games.load(write(text)).compiled is None
    [message] = caplog.messages
    numbers = {line.strip(): n for n, line in enumerate(text.splitlines(), start=1)}
    found = dict(re.findall(r"heap.py, line (\d+: .*)\n +(.*)", message))
    expected = {f"{numbers[line]}: {line}": advice for line, advice in lines.items() if advice}
    assert list(found) == list(expected)
    assert all(advice in found[line] for line, advice in expected.items())


def test_rules_that_differ_when_compiled_are_not_used(write, caplog):
    rules = games.load(write(HEAP.replace("state / 9", "state * (int(state[0]) ** 30 % 7)")))
    assert rules.compiled is None
    assert re.search(r"observe\(\) raised Inexact: an int outgrew 64 bits", caplog.text)


def test_an_edit_after_the_import_is_never_compiled(write):
    path = write("def rule(state):\n    return state / 2\n")
    rule = import_file(path).rule
    write("def rule(state):\n    return state / 40\n")
    with pytest.raises(Obstacles, match="has changed since it was imported"):
        lower([Entry("rule", rule, SIGNATURE)])


def test_the_cache_is_named_by_all_of_a_helper_class(write):
    def digests(text):
        game = import_file(write(text)).Heap()
        return fingerprint(game, whole_classes=True)

    assert digests(HEAP) == digests(f"\n{HEAP}") != digests(HEAP.replace("- 0", "- 1"))


def test_cached_rules_are_neither_lowered_nor_tried_again(write, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    assert games.load(write(HEAP)).compiled is not None
    monkeypatch.setattr(compiler, "_compiled", {})
    monkeypatch.delattr("games.lowering.entries.lower")
    monkeypatch.delattr("games.native.first_difference")
    rules = games.load(write(HEAP))
    assert rules.compiled.legal_moves(np.array([1, 0])).tolist() == [0]
    assert rules.compiled.play.__qualname__.startswith("lowered")


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbi", 30), ("*.nbc", 0)])
def test_a_damaged_cache_is_made_again(tmp_path, monkeypatch, pattern, kept):
    def double(x):
        return 2 * x

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    cached_jit(double)(1)
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert cached_jit(double)(2) == 4
    again = cached_jit(double)
    assert again(3) == 6 and again.stats.cache_hits


# The guide's two tables. An example may use the names below.

PREAMBLE = """
import heapq, itertools, math, random, re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import lru_cache

import numpy as np

Piece = IntEnum("Piece", "MAN KING")
STEPS, CORNERS = {"N": (-1, 0), "S": (1, 0)}, {0, 2}

@dataclass
class Card:
    rank: int

@lru_cache
def solve(n):
    return n and solve(n - 1)

def walk(n):
    yield from walk(n - 1) if n else [0]

def on_board(r, c):
    return 0 <= r < 3 > c

class Base:
    def mover(self, state):
        return state[-1]

class Example(Base):
    cache = {}

    def rule(self, state):
        board, moves, cell, move = state.reshape(3, 3), list(state), divmod(state[0], 3), state[1]
%s

def rule(state):
    GAME.rule(state)
    return state / 2

GAME = Example()
"""


def examples(heading):
    table = GUIDE.split(f"| {heading} |")[1].split("\n\n")[0]
    cells = [row.split(" | ")[1] for row in table.splitlines()[2:]]
    return [code for cell in cells for code in re.findall(r"`(.+?)`", cell)]


def lower_examples(write, codes):
    text = PREAMBLE % textwrap.indent("\n".join(codes), " " * 8)
    lower([Entry("rule", import_file(write(text)).rule, SIGNATURE)])


def test_all_that_the_guide_says_compiles_does(write):
    assert len(examples("Compiles")) > 30
    lower_examples(write, examples("Compiles"))


@pytest.mark.parametrize("code", examples("Does not compile"))
def test_all_that_the_guide_says_does_not_is_refused(write, code):
    with pytest.raises(Obstacles) as refusal:
        lower_examples(write, [code])
    assert not any("is not defined" in problem for _, problem in refusal.value.found)
