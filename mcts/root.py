"""The root, where the rule differs and where a search ends in a move and a policy."""

import math

from mcts import gumbel, puct
from mcts.jit import helper
from mcts.solver import is_lost, is_proven, proving_child, rank
from mcts.tree import DONE, GUMBEL, NONE, PUCT, ROOT, Constants, Tree, q_value, value_unit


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
