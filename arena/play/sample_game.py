"""A game of a player against itself, recorded for people to step through."""

import threading

import numpy as np

from arena.parallel import run_in_order
from arena.play.scenes import Json, describe_game, opinion, scene
from arena.players import SearchPlayer
from mcts.search import Request, Task

MOST_MOVES, SHOWN_MOVES = 300, 8


def sample_game(player: SearchPlayer, stop: threading.Event) -> Json:
    """The scenes of one game, each with the player's opinion, as far as `stop` lets it go."""
    rules = player.rules
    sample: Json = {}
    scenes: list[Json] = []

    def game(number: int) -> Task[None]:
        sample.update(game=describe_game(rules), scenes=scenes)
        dice, rng, search = np.random.default_rng(0), np.random.default_rng(1), player.search()
        before, position = None, rules.roll(rules.start(), dice)
        while not position.over and len(scenes) < MOST_MOVES:
            analysis = yield search, Request(position, player.sims, rng)
            scenes.append(
                _brief(scene(rules, position, before), opinion(rules, position, analysis))
            )
            before, position = position, rules.roll(rules.play(position, analysis.best), dice)
        scenes.append(scene(rules, position, before))

    run_in_order(1, lambda: game, threads=1, size=1, stop=stop)
    return sample if scenes else {}


def _brief(shown: Json, view: Json) -> Json:
    """Only the likeliest moves, since a game may have hundreds in every position."""
    moves = sorted(view["moves"], key=lambda move: (-move["visits"], -move["prior"]))[:SHOWN_MOVES]
    names = {move["name"] for move in moves}
    kept = [move for move in shown["moves"] if move["name"] in names]
    return shown | {"moves": kept, "opinion": view | {"moves": moves}}
