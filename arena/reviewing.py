"""A played game as a search sees it: the win chance move by move, and the worst mistakes.

A search values the move that it likes well, and the others from a few visits each. So where the
move played is not the search's own, both get a search of the position after them, and the loss is
the difference. Where dice follow, that is the mean over several rolls, so luck is no mistake.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from arena.analysis import line_names, searcher
from arena.gamefile import SavedGame
from arena.levels import stake
from arena.outcomes import outlook
from arena.players import LINE_LENGTH, Player, SearchPlayer, tasks_at_once
from arena.workers import TaskMaker, Workers, run_in_order
from games import CHANCE, InputError, Position
from mcts.search import Analysis, Analyst, Task

ROLLS = 12
ROLL_SHARE = 1 / 4  # of a search's simulations, for each roll
LEAST_MISTAKE = 0.05  # of the `stake`
MOST_MISTAKES = 5


@dataclass(frozen=True)
class ReviewedMove:
    """An outlook is each seat's win chance or, in a scored game, its expected final score."""

    number: int  # from 1, counting only the players' moves
    seat: int
    move: str
    outlook: list[float]  # after the move and its dice
    best: str
    line: list[str]  # the moves expected from the best one on
    loss: float  # of the mover's outlook, beside the best move's


@dataclass(frozen=True)
class Review:
    start: list[float]  # the outlook before the first move
    moves: list[ReviewedMove]
    mistakes: list[ReviewedMove]  # the worst few, the worst first


def review(
    player: Player,
    game: SavedGame | Position,
    seed: int = 0,
    threads: int = 1,
    progress: Callable[[int], object] = lambda positions: None,
) -> Review:
    """Review a saved game, or the game that led to a position."""
    engine, rules = searcher(player), player.rules
    if not rules.copyable:
        raise InputError(f"{rules.name} cannot be copied, so no other move can be tried in it.")
    end = game.end if isinstance(game, SavedGame) else game
    if end.mover == CHANCE:
        rules.require_decision(end)
    played = {before: after.last_move for before, after in pairwise(end.path())}
    stops = [position for position in end.path() if position.mover != CHANCE]

    def prepare() -> TaskMaker[tuple[Analysis | None, float]]:
        search = engine.search()
        return lambda n: _judge(engine, search, stops[n], played.get(stops[n]), [seed, n])

    judged = []
    with Workers.threads(threads) as workers:
        for each in run_in_order(workers, prepare, len(stops), tasks_at_once([engine])):
            judged.append(each)
            progress(1)

    outlooks = [outlook(rules, stop, view) for stop, (view, _) in zip(stops, judged, strict=True)]
    unit = 1.0 if rules.scored else stake(rules)
    moves = []
    for index, position in enumerate(stops[:-1]):
        view, loss = judged[index]
        assert view is not None
        moves.append(
            ReviewedMove(
                number=index + 1,
                seat=position.mover,
                move=rules.move_name(position, played[position]),
                outlook=outlooks[index + 1],
                best=rules.move_name(position, view.best),
                line=line_names(rules, position, view),
                loss=round(loss / unit, 4),
            )
        )
    chosen = moves[game.random_moves :] if isinstance(game, SavedGame) else moves
    mistakes = [move for move in chosen if move.loss * unit >= LEAST_MISTAKE * stake(rules)]
    mistakes.sort(key=lambda move: -move.loss)
    return Review(outlooks[0], moves, mistakes[:MOST_MISTAKES])


def _judge(
    engine: SearchPlayer, search: Analyst, position: Position, played: int | None, seed: list[int]
) -> Task[tuple[Analysis | None, float]]:
    """The search's view of a position, and the value that the move played there gave away."""
    if position.over:
        return None, 0.0
    rng = np.random.default_rng(seed)
    view = yield search, engine.request(position, rng)._replace(line_length=LINE_LENGTH)
    if played is None or played == view.best:
        return view, 0.0
    if engine.is_fair:  # by what the mover knew. Trying moves out would judge with hindsight
        return view, max(
            0.0, float(view.policy @ view.values - view.values[view.moves == played][0])
        )
    best_results = yield from expected_results(engine, search, position, view.best, seed)
    if view.proven:
        best_results = position.results + view.value
    played_results = yield from expected_results(engine, search, position, played, seed)
    return view, max(0.0, float((best_results - played_results)[position.mover]))


def expected_results(
    engine: SearchPlayer, search: Analyst, position: Position, move: int, seed: list[int]
) -> Task[NDArray[np.float64]]:
    """(players,) the final results after a move. The same seed gives any move the same dice."""
    rules = engine.rules
    after = rules.play(position, move)
    count = ROLLS if after.mover == CHANCE else 1
    sims = engine.sims if count == 1 else math.ceil(engine.sims * ROLL_SHARE)
    results = []
    for roll, quantile in enumerate((np.arange(count) + 0.5) / count):
        rng = np.random.default_rng([*seed, roll])
        rolled = after
        if len(after.chances):  # the first outcome is spread evenly, and is exact for a die
            totals = after.chances.cumsum()
            rolled = rules.play(after, after.moves[totals.searchsorted(quantile * totals[-1])])
        rolled = rules.roll(rolled, rng)
        request = engine.request(rolled, rng)._replace(sims=sims)
        value = 0.0 if rolled.over else (yield search, request).value
        results.append(rolled.results + value)
    return np.asarray(np.mean(results, axis=0))
