"""Draws a run's errors on a file of solved positions against its minutes of training.

python benchmarks/errors_by_minute.py RUN POSITIONS.csv CHART.html [SIMS]
"""

import sys
from pathlib import Path

import plotly.graph_objects as go

import arena
from arena.analysis import choose_moves
from arena.loading import game_of
from coach import Run
from coach.positions import read_positions
from games.watchdog import usable_cores

POINTS = 6


def main(folder: str, positions: str, chart: str, sims: str = "600") -> None:
    run, rules = Run(folder), game_of([folder])
    rows = read_positions(rules, Path(positions))
    minutes = {0: 0.0} | {line["iteration"]: line["elapsed"] / 60 for line in run.metrics()}
    checkpoints = run.checkpoints[:: -max(1, len(run.checkpoints) // POINTS)][::-1]

    def error_rate(checkpoint: Path, budget: int) -> float:
        player = arena.load_player(rules, checkpoint, sims=budget)
        moves = choose_moves(player, [row.position for row in rows], threads=usable_cores())
        return sum(move not in row.best for move, row in zip(moves, rows, strict=True)) / len(rows)

    figure = go.Figure(layout={"xaxis_title": "minutes", "yaxis_tickformat": ".1%"})
    for budget in (0, int(sims)):
        times = [minutes[int(checkpoint.stem)] for checkpoint in checkpoints]
        errors = [error_rate(checkpoint, budget) for checkpoint in checkpoints]
        figure.add_scatter(x=times, y=errors, name=f"errors at {budget} simulations")
        print(
            budget, *(f"{t:.1f} min {e:.2%}" for t, e in zip(times, errors, strict=True)), sep="; "
        )
    figure.write_html(chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
