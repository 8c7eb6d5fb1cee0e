"""Gomoku, Hex, Dots and Boxes and 2048, move by move against OpenSpiel's."""

import numpy as np
import pytest

import games
from games.bundled.dots_and_boxes import DotsAndBoxes
from games.bundled.gomoku import Gomoku
from games.bundled.hex import Hex
from games.native import NativeRules

pyspiel = pytest.importorskip("pyspiel")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("gomoku", "mnk(m=9,n=9,k=5)"),
        (Gomoku(size=5, line=4), "gomoku(size=5,connect=4)"),
        ("hex", "hex(board_size=7)"),
        (Hex(size=3, swap=True), "hex(board_size=3,swap=true)"),
        ("dots_and_boxes", "dots_and_boxes(num_rows=3,num_cols=3)"),
        (DotsAndBoxes(rows=2, columns=4), "dots_and_boxes(num_rows=2,num_cols=4)"),
        ("2048", "2048"),
    ],
)
def test_random_games_agree(ours, theirs):
    # Other sizes run the same lines, so they are spared a compilation each.
    rules = games.load(ours) if isinstance(ours, str) else NativeRules(ours, theirs)
    reference = pyspiel.load_game(theirs)
    rng, endings, played = np.random.default_rng(0), set(), set()
    for _ in range(60):
        position, state = rules.start(), reference.new_initial_state()
        while not state.is_terminal():
            assert position.mover == state.current_player()
            if state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes(), strict=True)
                assert position.moves.tolist() == list(outcomes)
                assert position.chances == pytest.approx(chances)
                move = rules.outcome(position, rng)
            else:
                assert position.moves.tolist() == really_legal(state, ours)
                move = int(rng.choice(position.moves))
                played.add(move)
            position = rules.play(position, move)
            state.apply_action(move)
            assert position.results.tolist() == state.returns()
        assert position.over and not position.capped
        endings.add(position.results[0])
    assert len(endings) > 1
    assert played == set(range(rules.actions))


def really_legal(state, name):
    if name != "2048":
        return state.legal_actions()
    # OpenSpiel's list omits a slide whose only merge is of a tile made by the slide before,
    # though it plays that slide rightly. So ask which slides change its board.
    return [move for move in range(4) if str(state.child(move)) != str(state)]
