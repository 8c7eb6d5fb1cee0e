"""The way from a new leaf to its evaluation: through the cache, or else into the next batch.

The cache is keyed by exactly what the evaluator was shown. Answers differ in length, so they go
round a ring, and a table points into it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcts.jit import helper, kernel
from mcts.simulate import evaluate
from mcts.tree import Constants, Forest, Records, Tree, record, tree_at

ENTRY = record(key="u8", start="i8")
MIXER = np.uint64(0x9E3779B97F4A7C15)

ROW = record(tree="i8", key="u8")
TALLY = record(rows="i8", hits="i8")
LEAST_PRIOR = 1e-30  # never 0, since the solver may rule out every other move


class Cache(NamedTuple):
    table: Records  # (entries,) ENTRY
    ring: NDArray[np.float32]  # each answer is a value per seat, then a prior per legal move
    written: NDArray[np.int64]  # (1,) how many numbers have ever gone into the ring


def empty_cache(megabytes: int) -> Cache:
    size = megabytes * 2**20
    table = np.zeros(1 + size // 4 // ENTRY.itemsize, ENTRY)
    return Cache(table, np.zeros(size * 3 // 16, np.float32), np.zeros(1, np.int64))


@helper
def mixed(key: np.uint64, word: int) -> np.uint64:
    key = (key ^ np.uint64(word)) * MIXER
    return key ^ (key >> np.uint64(29))


@helper
def key_of(tree: Tree, observation_bits: NDArray[np.uint32]) -> np.uint64:
    """The key of the new node. Equal observations may differ in their mover or legal moves."""
    node = tree.nodes[tree.head.parent]
    key = mixed(MIXER, node.mover)
    for word in observation_bits:
        key = mixed(key, word)
    for edge in range(node.first, node.first + node.count):
        key = mixed(key, tree.edges[edge].move)
    return key


@helper
def store(cache: Cache, key: np.uint64, tree: Tree) -> None:
    slot, players, size = tree.head.parent, len(tree.carry), len(cache.ring)
    node, start = tree.nodes[slot], cache.written[0]
    if players + node.count > size:
        return
    if start % size + players + node.count > size:
        start += size - start % size  # an answer never wraps round
    entry = cache.table[key % np.uint64(len(cache.table))]
    entry.key, entry.start, cache.written[0] = key, start, start + players + node.count
    answer = cache.ring[start % size :]
    for seat in range(players):
        answer[seat] = tree.value[slot, seat]
    for i in range(node.count):
        answer[players + i] = tree.edges[node.first + i].prior


@helper
def lookup(cache: Cache, key: np.uint64, tree: Tree) -> bool:
    """Give the new node its stored answer, if that has not been overwritten."""
    entry = cache.table[key % np.uint64(len(cache.table))]
    if entry.key != key or cache.written[0] - entry.start > len(cache.ring):
        return False
    slot, players = tree.head.parent, len(tree.carry)
    node, answer = tree.nodes[slot], cache.ring[entry.start % len(cache.ring) :]
    for seat in range(players):
        tree.value[slot, seat] = answer[seat]
    for i in range(node.count):
        tree.edges[node.first + i].prior = answer[players + i]
    return True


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
def enqueue_leaf(
    tree: Tree, t: int, observation: NDArray[np.float32], batch: Batch, cache: Cache
) -> bool:
    """Answer the new node of tree `t` from the cache and return True, or put it in the batch."""
    tally = batch.tally[0]
    for i in range(len(observation)):
        batch.observations[tally.rows, i] = observation[i]
    key = key_of(tree, batch.bits[tally.rows])
    if lookup(cache, key, tree):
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
def apply_batch(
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
