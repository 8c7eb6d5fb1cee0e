"""Many games that all make one move at a time, for learning without a search.

Compiled rules are played inside a kernel, and all others on positions. Each game has its own dice,
so both ways give the same games, and the second can retrace a game in which a rule has failed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import CHANCE, Position, Rules
from games.laws import Entries
from games.rules import OVER
from mcts.compiled import packed, watched
from mcts.jit import borrowed, kernel
from mcts.tree import NONE, Floats, Integers, draw_index, draw_seed


class Standstill(NamedTuple):
    """Where each game stands, once chance has moved."""

    mover: Integers  # (games,) a seat or OVER
    ply: Integers
    capped: NDArray[np.bool_]
    paid: Floats  # (games, players) the totals so far
    observation: NDArray[np.float32]  # (games, numbers), flat
    legal: NDArray[np.bool_]  # (games, actions)


class Lockstep:
    """A game for each seed. `now` changes in place."""

    def __init__(self, rules: Rules, seeds: NDArray[np.uint64]) -> None:
        count = len(seeds)
        self.rules = rules
        self.now = Standstill(
            mover=np.zeros(count, np.int64),
            ply=np.zeros(count, np.int64),
            capped=np.zeros(count, bool),
            paid=np.zeros((count, rules.players)),
            observation=np.zeros((count, math.prod(rules.observation_shape)), np.float32),
            legal=np.zeros((count, rules.actions), bool),
        )
        self._seeds = seeds
        self._dice = (seeds | np.uint64(1)).reshape(count, 1)
        self._begin()
        self.play(np.arange(count), np.full(count, NONE))

    @staticmethod
    def of(rules: Rules, seeds: NDArray[np.uint64]) -> "Lockstep":
        return (CompiledLockstep if rules.compiled else Lockstep)(rules, seeds)

    def play(self, games: Integers, moves: Integers) -> None:
        """Make a move in each of these games, unless it is NONE, and roll the dice that follow."""
        rules, now = self.rules, self.now
        for game, move in zip(games.tolist(), moves.tolist(), strict=True):
            position = self._positions[game]
            if move != NONE:
                position = rules.play(position, move)
            while position.mover == CHANCE:
                position = rules.play(position, _outcome(position, self._dice[game]))
            self._positions[game] = position
            now.mover[game] = position.mover
            now.ply[game] = position.ply
            now.capped[game] = position.capped
            now.paid[game] = position.results
            if not position.over:
                now.observation[game] = rules.observe(position).ravel()
                now.legal[game] = False
                now.legal[game, position.moves] = True

    def _begin(self) -> None:
        self._positions = [self.rules.start()] * len(self._seeds)


class CompiledLockstep(Lockstep):
    def play(self, games: Integers, moves: Integers) -> None:
        rules = self.rules
        self._steps.append((games, moves))
        limits = int(rules.max_moves), bool(rules.scored), float(rules.draw_result)
        arrays = packed(rules.compiled), self._states, self._dice, self.now, games, moves
        with watched(rules, lambda: self._retrace(self._steps)):
            play_each(*arrays, *limits, self._trail)

    def _begin(self) -> None:
        self._states = np.tile(self.rules.start().state, (len(self._seeds), 1))
        self._steps: list[tuple[Integers, Integers]] = []
        self._trail = np.zeros(1, np.int64)  # the game that the kernel is at

    def _retrace(self, steps: Sequence[tuple[Integers, Integers]]) -> None:
        alone = Lockstep(self.rules, self._seeds[self._trail])
        for games, moves in steps[1:]:
            alone.play(np.zeros(1, np.int64), moves[games == self._trail[0]])


def _outcome(position: Position, dice: NDArray[np.uint64]) -> int:
    if len(position.moves) == 0:
        return draw_seed(dice)
    return int(position.moves[draw_index(position.chances, dice)])


@kernel
def play_each(
    rules: Entries,
    states: Integers,
    dice: NDArray[np.uint64],
    now: Standstill,
    games: Integers,
    moves: Integers,
    max_moves: int,
    scored: bool,
    draw: float,
    trail: Integers,
) -> None:
    for i in range(len(games)):
        game = trail[0] = games[i]
        state = borrowed(states)[game]
        move = moves[i]
        while True:
            if move != NONE:
                rules.play(state, move)
                now.ply[game] += 1
            is_over = rules.is_over(state)
            now.capped[game] = not is_over and now.ply[game] >= max_moves
            now.mover[game] = OVER if is_over or now.capped[game] else rules.mover(state)
            if now.mover[game] != CHANCE:
                break
            move = draw_index(rules.chances(state), dice[game])

        if is_over or scored:
            for seat, result in enumerate(rules.results(state)):
                now.paid[game, seat] = result
        elif now.capped[game]:
            now.paid[game] = draw
        if now.mover[game] != OVER:
            for index, number in enumerate(rules.observe(state)):
                now.observation[game, index] = number
            now.legal[game] = False
            for move in rules.legal_moves(state):
                now.legal[game, move] = True
