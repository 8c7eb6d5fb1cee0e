"""The end of a run: how strong its champion is, in terms that mean the same in every run."""

import math
import time

from arena.loading import load_player
from arena.match import play_rounds
from arena.scores import Standing
from coach.records import Strength
from coach.run import Run
from games import Rules
from games.watchdog import Stop

SIMS, GAMES = 100, 40


def closing_seconds(run_seconds: float) -> float:
    """How much of a budget, which may be infinite, is kept back for `close`."""
    return min(0.025 * run_seconds, 10.0)


def close(run: Run, rules: Rules, net: str | None, threads: int, stop: Stop) -> list[Strength]:
    """Short matches against fixed opponents, which share the time until `stop.at`."""
    if stop.is_set() or len(run.checkpoints) < 2:
        return []
    champion = load_player(rules, run.best, sims=SIMS, net=net)
    opponents = {"the untrained network": str(run.checkpoints[0]), "rollout:200": "rollout:200"}
    measured = []
    for index, (name, spec) in enumerate(opponents.items()):
        opponent = load_player(rules, spec, sims=SIMS, net=net)
        players = [champion] + [opponent] * max(1, rules.players - 1)
        now = time.monotonic()
        share = Stop(stop, now + (stop.at - now) / (len(opponents) - index))
        count = math.ceil(GAMES / len(players))
        rounds = play_rounds(
            rules, players, count, seed=[index], threads=threads, at_once=6, stop=share
        )
        if rounds:
            measured.append(Strength(name, SIMS, Standing.of("champion", 0, rounds)))
    return measured
