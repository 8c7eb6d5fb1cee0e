"""Settings as TOML."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from coach.config import Config
from coach.textfiles import read_toml
from games.settings import Section

log = logging.getLogger("zerocoach")


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a file states, checked."""
    return Config.parse(read_toml(path, _tidied), source=str(path)).given()


def _tidied(text: str) -> str:
    """Without a title or semicolons, and with underscores where keys are spelled as flags."""
    title = re.match(r"\s*-*(\w[\w.-]*)[^=\[\n]*(?=\n\s*\S)", text)
    settings = {word for name in Config.names() for word in (name, name.split(".")[-1])}
    if title and title[1].replace("-", "_") not in settings:  # or only its = is missing
        log.warning("The line %r is taken for a title, and sets nothing.", title[0].strip())
        text = "\n" * title[0].count("\n") + text[title.end() :]
    text = re.sub(r"(?m)^([^'\";#\n]*(?:'.*'|\".*\")?[ \t]*);.*", r"\1", text)
    return re.sub(r"(?m)^[ \t\w.-]+=", lambda key: key[0].replace("-", "_"), text)


def to_toml(config: Config, given_only: bool = False) -> str:
    """Each setting under its help. With `given_only`, no budget and nothing left to a default."""
    if given_only:
        budget = {"minutes", "iterations", "steps"}
        return tomli_w.dumps(
            config.model_dump(exclude_unset=True, exclude_none=True, exclude=budget)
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
