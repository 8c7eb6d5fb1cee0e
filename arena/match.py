"""Matches for any number of players, with each opening played from every seat."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.loading import GameLike, PlayerLike, load_player
from arena.openings import openings
from arena.parallel import pool_size, run_in_order
from arena.players import Chooser, Player
from arena.scores import MatchResult, Round
from games import InputError, Position, Rules, load
from games.watchdog import usable_cores
from mcts.pool import Task


class Ending(NamedTuple):
    results: NDArray[np.float64]  # by seat
    game: int  # a hash of the seating and the moves
    steps: int


def pit(
    game: GameLike,
    players: Sequence[PlayerLike],
    games: int = 100,
    *,
    sims: int | None = None,
    opening_plies: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    net: str | None = None,
    progress: Callable[[int], object] = lambda games: None,
) -> MatchResult:
    """Play a match of at least `games` games. `progress` is told of each few that finish."""
    least = {"games": (games, 1), "opening_plies": (opening_plies, 0), "seed": (seed, 0)}
    for name, (value, lowest) in (least | {"threads": (threads, 1)}).items():
        if value is not None and value < lowest:
            raise InputError(f"{name} must be at least {lowest}, not {value}.")
    rules = load(game)
    if len(players) < 2 or rules.players not in (1, len(players)):
        wanted = rules.players if rules.players > 1 else "at least 2"
        raise InputError(
            f"A match of {rules.name} takes {wanted} players, not {len(players)}. "
            "A player may be named more than once."
        )
    seated = [load_player(rules, player, sims=sims, net=net) for player in players]

    def tell(played: Round) -> None:
        progress(len(played.games))

    rounds = play_rounds(
        rules,
        seated,
        math.ceil(games / len(seated)),
        seed=[seed],
        opening_plies=opening_plies,
        threads=threads or usable_cores(),
        enough=tell,
    )
    return MatchResult.of([player.name for player in seated], rounds)


def play_rounds(
    rules: Rules,
    players: Sequence[Player],
    count: int,
    *,
    seed: Sequence[int],
    threads: int,
    opening_plies: int | None = None,
    at_once: int = 128,
    stop: threading.Event | None = None,
    enough: Callable[[Round], object] = lambda played: False,
) -> list[Round]:
    """Play `count` rounds, or fewer if `stop` is set or `enough` says so."""
    fresh = openings(rules, opening_plies, np.random.default_rng([*seed, 0]))
    starts: list[Position] = []
    lock = threading.Lock()

    def worker() -> Callable[[int], Task[Ending]]:
        choosers = {player: player.chooser() for player in set(players)}

        def game(number: int) -> Task[Ending]:
            index, turn = divmod(number, len(players))
            with lock:
                while len(starts) <= index:
                    starts.append(next(fresh))
            seats = [
                choosers[players[(seat + turn) % len(players)]] for seat in range(rules.players)
            ]
            dice = np.random.default_rng([*seed, 1, index])  # the same for a whole round
            rng = np.random.default_rng([*seed, 2, number])
            end = yield from play_game(rules, starts[index], seats, dice, rng)
            for player in choosers:
                player.see_ending(end)
            path = end.path()
            steps = sum(position.mover >= 0 for position in path[starts[index].ply :])
            return Ending(end.results, hash((turn, *(step.last_move for step in path))), steps)

        return game

    rounds: list[Round] = []
    endings: list[Ending] = []

    def note(ending: Ending) -> object:
        endings.append(ending)
        if len(endings) < len(players):
            return False
        by_player = np.array([np.roll(each.results, turn) for turn, each in enumerate(endings)])
        games, steps = [each.game for each in endings], sum(each.steps for each in endings)
        rounds.append(Round(by_player.T if rules.players == 1 else by_player, games, steps))
        endings.clear()
        return enough(rounds[-1])

    if any(player.interactive for player in players):
        threads = at_once = 1
    size = pool_size(max(player.sims for player in players), at_once)
    run_in_order(count * len(players), worker, threads, size, stop, note)
    return rounds


def play_game(
    rules: Rules,
    position: Position,
    seats: Sequence[Chooser],
    dice: np.random.Generator,
    rng: np.random.Generator,
) -> Task[Position]:
    """Play on to the end. The players draw from `rng`, so they can never see the dice."""
    while not (position := rules.roll(position, dice)).over:
        move = yield from seats[position.mover](position, rng)
        position = rules.play(position, move)
    return position
