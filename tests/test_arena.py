"""Matches, their statistics, and the gate."""

import math
from pathlib import Path

import numpy as np
import pytest
from toys import Gamble, Payday, Table, interpreted, opinionated

import arena
import games
from arena.elo import elo, expected_score, log_likelihood_ratio, score_interval
from arena.gate import final_verdict, gate
from arena.match import default_plies
from arena.players import SearchPlayer, SimplePlayer
from arena.settings import GateSettings
from arena.workers import Workers
from games.bundled.tictactoe import TicTacToe
from games.watchdog import Stop
from mcts import SearchSettings


def pairs(counts):
    return np.repeat([0, 0.25, 0.5, 0.75, 1], counts).tolist()


def first(position, rng):
    return int(position.moves[0])


def last(position, rng):
    return int(position.moves[-1])


class Vote(Table):
    """Each seat names a number once. The highest wins; ties at the top are a draw."""

    def __init__(self, players=2):
        self.players = players

    def start(self):
        return np.zeros(self.players + 1, np.int64)

    def mover(self, state):
        return state[-1]

    def play(self, state, move):
        state[state[-1]] = move
        state[-1] += 1

    def is_over(self, state):
        return state[-1] == self.players

    def results(self, state):
        top = state[:-1] == state[:-1].max()
        return np.zeros(self.players) if top.all() else np.where(top, 1, -1)


class Truce(Vote):
    def results(self, state):
        return np.zeros(self.players)


def verdict_on(rules, candidate, champion, stop=None, **settings):
    players = (SimplePlayer("", rules, strategy) for strategy in (candidate, champion))
    with Workers.threads(2) as workers:
        return gate(*players, GateSettings(**settings), workers, seed=[0], stop=stop)


@pytest.mark.parametrize(
    ("counts", "ratio", "leads"),
    [
        ((10, 20, 60, 35, 25), 4.714615, (52.5116, 21.5628, 84.3124)),
        ((12, 0, 58, 0, 30), 3.180697, (63.2260, 20.1653, 108.3089)),
        ((30, 25, 50, 15, 10), -7.959041, (-67.6570, -105.1228, -31.6884)),
        ((0, 0, 0, 0, 1), 0.095853, None),
        ((0, 0, 20, 0, 0), -2.108190, None),
    ],
)
def test_sequential_test_and_elo(counts, ratio, leads):
    scores = pairs(counts)
    assert log_likelihood_ratio(scores, 0.5, expected_score(35)) == pytest.approx(ratio, abs=1e-5)
    if leads:
        found = [elo(score) for score in (np.mean(scores), *score_interval(scores))]
        assert found == pytest.approx(leads, abs=0.005)


def test_rounds_that_all_end_alike_still_leave_doubt():
    assert score_interval([1.0] * 10)[0] == pytest.approx(0.6915, abs=1e-4)  # Clopper-Pearson
    low, high = score_interval([0.5] * 10)
    assert low < 0.4 < 0.6 < high


def acceptance(lead, games, trials):
    """How often the gate passes a candidate who wins each game with the chance of its lead."""
    rules = interpreted(Vote())
    chance = 1 / (1 + 10 ** (-lead / 400))
    candidate = SimplePlayer("", rules, lambda position, rng: 2 * (rng.random() < chance))
    champion = SimplePlayer("", rules, lambda position, rng: 1)
    settings = GateSettings(games=games)
    with Workers.threads(1) as workers:
        verdicts = [gate(candidate, champion, settings, workers, seed=[n]) for n in range(trials)]
    return np.mean([verdict.accepted for verdict in verdicts])


@pytest.mark.parametrize(("lead", "least", "most"), [(-100, 0, 0.03), (100, 0.97, 1)])
def test_a_long_gate_tells_a_clear_lead(lead, least, most):
    assert least <= acceptance(lead, 128, trials=60) <= most


def test_a_short_gate_errs_as_often_as_the_manual_says():
    chance = 1 / (1 + 10 ** (35 / 400))
    ahead = sum(math.comb(16, n) * chance**n * (1 - chance) ** (16 - n) for n in range(9, 17))
    assert acceptance(-35, 16, trials=300) == pytest.approx(ahead, abs=0.06)
    manual = (Path(__file__).parent.parent / "docs/training.md").read_text()
    assert f"{ahead:.0%} of matches of 16 games" in manual


@pytest.mark.parametrize(
    ("searching", "bare", "accepted", "games"),
    [(1, 2, True, 8), (1, 0, False, 8), (0, 2, False, 4), (2, 0, True, 4)],
)
def test_the_bare_networks_settle_a_dead_heat(searching, bare, accepted, games):
    class Voter(SimplePlayer):
        def chooser(self):
            self.strategy = lambda position, rng: searching if self.sims else bare
            return super().chooser()

    rules = interpreted(Vote())
    candidate = Voter("", rules, None).with_sims(4)
    champion = SimplePlayer("", rules, lambda position, rng: 1)
    with Workers.threads(1) as workers:
        verdict = gate(candidate, champion, GateSettings(games=4), workers, seed=[0])
    assert (verdict.accepted, verdict.games) == (accepted, games)


