"""Many searches at once, whose questions reach the evaluator in one batch.

A game is a generator: it yields a search and a request, is sent the analysis, and in the end
returns its result. Self-play, matches and analysis are all written this way, and a `Pool`
interleaves them on one thread.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from games import InputError, Position, Rules
from games.evaluator import Evaluator, Model
from mcts.cache import Batch, Cache, apply_batch, empty_batch, empty_cache
from mcts.compiled import CompiledExpander
from mcts.interpreted import InterpretedExpander
from mcts.latent import LatentExpander
from mcts.settings import SearchSettings
from mcts.tree import (
    DONE,
    EXPAND,
    GUMBEL,
    HEAD,
    IDLE,
    NEEDS_GROWTH,
    NONE,
    PUCT,
    ROOT,
    UCT,
    Constants,
    Forest,
    empty_forest,
    grown_forest,
)

_FRESH_HEAD = np.zeros(1, HEAD)[0]
_FRESH_HEAD.phase = EXPAND
_FRESH_HEAD.parent = _FRESH_HEAD.edge = _FRESH_HEAD.move = NONE

T = TypeVar("T")


class Request(NamedTuple):
    position: Position
    sims: int
    rng: np.random.Generator  # the search's own, never the one that rolls the real dice
    explore: bool = False  # add noise at the root, as self-play does
    observation: NDArray[Any] | None = None  # for a model, if the position has no state


@dataclass(frozen=True, slots=True)
class Analysis:
    """The search's view of a position. The arrays have one entry per legal move."""

    best: int
    moves: NDArray[np.int64]
    priors: NDArray[np.float64]  # the network's, without noise
    visits: NDArray[np.int64]
    values: NDArray[np.float64]  # for the mover; NaN where the move was not tried
    policy: NDArray[np.float64]  # the priors as improved by the search
    value: NDArray[np.float64]  # (players,) the return to come after the best move, by seat
    proven: bool  # whether `value` is exact

    def draw_move(self, temperature: float, rng: np.random.Generator) -> int:
        """A move drawn from policy ** (1 / temperature); at 0, the best."""
        if temperature == 0:
            return self.best
        totals = ((self.policy / self.policy.max()) ** (1 / temperature)).cumsum()
        return int(self.moves[totals.searchsorted(rng.random() * totals[-1], side="right")])


