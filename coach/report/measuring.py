"""The matches and the sample game behind a run's report, within a time limit."""

import time
from typing import Any

from arena.play.sample_game import sample_game
from arena.players import SearchPlayer
from arena.tournament import Entrant, MatchScheduler, Pairing, Tournament
from coach.report.lineage import RANDOM, YARDSTICK, Lineage, bare_check, curves, headline
from coach.report.sidefiles import SAMPLE, write_side_file
from coach.run import Run
from games.watchdog import Stop

HEADLINE_GAMES, MOST_GAMES = 40, 400


def measure(run: Run, tournament: Tournament, stop: Stop) -> None:
    """Use the time until `stop.at`, on what matters most first. All results are kept."""
    lineage = Lineage(run)
    if stop.is_set() or len(lineage.entrants) < 2:
        return
    try:
        (_episodes if tournament.rules.costly_steps else _matches)(run, lineage, tournament, stop)
    finally:
        tournament.store.save()


def _matches(run: Run, lineage: Lineage, tournament: Tournament, stop: Stop) -> None:
    seconds, game_seconds = stop.at - time.monotonic(), _game_seconds(run.metrics())
    pacer = MatchScheduler(tournament, game_seconds)
    # Each checkpoint should be worth some 60 games, or its interval says nothing.
    spread = lineage.spread(int(min(max(seconds / game_seconds / 60, 4), 12)))

    def within(share: float) -> Stop:
        return Stop(stop, time.monotonic() + share * seconds)

    for pairing in headline(spread):
        pacer.fill([pairing], HEADLINE_GAMES, 0.2 * seconds, within(0.4))
    pacer.fill(bare_check(spread), 2 * HEADLINE_GAMES, 0.05 * seconds, within(0.2))
    _keep_sample(run, tournament, spread[-1], within(0.1))
    if tournament.games((spread[-1], YARDSTICK)):  # or the yardstick is too slow for this game
        pacer.fill([(spread[-1].bare, YARDSTICK)], HEADLINE_GAMES, 0.05 * seconds, within(0.1))
    pairings = curves(spread, [YARDSTICK, RANDOM])
    for games in (HEADLINE_GAMES // 2, HEADLINE_GAMES, MOST_GAMES):
        pacer.fill(pairings, games, stop.at - time.monotonic(), stop)


def _episodes(run: Run, lineage: Lineage, tournament: Tournament, stop: Stop) -> None:
    """A batch of long episodes takes little longer than one, so each match is played whole."""
    spread = lineage.spread(6)
    untrained, champion = spread[0], spread[-1]

    def play(*pairings: Pairing) -> None:
        for pairing in pairings:
            if (lacking := HEADLINE_GAMES - tournament.games(pairing)) > 0 and not stop.is_set():
                tournament.play(pairing, lacking, stop)

    play((champion.bare, untrained.bare), (champion, untrained))
    _keep_sample(run, tournament, champion, Stop(stop, time.monotonic() + 0.3))
    play(*curves(spread, [RANDOM]))


def _game_seconds(metrics: list[dict[str, Any]]) -> float:
    """A first guess at a game's cost, from the gate's games or else from self-play's."""
    recent = metrics[-5:]
    if gated := sum(line["gate"]["games"] for line in recent):
        return float(max(1.5 * sum(line["seconds"]["gate"] for line in recent) / gated, 1e-3))
    seconds = sum(line["seconds"]["selfplay"] + line["seconds"]["training"] for line in recent)
    games = sum(line["games"]["count"] for line in recent if line["games"])
    return float(max(1.5 * seconds / max(games, 1), 1e-3))


def _keep_sample(run: Run, tournament: Tournament, champion: Entrant, stop: Stop) -> None:
    if stop.is_set():
        return
    player = tournament.player(champion)
    if isinstance(player, SearchPlayer) and (sample := sample_game(player, stop)):
        write_side_file(run, SAMPLE, {"checkpoint": champion.name, **sample})
