"""Settings as TOML."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from coach.config import THIS_CALL_ONLY, Config
from games import InputError
from games.errors import nearest
from games.settings import Section
from games.textfiles import parse_toml, read_text

log = logging.getLogger("zerocoach")

SETTINGS = sorted({word for name in Config.names() for word in (name, name.split(".")[-1])})
SECTIONS = {name.split(".")[0] for name in Config.names() if "." in name}
SEMICOLON = re.compile(r"""((?:[^'";#]|'[^']*'|"[^"]*")*);(.*)""")  # outside strings and comments
# A header or `key = value`, which ends there or is followed by another. Prose goes on with words.
STATEMENT = re.compile(
    r"\s*(?:\[(?P<section>\w+)\]|(?P<key>[\w.-]+)\s*=\s*\S+)\s*(?:#|$|[\w.-]+\s*=)"
)


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a file states, checked. A mistake is given with its line."""
    lines = _without_title(read_text(path).lower()).split("\n")
    lines = [_tidied(line, f"{path}, line {number}") for number, line in enumerate(lines, 1)]
    settings = parse_toml("\n".join(lines), path)
    try:
        return Config.parse(settings).given()
    except InputError as error:
        raise InputError(f"{path}, line {_line_of(str(error), lines, path)}: {error}") from None


def _line_of(mistake: str, lines: list[str], path: Path) -> int:
    """The fewest lines from the top that hold the same mistake."""

    def has_it(count: int) -> bool:
        try:
            Config.parse(parse_toml("\n".join(lines[:count]), path))
        except InputError as error:
            return str(error) == mistake
        return False

    return bisect_left(range(len(lines)), True, key=has_it)


def _without_title(text: str) -> str:
    title = re.match(r"\s*-*(\w[\w.-]*)[^=\[\n]*(?=\n\s*\S)", text)
    if not title or title[1].replace("-", "_") in SETTINGS:  # then only its = is missing
        return text
    log.warning("The line %r is taken for a title, and sets nothing.", title[0].strip())
    return "\n" * title[0].count("\n") + text[title.end() :]


def _tidied(line: str, place: str) -> str:
    """Without its comment after a semicolon, and with underscores if its key has hyphens."""
    if parts := SEMICOLON.match(line):
        line, comment = parts.groups()
        if line.strip() and any(map(_is_a_setting, comment.split(";"))):
            raise InputError(
                f"{place}: a semicolon starts a comment, so {comment.strip()!r} would be lost. "
                "Put it on a line of its own or, if it is a comment, after a #."
            )
    return re.sub(r"^[ \t\w.-]+=", lambda key: key[0].replace("-", "_"), line)


def _is_a_setting(text: str) -> bool:
    statement = STATEMENT.match(text)
    if statement is None or statement["section"]:
        return bool(statement and statement["section"] in SECTIONS)
    return bool(nearest(statement["key"].replace("-", "_").lstrip("_"), SETTINGS))


def to_toml(config: Config, given_only: bool = False) -> str:
    """Each setting under its help. With `given_only`, just those given that outlast a call."""
    if given_only:
        passing = set(THIS_CALL_ONLY)
        return tomli_w.dumps(
            config.model_dump(exclude_unset=True, exclude_none=True, exclude=passing)
        )
    return "\n".join(_lines(config)) + "\n"


def _lines(section: Section) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            yield f"\n[{name}]"
            yield from _lines(value)
        else:
            yield "# " + (field.description or "").replace("\n", "\n# ")
            yield f"# {name} =" if value is None else tomli_w.dumps({name: value}).rstrip()
