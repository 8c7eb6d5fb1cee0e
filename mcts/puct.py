"""Selection by upper confidence bounds: PUCT with a network, and UCT with random playouts."""

import math

from mcts.jit import helper
from mcts.solver import is_lost
from mcts.tree import NONE, ROOT, UCT, Constants, Records, Tree, q_value, uniform, value_unit

ROOT_TEMPERATURE = 1.1  # flattens the root's prior before noise is mixed in
UCT_EXPLORATION = 2.0
MUZERO_BASE = 19652


@helper
def reach_after(visits: int, c: Constants) -> float:
    """What multiplies the prior. In MuZero's form the constant grows slowly with the visits."""
    growth = math.log((visits + MUZERO_BASE + 1) / MUZERO_BASE) if c.learned else 0.0
    return (c.exploration + growth) * math.sqrt(visits + 0.01)


@helper
def choose_edge(tree: Tree, c: Constants, slot: int) -> int:
    """The edge with the highest bound, among those not proven lost."""
    node, unit = tree.nodes[slot], value_unit(tree, c)
    total, prior_tried = 0, 0.0
    for edge in range(node.first, node.first + node.count):
        if tree.edges[edge].child != NONE:
            total += tree.nodes[tree.edges[edge].child].visits
            prior_tried += tree.edges[edge].prior
    untried_q = tree.value[slot, node.mover] / unit - c.first_play_urgency * math.sqrt(prior_tried)
    reach = reach_after(total, c)
    forcing = c.forced_playouts and slot == ROOT and tree.head.noisy != 0

    best, best_score = NONE, -math.inf
    for edge in range(node.first, node.first + node.count):
        child, prior = int(tree.edges[edge].child), tree.edges[edge].prior
        if is_lost(tree, c, child, node.mover):
            continue
        visits = 0 if child == NONE else int(tree.nodes[child].visits)
        q = untried_q if child == NONE else q_value(tree, c, child, node.mover) / unit
        if tree.head.rule == UCT:
            bonus = math.sqrt(math.log(total + 1) / visits) if visits else 1e6 + uniform(tree.rng)
            score = q + UCT_EXPLORATION * bonus
        elif forcing and 0 < visits < math.sqrt(2 * prior * total):
            return edge
        else:
            score = q + reach * prior / (1 + visits)
        if best == NONE or score > best_score:
            best, best_score = edge, score
    return best


@helper
def add_root_noise(tree: Tree, c: Constants) -> None:
    """Mix the noise into the root's edges; the network's own priors stay in `tree.root`."""
    count, total = tree.nodes[ROOT].count, 0.0
    for i in range(count):
        total += tree.root[i].prior ** (1 / ROOT_TEMPERATURE)
    for i in range(count):
        flattened = tree.root[i].prior ** (1 / ROOT_TEMPERATURE) / total
        tree.edges[i].prior = (1 - c.noise) * flattened + c.noise * tree.root[i].noise


@helper
def most_visited(root: Records) -> int:
    """Weigh the root's moves by their visits, or failing any by their priors; return the best."""
    best, best_rank = NONE, (0, 0.0)
    for i in range(len(root)):
        rank = int(root[i].visits), root[i].q if root[i].visits else root[i].prior
        if not root[i].lost and (best == NONE or rank > best_rank):
            best, best_rank = i, rank
    for move in root:
        move.policy = 0.0 if move.lost else move.visits if root[best].visits else move.prior
    return best


@helper
def prune_forced_visits(
    root: Records, edges: Records, c: Constants, unit: float, best: int
) -> None:
    """Take from each move's weight the visits that PUCT would not have given it."""
    total = 0
    for move in root:
        total += move.visits
    reach = reach_after(total, c)
    bar = root[best].q / unit + reach * edges[best].prior / (1 + root[best].visits)
    for i in range(len(root)):
        if i != best and root[i].visits and root[i].q / unit < bar:
            earned = reach * edges[i].prior / (bar - root[i].q / unit) - 1
            root[i].policy = math.ceil(min(root[i].policy, max(0.0, earned)))
