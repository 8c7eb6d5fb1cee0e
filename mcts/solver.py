"""Proves exact values, from the ends of the game upwards."""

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
def rank(tree: Tree, c: Constants, child: int, seat: int) -> tuple[float, float]:
    """Orders proven moves: by value, then the shortest win or the longest loss."""
    q, length = q_value(tree, c, child, seat), float(tree.nodes[child].proof)
    return q, -length if q >= c.best else length if q <= c.worst else 0.0


@helper
def proving_child(tree: Tree, c: Constants, slot: int) -> int:
    """The child that settles a decision node: a proven win, or the best when all are proven."""
    node = tree.nodes[slot]
    best, all_proven = NONE, True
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
    """The slowest child of a chance node, if all its outcomes are proven alike."""
    node = tree.nodes[slot]
    slowest = NONE
    for edge in range(node.first, node.first + node.count):
        child = int(tree.edges[edge].child)
        if not is_proven(tree, child):
            return NONE
        for seat in range(len(tree.carry)):
            if slowest != NONE and q_value(tree, c, child, seat) != q_value(tree, c, slowest, seat):
                return NONE
        if slowest == NONE or tree.nodes[child].proof > tree.nodes[slowest].proof:
            slowest = child
    return slowest


@helper
def try_to_prove(tree: Tree, c: Constants, slot: int) -> None:
    """Give a node its exact value, if its children now settle it."""
    node = tree.nodes[slot]
    child = proving_outcome(tree, c, slot) if node.mover == CHANCE else proving_child(tree, c, slot)
    if child != NONE:
        node.proof = tree.nodes[child].proof + 1
        for seat in range(len(tree.carry)):
            tree.value[slot, seat] = q_value(tree, c, child, seat)
