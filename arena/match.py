"""Matches for any number of players, with each opening played from every seat."""

import math
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.elo import MatchResult, Round
from arena.gamefile import GameFolder, SavedGame
from arena.loading import PlayerLike, load_player
from arena.outcomes import awarded
from arena.players import Player, play_game, tasks_at_once
from arena.workers import TaskMaker, Workers, run_in_order
from games import InputError, Position, Rules, load
from games.loading import GameLike
from games.sampling import sample
from games.watchdog import usable_cores
from mcts.search import Task
from nets.files import GameInfo

TRIES = 200


class Ending(NamedTuple):
    results: NDArray[np.float64]  # by seat
    moves: tuple[int, ...]  # from the start, with those of chance
    steps: int  # the players' moves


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
    level: int | None = None,
    move_seconds: float | None = None,
    save: str | os.PathLike[str] | None = None,
) -> MatchResult:
    """Play a match of at least `games` games. `progress` is told of each few that finish.

    `save` is a folder, to which each game is added as a file.
    """
    for name, value, lowest in [
        ("games", games, 1),
        ("opening_plies", opening_plies, 0),
        ("seed", seed, 0),
        ("threads", threads, 1),
    ]:
        if value is not None and value < lowest:
            raise InputError(f"{name} must be at least {lowest}, not {value}.")
    rules = load(game)
    if len(players) < 2 or rules.players not in (1, len(players)):
        wanted = rules.players if rules.players > 1 else "at least 2"
        raise InputError(
            f"A match of {rules.name} takes {wanted} players, not {len(players)}. "
            "A player may be named more than once."
        )
    load_one = partial(load_player, sims=sims, net=net, level=level, move_seconds=move_seconds)
    seated = [load_one(rules, player) for player in players]
    if rules.hidden_information and sum(player.interactive for player in seated) > 1:
        raise InputError(f"{rules.name} has secrets, so a terminal seats only one person.")
    names = [player.name for player in seated]
    plies = default_plies(rules) if opening_plies is None else opening_plies
    folder = None if save is None else GameFolder(Path(save))
    count = math.ceil(games / len(seated))
    rounds = []
    with Workers.local(rules, threads or usable_cores(), net) as workers:
        for played in play_rounds(rules, seated, count, workers, seed=[seed], opening_plies=plies):
            rounds.append(played)
            if folder is not None:
                _save_round(rules, played, names, plies, folder)
            progress(len(played.games))
    return MatchResult.of(names, rounds)


def _save_round(
    rules: Rules, played: Round, names: list[str], plies: int, folder: GameFolder
) -> None:
    for shift, moves in enumerate(played.moves):
        end = reduce(rules.play, moves, rules.start())
        seated = (names[shift:] + names[:shift])[: rules.players]
        winner = None if end.over else _winner_by_default(rules, end)
        folder.add(SavedGame(rules, end, seated, plies, winner))


def _winner_by_default(rules: Rules, end: Position) -> int:
    if rules.players != 2:
        raise InputError(f"Player {end.mover + 1} made no move {rules.whereabouts(end)}.")
    return 1 - end.mover


def play_rounds(
    rules: Rules,
    players: Sequence[Player],
    count: int,
    workers: Workers,
    *,
    seed: Sequence[int],
    opening_plies: int | None = None,
    at_once: int = 128,
    stop: threading.Event | None = None,
) -> Iterator[Round]:
    """Yield `count` rounds in order, or fewer if `stop` is set. The workers do not change them."""
    plies = default_plies(rules) if opening_plies is None else opening_plies
    if any(player.interactive for player in players):
        workers = Workers.threads(1)
        at_once = 1
    info = GameInfo.of(rules)
    endings = run_in_order(
        workers,
        partial(_prepare_games, rules, players, plies, seed),
        count * len(players),
        tasks_at_once(players, at_once),
        stop,
        portable=all(player.portable and GameInfo.of(player.rules) == info for player in players),
    )
    for games in zip(*[endings] * len(players), strict=False):
        by_player = np.array([np.roll(game.results, shift) for shift, game in enumerate(games)])
        yield Round(
            results=by_player.T if rules.players == 1 else by_player,
            games=[hash((shift, *game.moves)) for shift, game in enumerate(games)],
            steps=sum(game.steps for game in games),
            moves=[game.moves for game in games],
        )


def _prepare_games(
    rules: Rules, players: Sequence[Player], plies: int, seed: Sequence[int]
) -> TaskMaker[Ending]:
    """On one worker. Game n belongs to round n // players, and shifts the seats by the rest."""
    choosers = {player: player.chooser() for player in set(players)}
    fresh = openings(rules, plies, np.random.default_rng([*seed, 0]))
    starts: list[Position] = []

    def game(number: int) -> Task[Ending]:
        index, shift = divmod(number, len(players))
        while len(starts) <= index:
            starts.append(next(fresh))
        seats = [choosers[players[(seat + shift) % len(players)]] for seat in range(rules.players)]
        dice = np.random.default_rng([*seed, 1, index])  # the same for a whole round
        rng = np.random.default_rng([*seed, 2, number])
        end = yield from play_game(rules, starts[index], seats, dice, rng)
        for player in choosers:
            player.see_ending(end)
        path = end.path()
        return Ending(
            results=end.results if end.over else awarded(rules, _winner_by_default(rules, end)),
            moves=tuple(position.last_move for position in path[1:]),
            steps=sum(position.mover >= 0 for position in path[starts[index].ply :]),
        )

    return game


@lru_cache(maxsize=8)
def default_plies(rules: Rules) -> int:
    """The fewest random moves that leave 90 of 100 games distinct, within a third of a game."""
    if sample(rules).has_dice or rules.hidden_information:
        return 0  # the dice or the mixed moves already make the games distinct
    rng, most = np.random.default_rng(0), int(sample(rules).length / 3)
    positions = [rules.roll(rules.start(), rng) for _ in range(100)]
    for plies in range(most):
        if len({rules.key(position) for position in positions}) >= 90:
            return plies
        positions = [rules.play_randomly(position, rng, 1) for position in positions]
    return most


def openings(rules: Rules, plies: int, rng: np.random.Generator) -> Iterator[Position]:
    """Unfinished positions without end, none repeated until new ones are hard to find."""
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
