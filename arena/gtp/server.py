"""A player as a GTP engine, for programs such as Sabaki and GoGui."""

import inspect
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from importlib.metadata import PackageNotFoundError, version

import numpy as np

import games
from arena.analysis import choose_move
from arena.faults import Resignation
from arena.gtp.notation import COLOURS, PASS, RESIGN, Notation
from arena.players import Player
from games import InputError, Position, Rules, RulesError
from games.specs import full_name, parameters_of, parse_parameters
from games.watchdog import supervised

log = logging.getLogger("zerocoach")

COMMANDS = (
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "komi", "clear_board", "play", "genmove", "reg_genmove", "undo"),
    *("fixed_handicap", "place_free_handicap", "set_free_handicap"),
    *("showboard", "final_score", "final_status_list"),
)


class Refusal(Exception):
    """A command that fails, in the protocol's own words where it has some."""


class GtpServer:
    """Each command is the method of its name, which takes words and returns the answer."""

    def __init__(self, player: Player, load: Callable[[Rules], Player], seed: int) -> None:
        """`load` gives the same player for a variant of the game."""
        self._player, self._load = player, load
        self._notation = Notation(player.rules)
        self._rng = np.random.default_rng(seed)
        self._positions = [player.rules.start()]  # after each move that can be undone
        self._has_quit = False

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        """The response to each line that holds a command, until `quit`."""
        for line in lines:
            words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]", "", line).partition("#")[0].split()
            if not words:
                continue
            number = words.pop(0) if words[0].isdecimal() else ""
            try:
                sign, text = "=", self._run(*words or [""])
            except (Refusal, InputError, RulesError) as error:
                sign, text = "?", str(error)
            text = re.sub(r"\n\s*\n", "\n", text).rstrip()  # an empty line would end it
            yield f"{sign}{number} {text}\n\n"
            if self._has_quit:
                return

    def _run(self, name: str, *arguments: str) -> str:
        if name not in COMMANDS:
            raise Refusal("unknown command")
        command = getattr(self, name)
        try:
            inspect.signature(command).bind(*arguments)
        except TypeError:
            raise Refusal("syntax error") from None
        return supervised(lambda: command(*arguments)) or ""

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "zerocoach"

    def version(self) -> str:
        try:
            return version("zerocoach")
        except PackageNotFoundError:  # run from a checkout
            return ""

    def known_command(self, name: str) -> str:
        return "true" if name in COMMANDS else "false"

    def list_commands(self) -> str:
        return "\n".join(COMMANDS)

    def quit(self) -> None:
        self._has_quit = True

    def boardsize(self, size: str) -> None:
        wanted = _whole_number(size)
        if wanted != self._notation.size:
            if self._player.has_network or not (rules := _variant(self._rules, size=wanted)):
                raise Refusal("unacceptable size")
            self._switch_to(rules)
        self.clear_board()

    def komi(self, points: str) -> None:
        """The protocol lets no komi be refused."""
        try:
            wanted = float(points)
        except ValueError:
            wanted = math.nan
        if not math.isfinite(wanted):
            raise Refusal("syntax error")
        if wanted == (self._notation.komi or 0):
            return
        if rules := _variant(self._rules, komi=wanted):
            self._switch_to(rules)
            self._positions = [_replayed(rules, position) for position in self._positions]
        else:
            log.warning("%s cannot take a komi of %g, so it is ignored.", self._rules.name, wanted)

    def clear_board(self) -> None:
        self._positions = [self._rules.start()]

    def play(self, colour: str, word: str) -> None:
        self._positions.append(self._after(self._positions[-1], _seat(colour), word))

    def genmove(self, colour: str) -> str:
        word = self.reg_genmove(colour)
        if word != RESIGN:
            self.play(colour, word)
        return word

    def reg_genmove(self, colour: str) -> str:
        seat = _seat(colour)
        if self._positions[-1].over:
            return PASS
        position = self._turn_of(self._positions[-1], seat)
        if position is None:
            raise Refusal(f"it is not {COLOURS[seat]}'s turn")
        try:
            move = choose_move(self._player, position, int(self._rng.integers(2**31)))
        except Resignation:
            return RESIGN
        return self._notation.word(position, move)

    def undo(self) -> None:
        if len(self._positions) == 1:
            raise Refusal("cannot undo")
        self._positions.pop()

    def fixed_handicap(self, count: str) -> str:
        cells = _star_points(self._notation.size, _whole_number(count))
        if len(cells) != int(count):
            raise Refusal("invalid number of stones")
        return self.place_free_handicap(count)

    def place_free_handicap(self, count: str) -> str:
        """As many of the stones as have fixed places."""
        cells = _star_points(self._notation.size, _whole_number(count))
        if len(cells) < 2 or int(count) >= self._notation.size**2:
            raise Refusal("invalid number of stones")
        vertices = [self._notation.vertex(cell) for cell in cells]
        self.set_free_handicap(*vertices)
        return " ".join(vertices)

    def set_free_handicap(self, *vertices: str) -> None:
        position = self._positions[-1]
        if position.ply:
            raise Refusal("board not empty")
        if len(vertices) < 2 or PASS in map(str.lower, vertices):
            raise Refusal("bad vertex list")
        try:
            for vertex in vertices:
                position = self._after(position, 0, vertex)
        except Refusal:
            raise Refusal("bad vertex list") from None
        self._positions = [position]

    def showboard(self) -> str:
        position, notation = self._positions[-1], self._notation
        symbols = self._rules.symbols(position)
        if not notation.size or symbols is None:
            return f"\n{self._rules.draw(position)}"
        rows = np.arange(notation.size**2).reshape(notation.size, -1).tolist()
        lines = ["   " + " ".join(notation.vertex(cell)[0] for cell in rows[0])]
        for row in rows:
            label = notation.vertex(row[0])[1:]
            lines.append(f"{label:>2} " + " ".join(symbols[cell] for cell in row))
        return "\n" + "\n".join(lines)

    def final_score(self) -> str:
        position = self._positions[-1]
        score = self._rules.score(position)
        if score is None and not position.over:
            raise Refusal("cannot score")
        black, white = score or position.results
        margin = f"{abs(black - white):g}" if score else ""
        return "0" if black == white else f"{'B' if black > white else 'W'}+{margin}"

    def final_status_list(self, status: str) -> str:
        """The rules count every stone on the board as alive."""
        if status not in ("alive", "dead", "seki"):
            raise Refusal("syntax error")
        symbols = self._rules.symbols(self._positions[-1])
        if status != "alive" or not self._notation.size or symbols is None:
            return ""
        stones = [cell for cell, symbol in enumerate(symbols) if symbol != "."]
        return " ".join(map(self._notation.vertex, stones))

    @property
    def _rules(self) -> Rules:
        return self._player.rules

    def _switch_to(self, rules: Rules) -> None:
        """A network stays as it was trained, and only its search knows the new rules."""
        self._player = copy(self._player) if self._player.has_network else self._load(rules)
        self._player.rules = rules
        self._notation = Notation(rules)

    def _after(self, position: Position, seat: int, word: str) -> Position:
        if word.lower() == PASS and position.mover != seat:
            return position  # out of turn, or after the end, it changes nothing
        before = self._turn_of(position, seat)
        move = None if before is None else self._notation.move(before, word)
        if before is None or move is None:
            raise Refusal("illegal move")
        return self._rules.play(before, move)

    def _turn_of(self, position: Position, seat: int) -> Position | None:
        """The same board with this seat to move, if passes can bring that about.

        Earlier passes are taken back first, so that two in a row do not end the game.
        """
        while position.mover != seat and (before := position.previous):
            if self._notation.word(before, position.last_move) != PASS:
                break
            position = before
        if position.mover != seat and (passing := self._notation.move(position, PASS)) is not None:
            position = self._rules.play(position, passing)
        return position if position.mover == seat else None


