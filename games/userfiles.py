"""Imports a user's Python files under a private name, so that their modules and ours never meet.

Each load runs the files afresh in a package of its own. Two folders may thus both have a
`helper.py`, and an edit shows the next time that a game is loaded.
"""

import ast
import builtins
import hashlib
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import product
from pathlib import Path
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import Any, TypeVar

from games.errors import InputError, nearest
from games.package import HOME, OURS

T = TypeVar("T")


class Importer:
    """One load of one file, and the finder of its modules on `sys.meta_path`.

    Those modules get an `__import__` that looks among the file's neighbours, so that a plain
    `import helper` is private too, also where it stands inside a function.
    """

    def __init__(self, file: Path) -> None:
        self.given, self.file = file, file.resolve()
        self.root = self.file.parent  # the folder that the private package stands for
        self.package = "_zerocoach_user_" + hashlib.sha256(bytes(self.file)).hexdigest()[:12]
        self.files: set[Path] = set()  # the user's files that have been run
        self._folders: list[str] = []  # the package's `__path__`
        self._path_before: list[str] | None = None  # `sys.path`, while the file is being run
        self._homes: dict[str, str | None] = {}

    @property
    def folder(self) -> str:
        """The private package that holds the file itself."""
        return ".".join([self.package, *self.file.parent.relative_to(self.root).parts])

    def load(self) -> ModuleType:
        self._install()
        name = f"{self.folder}.{self.file.stem.replace('.', '_')}"
        loader = _Loader(name, str(self.file), self)
        spec = importlib.util.spec_from_file_location(name, self.file, loader=loader)
        assert spec is not None
        with importing(self.given), self._isolated():
            folder = importlib.import_module(self.folder)
            if name not in sys.modules:  # its folder's `__init__.py` may have imported it
                sys.modules[name] = importlib.util.module_from_spec(spec)
                loader.exec_module(sys.modules[name])
                vars(folder).setdefault(self.file.stem, sys.modules[name])
            return sys.modules[name]

    def compile(self, source: bytes, path: str) -> CodeType:
        return compile(source, path, "exec", dont_inherit=True)

    def home_of(self, name: str) -> str | None:
        """The private package that holds a top-level module, or None for an ordinary import."""
        local = PathFinder.find_spec(name, self._search_path())
        if name in OURS or local is None:
            return None
        if local.origin and not isinstance(local.loader, SourceFileLoader):  # machine code
            return None
        other = ordinary_spec(name)
        if other is None or other.origin is None:
            return self.package
        holds_file = any(map(self.file.is_relative_to, other.submodule_search_locations or ()))
        is_library = not other.has_location or is_library_file(Path(other.origin))
        return None if is_library or holds_file or not local.origin else self.package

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
        if level == 0 and (top not in self._homes or self._path_before is not None):
            self._homes[top] = self.home_of(top)
        home = self._homes[top] if level == 0 else None
        if home is None:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{home}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{home}.{top}"]

    def _install(self) -> None:
        """Make the private package, in place of that of any earlier load."""
        for name in list(sys.modules):
            if name.partition(".")[0] == self.package:
                del sys.modules[name]
        others = [f for f in sys.meta_path if getattr(f, "package", None) != self.package]
        sys.meta_path[:] = [self, *others]
        self._folders[:] = [str(self.root)]
        sys.modules[self.package] = ModuleType(self.package)
        sys.modules[self.package].__path__ = self._folders
        importlib.invalidate_caches()

    def _search_path(self) -> list[str]:
        """The folders that the user's code has added to `sys.path`, and the root."""
        if self._path_before is not None:
            added = [Path(entry).resolve() for entry in sys.path if entry not in self._path_before]
            self._folders[:] = dict.fromkeys(map(str, [*added, self.root]))
        return self._folders

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        """Leave nothing behind by which the next game could find this one's files."""
        import numba

        path, modules, cache_folder = sys.path[:], set(sys.modules), numba.config.CACHE_DIR
        self._path_before = path
        sys.path.append(str(self.root))  # for `importlib` and `pickle`, which pass `import_` by
        # numba's cache records module names, so ours must stay apart from the user's own.
        numba.config.CACHE_DIR = str(Path(cache_folder or self.root / "__pycache__", self.package))
        try:
            yield
        finally:
            self._forget(sys.modules.keys() - modules)
            self._path_before = None
            sys.path[:] = path
            numba.config.CACHE_DIR = cache_folder

    def _forget(self, names: set[str]) -> None:
        """Drop those of these modules that are the user's, and were imported in the usual way."""
        folders = self._search_path()
        for name in names:
            top, file = name.partition(".")[0], _file_of(sys.modules[name])
            if file and any(file.with_suffix("").is_relative_to(Path(f, top)) for f in folders):
                self.files.add(file)
                del sys.modules[name]


