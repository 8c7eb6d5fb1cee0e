"""Each habit of games written for alpha-zero-general, on the games in `azg_repository`."""

import random
import re
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import games
from games import CHANCE, InputError, RulesError
from games.adapters.azg.loading import OPTIONS

ROOT = Path(__file__).with_name("azg_repository")


def load(game, file="gravity/GravityGame.py", root=ROOT):
    return games.load(f"azg:{root / file}:{game}")


def wrapped(game):
    return load(game, "gravity/WrappedGames.py")


def after(rules, columns):
    return rules.after(columns)  # each move's name is one digit


def assert_plays_gravity(rules):
    """Games worked out by hand."""
    for columns, results in [("01010", [1, -1]), ("010121", [-1, 1]), ("00112", [1, -1])]:
        end = after(rules, columns)
        assert end.over and end.results.tolist() == results
        assert [p.mover for p in end.path()[:5]] == [0, 1, 0, 1, 0]
    drawn = after(rules, "012310320123")
    assert drawn.over and drawn.results.tolist() == [0, 0]
    assert after(rules, "000").moves.tolist() == [1, 2, 3]
    assert games.check(rules, games=2).passed


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    ("game", "found"),
    [
        ("Gravity", "made on the true board, and results are read from the canonical board"),
        ("Gravity(1e-6)", "original dialect"),
        ("Gravity(draw=0.1)", "Random: nothing"),
        ("OldNumPy", "1 fixed"),
        ("Careless", "1 fixed"),
        ("TieIsLoss", "read from the canonical board"),
        ("WinnersColour", "read from the canonical board"),
        ("ScoresCanonically", "read from the canonical board"),
        ("ScoresTrueBoard", "read from the true board"),
        ("KeepsItsOwnTurn", "read as the winner's colour"),
        ("StepsCanonically", "made on the canonical board"),
        ("StepsTrueBoard", "made on the true board"),
    ],
)
def test_a_habit_changes_no_game(game, found, caplog):
    rules = load(game)
    assert_plays_gravity(rules)
    assert found in " ".join(rules.notes)
    assert rules.draw(after(rules, "013")) == "....\n....\nXO.X"
    assert not warnings(caplog)


def test_the_repository_and_numpy_are_left_as_they_were(tmp_path):
    root = shutil.copytree(ROOT, tmp_path / "theirs")
    for name in ("Coach", "Arena", "MCTS", "main", "mcts"):
        (root / f"{name}.py").write_text(f"NAME = 'their {name}'")
    (root / "games").mkdir()
    (root / "games" / "Neighbour.py").write_text("SIZE = 4")
    (root / "games" / "Mine.py").write_text(
        "import mcts, Neighbour, games.Neighbour\n"
        "from gravity.GravityGame import OldNumPy\n"
        "print('chatter')\n"
        "class Mine(OldNumPy):\n"
        "    def getActionSize(self):\n"
        "        import main\n"
        "        assert (main.NAME, mcts.NAME) == ('their main', 'their mcts')\n"
        "        return min(Neighbour.SIZE, games.Neighbour.SIZE)\n"
    )
    path, modules = sys.path[:], set(sys.modules)
    rules = games.load(f"azg:{root}/games/Mine.py")
    assert_plays_gravity(rules)
    assert sys.path == path and sys.modules["games"] is games and not hasattr(np, "float")
    assert not {"Game", "utils", "gravity", "main", "Neighbour"} & (set(sys.modules) - modules)


def test_a_game_describes_itself_and_notices_an_edited_helper(tmp_path):
    root = shutil.copytree(ROOT, tmp_path / "theirs")
    rules = load("Gravity( 0.1 ):read=board", root=root)
    assert rules.name == "azg:Gravity(0.1):read=board" and not rules.trusted
    assert games.load(rules.spec).fingerprint == rules.fingerprint
    logic = root / "gravity" / "GravityLogic.py"
    logic.write_text(logic.read_text().replace("ROWS, COLUMNS = 3, 4", "ROWS, COLUMNS = 4, 4"))
    edited = games.load(rules.spec)
    assert edited.fingerprint != rules.fingerprint and edited.observation_shape == (4, 4, 4)


def test_negative_zero_is_zero():
    rules = load("OldNumPy")
    table = after(rules, "0").state
    assert np.signbit(table.canonical[0, 0])
    twin = rules.at(table._replace(canonical=table.canonical + 0.0))
    assert rules.key(twin) == rules.key(after(rules, "0")) != rules.key(after(rules, "1"))


