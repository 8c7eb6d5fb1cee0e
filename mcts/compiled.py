"""Expansion by compiled rules, which the kernel calls without returning to Python.

The kernel receives the rules as function values. So it holds nothing of any one game, and is
compiled once for all of them. It has no traceback to show when a rule fails or hangs, so it
leaves a trail of the moves that it is trying, which Python can play again one call at a time.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache as once
from typing import Any, cast

import numpy as np
from numba import types
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.experimental import structref
from numpy.typing import NDArray

from games import CHANCE, Position, Rules, RulesError, State
from games.compiler import SIGNATURES
from games.laws import Entries
from games.rules import FAILURES, OVER
from games.watchdog import inside_rules
from mcts.cache import Cache, LeafBatch, LeafQueue, enqueue_leaf
from mcts.jit import array_helper, borrowed, helper, kernel
from mcts.simulate import expand, finish_simulation, leave_leaf, looks_for_wins, next_ply, select
from mcts.tree import (
    EVALUATE,
    EXPAND,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Floats,
    Forest,
    Integers,
    Tree,
    draw_index,
    grown,
    tree_at,
    uniform,
)

STEPS = 64  # for each leaf of one call, which keeps calls short even if nothing needs a network
PLAYOUT_MOVES_PER_STEP = 8
SCRATCH = -1  # a state beyond each tree's slots, for moves that are only tried
AT_TREE, AT_LENGTH, AT_MOVES = range(3)  # the trail: a tree, and the moves tried from `head.slot`


class CompiledExpander:
    """Keeps each slot's state in an array."""

    exploration_grows = False
    value_noise = 0.0

    def __init__(self, rules: Rules, queue: LeafQueue) -> None:
        self._game = rules
        self._queue = queue
        self.rules = packed(rules.compiled)
        self.states = np.zeros((0, 0, len(rules.start().state)), np.int64)  # (trees, slots, state)
        self.trail = np.zeros(AT_MOVES + rules.max_moves + 2, np.int64)
        self._roots: dict[int, Position] = {}
        self.root_of: Callable[[int], Position] = self._roots.__getitem__  # by tree

    def resize(self, trees: int, slots: int) -> None:
        self.states = grown(self.states, trees, slots + 1)
        self._queue.resize(trees)

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self.states[t, ROOT] = position.state
        self._roots[t] = position

    def load_kernels(self, forest: Forest, c: Constants) -> None:
        self._simulate(forest, c)
        self._queue.load_kernels(forest, c)

    def advance(self, forest: Forest, c: Constants) -> None:
        with watched(self._game, lambda: self._retrace(forest)):
            self._simulate(forest, c)
        self._queue.flush(forest, c)

    def _simulate(self, forest: Forest, c: Constants) -> None:
        queue = self._queue
        simulate(forest, c, queue.batch, queue.cache, self.rules, self.states, self.trail)

    def _retrace(self, forest: Forest) -> None:
        """Play the kernel's last moves again one call at a time, so that a failure has a name."""
        t = self.trail[AT_TREE]
        moves = self.trail[AT_MOVES : AT_MOVES + self.trail[AT_LENGTH]].tolist()
        tree = tree_at(forest, t)
        edges = tree.edges[: tree.head.edge_count]
        slot = tree.head.slot
        if tree.head.phase == EVALUATE or slot == NONE:
            del moves[0]  # it led to `slot` itself, or there was none
        while slot > ROOT:
            moves.insert(0, edges["move"][edges["child"] == slot][0])
            slot = tree.nodes[slot].parent
        position = self.root_of(int(t))
        for move in moves:
            position = self._game.play(position, move)
        if position.mover >= 0:
            self._game.observe(position)


@contextmanager
def watched(rules: Rules, retrace: Callable[[], object]) -> Iterator[None]:
    """For a kernel that calls rules. `retrace` makes its last calls again, from Python."""
    thread = threading.get_ident()
    inside_rules[thread] = lambda: _name_stuck_rule(rules, retrace)
    try:
        yield
    except FAILURES as error:
        retrace()
        raise RulesError(
            f"{rules.name}: the compiled rules raised {error!r} in a search, but not "
            "when the same moves were played again. Do they draw random numbers?"
        ) from error
    finally:
        inside_rules.pop(thread, None)


def _name_stuck_rule(rules: Rules, retrace: Callable[[], object]) -> str:
    """Retrace on a spare thread, and see in which call that one stops too."""
    spare = threading.Thread(target=retrace, daemon=True)
    spare.start()
    spare.join(timeout=1)
    call = inside_rules.get(spare.ident or 0)
    return call() if call else f"{rules.name}: a search"


@kernel
def simulate(
    forest: Forest,
    c: Constants,
    batch: LeafBatch,
    cache: Cache,
    rules: Entries,
    states: Integers,
    trail: Integers,
) -> None:
    """Run simulations in every tree, until it needs the evaluator or is done."""
    states = borrowed(states)
    trail = borrowed(trail)
    for t in range(len(forest.head)):
        tree = tree_at(forest, t)
        steps = 0
        while steps < STEPS * tree.head.width:
            steps += 1
            if tree.head.phase == SELECT:
                select(tree, c)
                continue
            if tree.head.phase != EXPAND:
                break
            trail[AT_TREE] = t
            leave_trail(trail, 1, tree.head.move)
            play_into_slot(tree, c, rules, states[t], trail)
            if tree.head.phase != EVALUATE:
                continue
            if c.playouts:
                play_out(tree, c, rules, states[t], trail)
                steps += trail[AT_LENGTH] // PLAYOUT_MOVES_PER_STEP
                finish_simulation(tree, c)
            else:
                observation = rules.observe(states[t, tree.head.slot])
                leave_leaf(tree, c, enqueue_leaf(tree, t, observation, batch, cache))


