"""The champions that come with the bundled games."""

import shutil
from pathlib import Path

import pytest

import arena
import games
from arena.pretrained import FOLDER
from games import InputError
from games.loading import bundled_names
from nets.checkpoint import Checkpoint

FILES = sorted(FOLDER.glob("*.pt"))
WITH_SECRETS = ["goofspiel", "leduc", "liars_dice"]
DECISIVE = sorted(set(bundled_names()) - {"2048", "tictactoe", *WITH_SECRETS})


def test_every_bundled_game_has_one():
    assert sorted(file.stem for file in FILES) == sorted(bundled_names())


def test_the_champions_stay_under_ten_megabytes():
    assert 0 < sum(file.stat().st_size for file in FILES) < 10**7


@pytest.mark.parametrize("name", DECISIVE)
def test_a_champion_beats_random_without_a_search(name):
    result = arena.pit(name, ["pretrained", "random"], games=20, sims=0, threads=1)
    assert result.players[0].score >= 0.9


def test_the_champion_of_tictactoe_never_loses_to_random():
    players = ["pretrained", "random"]
    result = arena.pit("tictactoe", players, games=100, sims=0, opening_plies=0, threads=1)
    assert result.players[0].losses == 0 and result.players[0].wins > 80


@pytest.mark.parametrize("name", WITH_SECRETS)
def test_a_champion_with_secrets_gains_from_random(name):
    result = arena.pit(name, ["pretrained", "random"], games=1000, threads=1)
    assert result.players[0].mean_result > 0.4


def test_the_champion_of_2048_outscores_random_with_a_small_search(cli):
    flags = ["--game", "2048", "--sims", 8, "--episodes", 4, "--threads", 1, "--json"]
    own, random = (cli("evaluate", each, *flags).json for each in ("pretrained", "random"))
    assert own["mean_return"] > 3 * random["mean_return"]


def test_it_takes_options_and_follows_the_other_players_game(cli):
    own = shutil.copy(FOLDER / "othello.pt", "own.pt")
    match = cli("pit", "Pretrained:level=1", own, "--sims", 0, "--games", 6, "--json").json
    assert [each["wins"] for each in match["players"]] == [0, 6]


def test_it_is_rated_as_the_file_that_it_names(cli):
    own = shutil.copy(FOLDER / "othello.pt", "own.pt")
    assert "all the same player" in cli("rate", "pretrained", own).err


def test_its_export_lands_in_the_working_folder(cli):
    out = cli("export", "pretrained", "--game", "othello", "--json").json["out"]
    assert Path(out).resolve() == Path("othello.onnx").resolve()
    views = [
        cli("analyse", player, "--game", "othello", "--sims", 0, "--json").json
        for player in (out, "pretrained")
    ]
    priors = [[move["prior"] for move in view["moves"]] for view in views]
    assert priors[0] == pytest.approx(priors[1], abs=1e-4)


def test_a_users_run_of_that_name_comes_first(cli, tiny_run):
    Path("pretrained").mkdir()  # a folder that is no run does not
    assert arena.load_player("othello", "pretrained").rules.name == "othello"
    shutil.copy(tiny_run.best, "pretrained")
    assert cli("pit", "pretrained", "random", "--games", 2, "--sims", 0).status == 0
    with pytest.raises(InputError, match="is for the game tictactoe"):
        arena.load_player("othello", "pretrained")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pit", "pretrained", "random"], "--game connect4"),
        (["export", "pretrained"], "--game connect4"),
        (["play", "pretrained", "--game", "hex:size=5"], "train hex:size=5 --init pretrained"),
        (["rate", "pretrained:level=3", "random", "--game", "othello"], "takes no options"),
    ],
)
def test_what_it_cannot_do_gets_one_message(cli, words, message):
    result = cli(*words)
    assert result.status == 2 and message in result.err


def test_a_users_game_with_a_bundled_name_has_none(tmp_path):
    file = shutil.copy(Path(games.__file__).parent / "bundled" / "tictactoe.py", tmp_path)
    with pytest.raises(InputError, match="No pretrained champion plays"):
        arena.load_player(file, "pretrained")


def test_a_variant_starts_from_it(cli):
    flags = ["--iterations", 1, "--gate.test", "none", "--threads", 1, "--out", "run"]
    assert cli("train", "othello:size=6", "--init", "pretrained", *flags).status == 0
    given, taken = (Checkpoint.load(each) for each in (FOLDER / "othello.pt", Path("run/best.pt")))
    first = next(iter(given.weights))
    assert taken.game.name == "othello:size=6"
    assert taken.weights[first].equal(given.weights[first])