@pytest.mark.parametrize(
    "game",
    [
        "PlainBoards",
        "EncodingBoards",
        "CastingBoards",
        "EncodingGame",
        "TupleBoards",
        "DictBoards",
        "ChannelsFirst",
        "ChannelsLast",
        "TextBoards:encoder=unwrap",
    ],
)
def test_any_board_becomes_the_movers_planes(game):
    rules = wrapped(game)
    assert_plays_gravity(rules)
    planes = rules.observe(after(rules, "013"))
    assert np.argwhere(planes[:2]).tolist() == [[0, 2, 1], [1, 2, 0], [1, 2, 3]]
    assert planes[-2:].mean(axis=(1, 2)).tolist() == [0, 1]  # the second seat moves
    assert rules.key(after(rules, "0123")) == rules.key(after(rules, "2301"))
    assert rules.key(after(rules, "0123")) != rules.key(after(rules, "1032"))


def test_the_encoder_and_the_channels_can_be_named():
    rules = wrapped("PlainBoards:encoder=upside_down")
    assert np.argwhere(rules.observe(after(rules, "3"))[:2]).tolist() == [[1, 0, 3]]
    assert wrapped("ChannelsLast:channels=first").observation_shape == (3 + 2, 4, 2)
    with pytest.raises(InputError, match="encoder=NAME"):
        wrapped("TextBoards")


def test_actions_that_index_the_canonical_board():
    rules = load("TurnsTheBoard")
    position = after(rules, "030")
    assert rules.draw(position) == "X...\nO...\nX..."
    assert position.moves.tolist() == [0, 1, 2]


def test_an_unsettled_reading_warns_and_takes_the_canonical_one(caplog):
    assert_plays_gravity(load("Unsettled"))
    (warning,) = warnings(caplog)
    assert "did not settle" in warning and ":read=board" in warning


def test_options_overrule_the_probe():
    assert after(load("WinnersColour:read=board"), "01010").results.tolist() == [-1, 1]
    assert after(load("TieIsLoss:ties=loss"), "012310320123").results.tolist() == [-1, 1]
    rules = load("StepsCanonically:step=board")
    assert rules.draw(after(rules, "01")).endswith("XX..")
    assert after(load("Gravity:chance=true"), "0").mover == CHANCE


def test_both_kinds_of_extra_turn():
    again, passing = after(load("MovesAgain"), "000"), after(load("ForcesAPass"), "04040")
    assert [p.mover for p in again.path()[:-1]] == [0, 0, 0]
    assert [p.mover for p in passing.path()[:-1]] == [0, 1, 0, 1, 0]
    assert again.results.tolist() == passing.results.tolist() == [1, -1]


def test_wrong_and_repeated_symmetries_are_dropped(caplog):
    rules = load("WrongSymmetries")
    (mirror,) = rules.symmetries
    assert mirror.cells.tolist() == [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8]
    assert mirror.moves.tolist() == [3, 2, 1, 0]
    assert rules.copies(after(rules, "0"), np.full(4, 0.25)) == []
    (warning,) = warnings(caplog)
    assert "entries 2, 3, 6 of getSymmetries()" in warning


def test_symmetries_that_raise_are_done_without(caplog):
    assert not load("BrokenSymmetries").symmetries
    assert "without symmetries" in warnings(caplog)[0]


@pytest.mark.parametrize("game", ["ShuffledSymmetries", "VaryingSymmetries"])
def test_symmetries_that_are_no_fixed_mapping_give_copies(game, caplog):
    rules = load(game)
    assert not rules.symmetries and not warnings(caplog)
    (copy,) = rules.copies(after(rules, "000"), np.array([0.5, 0.3, 0.2]))
    assert np.array_equal(copy.observation, rules.observe(after(rules, "333")))
    assert (copy.moves.tolist(), copy.policy.tolist()) == ([0, 1, 2], [0.2, 0.3, 0.5])


def test_randomness_in_a_step_is_sampled_afresh_and_repeats_by_seed():
    rules, before = load("Slippery"), (random.getstate(), np.random.get_state()[1].tolist())
    pending = after(rules, "0")
    assert pending.mover == CHANCE and len(pending.moves) == 0
    rows = [rules.draw(rules.play(pending, seed))[-4:] for seed in range(400)]
    assert rows[:20] == [rules.draw(rules.play(pending, seed))[-4:] for seed in range(20)]
    assert Counter(rows)["X..."] / 400 == pytest.approx(5 / 8, abs=0.07)
    assert len({rules.key(rules.play(pending, seed)) for seed in range(100)}) == 4
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
    assert games.check(rules, games=2).passed


def test_very_many_actions():
    rules = load("Huge")
    assert rules.start().moves.tolist() == list(range(299_004, 299_008))
    assert rules.after(["299004", "299005"] * 2 + ["299004"]).results.tolist() == [1, -1]


