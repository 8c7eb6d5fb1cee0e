"""MuZero's search, targets, replay and models, against cases worked out by hand."""

import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from toys import Table, interpreted, search_all, search_one, self_play, solve

import games
from arena.workers import Workers
from coach import Coach, Config
from coach.config import MuZeroSettings, ReanalyseSettings
from coach.defaults import choose_algorithm
from coach.episode import SelfPlayState
from coach.examples import TERMINATED, TRUNCATED, Episodes, Shard
from coach.learner import Learner
from coach.muzero.algorithm import MuZero
from coach.muzero.loss import Targets, value_targets
from coach.muzero.priorities import Sampler
from coach.muzero.reanalyse import EpisodePools
from coach.muzero.replay import EpisodeBuffer
from coach.optimisers import RATES
from coach.temperatures import Temperatures
from games.sampling import sample
from mcts import SearchSettings
from mcts.search import Search
from nets.muzero import Support
from nets.server import Server
from nets.snapshot import Snapshot

CPU, NEVER = torch.device("cpu"), threading.Event()
FAMILIES = ["mlp", "lstm", "transformer", "resnet", "resnet_lstm"]


def episode(rewards, ending=TERMINATED, values=None, movers=None, game=0):
    """Move t is number 1, and observation t is [t]."""
    rows = len(rewards) + 1
    reward = np.float32([*rewards, np.zeros_like(rewards[0])]).reshape(rows, -1)
    return Episodes(
        observation=np.arange(rows, dtype=np.float32)[:, None],
        mover=np.int16(movers or [0] * rows),
        game=np.full(rows, game),
        network=np.zeros(rows, np.int32),
        search_value=np.float32(values or 0 * reward).reshape(reward.shape),
        move_count=np.int32([1] * (rows - 1) + [0]),
        moves=np.ones(rows - 1, np.int32),
        policy=np.ones(rows - 1, np.float16),
        move=np.int32([1] * (rows - 1) + [ending]),
        reward=reward,
    )


def unrolled(table, start, discount=0.5, **settings):
    settings = MuZeroSettings(**{"unroll": 3, "td_steps": 2, "bootstrap": "search"} | settings)
    beside = Episodes.join([table, episode([table.reward[0] + 99] * 9, game=1)])
    unroll = Targets(beside, settings, discount).unroll(np.full(50, start), 3, rng())
    return unroll._make(column[0].squeeze().tolist() for column in unroll), unroll


def rng():
    return np.random.default_rng(0)


def test_targets_at_the_end_of_an_unroll():
    found, _ = unrolled(episode([1, 2, 4, 8, 16, 32], values=[0, 0, 40, 80, 120, 160, 0]), 0)
    assert found.known == [1 + 1 + 10, 2 + 2 + 20, 4 + 4 + 30, 8 + 8 + 40]
    assert (found.rewards, found.moves, found.is_sure) == ([1, 2, 4], [1, 1, 1], [True] * 4)


@pytest.mark.parametrize("bootstrap", ["search", "network"])
def test_without_real_rewards_the_target_is_the_searchs_value(bootstrap):
    table = episode([1, 2, 4], values=[10, 20, 30, 0])
    unroll, _ = unrolled(table, 1, td_steps=0, bootstrap=bootstrap)
    assert (unroll.known, unroll.later_discount) == ([20, 30, 0, 0], [0] * 4)


def test_an_unroll_of_0_trains_only_policies_and_values():
    settings = {"muzero": {"unroll": 0, "td_steps": 9}, "search": {"sims": 2}}
    replay, learner = played(settings | {"learner": {"batch_size": 16}})
    batch = replay.sample(64, rng(), len(replay))
    before = learner.measure(batch)
    learner.fit([0] * 60, rng())
    assert before.keys() == {"policy", "value"}
    assert learner.measure(batch)["value"] < before["value"] / 2


def test_targets_after_termination_are_absorbing():
    found, every = unrolled(episode([1, 2, 4], values=[9, 9, 9, 9]), 1)
    assert (found.known, found.rewards) == ([2 + 2, 4, 0, 0], [2, 4, 0])
    assert (found.is_sure, found.is_seen) == ([True] * 4, [True, True, False, False])
    assert set(every.moves[:, 1]) == {1} and set(every.moves[:, 2]) == {0, 1, 2}


