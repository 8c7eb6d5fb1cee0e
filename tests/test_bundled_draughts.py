"""Draughts against OpenSpiel's checkers, and on drawn boards where their rules differ."""

import numpy as np
import pytest

import games
from games.bundled import draughts


@pytest.fixture(scope="module")
def rules():
    return games.load("draughts")


def position_of(rules, **pieces):
    """X to move, with pieces as in `x="a6 c6", O="b1"`."""
    state = rules.start().state
    state[: draughts.CELLS] = 0
    cells = [rules.layout.cell_name(cell) for cell in range(draughts.CELLS)]
    for symbol, names in pieces.items():
        state[list(map(cells.index, names.split()))] = {"x": 1, "X": 2, "o": -1, "O": -2}[symbol]
    state[draughts.KEYS] = rules.game.key(state)
    return rules.at(state)


def names(rules, position):
    return [rules.move_name(position, move) for move in position.moves]


def after(rules, position, moves):
    for name in moves.split():
        position = rules.play(position, rules.parse_move(position, name))
    return position


def test_random_games_agree_with_openspiel(rules):
    reference = pytest.importorskip("pyspiel").load_game("checkers")
    rng, endings, played = np.random.default_rng(0), [], set()
    upwards = str.maketrans("12345678", "87654321", "-x")
    their_symbols = str.maketrans("xXoO", "o8+*")
    for _ in range(150):
        position, state = rules.start(), reference.new_initial_state()
        while not (state.is_terminal() or position.over):
            theirs = {state.action_to_string(move): move for move in state.legal_actions()}
            ours = [name.translate(upwards) for name in names(rules, position)]
            assert sorted(ours) == sorted(theirs)
            assert position.mover == state.current_player()
            index = rng.integers(len(ours))
            played.add(position.moves[index])
            position = rules.play(position, position.moves[index])
            state.apply_action(theirs[ours[index]])
            board = "".join(line[1:] for line in str(state).splitlines()[:8])
            assert "".join(rules.symbols(position)).translate(their_symbols) == board
        # OpenSpiel draws after 20 moves each without a capture, and knows no repetition.
        if state.is_terminal() and any(state.returns()):
            assert position.over and position.results.tolist() == state.returns()
            endings.append(state.returns()[0])
        elif not state.is_terminal():
            assert rules.game.repetitions(position.state) == 2
    assert len(endings) > 100 and set(endings) == {1, -1}
    assert played == set(range(rules.actions))


def test_the_counts_of_turns_are_the_published_ones(rules):
    def turns(position, depth):
        if depth == 0:
            return 1
        children = (rules.play(position, move) for move in position.moves)
        return sum(turns(child, depth - (child.mover != position.mover)) for child in children)

    assert [turns(rules.start(), depth) for depth in range(1, 6)] == [7, 49, 302, 1469, 7361]


def test_a_series_of_jumps_belongs_to_one_piece_and_ends_with_a_crown(rules):
    position = position_of(rules, x="b5 h5", o="c4 e2 g2 g4")
    assert names(rules, position) == ["b5xd3", "h5xf3"]
    assert names(rules, after(rules, position, "b5xd3")) == ["d3xf1"]
    crowned = after(rules, position, "b5xd3 d3xf1")
    assert (crowned.mover, rules.symbols(crowned)[5], rules.score(crowned)) == (1, "X", [10, 10])


def test_a_blocked_side_loses(rules):
    end = after(rules, position_of(rules, x="c8", o="a6", X="a8"), "a8-b7")
    assert end.over and end.results.tolist() == [1, -1]


def test_the_third_repetition_is_a_draw(rules):
    there_and_back = "a8-b7 b1-a2 b7-a8 a2-b1"
    second = after(rules, position_of(rules, X="a8", O="b1"), there_and_back)
    assert not second.over and rules.observe(second)[11].all()
    third = after(rules, second, there_and_back)
    assert third.over and third.results.tolist() == [0, 0]


def test_forty_quiet_moves_each_are_a_draw_unless_a_man_moves(rules):
    position, rng = (
        position_of(rules, X="a8 c8", O="b1 d1", x="g8", o="h1"),
        np.random.default_rng(0),
    )

    def is_quiet(child):
        has_jump = "x" in "".join(names(rules, child))
        return child.state[draughts.QUIET] and not has_jump and not child.over

    for _ in range(79):
        children = [rules.play(position, move) for move in rng.permutation(position.moves)]
        position = next(filter(is_quiet, children))
    children = {name: after(rules, position, name) for name in names(rules, position)}
    assert not children.pop("h1-g2").over
    assert children and all(end.over and not end.results.any() for end in children.values())


def test_both_sides_see_the_board_from_their_own(rules):
    for_x = position_of(rules, x="c6 g6", o="d5", O="b1")
    for_o = after(rules, position_of(rules, o="f3 b3", x="d5", X="g8"), "d5-e4")
    assert (names(rules, for_x), names(rules, for_o)) == (["c6xe4"], ["f3xd5"])
    assert for_x.moves == for_o.moves
    assert np.array_equal(rules.observe(for_x), rules.observe(for_o))
