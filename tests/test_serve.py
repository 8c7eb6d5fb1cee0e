"""The server's answers and guards. test_pages.py drives its page."""

import base64
import mimetypes
import socket

import pytest
from toys import SampledGamble, interpreted

import games
from arena.play.api import Api
from arena.play.web import MAX_REQUEST_BYTES, create_app, open_server, origin_of
from arena.players import random_player, rollout_player
from coach.commands.serve import Arguments, build_api
from games import InputError
from games.bundled.pig import Pig

WON = [0, 3, 1, 4, 2]  # the top row


@pytest.fixture(scope="module")
def api(tiny_run):
    return build_api(Arguments(players=[str(tiny_run.path)], sims=16, max_sims=100))


@pytest.fixture
def client(api):
    return create_app(api, "127.0.0.1").test_client()


def think(**changes):
    return {"path": [], "player": "champion", "sims": 8} | changes


def test_a_run_offers_its_checkpoints_and_each_thinks_for_itself(client):
    players = client.get("/api/game").json["players"]
    assert players == ["champion", "0002.pt", "0001.pt", "0000.pt"]
    views = [client.post("/api/think", json=think(player=name, sims=0)).json for name in players]
    assert views[0] == views[1] != views[3]


def test_the_strength_is_the_page_s_choice(client):
    view = client.post("/api/think", json=think(sims=37)).json
    assert sum(move["visits"] for move in view["moves"]) == 37
    assert sum(move["prior"] for move in view["moves"]) == pytest.approx(1)


def test_a_level_or_a_clock_keeps_to_the_limit_on_simulations(client):
    for strength in ({"level": 10}, {"move_seconds": 600}):
        view = client.post("/api/think", json=think(sims=None, **strength)).json
        assert sum(move["visits"] for move in view["moves"]) == 100


def test_a_beginner_knows_the_best_move_and_often_plays_another(client):
    asked = think(sims=None, level=1)
    views = [client.post("/api/think", json=asked).json for _ in range(15)]
    assert len({view["best"] for view in views}) < 3 < len({view["choice"] for view in views})


@pytest.mark.parametrize(
    ("flags", "level", "may_use_the_time"),
    [({}, None, False), ({"level": 3}, 3, False), ({"move_seconds": 2.5}, 10, True)],
)
def test_the_page_starts_at_the_strength_of_the_flags(tiny_run, flags, level, may_use_the_time):
    offer = build_api(Arguments(players=[str(tiny_run.path)], **flags)).describe()
    assert (offer["level"], offer["move_seconds"]) == (level, flags.get("move_seconds"))
    assert offer["sims"] == 200 and (offer["max_sims"] > 10_000) == may_use_the_time


def test_a_lone_players_options_set_the_strength_too(tiny_run):
    name = f"{tiny_run.path}:level=3,exploration=9.0"
    api = build_api(Arguments(players=[name], sims=50))
    assert api.describe()["level"] == 3 and "0000.pt" in api.describe()["players"]
    assert api._player("0000.pt", 1).settings.exploration == 9
    with pytest.raises(InputError, match="one strength for all engines"):
        build_api(Arguments(players=[name, "random"]))
    assert build_api(Arguments(players=["rollout:2000", str(tiny_run.path)])).sims == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_game_with_dice_is_loaded_as_it_was_played(encoding):
    rules = interpreted(Pig())
    client = create_app(Api(rules, {}, sims=0, max_sims=0, seed=0), "localhost").test_client()
    path, stories = [], [""]
    for move in ("roll", "roll", "hold", "roll"):
        scene = client.post("/api/play", json={"path": path, "move": move}).json
        path += scene["added"]
        stories.append(scene["story"])
    saved = client.post("/api/save", json={"path": path, "players": ["Zoë", "human"]}).json
    data = base64.b64encode(saved["text"].replace("\n", "\r\n").encode(encoding)).decode()
    loaded = client.post("/api/load", json={"data": data}).json
    assert [move for step in loaded["steps"] for move in step["added"]] == path
    assert [step["story"] for step in loaded["steps"]] == stories
    assert (saved["name"], loaded["players"]) == ("Pig.game", ["Zoë", "human"])


def test_a_win_in_one_is_certain_for_the_seat_that_has_it(client):
    view = client.post("/api/think", json=think(path=[0, 3, 1, 4, 8])).json
    assert (view["best"], view["outlook"]) == ("c2", [0, 1])


