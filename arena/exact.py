"""The exact value of a small game, by expectiminimax over every position that matters."""

import threading
from collections.abc import Generator, Hashable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from games import CHANCE, Position, Rules

Results: TypeAlias = NDArray[np.float64]  # (players,) at the end of the game
Valuation: TypeAlias = Generator[Position, Results, Results]


class Unsolved(Exception):
    """Why a game has no exact value to give."""


@dataclass(frozen=True)
class Solution:
    results: list[float]  # by seat, under perfect play and on average over the dice
    is_certain: bool  # no dice were met on the way
    best_moves: list[str]  # the first moves that keep them; none if chance moves first
    first_moves: int  # how many there are in all
    positions: int


def solve(rules: Rules, stop: threading.Event) -> Solution:
    if rules.players > 2:
        raise Unsolved("with more than two players, perfect play has no single result")
    solver, start = _Solver(rules, stop), rules.start()
    results = solver.value(start)
    moves = start.moves.tolist() if start.mover >= 0 else []
    best = [
        rules.move_name(start, move)
        for move in moves
        if np.allclose(solver.value(rules.play(start, move)), results, rtol=0, atol=1e-9)
    ]
    return Solution(
        results.round(9).tolist(), not solver.met_dice, best, len(moves), len(solver.known)
    )


class _Solver:
    def __init__(self, rules: Rules, stop: threading.Event) -> None:
        self._rules = rules
        self._stop = stop
        self._total: float | None = None  # of the seats' results, which every ending must share
        self.met_dice = False
        # The ply is part of the key, since `max_moves` ends a game whose states repeat.
        self.known: dict[tuple[Hashable, int], Results] = {}

    def value(self, position: Position) -> Results:
        """Runs `_valuation` on a stack of its own, since games may outgrow Python's."""
        stack, answer = [self._valuation(position)], None
        while True:
            if self._stop.is_set():
                raise Unsolved(f"it has too many positions, over {len(self.known):,}")
            try:
                child = next(stack[-1]) if answer is None else stack[-1].send(answer)
            except StopIteration as end:
                stack.pop()
                answer = np.asarray(end.value)
                if not stack:
                    return answer
            else:
                stack.append(self._valuation(child))
                answer = None

    def _valuation(self, position: Position) -> Valuation:
        """Yields each position whose value it needs, and is sent that value."""
        if position.over:
            return self._ending(position)
        key = self._rules.key(position), position.ply
        if key not in self.known:
            weigh = self._mean if position.mover == CHANCE else self._best
            self.known[key] = yield from weigh(position)
        return self.known[key]

    def _ending(self, position: Position) -> Results:
        total = float(position.results.sum())
        if self._total is None:
            self._total = total
        if self._rules.players == 2 and abs(total - self._total) > 1e-6:
            raise Unsolved("one seat's gain is not the other's loss, so it has no single result")
        return position.results

    def _mean(self, position: Position) -> Valuation:
        if not len(position.moves):
            raise Unsolved("its chance can only be sampled")
        self.met_dice = True
        mean = np.zeros(self._rules.players)
        for move, chance in zip(position.moves.tolist(), position.chances, strict=True):
            mean = mean + chance * (yield self._rules.play(position, move))
        return mean

    def _best(self, position: Position) -> Valuation:
        rules, seat = self._rules, position.mover
        best = np.full(rules.players, -np.inf)
        for move in position.moves.tolist():
            results = yield rules.play(position, move)
            if results[seat] > best[seat]:
                best = results
            if not rules.scored and best[seat] >= rules.result_range[1]:
                break  # no other move can do better than a win
        return best
