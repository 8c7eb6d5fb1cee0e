"""How a game is named: `hex:size=7,swap=true`, and its parameters."""

import ast
import inspect
import re
from typing import Any

from games.errors import InputError
from games.game import Game


def gym_name(text: str) -> str:
    """`my_module:MyEnv-v0` of `my_module:MyEnv-v0:bins=9`."""
    head, equals, _ = text.partition("=")
    return head.rpartition(":")[0] if equals else text


def spiel_module(text: str) -> str:
    """`my_module` of `my_module:my_game(size=5)`, and "" of `my_game(size=5)`."""
    return text.partition("(")[0].rpartition(":")[0]


def parameters_of(game: type[Game]) -> dict[str, Any]:
    """A game's parameters, with their defaults."""
    parameters = inspect.signature(game).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return {parameter.name: parameter.default for parameter in named}


def parse_parameters(text: str) -> dict[str, Any]:
    """`size=7,swap=true` as a dict. Values are literals, and are never evaluated."""
    parameters: dict[str, Any] = {}
    for item in re.split(r",(?=\s*\w+\s*=)", text) if text.strip() else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not key.isidentifier() or not value:
            raise InputError(f"Cannot read the parameter {item!r}. Write name=value, as in size=6.")
        if key in parameters:
            raise InputError(f"The parameter {key} is given twice.")
        try:
            is_flag = value.lower() in ("true", "false")
            parameters[key] = ast.literal_eval(value.title() if is_flag else value)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            parameters[key] = value
    return parameters


def folder_name(name: str) -> str:
    """`othello:size=6` as `othello-size-6`."""
    return re.sub(r"[^\w.]+", "-", name).strip("-.")


def full_name(name: str, given: dict[str, Any], defaults: dict[str, Any]) -> str:
    """A game's name, with the parameters that differ from their defaults."""
    changed = [
        f"{key}={str(value).lower() if isinstance(value, bool) else repr(value)}"
        for key, value in sorted(given.items())
        if value != defaults[key]
    ]
    return f"{name}:{','.join(changed)}" if changed else name


def check_type(what: str, value: object, default: object) -> None:
    expected: dict[type, tuple[str, tuple[type, ...]]] = {
        bool: ("true or false", (bool,)),
        int: ("a whole number", (int,)),
        float: ("a number", (int, float)),
    }
    if type(default) in expected:
        words, kinds = expected[type(default)]
        if type(value) not in kinds:
            raise InputError(f"{what} must be {words}, not {value!r}.")