def _seat(colour: str) -> int:
    for seat, name in enumerate(COLOURS):
        if colour.lower() in (name, name[0]):
            return seat
    raise Refusal("syntax error")


def _whole_number(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", word):
        raise Refusal("syntax error")
    return int(word)


def _variant(rules: Rules, **changes: float) -> Rules | None:
    """The game with other parameters, if it has them and takes these values."""
    game = getattr(rules, "game", None)
    defaults = parameters_of(type(game)) if isinstance(game, games.Game) else {}
    if not changes.keys() <= defaults.keys():
        return None
    stem, _, given = rules.name.partition(":")
    name = full_name(stem, parse_parameters(given) | changes, defaults)
    try:
        return games.load(rules.spec.removesuffix(rules.name) + name)
    except InputError:
        return None


def _replayed(rules: Rules, position: Position) -> Position:
    twin = rules.start()
    for step in position.path()[1:]:
        twin = rules.play(twin, step.last_move)
    return twin


def _star_points(size: int, count: int) -> list[int]:
    """The cells of a fixed handicap, as the protocol places it, or of the largest there is."""
    if size < 7:
        return []
    near = 3 if size >= 13 else 2
    middle, far = size // 2, size - 1 - near
    points = [(far, near), (near, far), (near, near), (far, far)]  # (row from the top, column)
    if size % 2 and size > 7 and count > 4:
        sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
        points += sides[: count - 4 - count % 2]
        points.append((middle, middle))
    return [row * size + column for row, column in points[:count]]
