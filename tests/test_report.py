"""What the report says, and the measuring behind it. test_pages.py opens it in a browser."""

import html
import json
import re
import shlex
import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import plotly.graph_objects
import pytest
from conftest import TINY
from toys import Payday, Table, interpreted

import games
from arena.elo import Round, Standing
from arena.players import rollout_player
from arena.results import ResultStore
from arena.tournament import Entrant, MatchScheduler, Tournament
from coach import Coach, Config, Run
from coach.report import charts, findings
from coach.report.advice import advice
from coach.report.closing import close, closing_seconds
from coach.report.lineage import RANDOM, YARDSTICK, Lineage
from coach.report.measuring import measure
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


def rewrite_metrics(run, lines, each=9.0):
    numbered = [line | {"iteration": n, "elapsed": each * n} for n, line in enumerate(lines, 1)]
    run.metrics_file.write_text("".join(f"{json.dumps(line)}\n" for line in numbered))


def data(run):
    return RunData(run, "run")


def rounds(wins, losses):
    """Of two games each, with the wins spread evenly among them."""
    total = wins + losses
    signs = np.diff(np.arange(total + 1) * wins // total) * 2.0 - 1
    return [Round(np.stack([pair, -pair], axis=1), []) for pair in signs.reshape(-1, 2)]


def record(run, *matches):
    """Store results, each as (player, opponent, wins, losses)."""
    store = ResultStore(run.ratings_file, "an edition")
    for player, opponent, wins, losses in matches:
        store.add(player.key, opponent.key, rounds(wins, losses))
    store.save()


@pytest.fixture
def simulated(monkeypatch):
    """Games take 10 ms of a clock of their own, and end as the players' true `elos` say."""
    elos = {"random": -400, "rollout:200": 300, "rollout:1000": 700, "rollout:5000": 1100}
    world = SimpleNamespace(now=0.0, elos=elos | {"rollout:25000": 1500})

    def play(tournament, pairing, games, stop):
        count = 0
        while count < games and not stop.is_set():
            count += 2
            world.now += 0.02
        player, opponent = (each.key for each in pairing)
        share = 1 / (1 + 10 ** ((world.elos.get(opponent, 0) - world.elos.get(player, 0)) / 400))
        before = tournament.games(pairing)
        wins = round(share * (before + count)) - round(share * before)
        tournament.store.add(player, opponent, rounds(wins, count - wins) if count else [])
        return count

    monkeypatch.setattr("time.monotonic", lambda: world.now)
    monkeypatch.setattr(Tournament, "play", play)
    monkeypatch.setattr(Tournament, "player", lambda tournament, entrant: None)
    return world


def measure_briefly(monkeypatch, run, rules):
    """Close with a few games and no time limit, so that nothing hangs on speed."""
    monkeypatch.setattr("coach.report.measuring.HEADLINE_GAMES", 20)
    monkeypatch.setattr("coach.report.measuring.MOST_GAMES", 4)
    monkeypatch.setattr("coach.report.closing.closing_seconds", lambda seconds: 1e6)
    return close(run, rules, None, 1, Stop())


def test_every_run_ends_with_a_report_and_records_the_time_that_took(tiny_run):
    page = (tiny_run.path / "report.html").read_text(encoding="utf-8")
    assert str(tiny_run.path.parent) not in page
    seconds = json.loads((tiny_run.path / "closing.json").read_text())
    assert 0 <= seconds["measuring"] < seconds["total"]


@pytest.mark.parametrize("seconds", [30, 180, 3600])
def test_the_time_kept_back_is_little_and_closing_ends_within_it(run, simulated, seconds):
    rewrite_metrics(run, run.metrics(), seconds / 2)
    deadline = closing_seconds(seconds)
    assert close(run, games.load("tictactoe"), None, 1, Stop(at=deadline))
    assert deadline / 2 < simulated.now < deadline < 0.05 * seconds


@pytest.mark.parametrize(("elo", "yardstick"), [(300, 200), (800, 1000), (1150, 5000)])
def test_the_yardstick_is_the_weakest_that_is_not_outgrown(run, simulated, elo, yardstick):
    simulated.elos[Lineage(run).champion.key] = elo
    rewrite_metrics(run, run.metrics(), 900)
    printed = close(run, games.load("tictactoe"), None, 1, Stop())
    assert printed[1].opponent == f"rollout:{yardstick}"
    assert f"against rollout:{yardstick} with search" in findings.figures(data(run))[1].label


def test_closing_measures_all_that_the_report_shows(run, monkeypatch):
    strength = measure_briefly(monkeypatch, run, games.load("tictactoe"))
    assert [each.opponent for each in strength[:2]] == ["the untrained network", "rollout:200"]
    story = data(run)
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
    story = data(run)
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


def test_the_scheduler_shares_its_time_and_gives_up_on_what_never_finishes(monkeypatch):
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


def test_a_yardstick_that_is_too_slow_leaves_the_time_to_the_rating_curve(run, monkeypatch):
    play, attempts = Tournament.play, []

    def without_yardsticks(self, pairing, *rest):
        if pairing[1].name.startswith("rollout"):
            attempts.append(pairing)
            return 0
        return play(self, pairing, *rest)

    monkeypatch.setattr(Tournament, "play", without_yardsticks)
    monkeypatch.setattr("coach.report.measuring.MOST_GAMES", 2)
    monkeypatch.setattr("coach.report.measuring.HEADLINE_GAMES", 4)
    tournament = Tournament(games.load("tictactoe"), run.ratings_file)
    measure(run, tournament, Stop(at=time.monotonic() + 600))
    assert attempts == [(Lineage(run).champion, YARDSTICK)]
    assert len(chart(data(run), "Rating")["rating"]) == len(run.checkpoints)


def test_a_network_that_learned_nothing_is_not_hidden_by_search(run):
    untrained = Checkpoint.load(run.checkpoints[0])
    replace(untrained, iteration=2).save(run.checkpoints[-1])
    tournament, lineage = Tournament(games.load("tictactoe"), run.ratings_file), Lineage(run)
    first, champion = lineage.entrants[0], lineage.entrants[-1]
    for pairing in [(champion, YARDSTICK), (champion.bare, YARDSTICK), (champion.bare, first.bare)]:
        tournament.play(pairing, 80)
    tournament.store.save()
    lines = chart(data(run), "Against rollout:200")
    assert lines["with search"][-1] > lines["bare network"][-1] + 0.15
    assert "No sign that the network has learned" in write_report([run]).read_text(encoding="utf-8")


def test_a_few_games_raise_no_alarm(run):
    tournament, lineage = Tournament(games.load("tictactoe"), run.ratings_file), Lineage(run)
    tournament.play((lineage.entrants[-1].bare, lineage.entrants[0].bare), 2)
    tournament.store.save()
    assert findings.bare_network(data(run)).mood == "plain"


def test_the_charts_and_layers_hold_the_run_s_own_numbers(run):
    story, lines = data(run), run.metrics()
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
        ("++-+-+", "No clear trend"),
        ("-----", "No progress so far"),
        ("+++----", "It has levelled off"),
    ],
)
def test_the_trend_follows_the_gates(run, gates, title):
    rewrite_metrics(run, [run.metrics()[0] | {"accepted": sign == "+"} for sign in gates])
    assert findings.trend(data(run)).title == title


