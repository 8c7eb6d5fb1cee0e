"""Both pages in a real Chromium. Any console error, dialog or outside request fails a test."""

import os
import re
import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from toys import Table as Toy

import games
from arena.play.api import Api
from arena.play.web import address, open_server
from arena.players import rollout_player
from coach import Coach, Config, Run
from coach.report.closing import close
from coach.report.page import write_report
from games.native import NativeRules
from games.watchdog import Stop

SCRIPT = "<script>alert(1)</script>"
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("The browser tests need chromium on PATH: apt install chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a tab. Its `problems` must be empty when the test ends."""
    context, tabs = browser.new_context(), []
    context.set_default_timeout(120_000)  # a busy machine is no failure

    def open_tab(url):
        tabs.append(tab := context.new_page())
        tab.problems = problems = []
        tab.on("console", lambda said: said.type == "error" and problems.append(said.text))
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        tab.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
        tab.goto(url)
        tab.wait_for_selector("body[aria-busy=false], body[data-drawn]")
        return tab

    yield open_tab
    context.close()
    assert [tab.problems for tab in tabs] == [[]] * len(tabs)


@pytest.fixture
def serve():
    """Starts a server of the game on a free port, and returns its address."""
    with ExitStack() as stack:

        def start(game, names=("rollout:50",)):
            rules = games.load(game)
            players = {name: lambda: rollout_player(rules, 50) for name in names}
            api = Api(rules, players, sims=50, max_sims=50, seed=0)
            server = stack.enter_context(open_server(api, "127.0.0.1", 0))
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            return address(server)

        yield start


@pytest.fixture
def briefly(monkeypatch):
    """Runs close with a few games and no time limit, so that nothing hangs on speed."""
    monkeypatch.setattr("coach.report.closing.closing_seconds", lambda seconds: 1e6)
    monkeypatch.setattr("coach.budget.closing_seconds", lambda seconds: 1e6)
    monkeypatch.setattr("coach.report.measuring.HEADLINE_GAMES", 2)
    monkeypatch.setattr("coach.report.measuring.MOST_GAMES", 2)


def settle(tab):
    tab.wait_for_selector("body[aria-busy=false]")


def click(tab, *selectors):
    for selector in selectors:
        tab.locator(selector).first.click()
        settle(tab)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
        settle(tab)


def take_every_seat(tab):
    tab.select_option("#seat", "all")
    settle(tab)
    tab.locator("h1").click()


def moves(tab):
    return tab.locator("#history button:not(.branch)").all_text_contents()


def marks(tab):
    looks = tab.locator("#board .piece").evaluate_all("all => all.map(piece => piece.className)")
    return "".join("X" if "seat-0" in look else "O" if "seat-1" in look else "." for look in looks)


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_game_of_connect_four_by_clicking(visit, serve):
    tab, rules = visit(serve("connect4")), games.load("connect4")
    tab.select_option("#seat", "1")
    settle(tab)
    while tab.locator("#board button").count():
        click(tab, "#board button")
    end = rules.after(moves(tab))
    assert end.over and marks(tab) == "".join(rules.symbols(end))
    expect(tab.locator("#status")).to_contain_text(f"Player {end.results.argmax() + 1} wins.")
    points = tab.locator("#outlook polyline").first.get_attribute("points").split()
    assert len(points) == end.ply + 1


def test_a_whole_dice_game_by_clicking_on_a_narrow_screen(visit, serve):
    tab, rules = visit(serve("pig")), games.load("pig")
    tab.set_viewport_size({"width": 340, "height": 700})
    take_every_seat(tab)
    while tab.locator("#extras button").count():
        pot = int(re.search(r"this turn: (\d+)", tab.inner_text("#board"))[1])
        rolls = pot < 25 and "Player 1" in tab.inner_text("#seats .moving")
        click(tab, "#extras button" if rolls else "#extras button:has-text('hold')")
    end = rules.after(name for step in moves(tab) for name in step.split(" → "))
    assert end.over and tab.inner_text("#board pre") == rules.draw(end)
    expect(tab.locator("#status")).to_contain_text("Player 1 wins.")
    assert fits(tab)


def test_keyboard_views_and_branches(visit, serve):
    tab = visit(serve("tictactoe"))
    take_every_seat(tab)
    press(tab, "ArrowRight", "ArrowRight", "ArrowDown", "Enter")
    assert marks(tab) == "....X...."
    press(tab, "/", "A", "1", "Enter", "c", "3", "Enter", "Shift+Tab", "[", "[")
    assert (marks(tab), moves(tab)) == ("....X....", ["b2", "a1", "c3"])
    click(tab, "[aria-label='Play b1']")
    assert moves(tab) == ["b2", "b1"]
    click(tab, "#history .branch")
    press(tab, "]", "h")
    assert marks(tab) == "O...X...X"
    shown = tab.locator("#board .badge").all_text_contents()
    listed = tab.locator("#choices button span:nth-child(3)").all_text_contents()
    assert len(shown) == 6 and sorted(shown) == sorted(listed)
    click(tab, "[value=prior]")
    assert tab.locator("#board .badge").all_text_contents() == ["17%"] * 6


def test_two_tabs_are_two_games_and_an_illegal_move_spoils_neither(visit, serve):
    url = serve("tictactoe")
    first, second = visit(url), visit(url)
    click(first, "[aria-label='Play a1']")
    click(second, "[aria-label='Play c3']")
    first.fill("#typed", "a1")
    press(first, "Enter")
    expect(first.locator("#error")).to_contain_text("a1 is not a legal move")
    assert "422" in first.problems.pop()  # Chromium notes every refusal in its console
    click(first, "#undo", "[aria-label='Play b2']")
    assert [moves(first)[0], moves(second)[0]] == ["b2", "c3"]
    assert [marks(tab).count(".") for tab in (first, second)] == [7, 7]


class Crowded(Toy):
    layout = games.Layout(1, 2, cells=[0, 0, 1])

    def symbols(self, state):
        return [".", "."]


def test_a_cell_with_several_moves_offers_them(visit, serve):
    tab = visit(serve(NativeRules(Crowded(players=1), "crowded")))
    click(tab, "[aria-label='Moves at a1']")
    assert tab.locator("#extras button").all_text_contents() == ["a1", "a1/2"]
    press(tab, "ArrowRight", "Enter")
    assert moves(tab) == ["a1/2"]


class Hostile(Toy):
    layout = games.Layout(1, 3)

    def move_name(self, state, move):
        return f"{SCRIPT}{move}"

    def symbols(self, state):
        return [SCRIPT] * 3

    def draw(self, state):
        return f"drawn {SCRIPT}"


def test_names_stay_text_on_the_playing_page(visit, serve):
    tab = visit(serve(NativeRules(Hostile(), SCRIPT), names=[SCRIPT]))
    take_every_seat(tab)
    click(tab, "#new", "#board button", "[value=visits]")
    for part in ("h1", "#player", "#board .grid", "#board pre", "#choices", "#history", "#status"):
        expect(tab.locator(part)).to_contain_text(SCRIPT)
    assert tab.locator("body script").count() == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such folder")
def test_names_stay_text_in_a_report_of_two_runs(visit, tmp_path, briefly):
    settings = {"selfplay": {"examples": 20}, "gate": {"test": "none"}, "search": {"sims": 2}}
    config = Config.parse(
        {"iterations": 1, "threads": 1, "network": {"backend": "torch"}}, settings
    )
    # The slash in the name makes two folders, and a twin makes the report show both.
    run = Coach(NativeRules(Hostile(), SCRIPT), config, tmp_path / SCRIPT).learn()
    twin = Run(shutil.copytree(run.path, tmp_path / "<b>bold" / "script>"))
    tab = visit(write_report([run, twin], tmp_path / "report.html").as_uri())
    tab.locator(".forward").first.click()
    for part in ("h1", ".run", ".legendtext", ".caption", ".choices", ".grid", ".drawing"):
        expect(tab.locator(part).first).to_contain_text(SCRIPT)
    assert "<b>bold/script>: rating" in tab.locator(".legendtext").all_text_contents()


def test_the_report_opens_offline_with_every_part(visit, tiny_run, tmp_path, briefly):
    run = Run(shutil.copytree(tiny_run.path, tmp_path / "run"))
    close(run, games.load("tictactoe"), None, 1, Stop())
    tab = visit((run.path / "report.html").as_uri())
    drawn = tab.locator("figure:has(.trace) h3").all_text_contents()
    wanted = {"Rating", "Against random", "Policy loss", "Value loss", "Game length"}
    assert set(drawn) >= wanted | {"Results by seat", "Variety and caps", "Where the time went"}
    assert tab.locator(".gates tr").count() == 1 + len(run.metrics())
    for discs in range(1, 4):
        tab.locator(".forward").click()
        assert tab.locator(".sample .disc").count() == discs
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
