"""The end of a run: measure its champion, in terms that mean the same in every run, and report."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from arena.results import ResultStore
from arena.tournament import Tournament
from coach.records import Gain, Strength
from coach.report.gains import champions_gains, exploiters_gain
from coach.report.lineage import RANDOM, TELLING_GAMES, Lineage, yardstick_for
from coach.report.measuring import measure
from coach.report.page import write_report
from coach.report.sidefiles import CLOSING, write_side_file
from coach.run import Run
from games import InputError, Rules
from games.watchdog import Stop

log = logging.getLogger("zerocoach")

DRAWING_SECONDS = 0.5  # with room for a last step of search, or a network that is being loaded


def closing_seconds(run_seconds: float) -> float:
    """How much of a budget, which may be infinite, is kept back for `close`."""
    return min(0.035 * run_seconds, 0.03 * run_seconds + 0.9, 60.0)


def close(
    run: Run, rules: Rules, net: str | None, threads: int, stop: Stop
) -> Sequence[Strength | Gain]:
    """Measure until shortly before `stop.at`, and write the report whatever time is left."""
    began, metrics = time.monotonic(), run.metrics()
    allowed = 1 + closing_seconds(metrics[-1]["elapsed"] if metrics else 0)
    try:
        tournament = Tournament(rules, run.ratings_file, net=net, threads=threads)
        measure(run, tournament, Stop(stop, min(stop.at, began + allowed) - DRAWING_SECONDS))
        seconds = {"measuring": time.monotonic() - began}
        write_side_file(run, CLOSING, seconds)
        write_report([run])
        write_side_file(run, CLOSING, seconds | {"total": time.monotonic() - began})
    except InputError as error:  # the training is safe, and should not end as a failure
        log.warning("There is no new report. %s", error)
        return []
    lineage = Lineage(run)
    if lineage.searches:
        return _strength(lineage, tournament.store)
    exploiter = exploiters_gain(run, lineage)
    return champions_gains(lineage, tournament.store) + ([exploiter] if exploiter else [])


def _strength(lineage: Lineage, store: ResultStore) -> list[Strength]:
    """The three most telling matches that were played. A slow game may have only the cheap ones."""
    if not lineage.has_trained:
        return []
    anchor, champion = lineage.anchor, lineage.champion
    yardstick, bare_yardstick = yardstick_for(champion, store), yardstick_for(champion.bare, store)
    matches = [
        (lineage.anchor_name, champion, anchor),
        (yardstick.name, champion, yardstick),
        (bare_yardstick.name, champion.bare, bare_yardstick),
        (lineage.anchor_name, champion.bare, anchor.bare),
        (RANDOM.name, champion.bare, RANDOM),
        (RANDOM.name, champion, RANDOM),
    ]
    played = [
        Strength(name, player.sims, replace(standing, name="champion"))
        for name, player, opponent in matches
        if (standing := store.standing(player.key, opponent.key))
    ]
    telling = [match for match in played if match.standing.games >= TELLING_GAMES]
    return sorted(telling or played, key=_is_lost_to_random, reverse=True)[:3]


def _is_lost_to_random(match: Strength) -> bool:
    return match.opponent == RANDOM.name and match.standing.elo_high < 0