@array_helper
def play_into_slot(
    tree: Tree, c: Constants, rules: Entries, states: Integers, trail: Integers
) -> None:
    """Play the selected move, and expand the free slot with what the rules then say."""
    head = tree.head
    state = states[head.node_count]
    reward = tree.reward[head.node_count]
    for seat in range(len(reward)):
        reward[seat] = 0.0
    over = False
    if head.slot != NONE:  # the root's state is in place
        copy_state(states[head.slot], state)
        rules.play(state, head.move)
        over = rules.is_over(state) or next_ply(tree) >= c.max_moves
        if over or c.scored:
            set_payment(rules, c, states[head.slot], state, reward)

    mover = OVER if over else rules.mover(state)
    moves = state[:0]  # both empty
    chances = reward[:0]
    win = NONE
    if mover == CHANCE:
        chances = rules.chances(state)
        moves = possible_outcomes(chances)
    elif mover != OVER:
        moves = rules.legal_moves(state)
        if looks_for_wins(tree, c, len(moves)):
            win = winning_move(rules, c, state, states[SCRATCH], moves, trail)
    expand(tree, mover, moves, chances, win)


@array_helper
def set_payment(rules: Entries, c: Constants, before: State, after: State, paid: Floats) -> None:
    """Set what each seat is paid between two states. Unless the game is scored, the second is
    its last: either its end, or its cap, which counts as a draw."""
    if not (c.scored or rules.is_over(after)):
        for seat in range(len(paid)):
            paid[seat] = c.draw
        return
    results = rules.results(after)
    for seat in range(len(paid)):
        paid[seat] = results[seat]
    if c.scored:
        results = rules.results(before)
        for seat in range(len(paid)):
            paid[seat] -= results[seat]


@array_helper
def possible_outcomes(chances: Floats) -> Integers:
    """The outcomes that can happen. Their probabilities move to the front of `chances`."""
    outcomes = np.empty(len(chances), np.int64)
    count = 0
    for outcome in range(len(chances)):
        if chances[outcome] > 0:
            outcomes[count] = outcome
            chances[count] = chances[outcome]
            count += 1
    return outcomes[:count]


@array_helper
def winning_move(
    rules: Entries, c: Constants, state: State, scratch: State, moves: Integers, trail: Integers
) -> int:
    """The index of a move that ends the game with the mover's best result, or NONE."""
    mover = rules.mover(state)
    win = NONE
    for i in range(len(moves)):
        leave_trail(trail, 2, moves[i])
        copy_state(state, scratch)
        rules.play(scratch, moves[i])
        if rules.is_over(scratch) and rules.results(scratch)[mover] >= c.best:
            win = i
            break
    trail[AT_LENGTH] = 1
    return win


@array_helper
def play_out(tree: Tree, c: Constants, rules: Entries, states: Integers, trail: Integers) -> None:
    """Value the leaf by one game of random moves."""
    slot = tree.head.slot
    state = states[SCRATCH]
    copy_state(states[slot], state)
    for played in range(c.max_moves - tree.nodes[slot].ply):
        if rules.is_over(state):
            break
        if rules.mover(state) == CHANCE:
            move = draw_index(rules.chances(state), tree.rng)
        else:
            moves = rules.legal_moves(state)
            move = moves[int(uniform(tree.rng) * len(moves))]
        leave_trail(trail, 2 + played, move)
        rules.play(state, move)
    set_payment(rules, c, states[slot], state, tree.value[slot])


@helper
def copy_state(source: State, target: State) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def leave_trail(trail: Integers, length: int, move: int) -> None:
    """Make `move` the last of a trail of this length."""
    trail[AT_LENGTH] = length
    trail[AT_MOVES + length - 1] = move


# Passing seven functions to a kernel costs 200 microseconds a call, and one struct of them, one.


@structref.register
class _RulesType(types.StructRef):  # type: ignore[misc]
    pass


class _PackedRules(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_boxing(_RulesType, _PackedRules)
_FUNCTIONS = [(name, types.FunctionType(SIGNATURES[name])) for name in Entries._fields]
_RULES = _RulesType(_FUNCTIONS)


@kernel
def _pack(
    play: Any, is_over: Any, mover: Any, legal_moves: Any, chances: Any, results: Any, observe: Any
) -> Any:
    rules = structref.new(_RULES)
    rules.play = play
    rules.is_over = is_over
    rules.mover = mover
    rules.legal_moves = legal_moves
    rules.chances = chances
    rules.results = results
    rules.observe = observe
    return rules


@once
def packed(entries: Entries) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
        pack = cast(Any, _pack).compile(tuple(kind for _, kind in _FUNCTIONS))
        return pack(*entries)
