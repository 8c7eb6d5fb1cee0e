"""Legal moves that are listed in any order, on every path from the rules to the learner."""

import threading

import numpy as np
import pytest
from toys import ask, finish, interpreted, opinionated, self_play

import games
from arena.analysis import analyse, choose_moves
from arena.match import pit
from arena.players import SearchPlayer
from arena.workers import Workers
from coach import Config
from coach.alphazero import AlphaZero, ExampleBuffer
from coach.muzero.algorithm import MuZero
from coach.muzero.reanalyse import reanalysed
from games.bundled.tictactoe import TicTacToe
from mcts import SearchSettings
from mcts.search import Search
from nets.snapshot import Snapshot

LINES = [*np.arange(9).reshape(3, 3), *np.arange(9).reshape(3, 3).T, [0, 4, 8], [2, 4, 6]]
SETTINGS = SearchSettings(sims=40, match_rule="gumbel", gumbel_scale=5)


class Shuffled(TicTacToe):
    """The order of the moves depends on the last one, which no observation shows."""

    def start(self):
        return np.zeros(12, np.int64)

    def legal_moves(self, state):
        cells = [(4 * i + state[11]) % 9 for i in range(9)]
        return [cell for cell in cells if state[cell] == 0]

    def play(self, state, move):
        state[move] = state[9] % 2 + 1
        for first, step in ((move - move % 3, 1), (move % 3, 3), (0, 4), (2, 2)):
            if state[first] == state[first + step] == state[first + 2 * step] == state[move]:
                state[10] = state[move]
        state[9] += 1
        state[11] = move


class OneMoveModel:
    """Knows which move wins at once and nothing more. A latent marks those moves."""

    def __init__(self, rules):
        self.opinion = opinionated(rules)

    def __call__(self, observations):
        logits, values = self.opinion(observations)
        return logits, 0 * values, np.array([wins(view) for view in observations])

    def step(self, latents, moves):
        rewards = np.outer(latents[np.arange(len(moves)), moves], [1, -1])
        return 0 * latents, 0 * rewards, 0 * latents, rewards, np.tile([0, 1], (len(moves), 1))


def wins(observation):
    """Which cells would complete a line for the mover."""
    mine, theirs, _ = observation.reshape(3, 9)
    found = np.zeros(9, bool)
    for line in LINES:
        if mine[line].sum() == 2 and not theirs[line].any():
            found[line] |= mine[line] == 0
    return found


def count_won_rows(observations, moves, policies):
    """Check that each row lists the empty cells, and puts its weight on a win if there is one."""
    won = 0
    for observation, listed, policy in zip(observations, moves, policies, strict=True):
        empty = observation.reshape(3, 9)[:2].sum(0) == 0
        assert sorted(listed) == np.flatnonzero(empty).tolist()
        if wins(observation).any():
            assert policy[wins(observation)[listed]].sum() > 0.99
            won += 1
    return won


def count_won_rows_of(table):
    cuts, live = table.first_moves()[1:-1], np.flatnonzero(table.move_count)
    moves, policies = np.split(table.moves, cuts), np.split(table.policy, cuts)
    return count_won_rows(
        table.observation[live], [moves[row] for row in live], [policies[row] for row in live]
    )


def played(rules, evaluator):
    search = Search(rules, SETTINGS, evaluator)
    kind = MuZero if isinstance(evaluator, OneMoveModel) else AlphaZero
    tables = [e.examples for e in self_play(search, 16, kind, opening_plies=6, random_moves=0.5)]
    return type(tables[0]).join(tables)


@pytest.fixture(scope="module", params=["compiled", "interpreted", "latent"])
def expander(request):
    """Rules and an evaluator that lead to each expander."""
    rules = games.load(Shuffled()) if request.param == "compiled" else interpreted(Shuffled())
    assert (rules.compiled is not None) == (request.param == "compiled")
    return rules, OneMoveModel(rules) if request.param == "latent" else opinionated(rules)


def random_positions(rules, moves):
    rng = np.random.default_rng(0)
    positions = [rules.play_randomly(rules.start(), rng, moves) for _ in range(40)]
    return [position for position in positions if not position.over]


def test_each_move_gets_its_own_prior_also_from_the_cache(expander):
    rules, evaluator = expander
    positions = [rules.after(["a1", "b1", "c1"]), rules.after(["c1", "b1", "a1"])] * 2
    assert positions[0].moves.tolist() != positions[1].moves.tolist()
    player = SearchPlayer("any", rules, evaluator, SETTINGS, sims=0)
    search = player.search()
    weights = np.exp(evaluator(rules.observe(positions[0])[None])[0][0])
    for position in positions:
        [view] = finish([ask(search, position, sims=0)])
        assert view.moves.tolist() == position.moves.tolist()
        assert view.priors == pytest.approx(weights[view.moves] / weights[view.moves].sum())
    assert analyse(player, position).priors.tolist() == view.priors.tolist()


def test_players_take_a_win_in_one(expander):
    rules, evaluator = expander
    positions = [p for p in random_positions(rules, 5) if wins(rules.observe(p)).any()]
    player = SearchPlayer("any", rules, evaluator, SETTINGS, sims=40)
    assert len(positions) > 5
    for position, move in zip(positions, choose_moves(player, positions), strict=True):
        assert wins(rules.observe(position))[move]

    def watchful(position, rng):
        if position.ply > 2:  # past the opening
            assert not wins(rules.observe(position.previous)).any(), "the player missed a win"
        return int(rng.choice(position.moves))

    pit(rules, [player, watchful], games=8, opening_plies=2, threads=1)


def test_self_play_stores_each_weight_with_its_move(expander):
    assert count_won_rows_of(played(*expander)) > 5


def test_symmetries_turn_each_weight_with_its_move():
    rules = interpreted(Shuffled())
    replay = ExampleBuffer(rules, Config(replay={"window_share": 1}))
    replay.add(played(rules, opinionated(rules)))
    batch = replay.sample(200, np.random.default_rng(0))
    moves = [row[legal] for row, legal in zip(batch.moves, batch.legal, strict=True)]
    policies = [row[legal] for row, legal in zip(batch.policy, batch.legal, strict=True)]
    assert count_won_rows(batch.observations, moves, policies) > 20


def test_reanalyse_writes_each_weight_to_its_move():
    rules = interpreted(Shuffled())
    model = OneMoveModel(rules)
    table = played(rules, model)
    table.policy[:] = 0
    rng, never = np.random.default_rng(0), threading.Event()
    latest = Snapshot(None, model, "", None, 0)
    again = reanalysed(rules, SETTINGS, latest, table.games(), Workers.threads(1), rng, never)
    assert count_won_rows_of(type(table).join(again)) > 5
