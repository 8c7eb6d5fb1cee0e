"""Imports a file of a foreign repository as if that repository's root led the path.

Its modules live under a private package, so its `utils`, `Game` or `games` never meet ours, nor
those of another repository.
"""

import ast
import hashlib
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType
from typing import Any

from games.package import OURS
from games.userfiles import Importer, ordinary_spec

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


class Repository(Importer):
    """Its root is the nearest folder with a `Game.py`, or else the one above the file's."""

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
