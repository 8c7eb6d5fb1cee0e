import json
import os
import shlex
from dataclasses import dataclass

import pytest

from coach.cli import main

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # some tests import onnxruntime themselves
os.environ.setdefault("OMP_NUM_THREADS", "1")  # or torch's idle threads spin on other tests' cores

TINY = shlex.split(
    "--threads 1 --selfplay.examples 200 --search.sims 8 --network.width 8 --network.depth 1 "
    "--network.backend float32 --learner.batch-size 32 --gate.games 8"
)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """Two iterations of tic-tac-toe, both promoted. Tests must not change it."""
    from coach import Run

    out = tmp_path_factory.mktemp("runs") / "tictactoe"
    words = ["train", "tictactoe", "--iterations", "2", "--gate.test", "none", "--quiet", *TINY]
    assert main([*words, "--out", str(out)]) == 0
    return Run(out)


@pytest.fixture
def learners(monkeypatch):
    """The learner of each run that the test starts."""
    from coach.learner import Learner

    made = []
    monkeypatch.setattr("coach.loop.Learner", lambda *args: made.append(Learner(*args)) or made[-1])
    return made
