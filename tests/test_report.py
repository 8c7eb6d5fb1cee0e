"""What the report says, and the measuring behind it. test_pages.py opens it in a browser."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import plotly.graph_objects
import pytest
from conftest import TINY
from toys import Payday, Table, interpreted

import games
from arena.tournament import Entrant, MatchScheduler, Tournament
from coach import Coach, Config, Run
from coach.report import charts, findings
from coach.report.closing import close, closing_seconds
from coach.report.lineage import RANDOM, YARDSTICK, Lineage
from coach.report.page import write_report
from coach.report.rundata import RunData
from games.watchdog import Stop
from nets.checkpoint import Checkpoint

MEASURED = shutil.ignore_patterns("ratings.json", "sample.json", "closing.json", "report.html")


@pytest.fixture
def run(tiny_run, tmp_path):
    """A copy that has not been measured."""
    return Run(shutil.copytree(tiny_run.path, tmp_path / "run", ignore=MEASURED))


def chart(story, title):
    drawn = [each for group in charts.sections([story]).values() for each in group]
    [found] = [each for each in drawn if each.title == title]
    return {trace["name"]: trace["y"] for trace in found.data if "name" in trace}


def rewrite_metrics(run, lines):
    numbered = [line | {"iteration": n, "elapsed": 9.0 * n} for n, line in enumerate(lines, 1)]
    run.metrics_file.write_text("".join(f"{json.dumps(line)}\n" for line in numbered))


def measure_briefly(monkeypatch, run, rules):
    """Close with a few games and no time limit, so that nothing hangs on speed."""
    monkeypatch.setattr("coach.report.measuring.HEADLINE_GAMES", 20)
    monkeypatch.setattr("coach.report.measuring.MOST_GAMES", 4)
    monkeypatch.setattr("coach.report.closing.closing_seconds", lambda seconds: 1e6)
    return close(run, rules, None, 1, Stop())


def test_every_run_ends_with_a_report_and_records_the_time_that_took(tiny_run):
    page = (tiny_run.path / "report.html").read_text(encoding="utf-8")
    assert "<h1>tictactoe</h1>" in page and str(tiny_run.path.parent) not in page
    seconds = json.loads((tiny_run.path / "closing.json").read_text())
    assert 0 <= seconds["measuring"] < seconds["total"]


def test_little_time_is_kept_back():
    assert closing_seconds(180) <= 0.03 * 180 + 1 and closing_seconds(600) < 0.04 * 600


def test_closing_measures_all_that_the_report_shows(run, monkeypatch):
    strength = measure_briefly(monkeypatch, run, games.load("tictactoe"))
    assert [each.opponent for each in strength[:2]] == ["the untrained network", "rollout:200"]
    story = RunData(run, "run")
    assert len(chart(story, "Rating")["rating"]) == 3
    for opponent in ("random", "rollout:200"):
        lines = chart(story, f"Against {opponent}")
        assert len(lines["with search"]) == len(lines["bare network"]) == 3
    for group in charts.sections([story, story]).values():
        for each in group:
            plotly.graph_objects.Figure(each.figure())  # raises on what plotly.js would ignore
    scenes = story.sample["scenes"]
    end = games.load("tictactoe").after(scene["move"] for scene in scenes[1:])
    assert end.over and scenes[-1]["cells"] == [".XO"[mark] for mark in end.state[:9]]


@pytest.mark.parametrize("game", [Payday(), Table(players=3)], ids=["solo", "three"])
def test_any_number_of_players_is_measured(tmp_path, monkeypatch, game):
    rules, small = interpreted(game), {"width": 8, "depth": 1, "backend": "float32"}
    settings = {"selfplay": {"examples": 20}, "gate": {"test": "none"}, "search": {"sims": 2}}
    config = Config.parse({"iterations": 1, "threads": 1, "network": small, **settings})
    monkeypatch.setattr("coach.loop.close", lambda *args: [])  # which goes by the clock
    run = Coach(rules, config, tmp_path / "run").learn()
    assert len(measure_briefly(monkeypatch, run, rules)) == 3
    story = RunData(run, "run")
    if rules.players == 1:  # 32 simulations see most of the 39 positions
        assert np.mean(game.totals[13:]) < chart(story, "Beside random")["with search"][-1]
    assert len(chart(story, "Results by seat")) == rules.players


def test_after_a_stop_the_report_is_written_without_loading_a_network(run, monkeypatch):
    monkeypatch.delattr(Tournament, "player")
    assert close(run, games.load("tictactoe"), None, 1, Stop(at=0)) == []
    assert "Not measured yet" in (run.path / "report.html").read_text(encoding="utf-8")


def test_damaged_results_cost_a_warning_and_not_the_run(run, caplog):
    run.ratings_file.write_text("{")
    assert close(run, games.load("tictactoe"), None, 1, Stop(at=0)) == []
    assert "ratings.json is damaged" in caplog.text and run.ratings_file.read_text() == "{"


def test_the_pacer_shares_its_time_and_gives_up_on_what_never_finishes(monkeypatch):
    clock, played = SimpleNamespace(now=0.0), {}
    monkeypatch.setattr("time.monotonic", lambda: clock.now)
    costs = {"quick": 0.01, "slow": 0.1, "endless": None}

    def play(pairing, games, stop):
        cost = costs[pairing[1].name]
        clock.now += games * cost if cost else 1
        played[pairing] = played.get(pairing, 0) + (games if cost else 0)
        return games if cost else 0

    tournament = SimpleNamespace(play=play, games=lambda p: played.get(p, 0), player=id)
    pairings = [(RANDOM, Entrant.named(name)) for name in costs]
    MatchScheduler(tournament, guess=1).fill(pairings, 1000, 12, Stop())
    assert 12 <= clock.now <= 12.1
    assert [played[pairing] for pairing in pairings] == pytest.approx([100, 100, 0], abs=10)


def test_a_network_that_learned_nothing_is_not_hidden_by_search(run):
    untrained = Checkpoint.load(run.checkpoints[0])
    replace(untrained, iteration=2).save(run.checkpoints[-1])
    tournament, lineage = Tournament(games.load("tictactoe"), run.ratings_file), Lineage(run)
    first, champion = lineage.entrants[0], lineage.entrants[-1]
    for pairing in [(champion, YARDSTICK), (champion.bare, YARDSTICK), (champion.bare, first.bare)]:
        tournament.play(pairing, 80)
    tournament.store.save()
    lines = chart(RunData(run, "run"), "Against rollout:200")
    assert lines["with search"][-1] > lines["bare network"][-1] + 0.15
    assert "No sign that the network has learned" in write_report([run]).read_text(encoding="utf-8")


def test_a_few_games_raise_no_alarm(run):
    tournament, lineage = Tournament(games.load("tictactoe"), run.ratings_file), Lineage(run)
    tournament.play((lineage.entrants[-1].bare, lineage.entrants[0].bare), 2)
    tournament.store.save()
    assert findings.bare_network(RunData(run, "run")).mood == "plain"


def test_the_charts_and_layers_hold_the_run_s_own_numbers(run):
    story, lines = RunData(run, "run"), run.metrics()
    assert chart(story, "Value loss") == {
        "trained-on": [line["loss"]["value"] for line in lines],
        "fresh": [line["fresh_loss"]["value"] for line in lines],
    }
    assert chart(story, "Where the time went")["gate"][-1] == sum(
        n["seconds"]["gate"] for n in lines
    )
    [layer] = [layer for layer in story.layers() if layer.name == "policy"]
    weights = Checkpoint.load(run.best).weights["body.policy.weight"].numpy()
    assert (layer.size, layer.deviation) == (weights.size, pytest.approx(weights.std()))
    assert story.settings()["search.sims"] == 8


@pytest.mark.parametrize(
    ("gates", "title"),
    [
        ("++", "Too early for a trend"),
        ("++-+-+", "Perhaps still improving"),
        ("++++---", "Slowing down"),
        ("+++----", "It has levelled off"),
    ],
)
def test_the_trend_follows_the_gates(run, gates, title):
    rewrite_metrics(run, [run.metrics()[0] | {"accepted": sign == "+"} for sign in gates])
    assert findings.trend(RunData(run, "run")).title == title


def test_capped_games_are_the_first_advice(run):
    line = run.metrics()[0]
    rewrite_metrics(run, [line | {"games": line["games"] | {"count": 10, "capped": 4}}])
    assert findings.advice(RunData(run, "run"))[0].startswith("40% of games hit the move cap")


def test_a_run_in_its_first_iteration_has_a_report(cli, run):
    run.metrics_file.unlink()
    for checkpoint in run.checkpoints[1:]:
        checkpoint.unlink()
    assert cli("report", run.path).status == 0
    assert "Still untrained" in (run.path / "report.html").read_text(encoding="utf-8")


def test_runs_of_one_name_are_told_apart_on_shared_axes(cli, run, tmp_path):
    other = shutil.copytree(run.path, tmp_path / "other" / "run")
    out = cli("report", run.path, other, "--seconds", 0, "--json").json["out"]
    page = (tmp_path / out).read_text(encoding="utf-8")
    assert f"{tmp_path.name}/run: fresh" in page and "other/run: fresh" in page


def test_bad_input_is_named(cli, run, tmp_path):
    other = shutil.copytree(run.path, tmp_path / "other")
    (other / "run.json").write_text((other / "run.json").read_text().replace("tictactoe", "hex"))
    cases = {
        "not a run folder": ["nowhere"],
        "different games": [run.path, other, "--seconds", 0],
        "an .html file": [run.path, "--out", run.best],
        "Cannot write": [run.path, "--out", "no/such.html", "--seconds", 0],
        "--seconds": [run.path, "--seconds", "nan"],
    }
    for cause, words in cases.items():
        outcome = cli("report", *words)
        assert outcome.status == 2 and cause in outcome.err


def test_tensorboard_reads_back_every_iteration_even_from_before_the_flag(cli, run):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    outcome = cli(
        "train", "tictactoe", "--out", run.path, "--iterations", 3, "--tensorboard", *TINY
    )
    assert f"serve {run.path}" in outcome.out and "report.html" in outcome.out
    events = EventAccumulator(str(run.path / "tensorboard")).Reload().Scalars("loss/policy")
    assert [event.step for event in events] == [1, 2, 3]
    assert [e.value for e in events] == pytest.approx([n["loss"]["policy"] for n in run.metrics()])


def test_without_tensorboard_the_extra_is_named_and_nothing_is_written(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("games.errors.find_spec", lambda name: None)
    outcome = cli("train", "tictactoe", "--tensorboard")
    assert outcome.status == 2 and "pip install tensorboard" in outcome.err
    assert not list(tmp_path.iterdir())