@pytest.mark.parametrize(
    ("wins", "draws", "losses", "accepted"),
    [(24, 0, 16, True), (23, 0, 17, False), (3, 35, 2, True), (0, 40, 0, False)],
)
def test_the_classic_gate_counts_decisive_games(wins, draws, losses, accepted):
    shares = np.repeat([1, 0.5, 0], [wins, draws, losses])
    assert final_verdict(shares, 2, GateSettings(test="classic")) is accepted


@pytest.mark.parametrize("test", ["sequential", "classic"])
@pytest.mark.parametrize("players", [2, 3])
def test_only_a_better_candidate_passes(players, test):
    rules = interpreted(Vote(players))
    assert verdict_on(rules, last, first, test=test).accepted
    assert not verdict_on(rules, first, last, test=test).accepted
    all_draws = verdict_on(interpreted(Truce(players)), last, first, test=test)
    assert not all_draws.accepted
    assert all_draws.standing.draws == all_draws.games


def test_the_sequential_gate_stops_early():
    assert verdict_on(interpreted(Vote()), last, first).games < 64


def test_a_gate_that_is_cut_short_promotes_nothing():
    verdict = verdict_on(interpreted(Vote()), last, first, stop=Stop(at=0))
    assert (verdict.accepted, verdict.decided) == (False, False)


def test_solo_players_are_compared_by_their_returns():
    game = Payday()
    result = arena.pit(interpreted(game), [first, last], 10, opening_plies=0)
    assert [player.mean_result for player in result.players] == [game.totals[13], game.totals[39]]
    assert result.players[0].wins == 5 * (game.totals[13] > game.totals[39])


def test_a_steady_player_draws_level_with_itself():
    rules = games.load("connect4")
    twins = [SearchPlayer("", rules, opinionated(rules), SearchSettings(), 16) for _ in range(2)]
    result = arena.pit(rules, twins, 200)
    assert [player.score for player in result.players] == [0.5, 0.5]
    assert result.distinct_games == 200
    assert arena.pit(rules, twins, 20, opening_plies=0).distinct_games == 2


@pytest.mark.parametrize(("game", "plies"), [("connect4", 4), ("tictactoe", 2), ("pig", 0)])
def test_default_openings(game, plies):
    assert default_plies(games.load(game)) == plies


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_seats_rotate_and_results_follow_their_player(threads):
    result = arena.pit(
        interpreted(Vote(3)), [first, last, first], 4, opening_plies=0, threads=threads
    )
    assert result.games == 6
    assert [(p.wins, p.draws, p.losses) for p in result.players] == [
        (0, 0, 6),
        (6, 0, 0),
        (0, 0, 6),
    ]


def test_threads_do_not_change_a_match():
    results = [arena.pit("connect4", ["rollout:20", "greedy"], 40, threads=n) for n in (1, 3)]
    assert results[0] == results[1]
    assert results[0] != arena.pit("connect4", ["rollout:20", "greedy"], 40, seed=1)


def test_a_player_cannot_see_the_dice():
    rules, rolls = interpreted(Gamble()), []

    def peek(position, rng):
        rolls.append(rng.random() < 0.5)
        return 1

    result = arena.pit(rules, [peek, peek], 400, threads=1)
    assert result.players[0].score == 0.5  # each round's coin is the same from both seats
    assert rolls[0::2] != rolls[1::2]  # and the players' own numbers are not


def test_greedy_takes_a_win_or_else_the_best_score():
    from arena.analysis import choose_moves

    connect4, pig = games.load("connect4"), games.load("pig")
    wins = choose_moves(arena.load_player(connect4, "greedy"), [connect4.after("121212")] * 20)
    assert wins == [0] * 20
    holds = choose_moves(arena.load_player(pig, "greedy"), [pig.after(["roll", "5"])] * 20)
    assert holds == [1] * 20


def test_more_playouts_play_better():
    result = arena.pit("connect4", ["rollout:300", "rollout:10"], 60)
    assert result.players[0].elo_low > 100


def test_the_classic_gate_counts_a_first_place_shared_with_some():
    never_last = np.full(30, 0.5)  # three players, of whom one loses
    assert final_verdict(never_last, 3, GateSettings(test="classic"))


def test_a_toss_for_who_starts_is_not_enough_to_make_games_distinct():
    class Tossed(TicTacToe):
        def start(self):
            return np.array([0] * 9 + [-1, 0])

        def mover(self, state):
            return games.CHANCE if state[9] < 0 else state[9] % 2

        def chances(self, state):
            return [0.5, 0.5]

        def play(self, state, move):
            if state[9] < 0:
                state[9] = 2 * move
            else:
                super().play(state, move)

    assert default_plies(interpreted(Tossed())) == 2
