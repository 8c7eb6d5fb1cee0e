"""The root of a Gumbel search (Danihelka et al., 2022): sequential halving over sampled moves."""

import math

from mcts.jit import helper
from mcts.tree import NONE, Records

TINY = 1e-30


@helper
def required_visits(moves: int, sims: int, done: int) -> int:
    """How many visits the move must have that gets the next simulation."""
    if moves == 1:
        return done
    phases, level = math.ceil(math.log2(moves)), 0
    while True:
        rounds = max(1, sims // (phases * moves))
        if done < rounds * moves:
            return level + done // moves
        done, level, moves = done - rounds * moves, level + rounds, max(2, moves // 2)


@helper
def mixed_value(root: Records, estimate: float) -> float:
    """The value of an untried move: the network's estimate, corrected by the moves tried."""
    total, weight, weighted_q = 0, TINY, 0.0
    for move in root:
        if move.visits:
            total += move.visits
            weight += max(move.prior, TINY)
            weighted_q += max(move.prior, TINY) * move.q
    return (estimate + total * weighted_q / weight) / (1 + total)


@helper
def improve_logits(root: Records, estimate: float, scale: float) -> int:
    """Leave each move's logit plus its scaled value in `policy`. Return the most visits."""
    untried_q, most = mixed_value(root, estimate), 0
    for move in root:
        most = max(most, int(move.visits))
    for move in root:
        q = move.q if move.visits else untried_q
        move.policy = math.log(max(move.prior, TINY)) + (50 + most) * scale * q
    return most


@helper
def best_with_visits(root: Records, visits: int) -> int:
    """The highest noised logit among moves with these visits, or as near as the solver leaves."""
    best, best_rank = NONE, (0, 0.0)
    for i in range(len(root)):
        rank = -abs(int(root[i].visits) - visits), root[i].policy + root[i].noise
        if not root[i].lost and (best == NONE or rank > best_rank):
            best, best_rank = i, rank
    return best


@helper
def weigh_by_logits(root: Records) -> None:
    """Turn the logits in `policy` into weights."""
    top = -math.inf
    for move in root:
        top = top if move.lost else max(top, move.policy)
    for move in root:
        move.policy = 0.0 if move.lost else math.exp(move.policy - top)
