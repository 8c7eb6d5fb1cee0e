"""What random games show besides faults: the profile, and the grounds for warnings."""

import time
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.checker.report import Profile
from games.rules import Position, Rules

LARGE = 20.0  # an observed value that would swamp a fresh network


class Playout(NamedTuple):
    results: NDArray[np.float64]  # (players,)
    capped: bool
    length: int  # the players' moves


class Statistics:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.playouts: list[Playout] = []  # the finished games
        self.branching: list[int] = []
        self.timed_moves = 0
        self.timed_seconds = 0.0
        self.largest_observed = 0.0
        # Aliasing: two positions look the same to the network, and differ in what can happen.
        self.aliasing: dict[str, str] = {}  # "moves" or "effect" -> the warning
        self.unequal_moves: tuple[Position, Position] | None = None  # the first such two
        self.seen: dict[Hashable, tuple[object, Position]] = {}  # a question -> its answer, where

    def add(self, end: Position) -> None:
        """Take note of a game, finished or not."""
        path = end.path()
        views = [self._view(position) for position in path]
        for index, (position, after) in enumerate(pairwise(path)):
            view = views[index]
            if view is None:
                continue
            self.branching.append(len(position.moves))
            self._compare(position, view, None, np.sort(position.moves).tobytes())
            if not (after.capped or self.rules.hidden_information):
                paid = np.roll(after.results - position.results, -position.mover).round(6)
                effect = views[index + 1], after.over, paid.tolist()
                self._compare(position, view, after.last_move, effect)
        if end.over:
            length = sum(position.mover >= 0 for position in path)
            self.playouts.append(Playout(end.results, end.capped, length))
            self._time(path)

    def _view(self, position: Position) -> int | None:
        """The hash of the observation, where a player moves."""
        if position.mover < 0:
            return None
        observation = self.rules.observe(position)
        self.largest_observed = max(self.largest_observed, float(np.abs(observation).max()))
        return hash(observation.tobytes())

    def _compare(self, position: Position, view: int, move: int | None, answer: object) -> None:
        """Look for aliasing in a move's effect or, with no move, in the legal moves."""
        kind = "moves" if move is None else "effect"
        known, earlier = self.seen.setdefault((view, move), (answer, position))
        if known == answer or kind in self.aliasing:
            return
        what = "the legal moves"
        if move is None:
            self.unequal_moves = earlier, position
        else:
            what = f"what the move {self.rules.move_name(position, move)} does"
        hint = " Does it show whose turn it is?" if position.mover != earlier.mover else ""
        self.aliasing[kind] = (
            f"observe() hides something that changes {what}: it is the same "
            f"{self.rules.whereabouts(earlier)} and {self.rules.whereabouts(position)}.{hint}"
        )

    def _time(self, path: list[Position]) -> None:
        started = time.perf_counter()
        for position, after in pairwise(path):
            self.rules.play(position, after.last_move)
        self.timed_seconds += time.perf_counter() - started
        self.timed_moves += len(path) - 1

    def warnings(self, with_aliasing: bool) -> Iterator[str]:
        if self.aliasing and with_aliasing:
            yield self.aliasing.get("moves") or self.aliasing["effect"]
        if self.largest_observed > LARGE:
            yield (
                f"observe() holds values up to {self.largest_observed:g}. "
                "Scale them to about 0 to 1."
            )
        if capped := sum(playout.capped for playout in self.playouts):
            warning = (
                f"{capped} of {len(self.playouts)} random games were cut off at max_moves, "
                f"{self.rules.max_moves}."
            )
            if capped == len(self.playouts) and not self.rules.scored:
                warning += " So neither the end of a game nor its results were tested."
            yield warning
        if odd_draw := next(filter(self._is_odd_draw, self.playouts), None):
            yield (
                f"results() gave {odd_draw.results.tolist()}. If that is a draw, make it all zeros."
            )

    def _is_odd_draw(self, playout: Playout) -> bool:
        """Whether all seats got one result, which is neither the cap's draw nor the range's middle.

        Where the cap does not pay 0, 0 is a loss, a win or out of range, and so no advice.
        """
        rules, first = self.rules, playout.results[0]
        if rules.scored or rules.players == 1 or rules.draw_result != 0:
            return False
        is_level = (playout.results == first).all()
        return bool(is_level and first not in (0, sum(rules.result_range) / 2))

    def profile(self, symmetries: int) -> Profile | None:
        if not self.playouts:
            return None
        results = np.array([playout.results for playout in self.playouts])  # (games, players)
        lengths = [playout.length for playout in self.playouts]
        best = results == results.max(axis=1, keepdims=True)
        alone = (best.sum(axis=1) == 1) & (self.rules.players > 1)
        return Profile(
            games=len(self.playouts),
            capped=sum(playout.capped for playout in self.playouts),
            shortest=min(lengths),
            mean_length=float(np.mean(lengths)),
            longest=max(lengths),
            mean_branching=float(np.mean(self.branching or [0])),
            most_branching=max(self.branching, default=0),
            mean_results=results.mean(axis=0).tolist(),
            wins=best[alone].sum(axis=0).tolist(),
            symmetries=symmetries,
            moves_per_second=self.timed_moves / max(self.timed_seconds, 1e-9),
            compiled=self.rules.compiled is not None,
        )
