"""Plays compiled rules and Python's side by side, before the compiled ones are used."""

import time
from typing import Any

import numpy as np

from games.rules import Position, RuleFailure, Rules

POSITIONS = 300
SECONDS = 2.0  # slow rules see fewer positions
TOLERANCE = 1e-5  # floats may be summed in another order


def first_difference(python: Rules, compiled: Rules) -> str:
    """The first thing in which they differ in some random games, as a sentence, or ""."""
    rng = np.random.default_rng(0)
    deadline = time.thread_time() + SECONDS
    position = None
    for _ in range(POSITIONS):
        move = -1 if position is None else int(rng.choice(position.moves))
        try:
            after, expected = _step(python, position, move)
        except RuleFailure:  # a mistake in the rules, which is named when play meets it
            position = None
            continue
        try:
            _, found = _step(compiled, position, move)
        except RuleFailure as failure:
            where = python.whereabouts(after)
            return f"Compiled, {failure.rule}() {failure.problem} ({where})."
        for rule, answer in expected.items():
            if not _is_same(answer, found.get(rule)):
                return (
                    f"Compiled, {rule}() gives another answer {python.whereabouts(after)}. "
                    "Look for random numbers, an np.empty left unfilled, "
                    "or an argsort without kind='stable'."
                )
        position = None if after.over else after
        if time.thread_time() > deadline:
            break
    return ""


def _step(rules: Rules, position: Position | None, move: int) -> tuple[Position, dict[str, Any]]:
    """The next position, or the first, with what each rule says of it."""
    after = rules.start() if position is None else rules.play(position, move)
    return after, {
        "play": after.state,
        "is_over": after.over,
        "results": after.results,
        "mover": after.mover,
        "chances": after.chances,
        "legal_moves": after.moves,
        "observe": rules.observe(after) if after.mover >= 0 else 0,
    }


def _is_same(a: Any, b: Any) -> bool:
    if np.asarray(a).dtype.kind == "f" and np.shape(a) == np.shape(b):
        return np.allclose(a, b, TOLERANCE, TOLERANCE)
    return np.array_equal(a, b)
