"""Many searches at once, whose leaves reach the evaluator in one batch.

A network is many times faster on a batch than on one position. So a `Search` holds a forest, with
a tree for each `Request`, and a step runs every tree until it needs the evaluator.

Whoever wants searches is written as a `Task`: a generator that yields a search and a request, is
sent the `Analysis`, and in the end returns its result. A game of self-play or of a match is thus
a plain loop over its moves, and a `Pool` interleaves many of them on one thread.
"""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from operator import setitem
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from games import InputError, Position, Rules
from games.evaluator import Evaluator, Model
from games.sampling import sample
from games.watchdog import machine_bytes
from mcts.cache import LeafQueue
from mcts.compiled import CompiledExpander
from mcts.interpreted import InterpretedExpander
from mcts.jit import kernel
from mcts.latent import LatentExpander, imagined_moves
from mcts.settings import SearchSettings
from mcts.simulate import finish_batches
from mcts.solver import is_proven, proving_child
from mcts.tree import (
    DONE,
    EDGE,
    EXPAND,
    GUMBEL,
    IDLE,
    NEEDS_GROWTH,
    NODE,
    NONE,
    PUCT,
    ROOT,
    ROOT_MOVE,
    UCT,
    Constants,
    Forest,
    Tree,
    empty_forest,
    grown_forest,
    open_search,
    tree_at,
)

T = TypeVar("T")

BATCH_SECONDS = 1e-4  # what a batch costs outside the network, whatever its size
LARGE_TREE = 10**7  # edges and numbers of states, from which a search may not fit in memory
POSITION_BYTES = 1000  # a guess at the Python objects of one position of interpreted rules


class Request(NamedTuple):
    """A position to search. Without a deadline, the result depends on nothing else: neither on
    the searches that share its batches, nor on those before it."""

    position: Position
    sims: int
    rng: np.random.Generator  # the search's own, never the one that rolls the real dice
    explore: bool = False  # add noise at the root, as self-play does
    observation: NDArray[Any] | None = None  # for a model, if the position has no state
    deadline: float = math.inf  # the `time.monotonic()` by which it ends, with whatever it has
    line_length: int = 0  # the most moves wanted in `Analysis.line`


@dataclass(frozen=True, slots=True)
class Analysis:
    """The search's view of a position. The arrays have one entry per legal move."""

    best: int
    moves: NDArray[np.int64]  # in the order in which the rules list them
    priors: NDArray[np.float64]  # the network's, without noise
    visits: NDArray[np.int64]
    values: NDArray[np.float64]  # for the mover; NaN where the move was not tried
    policy: NDArray[np.float64]  # the priors as improved by the search
    value: NDArray[np.float64]  # (players,) the return to come after the best move, by seat
    proven: bool  # whether `value` is exact
    line: tuple[int, ...] = ()  # the moves expected, from the best one on and up to any chance

    def draw_move(self, temperature: float, rng: np.random.Generator) -> int:
        """A move drawn from policy ** (1 / temperature); at 0, the best."""
        if temperature == 0:
            return self.best
        totals = ((self.policy / self.policy.max()) ** (1 / temperature)).cumsum()
        return int(self.moves[totals.searchsorted(rng.random() * totals[-1], side="right")])


class Expander(Protocol):
    """What stands behind the tree's slots: the one part of a search that knows the game."""

    exploration_grows: bool  # these two are described in `Constants`
    value_noise: float

    def resize(self, trees: int, slots: int) -> None:
        """Follow the forest to a larger size."""

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None:
        """Put a position behind the root of tree `t`."""

    def load_kernels(self, forest: Forest, c: Constants) -> None:
        """Compile now, so that no clock takes it for searching, nor the watchdog for a hang."""

    def advance(self, forest: Forest, c: Constants) -> None:
        """Run simulations until every tree needs the evaluator, and evaluate that batch."""


class Analyst(Protocol):
    """What answers requests, many at once: a `Search`, or `mcts.unsearched`."""

    rules: Rules

    def __len__(self) -> int:
        """The requests that are still open."""

    def submit(self, request: Request, then: Callable[[Analysis], None]) -> None: ...

    def step(self) -> None: ...


