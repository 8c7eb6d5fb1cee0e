"""The matches and the sample game behind a run's report, within a time limit."""

import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from arena.play.sample_game import sample_game
from arena.players import SearchPlayer
from arena.tournament import UNSEARCHED, Entrant, MatchScheduler, Pairing, Tournament
from coach.report.exploiter import exploit
from coach.report.lineage import (
    RANDOM,
    TELLING_GAMES,
    YARDSTICK,
    YARDSTICKS,
    Lineage,
    bare_check,
    curves,
    is_outgrown,
    progress,
    yardstick_for,
)
from coach.report.sidefiles import EXPLOITER, SAMPLE, read_side_file, write_side_file
from coach.run import Run
from games.sampling import sample
from games.watchdog import Stop, supervised
from nets.checkpoint import Checkpoint

HEADLINE_GAMES, MOST_GAMES = 40, 400
MIXED_GAMES = 2000  # luck is larger there, and games are cheap


def measure(run: Run, tournament: Tournament, stop: Stop) -> None:
    """Use the time until `stop.at`, on what matters most first. All results are kept."""
    lineage = Lineage(run)
    if stop.is_set() or not lineage.has_trained:
        return
    way = _episodes if tournament.rules.costly_steps else _matches
    try:
        (way if lineage.searches else _mixed_play)(run, lineage, tournament, stop)
    finally:
        tournament.store.save()


def _matches(run: Run, lineage: Lineage, tournament: Tournament, stop: Stop) -> None:
    seconds, game_seconds = stop.at - time.monotonic(), _game_seconds(run.metrics())
    scheduler = MatchScheduler(tournament, game_seconds)
    # Each checkpoint should be worth some 60 games, or its interval says nothing.
    spread = lineage.spread(int(min(max(seconds / game_seconds / 60, 4), 12)))
    champion = lineage.champion

    def fill(pairings: Sequence[Pairing], games: int, share: float) -> None:
        """In about this share of the time. A match that runs over is cut off soon after."""
        limit = Stop(stop, time.monotonic() + (share + min(3 * share, 0.2)) * seconds)
        scheduler.fill(pairings, games, share * seconds, limit)

    fill(progress(spread), HEADLINE_GAMES, 0.15)
    fill([(champion, YARDSTICK)], HEADLINE_GAMES, 0.15)
    fill(bare_check(spread), 2 * HEADLINE_GAMES, 0.05)
    fill([(champion, RANDOM)], HEADLINE_GAMES // 2, 0.04)
    _keep_sample(run, tournament, champion, 0.1 * seconds, stop)
    # In a slow game, a yardstick's playouts would take the time of all the curves.
    has_yardstick = tournament.games((champion, YARDSTICK)) > 0
    if has_yardstick:
        fill([(champion.bare, YARDSTICK)], HEADLINE_GAMES, 0.05)
    for player, share in ((champion, 0.2), (champion.bare, 0.05)):
        for easier, harder in pairwise(YARDSTICKS):
            if is_outgrown(tournament.store.standing(player.key, easier.key)):
                fill([(player, harder)], TELLING_GAMES // 2, share / 2)  # to learn what it costs
                fill([(player, harder)], HEADLINE_GAMES, share / 2)
    pairings = curves(spread, [YARDSTICK, RANDOM] if has_yardstick else [RANDOM])
    for games in (HEADLINE_GAMES // 2, HEADLINE_GAMES, MOST_GAMES):
        scheduler.fill(pairings, games, stop.at - time.monotonic(), stop)
        if has_yardstick:  # the earlier checkpoints meet the champion's, for a curve that rises
            hardest = yardstick_for(champion, tournament.store)
            pairings = list(dict.fromkeys([*pairings, *((each, hardest) for each in spread[::-1])]))


def _episodes(run: Run, lineage: Lineage, tournament: Tournament, stop: Stop) -> None:
    """A batch of long episodes takes little longer than one, so each match is played whole."""
    spread = lineage.spread(6)
    # First, since the matches may take all the time that there is.
    _keep_sample(run, tournament, lineage.champion, 0.1 * (stop.at - time.monotonic()), stop)
    bare = [each.bare for each in spread]
    for pairing in [*progress(bare), *progress(spread), *curves(spread, [RANDOM])]:
        if (lacking := HEADLINE_GAMES - tournament.games(pairing)) > 0 and not stop.is_set():
            tournament.play(pairing, lacking, stop)


def _mixed_play(run: Run, lineage: Lineage, tournament: Tournament, stop: Stop) -> None:
    """Any yardstick would see the secrets, so most of the time goes to an exploiter."""
    rules, seconds, champion = tournament.rules, stop.at - time.monotonic(), lineage.champion
    scheduler = MatchScheduler(tournament, _game_seconds(run.metrics()) / UNSEARCHED)
    spread = lineage.spread(6)
    _keep_sample(run, tournament, champion, 0.05 * seconds, stop)
    scheduler.fill([(champion, RANDOM), *progress(spread)], MIXED_GAMES, 0.15 * seconds, stop)
    earlier = [(each, RANDOM) for each in spread[:-1]]
    scheduler.fill(earlier, MIXED_GAMES, min(0.1 * seconds, stop.at - time.monotonic()), stop)
    if stop.is_set() or rules.players == 1 or sample(rules).cooperative:
        return
    frozen = Checkpoint.load(lineage.paths[-1])
    found = supervised(lambda: exploit(rules, frozen, tournament.net, stop))
    kept = read_side_file(run, EXPLOITER)
    to_match = kept["training_games"] if kept.get("checkpoint") == champion.name else 1
    if found.training_games >= to_match:
        write_side_file(run, EXPLOITER, {"checkpoint": champion.name, **found._asdict()})


def _game_seconds(metrics: list[dict[str, Any]]) -> float:
    """A first guess at a game's cost, from the gate's games or else from self-play's."""
    recent = metrics[-5:]
    if gated := sum(line["gate"]["games"] for line in recent):
        return float(max(1.5 * sum(line["seconds"]["gate"] for line in recent) / gated, 1e-3))
    seconds = sum(line["seconds"]["selfplay"] + line["seconds"]["training"] for line in recent)
    games = sum(line["games"]["count"] for line in recent if line["games"])
    return float(max(1.5 * seconds / max(games, 1), 1e-3))


def _keep_sample(
    run: Run, tournament: Tournament, champion: Entrant, seconds: float, stop: Stop
) -> None:
    if stop.is_set() or not isinstance(player := tournament.player(champion), SearchPlayer):
        return
    game = {"checkpoint": champion.name, **sample_game(player, seconds, stop)}
    kept = read_side_file(run, SAMPLE)
    to_match = len(kept["scenes"]) if kept.get("checkpoint") == champion.name else 1
    scenes = game.get("scenes", [])
    if scenes and (scenes[-1]["ending"] or len(scenes) >= to_match):
        write_side_file(run, SAMPLE, game)
