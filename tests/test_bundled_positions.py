"""Positions worked out by hand, for the rules that OpenSpiel lacks or random games miss."""

import numpy as np
import pytest

import games
from games import CHANCE, InputError
from games.bundled import azul
from games.bundled.hex import Hex
from games.native import NativeRules


def names(rules, position):
    return {rules.move_name(position, move) for move in position.moves}


def play(rules, position, moves):
    for name in moves.split():
        position = rules.play(position, rules.parse_move(position, name))
    return position


@pytest.mark.parametrize(
    "spec",
    ["gomoku:size=4", "gomoku:size=2", "hex:size=2", "dots_and_boxes:rows=0", "azul:players=5"],
)
def test_impossible_parameters_are_refused(spec):
    with pytest.raises(InputError, match="must be from"):
        games.load(spec)


def test_gomoku_counts_six_in_a_row():
    rules = games.load("gomoku")
    moves = "a1 a9 b1 c9 c1 e9 e1 g9 f1 i9 d1"
    assert play(rules, rules.start(), moves).results.tolist() == [1, -1]


def test_gomoku_shows_the_cell_that_completes_a_line_to_both_sides():
    rules = games.load("gomoku")
    threatened = play(rules, rules.start(), "a1 a9 b1 c9 c1 e9 d1")
    assert np.argwhere(rules.observe(threatened)[6]).tolist() == [[0, 4]]
    assert np.argwhere(rules.observe(play(rules, threatened, "g9"))[3]).tolist() == [[0, 4]]


def test_hex_swap_mirrors_the_stone_and_is_offered_once():
    rules = NativeRules(Hex(size=3, swap=True), "hex")
    position = play(rules, rules.start(), "b1 swap")
    assert "".join(rules.symbols(position)) == "...O....."
    assert position.mover == 0 and "swap" not in names(rules, position)


def test_hex_shows_whose_direction_it_is():
    rules = NativeRules(Hex(size=3, swap=True), "hex")
    assert rules.observe(rules.start())[2].tolist() == [[1, 1, 1], [0, 0, 0], [1, 1, 1]]
    assert rules.observe(rules.after(["b2"]))[2].tolist() == [[1, 0, 1]] * 3


def test_one_edge_closes_two_boxes_and_keeps_the_turn():
    rules = games.load("dots_and_boxes")
    position = play(rules, rules.start(), "b1 d1 b3 d3 a2 e2 c2")
    assert (position.mover, rules.score(position)) == (0, [2, 0])


def test_2048_merges_each_tile_once_from_the_wall():
    rules = games.load("2048")
    row = rules.at(np.array([1, 1, 1, 1, 2, 1, 1, 0, 1, 1, 1, 0, 11, 0, 0, 11, 0, 0]))
    after = play(rules, row, "right")
    assert " ".join(rules.symbols(after)) == ". . 4 4 . . 4 4 . . 2 4 . . . 4096"
    assert after.results.tolist() == [4 + 4 + 4 + 4 + 4096]
    assert after.mover == CHANCE


def santorini(heights, workers):
    """Heights row by row, and the cells of X's and O's workers, with X to step."""
    rules = games.load("santorini")
    state = rules.after(workers.split()).state.copy()
    state[:25] = [int(height) for height in heights.replace(" ", "")]
    return rules, rules.at(state)


def test_santorini_places_two_workers_a_side_then_steps_and_builds():
    rules = games.load("santorini")
    position = play(rules, rules.start(), "a1 e5 b1 b2 a1-a2 a1")
    assert [p.mover for p in position.path()] == [0, 0, 1, 1, 0, 0, 1]
    assert [len(p.moves) for p in position.path()][:6] == [25, 24, 23, 22, 1 + 3, 3]
    assert rules.symbols(position)[:7] == ["1", "O", ".", ".", ".", "X", "O"]


def test_santorini_climbs_one_level_drops_any_and_never_enters_a_dome():
    rules, position = santorini("12000 34000 00000 00004 00003", "a1 e5 d4 c1")
    assert names(rules, position) == {"a1-b1", "e5-d5"}
    assert names(rules, play(rules, position, "a1-b1")) == {"a1", "a2", "c2"}


def test_santorini_is_won_on_the_third_level_without_a_build():
    rules, position = santorini("23000 00000 00000 00000 00000", "a1 e5 c3 c4")
    assert play(rules, position, "a1-b1").results.tolist() == [1, -1]


def test_santorini_is_lost_by_a_player_who_cannot_step():
    rules, position = santorini("00100 44400 00000 00000 00000", "e1 e5 a1 b1")
    assert not play(rules, position, "e1-d1 e1").over
    assert play(rules, position, "e1-d1 c1").results.tolist() == [1, -1]


def azul_table(piles, players=2, marker=azul.UNTAKEN, bag=20):
    """A state with these tiles, such as "BBRK", in each factory and last in the centre."""
    rules = NativeRules(azul.Azul(players), "azul")
    state = rules.start().state.copy()
    state[azul.TO_DRAW], state[azul.MARKER], state[azul.BAG : azul.LID] = 0, marker, bag
    sources = state[azul.SOURCES : rules.game.boards].reshape(-1, 5)
    for source, tiles in piles.items():
        sources[source] = [tiles.count(letter) for letter in "BYRKW"]
    return rules, state, [rules.game.board(state, seat) for seat in range(players)]