class Search:
    """A forest of searches for one thread. With no evaluator, it is UCT with random playouts."""

    def __init__(
        self, rules: Rules, settings: SearchSettings, evaluator: Evaluator | None, leaves: int = 1
    ) -> None:
        """Each tree puts up to so many `leaves` into a batch, if it searches the real rules."""
        if rules.hidden_information and evaluator is not None:
            raise InputError(f"A search would see the secrets of {rules.name}.")
        self.rules = rules
        self.settings = settings
        self.evaluator = evaluator
        self.counts: Counter[str] = Counter()  # sims, evals, hits, batches, search_ns, network_ns
        self._leaves = leaves
        self._branching = branching_of(rules, settings, evaluator)
        self._state_size = len(rules.start().state) if rules.compiled else 0
        self._expander = self._choose_expander()
        self._constants = self._gather_constants()
        self._forest = empty_forest(rules.players)
        self._running: dict[int, tuple[Request, Callable[[Analysis], None]]] = {}  # by tree
        self._deadlines: dict[int, float] = {}  # of the trees that have one
        self._free: list[int] = []
        self._grow(trees=1, slots=64, edges=256)
        self._expander.load_kernels(self._forest, self._constants)
        open_tree(self._forest, 0, PUCT, False, 0, 0, np.uint64(0))  # only to load it
        self._forest.head["phase"] = IDLE
        if leaves > 1:
            finish_batches(self._forest, self._constants)

    def __len__(self) -> int:
        return len(self._running)

    def submit(self, request: Request, then: Callable[[Analysis], None]) -> None:
        """Start a search. A later `step` passes its analysis to `then`."""
        position = request.position
        self.rules.require_decision(position)
        node_size = (self._branching or len(position.moves)) + self._state_size
        if request.sims * node_size > LARGE_TREE and request.deadline == math.inf:
            _require_room(self.rules, request.sims, self._branching)
        if not self._free:
            self._grow(trees=2 * len(self._running))
        if len(position.moves) > self._forest.root.shape[1]:
            self._grow(moves=len(position.moves))
        t = self._free.pop()
        self._running[t] = (request, then)
        if request.deadline < math.inf:
            self._deadlines[t] = request.deadline
        self._set_root(t, request)

    def step(self) -> None:
        """Advance every search by one batch."""
        self._advance()
        for t in np.flatnonzero(self._forest.head["phase"] == DONE).tolist():
            self._finish(t)

    def use(self, evaluator: Evaluator) -> None:
        """Take new weights, and forget all that the old ones said: running searches start again."""
        self.evaluator = evaluator
        self._expander = self._choose_expander()
        self._expander.resize(*self._forest.nodes.shape)
        for t, (request, _) in self._running.items():
            self._set_root(t, request)

    def _advance(self) -> None:
        began = time.perf_counter_ns()
        with np.errstate(over="ignore"):  # hashes wrap round, also when kernels run in Python
            self._expander.advance(self._forest, self._constants)
        took_ns = time.perf_counter_ns() - began
        self.counts["search_ns"] += took_ns
        for t, deadline in self._deadlines.items():
            if time.monotonic() + took_ns / 1e9 >= deadline:  # there is no time for another step
                self._forest.head["budget"][t] = min(self._forest.head["budget"][t], 1)
        if self._leaves > 1:
            finish_batches(self._forest, self._constants)
        if (self._forest.head["phase"] == NEEDS_GROWTH).any():
            self._make_room()

    def _choose_expander(self) -> Expander:
        rules = self.rules
        evaluator = self.evaluator
        checking = partial(checked, rules=rules, counts=self.counts)
        if isinstance(evaluator, Model):
            return LatentExpander(
                rules,
                self.settings.children,
                initial=checking(evaluator),
                recurrent=checking(evaluator.step),
            )
        if not rules.copyable:
            raise InputError(f"{rules.name} cannot be copied, so only MuZero can search it.")
        evaluate = None if evaluator is None else checking(evaluator)
        queue = LeafQueue(rules, evaluate, self.settings.cache_mb, self.counts, self._leaves)
        if rules.compiled:
            return CompiledExpander(rules, queue)
        return InterpretedExpander(rules, queue)

    def _gather_constants(self) -> Constants:
        rules = self.rules
        worst, best = (-math.inf, math.inf) if rules.scored else rules.result_range
        return Constants(
            **self.settings.model_dump(include=set(Constants._fields)),
            worst=float(worst),
            best=float(best),
            draw=float(rules.draw_result),
            scored=bool(rules.scored),
            max_moves=int(rules.max_moves),
            playouts=self.evaluator is None,
            leaves=self._leaves,
            exploration_grows=self._expander.exploration_grows,
            value_noise=self._expander.value_noise,
        )

    def _set_root(self, t: int, request: Request) -> None:
        """Empty a tree, and draw its seed and its root's noise."""
        forest = self._forest
        rng = request.rng
        rule = self._root_rule(request)
        seed = np.uint64(rng.bit_generator.random_raw())
        open_tree(forest, t, rule, request.explore, int(request.sims), request.position.ply, seed)

        count = len(request.position.moves)
        noise = forest.root["noise"][t, :count]
        if not request.explore:
            noise[:] = 0
        elif rule == GUMBEL:
            noise[:] = rng.gumbel(size=count)
        else:
            noise[:] = rng.dirichlet(np.full(count, self.settings.noise_concentration / count))
        self._expander.set_root(t, request.position, request.observation)

    def _root_rule(self, request: Request) -> int:
        if self.evaluator is None:
            return UCT
        if request.deadline < math.inf:
            return PUCT  # sequential halving must know its budget from the start
        name = self.settings.rule if request.explore else self.settings.match_rule
        return GUMBEL if name == "gumbel" else PUCT

    def _finish(self, t: int) -> None:
        """Hand over the analysis of a tree that is done, and free the tree."""
        forest = self._forest
        request, then = self._running.pop(t)
        self._deadlines.pop(t, None)
        moves = request.position.moves
        head = forest.head[t]
        root = forest.root[t, : len(moves)]
        analysis = Analysis(
            best=int(moves[head["best"]]),
            moves=moves,
            priors=root["prior"].copy(),
            visits=root["visits"].copy(),
            values=root["q"].copy(),
            policy=root["policy"].copy(),
            value=forest.carry[t].copy(),
            proven=bool(forest.nodes["proof"][t, ROOT] != NONE),
            line=self._line(t, request.line_length) if request.line_length else (),
        )
        self.counts["sims"] += int(head["sims"])
        head["phase"] = IDLE
        self._free.append(t)
        then(analysis)

    def _line(self, t: int, length: int) -> tuple[int, ...]:
        """The principal variation."""
        tree = tree_at(self._forest, t)
        edges = [tree.edges[tree.head.best]]
        while len(edges) < length:
            edge = _expected_edge(tree, self._constants, int(edges[-1].child))
            if edge == NONE:
                break
            edges.append(tree.edges[edge])
        return tuple(int(edge.move) for edge in edges)

    def _make_room(self) -> None:
        """Double whichever array a tree has run out of."""
        head = self._forest.head
        slots = self._forest.nodes.shape[1]
        full = head["phase"] == NEEDS_GROWTH
        head["phase"][full] = EXPAND
        if (head["node_count"][full] == slots).any():
            self._grow(slots=2 * slots)
        else:
            self._grow(edges=2 * self._forest.edges.shape[1])

    def _grow(self, trees: int = 0, slots: int = 0, edges: int = 0, moves: int = 0) -> None:
        self._free += reversed(range(len(self._forest.head), trees))
        try:
            self._forest = grown_forest(self._forest, trees, slots, edges, moves)
            self._expander.resize(*self._forest.nodes.shape)
        except MemoryError:
            raise InputError(
                f"The searches of {self.rules.name} have run out of memory. "
                "Use fewer simulations, or fewer games at once."
            ) from None