def test_targets_after_truncation_bootstrap_and_mask_the_rest():
    found, _ = unrolled(episode([1, 2, 4], TRUNCATED, values=[9, 9, 9, 40]), 1)
    assert (found.known[:2], found.rewards[:2]) == ([2 + 2 + 10, 4 + 20], [2, 4])
    assert (found.is_sure, found.is_seen) == ([True, True, False, False], [True] * 3 + [False])


def test_targets_of_two_players_with_an_extra_turn():
    values = [[0, 0], [0, 0], [0.5, -0.5], [0, 0]]
    table = episode([[0, 0], [0, 0], [-1, 1]], values=values, movers=[0, 1, 1, 0])
    found, _ = unrolled(table, 0, discount=1, unroll=4)
    assert found.known == [[0.5, -0.5], [1, -1], [1, -1], [0, 0], [0, 0]]
    assert (found.turns, found.rewards) == ([1, 0, 1, 1], [[0, 0], [0, 0], [1, -1], [0, 0]])
    without_rewards, _ = unrolled(table, 0, discount=1, unroll=4, reward_weight=0)
    assert without_rewards.known[2:] == [[1, -1], [-1, 1], [1, -1]]


def test_the_network_bootstraps_from_the_later_movers_view():
    class Knowing:  # the mover's value is the observation, and the other's is 100
        support, represent = torch.nn.Identity(), torch.nn.Identity()
        support.decode = support

        def predict(self, latents):
            return None, torch.cat([latents, 0 * latents + 100], 1)

    rules = interpreted(Table())
    rules.observation_shape = (1,)
    replay = EpisodeBuffer(
        rules, Config(muzero={"unroll": 2, "td_steps": 1}, search={"discount": 0.5})
    )
    replay.add(episode([[1, 0], [0, 2], [4, 0]], movers=[0, 1, 1, 0]))
    batch = replay.sample(50, rng())
    targets = value_targets(Knowing(), batch, torch.as_tensor)[batch.unroll.rows[:, 0] == 0][0]
    assert targets.tolist() == [[1 + 50, 0.5], [2 + 1, 50], [0, 4]]


