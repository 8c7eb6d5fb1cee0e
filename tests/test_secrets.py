"""Games with hidden information: their rules, the checker, and what people may be shown."""

import base64
import io
from functools import reduce

import numpy as np
import pytest
from toys import interpreted

import games
from arena.analysis import analyse, choose_move
from arena.loading import load_player
from arena.play.dealer import Dealer
from arena.play.human import Human
from arena.play.secrets import veiled_scene
from arena.play.terminal import TerminalGame
from arena.play.web import create_app
from arena.players import SearchPlayer
from games import CHANCE, Game, InputError
from games.bundled.goofspiel import Goofspiel
from games.bundled.leduc import Leduc
from games.bundled.liars_dice import LiarsDice
from games.checker import quick_check
from mcts import SearchSettings
from mcts.search import Search


class Guess(Game):
    """The first seat looks at a card and says a word. The second must name the card."""

    actions = 4

    def start(self):
        return np.array([-1, -1, -1])

    def mover(self, state):
        return CHANCE if state[0] < 0 else int(state[1] >= 0)

    def chances(self, state):
        return np.full(4, 0.25)

    def legal_moves(self, state):
        return [0, 1, 2, 3]

    def play(self, state, move):
        state[np.argmax(state < 0)] = move

    def is_over(self, state):
        return state[2] >= 0

    def results(self, state):
        return (-1, 1) if state[2] == state[0] else (1, -1)

    def observe(self, state):
        return np.array([state[1] < 0, state[0] if state[1] < 0 else state[1]]) / 4

    def score(self, state):
        return state[:2]


class Declared(Guess):
    hidden_information = True


class SealedBid(Guess):
    def results(self, state):
        return (-1, 1) if state[2] == state[1] else (1, -1)

    def observe(self, state):
        return np.array([state[1] < 0, state[0]]) / 4


class FaceDown(Guess):
    def observe(self, state):
        return state[1:2] / 4


class ShuffledDeck(Game):
    """Four cards are shuffled, and then turned up one by one, for the mover to take or leave."""

    actions = 2

    def start(self):
        return np.array([-1, -1, -1, -1, 0, 0])  # the deck, the turn, and the first seat's lead

    def mover(self, state):
        return CHANCE if state[3] < 0 else state[4] % 2

    def chances(self, state):
        left = ~np.isin(np.arange(4), state[:4])
        return left / left.sum()

    def legal_moves(self, state):
        return [0, 1]

    def play(self, state, move):
        if state[3] < 0:
            state[np.argmax(state < 0)] = move
        else:
            state[5] += move * (state[state[4]] - 1) * (-1) ** state[4]
            state[4] += 1

    def is_over(self, state):
        return state[4] == 4

    def results(self, state):
        return np.sign([state[5], -state[5]])

    def observe(self, state):
        return np.array([state[state[4]], state[4], state[5]]) / 4


class TellingMoves(Declared):
    def legal_moves(self, state):
        return [move for move in range(4) if state[1] < 0 or move != (state[0] + 1) % 4]


class Faulty(Declared):
    def play(self, state, move):
        if state[0] >= 0 and move == 1:
            raise ValueError(f"the card is {state[0]}")
        super().play(state, move)


def opinionated(rules):
    """A player whose arbitrary answers depend on every number of the observation."""
    sizes = [rules.actions, rules.players, rules.actions]
    weights = np.random.default_rng(0).normal(size=(*rules.observation_shape, sum(sizes))) / 4

    def evaluate(views):
        return np.split(np.sin(views @ weights), np.cumsum(sizes)[:2], axis=1)

    return SearchPlayer("engine", rules, evaluate, SearchSettings())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Leduc(), "leduc_poker"),
        (LiarsDice(), "liars_dice"),
        (LiarsDice(dice=2), "liars_dice(numdice=2)"),
        (Goofspiel(), "turn_based_simultaneous_game(game=goofspiel())"),
        (Goofspiel(cards=3), "turn_based_simultaneous_game(game=goofspiel(num_cards=3))"),
    ],
)
def test_a_bundled_game_agrees_with_openspiel_and_observes_no_more(ours, theirs):
    rules, reference = interpreted(ours), pytest.importorskip("pyspiel").load_game(theirs)
    rng, seen, endings = np.random.default_rng(0), {}, set()
    for _ in range(150 if rules.actions < 13 else 40):
        position, state = rules.start(), reference.new_initial_state()
        while not state.is_terminal():
            assert position.mover == state.current_player()
            assert position.moves.tolist() == state.legal_actions()
            if state.is_chance_node():
                assert position.chances == pytest.approx([p for _, p in state.chance_outcomes()])
            else:
                shown = veiled_scene(rules, position, position.mover)
                view = rules.observe(position).tobytes(), shown
                assert seen.setdefault(state.information_state_string(), view) == view
            move = int(rng.choice(position.moves))
            position = rules.play(position, move)
            state.apply_action(move)
        assert position.over and position.results.tolist() == state.returns()
        endings.add(position.results[0])
    assert len(endings) > 1


