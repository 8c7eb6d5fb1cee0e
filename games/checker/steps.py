"""The laws that hold for each position and each step."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from games.checker import faults
from games.checker.faults import Fault
from games.native import NativeRules
from games.rules import Position, Rules


def guarded(rules: Rules) -> Rules:
    """The same rules, which raise a `Fault` when a call changes the state that it was given."""

    def ask(position: Position, rule: Callable[..., Any], *args: Any) -> Any:
        before = rules.key(position) if args else None
        backup = args[0].copy() if args and isinstance(args[0], np.ndarray) else None
        answer = rules._ask(position, rule, *args)
        if args and rules.key(position) != before:
            if backup is not None:
                position.state[...] = backup
            problem = "changed the state, which only play() may do."
            raise Fault(faults.PURE, f"{rule.__name__[1:]}()", problem, position)
        return answer

    twin = copy.copy(rules)
    vars(twin)["_ask"] = ask
    return twin


class Examiner:
    """Plays like `Rules`, and checks all that it passes."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.guarded = rules, guarded(rules)
        self.interpreted: Rules | None = None
        if isinstance(rules, NativeRules) and rules.compiled is not None:
            self.interpreted = rules.interpreted()
        self.compares = True  # whether to run the interpreted rules too, which is slow

    def start(self) -> Position:
        return self._checked(lambda rules: rules.start(), "start()")

    def play(self, position: Position, move: int) -> Position:
        return self._checked(lambda rules: rules.play(position, move), "play()")

    def _checked(self, step: Callable[[Rules], Position], function: str) -> Position:
        position = step(self.guarded)
        self._moves(position)
        self._shapes(position)
        self._names(position)
        before = position.previous
        if before is None or len(before.moves):  # sampled chance need not heed its seed
            for name, one, other in self._differences(position, step(self.rules), self.rules):
                problem = (
                    f"gave two answers to one question: {one}, then {other}. Rules must draw no "
                    "random numbers, and keep all that changes in the state."
                )
                raise Fault(faults.REPEATS, name or function, problem, position)
        if self.compares and self.interpreted is not None:
            twin = step(self.interpreted)
            for name, one, other in self._differences(position, twin, self.interpreted):
                problem = (
                    f"gave {one} compiled, and {other} interpreted. Look for an overflow, a "
                    "change to self, or an np.empty() that is not filled."
                )
                raise Fault(faults.COMPILED, name or function, problem, position)
        return position

    def _differences(
        self, position: Position, twin: Position, rules: Rules
    ) -> Iterator[tuple[str, str, str]]:
        """Each function that answers differently for the twin ("" for the step), and how."""
        if self.rules.key(position) != rules.key(twin):
            if isinstance(position.state, np.ndarray) and position.state.shape == twin.state.shape:
                yield "", *_contrast(position.state, twin.state)
            yield "", "one state", "another"
        answers: dict[str, tuple[Any, Any]] = {
            "is_over()": (position.over, twin.over),
            "mover()": (position.mover, twin.mover),
            "chances()": (position.chances, twin.chances),
            "legal_moves()": (position.moves, twin.moves),
            "results()": (position.results, twin.results),
        }
        if position.mover >= 0 and twin.mover >= 0:
            answers["observe()"] = self.guarded.observe(position), rules.observe(twin)
        for name, (one, other) in answers.items():
            if not alike(one, other):
                yield name, *_contrast(np.asarray(one), np.asarray(other))

    def _moves(self, position: Position) -> None:
        if len(set(position.moves.tolist())) < len(position.moves):
            problem = "listed a move twice. For a mask, return np.flatnonzero(mask)."
            raise Fault(faults.MOVES, "legal_moves()", problem, position)

    def _shapes(self, position: Position) -> None:
        score, symbols = self.guarded.score(position), self.guarded.symbols(position)
        if score is not None and len(score) != self.rules.players:
            raise Fault(faults.SHAPES, "score()", "did not return one number per seat.", position)
        layout = self.rules.layout
        if layout and symbols is not None and len(symbols) != layout.rows * layout.columns:
            raise Fault(faults.SHAPES, "symbols()", "did not return one text per cell.", position)
        if self.compares and not isinstance(self.guarded.draw(position), str):
            raise Fault(faults.SHAPES, "draw()", "did not return text.", position)

    def _names(self, position: Position) -> None:
        moves = position.moves.tolist()
        if not (moves and self.compares):
            return
        self.guarded.move_name(position, moves[0])
        names = Counter(self.rules.move_name(position, move) for move in moves)
        for name, count in names.items():
            if count > 1 or name.split() != [name]:
                problem = f"gave the name {name!r} to {count} moves."
                problem = problem if count > 1 else f"gave the name {name!r}, not one word."
                raise Fault(faults.NAMES, "move_name()", problem, position)
        last = list(names)[-1]
        if self.rules.parse_move(position, last) != moves[-1]:
            raise Fault(faults.NAMES, "move_name()", f"changed its mind about {last}.", position)


def alike(one: Any, other: Any) -> bool:
    """Equal, but for rounding in floats."""
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return False
    if one.dtype.kind != "f":
        return bool((one == other).all())
    return bool((abs(one - other) <= 1e-5 * (1 + abs(one))).all())


def _contrast(one: np.ndarray, other: np.ndarray) -> tuple[str, str]:
    """Two answers in brief: whole if they are short, or else where they differ most."""
    if one.shape != other.shape or one.size <= 8:
        return str(one.tolist()), str(other.tolist())
    index = np.unravel_index(np.abs(one - other).argmax(), one.shape)
    return f"{one[index]} at {[int(i) for i in index]}", str(other[index])
