"""A user's own files, which travel with the job: no shared disk is assumed."""

import os
import re
import site
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import games
from games import Rules
from games.package import HOME, OURS
from nets.network import custom_source

_FILE_IN_SPEC = re.compile(r"(azg:)?(.+?\.py)(?=:|$)")


@dataclass(frozen=True)
class UserFiles:
    """Paths are the sender's own, and are mirrored under a folder on arrival."""

    spec: str
    net: str | None
    files: dict[str, bytes]
    folder: str  # the working directory
    search_path: list[str]

    @classmethod
    def of(cls, rules: Rules, net: str | None) -> "UserFiles":
        """Every imported Python file that is no part of an installation, or of zerocoach."""
        paths = [rules.source, net and custom_source(net)[0]]
        if any(paths) or not rules.trusted:
            paths += [
                vars(module).get("__file__") for module in list(sys.modules.values()) if module
            ]
        named = {Path(path).resolve() for path in paths if isinstance(path, str | Path)}
        own = [path for path in named if path.suffix == ".py" and _is_a_users(path)]
        files = {str(path): path.read_bytes() for path in own if path.is_file()}
        folders = [str(Path(entry).resolve()) for entry in sys.path]
        return cls(_absolute(rules.spec), net and _absolute(net), files, str(Path.cwd()), folders)

    def unpack(self) -> tuple[Rules, str | None]:
        """The game, and the name of the user's network. Where the originals are at hand, they
        are used, since data files may lie beside them."""
        here = [(Path(path), text) for path, text in self.files.items()]
        if all(path.is_file() and path.read_bytes() == text for path, text in here):
            if here and Path(self.folder).is_dir():
                os.chdir(self.folder)
                sys.path += self.search_path
            return games.load(self.spec), self.net
        root = Path(tempfile.mkdtemp(prefix="zerocoach-"))

        def mirrored(path: str) -> Path:
            return root.joinpath(*(part for part in re.split(r"[\\/:]", path) if part))

        def renamed(spec: str) -> str:
            match = _FILE_IN_SPEC.match(spec)
            if match is None or match[2] not in self.files:
                return spec
            return f"{match[1] or ''}{mirrored(match[2])}{spec[match.end() :]}"

        for path, text in self.files.items():
            mirrored(path).parent.mkdir(parents=True, exist_ok=True)
            mirrored(path).write_bytes(text)
        mirrored(self.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(mirrored(self.folder))
        sys.path += [str(mirrored(entry)) for entry in self.search_path if mirrored(entry).is_dir()]
        return games.load(renamed(self.spec)), self.net and renamed(self.net)


def _absolute(spec: str) -> str:
    return _FILE_IN_SPEC.sub(lambda match: f"{match[1] or ''}{Path(match[2]).resolve()}", spec, 1)


def _is_a_users(path: Path) -> bool:
    libraries = [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
    homes = [*libraries, *(str(HOME / package) for package in OURS)]
    return not any(path.is_relative_to(Path(home).resolve()) for home in homes)
