"""Expansion by compiled rules, which the kernel calls without returning to Python."""

import threading
import warnings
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
from games.rules import OVER
from games.watchdog import inside_rules
from mcts.cache import Batch, Cache, enqueue_leaf
from mcts.jit import array_helper, borrowed, helper, kernel
from mcts.simulate import evaluate, expand, looks_for_wins, next_ply, select
from mcts.tree import (
    EVALUATE,
    EXPAND,
    NONE,
    ROOT,
    SELECT,
    Constants,
    Forest,
    Tree,
    draw_index,
    grown,
    tree_at,
    uniform,
)

STEPS = 64  # for each tree in one call, which keeps calls short even if nothing needs a network
SCRATCH = -1  # a state beyond each tree's slots, for moves that are only tried
AT_TREE, AT_LENGTH, AT_MOVES = range(3)  # the trail: a tree, then the moves tried past its parent


@structref.register
class _RulesType(types.StructRef):  # type: ignore[misc]
    """The rules as first-class functions, so that the kernel holds nothing of any one game."""


class _PackedRules(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_boxing(_RulesType, _PackedRules)
_FUNCTIONS = [(name, types.FunctionType(SIGNATURES[name])) for name in Entries._fields]
_RULES = _RulesType(_FUNCTIONS)


@kernel
def _pack(play: Any, over: Any, mover: Any, moves: Any, odds: Any, results: Any, view: Any) -> Any:
    rules = structref.new(_RULES)
    rules.play, rules.is_over, rules.mover, rules.legal_moves = play, over, mover, moves
    rules.chances, rules.results, rules.observe = odds, results, view
    return rules


@once
def _packed(entries: Entries) -> Any:
    """Passing seven functions costs 200 microseconds a call, and passing one struct, one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
        pack = cast(Any, _pack).compile(tuple(kind for _, kind in _FUNCTIONS))
        return pack(*entries)


@helper
def copy_state(source: State, target: State) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def leave_trail(trail: NDArray[np.int64], length: int, move: int) -> None:
    trail[AT_LENGTH], trail[AT_MOVES + length - 1] = length, move


@array_helper
def winning_move(
    rules: Entries, c: Constants, state: State, after: State, moves: Any, trail: Any
) -> int:
    mover, win = rules.mover(state), NONE
    for i in range(len(moves)):
        leave_trail(trail, 2, moves[i])
        copy_state(state, after)
        rules.play(after, moves[i])
        if rules.is_over(after) and rules.results(after)[mover] >= c.best:
            win = i
            break
    trail[AT_LENGTH] = 1
    return win


@array_helper
def add_payment(rules: Entries, c: Constants, state: State, sign: int, totals: Any) -> None:
    """Add or subtract what each seat has been paid so far."""
    if c.scored or rules.is_over(state):
        results = rules.results(state)
        for seat in range(len(totals)):
            totals[seat] += sign * results[seat]


@array_helper
def play_out(tree: Tree, c: Constants, rules: Entries, states: Any, trail: Any) -> None:
    """Value the new node by one random game."""
    slot = tree.head.parent
    start, state = states[slot], states[SCRATCH]
    copy_state(start, state)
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
    add_payment(rules, c, state, 1, tree.value[slot])
    add_payment(rules, c, start, -1, tree.value[slot])


@array_helper
def play_into_slot(tree: Tree, c: Constants, rules: Entries, states: Any, trail: Any) -> None:
    """Play the selected move, and expand the free slot with what the rules then say."""
    head = tree.head
    state, reward = states[head.nodes], tree.reward[head.nodes]
    for seat in range(len(reward)):
        reward[seat] = 0.0
    if head.nodes != ROOT:
        copy_state(states[head.parent], state)
        rules.play(state, head.move)
        add_payment(rules, c, state, 1, reward)
        if c.scored:
            add_payment(rules, c, states[head.parent], -1, reward)

    over = rules.is_over(state) or next_ply(tree) >= c.max_moves
    mover = OVER if over else rules.mover(state)
    moves, chances, win = state[:0], reward[:0], NONE
    if mover == CHANCE:
        chances = rules.chances(state)
        moves, count = np.empty(len(chances), np.int64), 0
        for outcome in range(len(chances)):
            if chances[outcome] > 0:
                moves[count], chances[count] = outcome, chances[outcome]
                count += 1
        moves = moves[:count]
    elif mover != OVER:
        moves = rules.legal_moves(state)
        if looks_for_wins(tree, c):
            win = winning_move(rules, c, state, states[SCRATCH], moves, trail)
    expand(tree, mover, moves, chances, win)


@kernel
def advance(
    forest: Forest, c: Constants, batch: Batch, cache: Cache, rules: Any, states: Any, trail: Any
) -> None:
    """Search on in every tree, until it needs the evaluator or is done."""
    states, trail = borrowed(states), borrowed(trail)
    for t in range(len(forest.head)):
        tree, steps = tree_at(forest, t), 0
        while steps < STEPS:
            steps += 1
            if tree.head.phase == SELECT:
                select(tree, c)
                continue
            if tree.head.phase != EXPAND:
                break
            trail[AT_TREE], trail[AT_LENGTH], trail[AT_MOVES] = t, 1, tree.head.move
            play_into_slot(tree, c, rules, states[t], trail)
            if tree.head.phase == EVALUATE:
                state = states[t, tree.head.parent]
                if c.playouts:
                    play_out(tree, c, rules, states[t], trail)
                    steps += trail[AT_LENGTH] // 8
                if c.playouts or enqueue_leaf(tree, t, rules.observe(state), batch, cache):
                    evaluate(tree, c)


class CompiledExpander:
    """Keeps each slot's state in an array."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.packed = rules, _packed(rules.compiled)
        self.states = np.zeros((0, 0, len(rules.start().state)), np.int64)  # (trees, slots, state)
        self.trail = np.zeros(AT_MOVES + rules.max_moves + 2, np.int64)
        self.roots: dict[int, Position] = {}

    def resize(self, trees: int, slots: int) -> None:
        self.states = grown(self.states, trees, slots + 1)

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        self.states[t, ROOT] = position.state
        self.roots[t] = position

    def load_kernels(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        advance(forest, c, batch, cache, self.packed, self.states, self.trail)  # all trees are idle

    def advance(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None:
        thread = threading.get_ident()
        inside_rules[thread] = lambda: self._name_stuck_rule(forest)
        try:
            advance(forest, c, batch, cache, self.packed, self.states, self.trail)
        except Exception as error:
            self._retrace(forest)
            raise RulesError(
                f"{self.rules.name}: the compiled rules raised {error!r} in a search, but not "
                "when the same moves were played again. Do they draw random numbers?"
            ) from error
        finally:
            inside_rules.pop(thread, None)

    def _retrace(self, forest: Forest) -> None:
        """Play the kernel's last moves again one call at a time, so that a failure has a name."""
        t, length = self.trail[AT_TREE], self.trail[AT_LENGTH]
        tree, moves = tree_at(forest, t), self.trail[AT_MOVES : AT_MOVES + length].tolist()
        edges, slot = tree.edges[: tree.head.edges], tree.head.parent
        if tree.head.phase == EVALUATE or slot == NONE:
            del moves[0]  # it led to `slot` itself, or there was none
        while slot > ROOT:
            moves.insert(0, edges["move"][edges["child"] == slot][0])
            slot = tree.nodes[slot].parent
        position = self.roots[t]
        for move in moves:
            position = self.rules.play(position, move)
        if position.mover >= 0:
            self.rules.observe(position)

    def _name_stuck_rule(self, forest: Forest) -> str:
        """Retrace on a spare thread, and see in which call that one stops too."""
        spare = threading.Thread(target=self._retrace, args=(forest,), daemon=True)
        spare.start()
        spare.join(timeout=1)
        call = inside_rules.get(spare.ident or 0)
        return call() if call else f"{self.rules.name}: a search"
