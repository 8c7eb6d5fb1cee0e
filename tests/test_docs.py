"""The commands in the docs run, on a tiny budget, and their links lead somewhere."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import TINY

from coach.cli import main

HOME = Path(__file__).parent.parent
PAGES = [HOME / "README.md", HOME / "CONTRIBUTING.md", *sorted(HOME.glob("docs/*.md"))]
RUN = "--iterations 1 --selfplay.examples 30 --selfplay.parallel-games 2 --search.sims 2"
RUN += " --learner.batch-size 8 --learner.epochs 0.1 --gate.test none --threads 1"
RUN += " --network.backend torch --muzero.updates-per-step 0.01"
MATCH = "--games 2 --threads 1"
SMALL = {
    "train": RUN,
    "tune": f"{RUN} --trials 1 --games 2",
    "pit": f"{MATCH} --sims 2",
    "rate": f"{MATCH} --checkpoints 2",
    "report": "--seconds 0",
    "evaluate": "--episodes 1 --sims 2 --delay 0",
    "bench": "--seconds 0.3 --threads 1 --sims 2 --backend torch",
    "serve": "--port 0",
    "review": "--sims 4 --threads 1",
    "balance": f"{MATCH} --sims 16 --solve-seconds 0",
    "check": "--games 2",
}


def commands(page):
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    pattern = r"^(?:zerocoach|python main\.py) (.*)"
    lines = [
        shlex.split(line, comments=True) for line in re.findall(pattern, "".join(blocks), re.M)
    ]
    return [words or ["train", "connect4"] for words in lines]


@pytest.fixture(scope="module")
def connect4(tmp_path_factory):
    out = tmp_path_factory.mktemp("docs") / "connect4"
    words = ["train", "connect4", "--iterations", "1", "--gate.test", "none", "--quiet", *TINY]
    assert main([*words, "--selfplay.examples", "600", "--out", str(out)]) == 0
    return out


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run(page, cli, connect4, monkeypatch):
    """`add-a-game.md` has a test of its own, and `test_cluster.py` starts Ray."""
    for name in ("connect4", "small", "large")[: 3 if page.name == "report.md" else 1]:
        shutil.copytree(connect4, f"runs/{name}")
    for name, code in re.findall(
        r"```python\n# (\S+\.py)\n(.*?)```", page.read_text("utf-8"), re.S
    ):
        Path(name).write_text(code, encoding="utf-8")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("coach.loop.close", lambda *args: [])
    monkeypatch.setattr("webbrowser.open", lambda address: None)
    monkeypatch.setattr("werkzeug.serving.BaseWSGIServer.serve_forever", lambda self: None)
    monkeypatch.setattr("coach.muzero.recording.Keyboard.__call__", lambda self, position: None)
    gravity = f"azg:{HOME}/tests/azg_repository/gravity/GravityGame.py:Gravity"
    for words in commands(page):
        words = [gravity if word.startswith("azg:") else word for word in words]
        if "--ray" in words:
            assert cli(*words, "--help").status == 0
            words = words[: words.index("--ray")]
        monkeypatch.setattr("sys.stdin", io.StringIO("0 1 0\n" * (words[0] == "record")))
        after_the_head_start = ["--iterations", "2"] * ("--collect-only" in words)
        no_search = ["--search.sims", "0"] * (words[:2] == ["train", "leduc"])
        small = SMALL.get(words[0], "").split()
        result = cli(*words, *small, *after_the_head_start, *no_search)
        assert result.status == (130 if words[0] == "serve" else 0), (words, result.err)


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, anchor
