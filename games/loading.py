"""From a game's name, or a user's file, to its `Rules`."""

import importlib
import inspect
import math
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from games import bundled
from games.errors import InputError, nearest
from games.game import Game, require_within
from games.native import NativeRules
from games.rules import Rules
from games.specs import check_type, full_name, gym_name, parameters_of, parse_parameters
from games.userfiles import find_class, import_file, neighbours

_FILE = re.compile(r"(?P<path>.+\.py)(?::(?P<name>\w+))?(?::(?P<parameters>.*))?", re.DOTALL)

ADAPTERS = ("azg", "gym", "openspiel")


def load(game: str | Path | Game | Rules) -> Rules:
    """Load `connect4`, `othello:size=6`, `my_game.py`, `my_game.py:Class:size=5` or a `Game`.

    `openspiel:`, `azg:` and `gym:` name the games of other frameworks.
    """
    if isinstance(game, Rules):
        return game
    prefix, _, rest = str(game).strip().partition(":")
    if isinstance(game, str) and prefix.lower() in ADAPTERS:
        adapted: Rules = importlib.import_module(f"games.adapters.{prefix.lower()}").load(rest)
        require_within(adapted.name, "actions", adapted.actions)
        require_within(
            adapted.name, "numbers in an observation", math.prod(adapted.observation_shape)
        )
        return adapted
    if isinstance(game, Game):
        rules = _from_instance(game)
    elif file := _FILE.fullmatch(str(game)):
        rules = _from_file(Path(file["path"]), file["name"], file["parameters"] or "")
    elif prefix.lower() not in bundled_names() and prefix.lower() in installed_names():
        rules = _build(installed_class(prefix.lower()), prefix.lower(), rest)
    else:
        rules = _build(bundled_class(prefix.lower()), prefix.lower(), rest)
        rules.trusted = True
    rules.compile()
    return rules


def imports_nothing(spec: str) -> bool:
    """Whether loading a game runs no code but ours and its framework's."""
    prefix, _, rest = spec.partition(":")
    if prefix == "gym":
        return ":" not in gym_name(rest)
    return ".py" not in spec and prefix in (*bundled_names(), "openspiel")


def _from_file(path: Path, name: str | None, parameters: str) -> NativeRules:
    game = find_class(import_file(path), Game, name)  # type: ignore[type-abstract]
    rules = _build(game, game.__name__, parameters)
    rules.source, rules.spec = path.resolve(), f"{path}:{rules.name}"
    rules.helpers = neighbours(path)
    return rules


def _from_instance(game: Game) -> NativeRules:
    """Named as the command line would name it, where its attributes show its parameters."""
    kind, module = type(game), sys.modules.get(type(game).__module__)
    package, _, stem = kind.__module__.rpartition(".")
    is_bundled, defaults = package == bundled.__name__, parameters_of(kind)
    shown = {key: getattr(game, key, default) for key, default in defaults.items()}
    given = {key: value for key, value in shown.items() if type(value) in (bool, int, float, str)}
    name = stem.lstrip("_") if is_bundled else kind.__name__
    rules = NativeRules(game, full_name(name, given, defaults))
    rules.trusted = is_bundled
    if not is_bundled and (file := getattr(module, "__file__", None)) and Path(file).is_file():
        rules.source, rules.spec = Path(file), f"{file}:{rules.name}"
    return rules


def _build(game: type[Game], name: str, text: str) -> NativeRules:
    if inspect.isabstract(game):
        missing = ", ".join(f"{method}()" for method in sorted(game.__abstractmethods__))
        raise InputError(f"{name} must define {missing}.")
    defaults, given = parameters_of(game), parse_parameters(text)
    for key, value in given.items():
        if key not in defaults:
            known = f"Its parameters: {', '.join(defaults) or 'none'}."
            raise InputError(f"{name} has no parameter {key!r}.{nearest(key, defaults)} {known}")
        check_type(f"{name}: {key}", value, defaults[key])
    try:
        instance = game(**given)
    except Exception as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise InputError(f"{name}: {kind}{error}") from error
    return NativeRules(instance, full_name(name, given, defaults))


def bundled_names() -> list[str]:
    """Every module in `games/bundled` is a game; a leading underscore only makes it importable."""
    return sorted(module.name.lstrip("_") for module in pkgutil.iter_modules(bundled.__path__))


def bundled_class(name: str) -> type[Game]:
    if name not in bundled_names():
        known = [*bundled_names(), *installed_names(), *(f"{prefix}:" for prefix in ADAPTERS)]
        raise InputError(
            f"Unknown game {name!r}.{nearest(name, known)} "
            f"The bundled games are {', '.join(bundled_names())}; "
            "your own is named by its .py file."
        )
    module = importlib.import_module(f"games.bundled.{'_' * name[0].isdigit()}{name}")
    return find_class(module, Game)  # type: ignore[type-abstract]


def installed_names() -> list[str]:
    """The games that other packages offer, under the entry point group `zerocoach.games`."""
    return sorted(_entry_points())


def installed_class(name: str) -> type[Game]:
    point = _entry_points()[name]
    try:
        game = point.load()
    except Exception as error:
        raise InputError(
            f"The game {name} ({point.value}) failed to import: {type(error).__name__}: {error}"
        ) from error
    if not (inspect.isclass(game) and issubclass(game, Game)):
        raise InputError(f"The game {name} ({point.value}) is not a subclass of Game.")
    return game


def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points  # slow to import

    return {point.name.lower(): point for point in entry_points(group="zerocoach.games")}
