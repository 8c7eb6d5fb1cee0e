"""Matches for any number of players, with each opening played from every seat."""

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.elo import MatchResult, Round
from arena.loading import GameLike, PlayerLike, load_player
from arena.parallel import pool_size, run_in_order
from arena.players import Chooser, Player
from games import InputError, Position, Rules, load
from games.sampling import sample
from games.watchdog import usable_cores
from mcts.search import Task

TRIES = 200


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


@lru_cache(maxsize=8)
def default_plies(rules: Rules) -> int:
    """The fewest random moves that leave 90 of 100 games distinct, within a third of a game."""
    if sample(rules).has_dice:
        return 0  # the dice see to it
    rng, most = np.random.default_rng(0), int(sample(rules).length / 3)
    positions = [rules.roll(rules.start(), rng) for _ in range(100)]
    for plies in range(most):
        if len({rules.key(position) for position in positions}) >= 90:
            return plies
        positions = [rules.play_randomly(position, rng, 1) for position in positions]
    return most


def openings(rules: Rules, plies: int | None, rng: np.random.Generator) -> Iterator[Position]:
    """Unfinished positions without end, none repeated until new ones are hard to find."""
    plies = default_plies(rules) if plies is None else plies
    if plies and not rules.copyable:
        raise InputError(f"{rules.name} cannot be copied, so players cannot share an opening.")
    seen: set[Hashable] = set()
    while plies == 0:
        yield rules.start()
    while True:
        for _ in range(TRIES):
            position = rules.play_randomly(rules.start(), rng, plies)
            if not position.over and rules.key(position) not in seen:
                seen.add(rules.key(position))
                yield position
                break
        else:
            if not seen:
                raise InputError(f"{rules.name} is over within {plies} opening moves. Use fewer.")
            seen.clear()