@pytest.mark.parametrize(
    ("game", "is_warned"),
    [(Guess, True), (SealedBid, True), (Declared, False), (FaceDown, False), (ShuffledDeck, False)],
)
def test_the_check_finds_secrets_that_are_not_declared(game, is_warned):
    report = games.check(interpreted(game()), games=20, seconds=600)
    assert report.passed
    assert ("the search will see them" in str(report)) == is_warned
    assert game is not Declared or not report.warnings


def test_training_warns_of_secrets(caplog, tmp_path):
    from coach import Coach

    Coach(interpreted(Guess()), out=tmp_path / "run")
    assert "Set hidden_information = True" in caplog.text


def test_legal_moves_must_not_tell_a_secret():
    failure = quick_check(interpreted(TellingMoves())).failure
    assert failure.law == "equal observations have equal legal moves"


def test_no_network_searches_a_game_with_secrets(cli):
    rules = interpreted(Leduc())
    with pytest.raises(InputError, match="would see the secrets"):
        Search(rules, SearchSettings(), opinionated(rules).evaluator)
    for flags in ("--algorithm alphazero", "--algorithm muzero", "--search.sims 8"):
        refusal = cli("train", "leduc", *flags.split())
        assert refusal.status == 2 and "would see" in refusal.err
    assert load_player(rules, "rollout:8").name == "rollout:8 (sees everything)"
    assert load_player(rules, "greedy").name == "greedy (sees everything)"


def test_the_player_draws_from_a_policy_that_no_secret_changes():
    rules = interpreted(Leduc())
    player = opinionated(rules).with_strength(sims=800)
    twins = [rules.after([card, "Qs", "bet"]) for card in ("Js", "Kh")]
    one, other = (analyse(player, position) for position in twins)
    assert repr(one) == repr(other)
    assert repr(one) != repr(analyse(player, rules.after(["Js", "Kh", "bet"])))
    draws = [[choose_move(player, position, seed) for seed in range(150)] for position in twins]
    assert draws[0] == draws[1]
    assert np.bincount(draws[0]) / 150 == pytest.approx(one.policy, abs=0.1)


def dealing(rules, cards):
    """The same rules, whose chance gives these outcomes in every game."""

    def outcome(position, rng):
        return cards[sum(each.mover == CHANCE for each in position.path()) - 1]

    rules.outcome = outcome
    return rules


def client_of(rules, moves):
    """The server, with an engine that plays these moves."""
    script = iter(moves)
    players = {
        "script": lambda: load_player(rules, lambda position, rng: next(script)),
        "network": lambda: opinionated(rules),
        "rollout": lambda: load_player(rules, "greedy"),
    }
    return create_app(Dealer(rules, players, sims=8, max_sims=8, seed=0), "localhost").test_client()


def transcript(rules, seat, own_moves, engine_moves):
    """Every reply to a person who tries each route at every step, and whether the game ended."""
    client, own, replies, path = client_of(rules, engine_moves), list(own_moves), [], []

    def ask(route, **question):
        reply = client.post(f"/api/{route}", json=question)
        replies.append((route, reply.status_code, reply.text))
        return reply.json

    replies.append(client.get("/api/game").text)
    scene = ask("start", seat=seat)
    while True:
        path += scene["added"]
        is_own = scene["mover"] == seat
        for looker in range(rules.players):
            ask("scene", path=path, seat=looker)
            ask("play", path=path, seat=looker, move="nonsense")
        for player in ("network", "rollout") if is_own else ("script", "network"):
            ask("think", path=path, player=player)
        ask("save", path=path)
        ask("review", path=path, player="network")
        if is_own and not own:
            return replies
        scene = ask("play", path=path, seat=seat, move=own.pop(0) if is_own else "?")


@pytest.mark.parametrize(
    ("game", "seat", "own_moves", "one", "other"),
    [
        (Leduc, 0, ["bet", "check"], ([0, 2, 5], [1, 2]), ([0, 4, 5], [1, 2])),
        (Leduc, 1, ["call"], ([1, 3, 5], [2, 1]), ([4, 3, 5], [2, 1])),
        (LiarsDice, 1, ["1x4"], ([0, 2], [1, 7]), ([5, 2], [1, 7])),
        (Goofspiel, 1, [], ([3], [0]), ([3], [12])),
        (Declared, 1, [], ([0], [2]), ([3], [2])),  # which says nothing of what may be shown
    ],
)
def test_no_reply_of_the_server_changes_with_the_secrets(game, seat, own_moves, one, other):
    first, second = (
        transcript(dealing(interpreted(game()), cards), seat, own_moves, moves)
        for cards, moves in (one, other)
    )
    assert first == second
    assert {reply[0] for reply in first[1:] if reply[1] == 200} == {
        "start",
        "scene",
        "think",
        "play",
    }


