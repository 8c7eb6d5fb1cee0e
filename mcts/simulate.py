"""One simulation: select, expand, back up. Every kind of game runs these same functions.

`select` names a parent, a move and a free slot. Whoever knows the game plays that move and
tells `expand` what came of it. A position that needs a value waits for `evaluate`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from games import CHANCE
from games.rules import OVER
from mcts import gumbel, puct
from mcts.jit import helper
from mcts.puct import choose_edge
from mcts.solver import is_lost, is_proven, proving_child, rank, try_to_prove
from mcts.tree import (
    DONE,
    EVALUATE,
    EXPAND,
    GUMBEL,
    NEEDS_GROWTH,
    NONE,
    PUCT,
    ROOT,
    SELECT,
    Constants,
    Floats,
    Tree,
    q_value,
    uniform,
    value_unit,
)

GOLDEN_RATIO = 0.6180339887498949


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
            head.phase = EXPAND if head.nodes < len(tree.nodes) else NEEDS_GROWTH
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
        head.phase = NEEDS_GROWTH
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


@helper
def open_root(tree: Tree, c: Constants) -> None:
    """Keep the evaluator's view of the root, before noise and search change it."""
    node = tree.nodes[ROOT]
    tree.head.estimate = tree.head.lowest = tree.head.highest = tree.value[ROOT, node.mover]
    for i in range(node.count):
        tree.root[i].prior = tree.edges[i].prior
    if tree.head.noisy and tree.head.rule == PUCT:
        puct.add_root_noise(tree, c)


@helper
def survey_root(tree: Tree, c: Constants) -> None:
    """Bring `tree.root` up to date with the root's children."""
    node = tree.nodes[ROOT]
    for i in range(node.count):
        child, move = int(tree.edges[i].child), tree.root[i]
        move.visits = 0 if child == NONE else tree.nodes[child].visits
        move.q = math.nan if child == NONE else q_value(tree, c, child, node.mover)
        move.lost = is_lost(tree, c, child, node.mover)


@helper
def choose_by_gumbel(tree: Tree, c: Constants) -> int:
    survey_root(tree, c)
    head, root = tree.head, tree.root[: tree.nodes[ROOT].count]
    gumbel.improve_logits(root, head.estimate, c.gumbel_scale / value_unit(tree, c))
    required = gumbel.required_visits(min(c.gumbel_moves, len(root)), head.budget, head.sims)
    return gumbel.best_with_visits(root, required)


@helper
def best_by_proof(tree: Tree, c: Constants) -> int:
    """Weigh equally the moves that are as good as the proof, and return the likeliest."""
    node, best = tree.nodes[ROOT], NONE
    bar = rank(tree, c, proving_child(tree, c, ROOT), node.mover)
    for i in range(node.count):
        child = int(tree.edges[i].child)
        as_good = is_proven(tree, child) and rank(tree, c, child, node.mover) >= bar
        tree.root[i].policy = as_good
        if as_good and (best == NONE or tree.root[i].prior > tree.root[best].prior):
            best = i
    return best


@helper
def conclude(tree: Tree, c: Constants) -> None:
    """End the search: set the policy, the best move and that move's value."""
    survey_root(tree, c)
    head, root, unit = tree.head, tree.root[: tree.nodes[ROOT].count], value_unit(tree, c)
    if is_proven(tree, ROOT):
        head.best = best_by_proof(tree, c)
    elif head.rule == GUMBEL:
        most_visits = gumbel.improve_logits(root, head.estimate, c.gumbel_scale / unit)
        head.best = gumbel.best_with_visits(root, most_visits)
        gumbel.weigh_by_logits(root)
    else:
        head.best = puct.most_visited(root)
        if c.forced_playouts and head.noisy:
            puct.prune_forced_visits(root, tree.edges, c, unit, head.best)

    total = 0.0
    for move in root:
        total += move.policy
    for move in root:
        move.policy /= total
    child = int(tree.edges[head.best].child)
    for seat in range(len(tree.carry)):
        untried = child == NONE
        tree.carry[seat] = tree.value[ROOT, seat] if untried else q_value(tree, c, child, seat)
    head.phase = DONE
