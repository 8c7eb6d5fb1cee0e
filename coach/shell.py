"""How the program looks from a shell: the words that run it, and its exit statuses."""

import os
import shutil
import sys
from pathlib import Path
from typing import TextIO

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def discard(stream: TextIO) -> None:
    """Let a stream that nobody reads any more be written to, also when Python exits."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def program() -> str:
    """What the user types to run us, also from an environment that is not activated."""
    if not sys.argv[0].endswith("main.py"):
        return "zerocoach"
    from games.errors import command_line  # not at the top, where it would slow --help

    python = Path(sys.executable)
    if Path(shutil.which("python") or "").parent == python.parent:
        python = Path("python")
    elif python.is_relative_to(Path.cwd()):
        python = python.relative_to(Path.cwd())
    return command_line(python, sys.argv[0])