@kernel
def open_tree(
    forest: Forest, t: int, rule: int, explores: bool, sims: int, ply: int, seed: np.uint64
) -> None:
    open_search(tree_at(forest, t), rule, explores, sims, ply, seed)


def _expected_edge(tree: Tree, c: Constants, slot: int) -> int:
    """The move that proves a node or else its most visited, if a player moves there and has one."""
    if slot == NONE or (node := tree.nodes[slot]).mover < 0:
        return NONE
    children = tree.edges["child"][node.first : node.first + node.count]
    if is_proven(tree, slot):
        merits = children == proving_child(tree, c, slot)
    else:
        merits = np.where(children == NONE, 0, tree.nodes["visits"][children])
    return int(node.first + merits.argmax()) if merits.any() else NONE


def branching_of(rules: Rules, settings: SearchSettings, evaluator: Evaluator | None) -> int | None:
    """The edges of a node, if those are not the legal moves."""
    return imagined_moves(rules, settings.children) if isinstance(evaluator, Model) else None


def tree_bytes(rules: Rules, sims: int, branching: int | None = None) -> int:
    """About the most memory that one search takes, for deciding how many to run at once.

    `branching` is the edges of a node. By default it is what random games show.
    """
    games_seen = sample(rules)
    edges = games_seen.branching if branching is None else branching
    nodes = 2 if games_seen.has_dice else 1  # that a simulation adds
    node = NODE.itemsize + 2 * 8 * rules.players  # with its value and its reward
    # Interpreted rules keep a position for each slot, with its own list of the moves.
    state = rules.start().state.nbytes if rules.compiled else POSITION_BYTES + 8 * edges
    used = (sims + 1) * (nodes * (node + state) + edges * EDGE.itemsize)
    return round(2 * used + edges * ROOT_MOVE.itemsize)  # arrays grow by doubling