def wall(text):
    return [cell == "x" for cell in text.replace(" ", "")]


@pytest.mark.parametrize(("players", "tiles"), [(2, 20), (4, 36)])
def test_azul_fills_its_factories_from_the_bag(players, tiles):
    rules = NativeRules(azul.Azul(players), "azul")
    assert rules.after(["red"] * 3).chances == pytest.approx(np.array([20, 20, 17, 20, 20]) / 97)
    position = rules.after((["red"] * 3 + ["blue"] + ["white", "yellow"] * 16)[:tiles])
    assert position.mover == 0
    assert rules.symbols(position)[:10] == ["1B", ".", "3R", ".", ".", ".", "2Y", ".", ".", "2W"]


def test_azul_lines_hold_one_colour_that_is_not_on_their_wall_row():
    rules, state, (board, _) = azul_table({0: "RRRR"})
    board[:25] = wall("..... ...x. ..... ..... .....")  # red, in the second row
    board[azul.COLOUR : azul.FLOOR] = [2, 0, 1, 2, 0, 1, 0, 1, 1, 0]  # red, -, yellow, red, -
    assert names(rules, rules.at(state)) == {"1-red-4", "1-red-5", "1-red-floor"}


def test_azul_scores_a_round():
    rules, state, (first, second) = azul_table({0: "RRRB", 1: "YYYY"})
    first[:25] = wall("...x. xxx.. ..... ..... .....")
    first[azul.POINTS], second[azul.POINTS] = 10, 0
    position = play(rules, rules.at(state), "1-red-2 centre-blue-3 2-yellow-floor")
    # Red joins a row of 4 and a column of 2; five tiles on the floor cost 8. The marker costs
    # the second player 1, but nobody falls below zero.
    assert rules.score(position) == [10 + 6 - 8, 0]
    assert position.state[azul.LID : azul.SOURCES].tolist() == [0, 4, 2, 0, 0]
    dealt = rules.roll(position, np.random.default_rng(0))
    assert dealt.mover == 1
    assert " 3   ..B | k w b y r" in rules.draw(dealt)  # an unfinished line stays


def test_azul_floor_costs_at_most_14():
    rules, state, (first, _) = azul_table({-1: "K" * 9})
    first[azul.POINTS] = 20
    assert rules.score(play(rules, rules.at(state), "centre-black-floor")) == [6, 0]


def test_azul_ends_on_a_complete_row_with_bonuses():
    rules, state, (first, second) = azul_table({-1: "B"}, marker=1)
    first[:25] = wall(".xxxx xx... x.x.. x..x. x...x")  # blue at a1 ends a row, column and colour
    second[azul.POINTS] = 30
    position = play(rules, rules.at(state), "centre-blue-1")
    assert rules.score(position) == [5 + 5 + 2 + 7 + 10, 30]
    assert position.over and position.results.tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("rivals", "results"),
    [
        ([(7, 0)], [1, -1]),  # level on points, and behind on complete rows
        ([(5, 1)], [0, 0]),
        ([(5, 1), (5, 1), (5, 1)], [0, 0, 0, 0]),
        ([(5, 1), (6, 0), (0, 0)], [1 / 3, 1 / 3, -1 / 3, -1 / 3]),
    ],
)
def test_azul_ties(rivals, results):
    rules, state, (first, *others) = azul_table({-1: "B"}, len(results), marker=1)
    first[1:5] = 1  # it will end on 5 + 2 points
    for board, (points, rows) in zip(others, rivals, strict=True):
        board[azul.POINTS], board[: 5 * rows] = points, 1
    assert play(rules, rules.at(state), "centre-blue-1").results.tolist() == results


def test_azul_refills_the_bag_from_the_lid_and_deals_what_there_is():
    rules, state, _ = azul_table({-1: "WW"}, marker=1, bag=0)
    state[azul.BAG] = 1
    position = play(rules, rules.at(state), "centre-white-floor")
    assert names(rules, position) == {"blue"}
    position = play(rules, position, "blue white white")
    assert position.mover == 1
    assert rules.draw(position).startswith("1: BWW  2: -")


def test_azul_keeps_twenty_tiles_of_each_colour():
    rules, rng = NativeRules(azul.Azul(players=4), "azul"), np.random.default_rng(1)
    end = rules.play_randomly(rules.start(), rng, 10_000)
    assert not end.capped
    for position in end.path():
        tiles = position.state[azul.BAG : rules.game.boards].reshape(-1, 5).sum(axis=0)
        for seat in range(4):
            board = rules.game.board(position.state, seat)
            for row in range(5):
                tiles += np.roll(board[5 * row : 5 * row + 5], -row)
                tiles[board[azul.COLOUR + row]] += board[azul.FILLED + row]
        assert tiles.tolist() == [20] * 5
