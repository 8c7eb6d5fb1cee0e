"""Positions and analyses as plain data, for pages and prompts that know no rules."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from arena.outcomes import as_outlook, ending, outlook
from arena.play.pictures import Clicks, as_json, changes_at, plain_picture, ways_to_play
from arena.play.pictures import Json as Json
from games import CHANCE, Position, Rules
from games.picture import Picture
from mcts.search import Analysis

NAMED_OUTCOMES = 3  # more than these in one step, as in a deal, are not listed


def describe_game(rules: Rules) -> Json:
    """What stays the same all through a game."""
    title, variant = heading(rules.name)
    return {
        "name": rules.name,
        "title": title,
        "variant": variant,
        "edition": rules.fingerprint,
        "players": int(rules.players),
        "scored": bool(rules.scored),
        "grid": _grid(rules, rules.start()),
    }


def heading(name: str) -> tuple[str, str]:
    """A game's name in words: `dots_and_boxes:rows=2` is "Dots and boxes", and "rows: 2"."""
    parts = re.fullmatch(r"(?:(gym|openspiel|azg):)?([\w-]+)(?::(.*)|\((.*)\))?", name)
    if parts is None:
        return name, ""
    adapter, title = parts[1], parts[2]
    if adapter != "gym":  # an environment is known by its id
        title = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title[0].upper() + title[1:])
    return title, (parts[3] or parts[4] or "").replace("=", ": ").replace(",", ", ")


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
            {"name": rules.move_name(position, move), "cell": _ends(rules, position, move)[1]}
            for move in position.moves.tolist()
        ],
    }


def pictured_scene(rules: Rules, position: Position, seat: int) -> Json:
    """A scene from the last move on, with its picture and that move in words, for one seat."""
    since = position.previous
    while since is not None and since.mover == CHANCE:
        since = since.previous
    shown = scene(rules, position, since)
    own = rules.picture(position, seat)
    picture = own or _plain_picture(rules, position)
    ways = {
        move["name"]: _ways_to_play(rules, position, picture, number)
        for number, move in zip(position.moves.tolist(), shown["moves"], strict=True)
    }
    shown |= {"picture": as_json(picture, ways), "caption": "" if own else shown["text"]}
    steps = list(pairwise(_since(position, since)))
    seeds = [after.last_move for before, after in steps if not len(before.moves)]  # sampled chance
    if since is None:
        return shown | {"label": "", "story": f"from seed {seeds[0]}" if seeds else "", "marks": []}
    label = _step_label(shown["move"], [] if seeds else shown["chance"])
    told = [rules.narrate(before, after.last_move, seat) for before, after in steps]
    story = ", ".join(filter(None, told)) or f"played {label}"
    earlier = rules.picture(since, seat) or _plain_picture(rules, since)
    played = _ways_to_play(rules, since, earlier, shown["added"][0])
    marks = changes_at(played[0][-1], earlier, picture) if played else []
    return shown | {"label": label, "story": story, "marks": marks}


def with_picture(stored: Json, grid: Json | None) -> Json:
    """A stored scene as the pages draw it. Version 0.1.0 stored cells and text alone."""
    if "picture" in stored:
        return stored
    picture = plain_picture(grid, stored["cells"], stored["text"])
    ways = {
        move["name"]: ways_to_play(picture, -1, move["name"], (-1, move["cell"]))
        for move in stored["moves"]
    }
    story = f"played {_step_label(stored['move'], stored['chance'])}" if stored["move"] else ""
    drawn = {"picture": as_json(picture, ways), "caption": stored["text"]}
    return stored | drawn | {"story": story, "marks": []}


def opinion(
    rules: Rules, position: Position, analysis: Analysis, *, by_playouts: bool = False
) -> Json:
    """A search's view. Each move's `value` is an outlook for the mover, if it was tried."""
    is_rough = by_playouts and not analysis.proven and analysis.visits.any()
    to_come = _mean_of_playouts(rules, position.mover, analysis) if is_rough else analysis.value
    columns = analysis.moves, analysis.priors, analysis.visits, analysis.values
    paid = position.results[position.mover]
    return {
        "best": rules.move_name(position, analysis.best),
        "proven": analysis.proven,
        "outlook": [as_outlook(rules, result) for result in position.results + to_come],
        "moves": [
            {
                "name": rules.move_name(position, move),
                "prior": prior,
                "visits": visits,
                "value": None if math.isnan(value) else as_outlook(rules, paid + value),
            }
            for move, prior, visits, value in zip(*(c.tolist() for c in columns), strict=True)
        ],
    }


def _step_label(move: str, outcomes: Sequence[str]) -> str:
    return " → ".join([move, *(outcomes if len(outcomes) <= NAMED_OUTCOMES else ["…"])])


def _mean_of_playouts(rules: Rules, mover: int, analysis: Analysis) -> NDArray[np.float64]:
    """By seat. The best move's own few playouts are the luckiest of many, and often all wins."""
    tried = analysis.visits > 0
    mean = np.average(analysis.values[tried], weights=analysis.visits[tried])
    values = analysis.value.copy()
    if rules.players > 1 and math.isclose(values.sum(), 0, abs_tol=1e-4):
        values += (values[mover] - mean) / (rules.players - 1)  # the others share the difference
    values[mover] = mean
    return values if rules.scored else values.clip(*rules.result_range)


def _since(position: Position, since: Position | None) -> Sequence[Position]:
    path = [position]
    while path[-1] is not since and path[-1].previous is not None:
        path.append(path[-1].previous)
    return path[::-1]


def _plain_picture(rules: Rules, position: Position) -> Picture:
    symbols = rules.symbols(position)
    cells = None if symbols is None else [str(text) for text in symbols]
    return plain_picture(_grid(rules, position), cells, _beyond_the_grid(rules, position))


def _ways_to_play(rules: Rules, position: Position, picture: Picture, move: int) -> list[Clicks]:
    name = rules.move_name(position, move)
    return ways_to_play(picture, move, name, _ends(rules, position, move))


def _ends(rules: Rules, position: Position, move: int) -> tuple[int, int]:
    return rules.layout.ends(move, position.mover) if rules.layout else (-1, -1)


def _grid(rules: Rules, position: Position) -> Json | None:
    layout = rules.layout
    if layout is None or rules.symbols(position) is None:
        return None
    return {
        "rows": layout.rows,
        "columns": layout.columns,
        "drop": layout.drop,
        "slanted": _is_slanted(rules, position),
        "names": [layout.cell_name(cell) for cell in range(layout.rows * layout.columns)],
    }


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
