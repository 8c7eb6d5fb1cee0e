"""The search's own random numbers. Each tree has a stream, so batching changes no search."""

import numpy as np
from numpy.typing import NDArray

from mcts.jit import helper
from mcts.tree import NONE, Floats, Tree

GOLDEN_RATIO = 0.6180339887498949


@helper
def uniform(rng: NDArray[np.uint64]) -> float:
    """The next number in [0, 1) of a xorshift generator."""
    bits = rng[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    rng[0] = bits
    return float(bits >> np.uint64(11)) / 2.0**53


@helper
def draw_index(chances: Floats, rng: NDArray[np.uint64]) -> int:
    left, drawn = uniform(rng), 0
    for index in range(len(chances)):
        if chances[index] > 0 and left >= 0:
            left, drawn = left - chances[index], index
    return drawn


@helper
def choose_outcome(tree: Tree, slot: int) -> int:
    """An edge of a chance node, by its probability, or NONE if outcomes are only sampled.

    Steps of the golden ratio from a random start make each draw fair, yet cover the outcomes
    far more evenly than independent draws do.
    """
    node = tree.nodes[slot]
    if node.count == 0:
        return NONE
    node.dice = (node.dice + GOLDEN_RATIO) % 1.0 if node.visits else uniform(tree.rng)
    left, edge = node.dice, int(node.first)
    while edge < node.first + node.count - 1 and left >= tree.edges[edge].prior:
        left -= tree.edges[edge].prior
        edge += 1
    return edge
