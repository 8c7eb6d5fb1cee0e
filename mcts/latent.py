"""Expansion by a learned model: the search of MuZero (Schrittwieser et al., 2020).

    initial inference     observation  -> logits, values, latent
    recurrent inference   latent, move -> logits, values, latent, rewards, next mover

Only the root knows the rules. Below it every action is a move, and no game ever ends. One call
both plays a move and evaluates it, so a leaf gets its slot first and its contents afterwards.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import Position, Rules
from games.evaluator import Evaluator
from mcts.cache import NO_ANSWERS, Array, set_evaluation
from mcts.jit import helper, kernel
from mcts.simulate import expand, finish_simulation, select
from mcts.tree import (
    EVALUATE,
    EXPAND,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Forest,
    Integers,
    Records,
    Tree,
    grown,
    record,
    tree_at,
    uniform,
)

REAL_ROOT = record(mover="i8", count="i8")  # of its legal moves
LATENT_LEAF = record(tree="i8", slot="i8", parent="i8", move="i8")


def imagined_moves(rules: Rules, children: int) -> int:
    """How many a node below the root has: so many `children`, or with 0 one for each action."""
    return min(children or rules.actions, rules.actions)


class LatentExpander:
    """Keeps each slot's latent in an array."""

    exploration_grows = True
    value_noise = 0.02  # scaling by a spread that is only the model's error would blow it up

    def __init__(
        self, rules: Rules, children: int, initial: Evaluator, recurrent: Evaluator
    ) -> None:
        self._rules = rules
        self._initial_inference = initial
        self._recurrent_inference = recurrent
        _, _, latents = initial(np.zeros((1, *rules.observation_shape), np.float32))
        self._latents = np.zeros((0, 0, latents.shape[1]), np.float32)  # (trees, slots, latent)
        self._inner_moves = np.arange(imagined_moves(rules, children))
        self._roots = np.zeros(0, REAL_ROOT)  # (trees,)
        self._root_moves = np.zeros((0, rules.actions), np.int64)  # (trees, actions)
        self._observations: dict[int, NDArray[Any]] = {}  # of the roots yet to be evaluated

    def resize(self, trees: int, slots: int) -> None:
        self._latents = grown(self._latents, trees, slots)
        self._roots = grown(self._roots, trees)
        self._root_moves = grown(self._root_moves, trees)
        self._leaves = np.zeros(trees, LATENT_LEAF)

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self._roots[t] = (position.mover, len(position.moves))
        self._root_moves[t, : len(position.moves)] = position.moves
        self._observations[t] = (
            self._rules.observe(position) if observation is None else observation
        )

    def load_kernels(self, forest: Forest, c: Constants) -> None:
        leaves = self._select_leaves(forest, c)
        apply_inference(forest, c, leaves, NO_ANSWERS, NO_ANSWERS, NO_ANSWERS, NO_ANSWERS)

    def advance(self, forest: Forest, c: Constants) -> None:
        if len(leaves := self._select_leaves(forest, c)):
            self._evaluate_leaves(forest, c, leaves)
        has_root = forest.head["node_count"] > 0
        if trees := [t for t in self._observations if has_root[t]]:
            self._evaluate_roots(forest, c, trees)

    def _select_leaves(self, forest: Forest, c: Constants) -> Records:
        roots = (self._roots, self._root_moves)
        return self._leaves[: select_leaves(forest, c, *roots, self._inner_moves, self._leaves)]

    def _evaluate_leaves(self, forest: Forest, c: Constants, leaves: Records) -> None:
        parents = self._latents[leaves["tree"], leaves["parent"]]
        answers = self._recurrent_inference(parents, leaves["move"].copy())
        logits, values, latents, rewards, next_movers = answers
        self._latents[leaves["tree"], leaves["slot"]] = latents
        apply_inference(forest, c, leaves, logits, values, rewards, next_movers)

    def _evaluate_roots(self, forest: Forest, c: Constants, trees: list[int]) -> None:
        observations = np.array([self._observations.pop(t) for t in trees], np.float32)
        logits, values, latents = self._initial_inference(observations)
        self._latents[trees, ROOT] = latents
        roots = np.array([(t, ROOT, NONE, NONE) for t in trees], LATENT_LEAF)
        apply_inference(forest, c, roots, logits, values, NO_ANSWERS, NO_ANSWERS)


@kernel
def select_leaves(
    forest: Forest,
    c: Constants,
    roots: Records,
    root_moves: Integers,
    inner_moves: Integers,
    leaves: Records,
) -> int:
    """Give every tree a new leaf, list those below a root in `leaves`, and return their number."""
    count = 0
    for t in range(len(forest.head)):
        tree = tree_at(forest, t)
        while tree.head.phase == SELECT:
            select(tree, c)
        if tree.head.phase != EXPAND:
            continue
        parent = tree.head.slot
        # Below the root, the mover and the moves only hold a place until the model has answered.
        moves = root_moves[t, : roots[t].count] if parent == NONE else inner_moves
        expand(tree, roots[t].mover, moves, tree.carry[:0], NONE)
        if tree.head.phase == EVALUATE and parent != NONE:
            leaf = leaves[count]
            leaf.tree = t
            leaf.slot = tree.head.slot
            leaf.parent = parent
            leaf.move = tree.head.move
            count += 1
    return count


@kernel
def apply_inference(
    forest: Forest,
    c: Constants,
    leaves: Records,
    logits: Array,
    values: Array,
    rewards: Array,
    next_movers: Array,
) -> None:
    """Hand out the model's answers, one row for each leaf. Roots take only the first two."""
    for row in range(len(leaves)):
        tree = tree_at(forest, leaves[row].tree)
        slot = leaves[row].slot
        if slot != ROOT:
            set_transition(tree, slot, rewards[row], next_movers[row])
            if tree.nodes[slot].count < logits.shape[1]:
                sample_moves(tree, slot, logits[row])
        set_evaluation(tree, slot, logits[row], values[row])
        finish_simulation(tree, c)


@helper
def set_transition(tree: Tree, slot: int, rewards: Array, next_movers: Array) -> None:
    """Set a leaf's reward and mover. Both arrays are (players,), from the seat that moved on."""
    node = tree.nodes[slot]
    moved = tree.nodes[node.parent].mover
    players = len(rewards)
    likeliest = 0
    for ahead in range(players):
        tree.reward[slot, (moved + ahead) % players] = rewards[ahead]
        if next_movers[ahead] > next_movers[likeliest]:
            likeliest = ahead
    node.mover = (moved + likeliest) % players


@helper
def sample_moves(tree: Tree, slot: int, logits: Array) -> None:
    """Draw the moves of a leaf's edges by their priors, without replacement.

    Those are the moves with the highest logit + Gumbel noise, which `prior` holds meanwhile.
    """
    node = tree.nodes[slot]
    edges = tree.edges[node.first : node.first + node.count]
    for edge in edges:
        edge.prior = -math.inf
    for move in range(len(logits)):
        noised = logits[move] - math.log(-math.log(uniform(tree.rng) + 1e-300))
        weakest = 0
        for i in range(len(edges)):
            if edges[i].prior < edges[weakest].prior:
                weakest = i
        if noised > edges[weakest].prior:
            edges[weakest].move = move
            edges[weakest].prior = noised
