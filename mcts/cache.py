"""Remembers the evaluator's answers, by exactly what it was shown.

Answers differ in length, so they go round a ring, and a table points into it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcts.jit import helper
from mcts.tree import Records, Tree, record

ENTRY = record(key="u8", start="i8")
MIXER = np.uint64(0x9E3779B97F4A7C15)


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
def recall(cache: Cache, key: np.uint64, tree: Tree) -> bool:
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
