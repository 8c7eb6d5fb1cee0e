"""Looks for a shorter way to a fault: breadth first, then at random, then by leaving moves out."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations, takewhile
from typing import TypeVar

import numpy as np

from games.checker.faults import Fault, moves_to
from games.errors import RulesError
from games.game import CHANCE
from games.rules import Position, Rules

T = TypeVar("T")

SECONDS = 1.0  # of this thread's processor time, for each of the three ways
BREADTH = 400  # sequences to try in order of length


def shrink(rules: Rules, fault: Fault, replay: Callable[[Sequence[int]], Fault | None]) -> Fault:
    """`replay` examines a sequence of moves up to its first illegal one."""
    best = fault

    def improves(moves: Sequence[int]) -> bool:
        nonlocal best
        found = replay(moves)
        if found is None or (found.law, found.function) != (fault.law, fault.function):
            return False
        if found.position.ply >= best.position.ply:
            return False
        best = found
        return True

    for shorter in _timed(_breadth_first(rules, fault.position.ply - 1)):
        if shorter is None or improves(shorter):
            return best
    rng = np.random.default_rng(0)
    for _ in _timed(iter(range(300))):
        improves(_random_moves(rules, best.position.ply, rng))

    def omissions() -> Iterator[list[int]]:
        while True:
            before = best
            for moves in _with_moves_left_out(moves_to(best.position)):
                yield moves
                if best is not before:
                    break
            else:
                return

    for moves in _timed(omissions()):
        improves(moves)
    return best


def random_move(rules: Rules, position: Position, rng: np.random.Generator) -> int:
    if position.mover == CHANCE:
        return rules.outcome(position, rng)
    return int(position.moves[rng.integers(len(position.moves))])


def _timed(items: Iterator[T]) -> Iterator[T]:
    deadline = time.thread_time() + SECONDS
    return takewhile(lambda _: time.thread_time() < deadline, items)


def _breadth_first(rules: Rules, limit: int) -> Iterator[list[int] | None]:
    """The first sequences of up to `limit` moves, the shortest first; then None if that was all."""
    todo: deque[list[int]] = deque([[]])
    for _ in range(BREADTH):
        if not todo:
            yield None
            return
        moves = todo.popleft()
        yield moves
        if len(moves) < limit and len(todo) < BREADTH:
            with suppress(RulesError):
                position = reduce(rules.play, moves, rules.start())
                todo.extend([*moves, move] for move in position.moves[:BREADTH].tolist())


def _random_moves(rules: Rules, limit: int, rng: np.random.Generator) -> list[int]:
    moves: list[int] = []
    with suppress(RulesError):
        position = rules.start()
        while not position.over and len(moves) < limit:
            moves.append(random_move(rules, position, rng))
            position = rules.play(position, moves[-1])
    return moves


def _with_moves_left_out(moves: list[int]) -> Iterator[list[int]]:
    """Long runs first, then any two moves, which keeps the turns in step."""
    size = len(moves) // 2
    while size:
        for start in range(0, len(moves), size):
            yield moves[:start] + moves[start + size :]
        size = size // 2 if size != 3 else 2
    for pair in combinations(range(len(moves)), 2):
        yield [move for index, move in enumerate(moves) if index not in pair]
