"""Imports a file of a foreign repository as if that repository's root led the path.

Its modules live under a private package, and get an `__import__` that looks there first. So
its `utils`, `Game` or `games` never meet ours, nor those of another repository.
"""

import ast
import builtins
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from games.package import OURS
from games.userfiles import importing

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


class Repository:
    """Also the finder of its own modules, on `sys.meta_path`."""

    def __init__(self, file: Path) -> None:
        self.file, folder = file, file.resolve().parent
        bases = (parent / "Game.py" for parent in (folder, *folder.parents))
        roots = (base.parent for base in bases if base.is_file() and base != file.resolve())
        self.root = next(roots, folder.parent)
        self.package = "_zerocoach_azg_" + hashlib.sha256(bytes(self.root)).hexdigest()[:12]
        self.folder = ".".join([self.package, *folder.relative_to(self.root).parts])
        self.digest = hashlib.sha256()  # of every source file that has been imported

    def load(self) -> ModuleType:
        import numba

        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]  # files may have been edited
        sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "package", "") != self.package]
        sys.meta_path.insert(0, self)
        sys.modules[self.package] = ModuleType(self.package)
        sys.modules[self.package].__path__ = [str(self.root)]
        importlib.invalidate_caches()
        path, cache = sys.path[:], numba.config.CACHE_DIR
        # numba's cache records module names, so ours must stay apart from the repository's own.
        numba.config.CACHE_DIR = str(Path(cache or self.root / "__pycache__", self.package))
        try:
            with importing(self.file):
                return importlib.import_module(f"{self.folder}.{self.file.resolve().stem}")
        finally:
            sys.path[:], numba.config.CACHE_DIR = path, cache

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != self.package:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is not None and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def import_(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        home = None if level else self._home(top)
        if home is None:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{home}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{home}.{top}"]

    def _home(self, name: str) -> str | None:
        """The private package that holds a top-level name, if the repository has it."""
        local = PathFinder.find_spec(name, [str(self.root)])
        if local is not None and local.origin:
            return self.package
        if name not in OURS and _is_installed(name):  # which beats a folder without __init__.py
            return None
        if local is not None:
            return self.package
        return self.folder if self.file.resolve().with_name(f"{name}.py").is_file() else None


def _is_installed(name: str) -> bool:
    if name in sys.builtin_module_names or getattr(sys.modules.get(name), "__file__", None):
        return True
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    return spec is not None and spec.origin is not None


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, repository: Repository) -> None:
        super().__init__(name, path)
        self.repository = repository

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        self.repository.digest.update(source)
        tree = ast.parse(source, self.path)
        for node in ast.walk(tree):
            _modernise(node)
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.repository.import_}
        super().exec_module(module)


def _modernise(node: Any) -> None:
    """Rename what NumPy has removed, here and not in NumPy, which everyone shares."""
    match node:
        case ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=old) if old in REMOVED:
            node.attr = REMOVED[old]
        case ast.Call(func=ast.Attribute(attr="tostring") as method, args=[]):
            method.attr = "tobytes"
