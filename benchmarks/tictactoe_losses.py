"""How often a tic-tac-toe player loses from the empty board, by opponent and seat.

python benchmarks/tictactoe_losses.py RUN [GAMES] [SIMS]

The perfect opponent draws at random among the moves that minimax finds best.
"""

import sys

import numpy as np

import arena
import games
from arena.match import play_rounds
from arena.workers import Workers
from games import Position

RULES = games.load("tictactoe")
VALUES: dict[object, np.ndarray] = {}


def value(position: Position) -> np.ndarray:
    if position.over:
        return position.results
    if (key := RULES.key(position)) not in VALUES:
        after = [value(RULES.play(position, move)) for move in position.moves]
        VALUES[key] = max(after, key=lambda results: results[position.mover])
    return VALUES[key]


def perfect(position: Position, rng: np.random.Generator) -> int:
    worth = np.array([value(RULES.play(position, move))[position.mover] for move in position.moves])
    return int(rng.choice(position.moves[worth == worth.max()]))


def main(run: str, count: str = "1000", sims: str | None = None) -> None:
    player = arena.load_player(RULES, run, sims=None if sims is None else int(sims))
    for opponent in (arena.load_player(RULES, each) for each in ("random", perfect)):
        rounds = play_rounds(
            RULES, [player, opponent], int(count), Workers.threads(1), seed=[0], opening_plies=0
        )
        first, second = np.mean([played.results[:, 0] < 0 for played in rounds], axis=0)
        print(f"Losses to {opponent.name}: {first:.1%} as X and {second:.1%} as O, of {count} each")


if __name__ == "__main__":
    main(*sys.argv[1:])