def test_the_support_round_trips():
    support = Support(20).double()
    x = torch.tensor([0, -1e-4, *rng().uniform(-420, 420, 500)], dtype=torch.float64)
    ends = support.decode(torch.eye(41, dtype=torch.float64).log())  # whole atoms, and both ends
    for numbers in (x, ends):
        places, weights = support.encode(numbers)
        spread = torch.zeros(len(numbers), 41, dtype=torch.float64).scatter(1, places, weights)
        assert (spread >= 0).all() and spread.sum(1).numpy() == pytest.approx(1)
        assert support.decode(spread.log()).numpy() == pytest.approx(numbers.numpy(), abs=1e-9)
    places, weights = support.encode(torch.tensor([3.0, 1e6]))  # h(3) is 1.003
    assert places.tolist() == [[21, 22], [39, 40]]
    assert weights.flatten().tolist() == pytest.approx([0.997, 0.003, 0, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("episodes", "positions", "expected"),
    [
        ("uniform", "uniform", [1 / 2, 0, 1 / 6, 1 / 6, 1 / 6, 0]),
        ("uniform", "priority", [1 / 2, 0, 1 / 16, 2 / 16, 5 / 16, 0]),
        ("priority", "uniform", [2 / 10, 0, 8 / 30, 8 / 30, 8 / 30, 0]),
        ("priority", "priority", [2 / 10, 0, 1 / 10, 2 / 10, 5 / 10, 0]),
    ],
)
def test_sampling_frequencies_and_weights(episodes, positions, expected):
    settings = MuZeroSettings(
        episode_sampling=episodes,
        position_sampling=positions,
        priority_alpha=0.5,
        priority_beta=0.7,
    )
    sampler = Sampler(np.array([2.0, 9, 1, 2, 7, 9]), np.array([1, 5]), settings)
    sampler.update(np.array([4, 4]), np.array([-25.0, -25.0]))
    rows, probabilities = sampler.draw(100_000, rng())
    assert np.bincount(rows, minlength=6) / len(rows) == pytest.approx(expected, abs=0.006)
    assert np.allclose(probabilities, np.array(expected)[rows])
    weights = (4 * probabilities) ** -0.7
    assert np.allclose(sampler.weights(probabilities), weights / weights.max())
    sampler.update(np.array([0]), np.array([0.0]))
    assert 0 in sampler.draw(100_000, rng())[0]


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("mode", ["ratio", "chance"])
def test_the_reanalysed_share_converges(share, mode):
    pools, generator = EpisodePools(ReanalyseSettings(share=share, mode=mode), 1e9), rng()
    pools.offer(long := episode([0] * 40))
    for _ in range(4000):
        pools.fresh.count(5)
        list(pools.draw_before_fresh({0: long}, generator))
    unit = "steps" if mode == "ratio" else "episodes"
    again, fresh = getattr(pools.reanalysed, unit), getattr(pools.fresh, unit)
    assert again / (again + fresh) == pytest.approx(share, abs=0.02)


def test_each_pool_keeps_its_own_and_may_give_them_up():
    settings = ReanalyseSettings(
        share=1, pool_all=0, pool_recent=2, pool_best=3, remove_from=("best", "recent")
    )
    pools, returns = EpisodePools(settings, 1e9), [5, 9, 1, 8, -3, 7, 2, 0]
    library = {game: episode([paid], game=game) for game, paid in enumerate(returns)}
    for game, each in library.items():
        pools.offer(each, is_demonstration=game == 4)
    held = {name: {game for _, game, _ in pool.entries} for name, pool in pools.pools.items()}
    assert held == {"all": set(), "recent": {6, 7}, "best": {1, 3, 5}, "demonstrations": {4}}
    draws = pools.draw_before_fresh(library, rng())
    assert Counter(next(draws) for _ in range(100)) == {1: 1, 3: 1, 5: 1, 6: 1, 7: 1, 4: 95}


class TrueModel:
    """The rules of `Table` as a model. A latent is the state's number, and ends absorb."""

    def __init__(self, game):
        self.game, self.players = game, game.players

    def __call__(self, observations):
        return self.opinion(observations.argmax(1))

    def opinion(self, states):
        return np.zeros((len(states), 3)), np.zeros((len(states), self.players)), states[:, None]

    def step(self, latents, moves):
        states, movers = latents[:, 0].astype(int), np.append(self.game.movers, [0] * 27)
        after = np.where(states < 13, 3 * states + 1 + moves, states)
        paid = self.game.ends[after % 40 - 13] * ((states < 13) & (after >= 13))[:, None]
        seats = (movers[states, None] + np.arange(self.players)) % self.players
        turns = np.eye(self.players)[(movers[after] - movers[states]) % self.players]
        return *self.opinion(after), np.take_along_axis(paid, seats, 1), turns


@pytest.mark.parametrize("players", [2, 3])
def test_search_on_a_true_model_agrees_with_minimax(players):
    game = Table(players, seed=1)
    game.ends = np.sign(game.ends)
    game.ends[:, 1:] = -game.ends[:, :1]  # the first seat against the rest, so ties are harmless
    rules = interpreted(game)
    table = solve(rules)
    views = search_all(rules, [position for position, _ in table], 3000, TrueModel(game))
    for (position, after), view in zip(table, views, strict=True):
        best = max(results[position.mover] for results in after.values())
        assert after[view.best][position.mover] == best
        assert view.value[position.mover] == pytest.approx(best, abs=0.15)


def test_only_so_many_children_are_tried_below_the_root():
    rules, tried = interpreted(game := Table()), set()

    class Noting(TrueModel):
        def step(self, latents, moves):
            tried.update(zip(latents[:, 0].tolist(), moves.tolist(), strict=True))
            return super().step(latents, moves)

    search_one(rules, rules.start(), 300, Noting(game), children=2, exploration=50)
    counts = Counter(state for state, _ in tried)
    assert [counts[state] for state in range(4)] == [3, 2, 2, 2]


def test_self_play_stores_one_more_observation_than_moves():
    rules = interpreted(game := Table(seed=1))
    search = Search(rules, SearchSettings(), TrueModel(game))
    [(table, outcome)] = self_play(search, 1, MuZero)
    path = rules.after(map(str, table.move[:3])).path()
    assert table.mover[:3].tolist() == [position.mover for position in path[:3]]
    assert table.observation.argmax(1)[:3].tolist() == [p.state[0] for p in path[:3]]
    assert table.reward == pytest.approx(np.outer([0, 0, 1, 0], outcome.results))
    assert table.move[3] == TERMINATED


def played(settings, game="gym:environments:Lamp-v0:pixels=8,frames=2", count=2, state=None):
    rules = games.load(game)
    algorithm = choose_algorithm(rules, Config.parse({"algorithm": "muzero"}, settings))
    config, network = algorithm.config, algorithm.untrained_network()
    evaluator = Server(CPU, "torch").serve(network, sample(rules).observations)
    search, learner = Search(rules, config.search, evaluator), Learner(algorithm, network, CPU)
    episodes = self_play(search, count, MuZero, state, **config.selfplay.given())
    learner.add(Episodes.join([each.examples for each in episodes]))
    return learner.replay, learner


@pytest.mark.parametrize(
    "settings",
    [
        *({"network": {"family": family}} for family in FAMILIES),
        {"muzero": {"loss": "squared", "reward_weight": 0, "consistency_weight": 0}},
        {"learner": {"precision": "float64", "optimiser": "sgd", "learning_rate": 0.05}},
        {"learner": {"precision": "bfloat16"}},
        {"learner": {"precision": "float16"}},
    ],
    ids=str,
)
def test_a_model_fits_a_tiny_batch_treats_rows_alone_and_agrees_with_onnx(settings, caplog):
    base = {
        "network": {"family": "mlp", "width": 32, "depth": 1, "latent": 16},
        "muzero": {"unroll": 2, "support": 2, "loss": "kl"},
        "learner": {"batch_size": 16, "precision": "float32", "learning_rate": 0.006},
    }
    replay, learner = played(Config.parse(base, settings).given())
    batch = replay.sample(64, rng(), len(replay))
    before = learner.measure(batch)
    learner.fit(np.arange(200) / 200, rng())
    after = learner.measure(batch)
    for term in {"value", "reward"} & before.keys():
        assert after[term] < before[term] / 5

    network, views, server = (
        learner.frozen_network(),
        replay.observations(8, rng()),
        Server(CPU, "float32"),
    )
    planner = server.serve(network, views)
    assert (server.in_use, caplog.text) == ("float32", "")
    for part, exported in zip(network.parts(views), (planner.root, planner.step), strict=True):
        inputs = [torch.from_numpy(each) for each in part.inputs.values()]
        together = [each.detach().numpy() for each in part.module.train()(*inputs)]
        alone = part.module(*(each[3:4] for each in inputs))
        for whole, row, other in zip(together, alone, exported(*part.inputs.values()), strict=True):
            assert np.allclose(whole[3:4], row.detach(), atol=1e-4)
            assert np.allclose(whole, other, atol=1e-4)
        assert together[1].std() > 0.05 and np.abs(together[2]).max() <= together[2].shape[1] ** 0.5


def test_reanalyse_replaces_only_policies_and_values():
    replay, learner = played(
        {"reanalyse": {"share": 1}, "learner": {"batch_size": 8}}, "tictactoe", 4
    )
    before = dict(replay.library)
    learner.fit([0] * 30, rng())
    views = replay.observations(8, rng())
    latest = Snapshot.served(Server(CPU, "torch"), learner.frozen_network(), views, 1)
    assert 500 <= replay.reanalyse(latest, Workers.threads(2), 500, rng(), NEVER) < 510
    assert len(replay) == sum(map(len, before.values()))
    for game, old in before.items():
        new = replay.library[game].columns()
        changed = {name for name in new if not np.array_equal(new[name], getattr(old, name))}
        assert changed == {"policy", "search_value"}


def is_steady(episode):
    return np.array_equal(episode.move[:-1], episode.policy.reshape(-1, 2).argmax(1))


@pytest.mark.parametrize(("temperature", "fewest", "most"), [(0, 12, 28), (1, 0, 2)])
def test_half_of_the_episodes_follow_the_policys_favourite(temperature, fewest, most):
    selfplay = {"random_moves": 0, "temperature": temperature, "final_temperature": temperature}
    settings = {"selfplay": selfplay, "search": {"sims": 2}}
    replay, _ = played(settings, "gym:CartPole-v1", 40, SelfPlayState(has_met_cap=True))
    assert fewest <= sum(map(is_steady, replay.library.values())) <= most


@pytest.mark.parametrize(("max_steps", "fewest", "most"), [(500, 0, 0.1), (10, 0.25, 0.75)])
def test_all_episodes_have_noise_until_one_runs_out_of_time(tmp_path, max_steps, fewest, most):
    selfplay = {"random_moves": 0, "examples": 500, "parallel_games": 1}
    settings = {"selfplay": selfplay, "search": {"sims": 2}, "collect_only": True, "threads": 1}
    game = f"gym:CartPole-v1:max_steps={max_steps}"
    for iterations in (1, 2):  # the second is a resume
        run = Coach(game, Config(iterations=iterations, **settings), tmp_path).learn()
    first, second = (Shard.read(path).table.games() for path in run.shards[:2])
    assert np.mean(list(map(is_steady, first))) <= 0.1
    assert fewest <= np.mean(list(map(is_steady, second))) <= most


def test_no_episode_leaves_a_small_window_before_the_learner_could_draw_it():
    settings = {"muzero": {"window_steps": 1}, "reanalyse": {"share": 0.9}}
    replay, learner = played(settings, "tictactoe", 4)
    older = set(replay.library)
    assert set(replay.window.game) == older
    views = replay.observations(8, rng())
    latest = Snapshot.served(Server(CPU, "torch"), learner.frozen_network(), views, 1)
    replay.reanalyse(latest, Workers.threads(1), 0, rng(), NEVER)

    episodes = [replay.library[game] for game in sorted(older)[:2]]
    fresh = Episodes.join([replace(each, game=each.game + 1) for each in episodes])
    replay.add(fresh)
    assert set(replay.window.game) == set(fresh.game)
    replay.reanalyse(latest, Workers.threads(1), 0, rng(), NEVER)
    assert set(fresh.game) < set(replay.window.game)


def test_the_window_its_priorities_and_the_pools_outlast_a_resume(tmp_path, monkeypatch, learners):
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    settings = {
        "algorithm": "muzero",
        "selfplay": {"examples": 60},
        "muzero": {"window_steps": 80},
        "reanalyse": {"share": 0.5, "pool_all": 9, "pool_best": 3},
    }
    for _ in range(2):
        Coach("tictactoe", Config(iterations=3, **settings), tmp_path).learn()
    memories = [learner.replay for learner in learners]
    first, second = (memory.state() for memory in memories)
    assert all(torch.equal(first[name], second[name]) for name in ("games", "policy", "priorities"))
    assert memories[0].pools.games() == memories[1].pools.games()
    assert memories[0].pools.reanalysed == memories[1].pools.reanalysed
    assert len(memories[1].library) > len(second["games"])


def test_two_runs_of_one_seed_name_their_games_apart():
    rules = interpreted(game := Table())
    searches = [Search(rules, SearchSettings(sims=sims), TrueModel(game)) for sims in (8, 99)]
    assert len({self_play(search, 1, MuZero)[0].examples.game[0] for search in searches}) == 2


def test_schedules():
    def heat(text, *moments):
        return [Temperatures(text).at(*moment) for moment in moments]

    assert heat("halving", (0.49, 0), (0.5, 0), (1, 0)) == [1, 0.5, 0.25]
    assert heat("sevenths", *((u / 7 + 0.01, 0) for u in range(7))) == [
        3,
        2,
        1,
        0.7,
        0.5,
        0.4,
        0.0625,
    ]
    assert heat("smooth", (0, 0), (1, 0)) == pytest.approx([1.1, 0.40134], abs=1e-5)
    assert heat("1, 500:0.5", (1, 499), (0, 500)) + heat("0", (0.5, 9)) == [1, 0.5, 0]
    rates = {name: [round(rate(u), 2) for u in (0, 0.3, 0.5, 1)] for name, rate in RATES.items()}
    assert rates["cosine"] == [1, 0.79, 0.5, 0] and rates["restarts"] == [1, 0.9, 1, 0]
    assert rates["one_cycle"] == [0, 1, 0.81, 0] and rates["step"] == [1, 1, 0.3, 0.1]
    assert rates["exponential"] == [1, 0.31, 0.14, 0.02]
