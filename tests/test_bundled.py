"""The first four games, move by move against OpenSpiel's."""

import numpy as np
import pytest

import games
from games import CHANCE

pyspiel = pytest.importorskip("pyspiel")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("tictactoe", "tic_tac_toe"),
        ("connect4", "connect_four"),
        ("othello", "othello"),
        ("pig", "pig"),
        ("pig:players=3", "pig(players=3)"),
    ],
)
def test_agrees_with_openspiel(ours, theirs):
    rules, reference, rng = games.load(ours), pyspiel.load_game(theirs), np.random.default_rng(0)
    for _ in range(60):
        position, state = rules.start(), reference.new_initial_state()
        while not state.is_terminal():
            assert position.moves.tolist() == state.legal_actions()
            assert position.mover == (CHANCE if state.is_chance_node() else state.current_player())
            if state.is_chance_node():
                assert position.chances == pytest.approx([p for _, p in state.chance_outcomes()])
            move = int(rng.choice(position.moves))
            position = rules.play(position, move)
            state.apply_action(move)
        if ours.startswith("pig") and not any(state.returns()):
            continue  # OpenSpiel's Pig is a draw at 1,000 moves
        assert position.over
        assert position.results == pytest.approx(state.returns())


def test_small_othello_by_hand():
    rules = games.load("othello:size=4").interpreted()
    start = rules.start()
    assert [rules.move_name(start, move) for move in start.moves] == ["b1", "a2", "d3", "c4"]
    assert "".join(rules.symbols(rules.after(["B1"]))) == ".X...XX..XO....."


def test_move_names():
    connect4, pig = games.load("connect4"), games.load("pig")
    assert connect4.history(connect4.after("4471")) == ["4", "4", "7", "1"]
    assert connect4.after("1").last_move == 0
    assert pig.score(pig.after(["roll", "6", "roll", "2", "hold", "roll", "5", "roll", "1"])) == [
        8,
        0,
    ]
