"""Positions as people write them: a list of moves, or a CSV file of such lists."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from games import InputError, Position, Rules
from games.textfiles import read_text

DELIMITERS = ",;\t|"
MOST_READINGS = 64


class Row(NamedTuple):
    position: Position
    best: set[int]
    set: str


def position_after(rules: Rules, text: str) -> Position:
    """Play moves that are parted by spaces or commas, or by nothing where that reads one way."""
    position = rules.start()
    for chunk in text.split():
        for word in _words(rules, position, chunk):
            position = _play_word(rules, position, word)
    return position


def read_positions(rules: Rules, path: Path) -> list[Row]:
    """The rows of a CSV file with the columns `moves`, `best` and, optionally, `set`."""
    text = read_text(path)
    header_line, delimiter, header = _find_header(text, path)
    lines = io.StringIO(text).readlines()[header_line:]
    reader, rows, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], 0
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if reader.line_num > start + 1:
                _require_paired_quotes(lines[start : reader.line_num], delimiter)
            if any(cells[len(header) :]):
                raise InputError(
                    f"It has more cells than the header. Quote cells that hold {delimiter!r}."
                )
            if any(cells) and [cell.lower() for cell in cells[: len(header)]] != header:
                rows.append(_row(rules, dict(zip(header, cells, strict=False))))
            start = reader.line_num
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {header_line + start + 1}: {error}") from None
    if not rows:
        raise InputError(f"{path} has no positions under its header.")
    spelling = {row.set.casefold(): row.set for row in reversed(rows)}  # as first written
    return [row._replace(set=spelling[row.set.casefold()]) for row in rows]


def _find_header(text: str, path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(io.StringIO(text), start=1):
        for delimiter in DELIMITERS:
            names = [name.strip().strip("\"'").strip().lower() for name in line.split(delimiter)]
            if names.count("moves") == names.count("best") == 1:
                while not names[-1]:
                    names.pop()
                return number, delimiter, names
    raise InputError(f"{path} needs a header with the columns moves and best, once each.")


def _require_paired_quotes(lines: list[str], delimiter: str) -> None:
    """A stray quote would take the rows below it for part of one cell."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError("It opens a quote that is never closed.") from None


def _row(rules: Rules, cells: dict[str, str]) -> Row:
    position = position_after(rules, cells.get("moves", ""))
    rules.require_decision(position)
    chunks = cells.get("best", "").split()
    best = {
        rules.parse_move(position, w) for chunk in chunks for w in _words(rules, position, chunk)
    }
    if not best:
        raise InputError("It names no best move.")
    return Row(position, best, cells.get("set", ""))


def _words(rules: Rules, position: Position, chunk: str) -> list[str]:
    """Split at commas, but for those that belong to a name, such as `1,2` or `x(1,2)`."""
    words = re.findall(r"(?:\([^()]*\)|[^,;])+", chunk)
    if len(words) > 1:
        whole = chunk.strip(",;").casefold()
        if any(rules.move_name(position, move).casefold() == whole for move in position.moves):
            return [whole]
    return words


def _play_word(rules: Rules, position: Position, word: str) -> Position:
    """One move, or else the only series of legal moves that the word spells."""
    with suppress(InputError):
        return rules.play(position, rules.parse_move(position, word))
    readings, ends = [(position, word)], list[Position]()  # where each has got to, and what is left
    furthest = readings[0]
    while 0 < len(readings) <= MOST_READINGS:
        furthest = min(furthest, *readings, key=lambda reading: len(reading[1]))
        readings = [longer for reading in readings for longer in _one_move_on(rules, *reading)]
        ends += [position for position, rest in readings if not rest]
        readings = [(position, rest) for position, rest in readings if rest]
    if readings or len(ends) > 1:
        raise InputError(f"{word} can be read in several ways. Put spaces between the moves.")
    try:
        return ends[0] if ends else rules.play(furthest[0], rules.parse_move(*furthest))
    except InputError as error:
        where = "" if furthest[1] == word else f"In {word}: "
        raise InputError(f"{where}{error}") from None


def _one_move_on(rules: Rules, position: Position, text: str) -> Iterator[tuple[Position, str]]:
    for move in position.moves.tolist():
        name = rules.move_name(position, move)
        if name and text[: len(name)].casefold() == name.casefold():
            yield rules.play(position, move), text[len(name) :]
