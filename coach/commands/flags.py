"""The settings tree as flags."""

from collections.abc import Sequence
from dataclasses import asdict, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import arg

from coach.config import Config
from coach.configfile import read_config
from games.settings import Section


def as_flags(section: type[Section]) -> type:
    """A dataclass for tyro with the same fields and help, which leaves the checking to us."""
    fields = []
    for name, setting in section.model_fields.items():
        kind: Any = setting.annotation
        if isinstance(kind, type) and issubclass(kind, Section):
            branch = as_flags(kind)
            fields.append(
                (name, Annotated[branch, arg(help=kind.__doc__)], field(default_factory=branch))
            )
        else:
            hint = "" if setting.default is None else None
            described = arg(help=setting.description, help_behavior_hint=hint)
            fields.append((name, Annotated[kind, described], field(default=setting.default)))
    return make_dataclass(section.__name__, fields, namespace={"__doc__": section.__doc__})


Settings: Any = as_flags(Config)


def given_config(file: Path | None, flags: Any, words: Sequence[str]) -> Config:
    """The settings that were typed, over those of the file."""
    return Config.parse(read_config(file) if file else {}, _typed(flags, words))


def _typed(flags: Any, words: Sequence[str]) -> dict[str, Any]:
    """Only the settings that were typed, since even a default outranks a file when it is."""
    typed = {word[2:].partition("=")[0].replace("-", "_") for word in words if word[:2] == "--"}

    def keep(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        return {
            name: keep(value, f"{prefix}{name}.") if isinstance(value, dict) else value
            for name, value in values.items()
            if isinstance(value, dict) or {prefix + name, f"{prefix}no_{name}"} & typed
        }

    return keep(asdict(flags), "")
