"""From `othello/OthelloGame.py:OthelloGame(6):read=board` to rules with their habits settled."""

import ast
import hashlib
import inspect
import logging
import math
import re
import sys
from contextlib import redirect_stdout
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from games.adapters.azg.probing import adapt
from games.errors import InputError, nearest
from games.package import OURS
from games.rules import FAILURES, Rules, explain
from games.specs import parse_parameters
from games.userfiles import Importer, files_behind, ordinary_spec
from games.watchdog import supervised

log = logging.getLogger("zerocoach")

_SPEC = re.compile(
    r"(?P<path>.+?\.py)(?::(?P<name>\w+)(?P<arguments>\(.*\))?)?(?::(?P<options>\w+=.*))?",
    re.DOTALL,
)
OPTIONS: dict[str, tuple[Any, ...]] = {
    "encoder": (),  # any name
    "channels": ("first", "last"),
    "step": ("canonical", "board"),
    "moves": ("canonical", "board"),
    "read": ("canonical", "board", "colour"),
    "ties": ("draw", "loss"),
    "margins": (True, False),  # or the largest
    "chance": (True, False),
    "symmetries": (True, False),
}
REMOVED = {  # from NumPy, with what took their place
    "int": "int_",
    "float": "float64",
    "float_": "float64",
    "complex": "complex128",
    "object": "object_",
    "str": "str_",
    "Inf": "inf",
    "NaN": "nan",
    "product": "prod",
}


def load(text: str) -> Rules:
    spec = _SPEC.fullmatch(text.strip())
    if spec is None:
        raise InputError(
            f"Cannot read azg:{text}. Write azg:othello/OthelloGame.py:OthelloGame(6)."
        )
    path, options = Path(spec["path"]), _options(spec["options"] or "")
    args, keywords = _arguments(spec["arguments"] or "()")
    repository = Repository(path)
    with redirect_stdout(sys.stderr):  # games chatter, and standard output may be JSON
        module = repository.load()
        kind = _game_class(module, spec["name"])
        given = [*map(repr, args), *(f"{key}={value!r}" for key, value in keywords.items())]
        call = f"{kind.__name__}({','.join(given)})".removesuffix("()")
        try:
            game = kind(*args, **keywords)
        except FAILURES as error:
            raise InputError(f"{call} {explain(error)}") from error
        rules = supervised(lambda: adapt(game, f"azg:{call}", options))
    listed = ",".join(f"{key}={options[key]}" for key in sorted(options))
    suffix = f":{listed}" if listed else ""
    rules.name, rules.spec = f"azg:{call}{suffix}", f"azg:{path}:{call}{suffix}"
    rules.sources, rules.fingerprint = files_behind(module), repository.digest.hexdigest()[:20]
    for note in rules.notes:
        log.info("%s: %s", rules.name, note)
    return rules


def _options(text: str) -> dict[str, Any]:
    options = parse_parameters(text)
    for key, value in options.items():
        if key not in OPTIONS:
            known = f"{nearest(key, OPTIONS)} The options: {', '.join(OPTIONS)}."
            raise InputError(f"azg: has no option {key!r}.{known}")
        is_name = key == "encoder" and isinstance(value, str)
        is_bound = key == "margins" and isinstance(value, int | float) and 0 < value < math.inf
        if not (value in OPTIONS[key] or is_name or is_bound):
            choices = " or ".join(str(choice).lower() for choice in OPTIONS[key]) or "a name"
            choices += " or a number above 0" if key == "margins" else ""
            raise InputError(f"azg: {key} must be {choices}, not {value!r}.")
    return options


def _arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        call = ast.parse(f"game{text}", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            keywords = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
            return [ast.literal_eval(argument) for argument in call.args], keywords
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        pass
    raise InputError(f"The arguments {text} must be literals, such as (6) or (rows=5, name='a').")


def _game_class(module: ModuleType, name: str | None) -> Any:
    file = Path(module.__file__ or "").name
    members = inspect.getmembers(module, inspect.isclass)
    classes = {key: value for key, value in members if hasattr(value, "getNextState")}
    if name is not None:
        if name not in classes:
            raise InputError(f"{file} has no game named {name}.{nearest(name, classes)}")
        return classes[name]
    own = [key for key, value in classes.items() if value.__module__ == module.__name__]
    if len(own) != 1:
        found = f"several games. Name one: {', '.join(own)}" if own else "no getNextState()"
        raise InputError(f"{file} defines {found}.")
    return classes[own[0]]


class Repository(Importer):
    """Imports a file of a foreign repository as if that repository's root led the path.

    The root is the nearest folder with a `Game.py`, or else the one above the file's. Its modules
    live under a private package, so its `utils`, `Game` or `games` never meet ours.
    """

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        bases = (folder / "Game.py" for folder in self.file.parents)
        roots = (base.parent for base in bases if base.is_file() and base != self.file)
        self.root = next(roots, self.file.parent.parent)
        self.digest = hashlib.sha256()  # of every source file that has been imported

    def compile(self, source: bytes, path: str) -> CodeType:
        self.digest.update(source)
        tree = ast.parse(source, path)
        for node in ast.walk(tree):
            _modernise(node)
        return compile(tree, path, "exec", dont_inherit=True)

    def home_of(self, name: str) -> str | None:
        local = PathFinder.find_spec(name, [str(self.root)])
        if local is not None and local.origin:
            return self.package
        other = None if name in OURS else ordinary_spec(name)
        if other is not None and other.origin:  # which beats a folder without __init__.py
            return None
        if local is not None:
            return self.package
        return self.folder if self.file.with_name(f"{name}.py").is_file() else None


def _modernise(node: Any) -> None:
    """Rename what NumPy has removed, here and not in NumPy, which everyone shares."""
    match node:
        case ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=old) if old in REMOVED:
            node.attr = REMOVED[old]
        case ast.Call(func=ast.Attribute(attr="tostring") as method, args=[]):
            method.attr = "tobytes"
