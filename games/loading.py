"""From a game's name, or a user's file, to its `Rules`."""

import ast
import importlib
import inspect
import math
import pkgutil
import re
import sys
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from games import bundled
from games.checker import Report, check_rules, failed
from games.errors import InputError, RulesError, command_line, nearest
from games.fingerprint import edition
from games.game import Game, require_within
from games.native import NativeRules
from games.rules import FAILURES, Rules, explain
from games.specs import (
    check_type,
    full_name,
    gym_name,
    parameters_of,
    parse_parameters,
    spiel_module,
)
from games.userfiles import files_behind, find_class, import_file

GameLike: TypeAlias = str | Path | Game | type[Game] | Rules

_FILE = re.compile(r"(?P<path>.+\.py)(?::(?P<name>\w+))?(?::(?P<parameters>.*))?", re.DOTALL)

ADAPTERS = ("azg", "gym", "openspiel")
IN_MEMORY = "<python>:"  # leads the spec of a game that no name can load again


def load(game: GameLike) -> Rules:
    """Load `connect4`, `othello:size=6`, `my_game.py`, `my_game.py:Class:size=5`, or a `Game`
    class or instance.

    `openspiel:`, `azg:` and `gym:` name the games of other frameworks.
    """
    if isinstance(game, Rules):
        return game
    if isinstance(game, Game):
        rules = _from_instance(game)
    elif isinstance(game, type) and issubclass(game, Game):
        rules = _from_instance(_instantiate(game, game.__name__, {}))
    elif isinstance(game, str | PathLike):
        prefix, _, rest = str(game).strip().partition(":")
        if isinstance(game, str) and prefix.lower() in ADAPTERS:
            return _from_adapter(prefix.lower(), rest)
        rules = _from_name(str(game))
    else:
        raise InputError(f"A game is a name, a file, or a games.Game or its class, not {game!r}.")
    rules.compile()
    return rules


def check(game: GameLike, games: int = 200, seed: int = 0, seconds: float = 20.0) -> Report:
    """Prove the laws on so many random games, or as many as fit in `seconds`. Prints nothing."""
    if games < 1 or not seconds > 0 or seed < 0:
        raise InputError("A check needs at least one game, some time, and a seed from 0.")
    try:
        rules = load(game)
    except RulesError as error:
        kind = game if isinstance(game, type) else type(game)
        return failed(str(game) if isinstance(game, str | PathLike) else kind.__name__, error)
    return check_rules(rules, games, seed, seconds)


def imports_nothing(spec: str) -> bool:
    """Whether loading a game runs no code but ours and its framework's."""
    prefix, _, rest = spec.partition(":")
    if prefix == "gym":
        return ":" not in gym_name(rest)
    if prefix == "openspiel":
        return not spiel_module(rest)
    return ".py" not in spec and prefix in bundled_names()


def are_namesakes(stored: str, wanted: str) -> bool:
    """Whether the first spec is of a user's class that is called as the second, a bundled game."""
    return wanted.partition(":")[0] in bundled_names() and stored.endswith(f":{wanted}")


def how_to_name(spec: str) -> str:
    """Advice on how to play a user's game again, given the spec that was stored for it."""
    name = spec.removeprefix(IN_MEMORY)
    kind = name.partition(":")[0]
    is_named = _FILE.fullmatch(spec) or kind in (*ADAPTERS, *bundled_names(), *installed_names())
    if name == spec and is_named:
        return f"Add: --game {command_line(spec)}"
    return (
        f"{name} was made in a script or a notebook, so no name can load it. In Python, pass the "
        "game itself, as in arena.pit(game, players). For the command line, save its class in a "
        f"file of its own, and add: --game {command_line(f'my_game.py:{name}')}"
    )


def _from_adapter(adapter: str, text: str) -> Rules:
    """Each is imported only when it is used, since two of them need an extra."""
    load_adapted: Callable[[str], Rules]
    if adapter == "azg":
        from games.adapters.azg import load as load_adapted
    elif adapter == "gym":
        from games.adapters.gym import load as load_adapted
    else:
        from games.adapters.openspiel import load as load_adapted
    rules = load_adapted(text)
    require_within(rules.name, "actions", rules.actions)
    require_within(rules.name, "numbers in an observation", math.prod(rules.observation_shape))
    return rules


