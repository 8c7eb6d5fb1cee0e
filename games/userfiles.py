"""Imports a user's Python file under a private name, so that their modules and ours never meet."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import TypeVar

from games.errors import InputError, nearest
from games.package import HOME, OURS

T = TypeVar("T")


class _FreshLoader(SourceFileLoader):
    """Never reads a `.pyc`, which misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_file(path: Path) -> ModuleType:
    """Run a file as a module. It may import its neighbours, plainly or relatively."""
    with importing(path):
        return _run(path)


def _run(path: Path) -> ModuleType:
    folder = str(path.resolve().parent)
    package = "_zerocoach_user_" + hashlib.sha256(folder.encode()).hexdigest()[:12]
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [folder]
    name, origin = f"{package}.{path.stem.replace('.', '_')}", str(path.resolve())
    spec = importlib.util.spec_from_file_location(name, origin, loader=_FreshLoader(name, origin))
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that it hides nothing of ours
    spec.loader.exec_module(module)
    return module


def neighbours(path: Path) -> list[Path]:
    """The files in or below this file's folder that have been imported, apart from libraries."""
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    folder = path.resolve().parent
    ours = [HOME / name for name in OURS]
    libraries = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve(), *ours]
    return [
        file
        for file in (Path(file) for file in files if file)
        if file.is_relative_to(folder) and not any(map(file.resolve().is_relative_to, libraries))
    ]


@contextmanager
def importing(path: Path) -> Iterator[None]:
    """Turn a missing file, or an error while it is imported, into one message."""
    if not path.is_file():
        others = (str(other) for other in path.parent.glob("*.py"))
        raise InputError(f"There is no file {path}.{nearest(str(path), others)}")
    try:
        yield
    except Exception as error:
        frames = extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise InputError(f"{where} failed to import: {type(error).__name__}: {error}") from error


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
