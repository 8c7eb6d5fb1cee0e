"""Installs zerocoach from a wheel and from a git URL, with no extra, and uses it from elsewhere.

python benchmarks/installs.py

Each gets a new virtual environment, whose files are then made read-only. Root would ignore that,
so as root the commands run as nobody, who must be able to read this Python.
It installs what is committed. Not for Windows.
"""

import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent
USER = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
USES = [
    "--minutes 0.7",
    "pit runs/connect4/best.pt runs/connect4/checkpoints/0000.pt --games 4 --sims 10",
    "new-game mine",
    "check mine.py --games 5",
    "report runs/connect4",
]


def call(*words: object, **options: object) -> None:
    subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL, **options)


def use(source: str, folder: Path) -> None:
    venv, work = folder / "venv", folder / "mes parties é"
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin/pip", "install", "--quiet", "--constraint", HOME / "constraints.txt", source)
    call("chmod", "-R", "a+rX,a-w", venv)
    (work / "games").mkdir(parents=True)  # a user's own, with our names
    for name in ("games/__init__.py", "mcts.py"):
        (work / name).write_text("raise SystemExit('the wrong module')")
    work.chmod(0o777)
    options = {"cwd": work, "env": {"HOME": str(work), "PATH": os.defpath}, **USER}
    for words in USES:
        call(venv / "bin/zerocoach", *words.split(), **options)
    serve = [venv / "bin/zerocoach", "serve", "runs/connect4", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if "://" in word)
            assert b"<html" in urllib.request.urlopen(address).read()
        finally:
            server.terminate()
    assert (work / "runs/connect4/report.html").exists()
    call("chmod", "-R", "u+w", venv)
    print(
        f"{source.rpartition('/')[2]}: the main job, pit, new-game, check, report and serve work",
        flush=True,
    )


if __name__ == "__main__":
    for kind in sys.argv[1:] or ("wheel", "git"):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            source = f"git+{HOME.as_uri()}"
            if kind == "wheel":
                call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, source)
                source = str(next(Path(scratch).glob("*.whl")))
            use(source, Path(scratch))