def _from_name(spec: str) -> NativeRules:
    if spec.startswith(IN_MEMORY):
        raise InputError(how_to_name(spec))
    if file := _FILE.fullmatch(spec):
        return _from_file(Path(file["path"]), file["name"], file["parameters"] or "")
    name, _, parameters = spec.strip().partition(":")
    name = name.lower()
    if name not in bundled_names() and name in installed_names():
        return _build(installed_class(name), name, parameters)
    rules = _build(bundled_class(name), name, parameters)
    rules.trusted = True
    return rules


def _from_file(path: Path, name: str | None, parameters: str) -> NativeRules:
    module = import_file(path)
    game = find_class(module, Game, name)  # type: ignore[type-abstract]
    rules = _build(game, game.__name__, parameters)
    rules.sources = files_behind(module) or [path.resolve()]
    rules.spec = f"{path}:{rules.name}"
    return rules


def _from_instance(game: Game) -> NativeRules:
    """Named as the command line would name it, where its attributes show its parameters."""
    kind = type(game)
    module = sys.modules.get(kind.__module__)
    package, _, stem = kind.__module__.rpartition(".")
    is_bundled = package == bundled.__name__
    defaults = parameters_of(kind)
    shown = {key: getattr(game, key, default) for key, default in defaults.items()}
    given = {key: value for key, value in shown.items() if type(value) in (bool, int, float, str)}
    name = stem.lstrip("_") if is_bundled else kind.__name__
    rules = NativeRules(game, full_name(name, given, defaults))
    rules.sources = files_behind(module) if module else []
    if not (_can_be_imported(kind) and _is_made_by(game, given)):
        rules.spec = IN_MEMORY + full_name(kind.__name__, given, defaults)
    elif is_bundled:
        rules.trusted = True
    else:
        rules.spec = f"{inspect.getfile(kind)}:{rules.name}"
    return rules


def _can_be_imported(kind: type[Game]) -> bool:
    """Whether a file defines this class, and can be imported without starting a program."""
    module = sys.modules.get(kind.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    if file.suffix != ".py" or not file.is_file() or getattr(module, kind.__name__, 0) is not kind:
        return False
    if kind.__module__ != "__main__":
        return True
    statements = ast.parse(file.read_bytes()).body
    classes = [each.name for each in statements if isinstance(each, ast.ClassDef)]
    tests = [ast.unparse(each.test) for each in statements if isinstance(each, ast.If)]
    return kind.__name__ in classes and "__name__ == '__main__'" in tests


def _is_made_by(game: Game, parameters: dict[str, Any]) -> bool:
    """Whether these parameters make the same game again."""
    try:
        return edition(type(game)(**parameters)) == edition(game)
    except FAILURES:
        return False


def _build(game: type[Game], name: str, text: str) -> NativeRules:
    defaults, given = parameters_of(game), parse_parameters(text)
    for key, value in given.items():
        if key not in defaults:
            known = f"Its parameters: {', '.join(defaults) or 'none'}."
            raise InputError(f"{name} has no parameter {key!r}.{nearest(key, defaults)} {known}")
        check_type(f"{name}: {key}", value, defaults[key])
    return NativeRules(_instantiate(game, name, given), full_name(name, given, defaults))


def _instantiate(game: type[Game], name: str, parameters: dict[str, Any]) -> Game:
    if inspect.isabstract(game):
        missing = ", ".join(f"{method}()" for method in sorted(game.__abstractmethods__))
        raise InputError(f"{name} must define {missing}.")
    try:
        return game(**parameters)
    except SystemExit as error:
        raise InputError(f"{name}: __init__() {explain(error)}") from error
    except Exception as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise InputError(f"{name}: {kind}{error}") from error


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
    stem = f"_{name}" if name[0].isdigit() else name
    module = importlib.import_module(f"games.bundled.{stem}")
    return find_class(module, Game)  # type: ignore[type-abstract]


def installed_names() -> list[str]:
    """The games that other packages offer, under the entry point group `zerocoach.games`."""
    return sorted(_entry_points())


def installed_class(name: str) -> type[Game]:
    point = _entry_points()[name]
    try:
        game = point.load()
    except FAILURES as error:
        raise InputError(
            f"The game {name} ({point.value}) failed to import: {type(error).__name__}: {error}"
        ) from error
    if not (inspect.isclass(game) and issubclass(game, Game)):
        raise InputError(f"The game {name} ({point.value}) is not a subclass of Game.")
    return game


def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points  # slow to import

    return {point.name.lower(): point for point in entry_points(group="zerocoach.games")}