class _Loader(SourceFileLoader):
    """Never reads a `.pyc`, which misses an edit made within the same second."""

    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def get_code(self, fullname: str) -> CodeType:
        self.importer.files.add(Path(self.path).resolve())
        return self.importer.compile(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.importer.import_}
        super().exec_module(module)


def import_file(path: Path) -> ModuleType:
    """Run a file as a module. It may import its neighbours, plainly or relatively."""
    return Importer(path).load()


def import_module(name: str) -> ModuleType:
    """Import an installed module, or one in the working directory, that registers a game."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that it hides nothing of ours
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"The module {name} failed to import: {_summary(error)}") from error


@contextmanager
def importing(path: Path) -> Iterator[None]:
    """Turn a missing file, or an error while it is imported, into one message."""
    if not path.is_file():
        others = (str(other) for other in path.parent.glob("*.py"))
        raise InputError(f"There is no file {path}.{nearest(str(path), others)}")
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise InputError(f"{where} failed to import: {_summary(error)}") from error


def _summary(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "it called exit()"
    return f"{type(error).__name__}: {error}"


def ordinary_spec(name: str) -> ModuleSpec | None:
    """Where a plain `import` would find a top-level module."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    return importlib.util.find_spec(name)


def is_library_file(path: Path) -> bool:
    """Whether a file is part of Python, of an installed package or of zerocoach."""
    return any(map(path.resolve().is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[Path]:
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [*(Path(folder).resolve() for folder in installed), *(HOME / name for name in OURS)]


def _file_of(module: Any) -> Path | None:
    """The source of a module, if it is a user's own."""
    file = getattr(module, "__dict__", {}).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or not Path(file).is_file():
        return None
    return None if is_library_file(Path(file)) else Path(file).resolve()


def files_behind(module: ModuleType) -> list[Path]:
    """A user's module's own file, then the neighbours that it imports at any time."""
    file = _file_of(module)
    if file is None:
        return []
    files = [file]
    roots = [file.parent, *filter(file.is_relative_to, (Path(e).resolve() for e in sys.path))]
    if importer := getattr(module.__loader__, "importer", None):
        files += sorted(importer.files - {file})
        roots.append(importer.root)
    for path in files:  # which grows
        for found in _imported_by(path, roots):
            if found not in files and found.is_file() and not is_library_file(found):
                files.append(found)
    return files


def _imported_by(path: Path, roots: list[Path]) -> Iterator[Path]:
    """Every file that an import statement in this one could mean."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # never imported so far, or changed since
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, folders = [alias.name for alias in node.names], roots
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            folders = list(path.parents[node.level - 1 : node.level]) if node.level else roots
        else:
            continue
        for folder, name in product(folders, names):
            for part in name.split("."):
                folder /= part
                yield folder.with_name(f"{part}.py")
                yield folder / "__init__.py"


def find_class(module: ModuleType, base: type[T], name: str | None = None) -> type[T]:
    """The named subclass of `base` in a module, or the only one that it defines."""
    file = Path(module.__file__ or module.__name__).name
    classes = {
        key: value
        for key, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, base) and value is not base
    }
    if name is not None:
        if name not in classes:
            raise InputError(f"{file} has no {base.__name__} named {name}.{nearest(name, classes)}")
        return classes[name]
    own = {value for value in classes.values() if value.__module__ == module.__name__}
    own = {value for value in own if not inspect.isabstract(value)} or own
    if not own:
        raise InputError(f"{file} defines no subclass of {base.__name__}.")
    if len(own) > 1:
        choices = " or ".join(sorted(f"{file}:{value.__name__}" for value in own))
        raise InputError(f"{file} defines several of {base.__name__}. Name one: {choices}")
    return own.pop()
