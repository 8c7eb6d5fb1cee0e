"""Proves a symmetry by playing a twin game, in which each move is the original's image.

No mapping of states is declared, so twins are matched by what can be seen of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from games.checker import faults
from games.checker.faults import Fault, alike
from games.errors import InputError
from games.game import CHANCE
from games.layout import Symmetry
from games.rules import Position, RuleFailure, Rules

TRIES = 1000  # positions to look at for the twin of the start, or of one run of chance
STARTS = 3  # twins to try for the first decision, if several look right
NO_MOVE = -1


class Unproven(Exception):
    """No twin could be found to go on with, which is no evidence against the symmetry."""


class SymmetryChecker:
    """One symmetry of one game."""

    def __init__(self, rules: Rules, symmetry: Symmetry, name: str) -> None:
        self.rules = rules
        self.symmetry = symmetry
        self.name = name
        self.cells = np.asarray(symmetry.cells)
        self.order = np.asarray(symmetry.moves)
        self.image_of = np.arange(rules.actions)  # by move, filled once the shapes are checked
        self.proven = False  # whether a twin has kept up through a whole game

    def check_shapes(self, start: Position) -> None:
        shape = self.rules.observation_shape
        sizes = {int(np.prod(shape)), int(np.prod(shape[1:] if len(shape) > 1 else shape))}
        if not _is_permutation(self.cells) or len(self.cells) not in sizes:
            lengths = " or ".join(str(size) for size in sorted(sizes))
            problem = f"must have `cells` that list each of {lengths} indices once."
            raise Fault(faults.SYMMETRY, self.name, problem, start)
        if not _is_permutation(self.order) or len(self.order) > self.rules.actions:
            problem = "must have `moves` that list each index once, and no more than `actions`."
            raise Fault(faults.SYMMETRY, self.name, problem, start)
        self.image_of[self.order] = np.arange(len(self.order))

    def follow(self, end: Position) -> None:
        """Play the twin of the game that led to `end`, and raise a `Fault` if they part."""
        path = end.path()
        first = next((index for index, step in enumerate(path) if step.mover >= 0), None)
        if first is None:
            return
        found: list[Fault] = []
        try:
            for twin in islice(self._first_twins(path[: first + 1]), STARTS):
                try:
                    self._follow(path[first:], twin)
                except Fault as fault:
                    found.append(fault)
                except RuleFailure as failure:
                    if failure.position.path()[0] is path[0]:
                        raise  # the twin is a real game, so this is a fault in its own right
                    problem = f"leads to an image in which {failure.rule}() {failure.problem}"
                    at = path[min(failure.position.ply, end.ply)]
                    found.append(Fault(faults.SYMMETRY, self.name, problem, at))
                else:
                    self.proven |= end.over
                    return
        except Unproven:
            return
        if found:  # the twin that kept up longest is the likeliest to be the true one
            raise max(found, key=lambda fault: fault.position.ply)

    def _first_twins(self, path: Sequence[Position]) -> Iterator[Position]:
        """Positions that look like the image of the first decision."""
        first = path[-1]
        seen = set()
        guesses = (self._at(state) for state in self.rules.images(first, self.symmetry))
        for twin in chain(self._first_set_ups(path), islice(guesses, TRIES)):
            if twin is not None and self.rules.key(twin) not in seen:
                seen.add(self.rules.key(twin))
                if self._looks_right(first, twin):
                    twin.ply = first.ply  # so that both reach the cap together
                    yield twin

    def _first_set_ups(self, path: Sequence[Position]) -> Iterator[Position]:
        with suppress(Unproven):
            yield from self._after_chance(path, path[0])

    def _at(self, state: object) -> Position | None:
        try:
            return self.rules.at(state)
        except InputError:  # a wrong guess need not be a state at all
            return None

    def _follow(self, path: Sequence[Position], twin: Position) -> None:
        index = 0
        while True:
            position = path[index]
            if problem := self._difference(position, twin):
                raise Fault(faults.SYMMETRY, self.name, problem, position)
            if index + 1 == len(path):
                return
            if position.mover != CHANCE:
                index += 1
                twin = self.rules.play(twin, self.image_of[path[index].last_move])
                continue
            stop = next((i for i in range(index, len(path)) if path[i].mover != CHANCE), None)
            if stop is None:
                return
            twins = self._after_chance(path[index : stop + 1], twin)
            match = next((t for t in twins if not self._difference(path[stop], t)), None)
            if match is None:
                problem = "leaves no outcome of chance that is as likely and gives the image."
                raise Fault(faults.SYMMETRY, self.name, problem, path[stop])
            index = stop
            twin = match

    def _after_chance(self, run: Sequence[Position], twin: Position) -> Iterator[Position]:
        """Where the twin can get to by outcomes as likely as the run's, the same ones first."""
        todo = [(twin, NO_MOVE, 0)]  # a position, an outcome to play in it, and the depth after it
        exhaustive = True
        for _ in range(TRIES):
            if not todo:
                break
            twin, move, depth = todo.pop()
            twin = twin if move == NO_MOVE else self.rules.play(twin, move)
            if depth + 1 == len(run):
                yield twin
            elif twin.mover == CHANCE:
                before, taken = run[depth], run[depth + 1].last_move
                if len(before.moves) == 0:  # sampled: the same seed is the only guess
                    options = [taken] if len(twin.moves) == 0 else []
                    exhaustive = False
                else:
                    likely = before.chances[before.moves == taken]
                    options = twin.moves[np.isclose(twin.chances, likely)].tolist()
                options.sort(key=lambda option: option == taken)
                todo += [(twin, option, depth + 1) for option in options]
        if todo or not exhaustive:
            raise Unproven

    def _looks_right(self, position: Position, twin: Position) -> bool:
        if position.mover != twin.mover:
            return False
        view = self.rules.observe(position).reshape(-1, len(self.cells))[:, self.cells]
        return alike(view.ravel(), self.rules.observe(twin).ravel())

    def _difference(self, position: Position, twin: Position) -> str:
        if position.mover != twin.mover:
            return "changes who moves, or whether the game is over."
        if not alike(position.results, twin.results):
            return f"changes results() from {position.results.tolist()} to {twin.results.tolist()}."
        if position.mover < 0:
            return ""
        if not self._looks_right(position, twin):
            return (
                "does not match observe(): playing the images of these moves does not give the "
                "image of this observation."
            )
        if set(self.image_of[position.moves].tolist()) != set(twin.moves.tolist()):
            return "does not match legal_moves(): the image has other moves than the mapped ones."
        return ""


def _is_permutation(indices: NDArray[np.int64]) -> bool:
    whole = indices.ndim == 1 and (indices.dtype.kind in "iu" or len(indices) == 0)
    return whole and np.array_equal(np.sort(indices), np.arange(len(indices)))
