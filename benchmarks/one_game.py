"""The search of a single game: its speed, its clock, its strength, and an exported file's start.

python benchmarks/one_game.py CHECKPOINT [speed] [clock] [strength] [start]

`clock` and `start` go by the wall clock, so they need an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np

import arena
from arena.loading import game_of
from arena.players import LEAVES, SearchPlayer
from games import Position
from games.watchdog import usable_cores
from mcts.search import Analysis, Pool, Request, Search, Task
from nets.runtime import SplittingEvaluator

MAIN = [sys.executable, str(Path(__file__).parent.parent / "main.py")]
MATCH_SECONDS, MATCH_GAMES = 0.01, 200


def positions(player: SearchPlayer, count: int) -> list[Position]:
    rules, rng = player.rules, np.random.default_rng(0)
    found = (rules.play_randomly(rules.start(), rng, 8) for _ in range(2 * count))
    return [position for position in found if not position.over][:count]


def speed(player: SearchPlayer) -> None:
    """Each position is new to the search, so what it has kept hardly helps."""

    def rates(label: str, search: Search, sims: int, at_once: int, clock=time.process_time) -> None:
        def task(position: Position) -> Task[Analysis]:
            return (yield search, Request(position, sims, np.random.default_rng(0)))

        tasks, began = map(task, positions(player, 60_000 // sims)), clock()
        list(Pool(tasks, at_once).run(threading.Event()))
        sims_rate, rows_rate = (
            search.counts[name] / (clock() - began) for name in ("sims", "evals")
        )
        print(
            f"{label:38} {sims_rate:7,.0f} simulations and {rows_rate:7,.0f} evaluations a second"
        )

    new = partial(Search, player.rules, player.settings)
    rates("128 games, 200 a move", new(player.evaluator), 200, 128)
    rates("one game, one leaf at a time", new(player.evaluator), 1600, 1)
    for sims in (200, 1600, 10_000):
        rates(f"one game, {sims:,} a move", new(player.evaluator, LEAVES), sims, 1)
    for cores in sorted({1, usable_cores()}):
        search = new(SplittingEvaluator(player.evaluator, cores), LEAVES)
        rates(f"the same on {cores} cores, by the wall clock", search, 10_000, 1, time.perf_counter)


def clock(player: SearchPlayer) -> None:
    rules, timed = player.rules, player.with_strength(move_seconds=1)
    timed.warm_up()
    position, rng, seconds = rules.start(), np.random.default_rng(0), []
    while not (position := rules.roll(position, rng)).over and len(seconds) < 40:
        began = time.perf_counter()
        move = arena.choose_move(timed, position)
        seconds.append(time.perf_counter() - began)
        position = rules.play(position, move)
    print(
        f"{len(seconds)} moves at one second: the median {np.median(seconds):.3f} s, "
        f"the longest {max(seconds):.3f} s"
    )


def strength(player: SearchPlayer) -> None:
    """Against one leaf at a time and nothing kept. Each move has the same time on the processor."""
    time.monotonic = time.process_time
    timed = player.with_strength(move_seconds=MATCH_SECONDS)
    timed.cores = 1

    def kept(position: Position, rng: np.random.Generator) -> int:
        return arena.choose_move(timed, position, int(rng.integers(2**31)))

    def afresh(position: Position, rng: np.random.Generator) -> int:
        search, found = Search(player.rules, player.settings, player.evaluator), []
        deadline = time.monotonic() + MATCH_SECONDS
        search.submit(Request(position, timed.sims, rng, deadline=deadline), found.append)
        while not found:
            search.step()
        return found[0].best

    print(arena.pit(player.rules, [kept, afresh], MATCH_GAMES, threads=1))


def start(player: SearchPlayer) -> None:
    """From starting the program to its first move, the second time, when caches are warm."""
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "player.onnx"))
        subprocess.run([*MAIN, "export", player.name, "--out", file], check=True)
        for _ in range(2):
            began = time.perf_counter()
            words = [*MAIN, "play", file, "--seat", "2"]
            with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as game:
                next(line for line in game.stdout if b"Player 1 plays" in line)
                seconds = time.perf_counter() - began
                status = Path(f"/proc/{game.pid}/status").read_text()
                ticks = Path(f"/proc/{game.pid}/stat").read_text().split()[13:15]
                game.communicate()
    cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    megabytes = int(status.partition("VmHWM:")[2].split()[0]) / 1000
    print(f"the first move after {seconds:.2f} s ({cpu:.2f} s of CPU), in {megabytes:.0f} MB")


if __name__ == "__main__":
    checkpoint, *parts = sys.argv[1:]
    for part in parts or ("speed", "clock", "start", "strength"):
        globals()[part](arena.load_player(game_of([checkpoint]), checkpoint))
