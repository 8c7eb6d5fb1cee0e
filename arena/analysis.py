"""A player's view of positions."""

from collections.abc import Callable, Sequence

import numpy as np

from arena.players import Player, SearchPlayer
from arena.workers import TaskMaker, Workers, pool_size, run_in_order
from games import InputError, Position
from mcts.search import Analysis, Request, Task


def analyse(player: Player, position: Position, seed: int = 0) -> Analysis:
    """Search one position, as the player would in a match."""
    if not isinstance(player, SearchPlayer):
        raise InputError(f"{player.name} does not search. Analyse a checkpoint or rollout:N.")
    searcher = player

    def task(number: int) -> Task[Analysis]:
        request = Request(position, searcher.sims, np.random.default_rng([seed, number]))
        return (yield searcher.search(), request)

    with Workers.threads(1) as workers:
        return next(run_in_order(workers, lambda: task, count=1, at_once=1))


def choose_move(player: Player, position: Position, seed: int = 0) -> int:
    """The move that the player makes, as a number for `rules.play` and `rules.move_name`."""
    return choose_moves(player, [position], seed)[0]


def choose_moves(
    player: Player,
    positions: Sequence[Position],
    seed: int = 0,
    threads: int = 1,
    progress: Callable[[int], object] = lambda positions: None,
) -> list[int]:
    """The move that the player makes in each position."""
    for position in positions:
        player.rules.require_decision(position)

    def prepare() -> TaskMaker[int | None]:
        chooser = player.chooser()
        return lambda number: chooser(positions[number], np.random.default_rng([seed, number]))

    moves = []
    with Workers.threads(1 if player.interactive else threads) as workers:
        for move in run_in_order(workers, prepare, len(positions), pool_size(player.sims)):
            if move is None:
                raise InputError(f"{player.name} made no move.")
            moves.append(move)
            progress(1)
    return moves
