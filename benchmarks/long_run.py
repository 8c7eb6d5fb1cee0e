"""Whether memory and time stay flat once the replay window is full.

python benchmarks/long_run.py [alphazero|muzero]

Each is a real run with the default network and gate, and a window that fills within ten
iterations. Fifty more follow. Linux only.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from coach import Coach, Config
from coach.records import Iteration

FILLING, FULL = 10, 50
RUNS = {
    "alphazero": ("connect4", {"replay": {"memory_mb": 2}, "selfplay": {"examples": 2000}}),
    "muzero": (
        "gym:CartPole-v1:max_steps=50",
        {"replay": {"memory_mb": 0.1}, "selfplay": {"examples": 300}},
    ),
}


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def measure(algorithm: str) -> None:
    game, settings = RUNS[algorithm]
    rows = []  # for each iteration: its window, the memory after it, and the CPU time so far

    def note(record: object) -> None:
        if isinstance(record, Iteration):
            rows.append((record.window, resident_megabytes(), time.process_time()))

    with tempfile.TemporaryDirectory() as out:
        config = Config(iterations=FILLING + FULL, threads=1, **settings)
        Coach(game, config, out, observers=[note]).learn()
    for first in range(FILLING, FILLING + FULL, 10):
        windows, megabytes, _ = zip(*rows[first : first + 10], strict=True)
        seconds = (rows[first + 9][2] - rows[first - 1][2]) / 10
        print(
            f"{algorithm}, iterations {first + 1} to {first + 10}: a window of "
            f"{median(windows):,.0f}, {median(megabytes):.0f} MB, {seconds:.2f} CPU seconds each"
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        measure(name)
