"""How a leaf gets its evaluation: from the cache, or else in the evaluator's next batch.

The cache is keyed by exactly what the evaluator would be shown, and a hit gives exactly what it
would answer. So the cache changes the time of a search and never its result. It answers
transpositions, the openings that games share, and whatever the last move's search has seen.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import Rules
from games.evaluator import Evaluator
from mcts.jit import helper, kernel
from mcts.simulate import finish_simulation
from mcts.tree import Constants, Forest, Integers, Records, Tree, record, tree_at

Array = NDArray[np.float32]

LEAF = record(tree="i8", slot="i8", key="u8")
COUNTS = record(leaves="i8", hits="i8")
ENTRY = record(key="u8", start="i8")  # `start` counts as `Cache.written` does

MIXER = np.uint64(0x9E3779B97F4A7C15)
LEAST_PRIOR = 1e-30  # never 0, since the solver may rule out every other move
NO_ANSWERS = np.zeros((0, 0), np.float32)


class LeafBatch(NamedTuple):
    """The leaves that wait for the evaluator, one in each row."""

    observations: Array  # (rows, observation size)
    bits: NDArray[np.uint32]  # the same memory, for hashing
    leaves: Records  # (rows,) LEAF
    counts: Records  # (1,) COUNTS: the rows in use, and the leaves that the cache has answered


class Cache(NamedTuple):
    """Answers differ in length, so they go round a ring, and a hash table points into it."""

    table: Records  # (entries,) ENTRY
    ring: Array  # each answer is a value for each seat, then a prior for each legal move
    written: Integers  # (1,) how many numbers have ever gone into the ring


class LeafQueue:
    """The batch and the cache of one evaluator. Kernels fill the batch by `enqueue_leaf`."""

    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator | None,
        megabytes: int,
        counts: Counter[str],
        leaves: int,
    ) -> None:
        """Each tree may put so many `leaves` into a batch."""
        self._leaves = leaves
        self._shape = rules.observation_shape
        self._evaluator = evaluator
        self._counts = counts
        size = 0 if evaluator is None else megabytes * 2**20  # a quarter of it is the table
        self.cache = Cache(
            table=np.zeros(1 + size // 4 // ENTRY.itemsize, ENTRY),
            ring=np.zeros(size * 3 // 16, np.float32),
            written=np.zeros(1, np.int64),
        )
        self.resize(trees=0)

    def resize(self, trees: int) -> None:
        rows = trees * self._leaves
        observations = np.zeros((rows, math.prod(self._shape)), np.float32)
        self.batch = LeafBatch(
            observations=observations,
            bits=observations.view(np.uint32),
            leaves=np.zeros(rows, LEAF),
            counts=np.zeros(1, COUNTS),
        )

    def load_kernels(self, forest: Forest, c: Constants) -> None:
        apply_batch(forest, c, self.batch, self.cache, NO_ANSWERS, NO_ANSWERS)

    def flush(self, forest: Forest, c: Constants) -> None:
        """Evaluate the batch, and give each leaf its answer."""
        rows, hits = self.batch.counts.item()
        self.batch.counts.fill(0)
        self._counts["hits"] += hits
        if rows:
            assert self._evaluator is not None
            observations = self.batch.observations[:rows].reshape(rows, *self._shape)
            logits, values = self._evaluator(observations)
            apply_batch(forest, c, self.batch, self.cache, logits, values)


@helper
def enqueue_leaf(tree: Tree, t: int, observation: Array, batch: LeafBatch, cache: Cache) -> bool:
    """Answer the leaf of tree `t` from the cache and return True, or else add it to the batch."""
    counts = batch.counts[0]
    row = counts.leaves
    slot = tree.head.slot
    for i in range(len(observation)):
        batch.observations[row, i] = observation[i]
    key = key_of(tree, slot, batch.bits[row])
    if lookup(cache, key, tree, slot):
        counts.hits += 1
        return True
    leaf = batch.leaves[row]
    leaf.tree = t
    leaf.slot = slot
    leaf.key = key
    counts.leaves += 1
    return False


@kernel
def apply_batch(
    forest: Forest, c: Constants, batch: LeafBatch, cache: Cache, logits: Array, values: Array
) -> None:
    """Hand out the evaluator's logits (rows, actions) and values (rows, players)."""
    for row in range(len(logits)):
        leaf = batch.leaves[row]
        tree = tree_at(forest, leaf.tree)
        set_evaluation(tree, leaf.slot, logits[row], values[row])
        store(cache, leaf.key, tree, leaf.slot)
        if c.leaves == 1:  # or else the tree holds the leaf until its own batch is full
            finish_simulation(tree, c)


@helper
def set_evaluation(tree: Tree, slot: int, logits: Array, values: Array) -> None:
    """Set a leaf's priors, by a softmax over its legal moves alone, and its value by seat.

    Args:
        logits: (actions,)
        values: (players,) as the network sees them: the mover's, then each later seat's.
    """
    node = tree.nodes[slot]
    edges = tree.edges[node.first : node.first + node.count]
    top = -math.inf
    for edge in edges:
        top = max(top, np.float64(logits[edge.move]))
    total = 0.0
    for edge in edges:
        edge.prior = math.exp(np.float64(logits[edge.move]) - top)
        total += edge.prior
    for edge in edges:
        # In float32, as the cache keeps it, so that a hit changes nothing.
        edge.prior = np.float32(max(edge.prior / total, LEAST_PRIOR))
    for ahead in range(len(values)):
        tree.value[slot, (node.mover + ahead) % len(values)] = values[ahead]


@helper
def key_of(tree: Tree, slot: int, observation_bits: NDArray[np.uint32]) -> np.uint64:
    """A hash of a leaf. Equal observations may differ in their mover or their legal moves."""
    node = tree.nodes[slot]
    key = mixed(MIXER, node.mover)
    for word in observation_bits:
        key = mixed(key, word)
    for edge in range(node.first, node.first + node.count):
        key = mixed(key, tree.edges[edge].move)
    return key


@helper
def mixed(key: np.uint64, word: int) -> np.uint64:
    key = (key ^ np.uint64(word)) * MIXER
    return key ^ (key >> np.uint64(29))


@helper
def lookup(cache: Cache, key: np.uint64, tree: Tree, slot: int) -> bool:
    """Give a leaf its stored answer, if there is one that the ring has not yet overwritten."""
    entry = cache.table[key % np.uint64(len(cache.table))]
    if entry.key != key or cache.written[0] - entry.start > len(cache.ring):
        return False
    node = tree.nodes[slot]
    players = len(tree.carry)
    answer = cache.ring[entry.start % len(cache.ring) :]
    for seat in range(players):
        tree.value[slot, seat] = answer[seat]
    for i in range(node.count):
        tree.edges[node.first + i].prior = answer[players + i]
    return True


@helper
def store(cache: Cache, key: np.uint64, tree: Tree, slot: int) -> None:
    """Keep a leaf's answer, in place of the oldest ones."""
    node = tree.nodes[slot]
    players = len(tree.carry)
    length = players + node.count
    size = len(cache.ring)
    if length > size:
        return
    start = cache.written[0]
    if start % size + length > size:
        start += size - start % size  # an answer never wraps round
    cache.written[0] = start + length
    entry = cache.table[key % np.uint64(len(cache.table))]
    entry.key = key
    entry.start = start
    answer = cache.ring[start % size :]
    for seat in range(players):
        answer[seat] = tree.value[slot, seat]
    for i in range(node.count):
        answer[players + i] = tree.edges[node.first + i].prior
