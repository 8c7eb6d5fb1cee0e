"""A game as a text file that people can read and edit.

    Game: pig
    Format: 1
    Player 1: human
    Player 2: runs/pig
    Result: unfinished

    1. roll 6
    2. hold

Each line is a player's move, and then whatever chance did. Dice that set the game up are move 0.
"""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from arena import sgf
from arena.outcomes import ending
from games import CHANCE, InputError, Position, Rules, load
from games.loading import GameLike, imports_nothing
from games.native import NativeRules
from games.specs import parameters_of, parse_parameters
from games.textfiles import read_text
from games.watchdog import supervised
from nets.files import refuse_newer, write_whole

VERSION = 1
SUFFIX = ".game"
UNFINISHED = "unfinished"

TAG = re.compile(r"(?P<name>game(?=:)|[a-z][a-z\d\s]*?(?=\s*:(\s|$)))\s*:\s*(?P<value>.*)", re.I)
RESIGNED = re.compile(r"player\s+([12])\s+resigned", re.I)
NUMBER = re.compile(r"(\d{1,9})\.")
COMMENT = re.compile(r"(^|\s)#(\s.*)?$|^#.*")


class Tag(NamedTuple):
    line: int
    value: str


@dataclass(frozen=True)
class SavedGame:
    """A game so far, which ends where a player moves or where it is over."""

    rules: Rules
    end: Position
    players: Sequence[str] = ()  # their names, by seat
    random_moves: int = 0  # so many first moves were an opening that nobody chose
    winner: int | None = None  # a seat, where the players themselves settled it, as by resigning

    @classmethod
    def read(cls, path: str | os.PathLike[str], game: GameLike | None = None) -> Self:
        """A file of either format. A game of your own must be given, since no file imports one."""
        text, source = read_text(Path(path)), os.fspath(path)
        return cls.parse(text, load(_named_game(text, source) if game is None else game), source)

    @classmethod
    def parse(cls, text: str, rules: Rules, source: str = "The game") -> Self:
        """Text of either format. Messages call it `source`."""
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        if sgf.is_sgf(text):
            end, players, winner = supervised(lambda: sgf.parse(text, rules, source))
            return cls(rules, end, players, winner=winner)

        tags, words = _split(text, source)
        with _on_line(source, tags["game"].line):
            if not _is_name_of(tags["game"].value, rules):
                raise InputError(f"This is a game of {tags['game'].value}, not of {rules.name}.")
        refuse_newer(source, _whole_number(tags, "format", source), VERSION)
        end = supervised(lambda: _replayed(rules, words, tags["game"].line, source))
        line, result = tags.get("result", Tag(0, ""))
        resigned = RESIGNED.fullmatch(result) if rules.players == 2 and not end.over else None
        if not resigned:
            with _on_line(source, line):
                _require_result(end, result)
        names = [tags.get(f"player {seat + 1}", Tag(0, "")).value for seat in range(rules.players)]
        winner = 2 - int(resigned[1]) if resigned else None
        return cls(rules, end, names, _whole_number(tags, "random moves", source), winner)

    def write(self, path: str | os.PathLike[str]) -> None:
        """As SGF if the name ends in .sgf, and otherwise as text."""
        path = Path(path)
        text = self.sgf() if path.suffix.lower() == sgf.SUFFIX else self.text()
        try:
            write_whole(path, text.encode(errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None

    def text(self) -> str:
        rules, path = self.rules, self._path()
        lines = [f"Game: {rules.name}", f"Format: {VERSION}"]
        for seat, name in enumerate(self.players):
            lines.append(" ".join([f"Player {seat + 1}:", *name.split()]))
        if self.random_moves:
            lines.append(f"Random moves: {self.random_moves}")
        if self.end.over:
            lines.append(f"Result: {_result(self.end)}  # {ending(rules, self.end)}")
        elif self.winner is not None:
            lines.append(f"Result: player {2 - self.winner} resigned")
        else:
            lines.append(f"Result: {UNFINISHED}")

        turns: list[list[str]] = [[]]
        for before, after in pairwise(path):
            if before.mover != CHANCE:
                turns.append([])
            turns[-1].append(rules.move_name(before, after.last_move))
        moves = [f"{number}. {' '.join(turn)}" for number, turn in enumerate(turns) if turn]
        return "\n".join([*lines, "", *moves]) + "\n"

    def sgf(self) -> str:
        return sgf.text(self.rules, self._path(), self.players, self.winner)

    def _path(self) -> list[Position]:
        path = self.end.path()
        if path[0].by_hand:
            raise InputError("Only a game that was played from its start can be saved.")
        return path


class GameFolder:
    """Numbers the games that are added, after those that it has. Go is kept in both formats."""

    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
            numbers = [int(file.stem) for file in path.iterdir() if file.stem.isdecimal()]
        except OSError as error:
            raise InputError(f"Cannot keep games in the folder {path}: {error.strerror}.") from None
        self._path = path
        self._last = max(numbers, default=0)

    def add(self, game: SavedGame) -> None:
        self._last += 1
        game.write(self._path / f"{self._last:04}{SUFFIX}")
        if sgf.is_go(game.rules):
            game.write(self._path / f"{self._last:04}{sgf.SUFFIX}")


def _named_game(text: str, source: str) -> str:
    if sgf.is_sgf(text):
        return sgf.game_name(text, source)
    line, name = _split(text, source)[0]["game"]
    with _on_line(source, line):
        if imports_nothing(name.lower()):
            return name if name.startswith("gym:") else name.lower()
        raise InputError(f"{name} is not a bundled game. Name its file, as in --game my_game.py.")


def _split(text: str, source: str) -> tuple[dict[str, Tag], list[tuple[int, str]]]:
    """The tags by name, and all other words with their lines. It begins at the tag `Game`."""
    tags: dict[str, Tag] = {}
    words = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if tag := TAG.fullmatch(line):
            name = " ".join(tag["name"].lower().split())
            if name in tags:
                raise InputError(
                    f"{source}, line {number}: {tag['name']} was already given on line "
                    f"{tags[name].line}. A file holds one game."
                )
            value = tag["value"] if name.startswith("player") else COMMENT.sub("", tag["value"])
            tags[name] = Tag(number, value.strip())
        elif "game" in tags:
            words += [(number, word) for word in COMMENT.sub("", line).split()]
    if "game" not in tags:
        first = 1 + text[: len(text) - len(text.lstrip())].count("\n") if text.strip() else 1
        raise InputError(
            f"{source}, line {first}: This is not a saved game, which begins with a line such as "
            '"Game: connect4", or in SGF with "(;".'
        )
    return tags, words


def _replayed(rules: Rules, words: list[tuple[int, str]], line: int, source: str) -> Position:
    """Numbers may be left out. Those that are there show a line that was lost or doubled."""
    position, moves = rules.start(), 0
    for line, word in words:
        with _on_line(source, line):
            if not (number := NUMBER.fullmatch(word)):
                moves += position.mover != CHANCE
                position = rules.play(position, _move(rules, position, word))
            elif position.mover == CHANCE and (position.ply or int(number[1])):
                raise InputError(f"An outcome of chance is missing before move {number[1]}.")
            elif position.mover != CHANCE and int(number[1]) != moves + 1:
                raise InputError(f"Move {moves + 1} should come next, and not move {number[1]}.")
    if position.mover == CHANCE:
        raise InputError(f"{source}, line {line}: It ends where an outcome of chance should come.")
    return position


def _move(rules: Rules, position: Position, word: str) -> int:
    if position.mover != CHANCE or len(position.moves):
        return rules.parse_move(position, word)
    if not (word.isdecimal() and len(word) <= 10):
        raise InputError(f"{word} is not a seed for the chance that comes next.")
    return int(word)


def _result(end: Position) -> str:
    return " ".join(f"{result + 0:.10g}" for result in end.results) if end.over else UNFINISHED


def _require_result(end: Position, stated: str) -> None:
    """It stands above the moves, and so shows a file that was cut short."""
    agrees = not end.over and stated.lower() == UNFINISHED
    with suppress(ValueError):
        numbers = [float(word) for word in stated.replace(",", " ").split()]
        pairs = zip(numbers, end.results, strict=True)
        agrees = end.over and all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs)
    if stated and not agrees:
        raise InputError(
            f"The result is given as {stated}, but the moves make it {_result(end)}. "
            "If you have changed them on purpose, remove this line."
        )


def _whole_number(tags: dict[str, Tag], name: str, source: str) -> int:
    line, value = tags.get(name, Tag(0, "0"))
    if not (value.isdecimal() and len(value) < 10):
        raise InputError(f"{source}, line {line}: {name.capitalize()} must be a whole number.")
    return int(value)


def _is_name_of(name: str, rules: Rules) -> bool:
    """Parameters may come in any order, and may state their defaults."""
    game, _, given = _folded(name).partition(":")
    own_game, _, own = _folded(rules.name).partition(":")
    if game != own_game or not isinstance(rules, NativeRules):
        return (game, given) == (own_game, own)
    defaults = {key.casefold(): value for key, value in parameters_of(type(rules.game)).items()}
    return defaults | parse_parameters(given) == defaults | parse_parameters(own)


def _folded(name: str) -> str:
    return "".join(name.casefold().split())


@contextmanager
def _on_line(source: str, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}, line {line}: {error}") from None