def test_capped_games_are_the_first_advice(run):
    line = run.metrics()[0]
    rewrite_metrics(run, [line | {"games": line["games"] | {"count": 10, "capped": 4}}])
    assert advice(data(run))[0].text.startswith("40% of games hit the move cap")


@pytest.mark.parametrize(
    ("wins", "losses", "title"),
    [(70, 30, "Still improving"), (46, 54, "No clear trend"), (30, 70, "Weaker than it was")],
)
def test_a_trend_needs_an_interval_that_leaves_out_zero(run, wins, losses, title):
    rewrite_metrics(run, [run.metrics()[0] | {"accepted": sign == "+"} for sign in "++-"])
    first, middle, champion = Lineage(run).entrants
    record(run, (middle, first, 30, 10), (champion, middle, wins, losses))
    found = findings.trend(data(run))
    assert found.title == title and ("--seconds" in found.command) == (title == "No clear trend")


@pytest.mark.parametrize(("gates", "is_said"), [("-----", False), ("+----", True)])
def test_only_a_run_that_learned_may_have_solved_its_game(run, gates, is_said):
    even = asdict(Standing.of("candidate", 0, rounds(4, 4)))
    line = run.metrics()[0]
    line["gate"] |= {"standing": even, "tie_break": even, "games": 16}
    rewrite_metrics(run, [line | {"accepted": sign == "+"} for sign in gates])
    assert any("may be solved" in tip.text for tip in advice(data(run))) == is_said


