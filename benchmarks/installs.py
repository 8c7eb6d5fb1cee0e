"""Installs zerocoach from a wheel and from a git URL, with no extra, and uses it from elsewhere.

python benchmarks/installs.py [wheel|git]

Each gets a new virtual environment, whose files are then made read-only. Root would ignore that,
so as root the commands run as nobody: start this with a Python that anyone may read, such as
/usr/bin/python3. It installs what is committed. Not for Windows.
"""

import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent
USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
USES = [
    "",  # the main job
    "pit runs/connect4/best.pt runs/connect4/checkpoints/0000.pt --games 20 --sims 10",
    "new-game mine",
    "check mine.py --games 5",
    "report runs/connect4",
]
NEED_EXTRAS = ["train gym:CartPole-v1", "train openspiel:hex", "tune pig", "train pig --ray local"]


def call(*words: object, **options: object) -> None:
    subprocess.run([*map(str, words)], check=True, **options)


def refusal(*words: object, **options: object) -> str:
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode, words
    return done.stderr


def install(kind: str, folder: Path) -> Path:
    venv, source = folder / "venv", f"git+{HOME.as_uri()}"
    call(sys.executable, "-m", "venv", venv)
    if kind == "wheel":
        call(venv / "bin/pip", "wheel", "-qq", "--no-deps", "--wheel-dir", folder, source)
        [source] = folder.glob("*.whl")
    call(venv / "bin/pip", "install", "-qq", "--constraint", HOME / "constraints.txt", source)
    call("chmod", "-R", "a+rX,a-w", venv)
    return venv


def use(venv: Path, work: Path) -> None:
    (work / "games").mkdir(parents=True)  # a user's own, with our names
    for name in ("games/__init__.py", "mcts.py"):
        (work / name).write_text("raise SystemExit('the wrong module')")
    work.chmod(0o777)
    command = venv / "bin/zerocoach"
    options = {"cwd": work, "env": {"HOME": str(work), "PATH": os.defpath}, **USER}
    assert "Permission denied" in refusal("touch", venv / "lib/new", **options)
    for words in USES:
        call(command, *words.split(), **options)
    assert (work / "runs/connect4/report.html").exists()
    serve = [command, "serve", "runs/connect4", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if "://" in word)
            for page in ("", "page/play.js"):
                assert urllib.request.urlopen(address + page).read()
        finally:
            server.terminate()
    for words in NEED_EXTRAS:
        assert "pip install" in refusal(command, *words.split(), **options)
    assert "hides zerocoach's own" in refusal(venv / "bin/python", "-c", "import coach", **options)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("wheel", "git"):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            use(install(name, Path(scratch)), Path(scratch, "mes parties é"))
            call("chmod", "-R", "u+w", scratch)
        print(f"Installed from {name}: everything works.", flush=True)
