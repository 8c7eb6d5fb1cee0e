"""How long a game takes to compile and to load again, and how much faster it then searches.

python benchmarks/compiling.py GAME [GAME ...] [--seconds 3]

Times are CPU seconds, without Python's and numba's own start. The search has no network.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass

import numpy as np
import tyro

import games
from mcts import SearchSettings
from mcts.search import Pool, Request, Search

LOAD = """
import sys, time, numba, games.compiler
numba.njit(lambda: 0)()
began = time.process_time()
assert games.load(sys.argv[1]).compiled
print(time.process_time() - began)
"""
SIMS = 100


@dataclass
class Benchmark:
    games: tyro.conf.Positional[list[str]]
    seconds: float = 3


def load_times(game: str) -> list[float]:
    """With an empty cache, and then with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        command, environment = [sys.executable, "-c", LOAD, game], {"NUMBA_CACHE_DIR": cache}
        return [float(subprocess.check_output(command, env=os.environ | environment)) for _ in "12"]


def search_speed(rules: games.Rules, seconds: float) -> float:
    """Simulations a second, from positions up to ten random moves into the game."""

    def evaluate(views):
        return np.zeros((len(views), rules.actions)), np.zeros((len(views), rules.players))

    def task(seed):
        rng = np.random.default_rng(seed)
        position = rules.play_randomly(rules.start(), rng, seed % 10)
        if not position.over:
            yield search, Request(position, SIMS, rng)
            searched.append(seed)

    def run(count):
        list(Pool(map(task, range(count)), count).run(threading.Event()))

    search, searched = Search(rules, SearchSettings(solver=False), evaluate), []
    run(1)  # which loads the search's kernels
    searched.clear()
    began = time.process_time()
    while time.process_time() - began < seconds:
        run(10)
    return SIMS * len(searched) / (time.process_time() - began)


def main(benchmark: Benchmark) -> None:
    print("| Game | Compiles in | Loads in | Simulations a second | Interpreted | Ratio |")
    for game in benchmark.games:
        cold, warm = load_times(game)
        rules = games.load(game)
        fast, slow = (search_speed(r, benchmark.seconds) for r in (rules, rules.interpreted()))
        speeds = f"{fast:,.0f} | {slow:,.0f} | {fast / slow:.0f}"
        print(f"| {game} | {cold:.1f} s | {warm:.2f} s | {speeds} |")


if __name__ == "__main__":
    main(tyro.cli(Benchmark))
