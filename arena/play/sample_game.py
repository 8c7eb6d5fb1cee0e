"""A game of a player against itself, recorded for people to step through."""

import threading

import numpy as np

from arena.play.scenes import Json, describe_game, opinion, scene
from arena.players import SearchPlayer, play_game
from arena.workers import Workers, run_in_order
from games import Position, Rules
from games.watchdog import supervised
from mcts.search import Analysis, Request, Task

MOST_MOVES, SHOWN_MOVES = 300, 8


def sample_game(player: SearchPlayer, stop: threading.Event) -> Json:
    """The scenes of one game, each with the player's opinion, as far as `stop` lets it go."""
    rules = player.rules
    decisions: list[tuple[Position, Analysis]] = []

    def game(number: int) -> Task[Position]:
        search = player.search()

        def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
            if len(decisions) == MOST_MOVES or stop.is_set():
                return None
            analysis = yield search, Request(position, player.sims, rng)
            decisions.append((position, analysis))
            return analysis.best

        dice, rng = np.random.default_rng(0), np.random.default_rng(1)
        return (yield from play_game(rules, rules.start(), [choose] * rules.players, dice, rng))

    with Workers.threads(1) as workers:
        [end] = run_in_order(workers, lambda: game, count=1, at_once=1)
    return supervised(lambda: _described(rules, decisions, end)) if decisions else {}


def _described(rules: Rules, decisions: list[tuple[Position, Analysis]], end: Position) -> Json:
    scenes = []
    before = None
    for position, analysis in decisions:
        scenes.append(_brief(scene(rules, position, before), opinion(rules, position, analysis)))
        before = position
    return {"game": describe_game(rules), "scenes": [*scenes, scene(rules, end, before)]}


def _brief(shown: Json, view: Json) -> Json:
    """Only the likeliest moves, since a game may have hundreds in every position."""
    moves = sorted(view["moves"], key=lambda move: (-move["visits"], -move["prior"]))[:SHOWN_MOVES]
    names = {move["name"] for move in moves}
    kept = [move for move in shown["moves"] if move["name"] in names]
    return shown | {"moves": kept, "opinion": view | {"moves": moves}}
