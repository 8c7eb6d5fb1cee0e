"""Kills real runs at random moments, and checks what each resume finds.

python benchmarks/kills.py [KILLS] [alphazero|muzero|mmd]

Each run is a fork of this process, which spares it the imports. Half of the kills wait for a file
to be half written. Not for Windows.
"""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from coach import Run
from coach.cli import main as zerocoach
from coach.configfile import read_config
from coach.examples import Shard
from nets.checkpoint import Checkpoint, load_tensors

GAMES = {"alphazero": "connect4", "muzero": "gym:CartPole-v1:max_steps=30", "mmd": "leduc"}
SIMS = {"alphazero": 8, "muzero": 8, "mmd": 0}
KEEP_NO_SHARDS = {"mmd"}
FLAGS = "--threads 1 --selfplay.examples 100 --gate.games 4 --learner.batch-size 32"
FLAGS += " --muzero.updates-per-step 0.02 --network.width 16 --network.depth 1"


def train(algorithm: str, out: Path, iterations: int, *more: str) -> int:
    words = ["train", GAMES[algorithm], "--out", str(out), "--iterations", str(iterations)]
    return zerocoach([*words, "--search.sims", str(SIMS[algorithm]), *FLAGS.split(), *more])


def start(algorithm: str, run: Run, iterations: int, log: Path) -> int:
    sys.stdout.flush()
    if child := os.fork():
        return child
    sys.stdout = sys.stderr = log.open("a", buffering=1)
    os._exit(train(algorithm, run.path, iterations))


def uncounted_rows(algorithm: str, run: Run) -> int:
    """The rows in the shards, less those that the records say were stored."""
    stored = sum(len(Shard.read(path).table) for path in run.shards)
    counted = sum(line["examples"] for line in run.metrics())
    return stored if algorithm in KEEP_NO_SHARDS else stored - counted


def check(run: Run, log: Path, earlier: list[dict]) -> None:
    lines, text = run.metrics(), log.read_text()
    assert "error" not in text and "damaged" not in text, text
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    assert lines[: len(earlier)] == earlier
    assert len(lines) >= text.count(" iteration ") - text.count("fter iteration") - 1
    for path in [*run.checkpoints, *run.path.glob("best.pt")]:
        assert Checkpoint.load(path).iteration <= len(lines) + 1
    for path in run.path.glob("learner.pt"):
        load_tensors(path, "learner")
    for path in run.path.glob("config.toml"):
        read_config(path)


def torment(algorithm: str, kills: int, folder: Path) -> None:
    run, log, rng, halves = Run(folder / "run"), folder / "log", random.Random(0), 0
    train(algorithm, folder / "warm", 1, "--quiet")
    log.touch()
    for kill in range(kills):
        earlier, child = run.metrics(), start(algorithm, run, 10**6, log)
        time.sleep(rng.uniform(0, 3))
        patience = time.monotonic() + 5
        while (
            kill % 2
            and time.monotonic() < patience
            and not any(run.path.rglob(f"*.{child}.partial"))
        ):
            pass
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, log.read_text()
        halves += any(run.path.rglob(f"*.{child}.partial"))
        check(run, log, earlier)
        assert uncounted_rows(algorithm, run) >= 0
    earlier = run.metrics()
    assert os.waitpid(start(algorithm, run, len(earlier) + 1, log), 0)[1] == 0
    lines = run.metrics()
    assert lines[:-1] == earlier
    assert uncounted_rows(algorithm, run) == 0
    print(f"{algorithm}: {kills} kills, {halves} within a write; {len(lines)} iterations, whole")


if __name__ == "__main__":
    for name in sys.argv[2:] or GAMES:
        with tempfile.TemporaryDirectory() as scratch:
            torment(name, int(sys.argv[1]) if sys.argv[1:] else 50, Path(scratch))
