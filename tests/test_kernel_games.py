"""Self-play inside the kernel, against the same games in plain Python."""

import copy
import threading
from dataclasses import fields, replace

import numpy as np
import pytest
from toys import finish, ignorant, opinionated

import games
from coach.config import SelfPlaySettings
from coach.episode import KernelGames, SelfPlayState, play_episode
from games import Game, RulesError
from games.watchdog import Stop
from mcts import SearchSettings
from mcts.search import Search
from mcts.selfplay import SelfPlaySearch

NEVER = threading.Event()


def in_the_kernel(rules, search, settings, count, evaluator=None, state=None):
    forest = SelfPlaySearch(rules, search, evaluator or opinionated(rules), trees=3)
    seeds = ([n] for n in range(count))
    return forest, KernelGames(forest, settings, seeds, state or SelfPlayState())


@pytest.mark.parametrize(
    ("name", "cap", "settings"),
    [
        ("connect4", None, {"opening_plies": 6, "random_moves": 0.2}),
        ("connect4", 9, {"temperature": 1.5, "full_searches": 0.5}),
        ("othello:size=4", None, {"random_moves": 0.3, "decided_searches": 0.2}),
        ("pig:players=3", 300, {"random_moves": 0.1}),
        ("2048", 150, {"temperature": 0.5}),
    ],
)
def test_the_kernel_plays_the_same_games_as_python(name, cap, settings):
    rules = copy.copy(games.load(name))
    rules.max_moves = cap or rules.max_moves
    search, settings = SearchSettings(sims=10), SelfPlaySettings(**settings)
    plain = Search(rules, search, opinionated(rules))
    states = SelfPlayState(steps_left=10**6), SelfPlayState(steps_left=10**6)
    wanted = finish(play_episode(plain, settings, [n], states[0]) for n in range(8))
    forest, pool = in_the_kernel(rules, search, settings, 8, state=states[1])
    found = list(pool.run(NEVER))

    assert states[0] == states[1] and forest.counts["sims"] == plain.counts["sims"]
    in_order = (sorted(each, key=lambda game: game[0].game) for each in (wanted, found))
    for (path, played), (own_path, own) in zip(*in_order, strict=True):
        assert replace(played, seconds=0) == replace(own, seconds=0)
        for field in fields(path):
            assert np.array_equal(getattr(path, field.name), getattr(own_path, field.name)), field


@pytest.mark.parametrize(("lead", "share"), [(0.4, 1), (0.75, 0.5), (-0.75, 0.5), (0.99, 0.15)])
def test_a_decided_game_gets_fewer_full_searches(lead, share):
    rules = games.load("hex")

    def evaluator(views):  # the first seat, which moves when the stones are even, has the lead
        is_first = views[:, :2].sum((1, 2, 3)) % 2 == 0
        values = np.outer(np.where(is_first, lead, -lead), [1, -1])
        return np.zeros((len(views), rules.actions)), values

    search, settings = SearchSettings(sims=5), SelfPlaySettings(decided_searches=0.15)
    _, pool = in_the_kernel(rules, search, settings, 100, evaluator)
    is_example = np.array([path.is_example[:10] for path, _ in pool.run(NEVER)])
    assert is_example[:, 0].all() and is_example[:, 1:].mean() == pytest.approx(share, abs=0.05)


def test_games_in_flight_go_on_under_new_weights():
    rules = games.load("connect4")
    search = SearchSettings(sims=4, solver=False)
    forest, pool = in_the_kernel(rules, search, SelfPlaySettings(), 3, ignorant(rules))

    class Soon(Stop):
        def is_set(self):
            return forest.counts["moves"] >= 6

    assert not list(pool.run(Soon()))
    forest.use(opinionated(rules))
    paths = [path for path, _ in pool.run(NEVER)]
    assert len(paths) == 3
    for path in paths:
        end = rules.after(str(move + 1) for move in path.move)
        assert end.over and np.array_equal(end.results, path.paid[-1])
        assert not path.search_value[0].any() and path.search_value[3:].all(1).any()


class Brittle(Game):
    actions = 2

    def start(self):
        return np.zeros(2, np.int64)

    def mover(self, state):
        return state[0] % 2

    def legal_moves(self, state):
        return np.arange(1 + state[0] % 2)

    def play(self, state, move):
        state[0] += 1
        state[state[0] // 40 + 1] = move

    def is_over(self, state):
        return state[0] == 50

    def results(self, state):
        return 0, 0

    def observe(self, state):
        return state / 50


@pytest.mark.parametrize("sims", [0, 4])
def test_a_rule_that_fails_in_the_kernel_is_named_with_the_whole_game(sims):
    rules = games.load(Brittle())
    search = SearchSettings(sims=sims, solver=False)
    _, pool = in_the_kernel(rules, search, SelfPlaySettings(), 3)
    with pytest.raises(RulesError, match=r'play\(\) with move \d, after the moves "(\d ){38}\d"'):
        list(pool.run(NEVER))