def test_the_server_shows_a_seat_its_own_card():
    rules = [dealing(interpreted(Leduc()), [card, 2]) for card in (0, 4)]
    scenes = [client_of(each, []).post("/api/start", json={}).json for each in rules]
    assert ["Js" in scene["text"] for scene in scenes] == [True, False]


def test_the_end_of_a_game_lays_it_open_for_saving_and_review():
    rules = dealing(interpreted(Leduc()), [0, 4, 2])
    client = client_of(rules, [0])

    def ask(route, **question):
        return client.post(f"/api/{route}", json=question).json

    path = ask("start")["added"]
    bet = ask("play", path=path, move="bet")
    assert ask("play", path=path, move="bet") == bet  # as when the page asks again
    assert "taken back" in ask("play", path=path, move="check")["error"]
    path += bet["added"]
    assert "only by the engine" in ask("play", path=path, move="fold")["error"]
    end = ask("play", path=path, move=ask("think", path=path, player="script")["choice"])
    assert end["ending"] == "Player 1 wins." and "Ks" in end["text"]
    path += end["added"]
    assert [each["move"] for each in ask("review", path=path, player="network")["moves"]] == [
        "bet",
        "fold",
    ]
    data = base64.b64encode(ask("save", path=path)["text"].encode()).decode()
    loaded = [step["added"][0] for step in ask("load", data=data)["steps"]]
    assert ask("scene", path=loaded)["text"] == end["text"]
    assert "no longer holds" in ask("scene", path=[0, 4])["error"]


def test_a_failing_rule_tells_its_secrets_only_to_the_servers_terminal(caplog):
    client = client_of(dealing(interpreted(Faulty()), [3]), [])
    path = client.post("/api/start", json={}).json["added"]
    reply = client.post("/api/play", json={"path": path, "move": "1"})
    assert reply.status_code == 500 and "3" not in reply.text and "the card is 3" in caplog.text


@pytest.mark.parametrize("engine", ["network", "script"])
@pytest.mark.parametrize(
    ("game", "one", "other"),
    [(Leduc, [0, 2, 1], [4, 2, 1]), (Goofspiel, [3, 0], [3, 12]), (Declared, [0, 1], [3, 1])],
)
def test_nothing_at_the_terminal_changes_with_the_secrets(
    game, one, other, engine, capsys, monkeypatch, tmp_path
):
    rules, printed = interpreted(game()), []
    player = opinionated(rules) if engine == "network" else load_player(rules, "greedy")
    for moves in (one, other):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"hint\nview\nundo\nx\nsave {tmp_path}/g\n"))
        terminal = TerminalGame(player, {1}, seed=0)
        terminal.position = reduce(rules.play, moves[:-1], rules.start())
        print(terminal._make(moves[-1]))
        terminal.play()
        Human(rules).ask(terminal.position)
        printed.append(capsys.readouterr())
    assert printed[0] == printed[1] and "Player 1 " in printed[0].out
    assert not list(tmp_path.iterdir())


def test_the_terminal_saves_a_game_once_it_is_over(monkeypatch, tmp_path):
    rules = interpreted(Declared())
    monkeypatch.setattr("sys.stdin", io.StringIO(f"save {tmp_path}/g.game\n2\n"))
    TerminalGame(load_player(rules, "random"), {1}, seed=0).play()
    assert (tmp_path / "g.game").is_file()


def test_the_terminal_tells_of_the_move_that_ends_a_game(monkeypatch, capsys):
    rules = dealing(interpreted(LiarsDice()), [0, 1])
    monkeypatch.setattr("sys.stdin", io.StringIO("liar\n"))
    TerminalGame(load_player(rules, lambda position, rng: 4), {1}, seed=0).play()
    assert "Player 2 called liar, and found no fives." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["pit", "human", "human"], "seats only one person"),
        (["play", "random", "--seat", 1, 2], "seats only one person"),
        (["play", "random", "--save", "a.sgf"], "SGF is for Go"),
    ],
)
def test_what_a_terminal_cannot_do_is_refused_before_the_deal(cli, words, cause):
    result = cli(*words, "--game", "leduc")
    assert (result.status, result.out) == (2, "") and cause in result.err
