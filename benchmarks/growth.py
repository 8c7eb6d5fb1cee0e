"""How time and memory grow with ten times the usual sizes.

python benchmarks/growth.py POSITIONS.csv

Each measurement has a process of its own. Memory is the peak above that of the same command at
the smallest size. Linux only.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from coach import Run

MAIN = Path(__file__).parent.parent / "main.py"


def cost(words: str) -> tuple[float, float]:
    """CPU seconds and megabytes."""
    process = subprocess.Popen([sys.executable, MAIN, *words.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(name: str, commands: list[str]) -> None:
    (seconds, megabytes), *others = map(cost, commands)
    shown = [f"{s - seconds:5.1f} s and {mb - megabytes:4.0f} MB" for s, mb in others]
    print(f"{name:22} usual: {shown[0]}; ten times: {shown[1]}", flush=True)


def main(positions: str) -> None:
    header, *rows = Path(positions).read_text().splitlines(keepends=True)
    os.chdir(folder := tempfile.mkdtemp())
    train = "train connect4 --threads 1 --quiet --network.width 8 --network.depth 1"
    small = "--selfplay.examples 1000 --search.sims 4 --gate.test none"
    cost(f"{train} --out run --iterations 3 {small}")
    for name, lines in {"1": rows[:1], "few": rows[:200], "usual": rows, "ten": 10 * rows}.items():
        Path(name).write_text(header + "".join(lines))
    analyse = "analyse run --threads 1"
    compare("600 simulations", [f"{analyse} --positions few --sims {n}" for n in (1, 600, 6000)])
    compare(
        f"{len(rows)} positions",
        [f"{analyse} --sims 16 --positions {n}" for n in ("1", "usual", "ten")],
    )
    shard = Run("run").shards[0]
    fit = f"{train} --iterations 1 --gate.test none --learner.epochs 0.1"
    for copies in (1, 100, 1000):
        Path(f"set{copies}").mkdir()
        for number in range(copies):
            Path(f"set{copies}/{number}.zlib").write_bytes(shard.read_bytes())
    compare(
        "a window of 100,000", [f"{fit} --out fit{n} --examples set{n}" for n in (1, 100, 1000)]
    )
    subprocess.run(["rm", "-r", folder], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