def test_an_opponent_that_only_lost_gets_no_line_among_the_ratings(run):
    first, _, champion = Lineage(run).entrants
    record(run, (champion, first, 30, 10), (champion, RANDOM, 6, 0), (champion, YARDSTICK, 30, 10))
    assert data(run).rated_opponents() == {"rollout:200": pytest.approx(0, abs=5)}


def test_a_loss_to_random_comes_before_any_good_news(run, monkeypatch):
    first, _, champion = Lineage(run).entrants
    record(run, (champion, first, 40, 0), (champion, RANDOM, 0, 20))
    worst, strength, *_ = findings.findings(data(run))
    assert (worst.mood, strength.mood) == ("bad", "plain") and "lost 20 of 20" in worst.text
    monkeypatch.setattr("coach.report.closing.measure", lambda *args: None)
    monkeypatch.setattr("coach.report.closing.Tournament", lambda *args, **kw: data(run))
    assert close(run, None, None, 1, Stop())[0].opponent == "random"


@pytest.mark.parametrize("kept", [["0001.pt", "0002.pt"], ["0002.pt"], ["0000.pt"], []], ids=str)
def test_deleted_checkpoints_do_not_make_the_champion_untrained(run, simulated, kept):
    for path in run.checkpoints:
        if path.name not in kept:
            path.unlink()
    printed = close(run, games.load("tictactoe"), None, 1, Stop())
    page = run.report_file.read_text(encoding="utf-8")
    assert printed and "The champion, from iteration 2," in page and "Still untrained" not in page
    assert ("the untrained network" in page) == ("0000.pt" in kept)


def test_the_commands_in_a_report_can_be_pasted(cli, run, monkeypatch):
    moved = Run(run.path.rename("my run"))
    page = write_report([moved]).read_text(encoding="utf-8")
    shown = re.findall("<code>(.*?)</code>", re.sub("</?span.*?>", "", page))
    commands = [shlex.split(html.unescape(code)) for code in shown]
    assert [words[1] for words in commands] == ["report", "train", "serve"]
    asked = []
    for _, command, *words in commands:
        monkeypatch.setattr(f"coach.commands.{command}.run", lambda got, *rest: asked.append(got))
        assert cli(command, *words).status == 0
    assert [asked[0].runs, asked[1].out, asked[2].players] == [[moved.path], moved.path, ["my run"]]


def test_an_environment_s_sample_game_is_made_again_and_names_its_seed(cli, monkeypatch):
    run = Run(shutil.copytree(Path(__file__).parent / "promised" / "muzero-1", "run"))
    assert data(run).sample["scenes"][0]["story"] == ""  # the release stored a bare number
    (run.path / "sample.json").unlink()
    monkeypatch.setattr("coach.commands.report.DEFAULT_SECONDS", 1e6)
    monkeypatch.setattr(Tournament, "play", lambda tournament, pairing, games, stop: stop.set())
    assert cli("report", "run", "--threads", 1).status == 0  # whose first match takes all the time
    start, *_, end = data(run).sample["scenes"]
    assert start["story"] == f"from seed {start['added'][0]}" and end["ending"]


def test_the_seconds_of_report_start_once_the_champion_is_loaded(cli, run, simulated, monkeypatch):
    def load_slowly(tournament, entrant):
        simulated.now = max(simulated.now, 60)
        return player

    player = rollout_player(games.load("tictactoe"), 2)
    monkeypatch.setattr(Tournament, "player", load_slowly)
    assert cli("report", run.path, "--seconds", 5, "--threads", 1).status == 0
    assert data(run).matches(Lineage(run).champion) and data(run).sample and simulated.now < 66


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
