"""Settings as TOML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from coach.config import Config
from coach.textfiles import read_toml
from games.settings import Section


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a file states, checked."""
    return Config.parse(read_toml(path), source=str(path)).given()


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
