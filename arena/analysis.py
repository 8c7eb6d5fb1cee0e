"""A player's view of positions."""

from collections.abc import Callable, Sequence

import numpy as np

from arena.faults import Resignation
from arena.players import Player, SearchPlayer, tasks_at_once
from arena.workers import TaskMaker, Workers, run_in_order
from games import InputError, Position, Rules
from mcts.search import Analysis


def analyse(player: Player, position: Position, seed: int = 0) -> Analysis:
    """Search one position. Its `best` is the best move found, whatever the player's level."""
    return searcher(player).think(position, np.random.default_rng([seed, 0]))


def choose_move(player: Player, position: Position, seed: int = 0) -> int:
    """The move that the player makes, as a number for `rules.play` and `rules.move_name`."""
    if not isinstance(player, SearchPlayer) or len(position.moves) == 1:
        return choose_moves(player, [position], seed)[0]
    rng = np.random.default_rng([seed, 0])
    return player.pick(position, player.think(position, rng), rng)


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
        for move in run_in_order(workers, prepare, len(positions), tasks_at_once([player])):
            if move is None:
                raise Resignation(f"{player.name} resigns.")
            moves.append(move)
            progress(1)
    return moves


def searcher(player: Player) -> SearchPlayer:
    if not isinstance(player, SearchPlayer):
        raise InputError(f"{player.name} does not search. Name a checkpoint or rollout:N.")
    return player


def ranked(analysis: Analysis) -> list[int]:
    """The indices of the moves: the best first, and the others by their visits and their priors."""
    is_best = analysis.moves == analysis.best
    return [int(index) for index in np.lexsort((-analysis.priors, -analysis.visits, ~is_best))]


def line_names(rules: Rules, position: Position, analysis: Analysis) -> list[str]:
    """The expected line, as far as the rules bear it out: a learned model may imagine any move."""
    names = []
    for move in analysis.line if rules.copyable else analysis.line[:1]:
        if position.mover < 0 or move not in position.moves:
            break
        names.append(rules.move_name(position, move))
        position = rules.play(position, move) if rules.copyable else position
    return names
