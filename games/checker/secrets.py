"""What one seat knows and another does not, found by changing one ply of a game.

The changed game goes on with the same moves. A seat whose observations and legal moves have stayed
the same cannot tell the two games apart. The change is a secret if such a seat must move while
another seat can tell, and if it later makes a difference. A card that nobody has seen is no secret.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from games.errors import InputError, RulesError
from games.game import CHANCE
from games.rules import Position, Rules

FORKS = 30  # for each game that the check plays

Fork: TypeAlias = tuple[list[Position], Position]  # a game's tail, and a twin of its second


class Pair(NamedTuple):
    """The same moment of a game and of its changed twin."""

    real: Position
    twin: Position


class Secret(NamedTuple):
    known: Pair  # where the mover knows which game it is in
    hidden: Pair  # a later moment, where the mover does not


def forks(
    rules: Rules, ends: Sequence[Position], rng: np.random.Generator, deadline: float
) -> Iterator[Fork]:
    """At random plies of these games, by another move or outcome."""
    paths = [end.path() for end in ends if end.ply]
    for path in paths * FORKS:
        tail = path[rng.integers(len(path) - 1) :]
        others = tail[0].moves[tail[0].moves != tail[1].last_move]
        if len(others):
            yield tail, rules.play(tail[0], others[rng.integers(len(others))])
        if time.monotonic() > deadline:
            return


def follow(rules: Rules, line: Sequence[Position], twin: Position) -> Iterator[Pair]:
    """The line beside a twin of its first position, for as long as its moves fit the twin."""
    displaced = line[0].last_move
    yield Pair(line[0], twin)
    for real in line[1:]:
        move = real.last_move
        if move not in twin.moves and twin.mover == CHANCE:  # two cards trade places
            move = displaced
        if move not in twin.moves:
            return
        twin = rules.play(twin, move)
        yield Pair(real, twin)


def unequal_moves(rules: Rules, tail: Sequence[Position], twin: Position) -> Pair | None:
    """Where one observation has two sets of legal moves."""
    for pair in follow(rules, tail[1:], twin):
        if pair.real.mover != pair.twin.mover:
            break
        if not _same_moves(pair) and pair.real.mover >= 0 and _same_observation(rules, pair):
            return pair
    return None


def find_secret(rules: Rules, tail: Sequence[Position], twin: Position) -> Secret | None:
    """A secret, if the twin's other move or outcome is one."""
    fork = tail[0]
    if fork.mover != CHANCE:
        return _kept(rules, follow(rules, tail[1:], twin), Pair(fork, fork))
    secret = _kept(rules, follow(rules, tail[1:], twin))
    if secret is None:
        return None
    # Another card in sight also leaves other cards in the deck. So change only what was seen.
    real = secret.known.real
    with suppress(InputError, RulesError):  # play may be unable to reach such a state
        seen = _with_what_is_seen(rules, secret.known)
        if _kept(rules, follow(rules, tail[real.ply - fork.ply :], seen)):
            return secret
    return None


def _kept(rules: Rules, pairs: Iterator[Pair], known: Pair | None = None) -> Secret | None:
    knowers = {known.real.mover} if known else set()
    secret = None
    for pair in pairs:
        mover = pair.real.mover
        is_parted = mover != pair.twin.mover or (pair.real.results != pair.twin.results).any()
        differs = not is_parted and mover >= 0 and not _looks_alike(rules, pair)
        if is_parted or (differs and secret):
            return secret
        if differs:
            known = pair
            knowers.add(mover)
            if len(knowers) == rules.players:
                break
        elif known and mover >= 0 and mover not in knowers:
            secret = secret or Secret(known, pair)
    return None


def _with_what_is_seen(rules: Rules, pair: Pair) -> Position:
    """The real position, with those of the twin's numbers that its mover would notice."""
    real, twin = pair
    state = real.state.copy()
    for index in np.flatnonzero(real.state != twin.state):
        changed = real.state.copy()
        changed[index] = twin.state[index]
        position = rules.at(changed)
        if position.mover == real.mover and not _looks_alike(rules, Pair(real, position)):
            state[index] = twin.state[index]
    return rules.at(state)


def _looks_alike(rules: Rules, pair: Pair) -> bool:
    return _same_moves(pair) and _same_observation(rules, pair)


def _same_moves(pair: Pair) -> bool:
    return set(pair.real.moves.tolist()) == set(pair.twin.moves.tolist())


def _same_observation(rules: Rules, pair: Pair) -> bool:
    return np.array_equal(rules.observe(pair.real), rules.observe(pair.twin))
