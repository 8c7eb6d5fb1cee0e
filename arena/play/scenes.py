"""Positions and analyses as plain data, for pages and prompts that know no rules."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

from games import CHANCE, Position, Rules
from mcts.search import Analysis

Json: TypeAlias = dict[str, Any]


def describe_game(rules: Rules) -> Json:
    """What stays the same all through a game."""
    layout, start = rules.layout, rules.start()
    game = {"name": rules.name, "players": int(rules.players), "scored": bool(rules.scored)}
    if layout is None or rules.symbols(start) is None:
        return game | {"grid": None}
    grid = {
        "rows": layout.rows,
        "columns": layout.columns,
        "drop": layout.drop,
        "slanted": _is_slanted(rules, start),
        "names": [layout.cell_name(cell) for cell in range(layout.rows * layout.columns)],
    }
    return game | {"grid": grid}


def scene(rules: Rules, position: Position, since: Position | None = None) -> Json:
    """A position where a player moves or the game is over, and the step that led to it."""
    layout, symbols = rules.layout, rules.symbols(position)
    steps = list(pairwise(_since(position, since)))
    names = [rules.move_name(before, after.last_move) for before, after in steps]
    by = None if not steps or steps[0][0].mover == CHANCE else steps[0][0].mover
    return {
        "added": [after.last_move for _, after in steps],
        "by": by,
        "move": None if by is None else names[0],
        "chance": names if by is None else names[1:],
        "cells": None if layout is None or symbols is None else [str(text) for text in symbols],
        "text": _beyond_the_grid(rules, position),
        "score": rules.score(position),
        "mover": None if position.over else position.mover,
        "ending": ending(rules, position) if position.over else None,
        "outlook": outlook(rules, position) if position.over else None,
        "moves": [
            {"name": rules.move_name(position, move), "cell": layout.cell(move) if layout else -1}
            for move in position.moves.tolist()
        ],
    }


def opinion(rules: Rules, position: Position, analysis: Analysis) -> Json:
    """A search's view. Each move's `value` is an outlook for the mover, if it was tried."""
    columns = analysis.moves, analysis.priors, analysis.visits, analysis.values
    paid = position.results[position.mover]
    return {
        "best": rules.move_name(position, analysis.best),
        "proven": analysis.proven,
        "outlook": outlook(rules, position, analysis),
        "moves": [
            {
                "name": rules.move_name(position, move),
                "prior": prior,
                "visits": visits,
                "value": None if math.isnan(value) else _shown(rules, paid + value),
            }
            for move, prior, visits, value in zip(*(c.tolist() for c in columns), strict=True)
        ],
    }


def outlook(rules: Rules, position: Position, analysis: Analysis | None = None) -> list[float]:
    """For each seat, its win chance, with a draw as a part; in a scored game, its final score."""
    final = position.results if analysis is None else position.results + analysis.value
    return [_shown(rules, result) for result in final]


def ending(rules: Rules, position: Position) -> str:
    """How a game ended, in a sentence."""
    results = position.results.tolist()
    cap = f"The game reached its cap of {rules.max_moves} moves. " if position.capped else ""
    if rules.players == 1:
        return f"{cap}The game is over, with a result of {results[0]:,.10g}."
    first = [str(seat + 1) for seat, result in enumerate(results) if result == max(results)]
    if len(first) == rules.players:
        return f"{cap}It is a draw."
    return cap + (
        f"Players {' and '.join(first)} win." if first[1:] else f"Player {first[0]} wins."
    )


def _shown(rules: Rules, result: float) -> float:
    low, high = rules.result_range
    return round(float(result if rules.scored else (result - low) / (high - low)), 4)


def _since(position: Position, since: Position | None) -> Sequence[Position]:
    path = [position]
    while path[-1] is not since and path[-1].previous is not None:
        path.append(path[-1].previous)
    return path[::-1]


def _grid_lines(rules: Rules, position: Position) -> list[str]:
    symbols = rules.symbols(position)
    return [] if rules.layout is None or symbols is None else rules.layout.draw(symbols).split("\n")


def _beyond_the_grid(rules: Rules, position: Position) -> str:
    """The lines of the game's drawing that its cells do not already show."""
    grid = {line.strip() for line in _grid_lines(rules, position)}
    lines = rules.draw(position).splitlines()
    return "\n".join(line for line in lines if line.strip() not in grid)


def _is_slanted(rules: Rules, position: Position) -> bool:
    """Whether the game draws each row half a cell to the right of the last, as hexagons lie."""
    rows, drawn = _grid_lines(rules, position)[1:], rules.draw(position).splitlines()
    return len(rows) > 1 and all(" " * shift + row in drawn for shift, row in enumerate(rows))