def _require_room(rules: Rules, sims: int, branching: int | None) -> None:
    least = tree_bytes(rules, sims, branching) / 2  # before its arrays have doubled
    if least > machine_bytes():
        fitting = int(sims * machine_bytes() / least / 8)
        raise InputError(
            f"A search of {rules.name} with {sims:,} simulations needs about {least / 2**30:,.1f} "
            f"GB, and there are {machine_bytes() / 2**30:,.1f} GB. Try {fitting:,}."
        )


def checked(evaluator: Evaluator, rules: Rules, counts: Counter[str]) -> Evaluator:
    """The evaluator, with its work counted and its answers fit for kernels, which check nothing."""

    def evaluate(*inputs: NDArray[Any]) -> tuple[NDArray[np.float32], ...]:
        rows = len(inputs[0])
        began = time.perf_counter_ns()
        answers = tuple(np.ascontiguousarray(array, np.float32) for array in evaluator(*inputs))
        counts["network_ns"] += time.perf_counter_ns() - began
        counts["evals"] += rows
        counts["batches"] += 1
        logits, values = answers[:2]
        if logits.shape != (rows, rules.actions) or values.shape != (rows, rules.players):
            raise ValueError(f"the evaluator returned the shapes {logits.shape} and {values.shape}")
        if not (np.isfinite(logits).all() and np.isfinite(values).all()):
            raise FloatingPointError("The network returned a number that is not finite.")
        return answers

    return evaluate


Task: TypeAlias = Generator[tuple[Analyst, Request], Analysis, T]


class Pool(Generic[T]):
    """Keeps up to `size` tasks in flight. They survive from one `run` to the next.

    No search refers back to the pool or to a task. So a pool that is dropped in mid-game, as by a
    gate's early verdict, frees its trees and caches at once, not at some later garbage collection.
    """

    def __init__(self, tasks: Iterator[Task[T]], size: int) -> None:
        self._tasks = tasks
        self._size = size
        self._searches: dict[int, Analyst] = {}  # by id
        self._waiting: dict[int, Task[T]] = {}  # by id
        self._answers: dict[int, Analysis] = {}  # by their task's id
        self._finished: deque[T] = deque()
        self.batches = 0
        self.load = 0  # the tasks in flight, summed over those batches

    def run(self, stop: threading.Event) -> Iterator[T]:
        """Yield the tasks' results as they finish, until there are no more or `stop` is set."""
        while not stop.is_set():
            self._top_up()
            if not self._waiting and not self._finished:
                return
            for search in list(self._searches.values()):
                if len(search):
                    self.batches += 1
                    self.load += len(self._waiting)
                    search.step()
                for key in list(self._answers):
                    self._resume(self._waiting.pop(key), self._answers.pop(key))
            while self._finished:
                yield self._finished.popleft()

    def _top_up(self) -> None:
        while len(self._waiting) + len(self._finished) < self._size:
            task = next(self._tasks, None)
            if task is None:
                return
            self._resume(task, None)

    def _resume(self, task: Task[T], analysis: Analysis | None) -> None:
        """Run a task up to its next request, or to its end."""
        try:
            search, request = next(task) if analysis is None else task.send(analysis)
        except StopIteration as end:
            self._finished.append(end.value)
        else:
            self._searches[id(search)] = search
            self._waiting[id(task)] = task
            search.submit(request, partial(setitem, self._answers, id(task)))
