import itertools
import json
import math
import shutil

import numpy as np
import pytest

from arena.elo import Round
from arena.ratings import Tally, fit
from arena.results import ResultStore
from arena.tournament import ladder
from coach.report.lineage import Lineage

WORKED = [Tally("B", "A", 30, 40), Tally("C", "B", 26, 40), Tally("C", "A", 18, 20)]
WIN = Round(np.array([[1.0, -1.0], [1.0, -1.0]]), [])


def test_the_worked_example():
    ratings = fit(WORKED, "A", lineage="ABC")
    assert ratings.lead("B") == pytest.approx((201.898, 56.915), abs=1e-3)
    assert ratings.lead("C") == pytest.approx((320.366, 68.343), abs=1e-3)
    assert ratings.lead("A") == (0, 0)


def test_differences_do_not_depend_on_the_anchor():
    direct = fit(WORKED, "B", lineage="ABC").lead("C")
    assert fit(WORKED, "A", lineage="ABC").lead("C", over="B") == pytest.approx(direct)


def test_a_sweep_counts_as_if_one_more_game_were_drawn():
    tallies = [Tally("B", "A", 1000, 1000), Tally("C", "B", 5, 10)]
    ratings = fit(tallies, "A")
    assert ratings.lead("B").elo == pytest.approx(400 * math.log10(1000.5 / 0.5))
    assert ratings.lead("C", over="B").elo == pytest.approx(0, abs=1e-6)


def test_a_fair_share_among_four_is_no_lead():
    assert fit([Tally("B", "A", 25, 100)], "A", seats=4).lead("B").elo == pytest.approx(0, abs=1e-6)


def test_players_who_never_met_the_rest_have_no_rating():
    assert fit([*WORKED, Tally("X", "Y", 3, 4)], "A").players == ["A", "B", "C"]
    assert fit([], "A").lead("A") == (0, 0)


@pytest.mark.parametrize("seats", [2, 3])
def test_intervals_cover_the_true_strength_95_times_in_100(seats):
    rng, truth = np.random.default_rng(0), {"A": 0, "B": 150, "C": 260, "D": 330, "E": 350}
    covered = []
    for _ in range(500):
        tallies = []
        for later, earlier in ladder(list(truth)):
            odds = 10 ** ((truth[later] - truth[earlier]) / 400) / (seats - 1)
            tallies.append(Tally(later, earlier, rng.binomial(30, odds / (1 + odds)), 30))
        ratings = fit(tallies, "A", list(truth), seats)
        covered += [ratings.lead(p).low <= truth[p] <= ratings.lead(p).high for p in "BCDE"]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_two_writers_keep_each_other_s_results_and_editions_stay_apart(tmp_path):
    path = tmp_path / "ratings.json"
    writers = [ResultStore(path, "old"), ResultStore(path, "old"), ResultStore(path, "new")]
    for writer, player in zip(writers, "ABC", strict=True):
        writer.add(player, "Z", [WIN])
        writer.save()
    assert sorted(ResultStore(path, "old").tallies("ABCZ")) == [("A", "Z", 2, 2), ("B", "Z", 2, 2)]
    assert ResultStore(path).tallies("ABCZ") == [("C", "Z", 2, 2)]


def test_a_spread_keeps_its_ends_and_a_wider_one_keeps_its_choices():
    lineage = Lineage.__new__(Lineage)
    lineage.entrants = list(range(14))
    assert lineage.spread(2) == [0, 13]
    assert lineage.spread(5) == [0, 4, 8, 12, 13]
    assert all(set(lineage.spread(n)) < set(lineage.spread(n + 1)) for n in range(2, 14))


def test_a_list_is_rated_in_its_true_order_and_only_new_games_are_played(cli):
    players, flags = ["random", "greedy", "rollout:200"], ["--game", "tictactoe", "--json"]
    first = cli("rate", *players, "--games", 60, "--threads", 1, *flags).json
    elos = [player["elo"] for player in first["players"]]
    assert first["new_games"] == 180
    assert all(a < b for a, b in itertools.pairwise(elos)) and elos[0] == 0
    assert cli("rate", *players, "--games", 60, *flags).json == first | {"new_games": 0}
    assert cli("rate", *players[::-1], "--games", 62, *flags).json["new_games"] == 6
    assert cli("rate", *players, "rollout:2", "--games", 4, *flags).json["new_games"] == 12


def test_a_run_is_rated_once_wherever_it_is_moved(cli, tiny_run, tmp_path):
    shutil.copytree(tiny_run.path, "run", ignore=shutil.ignore_patterns("ratings.json"))
    flags = ["--games", 2, "--sims", 4, "--threads", 1, "--json"]
    first = cli("rate", "run", *flags).json
    names = [player["name"] for player in first["players"]]
    assert names == ["0000.pt", "0001.pt", "0002.pt", "random", "rollout:200"]
    assert all(p["elo_low"] < p["elo"] < p["elo_high"] for p in first["players"][1:])
    assert first["new_games"] > 0
    shutil.move("run", "moved")
    assert cli("rate", "moved", *flags).json == first | {"new_games": 0}
    assert cli("rate", "moved", *flags, "--sims", 5).json["new_games"] > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["random"], "at least two players"),
        (["random", "RANDOM"], "the same player"),
        (["random", "human"], "too long for a person"),
        (["random", "greedy", "--games", 0], "--games"),
        (["random", "gredy"], "Did you mean greedy"),
        (["."], "not a run folder"),
    ],
)
def test_bad_input_is_named(cli, words, cause):
    outcome = cli("rate", *words, "--game", "tictactoe")
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize("text", ["my notes", "[]", json.dumps({"version": 99})])
def test_a_file_that_is_not_ours_is_left_as_it_is(cli, tmp_path, text):
    (kept := tmp_path / "kept.json").write_text(text)
    outcome = cli("rate", "random", "greedy", "--game", "tictactoe", "--results", kept)
    assert outcome.status == 2 and "kept.json" in outcome.err
    assert kept.read_text() == text
