"""Positions and analyses as plain data, for pages and prompts that know no rules."""

import math
import re
from collections.abc import Sequence

from arena.analysis import line_names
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
    return _step(rules, position, since) | {
        "cells": None if layout is None or symbols is None else [str(text) for text in symbols],
        "text": _beyond_the_grid(rules, position),
        "score": rules.score(position),
        "ending": ending(rules, position) if position.over else None,
        "moves": [
            {"name": rules.move_name(position, move), "cell": _ends(rules, position, move)[1]}
            for move in position.moves.tolist()
        ],
    }


def told_step(rules: Rules, position: Position, seat: int) -> Json:
    """The last move and what chance then did, with a short `label` and a `story` for one seat."""
    since = _last_decision(position)
    step, plies = _step(rules, position, since), _plies(position, since)
    seeds = [move for before, move in plies if not len(before.moves)]  # of sampled chance
    if since is None:
        return step | {"label": "", "story": f"from seed {seeds[0]}" if seeds else ""}
    label = _step_label(step["move"], [] if seeds else step["chance"])
    told = [rules.narrate(before, move, seat) for before, move in plies]
    return step | {"label": label, "story": ", ".join(filter(None, told)) or f"played {label}"}


def pictured_scene(rules: Rules, position: Position, seat: int) -> Json:
    """A scene with its told step and its picture, on which `marks` show what was just played."""
    since = _last_decision(position)
    shown = scene(rules, position, since) | told_step(rules, position, seat)
    own = rules.picture(position, seat)
    picture = own or _plain_picture(rules, position)
    ways = {
        move["name"]: _ways_to_play(rules, position, picture, number)
        for number, move in zip(position.moves.tolist(), shown["moves"], strict=True)
    }
    marks = []
    if since is not None:
        earlier = rules.picture(since, seat) or _plain_picture(rules, since)
        if played := _ways_to_play(rules, since, earlier, shown["added"][0]):
            marks = changes_at(played[0][-1], earlier, picture)
    caption = "" if own else shown["text"]
    return shown | {"picture": as_json(picture, ways), "caption": caption, "marks": marks}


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


def opinion(rules: Rules, position: Position, analysis: Analysis) -> Json:
    """A search's view. Each move's `value` is an outlook for the mover, if it was tried."""
    columns = analysis.moves, analysis.priors, analysis.visits, analysis.values
    paid = position.results[position.mover]
    return {
        "best": rules.move_name(position, analysis.best),
        "proven": analysis.proven,
        "outlook": outlook(rules, position, analysis),
        "line": line_names(rules, position, analysis),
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


def favourites(view: Json) -> list[Json]:
    """The moves of an `opinion`: the best first, and the others by their visits and priors."""
    best = view["best"]
    return sorted(view["moves"], key=lambda m: (m["name"] != best, -m["visits"], -m["prior"]))


def _step_label(move: str, outcomes: Sequence[str]) -> str:
    return " → ".join([move, *(outcomes if len(outcomes) <= NAMED_OUTCOMES else ["…"])])


def _step(rules: Rules, position: Position, since: Position | None) -> Json:
    plies = _plies(position, since)
    names = [rules.move_name(before, move) for before, move in plies]
    by = None if not plies or plies[0][0].mover == CHANCE else plies[0][0].mover
    return {
        "added": [move for _, move in plies],
        "by": by,
        "move": None if by is None else names[0],
        "chance": names if by is None else names[1:],
        "mover": None if position.over else position.mover,
        "outlook": outlook(rules, position) if position.over else None,
    }


def _last_decision(position: Position) -> Position | None:
    since = position.previous
    while since is not None and since.mover == CHANCE:
        since = since.previous
    return since


def _plies(position: Position, since: Position | None) -> list[tuple[Position, int]]:
    """Each move or outcome from `since`, or from the start, with the position before it."""
    plies = []
    while position is not since and position.previous is not None:
        plies.append((position.previous, position.last_move))
        position = position.previous
    return plies[::-1]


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
        "slanted": is_slanted(rules, position),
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


def is_slanted(rules: Rules, position: Position) -> bool:
    """Whether the game draws each row half a cell to the right of the last, as hexagons lie."""
    rows, drawn = _grid_lines(rules, position)[1:], rules.draw(position).splitlines()
    return len(rows) > 1 and all(" " * shift + row in drawn for shift, row in enumerate(rows))