def test_a_game_without_end_is_capped():
    rules = load("Endless")
    end = rules.play_randomly(rules.start(), np.random.default_rng(0), 10**6)
    assert end.capped and end.results.tolist() == [0, 0]


@pytest.fixture(scope="module")
def race():
    return load("Race(3)", "race/RaceGame.py")


def test_n_players_keep_their_seats_and_their_results(race):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(40):
        end = race.play_randomly(race.start(), rng, 1000)
        turns = [position for position in end.path() if position.mover >= 0]
        assert [position.mover for position in turns] == [n % 3 for n in range(len(turns))]
        places = race.score(end)
        assert places[turns[-1].mover] >= 10
        close = [place >= max(places) - 1 for place in places]
        assert end.results.tolist() == [(sum(close) == 1) if c else -1 for c in close]
        seen.add(tuple(sorted(end.results)))
    assert {(-1, -1, 1), (-1, 0, 0)} <= seen


def test_n_player_starts_are_random_and_repeat_by_seed(race):
    start = race.start()
    assert start.mover == CHANCE and len(start.moves) == 0
    dealt = [race.draw(race.play(start, seed)) for seed in [*range(20), 0]]
    assert len(set(dealt)) > 8 and dealt[0] == dealt[-1] and dealt[0].startswith("places: ")
    first = race.play(start, 0)
    assert [race.move_name(first, move) for move in first.moves] == ["walk_one_step", "roll"]
    assert games.check(race, games=2).passed


def test_threads_share_a_scratch_board_safely(race):
    def play(seed):
        end = race.play_randomly(race.start(), np.random.default_rng(seed), 1000)
        return [race.score(position) for position in end.path()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(12))) == [play(seed) for seed in range(12)]


def test_a_game_that_ignores_its_seed_still_passes():
    rules = load("IgnoresTheSeed(2, tie=0.001)", "race/RaceGame.py")
    report = games.check(rules, games=2)
    assert report.passed and report.profile.games == 2
    assert "Random: the set-up and steps" in str(report)


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ("Gravty", "Did you mean Gravity"),
        ("read=board", "several games"),
        ("Gravity(print(1))", "must be literals"),
        ("Gravity(1, 2)", "TypeError"),
        ("Gravity:reed=board", "Did you mean read"),
        ("Gravity:read=aloud", "canonical or board or colour"),
        ("Gravity:encoder=absent", "The encoder absent"),
    ],
)
def test_bad_input(game, words):
    with pytest.raises(InputError, match=words):
        load(game)


def test_a_missing_file_and_rules_that_raise():
    with pytest.raises(InputError, match="There is no file"):
        load("Gravity", "gravity/Absent.py")
    with pytest.raises(RulesError, match=r"IndexError(.|\n)*GravityGame\.py, line"):
        load("Faulty")


def small(game):
    return load(game, "small/SmallGames.py")


@pytest.mark.parametrize("game", ["SignsTwice", "SignsTwiceWithColours"])
def test_a_result_signed_twice_does_not_let_one_seat_win_every_game(game, caplog):
    rules = small(game)
    assert after(rules, "1111").results.tolist() == [-1, 1]
    assert after(rules, "11100").results.tolist() == [1, -1]
    (warning,) = warnings(caplog)
    assert "read=canonical" in warning and ":read=board" in warning


@pytest.mark.parametrize("game", ["Claim", "NeverTurned", "TurnsItself"])
def test_each_seat_gets_its_own_pieces_with_or_without_a_canonical_form(game):
    rules = small(game)
    assert after(rules, "01234").results.tolist() == [1, -1]
    assert after(rules, "04123").results.tolist() == [-1, 1]


@pytest.mark.parametrize("scale", [0.002, 0.03, 0.1, 1])
def test_margins_are_kept(scale):
    rules = small(f"Claim({scale})")
    for moves, lead in [("01234", 11), ("04123", -9), ("14203", -3)]:
        assert after(rules, moves).results == pytest.approx([lead * scale, -lead * scale])


def test_margins_can_be_overruled():
    assert after(small("Claim(1):margins=false"), "01234").results.tolist() == [1, -1]
    assert after(small("Claim(1):margins=10"), "01234").results.tolist() == [10, -10]


def test_a_mover_who_is_stuck_has_lost_though_the_other_is_stuck_too():
    rules = small("Stores")
    assert after(rules, "1").results.tolist() == [-1, 1]
    assert after(rules, "001111").results.tolist() == [-1, 1]
    assert after(small("Stores:ties=draw"), "001111").results.tolist() == [0, 0]
    assert small("Hexapawn").after(["19", "22", "25"]).results.tolist() == [1, -1]  # all blocked
    assert after(small("Dials"), "0132").results.tolist() == [0, 0]


