"""The arrays of a search tree. It holds slots, never states, and only legal moves."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcts.jit import borrowed, helper, inlined

Records: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

NONE = -1
ROOT = 0
MODEL_NOISE = 0.02  # as a share of the value

# What a tree needs next. NEEDS_GROWTH is EXPAND, once the arrays have grown.
IDLE, SELECT, EXPAND, NEEDS_GROWTH, EVALUATE, DONE = range(6)
PUCT, GUMBEL, UCT = range(3)


def record(**fields: str) -> np.dtype[Any]:
    """A dtype whose fields are attributes, in Python as well as in numba."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


HEAD = record(
    phase="i8",
    rule="i8",  # at the root
    noisy="i8",
    budget="i8",
    sims="i8",  # finished so far
    nodes="i8",  # slots in use, so also the next free one
    edges="i8",
    parent="i8",  # the slot that the running simulation has reached
    edge="i8",  # and the edge by which it leaves, or NONE where chance is sampled
    move="i8",
    ply="i8",  # of the root, in the real game
    estimate="f8",  # the evaluator's value of the root, for its mover
    lowest="f8",  # the extremes of the values seen, for the root's mover
    highest="f8",
    best="i8",  # once DONE, an index into the root's moves
)
NODE = record(
    parent="i4",
    mover="i4",  # a seat, CHANCE or OVER
    ply="i4",
    first="i4",  # its edges are first to first + count
    count="i4",
    visits="i4",
    win="i4",  # an edge known to win at once, or NONE
    proof="i4",  # moves to the end if the value is exact, or else NONE
    dice="f8",  # the last number drawn at a chance node
)
EDGE = record(move="i4", child="i4", prior="f8")  # at a chance node, the prior is the probability
CHOICE = record(prior="f8", noise="f8", visits="i8", q="f8", lost="i8", policy="f8")


class Tree(NamedTuple):
    """One tree or, with one more axis in front of each array, a forest of them."""

    head: Any  # HEAD
    rng: NDArray[np.uint64]  # (1,)
    nodes: Records  # (slots,) NODE
    edges: Records  # (edges,) EDGE
    root: Records  # (moves,) CHOICE: the root's edges, seen by its mover
    value: Floats  # (slots, players) the mean return from a node on, by seat
    reward: Floats  # (slots, players) paid on the way into a node
    carry: Floats  # (players,) the return being backed up; once DONE, the best move's


Forest: TypeAlias = Tree


class Constants(NamedTuple):
    """The settings, and the facts of the game, in the form that kernels take."""

    exploration: float
    first_play_urgency: float
    noise: float
    forced_playouts: bool
    gumbel_moves: int
    gumbel_scale: float
    solver: bool
    lookahead: bool
    discount: float
    worst: float  # the bounds of a result, infinite in a scored game
    best: float
    scored: bool
    max_moves: int
    children: int  # the most moves at a learned node below the root, or 0
    learned: bool  # a model stands in for the rules
    playouts: bool  # evaluate by playing on at random, not by asking the evaluator


def empty_forest(players: int) -> Forest:
    return Forest(
        head=np.zeros(0, HEAD),
        rng=np.zeros((0, 1), np.uint64),
        nodes=np.zeros((0, 0), NODE),
        edges=np.zeros((0, 0), EDGE),
        root=np.zeros((0, 0), CHOICE),
        value=np.zeros((0, 0, players)),
        reward=np.zeros((0, 0, players)),
        carry=np.zeros((0, players)),
    )


def grown(array: NDArray[Any], *sizes: int) -> NDArray[Any]:
    """An array with the same contents, whose leading axes are at least this long."""
    shape = (*map(max, sizes, array.shape), *array.shape[len(sizes) :])
    if shape == array.shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def grown_forest(forest: Forest, trees: int, slots: int, edges: int, moves: int) -> Forest:
    return Forest(
        head=grown(forest.head, trees),
        rng=grown(forest.rng, trees),
        nodes=grown(forest.nodes, trees, slots),
        edges=grown(forest.edges, trees, edges),
        root=grown(forest.root, trees, moves),
        value=grown(forest.value, trees, slots),
        reward=grown(forest.reward, trees, slots),
        carry=grown(forest.carry, trees),
    )


@inlined
def tree_at(forest: Forest, t: int) -> Tree:
    head, rng, nodes, edges, root, value, reward, carry = forest
    rng, nodes, edges, root = borrowed(rng), borrowed(nodes), borrowed(edges), borrowed(root)
    value, reward, carry = borrowed(value), borrowed(reward), borrowed(carry)
    return Tree(head[t], rng[t], nodes[t], edges[t], root[t], value[t], reward[t], carry[t])


@helper
def q_value(tree: Tree, c: Constants, child: int, seat: int) -> float:
    """What the move into `child` is worth to a seat."""
    return float(tree.reward[child, seat] + c.discount * tree.value[child, seat])


@helper
def value_unit(tree: Tree, c: Constants) -> float:
    """The difference in value that counts as 1: half the range, or all that a scored game
    has shown in this search."""
    if not c.scored:
        return (c.best - c.worst) / 2
    spread = float(tree.head.highest - tree.head.lowest)
    if c.learned:  # a tiny spread is the model's noise, which must not count as a difference
        spread = max(spread, MODEL_NOISE * abs(float(tree.head.highest)))
    return spread if spread > 0 else 1.0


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
