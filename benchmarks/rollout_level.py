"""The yardstick against OpenSpiel's MCTSBot, in Connect Four, at the same simulations.

python benchmarks/rollout_level.py [GAMES] [SIMS]
"""

import sys

import numpy as np
import pyspiel

import arena
from games import Position


def main(games: int = 1000, sims: int = 200) -> None:
    game = pyspiel.load_game("connect_four")
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(game, playouts, 2.0, sims, 1000, True, 0, False)  # with its solver

    def mcts_bot(position: Position, rng: np.random.Generator) -> int:
        state = game.new_initial_state()
        for step in position.path()[1:]:
            state.apply_action(step.last_move)
        return int(bot.step(state))

    print(arena.pit("connect4", [f"rollout:{sims}", mcts_bot], games, threads=1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
