"""Games of Go in the Smart Game Format (FF[4]), which Go programs and servers exchange."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from string import ascii_lowercase
from typing import Any, NamedTuple

from games import InputError, Position, Rules

log = logging.getLogger("zerocoach")

SUFFIX = ".sgf"
COLOURS = "BW"  # by seat
DEFAULT_SIZE = 19

START = re.compile(r"(?m)^[ \t]*\(\s*;")
TOKEN = re.compile(r"\s*(?:(?P<mark>[();])|(?P<name>[A-Za-z]+)(?=\s*\[)|(?P<other>\S|$))")
VALUE = re.compile(r"\s*\[((?:[^\]\\]|\\.)*+)\]", re.DOTALL)


class Property(NamedTuple):
    name: str
    value: str  # one with several values comes once for each
    where: str  # the file and the line


def is_go(rules: Rules) -> bool:
    return rules.name.partition(":")[0] == "go"


def is_sgf(text: str) -> bool:
    return bool(START.search(text))


def require_go(rules: Rules) -> None:
    if not is_go(rules):
        raise InputError(f"SGF is for Go. Save {rules.name} under a name that ends in .game.")


def text(rules: Rules, path: Sequence[Position], players: Sequence[str], winner: int | None) -> str:
    require_go(rules)
    go = _game(rules)
    header = {"GM": 1, "FF": 4, "CA": "UTF-8", "SZ": go.size, "KM": f"{go.komi:g}", "RU": "Chinese"}
    header |= dict(zip(("PB", "PW"), players, strict=False))
    if path[-1].over:
        black, white = go.score(path[-1].state)
        lead = black - white
        header["RE"] = f"{COLOURS[lead < 0]}+{abs(lead):g}" if lead else "0"
    elif winner is not None:
        header["RE"] = f"{COLOURS[winner]}+R"
    nodes = ["".join(f"{name}[{_escaped(value)}]" for name, value in header.items())]
    for before, after in pairwise(path):
        row, column = divmod(after.last_move, go.size)
        point = ascii_lowercase[column] + ascii_lowercase[row] if row < go.size else ""
        nodes.append(f"{COLOURS[before.mover]}[{point}]")
    return "(;" + "\n;".join(nodes) + ")\n"


def game_name(text: str, source: str) -> str:
    """The variant of Go that a file is of."""
    header = {each.name: each for each in _main_line(text, source)}
    komi = f",komi={_komi(header['KM'])}" if "KM" in header else ""
    return f"go:size={_size(header, source)}{komi}"


def komi_warning(text: str, rules: Rules, source: str) -> str:
    """What to say of a file whose komi is not that of the rules, or else nothing."""
    header = {each.name: each for each in _main_line(text, source)}
    if "KM" not in header or (komi := _komi(header["KM"])) == _game(rules).komi:
        return ""
    return f"{source} has a komi of {komi:g}, and is counted with {_game(rules).komi:g}."


def parse(text: str, rules: Rules, source: str) -> tuple[Position, list[str], int | None]:
    """The end of the main line, the players' names, and the seat that is said to have won.

    A stone out of turn, as one of a handicap is, comes after a pass by the other side.
    """
    properties = list(_main_line(text, source))
    header = {each.name: each for each in properties}
    size = _size(header, source)
    where = header["SZ"].where if "SZ" in header else f"{source}, line 1"
    if not is_go(rules) or _game(rules).size != size:
        raise InputError(f"{where}: This is a game of Go on {size} x {size}, not of {rules.name}.")
    if warning := komi_warning(text, rules, source):
        log.warning("%s", warning)

    position, passing = rules.start(), size * size
    for name, value, where in properties:
        if name in ("AW", "AE") or (name == "AB" and ":" in value):
            raise InputError(f"{where}: {name} sets a position up. Only a handicap can be read.")
        if name not in ("B", "W", "AB"):
            continue
        move = _move(value, size, f"{where}: {name}[{value:.20}]")
        if not position.over and COLOURS[position.mover] != name[-1]:
            position = rules.play(position, passing)
        if position.over and move != passing:
            raise InputError(f"{where}: {name}[{value}] comes after the end of the game.")
        if not position.over and move not in position.moves:
            raise InputError(
                f"{where}: {name}[{value}] is not legal: the point is taken, or the stone would "
                "kill itself or repeat an earlier board."
            )
        position = position if position.over else rules.play(position, move)

    names = [header[name].value if name in header else "" for name in ("PB", "PW")]
    verdict = header["RE"].value.upper()[:2] if "RE" in header else ""
    return position, names, {"B+": 0, "W+": 1}.get(verdict)


def _main_line(text: str, source: str) -> Iterator[Property]:
    """The first variation of each branch comes first, so the main line ends at the first ")"."""
    start = START.search(text)
    assert start is not None
    at, line, counted = start.start(), 1, 0
    while token := TOKEN.match(text, at):
        at = token.end()
        line += text.count("\n", counted, at)
        counted, where = at, f"{source}, line {line}"
        if token["mark"] == ")":
            return
        if token["other"] == "":
            raise InputError(f'{where}: The file ends before the ")" that closes the game.')
        if token["other"]:
            raise InputError(f"{where}: {text[at - 1 :].split()[0]:.20} is not a property of SGF.")
        if not (name := token["name"]):
            continue
        if not VALUE.match(text, at):
            raise InputError(f'{where}: The "[" after {name} is never closed.')
        # Older files spell names out, as in SiZe, where only the capitals count.
        name = name.upper() if len(name) <= 2 else re.sub("[a-z]", "", name)
        while value := VALUE.match(text, at):
            at = value.end()
            yield Property(name, re.sub(r"\\\n|\\(.)", r"\1", value[1]).strip(), where)


def _size(header: dict[str, Property], source: str) -> int:
    if "GM" in header and header["GM"].value != "1":
        raise InputError(f"{header['GM'].where}: GM[{header['GM'].value:.20}] is not Go, GM[1].")
    _, value, where = header.get("SZ", Property("SZ", str(DEFAULT_SIZE), source))
    if not (square := re.fullmatch(r"(\d{1,2})(:\1)?", value)):
        raise InputError(f"{where}: SZ[{value:.20}] is not the size of a square board.")
    return int(square[1])


def _komi(komi: Property) -> float:
    try:
        if math.isfinite(points := float(komi.value.replace(",", ".") or 0)):
            return points
    except ValueError:
        pass
    raise InputError(f"{komi.where}: KM[{komi.value:.20}] is not a number of points.")


def _move(point: str, size: int, where: str) -> int:
    """A point is its column and then its row, from aa at the top left."""
    point = point.lower()
    if not point or (point == "tt" and size <= DEFAULT_SIZE):
        return size * size
    if len(point) != 2 or not set(point) <= set(ascii_lowercase[:size]):
        raise InputError(f"{where} is not a point of a {size} x {size} board.")
    return ascii_lowercase.index(point[1]) * size + ascii_lowercase.index(point[0])


def _game(rules: Rules) -> Any:
    return vars(rules)["game"]


def _escaped(value: object) -> str:
    return re.sub(r"([\]\\])", r"\\\1", str(value))
