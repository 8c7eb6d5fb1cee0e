"""How the program looks from a shell: the words that run it, and its exit statuses."""

import shlex
import shutil
import sys
from pathlib import Path

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def program() -> str:
    """What the user types to run us, also from an environment that is not activated."""
    if not sys.argv[0].endswith("main.py"):
        return "zerocoach"
    python = Path(sys.executable)
    if Path(shutil.which("python") or "").parent == python.parent:
        python = Path("python")
    elif python.is_relative_to(Path.cwd()):
        python = python.relative_to(Path.cwd())
    return shlex.join([python.as_posix(), sys.argv[0]])
