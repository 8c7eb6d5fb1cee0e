"""What a person may be shown of a game with hidden information, until it is over.

That is whose turn it is, their own moves, and whatever the game's `draw_for`, `picture` and
`narrate` give their seat. Nothing here passes on `draw`, `symbols`, `score` or another's move.
"""

from itertools import pairwise

from arena.play.pictures import Json, as_json, ways_to_play
from games import CHANCE, Position, Rules
from games.picture import Picture

UNSEEN = "?"  # in place of the name of another seat's move


def last_step(position: Position) -> list[Position]:
    """The way here from the last position in which a player moved, or else from the start."""
    step = [position]
    while step[-1].previous is not None and (len(step) == 1 or step[-1].mover == CHANCE):
        step.append(step[-1].previous)
    return step[::-1]


def story(rules: Rules, position: Position, seat: int) -> str:
    """The last move and what chance then did, as told to a seat. It follows the mover's name."""
    step = last_step(position)
    told = [rules.narrate(before, after.last_move, seat) for before, after in pairwise(step)]
    if told and not told[0] and step[0].mover != CHANCE:
        name = _seen_move(rules, step, seat)
        told[0] = "moved" if name == UNSEEN else f"played {name}"
    return ", ".join(filter(None, told))


def news(rules: Rules, position: Position, seat: int) -> str:
    """The story as a sentence, or "" before the first move."""
    mover = last_step(position)[0].mover if position.ply else CHANCE
    return "" if mover == CHANCE else f"Player {mover + 1} {story(rules, position, seat)}."


def veiled_step(rules: Rules, position: Position, seat: int) -> Json:
    """As `told_step` gives it, but for `added`."""
    step = last_step(position)
    has_moved = len(step) > 1 and step[0].mover != CHANCE
    name = _seen_move(rules, step, seat) if has_moved else None
    told = rules.narrate(step[0], step[1].last_move, seat) if name == UNSEEN else ""
    return {
        "by": step[0].mover if has_moved else None,
        "move": name,
        "chance": [],
        "mover": position.mover,
        "outlook": None,
        "label": told or name or "",
        "story": story(rules, position, seat),
    }


def veiled_scene(rules: Rules, position: Position, seat: int) -> Json:
    """As `pictured_scene` gives it, but for `added`."""
    own = rules.picture(position, seat)
    picture, text = own or Picture(), rules.draw_for(position, seat)
    moves = position.moves.tolist() if position.mover == seat else []
    names = {rules.move_name(position, move): move for move in moves}
    layout = rules.layout
    ends = {name: layout.ends(move, seat) if layout else (-1, -1) for name, move in names.items()}
    ways = {name: ways_to_play(picture, move, name, ends[name]) for name, move in names.items()}
    return veiled_step(rules, position, seat) | {
        "cells": None,
        "text": text,
        "score": None,
        "ending": None,
        "moves": [{"name": name, "cell": ends[name][1]} for name in names],
        "picture": as_json(picture, ways),
        "caption": "" if own else text,
        "marks": [],
    }


def _seen_move(rules: Rules, step: list[Position], seat: int) -> str:
    return rules.move_name(step[0], step[1].last_move) if step[0].mover == seat else UNSEEN
