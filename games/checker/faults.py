"""The laws by name, and the faults against them that one position or one step can show."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from games.game import CHANCE
from games.laws import LawError
from games.native import NativeRules
from games.rules import Position, RuleFailure, Rules

RETURNS = "every rule returns an answer"
MOVER = "the mover is a seat or CHANCE"
MOVES = "legal moves exist until the end"
PURE = "queries change nothing"
REPEATS = "steps repeat"
RESULTS = "results are in range"
CHANCES = "chances sum to 1"
SHAPES = "shapes are fixed"
NAMES = "move names round-trip"
SYMMETRY = "each symmetry commutes with the rules and the encoding"
KNOWN_MOVES = "equal observations have equal legal moves"
COMPILED = "compiled and interpreted rules agree"

_LAW_OF_RULE = {
    "mover": MOVER,
    "legal_moves": MOVES,
    "results": RESULTS,
    "chances": CHANCES,
    "observe": SHAPES,
    "start": SHAPES,
}


class Fault(Exception):
    """A law that `function` breaks in `position`. `problem` continues a sentence about it."""

    def __init__(self, law: str, function: str, problem: str, position: Position) -> None:
        super().__init__(f"{function} {problem}")
        self.law = law
        self.function = function
        self.problem = problem
        self.position = position

    @classmethod
    def of(cls, failure: RuleFailure) -> "Fault":
        law = RETURNS
        if isinstance(failure.cause, LawError):
            law = _LAW_OF_RULE.get(failure.rule, RETURNS)
        position = failure.position
        if failure.rule == "play" and failure.move is not None:  # the way there includes the move
            position = Position(
                position.state, position, failure.move, position.ply + 1, position.results
            )
        return cls(law, f"{failure.rule}()", failure.problem, position)


def moves_to(position: Position) -> list[int]:
    return [step.last_move for step in position.path()[1:]]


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
            raise Fault(PURE, f"{rule.__name__[1:]}()", problem, position)
        return answer

    twin = copy.copy(rules)
    vars(twin)["_ask"] = ask
    return twin


class StepChecker:
    """Plays like `Rules`, and checks all that it passes."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.guarded = guarded(rules)
        self.interpreted: Rules | None = None
        if isinstance(rules, NativeRules) and rules.compiled is not None:
            self.interpreted = rules.interpreted()
        self.thorough = True  # whether to run the slow checks: names, drawing, interpreted rules

    def start(self) -> Position:
        return self._checked(lambda rules: rules.start(), "start()")

    def play(self, position: Position, move: int) -> Position:
        after = self._checked(lambda rules: rules.play(position, move), "play()")
        if self.thorough:
            self.guarded.narrate(position, move, 0)
        return after

    def _checked(self, step: Callable[[Rules], Position], function: str) -> Position:
        position = step(self.guarded)
        self._check_moves(position)
        self._check_shapes(position)
        self._check_names(position)
        before = position.previous
        if before is None or len(before.moves):  # sampled chance need not heed its seed
            for name, one, other in self._differences(position, step(self.rules), self.rules):
                problem = (
                    f"gave two answers to one question: {one}, then {other}. Rules must draw no "
                    "random numbers, and keep all that changes in the state."
                )
                raise Fault(REPEATS, name or function, problem, position)
        if self.thorough and self.interpreted is not None:
            twin = step(self.interpreted)
            for name, one, other in self._differences(position, twin, self.interpreted):
                problem = (
                    f"gave {one} compiled, and {other} interpreted. Look for an overflow, a "
                    "change to self, or an np.empty() that is not filled."
                )
                raise Fault(COMPILED, name or function, problem, position)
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

    def _check_moves(self, position: Position) -> None:
        if len(set(position.moves.tolist())) < len(position.moves):
            problem = "listed a move twice. For a mask, return np.flatnonzero(mask)."
            raise Fault(MOVES, "legal_moves()", problem, position)

    def _check_shapes(self, position: Position) -> None:
        score, symbols = self.guarded.score(position), self.guarded.symbols(position)
        if score is not None and len(score) != self.rules.players:
            raise Fault(SHAPES, "score()", "did not return one number per seat.", position)
        layout = self.rules.layout
        if layout and symbols is not None and len(symbols) != layout.rows * layout.columns:
            raise Fault(SHAPES, "symbols()", "did not return one text per cell.", position)
        if self.thorough and not isinstance(self.guarded.draw(position), str):
            raise Fault(SHAPES, "draw()", "did not return text.", position)
        if self.thorough and position.mover != CHANCE:
            self.guarded.picture(position, 0)
            if self.rules.has_secrets(position):
                self.guarded.draw_for(position, position.mover)

    def _check_names(self, position: Position) -> None:
        moves = position.moves.tolist()
        if not (moves and self.thorough):
            return
        self.guarded.move_name(position, moves[0])
        names = Counter(self.rules.move_name(position, move) for move in moves)
        for name, count in names.items():
            if count > 1:
                problem = f"gave the name {name!r} to {count} moves."
                raise Fault(NAMES, "move_name()", problem, position)
            if name.split() != [name]:
                problem = f"gave the name {name!r}, not one word."
                raise Fault(NAMES, "move_name()", problem, position)
        last = list(names)[-1]
        if self.rules.parse_move(position, last) != moves[-1]:
            raise Fault(NAMES, "move_name()", f"changed its mind about {last}.", position)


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
