"""A Pig checkpoint against known policies: the optimal one, and holding at 20.

python benchmarks/pig.py RUN [GAMES] [SIMS]

Two-player Pig is played against the optimal policy, and any other against players that hold at 20.
"""

import sys

import numpy as np

import arena
from arena.loading import game_of
from games import Position
from games.bundled.pig import GOAL, HOLD, POT, ROLL, SEAT


def optimal_rolls() -> np.ndarray:
    """Whether to roll, by (my points, their points, the pot), from value iteration."""
    mine, theirs = np.meshgrid(np.arange(GOAL), np.arange(GOAL), indexing="ij")
    wins = np.ones((GOAL, GOAL, GOAL + 6))  # the mover's chance; 1 wherever holding wins
    rolls = np.zeros((GOAL, GOAL, GOAL), bool)
    wins[:, :, 0], change = 0.5, 1.0
    while change > 1e-9:
        fresh = wins[:, :, 0].copy()  # at the start of a turn
        for pot in reversed(range(GOAL)):
            roll = (1 - fresh.T + wins[:, :, pot + 2 : pot + 7].sum(axis=2)) / 6
            hold = 1 - fresh[theirs, np.minimum(mine + pot, GOAL - 1)]
            wins[:, :, pot] = np.where(mine + pot >= GOAL, 1, np.maximum(roll, hold))
            rolls[:, :, pot] = roll > hold
        wins[:, :, 0] = (wins[:, :, 0] + fresh) / 2  # damped, or the two sides would oscillate
        change = np.abs(wins[:, :, 0] - fresh).max()
    print(f"With optimal play, the first player wins {wins[0, 0, 0]:.2%}.")
    return rolls


def hold_at_20(position: Position, rng: np.random.Generator) -> int:
    return ROLL if ROLL in position.moves and position.state[POT] < 20 else HOLD


def main(run: str, games: str | None = None, sims: str = "200") -> None:
    rules = game_of([run])
    if rules.players > 2:
        rivals, usual_games = [hold_at_20] * (rules.players - 1), 3000
    else:
        rolls = optimal_rolls()

        def optimal(position: Position, rng: np.random.Generator) -> int:
            state, seat = position.state, position.state[SEAT]
            may_roll = ROLL in position.moves
            return ROLL if may_roll and rolls[state[seat], state[1 - seat], state[POT]] else HOLD

        rivals, usual_games = [optimal], 10_000
    result = arena.pit(rules, [run, *rivals], int(games or usual_games), sims=int(sims))
    print(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
