"""A player's view of positions."""

from collections.abc import Callable, Sequence

import numpy as np

from arena.parallel import pool_size, run_in_order
from arena.players import Player, SearchPlayer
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

    return run_in_order(1, lambda: task, threads=1, size=1)[0]


def choose_move(player: Player, position: Position, seed: int = 0) -> int:
    """The move that the player makes, as a number for `rules.play` and `rules.move_name`."""
    return choose_moves(player, [position], seed)[0]


def at_strength(player: SearchPlayer, sims: int) -> SearchPlayer:
    """The same player with another number of simulations."""
    return SearchPlayer(player.name, player.rules, player.evaluator, player.settings, sims)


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

    def worker() -> Callable[[int], Task[int]]:
        chooser = player.chooser()
        return lambda number: chooser(positions[number], np.random.default_rng([seed, number]))

    def tell(move: int) -> None:
        progress(1)

    threads = 1 if player.interactive else threads
    return run_in_order(len(positions), worker, threads, pool_size(player.sims), enough=tell)
