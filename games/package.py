"""What each of the five packages does on import.

They run this file by its path, because the name `games` may be the very one that a user's
own file has taken.
"""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent
OURS = ("games", "nets", "mcts", "arena", "coach")


def require(*packages: str) -> None:
    """Fail unless each of these names imports zerocoach's package."""
    for name in packages:
        spec = importlib.util.find_spec(name)
        if spec is None:
            continue  # not shadowed but missing, which the import itself will say
        found = Path(spec.origin or next(iter(spec.submodule_search_locations or [name])))
        if found.resolve() != HOME / name / "__init__.py":
            raise ImportError(
                f"{found} hides zerocoach's own `{name}` package. Rename it, or use the "
                "`zerocoach` command, which does not import from the working directory."
            )


def lazy(package: str, modules: dict[str, str]) -> Callable[[str], object]:
    """A module `__getattr__` that imports each name from its module on first use."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{package}.{modules[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return find
