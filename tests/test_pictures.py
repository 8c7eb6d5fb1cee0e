"""What games draw, and what is clicked for each move. test_pages.py has the browser's part."""

import numpy as np
import pytest
from toys import Table, interpreted

import games
from arena.play.scenes import heading, pictured_scene
from games import Layout, Picture
from games.bundled.azul import PAINTS, Azul
from games.bundled.draughts import Draughts
from games.bundled.goofspiel import Goofspiel
from games.bundled.liars_dice import LiarsDice
from games.bundled.pig import Pig
from games.bundled.santorini import Santorini
from games.fingerprint import edition
from games.loading import bundled_class, bundled_names
from games.picture import COLOURS, Shape

BUTTONS = {"pass", "swap"}  # they have no place
VARIANTS = [("azul", {"players": 4}), ("hex", {"size": 4, "swap": True}), ("go", {"size": 5})]


def shapes(scene, panel=0):
    return [Shape(*fields) for fields in scene["picture"]["panels"][panel]["shapes"]]


def clicks(scene, move):
    """Each way to play a move, as the centres of its places."""
    places = [(place.x, place.y) for place in scene["picture"]["places"]]
    return [[places[i] for i in path] for name, path in scene["picture"]["paths"] if name == move]


def story(rules, moves):
    return pictured_scene(rules, rules.after(moves.split()), 0)["story"]


@pytest.mark.parametrize(("name", "given"), [*((name, {}) for name in bundled_names()), *VARIANTS])
def test_every_move_of_a_bundled_game_has_clicks_of_its_own(name, given):
    rules, rng = interpreted(bundled_class(name)(**given)), np.random.default_rng(0)
    position = rules.roll(rules.start(), rng)
    while position.ply < 200 and not position.over:
        scene = pictured_scene(rules, position, position.mover)
        picture, names = scene["picture"], {move["name"] for move in scene["moves"]}
        assert picture["title"] and picture["prompt"] and not scene["caption"]
        assert names - {name for name, _ in picture["paths"]} <= BUTTONS
        assert len({tuple(path) for _, path in picture["paths"]}) == len(picture["paths"])
        position = rules.play_randomly(position, rng, 1 + position.ply // 2)
    assert pictured_scene(rules, position, 0)["picture"]["panels"]


def test_a_picture_is_no_part_of_the_rules(monkeypatch):
    drawn = edition(Azul())
    monkeypatch.delattr(Azul, "picture")
    monkeypatch.delattr(Azul, "narrate")
    assert edition(Azul()) == drawn


def test_each_side_of_draughts_sees_its_own_men_in_front():
    rules = interpreted(Draughts())
    position = rules.after(["c6-d5"])
    for seat, colour in enumerate([COLOURS["red"], COLOURS["white"]]):
        men = [s for s in shapes(pictured_scene(rules, position, seat)) if s.colour == colour]
        assert len(men) == 12 and min(man.y for man in men) >= 4
    assert clicks(pictured_scene(rules, position, 0), "b3-a4") == [[(1, 2), (0, 3)]]
    assert clicks(pictured_scene(rules, position, 1), "b3-a4") == [[(6, 5), (7, 4)]]


def test_azul_shows_tiles_on_lines_the_marker_and_what_a_line_will_score():
    rules = interpreted(Azul())
    deal = ["blue", "blue", "red", "white"] * 5
    scene = pictured_scene(rules, rules.after([*deal, "1-blue-2", "centre-red-3"]), 0)
    mine, theirs = shapes(scene, 1), shapes(scene, 2)
    assert [(s.x, s.y) for s in mine if s.colour == PAINTS[0]] == [(4, 1), (3, 1)]
    assert [(s.x, s.y) for s in theirs if s.colour == PAINTS[2]] == [(4, 2)]
    assert [(s.text, s.x, s.y) for s in mine if s.text.startswith("+")] == [("+1", 6.4, 1)]
    assert [any(s.text == "1st" for s in shapes(scene, n)) for n in range(3)] == [0, 0, 1]
    assert scene["story"] == "took 1 red from the centre to line 3"
    assert len(clicks(scene, "2-blue-floor")) == 2  # either of the two tiles


def test_santorini_says_whether_to_step_or_to_build():
    rules, moves = interpreted(Santorini()), ["a1", "e5", "c3", "a5", "a1-b1", "a1"]
    prompts = [rules.picture(rules.after(moves[:count]), 0).prompt for count in (0, 4, 5, 6)]
    assert [prompt.split()[0] for prompt in prompts] == ["Place", "Step", "Build", "Step"]
    assert story(rules, " ".join(moves)) == "built level 1 on a1"


def test_a_bust_in_pig_is_told():
    rules = interpreted(Pig())
    assert story(rules, "roll 6 roll 5 hold") == "banked 11"
    assert story(rules, "roll 6 roll 5 roll 1") == "rolled a 1 and went bust, losing 11"


def test_a_call_of_liar_tells_what_was_under_the_cups():
    rules = interpreted(LiarsDice(dice=2))
    assert story(rules, "5 6 2 5 2x6") == "bid two sixes"
    assert story(rules, "5 6 2 5 4x5 liar") == "called liar, and found three fives"


def test_goofspiel_shows_the_points_and_tells_of_the_round_that_plays_itself():
    rules = interpreted(Goofspiel(cards=3))
    [table] = rules.picture(rules.after(["3", "1", "2", "1"]), 0).panels
    assert [shape.text for shape in table.shapes if shape.kind == "disc"] == ["0", "3"]
    told = "bid 1 against 3 and lost the 1, then bid 3 against 2 and took the 2"
    assert story(rules, "3 1 2 1 3 1") == told


class Steps(Table):
    """Draws nothing itself, and names a move by its two cells."""

    layout = Layout(2, 2, cells=[1, 2, 3])

    def move_name(self, state, move):
        return ["a1-b1", "a2", "a1xb2"][move]

    def symbols(self, state):
        return ["X", ".", ".", "O"]


def test_a_plain_grid_has_coordinates_and_moves_from_one_cell_to_another():
    rules = interpreted(Steps())
    scene = pictured_scene(rules, rules.start(), 0)
    assert [s.text for s in shapes(scene) if s.kind == "label"] == ["a", "b", "1", "2"]
    assert clicks(scene, "a1xb2") == [[(0, 0), (1, 1)]] and clicks(scene, "a2") == [[(0, 1)]]


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: Picture().panel(2, 2, "gren"), "green"),
        (lambda: Picture().panel(2, 2, "url(x)"), "not a colour"),
        (lambda: Picture().panel(0, 2), "above 0"),
        (lambda: Picture().panel(2, 2).disc(np.nan, 0), "finite"),
        (lambda: Picture().click(0, (1, 1)), "shapes that a panel"),
        (lambda: "a board", "Picture"),
    ],
)
def test_a_mistake_in_a_picture_names_the_method_and_the_cause(draw, cause):
    game = Table()
    game.picture = lambda state, seat: draw()
    rules = interpreted(game)
    with pytest.raises(games.RulesError, match=rf"picture\(\).*{cause}"):
        pictured_scene(rules, rules.start(), 0)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dots_and_boxes:rows=2,columns=3", ("Dots and boxes", "rows: 2, columns: 3")),
        ("DiceRace", ("Dice Race", "")),
        ("openspiel:breakthrough(rows=6)", ("Breakthrough", "rows: 6")),
        ("gym:CartPole-v1", ("CartPole-v1", "")),
    ],
)
def test_headings_are_words(name, expected):
    assert heading(name) == expected
