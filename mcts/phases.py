"""One simulation: select, expand, back up. Every kind of game runs these same functions.

`select` names a parent, a move and a free slot. Whoever knows the game plays that move and
tells `expand` what came of it. A position that needs a value waits for `evaluate`.
"""

import numpy as np
from numpy.typing import NDArray

from games import CHANCE
from games.position import OVER
from mcts.dice import choose_outcome
from mcts.jit import helper
from mcts.puct import choose_edge
from mcts.root import choose_by_gumbel, conclude, open_root
from mcts.solver import is_proven, try_to_prove
from mcts.tree import (
    CRAMPED,
    EVALUATE,
    EXPAND,
    GUMBEL,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Floats,
    Tree,
)


@helper
def select(tree: Tree, c: Constants) -> None:
    """Walk on down to a move that has no child yet, or to a proven node, which is a leaf."""
    head = tree.head
    while not is_proven(tree, head.parent):
        node = tree.nodes[head.parent]
        if node.mover == CHANCE:
            head.edge = choose_outcome(tree, head.parent)
        elif node.win != NONE:
            head.edge = node.win
        elif head.parent == ROOT and head.rule == GUMBEL:
            head.edge = choose_by_gumbel(tree, c)
        else:
            head.edge = choose_edge(tree, c, head.parent)
        if head.edge == NONE or tree.edges[head.edge].child == NONE:
            head.move = NONE if head.edge == NONE else tree.edges[head.edge].move
            head.phase = EXPAND if head.nodes < len(tree.nodes) else CRAMPED
            return
        head.parent = tree.edges[head.edge].child
    back_up(tree, c, head.parent)


@helper
def next_ply(tree: Tree) -> int:
    """The ply of the node about to be expanded."""
    head = tree.head
    return int(head.ply if head.parent == NONE else tree.nodes[head.parent].ply + 1)


@helper
def expand(tree: Tree, mover: int, moves: NDArray[np.int64], chances: Floats, win: int) -> None:
    """Fill the free slot, whose reward is already set. `win` is an index into `moves`, or NONE."""
    head = tree.head
    if head.edges + len(moves) > len(tree.edges):
        head.phase = CRAMPED
        return
    slot, node = head.nodes, tree.nodes[head.nodes]
    node.parent, node.mover, node.ply = head.parent, mover, next_ply(tree)
    node.first, node.count, node.visits = head.edges, len(moves), 0
    node.win = NONE if win == NONE else head.edges + win
    node.proof = 0 if mover == OVER else NONE
    for seat in range(len(tree.carry)):
        tree.value[slot, seat] = 0.0
    for i in range(len(moves)):
        edge = tree.edges[head.edges + i]
        edge.move, edge.child = moves[i], NONE
        edge.prior = chances[i] if mover == CHANCE else 1 / len(moves)
    if head.edge != NONE:
        tree.edges[head.edge].child = slot
    head.nodes, head.edges, head.parent = slot + 1, head.edges + len(moves), slot
    # Ends, dice and wins in one need no opinion: the simulation just goes on from them.
    head.phase = EVALUATE if slot == ROOT or (mover >= 0 and win == NONE) else SELECT


@helper
def evaluate(tree: Tree, c: Constants) -> None:
    """Finish the simulation, now that the new node has its priors and its value."""
    if tree.head.parent == ROOT:
        open_root(tree, c)
    back_up(tree, c, tree.head.parent)


@helper
def back_up(tree: Tree, c: Constants, leaf: int) -> None:
    """Carry the leaf's value, and the rewards on the way, into the mean of every ancestor."""
    head, carry, slot = tree.head, tree.carry, leaf
    while slot != NONE:
        node = tree.nodes[slot]
        node.visits += 1
        exact = slot == leaf or is_proven(tree, slot)
        for seat in range(len(carry)):
            if exact:
                carry[seat] = tree.value[slot, seat]
            else:
                tree.value[slot, seat] += (carry[seat] - tree.value[slot, seat]) / node.visits
            carry[seat] = tree.reward[slot, seat] + c.discount * carry[seat]
        head.lowest = min(head.lowest, carry[tree.nodes[ROOT].mover])
        head.highest = max(head.highest, carry[tree.nodes[ROOT].mover])
        if c.solver and slot != ROOT and is_proven(tree, slot):
            try_to_prove(tree, c, int(node.parent))
        slot = int(node.parent)

    head.sims += leaf != ROOT
    head.parent, head.phase = ROOT, SELECT
    if head.sims >= head.budget or is_proven(tree, ROOT):
        conclude(tree, c)


@helper
def looks_for_wins(tree: Tree, c: Constants) -> bool:
    """Whether to try the new node's moves for an immediate win. The root always does, since
    the solver might prove a slower win first."""
    wanted = c.lookahead or tree.head.nodes == ROOT
    return bool(wanted and c.solver and not c.scored and tree.head.budget > 0)
