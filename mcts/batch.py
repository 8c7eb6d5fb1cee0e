"""Gathers the trees' questions for the evaluator, and hands its answers back."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcts.cache import Cache, key_of, recall, store
from mcts.jit import helper, kernel
from mcts.phases import evaluate
from mcts.tree import Constants, Forest, Records, Tree, record, tree_at

ROW = record(tree="i8", key="u8")
TALLY = record(rows="i8", hits="i8")
LEAST_PRIOR = 1e-30  # never 0, since the solver may rule out every other move


class Batch(NamedTuple):
    observations: NDArray[np.float32]  # (trees, observation size)
    bits: NDArray[np.uint32]  # the same memory, for hashing
    rows: Records  # (trees,) ROW: who asked
    tally: Records  # (1,) TALLY: rows in use, and questions that the cache has answered


def empty_batch(trees: int, observation_size: int) -> Batch:
    observations = np.zeros((trees, observation_size), np.float32)
    bits = observations.view(np.uint32)
    return Batch(observations, bits, np.zeros(trees, ROW), np.zeros(1, TALLY))


@helper
def ask(tree: Tree, t: int, observation: NDArray[np.float32], batch: Batch, cache: Cache) -> bool:
    """Answer the new node of tree `t` from the cache and return True, or put it in the batch."""
    tally = batch.tally[0]
    for i in range(len(observation)):
        batch.observations[tally.rows, i] = observation[i]
    key = key_of(tree, batch.bits[tally.rows])
    if recall(cache, key, tree):
        tally.hits += 1
        return True
    batch.rows[tally.rows].tree, batch.rows[tally.rows].key = t, key
    tally.rows += 1
    return False


@helper
def take_answer(tree: Tree, logits: NDArray[np.float32], values: NDArray[np.float32]) -> None:
    """Set the new node's priors by a softmax over its legal moves, and its values by seat."""
    slot, players = tree.head.parent, len(values)
    node = tree.nodes[slot]
    edges = tree.edges[node.first : node.first + node.count]
    top, total = -math.inf, 0.0
    for edge in edges:
        top = max(top, np.float64(logits[edge.move]))
    for edge in edges:
        edge.prior = math.exp(np.float64(logits[edge.move]) - top)
        total += edge.prior
    for edge in edges:
        # In float32, as the cache keeps it, so that a hit changes nothing.
        edge.prior = np.float32(max(edge.prior / total, LEAST_PRIOR))
    for ahead in range(players):
        tree.value[slot, (node.mover + ahead) % players] = values[ahead]


@kernel
def answer(
    forest: Forest,
    c: Constants,
    batch: Batch,
    cache: Cache,
    logits: NDArray[np.float32],
    values: NDArray[np.float32],
) -> None:
    for row in range(batch.tally[0].rows):
        tree = tree_at(forest, batch.rows[row].tree)
        take_answer(tree, logits[row], values[row])
        store(cache, batch.rows[row].key, tree)
        evaluate(tree, c)
    batch.tally[0].rows = 0