@pytest.mark.parametrize(
    ("route", "body", "status", "reason"),
    [
        ("play", {"path": [4], "move": "b2"}, 422, "not a legal move"),
        ("play", {"path": [4, 4], "move": "a1"}, 422, "not legal"),
        ("play", {"path": [10**30], "move": "a1"}, 422, "not a move"),
        ("play", {"path": WON, "move": "c3"}, 422, "game is over"),
        ("play", {"path": [True], "move": "a1"}, 400, "path.0"),
        ("play", {"path": []}, 400, "move"),
        ("play", ["a1"], 400, "The request"),
        ("think", think(path=WON), 422, "game is over"),
        ("think", think(sims=101), 422, "from 0 to 100"),
        ("think", think(sims=-1), 422, "from 0 to 100"),
        ("think", think(sims="8"), 400, "sims"),
        ("think", think(player="rollout:200"), 422, "no player"),
        ("think", think(sims=None, level=11), 422, "from 1 to 10"),
        ("think", think(level=3), 422, "either"),
        ("think", think(move_seconds=0), 422, "above 0"),
        ("save", {"path": [4], "format": "sgf"}, 422, "Go"),
        ("save", {"path": [4], "winner": 2}, 422, "winner must be"),
        ("review", {"path": [4, 4], "player": "champion"}, 422, "not legal"),
        ("load", {"data": "a"}, 400, "data"),
        ("load", {"name": "a.png", "data": "iVBORw0KGgo="}, 422, "a.png, line 1"),
        ("nothing", {}, 404, "not found"),
    ],
)
def test_a_bad_request_gets_a_reason_and_the_game_goes_on(client, route, body, status, reason):
    reply = client.post(f"/api/{route}", json=body)
    assert reply.status_code == status and reason in reply.json["error"]
    cells = client.post("/api/play", json={"path": [4], "move": "A1"}).json["cells"]
    assert "".join(cells) == "O...X...."


@pytest.mark.parametrize(
    ("data", "kind", "status"),
    [
        (b"{", "application/json", 400),
        (b"\xff", "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b" " * (MAX_REQUEST_BYTES + 1), "application/json", 413),
        (b"{}", "text/plain", 415),
    ],
    ids=["cut", "binary", "deep", "large", "form"],
)
def test_a_malformed_body_gets_a_reason(client, data, kind, status):
    reply = client.post("/api/start", data=data, content_type=kind)
    assert reply.status_code == status and reply.json["error"]


def test_no_file_is_opened_but_those_named_and_the_page_s_own(client, tiny_run):
    assert client.post("/api/think", json=think(player=str(tiny_run.best))).status_code == 422
    assert client.get("/page/../web.py").status_code == 404


@pytest.mark.parametrize(
    ("bound", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "127.0.0.1:80"}, 200),
        ("127.0.0.1", {"Host": "[::1]:8765"}, 200),
        ("127.0.0.1", {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ("127.0.0.1", {"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ("127.0.0.1", {"Origin": "null"}, 403),
        ("127.0.0.1", {"Host": "localhost.other.test"}, 403),
        ("127.0.0.1", {"Host": "other.test", "Origin": "http://other.test"}, 403),
        ("127.0.0.1", {"Host": "192.0.2.1"}, 403),
        ("0.0.0.0", {"Host": "192.0.2.1"}, 200),
        ("0.0.0.0", {"Host": "other.test"}, 403),
    ],
)
def test_host_and_origin_are_checked(api, bound, headers, status):
    client = create_app(api, bound).test_client()  # which opens no socket
    assert client.post("/api/start", json={}, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("allowed", "origin", "is_let_in"),
    [
        ("http://localhost:3000/my/page.html", "http://localhost:3000", True),
        ("HTTPS://Games.Test:443", "https://games.test", True),
        ("http://localhost:3000", "http://localhost:3001", False),
        ("https://games.test", "http://games.test", False),
        ("http://localhost:3000", "null", False),
    ],
)
def test_an_allowed_origin_may_call_and_no_other(api, allowed, origin, is_let_in):
    client = create_app(api, "127.0.0.1", [origin_of(allowed)]).test_client()
    for send in (client.options, client.post):
        reply = send("/api/start", json={}, headers={"Origin": origin})
        expected = (200, origin) if is_let_in else (403, None)
        assert (reply.status_code, reply.access_control_allow_origin) == expected


@pytest.mark.parametrize("origin", ["*", "null", "localhost:3000", "file:///page.html"])
def test_an_origin_that_is_no_address_is_bad_input(cli, origin):
    outcome = cli("serve", "random", "--game", "tictactoe", "--allow-origin", origin)
    assert outcome.status == 2 and "http://localhost:3000" in outcome.err


def test_files_have_their_types_whatever_the_system_says(client, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *args, **kw: ("text/plain", None))
    types = {"/": "text/html", "/page/play.js": "text/javascript", "/page/play.css": "text/css"}
    for path, kind in types.items():
        with client.get(path) as reply:
            assert (reply.status_code, reply.mimetype) == (200, kind)


def test_a_rollout_player_s_win_chance_is_steady():
    """The first seat wins 56% of random games of Connect Four."""
    rules = games.load("connect4")
    api = Api(rules, {"r": lambda: rollout_player(rules, 50)}, sims=0, max_sims=0, seed=0)
    outlooks = [api.think([], "r")["outlook"] for _ in range(20)]
    assert all(
        0.35 < first < 0.8 and first + second == pytest.approx(1) for first, second in outlooks
    )


def test_it_binds_to_loopback_by_default(api):
    with open_server(api, Arguments(players=[]).host, 0) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"


def test_a_port_that_is_taken_is_bad_input(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "random", "--game", "tictactoe", "--port", taken.getsockname()[1])
    assert outcome.status == 2 and "--port 0" in outcome.err


def test_chance_that_can_only_be_sampled_is_rolled_by_the_server():
    rules = SampledGamble(heads=0.5)
    api = Api(rules, {"random": lambda: random_player(rules)}, sims=0, max_sims=0, seed=0)
    endings = {api.play([], "1")["ending"] for _ in range(20)}
    assert endings == {"Player 1 wins.", "Player 2 wins."}
