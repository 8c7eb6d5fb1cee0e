"""Settings as TOML."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from coach.config import Config
from coach.textfiles import read_text
from games import InputError
from games.settings import Section


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a file states, checked."""
    try:
        stated = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return Config.parse(stated, source=str(path)).given()


def to_toml(config: Config) -> str:
    """Every setting, each under its help."""
    return "\n".join(_lines(config)) + "\n"


def _lines(section: Section) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            yield f"\n[{name}]"
            yield from _lines(value)
        else:
            yield f"# {field.description}"
            yield f"# {name} =" if value is None else tomli_w.dumps({name: value}).rstrip()