class Expander(Protocol):
    """What stands behind the tree's slots: the one part of a search that knows the game."""

    def resize(self, trees: int, slots: int) -> None: ...

    def set_root(self, t: int, position: Position, observation: NDArray[Any] | None) -> None: ...

    def load_kernels(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None: ...

    def advance(self, forest: Forest, c: Constants, batch: Batch, cache: Cache) -> None: ...


class Search:
    """A forest of searches for one thread. With no evaluator, it is UCT with random playouts."""

    def __init__(self, rules: Rules, settings: SearchSettings, evaluator: Evaluator | None) -> None:
        self.rules, self.settings, self.evaluator = rules, settings, evaluator
        self.counts: Counter[str] = Counter()  # sims, evals, hits, batches, search_ns, network_ns
        self._constants = _constants(rules, settings, evaluator)
        self._expander = self._choose_expander()
        self._forest = empty_forest(rules.players)
        self._cache = self._new_cache()
        self._running: dict[int, tuple[Request, Callable[[Analysis], None]]] = {}  # by tree
        self._free: list[int] = []
        self._grow(trees=1, slots=64, edges=256)
        self._load_kernels()

    def __len__(self) -> int:
        return len(self._running)

    def submit(self, request: Request, then: Callable[[Analysis], None]) -> None:
        """Start a search. A later `step` passes its analysis to `then`."""
        position = request.position
        self.rules.require_decision(position)
        if not self._free:
            self._grow(trees=2 * len(self._running))
        if len(position.moves) > self._forest.root.shape[1]:
            self._grow(moves=len(position.moves))
        t = self._free.pop()
        self._running[t] = request, then
        self._set_root(t, request)

    def use(self, evaluator: Evaluator) -> None:
        """Change evaluators, and forget all that the old one said, in the trees too."""
        self.evaluator = evaluator
        self._cache = self._new_cache()
        for t, (request, _) in self._running.items():
            self._set_root(t, request)

    def step(self) -> None:
        """Advance every search by one batch."""
        with np.errstate(over="ignore"):  # hashes wrap round, also when kernels run in Python
            began = time.perf_counter_ns()
            self._expander.advance(self._forest, self._constants, self._batch, self._cache)
            self._evaluate()
            self.counts["search_ns"] += time.perf_counter_ns() - began
        phases = self._forest.head["phase"]
        if (phases == NEEDS_GROWTH).any():
            self._make_room()
        for t in np.flatnonzero(phases == DONE).tolist():
            self._finish(t)

    def _choose_expander(self) -> Expander:
        if self._constants.learned:
            return LatentExpander(self.rules, self._initial_inference, self._recurrent_inference)
        if not self.rules.copyable:
            raise InputError(f"{self.rules.name} cannot be copied, so only MuZero can search it.")
        return (CompiledExpander if self.rules.compiled else InterpretedExpander)(self.rules)

    def _new_cache(self) -> Cache:
        has_use = not (self._constants.playouts or self._constants.learned)
        return empty_cache(self.settings.cache_mb * has_use)

    def _load_kernels(self) -> None:
        """Compile now, so that no clock takes it for searching, nor the watchdog for a hang."""
        self._expander.load_kernels(self._forest, self._constants, self._batch, self._cache)
        if not self._constants.learned:
            nothing = np.zeros((0, 0), np.float32)
            apply_batch(self._forest, self._constants, self._batch, self._cache, nothing, nothing)

    def _set_root(self, t: int, request: Request) -> None:
        settings, forest, rng = self.settings, self._forest, request.rng
        name = settings.rule if request.explore else settings.match_rule
        rule = UCT if self.evaluator is None else GUMBEL if name == "gumbel" else PUCT
        forest.head[t] = _FRESH_HEAD
        head, count = forest.head[t], len(request.position.moves)
        head["rule"], head["noisy"] = rule, request.explore
        head["budget"], head["ply"] = request.sims, request.position.ply
        forest.rng[t] = rng.bit_generator.random_raw() | 1
        noise = forest.root["noise"][t, :count]
        if not request.explore:
            noise[:] = 0
        elif rule == GUMBEL:
            noise[:] = rng.gumbel(size=count)
        else:
            noise[:] = rng.dirichlet(np.full(count, settings.noise_concentration / count))
        self._expander.set_root(t, request.position, request.observation)

    def _evaluate(self) -> None:
        rows, hits = self._batch.tally[0].item()
        self.counts["hits"] += hits
        self._batch.tally["hits"] = 0
        if rows == 0:
            return
        observations = self._batch.observations[:rows].reshape(rows, *self.rules.observation_shape)
        logits, values = self._initial_inference(observations)
        apply_batch(self._forest, self._constants, self._batch, self._cache, logits, values)

    def _initial_inference(
        self, observations: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], ...]:
        assert self.evaluator is not None
        return self._call(self.evaluator, observations)

    def _recurrent_inference(
        self, *latents_and_moves: NDArray[Any]
    ) -> tuple[NDArray[np.float32], ...]:
        model: Any = self.evaluator
        return self._call(model.step, *latents_and_moves)

    def _call(self, function: Evaluator, *inputs: NDArray[Any]) -> tuple[NDArray[np.float32], ...]:
        began, rows = time.perf_counter_ns(), len(inputs[0])
        answers = tuple(np.ascontiguousarray(array, np.float32) for array in function(*inputs))
        logits, values = answers[:2]
        self.counts["network_ns"] += time.perf_counter_ns() - began
        self.counts["evals"] += rows
        self.counts["batches"] += 1
        # Kernels do not check bounds, so nothing malformed may reach them.
        if (logits.shape, values.shape) != ((rows, self.rules.actions), (rows, self.rules.players)):
            raise ValueError(f"the evaluator returned the shapes {logits.shape} and {values.shape}")
        if not (np.isfinite(logits).all() and np.isfinite(values).all()):
            raise FloatingPointError("The network returned a number that is not finite.")
        return answers

    def _finish(self, t: int) -> None:
        forest, (request, then) = self._forest, self._running.pop(t)
        head, moves = forest.head[t], request.position.moves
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
        )
        self.counts["sims"] += int(head["sims"])
        head["phase"] = IDLE
        self._free.append(t)
        then(analysis)

    def _make_room(self) -> None:
        """Double whichever array a tree has run out of."""
        head, slots = self._forest.head, self._forest.nodes.shape[1]
        cramped = head["phase"] == NEEDS_GROWTH
        head["phase"][cramped] = EXPAND
        if (head["nodes"][cramped] == slots).any():
            self._grow(slots=2 * slots)
        else:
            self._grow(edges=2 * self._forest.edges.shape[1])

    def _grow(self, trees: int = 0, slots: int = 0, edges: int = 0, moves: int = 0) -> None:
        self._free += range(trees - 1, len(self._forest.head) - 1, -1)
        self._forest = grown_forest(self._forest, trees, slots, edges, moves)
        self._expander.resize(*self._forest.nodes.shape)
        self._batch = empty_batch(len(self._forest.head), math.prod(self.rules.observation_shape))


def _constants(rules: Rules, settings: SearchSettings, evaluator: Evaluator | None) -> Constants:
    worst, best = (-math.inf, math.inf) if rules.scored else map(float, rules.result_range)
    shared = settings.model_dump(include=set(Constants._fields))
    shared |= {"scored": bool(rules.scored), "max_moves": int(rules.max_moves)}
    shared |= {"playouts": evaluator is None, "learned": isinstance(evaluator, Model)}
    return Constants(**shared, worst=worst, best=best)


Task: TypeAlias = Generator[tuple[Search, Request], Analysis, T]


class Pool(Generic[T]):
    """Keeps up to `size` tasks in flight. They survive from one `run` to the next."""

    def __init__(self, tasks: Iterator[Task[T]], size: int) -> None:
        self._tasks, self._size = tasks, size
        self._searches: dict[int, Search] = {}
        self._in_flight = 0
        self._finished: list[T] = []

    def run(self, stop: threading.Event) -> Iterator[T]:
        """Yield the tasks' results as they finish, until there are no more or `stop` is set."""
        while not stop.is_set():
            self._top_up()
            if not self._in_flight and not self._finished:
                return
            for search in list(self._searches.values()):
                if len(search):
                    search.step()
            while self._finished:
                yield self._finished.pop(0)

    def _top_up(self) -> None:
        while self._in_flight + len(self._finished) < self._size:
            task = next(self._tasks, None)
            if task is None:
                return
            self._in_flight += 1
            self._resume(task, None)

    def _resume(self, task: Task[T], analysis: Analysis | None) -> None:
        try:
            search, request = next(task) if analysis is None else task.send(analysis)
        except StopIteration as end:
            self._in_flight -= 1
            self._finished.append(end.value)
        else:
            self._searches[id(search)] = search
            search.submit(request, lambda analysis: self._resume(task, analysis))
