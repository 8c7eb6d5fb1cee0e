"""From games to examples, batches and gradients."""

import io
import os
import subprocess
import sys
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toys import Endless, Payday, Table, Wide, ignorant, interpreted, self_play, solve

import arena
import games
from coach.alphazero import AlphaZero, ExampleBuffer, later_rows, value_targets
from coach.config import Config, LearnerSettings, SelfPlaySettings
from coach.episode import Decision, SelfPlayState, style_of, trajectory_of
from coach.examples import Examples, Shard
from coach.learner import Learner
from coach.optimisers import share_of_peak
from coach.pile import Pile
from coach.records import Games
from mcts import Analysis, SearchSettings
from mcts.search import Search
from mcts.selfplay import temperature
from nets.alphazero import AlphaZeroNetwork
from nets.files import GameInfo
from nets.network import Architecture


def episodes(rules, count, search=None, **settings):
    searcher = Search(rules, SearchSettings(**search or {}), ignorant(rules))
    return self_play(searcher, count, **settings)


def examples_of(rules, count, **settings):
    return Examples.join([episode.examples for episode in episodes(rules, count, **settings)])


def learner_of(rules, architecture, examples, **settings):
    torch.manual_seed(0)
    algorithm = AlphaZero(rules, Config(learner=settings))
    learner = Learner(algorithm, AlphaZeroNetwork(rules, architecture), torch.device("cpu"))
    learner.add(examples)
    return learner


def replay_of(rules, examples, **settings):
    replay = ExampleBuffer(rules, Config(replay=settings))
    replay.add(examples)
    return replay


@pytest.mark.parametrize(
    ("explored", "expected"),
    [(None, [0.45, 0.7, 0.8]), (1, [0.4, 0.6, 0.8]), (2, [0.4, 0.6, 0.6])],
)
def test_value_targets_by_hand(explored, expected):
    rules = games.load("tictactoe")
    end = rules.after(["a1", "a2", "b1", "b2", "c1"])
    one = np.zeros(1)  # move 0 is the search's choice, and move 1 is not
    decisions = [
        Decision(
            position, Analysis(0, one, one, one, one, one, np.array([v, -v]), False), i == explored
        )
        for i, (position, v) in enumerate(zip(end.path()[2:], [0.2, 0.6, 0.6], strict=False))
    ]
    targets = value_targets(
        trajectory_of(rules, decisions, end, None, 0, 0), outcome_weight=0.5, discount=1
    )
    assert targets == pytest.approx(np.outer(expected, [1, -1]))


def test_an_untrained_champion_teaches_by_results_alone():
    rules = games.load("connect4")
    search = Search(rules, SearchSettings(solver=False), ignorant(rules))
    [episode] = self_play(search, 1, state=SelfPlayState(bootstrap_weight=0), random_moves=0.3)
    assert any(episode.outcome.results)
    assert np.array_equal(episode.examples.value_target, episode.examples.result)


def test_a_scored_game_counts_what_is_still_to_come():
    game = Payday()
    plain = {"temperature": 0, "random_moves": 0, "outcome_weight": 1}
    [episode] = episodes(interpreted(game), 1, {"solver": False, "rule": "puct"}, **plain)
    paid = game.totals[episode.examples.observation.argmax(axis=1)]
    assert episode.examples.value_target[:, 0] == pytest.approx(episode.outcome.results[0] - paid)


@pytest.mark.parametrize("players", [2, 3])
def test_targets_agree_with_the_exhaustive_solver_from_every_seat(players):
    rules = interpreted(Table(players, seed=2))
    examples = examples_of(rules, 20, search={"sims": 2000, "exploration": 50}, random_moves=0.5)
    batch = replay_of(rules, examples).sample(200, np.random.default_rng(0))
    table = {position.state[0]: (position.mover, after) for position, after in solve(rules)}
    movers = set()
    for node, policy, values in zip(batch.observations.argmax(1), *batch[3:5], strict=True):
        mover, after = table[node]
        best = max(after, key=lambda move: after[move][mover])
        assert policy[best] == 1
        assert values == pytest.approx(np.roll(after[best], -mover))
        movers.add(mover)
    assert len(movers) == players


def test_a_game_without_end_is_capped_and_counted():
    played = episodes(interpreted(Endless()), 3, {"sims": 4})
    summary = Games.of([e.outcome for e in played], Examples.join([e.examples for e in played]))
    assert (summary.capped, summary.mean_length, summary.mean_results) == (3, 30, [0, 0])


