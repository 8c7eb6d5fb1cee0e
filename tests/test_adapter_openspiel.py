"""Each habit of OpenSpiel's games, against OpenSpiel itself."""

from functools import reduce

import numpy as np
import pytest

import games
from games import CHANCE, InputError
from games.adapters.openspiel import suitable_names
from games.loading import imports_nothing

pyspiel = pytest.importorskip("pyspiel")


def load(name):
    return games.load(f"openspiel:{name}")


def random_game(rules, moves=10**6):
    return rules.play_randomly(rules.start(), np.random.default_rng(0), moves)


def test_all_100_suitable_games_load_and_show_small_numbers():
    assert len(suitable_names()) == 100
    for name in set(suitable_names()) - {"bridge", "bridge_uncontested_bidding"}:  # slow to score
        rules = load(name)
        assert rules.trusted and rules.spec == f"openspiel:{name}"
        for position in random_game(rules, 8).path():
            if position.mover >= 0:
                assert abs(rules.observe(position)).max() < (
                    12 if name == "universal_poker" else 8
                ), name


def test_every_other_game_is_refused_with_the_reason():
    reasons = set()
    for kind in pyspiel.registered_games():
        if kind.short_name not in suitable_names() and kind.default_loadable:
            with pytest.raises(InputError, match=r" (has|is) [\w -]+\. zerocoach plays") as refusal:
                load(kind.short_name)
            reasons.add(str(refusal.value).split(".")[0].split(" ", 1)[1])
    assert reasons == {"has no observation tensor", "is a mean-field game"}


def test_a_seat_sees_its_information_state_and_no_sealed_move():
    kuhn, rps = load("kuhn_poker"), load("matrix_rps")
    assert kuhn.hidden_information and rps.hidden_information
    assert load("misere(game=kuhn_poker())").hidden_information
    for rules, lines in ((kuhn, [[0, 1, 1], [2, 1, 1], [0, 2, 1]]), (rps, [[0], [2], []])):
        positions = [reduce(rules.play, moves, rules.start()) for moves in lines]
        views = [(rules.observe(p).tolist(), rules.draw_for(p, p.mover)) for p in positions]
        assert views[0] == views[1] != views[2]


@pytest.mark.parametrize(
    "name",
    [
        "backgammon",  # starts on chance, and a player may move again
        "mancala",
        "pig(players=3,winscore=20)",
        "2048",  # rewards on the way
        "cliff_walking",  # whose totals start outside its declared range
        "breakthrough(rows=6,columns=6)",
        "misere(game=tic_tac_toe())",
    ],
)
def test_a_game_is_played_as_openspiel_plays_it(name):
    rules, state = load(name), pyspiel.load_game(name).new_initial_state()
    for position in random_game(rules).path():
        if position.previous is not None:
            state.apply_action(position.last_move)
        assert position.over == state.is_terminal()
        assert position.results.tolist() == state.returns()
        if not position.over:
            assert position.mover == state.current_player()
            assert position.moves.tolist() == state.legal_actions()
    assert games.check(rules, games=2).passed


def test_thousands_of_outcomes():
    start = load("yacht").start()
    assert start.mover == CHANCE
    assert start.chances == pytest.approx(np.full(7776, 1 / 7776))


def test_chance_that_can_only_be_sampled():
    rules = load("stones_and_gems")
    chance = [p for p in random_game(rules, 5).path() if p.mover == CHANCE]
    assert len(chance) == 5 and all(len(position.moves) == 0 for position in chance)


def test_seats_need_not_move_in_order():
    assert load("chess").start().mover == 1
    path = random_game(load("quoridor(players=4)"), 4).path()
    assert [position.mover for position in path] == [0, 2, 1, 3, 0]


def test_equal_tensors_differ_by_whose_turn_it_is():
    rules = load("hex(board_size=3,swap=true)")
    assert rules.layout.cells == list(range(9))
    for position in random_game(rules, 3).path():
        seats = rules.observe(position)[-2:]
        assert seats[position.mover].all() and not seats[1 - position.mover].any()


def test_equal_tensors_with_other_moves_have_other_keys():
    rules = load("quoridor(board_size=3)")
    seconds = [rules.play(rules.start(), move) for move in rules.start().moves]
    assert len({rules.key(position) for position in seconds}) == len(seconds)
    go = load("go(board_size=3)")
    assert go.key(go.play(go.start(), 9)) != go.key(go.start())  # a pass


def test_flat_and_unscaled_tensors():
    mancala, tiles = load("mancala"), load("2048")
    assert mancala.observation_shape == (16 + 2,)
    assert mancala.observe(mancala.start())[1] == 3  # four seeds
    assert load("pig").observation_shape == (3 * 101 + 2,)
    position = tiles.after(["4_added_to_row_1,_column_1", "2_added_to_row_1,_column_2"])
    assert tiles.observe(position)[0, 0].tolist() == [3, 2, 0, 0]


def test_games_may_pass_a_thousand_moves():
    end = random_game(load("chinese_checkers"))
    assert end.ply > 1000 and not end.capped
    assert load("chess").max_moves == 2000
    assert load("2048").scored and load("2048").max_moves > 10_000


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("breakthru", "Did you mean breakthrough"),
        ("breakthrough(row=6)", "Did you mean rows"),
        ("breakthrough(rows=six)", "cannot load"),
        ("breakthrough(rows=6", "bracket"),
    ],
)
def test_bad_input(name, words):
    with pytest.raises(InputError, match=words):
        load(name)


def test_the_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr("games.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install open_spiel"):
        load("chess")


def test_a_game_in_python_is_named_with_its_module():
    rules = load("spiel_game:count_up(goal=4)")
    assert rules.after(["+2", "+2"]).results.tolist() == [-1, 1]
    assert games.check(rules, games=5).passed
    assert rules.name == "openspiel:count_up(goal=4)" and rules.source.name == "spiel_game.py"
    assert not rules.trusted and not imports_nothing(rules.spec)
    assert games.load(rules.spec).fingerprint == rules.fingerprint
    with pytest.raises(InputError, match="The module absent failed to import"):
        load("absent:count_up")
