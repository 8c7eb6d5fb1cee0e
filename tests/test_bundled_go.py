"""Go against OpenSpiel's, and its encoding on drawn boards."""

import numpy as np
import pytest

import games
from games import InputError
from games.bundled import go
from games.native import NativeRules


def small(size, komi=0.5):
    """Other sizes run the same lines, so they are spared a compilation each."""
    return NativeRules(go.Go(size, komi), "go")


def drawn(picture, mover=0):
    rows = picture.split()
    rules = small(len(rows))
    state = rules.start().state
    for point, symbol in enumerate("".join(rows)):
        if symbol != ".":
            state[go.KEY] ^= rules.game.place(state, point, ".XO".index(symbol))
    state[go.PLY] = mover
    return rules, rules.at(state)


def marked(rules, position, plane):
    points = np.flatnonzero(rules.observe(position)[plane])
    return " ".join(rules.layout.cell_name(point) for point in points)


@pytest.mark.parametrize(("size", "komi", "count"), [(9, 7.5, 25), (3, 0.0, 150), (2, -1.0, 60)])
def test_random_games_agree_with_openspiel(size, komi, count):
    pyspiel = pytest.importorskip("pyspiel")
    rules = games.load("go") if size == 9 else small(size, komi)
    reference = pyspiel.load_game("go", {"board_size": size, "komi": komi})
    rng, endings, superkos = np.random.default_rng(0), set(), 0

    def board(state):
        return str(state).partition("\n")[2]

    for _ in range(count):
        position, state, seen = rules.start(), reference.new_initial_state(), set()
        while not state.is_terminal():
            seen.add(board(state))
            # OpenSpiel forbids only simple ko, and calls a longer cycle a draw.
            *stones, passing = state.legal_actions()
            fresh = [move for move in stones if board(state.child(move)) not in seen]
            superkos += len(stones) - len(fresh)
            assert position.moves.tolist() == [*fresh, passing]
            assert position.mover == state.current_player()
            move = int(rng.choice(position.moves))
            position = rules.play(position, move)
            state.apply_action(move)
        assert position.over and not position.capped
        assert position.results.tolist() == state.returns()
        endings.add((position.results[0], position.ply == rules.max_moves))
    assert endings >= {(1, False), (-1, False), (1, True), (-1, True)}
    assert superkos or size == 9


def test_a_ko_is_retaken_only_after_a_move_elsewhere():
    rules = small(4)
    taken = ["b1", "c1", "a2", "d2", "b3", "c3", "pass", "b2", "c2"]
    assert marked(rules, rules.after(taken), go.ILLEGAL) == "a1 b2"  # a suicide, and the ko
    assert rules.symbols(rules.after([*taken, "a4", "d4", "b2"]))[6] == "."


def test_the_score_is_stones_and_the_points_that_only_they_reach():
    rules, position = drawn(".X.O. XX.OO .X.O. XX.O. .X.O.")
    assert rules.score(position) == [7 + 3, 6 + 4 + 0.5]
    assert marked(rules, position, go.TERRITORY) == "a1 a3 a5"
    assert marked(rules, position, go.TERRITORY + 1) == "e1 e3 e4 e5"
    assert not rules.observe(position)[go.LEADING].any()
    passed = rules.play(position, 25)
    assert rules.observe(passed)[[go.AFTER_PASS, go.HAVE_KOMI, go.LEADING]].all()
    assert rules.play(passed, 25).results.tolist() == [-1, 1]


def test_liberties_belong_to_chains_and_to_the_mover():
    rules, position = drawn("XO... XO... ..... O...X ...O.", mover=1)
    planes = [marked(rules, position, go.LIBERTIES + plane) for plane in range(6)]
    assert planes == ["", "", "b1 b2 a4 d5", "a1 a2", "", "e4"]
    assert marked(rules, position, go.CRAMPED + 1) == "a3 a5"


def test_cramped_points_are_those_where_a_stone_is_left_one_liberty_at_most():
    rules, rng, found = games.load("go"), np.random.default_rng(1), 0
    for position in rules.play_randomly(rules.start(), rng, 100).path()[40:-1:6]:
        view = rules.observe(position).reshape(go.PLANES, -1)
        for move in position.moves[:-1]:
            after = rules.observe(rules.play(position, move)).reshape(go.PLANES, -1)
            captures = after[go.STONES].sum() < view[go.STONES + 1].sum()
            assert view[go.CRAMPED, move] == (after[go.LIBERTIES + 3, move] and not captures)
            found += view[go.CRAMPED, move]
    assert found > 10


@pytest.mark.parametrize(
    ("far_side", "caught", "starts"), [(".......", "c3", "c4"), (".....O.", "", "")]
)
def test_a_ladder_is_read_to_the_edge_and_fails_at_a_breaker(far_side, caught, starts):
    rules, position = drawn(f"....... ..XX... .XO.... ....... ....... {far_side} .......")
    assert marked(rules, position, go.LADDERED) == caught
    assert marked(rules, position, go.LADDER_START) == starts


@pytest.mark.parametrize("name", ["go:size=1", "go:size=26", "go:komi=1e999"])
def test_impossible_parameters_are_refused(name):
    with pytest.raises(InputError, match="must be"):
        games.load(name)
