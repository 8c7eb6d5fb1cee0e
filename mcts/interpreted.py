"""Expansion by rules that run in Python, between calls of the kernels that do all the rest."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import CHANCE, Position, Rules
from games.rules import NO_CHANCES, NO_MOVES
from mcts.cache import Array, Cache, LeafBatch, LeafQueue, enqueue_leaf
from mcts.jit import kernel
from mcts.simulate import expand, finish_simulation, leave_leaf, looks_for_wins, select
from mcts.tree import (
    EVALUATE,
    EXPAND,
    NEEDS_GROWTH,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Floats,
    Forest,
    Integers,
    draw_index,
    draw_seed,
    tree_at,
    uniform,
)

STEPS = 4  # expansions for each leaf of one call, if its tree does not need the evaluator sooner
NO_OBSERVATION = np.empty(0, np.float32)


class InterpretedExpander:
    """Keeps each slot's position in a list.

    Chance whose outcomes are not listed has no edges. Each visit samples it afresh, and finds
    the child by the key of the position that comes up.
    """

    exploration_grows = False
    value_noise = 0.0

    def __init__(self, rules: Rules, queue: LeafQueue) -> None:
        self._rules = rules
        self._queue = queue
        self._positions: dict[int, list[Position]] = {}  # by tree, then by slot
        self._sampled: dict[int, dict[Hashable, int]] = {}  # by tree: (parent, key) -> slot

    def resize(self, trees: int, slots: int) -> None:
        self._queue.resize(trees)

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self._positions[t] = [position]
        self._sampled[t] = {}

    def load_kernels(self, forest: Forest, c: Constants) -> None:
        select_all(forest, c)
        expand_one(forest, 0, NONE, NO_MOVES, NO_CHANCES, NONE)
        evaluate_one(forest, c, self._queue.batch, self._queue.cache, 0, NO_OBSERVATION)
        self._queue.load_kernels(forest, c)

    def advance(self, forest: Forest, c: Constants) -> None:
        phases = forest.head["phase"]
        for _ in range(STEPS * forest.head["width"].max()):
            select_all(forest, c)
            if not (trees := np.flatnonzero(phases == EXPAND).tolist()):
                break
            for t in trees:
                self._expand(forest, c, t)
                if phases[t] == EVALUATE:
                    self._evaluate(forest, c, t)
        self._queue.flush(forest, c)

    def _expand(self, forest: Forest, c: Constants, t: int) -> None:
        """Play the selected move, and expand the free slot with the position after it."""
        tree = tree_at(forest, t)
        head = tree.head
        positions = self._positions[t]
        parent = int(head.slot)
        slot = int(head.node_count)
        before = positions[max(parent, ROOT)]
        position = before if slot == ROOT else self._rules.play(before, head.move)

        is_sampled = slot != ROOT and head.edge == NONE
        outcome = (parent, self._rules.key(position)) if is_sampled else None
        if outcome in self._sampled[t]:
            head.slot = self._sampled[t][outcome]
            head.phase = SELECT
            return

        looks = position.mover >= 0 and looks_for_wins(tree, c, len(position.moves))
        win = self._rules.winning_move(position) if looks else NONE
        tree.reward[slot] = position.results - before.results
        expand_one(forest, t, position.mover, position.moves, position.chances, win)
        if head.phase != NEEDS_GROWTH:
            positions[slot:] = [position]
            if is_sampled:
                self._sampled[t][outcome] = slot

    def _evaluate(self, forest: Forest, c: Constants, t: int) -> None:
        """Evaluate the newest node, or put it in the batch."""
        slot = len(self._positions[t]) - 1
        position = self._positions[t][slot]
        if c.playouts:
            forest.value[t, slot] = self._play_out(position, forest.rng[t])
        observation = NO_OBSERVATION if c.playouts else self._rules.observe(position).ravel()
        evaluate_one(forest, c, self._queue.batch, self._queue.cache, t, observation)

    def _play_out(self, start: Position, rng: NDArray[np.uint64]) -> Floats:
        """What each seat is paid in one game of random moves."""
        position = start
        while not position.over:
            if len(position.moves) == 0:
                move = draw_seed(rng)
            elif position.mover == CHANCE:
                move = position.moves[draw_index(position.chances, rng)]
            else:
                move = position.moves[int(uniform(rng) * len(position.moves))]
            position = self._rules.play(position, move)
        return position.results - start.results


# Each kernel checks the phase, so that a call on an idle tree only loads it.


@kernel
def select_all(forest: Forest, c: Constants) -> None:
    for t in range(len(forest.head)):
        tree = tree_at(forest, t)
        while tree.head.phase == SELECT:
            select(tree, c)


@kernel
def expand_one(
    forest: Forest, t: int, mover: int, moves: Integers, chances: Floats, win: int
) -> None:
    tree = tree_at(forest, t)
    if tree.head.phase == EXPAND:
        expand(tree, mover, moves, chances, win)


@kernel
def evaluate_one(
    forest: Forest, c: Constants, batch: LeafBatch, cache: Cache, t: int, observation: Array
) -> None:
    tree = tree_at(forest, t)
    if tree.head.phase != EVALUATE:
        return
    if c.playouts:
        finish_simulation(tree, c)
    else:
        leave_leaf(tree, c, enqueue_leaf(tree, t, observation, batch, cache))
