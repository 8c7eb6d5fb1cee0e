"""The failures that users see as one message, without a traceback."""

import difflib
import re
import shlex
import sys
from collections.abc import Iterable
from importlib.util import find_spec


class InputError(ValueError):
    """Something that the user typed or named cannot be used. Exit status 2."""


class RulesError(RuntimeError):
    """A game's rules raised, hung or broke a law of the interface. Exit status 1."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append that suggests the closest choice, or nothing if none is close."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def command_line(*words: object) -> str:
    """The words as this system's shell takes them. Windows' two both take double quotes."""
    texts = [str(word) for word in words]
    if sys.platform != "win32":
        return shlex.join(texts)
    return " ".join(
        text if re.fullmatch(r"[\w.:/\\-]+", text) else '"' + text.replace('"', '\\"') + '"'
        for text in texts
    )


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Fail with the command that installs whichever of an extra's modules are missing."""
    packages = {"PIL": "pillow", "pygame": "pygame-ce", "pyspiel": "open_spiel"}
    if missing := [packages.get(name, name) for name in modules if find_spec(name) is None]:
        raise InputError(f"{feature} needs the extra [{extra}]: pip install {' '.join(missing)}")
