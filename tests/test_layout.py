"""Layouts whose moves go from one cell to another."""

import numpy as np
import pytest

import games
from games import Layout
from games.native import NativeRules


class Breakthrough(games.Game):
    """Pawns race to the far row. The board is kept as the mover sees it."""

    def __init__(self, size=4):
        self.size, cells = size, range(size * size)
        self.pairs = [
            (a, b)
            for a in cells
            for b in cells
            if a // size - b // size == 1 >= abs(a % size - b % size)
        ]
        self.actions = len(self.pairs)
        self.layout = Layout(size, size, pairs=self.pairs, facing=True)
        self.symmetries = self.layout.mirror()

    def start(self):
        return np.array(
            [-1] * self.size + [0] * self.size * (self.size - 2) + [1] * self.size + [0]
        )

    def mover(self, state):
        return state[-1]

    def legal_moves(self, state):
        return [
            move
            for move, (a, b) in enumerate(self.pairs)
            if state[a] == 1 and (state[b] == 0 or (state[b] < 0 and a - b != self.size))
        ]

    def play(self, state, move):
        state[list(self.pairs[move])] = 0, 1
        state[:] = [*-state[-2::-1], 1 - state[-1]]

    def is_over(self, state):
        return -1 in state[-1 - self.size : -1] or not self.legal_moves(state)

    def results(self, state):
        return (1, -1) if state[-1] else (-1, 1)

    def observe(self, state):
        board = state[:-1].reshape(self.size, self.size)
        return np.stack([board == 1, board == -1, board == 0])


def test_pairs_name_steps_entries_and_choices():
    layout = Layout(2, 3, pairs=[(0, 4), (-1, 2), (0, 4), (4, 0)], facing=True)
    assert list(map(layout.move_name, range(5))) == ["a1-b2", "c1", "a1-b2/2", "b2-a1", "pass"]
    assert [layout.move_name(move, 1) for move in (0, 1, 4)] == ["c2-b1", "a2", "pass"]
    assert (layout.ends(0), layout.ends(1, seat=1), layout.cell(3)) == ((0, 4), (-1, 3), 0)


def test_a_symmetry_takes_both_ends_of_a_move_along():
    report = games.check(NativeRules(Breakthrough(), "breakthrough"), games=10)
    assert report.passed and report.profile.symmetries == 1, str(report)
    with pytest.raises(ValueError, match="has no move"):
        Breakthrough().layout.half_turn()


def test_other_layouts_keep_the_attributes_that_games_are_fingerprinted_by():
    layout = Layout(1, 2, cells=[1, 1])
    expected = {"rows": 1, "columns": 2, "drop": False, "cells": [1, 1], "planes": [0, 1]}
    assert list(vars(layout).items()) == list(expected.items())


@pytest.mark.parametrize(
    "keywords",
    [
        {"pairs": [0, 1]},
        {"pairs": [(4, 0)]},
        {"pairs": [(0, -1)]},
        {"pairs": [(0, 1)], "cells": [1]},
        {"drop": True, "facing": True},
    ],
)
def test_a_senseless_layout_is_refused(keywords):
    with pytest.raises(ValueError, match=r"layout|pair"):
        Layout(2, 2, **keywords)