def test_a_tied_othello_board_is_exactly_zero_everywhere():
    rules = games.load("othello:size=4")
    ties = [
        e
        for e in episodes(rules, 300, {"sims": 16}, random_moves=0.5)
        if not any(e.outcome.results)
    ]
    assert any(16 in tie.examples.moves for tie in ties)  # some with a pass
    for examples in (tie.examples for tie in ties):
        assert not examples.result.any()
    last_moves = [tie.examples for tie in ties if tie.examples.move_count[-1] == 1]
    assert last_moves
    assert not any(e.search_value[-1].any() or e.value_target[-1].any() for e in last_moves)
    assert arena.pit(rules, ["random", "random"], 200).players[0].draws > 0


def test_othello_passes_once_and_ends_when_neither_can_move():
    rules = games.load("othello:size=4")

    def position(cells, mover):
        return rules.at(np.array([".XO".index(cell) for cell in cells] + [mover, 0]))

    stuck = position("XO.." + "." * 8 + "..OO", mover=1)
    assert [rules.move_name(stuck, move) for move in stuck.moves] == ["pass"]
    end = rules.play(rules.play(stuck, 16), 2)
    assert (end.over, end.results.tolist()) == (True, [1, -1])
    tie = rules.play(position("XO.." + "." * 8 + ".OOO", mover=0), 2)
    assert (tie.over, tie.results.tolist()) == (True, [0, 0])


def test_quick_searches_yield_no_examples():
    played = episodes(games.load("connect4"), 60, full_searches=0.25)
    share = sum(len(e.examples) for e in played) / sum(e.outcome.length for e in played)
    assert share == pytest.approx(0.25, abs=0.05)


def test_forecasts_are_of_the_same_seat_in_the_same_game():
    movers = [0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1]
    table = SimpleNamespace(
        game=np.repeat([7, 3], [8, 4]),
        mover=np.array(movers),
        ply=np.array([*range(8), 20, 21, 20, 20]),  # the last two rows are turned copies
    )
    soon, last = later_rows(table).T
    assert soon.tolist() == [5, 7, 6, 6, 7, 6, 6, 7, 8, 9, -1, -1]
    assert last.tolist() == [6, 7, 6, 6, 7, 6, 6, 7, 8, 9, -1, -1]


def test_a_forecast_is_turned_like_its_position():
    rules = games.load("tictactoe")
    replay = ExampleBuffer(rules, Config(network={"family": "pooled"}))
    replay.add(examples_of(rules, 10))
    batch = replay.sample(300, np.random.default_rng(0))
    gained = batch.later[:, :, :2] - batch.observations[:, None, :2]  # marks are only ever added
    assert gained.min() == 0 and gained.max() == 1


def test_schedules():
    settings = SelfPlaySettings(temperature=1, final_temperature=0.2, temperature_half_life=4)
    cases = ("puct", settings), ("puct", SelfPlaySettings()), ("gumbel", SelfPlaySettings())
    rules = games.load("tictactoe")
    styles = [
        style_of(rules, SearchSettings(rule=rule), each, SelfPlayState()) for rule, each in cases
    ]
    assert [temperature(styles[0], n) for n in (0, 4, 8)] == pytest.approx([1, 0.6, 0.4])
    assert [temperature(style, 0) for style in styles[1:]] == [1, 0]
    rates = [share_of_peak(LearnerSettings(), 99, at) for at in (0, 0.5, 0.75, 1)]
    assert rates == [1, 1, 0.5, 0.02]


def test_symmetries_turn_the_board_and_the_moves_together():
    rules = games.load("othello:size=4")
    examples = examples_of(rules, 10)
    batch = replay_of(rules, examples).sample(2000, np.random.default_rng(0))
    for view, moves, legal in zip(*batch[:3], strict=True):
        shown = np.flatnonzero(view[3]).tolist()  # this plane shows the legal moves
        assert sorted(moves[legal]) == (shown or [16])
    stored = {view.astype(np.float32).tobytes() for view in examples.observation}
    assert len({view.tobytes() for view in batch.observations}) > 4 * len(stored)


@pytest.mark.parametrize("level", [0, 6])
def test_a_shard_is_a_zlib_stream_that_round_trips(level, tmp_path):
    examples = examples_of(rules := games.load("connect4"), 20)
    (tmp_path / "shard").write_bytes(data := Shard(examples, GameInfo.of(rules)).pack(level))
    for name, column in Shard.read(tmp_path / "shard").table.columns().items():
        assert np.array_equal(column, getattr(examples, name))
    assert len(np.load(io.BytesIO(zlib.decompress(data)))["mover"]) == len(examples)
    assert (len(data) < examples.nbytes / 3) == (level > 0)
    (tmp_path / "shard").write_bytes(data[:500] + bytes([data[500] ^ 1]) + data[501:])
    with pytest.raises(games.InputError, match="damaged"):
        Shard.read(tmp_path / "shard")


