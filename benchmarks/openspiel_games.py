"""Trains every suitable OpenSpiel game for one small iteration, each in a process of its own.

python benchmarks/openspiel_games.py [GAME ...]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 600  # seconds for one game
SMALL = (
    "--iterations 1 --threads 1 --network.width 8 --network.depth 1 "
    "--selfplay.examples 64 --selfplay.parallel-games 4 --learner.batch-size 32 "
    "--gate.games 2 --quiet"
)


def train(name: str) -> tuple[bool, str]:
    """Whether one iteration was recorded, and a few words on it."""
    import games

    search = [] if games.load(f"openspiel:{name}").hidden_information else ["--search.sims", "4"]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        command = [sys.executable, ROOT / "main.py", "train", f"openspiel:{name}", "--out", out]
        try:
            run = subprocess.run(
                [*command, *search, *SMALL.split()],
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
        except subprocess.TimeoutExpired:
            return False, f"not done in {PATIENCE} seconds"
        metrics = out / "metrics.jsonl"
        lines = metrics.read_text(encoding="utf-8").splitlines() if metrics.is_file() else []
    if run.returncode or len(lines) != 1:
        return False, f"exit status {run.returncode}, {len(lines)} iterations\n{run.stderr.strip()}"
    return True, f"{json.loads(lines[0])['examples']} examples"


def main() -> int:
    sys.path.insert(0, str(ROOT))
    from games.adapters.openspiel import suitable_names

    names, completed = sys.argv[1:] or suitable_names(), 0
    for name in names:
        began = time.monotonic()
        passed, words = train(name)
        completed += passed
        verdict = "ok" if passed else "FAILED"
        print(f"{name:24}{verdict:7}{time.monotonic() - began:5.0f} s  {words}", flush=True)
    print(f"{completed} of {len(names)} games completed one iteration.")
    return int(completed < len(names))


if __name__ == "__main__":
    raise SystemExit(main())
