"""Many leaves of one tree in a batch, by virtual visits (after Chaslot et al., 2008).

Self-play fills its batches with one leaf from each of many games. A single game has only one tree,
and a batch of one leaves the network at a fraction of its speed. So with `Constants.leaves` above
1, a walk does not wait for its leaf's value. It leaves a pending visit on each node of its way,
and the next walk starts at once. PUCT counts those visits in N(a) but not in q(a), so the walks
spread over the moves about as they would have if each had found the value that it expected.

A leaf is held even if the cache has answered it, so the cache still changes no result.
"""

from games import CHANCE
from mcts.jit import helper
from mcts.tree import NONE, PUCT, ROOT, SELECT, WAITING, Constants, Tree

SIMS_PER_LEAF = 16  # a batch is blind to its own results, so it stays a small part of the search
WALKS_PER_LEAF = 2  # a batch ends early if most of its walks collide


@helper
def is_held(tree: Tree, slot: int) -> bool:
    """Whether a node is a leaf that waits for the end of the batch."""
    node = tree.nodes[slot]
    return bool(node.pending > 0 and node.visits == 0 and node.mover != CHANCE)


@helper
def hold_leaf(tree: Tree) -> None:
    """Go on from EVALUATE without the leaf's value."""
    tree.head.held += 1
    abandon_walk(tree)


@helper
def abandon_walk(tree: Tree) -> None:
    """Leave a pending visit from `head.slot` upwards, and start the next walk or end the batch.

    A walk that collides with a held leaf ends here too, and so steers the next one further away.
    """
    head = tree.head
    slot = head.slot
    while slot != NONE:
        tree.nodes[slot].pending += 1
        slot = tree.nodes[slot].parent
    head.slot = ROOT
    head.phase = WAITING if is_batch_full(tree) else SELECT


@helper
def is_batch_full(tree: Tree) -> bool:
    head = tree.head
    is_spent = head.sims + head.held >= head.budget
    walks = tree.nodes[ROOT].pending
    return bool(is_spent or head.held >= head.width or walks >= WALKS_PER_LEAF * head.width)


@helper
def release_leaf(tree: Tree, leaf: int) -> None:
    """Take back the pending visits on the way to a held leaf, and stand on it again."""
    slot = leaf
    while slot != NONE:
        tree.nodes[slot].pending = 0
        slot = tree.nodes[slot].parent
    tree.head.held -= 1
    tree.head.slot = leaf


@helper
def open_batch(tree: Tree, c: Constants) -> None:
    """Sequential halving counts the root's visits one by one, so only PUCT gets wide batches."""
    head = tree.head
    head.batch_start = head.node_count
    head.width = min(c.leaves, 1 + head.sims // SIMS_PER_LEAF) if head.rule == PUCT else 1