def test_packing_a_shard_does_not_hold_it_twice():
    rules = interpreted(Table())
    large = replace(examples_of(rules, 1), observation=np.zeros(2**26, np.uint8))
    tracemalloc.start()
    try:
        Shard(large, GameInfo.of(rules)).pack(1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < large.nbytes / 2


@pytest.mark.parametrize("fractional", [(), (0,), (2,), (1, 3)])
def test_a_pile_gives_what_a_join_does_when_some_games_need_floats(fractional):
    parts = examples_of(games.load("connect4"), 4).games()
    for index in fractional:
        parts[index] = replace(parts[index], observation=parts[index].observation / np.float32(3))
    pile = Pile()
    for part in [*parts, parts[0].newest(0)]:
        pile.add(part)
    piled = pile.joined().columns()
    for name, column in Examples.join(parts).columns().items():
        assert piled[name].dtype == column.dtype and np.array_equal(piled[name], column)


def test_a_pile_does_not_hold_its_observations_twice():
    game = examples_of(games.load("connect4"), 1)
    pile = Pile()
    tracemalloc.start()
    try:
        for _ in range(50):
            pile.add(replace(game, observation=np.ones((len(game), 2**13), np.float32)))
        size = pile.joined().nbytes
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.25 * size


def test_an_example_grows_with_the_legal_moves_not_the_actions():
    few, many = (examples_of(interpreted(Wide(n)), 1, search={"sims": 2}) for n in (100, 15_000))
    assert few.nbytes == many.nbytes


def test_the_window_is_the_newest_share_within_its_memory(caplog):
    rules = games.load("connect4")
    parts = [examples_of(rules, count) for count in (30, 20, 10)]
    replay = replay_of(rules, parts[0], window_share=0.5)
    replay.add(parts[1])
    replay.add(parts[2])
    assert len(replay) == -(-sum(map(len, parts)) // 2)
    assert np.array_equal(replay.window.policy[-len(parts[2].policy) :], parts[2].policy)
    assert replay.window.move_count.sum() == len(replay.window.moves)
    assert not caplog.text
    assert replay_of(rules, parts[0], memory_mb=0.01).window.nbytes <= 1.05 * 0.01 * 2**20
    assert "cut to" in caplog.text


def test_illegal_moves_get_no_gradient():
    rules = interpreted(Wide(100))
    learner = learner_of(rules, Architecture(8, 0), examples_of(rules, 2))
    batch = learner.replay.sample(8, np.random.default_rng(0))
    bias = learner.network.body.policy.bias
    bias.data[:], bias.data[1] = -1000, 1000
    loss = learner.algorithm.loss(learner.network, batch, torch.as_tensor).terms["policy"]
    loss.backward()
    assert loss.isfinite()
    assert set(bias.grad.nonzero().flatten().tolist()) <= set(range(0, 90, 3))
    assert bias.grad.any()


@pytest.mark.parametrize("optimiser", ["muon", "adam", "sgd"])
def test_each_optimiser_fits_a_small_game(optimiser):
    rules = interpreted(Table())
    examples = examples_of(rules, 20, search={"sims": 999, "exploration": 50})
    learner = learner_of(rules, Architecture(32, 1), examples, optimiser=optimiser, batch_size=32)
    rng = np.random.default_rng(0)
    before = learner.measure(learner.replay.sample(64, rng))
    learner.fit(np.arange(150) / 150, rng)
    after = learner.measure(learner.replay.sample(64, rng))
    assert after["policy"] < before["policy"] / 5
    assert after["value"] < before["value"] / 5


def test_disabling_the_compiler_gives_the_same_games():
    script = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import games, toys, zlib
for name, moves in (("tictactoe", 9), ("pig", 60)):
    rules = games.load(name)
    rules.max_moves = moves
    search = toys.Search(rules, toys.SearchSettings(sims=12), toys.opinionated(rules))
    played = toys.self_play(search, 3)
    columns = [episode.examples.columns().values() for episode in played]
    print(sorted(zlib.crc32(b"".join(map(bytes, each))) for each in columns))
"""
    compiled, plain = (
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"NUMBA_DISABLE_JIT": flag},
            cwd=Path(__file__).parent.parent,
            capture_output=True,
            text=True,
        )
        for flag in "01"
    )
    assert (plain.returncode, plain.stderr) == (0, "")
    assert compiled.stdout == plain.stdout
