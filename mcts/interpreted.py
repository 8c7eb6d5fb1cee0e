"""Expansion by rules that run in Python, between the kernel's selection and its backing up."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import CHANCE, Position, Rules
from games.rules import NO_CHANCES, NO_MOVES
from mcts.cache import Batch, Cache, enqueue_leaf
from mcts.jit import kernel
from mcts.simulate import evaluate, expand, looks_for_wins, select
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
    Tree,
    draw_index,
    tree_at,
    uniform,
)

ROUNDS = 4  # of expansions in one call, for the trees that did not need the evaluator yet
NO_OBSERVATION = np.empty(0, np.float32)


@kernel
def select_all(forest: Forest, c: Constants) -> None:
    for t in range(len(forest.head)):
        tree = tree_at(forest, t)
        while tree.head.phase == SELECT:
            select(tree, c)


@kernel
def expand_one(
    forest: Forest, t: int, mover: int, moves: NDArray[np.int64], chances: Floats, win: int
) -> None:
    tree = tree_at(forest, t)
    if tree.head.phase == EXPAND:
        expand(tree, mover, moves, chances, win)


@kernel
def evaluate_one(
    forest: Forest, c: Constants, batch: Batch, cache: Cache, t: int, view: NDArray[np.float32]
) -> None:
    tree = tree_at(forest, t)
    if tree.head.phase == EVALUATE and (c.playouts or enqueue_leaf(tree, t, view, batch, cache)):
        evaluate(tree, c)


class InterpretedExpander:
    """Keeps each slot's position in a list."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.positions: dict[int, list[Position]] = {}  # by tree, then by slot
        self.sampled: dict[int, dict[Hashable, int]] = {}  # by tree: (parent, outcome) -> slot

    def resize(self, trees: int, slots: int) -> None:
        """Lists grow by themselves."""

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self.positions[t] = [position]
        self.sampled[t] = {}

    def load_kernels(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        """The kernels check the phase, so on an idle tree they do nothing."""
        select_all(forest, c)
        expand_one(forest, 0, NONE, NO_MOVES, NO_CHANCES, NONE)
        evaluate_one(forest, c, batch, cache, 0, NO_OBSERVATION)

    def advance(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        for _ in range(ROUNDS):
            select_all(forest, c)
            for t in np.flatnonzero(forest.head["phase"] == EXPAND).tolist():
                tree = tree_at(forest, t)
                position = self._expand(forest, c, t, tree)
                if tree.head.phase != EVALUATE:
                    continue
                if c.playouts:
                    tree.value[tree.head.parent] = self._play_out(position, tree.rng)
                view = NO_OBSERVATION if c.playouts else self.rules.observe(position).ravel()
                evaluate_one(forest, c, batch, cache, t, view)

    def _expand(self, forest: Forest, c: Constants, t: int, tree: Tree) -> Position:
        head, positions = tree.head, self.positions[t]
        slot, parent = int(head.nodes), int(head.parent)
        before = position = positions[max(parent, ROOT)]
        outcome = None
        if slot != ROOT and head.move == NONE:  # sample afresh, and see if it has come up before
            position = self.rules.play(before, _seed(tree.rng))
            outcome = parent, self.rules.key(position)
            if outcome in self.sampled[t]:
                head.parent, head.phase = self.sampled[t][outcome], SELECT
                return position
        elif slot != ROOT:
            position = self.rules.play(before, head.move)

        looks = position.mover >= 0 and looks_for_wins(tree, c)
        win = self.rules.winning_move(position) if looks else NONE
        tree.reward[slot] = position.results - before.results
        expand_one(forest, t, position.mover, position.moves, position.chances, win)
        if head.phase != NEEDS_GROWTH:
            positions[slot:] = [position]
            if outcome is not None:
                self.sampled[t][outcome] = slot
        return position

    def _play_out(self, start: Position, rng: NDArray[np.uint64]) -> Floats:
        position = start
        while not position.over:
            if len(position.moves) == 0:
                move = _seed(rng)
            elif position.mover == CHANCE:
                move = position.moves[draw_index(position.chances, rng)]
            else:
                move = position.moves[int(uniform(rng) * len(position.moves))]
            position = self.rules.play(position, move)
        return position.results - start.results


def _seed(rng: NDArray[np.uint64]) -> int:
    return int(uniform(rng) * 2**31)
