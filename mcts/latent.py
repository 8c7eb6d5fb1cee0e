"""Expansion by a learned model, a batch of latents at a time. Only the root knows the rules."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import Position, Rules
from mcts.cache import Batch, Cache, take_answer
from mcts.jit import array_helper, helper, kernel
from mcts.simulate import evaluate, expand, select
from mcts.tree import (
    EXPAND,
    NEEDS_GROWTH,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Forest,
    Tree,
    grown,
    tree_at,
    uniform,
)

Array = NDArray[np.float32]
Integers = NDArray[np.int64]
Consult = Callable[..., tuple[Array, ...]]


@kernel
def select_leaves(forest: Forest, c: Constants, actions: int, leaves: Integers) -> int:
    """Note the tree, the parent and the move of each new node below a root. Returns how many."""
    count = 0
    for t in range(len(forest.head)):
        tree = tree_at(forest, t)
        while tree.head.phase == SELECT:
            select(tree, c)
        if tree.head.phase == EXPAND and tree.head.edges + actions > len(tree.edges):
            tree.head.phase = NEEDS_GROWTH  # before the model is asked, so that no answer is wasted
        elif tree.head.phase == EXPAND and tree.head.nodes != ROOT:
            leaves[0, count], leaves[1, count] = t, tree.head.parent
            leaves[2, count] = tree.head.move
            count += 1
    return count


@helper
def pass_turn(tree: Tree, rewards: Array, turns: Array) -> int:
    """Set the free slot's rewards, and return its mover.

    Both arrays start with the parent's mover, which for a root counts as seat 0.
    """
    slot, players, turn = tree.head.nodes, len(turns), 0
    before = 0 if slot == ROOT else int(tree.nodes[tree.head.parent].mover)
    for ahead in range(players):
        tree.reward[slot, (before + ahead) % players] = rewards[ahead]
        turn = ahead if turns[ahead] > turns[turn] else turn
    return (before + turn) % players


@array_helper
def sampled_moves(tree: Tree, logits: Array, count: int) -> Integers:
    """All moves, or so many different ones drawn by their priors: the highest under noise."""
    if not 0 < count < len(logits):
        return np.arange(len(logits))
    moves, keys = np.empty(count, np.int64), np.full(count, -math.inf)
    for move in range(len(logits)):
        key, weakest = logits[move] - math.log(-math.log(uniform(tree.rng) + 1e-300)), 0
        for i in range(count):
            weakest = i if keys[i] < keys[weakest] else weakest
        if key > keys[weakest]:
            moves[weakest], keys[weakest] = move, key
    return moves


@kernel
def expand_leaves(
    forest: Forest,
    c: Constants,
    leaves: Integers,
    legal: NDArray[np.bool_],
    logits: Array,
    values: Array,
    rewards: Array,
    turns: Array,
) -> None:
    """Fill each tree's free slot, and leave its number in place of the parent's."""
    for row in range(len(logits)):
        tree = tree_at(forest, leaves[0, row])
        leaves[1, row] = tree.head.nodes
        mover = pass_turn(tree, rewards[row], turns[row])
        if tree.head.nodes == ROOT:
            moves = np.flatnonzero(legal[row])
        else:
            moves = sampled_moves(tree, logits[row], c.children)
        expand(tree, mover, moves, tree.carry[:0], NONE)
        take_answer(tree, logits[row], values[row])
        evaluate(tree, c)


class LatentExpander:
    """Keeps each slot's latent in an array. `root` and `step` call the model's two parts."""

    def __init__(self, rules: Rules, root: Consult, step: Consult) -> None:
        self.rules, self._root, self._step = rules, root, step
        size = root(np.zeros((1, *rules.observation_shape), np.float32))[2].shape[1]
        self.latents = np.zeros((0, 0, size), np.float32)  # (trees, slots, latent)
        self._new_roots: dict[int, tuple[Position, NDArray[Any] | None]] = {}
        self._any_move = np.zeros((0, rules.actions), bool)

    def resize(self, trees: int, slots: int) -> None:
        self.latents = grown(self.latents, trees, slots)
        self._leaves = np.zeros((3, trees), np.int64)  # a tree, a slot and a move in each column

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self._new_roots[t] = position, observation

    def load_kernels(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        select_leaves(forest, c, self.rules.actions, self._leaves)
        expand_leaves(forest, c, self._leaves, self._any_move, *[np.zeros((0, 0), np.float32)] * 4)

    def advance(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        if count := select_leaves(forest, c, self.rules.actions, self._leaves):
            trees, parents, moves = self._leaves[:, :count]
            self._expand(
                forest, c, self._any_move, *self._step(self.latents[trees, parents], moves)
            )
        if trees_to_open := [t for t in self._new_roots if forest.head["phase"][t] == EXPAND]:
            self._open(forest, c, trees_to_open)

    def _open(self, forest: Forest, c: Constants, trees: list[int]) -> None:
        views, legal = [], np.zeros((len(trees), self.rules.actions), bool)
        turns = np.zeros((len(trees), self.rules.players), np.float32)
        for row, t in enumerate(trees):
            position, view = self._new_roots.pop(t)
            views.append(self.rules.observe(position) if view is None else view)
            legal[row, position.moves], turns[row, position.mover] = True, 1
        self._leaves[0, : len(trees)] = trees
        self._expand(forest, c, legal, *self._root(np.array(views, np.float32)), 0 * turns, turns)

    def _expand(self, forest: Forest, c: Constants, legal: NDArray[Any], *answers: Array) -> None:
        logits, values, latents, rewards, turns = answers
        expand_leaves(forest, c, self._leaves, legal, logits, values, rewards, turns)
        trees, slots, _ = self._leaves[:, : len(latents)]
        self.latents[trees, slots] = latents
