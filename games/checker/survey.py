"""What random games show besides faults: the profile, and the grounds for warnings."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from games.checker.report import Profile
from games.rules import Position, Rules

K = TypeVar("K")

LARGE = 20.0  # an observed value that would swamp a fresh network


class Survey:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.ends: list[tuple[np.ndarray, bool, int]] = []  # results, capped, length
        self.branching: list[int] = []
        self.moves = 0
        self.seconds = 0.0
        self.largest = 0.0
        self.hidden: dict[str, str] = {}  # what the observation hides -> the warning
        # By the hash of an observation, and of one with a move: what followed, and where.
        self.legal: dict[int, tuple[object, Position]] = {}
        self.sequels: dict[tuple[int, int], tuple[object, Position]] = {}

    def add(self, end: Position) -> None:
        """Take note of a game, finished or not."""
        path = end.path()
        views = [self._view(position) for position in path]
        for index, (position, after) in enumerate(pairwise(path)):
            view = views[index]
            if view is None:
                continue
            self.branching.append(len(position.moves))
            self._compare(self.legal, view, np.sort(position.moves).tobytes(), position, "")
            if not after.capped:
                paid = np.roll(after.results - position.results, -position.mover).round(6)
                sequel = views[index + 1], after.over, paid.tolist()
                self._compare(self.sequels, (view, after.last_move), sequel, after, "effect")
        if end.over:
            self.ends.append((end.results, end.capped, sum(p.mover >= 0 for p in path)))
            self._time(path)

    def _view(self, position: Position) -> int | None:
        if position.mover < 0:
            return None
        observation = self.rules.observe(position)
        self.largest = max(self.largest, float(np.abs(observation).max()))
        return hash(observation.tobytes())

    def _compare(
        self, seen: dict[K, tuple[object, Position]], key: K, fact: object, at: Position, kind: str
    ) -> None:
        known, earlier = seen.setdefault(key, (fact, at))
        if known == fact or kind in self.hidden:
            return
        what = "the legal moves"
        if kind and at.previous and earlier.previous:
            what = f"what the move {self.rules.move_name(at.previous, at.last_move)} does"
            at, earlier = at.previous, earlier.previous
        hint = " Does it show whose turn it is?" * (at.mover != earlier.mover)
        self.hidden[kind] = (
            f"observe() hides something that changes {what}: it is the same "
            f"{self.rules.whereabouts(earlier)} and {self.rules.whereabouts(at)}.{hint}"
        )

    def _time(self, path: list[Position]) -> None:
        started = time.perf_counter()
        for position, after in pairwise(path):
            self.rules.play(position, after.last_move)
        self.seconds += time.perf_counter() - started
        self.moves += len(path) - 1

    def warnings(self) -> Iterator[str]:
        if self.hidden:
            yield self.hidden[min(self.hidden)]  # the legal moves, if both were found
        if self.largest > LARGE:
            yield f"observe() holds values up to {self.largest:g}. Scale them to about 0 to 1."
        if capped := sum(capped for _, capped, _ in self.ends):
            yield (
                f"{capped} of {len(self.ends)} random games were cut off at max_moves, "
                f"{self.rules.max_moves}."
            )
        level = [r for r, _, _ in self.ends if len(r) > 1 and r[0] != 0 and (r == r[0]).all()]
        if level and not self.rules.scored:
            yield f"results() gave {level[0].tolist()}. If that is a draw, make it all zeros."

    def profile(self, symmetries: int) -> Profile | None:
        if not self.ends:
            return None
        results = np.array([results for results, _, _ in self.ends])  # (games, players)
        lengths = [length for _, _, length in self.ends]
        best = results == results.max(axis=1, keepdims=True)
        alone = (best.sum(axis=1) == 1) & (self.rules.players > 1)
        return Profile(
            games=len(self.ends),
            capped=sum(capped for _, capped, _ in self.ends),
            shortest=min(lengths),
            mean_length=float(np.mean(lengths)),
            longest=max(lengths),
            mean_branching=float(np.mean(self.branching or [0])),
            most_branching=max(self.branching, default=0),
            mean_results=results.mean(axis=0).tolist(),
            wins=best[alone].sum(axis=0).tolist(),
            symmetries=symmetries,
            moves_per_second=self.moves / max(self.seconds, 1e-9),
            compiled=self.rules.compiled is not None,
        )
