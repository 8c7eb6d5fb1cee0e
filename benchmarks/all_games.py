"""Trains each bundled game with its defaults, and measures it against the yardstick.

python benchmarks/all_games.py OUT [--minutes 5] [--threads T] [--games GAME ...]

Prints the wins, draws and losses of each. A game already trained in OUT is only measured.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from games.loading import bundled_class, bundled_names

MAIN = Path(__file__).resolve().parent.parent / "main.py"
ROW = "| {game} | {wins} | {draws} | {losses} |"


@dataclass
class Benchmark:
    out: tyro.conf.Positional[Path]
    minutes: float = 5
    threads: int = 2
    games: tuple[str, ...] = tuple(
        name for name in bundled_names() if not bundled_class(name).hidden_information
    )
    match: int = 100
    """Games against the yardstick."""
    episodes: int = 10
    """For each player of a one-player game."""

    def command(self, *words: object) -> Any:
        line = [sys.executable, MAIN, *words, "--threads", self.threads, "--json"]
        return json.loads(subprocess.check_output([str(word) for word in line]))

    def row(self, game: str) -> str:
        run = self.out / game
        if not (run / "metrics.jsonl").exists():
            self.command("train", game, "--minutes", self.minutes, "--out", run)
        players = json.loads((run / "run.json").read_text(encoding="utf-8"))["game"]["players"]
        if players == 1:
            flags = ["--game", game, "--episodes", self.episodes]
            means = {
                str(player): self.command("evaluate", player, *flags)["mean_return"]
                for player in (run, "greedy", "rollout:200")
            }
            return (
                f"| {game} | " + ", ".join(f"{n} {mean:,.0f}" for n, mean in means.items()) + " |"
            )
        match = self.command("pit", run, *["rollout:200"] * (players - 1), "--games", self.match)
        return ROW.format(game=game, **match["players"][0])


if __name__ == "__main__":
    benchmark = tyro.cli(Benchmark)
    for name in benchmark.games:
        print(benchmark.row(name), flush=True)
