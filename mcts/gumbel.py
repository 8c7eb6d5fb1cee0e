"""The root of a Gumbel search: "Policy improvement by planning with Gumbel" (Danihelka et al.,
2022). Unlike PUCT's visit counts, its policy improves on the prior with only a few simulations.

With g(a) drawn once from a Gumbel distribution, the m moves with the highest g(a) + logit(a) are
a sample from the prior without replacement. Sequential halving spends the simulations on them in
phases, and after each phase keeps the better half by

    g(a) + logit(a) + sigma(q(a))

The last move left is played, and softmax(logit + sigma(q)) over all moves is the policy target.
Matches set g to 0. Every function here takes `root`, the (moves,) ROOT_MOVE records.
"""

import math

from mcts.jit import helper
from mcts.tree import NONE, Records

VISIT_OFFSET = 50  # the paper's c_visit
TINY = 1e-30


@helper
def required_visits(moves: int, sims: int, done: int) -> int:
    """The schedule of sequential halving: how many visits the next move to be tried has so far.

    Each of ceil(log2(moves)) phases gets an equal share of the simulations, and spends it in
    rounds of one visit for each move that is left. A move that misses a round never has the
    required visits again, so no list of the survivors is kept.
    """
    if moves == 1:
        return done
    phases = math.ceil(math.log2(moves))
    visits = 0
    while True:
        rounds = max(1, sims // (phases * moves))
        if done < rounds * moves:
            return visits + done // moves
        done -= rounds * moves
        visits += rounds
        moves = max(2, moves // 2)


@helper
def best_with_visits(root: Records, visits: int) -> int:
    """The highest g + logit + sigma(q) among the moves with so many visits.

    `improve_logits` has left logit + sigma(q) in `policy`, and g is the `noise`. If the solver has
    ruled all of those moves out, the nearest number of visits will do.
    """
    best = NONE
    best_rank = (0, 0.0, 0.0)
    for i in range(len(root)):
        move = root[i]
        rank = (-abs(int(move.visits) - visits), move.policy + move.noise, move.lot)
        if not move.lost and (best == NONE or rank > best_rank):
            best = i
            best_rank = rank
    return best


@helper
def improve_logits(root: Records, estimate: float, scale: float) -> int:
    """Leave logit(a) + sigma(q(a)) in each move's `policy`, and return the most visits.

        sigma(q) = (50 + the most visits) * scale * q

    So the values count for more as the search goes on. An untried move gets `mixed_value`, which
    the paper calls completing the values.
    """
    untried_q = mixed_value(root, estimate)
    most = 0
    for move in root:
        most = max(most, int(move.visits))
    for move in root:
        q = move.q if move.visits else untried_q
        move.policy = math.log(max(move.prior, TINY)) + (VISIT_OFFSET + most) * scale * q
    return most


@helper
def mixed_value(root: Records, estimate: float) -> float:
    """The network's estimate v of the root, corrected by the T visits so far.

    v_mix = (v + T * the mean of q over the moves tried, weighted by their priors) / (1 + T)
    """
    total = 0
    weight = TINY
    weighted_q = 0.0
    for move in root:
        if move.visits:
            total += move.visits
            weight += max(move.prior, TINY)
            weighted_q += max(move.prior, TINY) * move.q
    return (estimate + total * weighted_q / weight) / (1 + total)


@helper
def weigh_by_logits(root: Records) -> None:
    """Turn the logits in `policy` into the weights of a softmax, with none for a proven loss."""
    top = -math.inf
    for move in root:
        if not move.lost:
            top = max(top, move.policy)
    for move in root:
        move.policy = 0.0 if move.lost else math.exp(move.policy - top)
