"""The games that have a name of their own: bundled, or offered by an installed package."""

import importlib
import inspect
import pkgutil
from typing import Any

from games import bundled
from games.errors import InputError, nearest
from games.game import Game
from games.userfiles import find_class

ADAPTERS = ("azg", "gym", "openspiel")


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
