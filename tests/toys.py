"""Small games with known answers, stand-ins for networks, and an exhaustive solver."""

import threading
from typing import NamedTuple

import numpy as np

from games import CHANCE, Game
from games.native import NativeRules
from games.rules import NO_CHANCES
from mcts import SearchSettings
from mcts.search import Pool, Request, Search


def interpreted(game):
    """Rules that skip compiling, which takes longer than a toy's whole test."""
    return NativeRules(game, type(game).__name__)


def ignorant(rules):
    """An evaluator with no opinion."""
    return lambda views: (
        np.zeros((len(views), rules.actions)),
        np.zeros((len(views), rules.players)),
    )


def opinionated(rules, seed=0):
    """An evaluator whose arbitrary answers depend on each row alone. No two priors tie."""
    size, outputs = np.prod(rules.observation_shape), rules.actions + rules.players
    weights = np.random.default_rng(seed).integers(-8, 9, (size, outputs)) / 16

    def evaluate(views):
        answers = views.reshape(len(views), -1) @ weights
        logits = answers[:, : rules.actions] + np.arange(rules.actions) / 2**14
        return logits, np.sin(answers[:, rules.actions :]) / 2

    return evaluate


def finish(tasks, size=64):
    return list(Pool(iter(tasks), size).run(threading.Event()))


class Episode(NamedTuple):
    examples: object
    outcome: object


def self_play(search, count, kind=None, state=None, **settings):
    """Games with the seeds 0 to count - 1, and the rows that an algorithm makes of each."""
    from coach.alphazero import AlphaZero
    from coach.config import Config
    from coach.episode import SelfPlayState, play_episode

    config, state = Config(search=search.settings, selfplay=settings), state or SelfPlayState()
    algorithm = (kind or AlphaZero)(search.rules, config)
    played = finish(play_episode(search, config.selfplay, [n], state) for n in range(count))
    return [Episode(algorithm.examples(path, state.bootstrap_weight), end) for path, end in played]


def ask(search, position, sims, seed=0):
    """A task of one search."""
    return (yield search, Request(position, sims, np.random.default_rng(seed)))


def search_all(rules, positions, sims, evaluator=None, explore=False, seed=0, **settings):
    search = Search(rules, SearchSettings(**settings), evaluator or ignorant(rules))

    def task(number, position):
        rng = np.random.default_rng([seed, number])
        return number, (yield search, Request(position, sims, rng, explore))

    found = dict(finish(task(*numbered) for numbered in enumerate(positions)))
    return [found[number] for number in range(len(positions))]


def search_one(rules, position, sims, *args, **keywords):
    return search_all(rules, [position], sims, *args, **keywords)[0]


def solve(rules):
    """Every live position, with the final results after each of its moves under best play."""
    table, values = {}, {}

    def value(position):
        key = rules.key(position)
        if position.over:
            return position.results
        if key not in values:
            after = {move: value(rules.play(position, move)) for move in position.moves.tolist()}
            if position.mover == CHANCE:
                values[key] = position.chances @ np.array(list(after.values()))
            else:
                table[key] = position, after
                values[key] = max(after.values(), key=lambda results: results[position.mover])
        return values[key]

    value(rules.start())
    return list(table.values())


class Table(Game):
    """Three moves of three, with random movers and results: extra turns, and unrelated goals."""

    actions = 3

    def __init__(self, players=2, seed=0):
        rng = np.random.default_rng(seed)
        self.players = players
        self.movers = rng.integers(players, size=13)
        self.ends = rng.uniform(-0.95, 0.95, (27, players))

    def start(self):
        return np.zeros(1, np.int64)

    def mover(self, state):
        return self.movers[state[0]]

    def legal_moves(self, state):
        return [0, 1, 2]

    def play(self, state, move):
        state[0] = 3 * state[0] + 1 + move

    def is_over(self, state):
        return state[0] >= 13

    def results(self, state):
        return self.ends[state[0] - 13]

    def observe(self, state):
        return np.arange(13) == state[0]


class Endless(Table):
    """Two states, and no end."""

    max_moves = 30

    def play(self, state, move):
        state[0] = 1 - state[0]


class Payday(Table):
    """One player, paid after every move."""

    scored = True

    def __init__(self, unit=1):
        super().__init__(players=1)
        self.result_range = (0, 1000 * unit)
        self.totals = np.zeros(40)
        for node, pay in enumerate(np.random.default_rng(1).integers(300, size=39), start=1):
            self.totals[node] = self.totals[(node - 1) // 3] + pay * unit

    def results(self, state):
        return (self.totals[state[0]],)


class Wide(Endless):
    """Thirty legal moves, out of however many."""

    max_moves = 6

    def __init__(self, actions):
        super().__init__()
        self.actions = actions

    def legal_moves(self, state):
        return np.arange(30) * 3


class Gamble(Game):
    """Take a sure 0.2 (move 0), or toss a coin for 1 or -1 (move 1)."""

    actions = 2

    def __init__(self, heads=0.5):
        self.heads = heads

    def start(self):
        return np.zeros(1, np.int64)

    def mover(self, state):
        return CHANCE if state[0] == 2 else 0

    def legal_moves(self, state):
        return [0, 1]

    def chances(self, state):
        return (self.heads, 0.0, 1 - self.heads)

    def play(self, state, move):
        state[0] += 1 + move

    def is_over(self, state):
        return state[0] == 1 or state[0] > 2

    def results(self, state):
        result = 0.2 if state[0] == 1 else 1.0 if state[0] == 3 else -1.0
        return (result, -result)

    def observe(self, state):
        return np.ones(1)


class SampledGamble(NativeRules):
    """The same, with a coin whose outcomes are not listed."""

    def __init__(self, heads):
        super().__init__(Gamble(heads), "SampledGamble")

    def _chances(self, state):
        return NO_CHANCES

    def _play(self, state, move):
        if state[0] == 2:
            move = 0 if np.random.default_rng(move).random() < self.game.heads else 2
        return super()._play(state, move)


class LongDice(NativeRules):
    """Every second move is chance with outcomes that are not listed, and the game is long."""

    def __init__(self):
        super().__init__(Wide(100), "LongDice")
        self.max_moves = 40

    def _mover(self, state):
        return CHANCE if state[0] % 2 else 0

    def _chances(self, state):
        return NO_CHANCES

    def _play(self, state, move):
        return (state + 1 + 2 * (move % 5)) % 12


class Stalling(Game):
    """Resign at once (1), or wait (0) for the cap. A loss is 1 and a win 3, so a draw is 2."""

    actions = 2
    max_moves = 4
    result_range = (1, 3)

    def start(self):
        return np.zeros(2, np.int64)  # the moves made, and whether the last one resigned

    def mover(self, state):
        return state[0] % 2

    def legal_moves(self, state):
        return np.arange(2 if state[0] == 0 else 1)

    def play(self, state, move):
        state[0] += 1
        state[1] = move

    def is_over(self, state):
        return state[1] == 1

    def results(self, state):
        return (1, 3)

    def observe(self, state):
        return np.ones(1)
