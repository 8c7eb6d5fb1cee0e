"""Exact values, proven from the ends of the game upwards: MCTS-Solver (Winands et al., 2008).

A finished game is proven. A decision is proven once one move is a proven win for its mover, or
once all moves are proven. A chance node is proven if all its outcomes are proven alike. A proven
node's `value` is exact, and its `proof` counts the moves to the end.
"""

from games import CHANCE
from mcts.jit import helper
from mcts.tree import NONE, Constants, Tree, q_value


@helper
def is_proven(tree: Tree, slot: int) -> bool:
    return bool(slot != NONE and tree.nodes[slot].proof != NONE)


@helper
def is_lost(tree: Tree, c: Constants, child: int, seat: int) -> bool:
    """Whether the move into `child` surely gives a seat the worst result."""
    return c.solver and is_proven(tree, child) and q_value(tree, c, child, seat) <= c.worst


@helper
def try_to_prove(tree: Tree, c: Constants, slot: int) -> None:
    """Give a node its exact value, if its children now settle it."""
    node = tree.nodes[slot]
    child = proving_outcome(tree, c, slot) if node.mover == CHANCE else proving_child(tree, c, slot)
    if child != NONE:
        node.proof = tree.nodes[child].proof + 1
        for seat in range(len(tree.carry)):
            tree.value[slot, seat] = q_value(tree, c, child, seat)


@helper
def proving_child(tree: Tree, c: Constants, slot: int) -> int:
    """The child that settles a decision: a proven win, or the best when all are proven."""
    node = tree.nodes[slot]
    best = NONE
    all_proven = True
    for edge in range(node.first, node.first + node.count):
        child = int(tree.edges[edge].child)
        if not is_proven(tree, child):
            all_proven = False
        elif best == NONE or rank(tree, c, child, node.mover) > rank(tree, c, best, node.mover):
            best = child
    wins = best != NONE and q_value(tree, c, best, node.mover) >= c.best
    return best if wins or all_proven else NONE


@helper
def proving_outcome(tree: Tree, c: Constants, slot: int) -> int:
    """The child of a chance node with the longest proof, if all its outcomes are proven alike."""
    node = tree.nodes[slot]
    longest = NONE
    for edge in range(node.first, node.first + node.count):
        child = int(tree.edges[edge].child)
        if not is_proven(tree, child):
            return NONE
        for seat in range(len(tree.carry)):
            if longest != NONE and q_value(tree, c, child, seat) != q_value(tree, c, longest, seat):
                return NONE
        if longest == NONE or tree.nodes[child].proof > tree.nodes[longest].proof:
            longest = child
    return longest


@helper
def rank(tree: Tree, c: Constants, child: int, seat: int) -> tuple[float, float]:
    """Orders proven moves for a seat: by value, then the shortest win or the longest loss."""
    q = q_value(tree, c, child, seat)
    length = float(tree.nodes[child].proof)
    if q >= c.best:
        return q, -length
    if q <= c.worst:
        return q, length
    return q, 0.0