@pytest.mark.parametrize(("game", "sides"), [("Wager", 6), ("Wager", 150), ("SeededWager", 6)])
def test_chance_is_the_real_one_and_is_noticed(game, sides):
    rules = small(f"{game}({sides})")
    throw = after(rules, "0")
    assert throw.mover == CHANCE
    wins = sum(rules.play(throw, seed).results[0] > 0 for seed in range(600))
    assert wins == pytest.approx(600 / sides, abs=3 * (600 / sides) ** 0.5)


@pytest.mark.parametrize("dice", [True, False])
def test_an_image_whose_policy_is_partly_out_of_order_is_dropped(dice, caplog):
    rules, policy = small(f"Shop({dice})"), np.arange(6.0)
    (copy,) = rules.copies(rules.start(), policy)
    assert copy.policy.tolist() == [1, 2, 0, 4, 5, 3] and not warnings(caplog)
    rules = small(f"Shop({dice}, forgets=True)")
    assert rules.copies(rules.start(), policy) == []
    assert "entries 1 of getSymmetries()" in warnings(caplog)[0]


def test_a_game_that_will_be_asked_only_about_the_mover(caplog):
    rules = small("Strict")
    assert after(rules, "04213").results.tolist() == [1, -1]
    assert after(rules, "01234").results.tolist() == [0, 0]
    (copy,) = rules.copies(after(rules, "0"), np.ones(4))
    assert np.array_equal(copy.observation, rules.observe(after(rules, "4")))
    assert not warnings(caplog)


def test_an_image_with_other_results_is_dropped(caplog):
    rules = small("UnevenMirror")
    assert rules.copies(after(rules, "0"), np.ones(4)) == [] and not rules.symmetries
    assert "contradict the rules" in warnings(caplog)[0]


def test_images_that_are_encoded_are_used_or_named(caplog):
    rules = small("EncodedImages")
    (mirror,) = rules.symmetries
    view = rules.observe(after(rules, "013"))
    assert np.array_equal(view[mirror.cells], rules.observe(after(rules, "431")))
    assert mirror.moves.tolist() == [4, 3, 2, 1, 0] and not warnings(caplog)
    assert not small("EncodedImages((1, 2, 3, 4, 0))").symmetries
    assert "entries 1 " in warnings(caplog)[0] and "already encoded" in warnings(caplog)[0]


def test_an_image_in_another_shape_is_stored_in_the_boards():
    rules = small("FlatSquare")
    (copy,) = rules.copies(after(rules, "1"), np.ones(3))
    assert np.array_equal(copy.observation, rules.observe(after(rules, "2")))


@pytest.mark.parametrize("game", ["PiecesWithInput", "PiecesAndAFlag"])
def test_an_encoder_with_another_name_is_found(game):
    rules = small(game)
    assert rules.observe(after(rules, "03")).tolist() == [1, 0, 0, -1, 0, 1, 0]
    assert "sees toNetworkInput(board)" in " ".join(rules.notes)


def test_an_encoder_that_is_not_needed_or_not_recognised_is_listed():
    notes = " ".join(small("AllPieces").notes)
    assert "sees the numbers in the board" in notes and "encoder=toNetworkInput" in notes
    with pytest.raises(InputError, match=r"take only a board: array\."):
        small("Pieces")


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ("NumbersItsPlayers", "returned the player 2"),
        ("ListsItsMoves", "a 0 or a 1 for each of the 2 actions"),
        ("EndsWithAPair", "must return one number"),
        ("CountsInItself", r"getGameEnded\(\) gave two answers"),
        ("KeepsADeck", r"getNextState\(\) gave two answers"),
        ("Quits('__init__')", r"called exit\(\)"),
        ("Claim:margins=-1", "a number above 0"),
    ],
)
def test_a_game_that_would_be_misread_is_refused(game, words):
    with pytest.raises(InputError, match=words):
        small(game)


@pytest.mark.parametrize("where", ["getNextState", "getGameEnded"])
def test_a_rule_that_exits_fails_the_check(cli, where):
    result = cli("check", f"azg:{ROOT}/small/SmallGames.py:Quits('{where}')")
    assert result.status == 1 and "called exit()" in result.out


def test_every_option_that_the_notes_offer_is_taken():
    notes = " ".join(load("Gravity").notes)
    offered = re.findall(r"(\w+)=([a-z]+)", notes.partition("To overrule")[2])
    assert {key for key, _ in offered} == set(OPTIONS) - {"encoder", "channels"}
    rules = load("Gravity:" + ",".join(f"{key}={value}" for key, value in offered))
    changed = set(rules.notes) - set(load("Gravity").notes)
    assert len(changed) == 6
