"""Reanalyse on against off, at an equal number of environment steps.

python benchmarks/reanalyse.py [ENVIRONMENT] [STEPS]

Reanalysed steps earn updates too, so a third row gives as many updates without any.
"""

import sys
import tempfile

import numpy as np

import arena
import games
from arena.match import play_rounds
from arena.workers import Workers
from coach import Coach, Config

USUAL = Config()
MATCHED = USUAL.muzero.updates_per_step / (1 - USUAL.reanalyse.share)
VARIANTS = {
    "on": {},
    "off": {"reanalyse": {"share": 0}},
    "off, as many updates": {"reanalyse": {"share": 0}, "muzero": {"updates_per_step": MATCHED}},
}


def main(environment: str = "gym:CartPole-v1", steps: str = "3000") -> None:
    rules = games.load(environment)
    for name, settings in VARIANTS.items():
        returns = []
        for seed in range(3):
            with tempfile.TemporaryDirectory() as out:
                run = Coach(rules, Config(steps=int(steps), seed=seed, **settings), out).learn()
                player = arena.load_player(rules, run)
            rounds = play_rounds(
                rules, [player], 100, Workers.threads(1), seed=[77], opening_plies=0
            )
            returns.append(np.mean([played.results for played in rounds]))
        print(
            f"{name:22}",
            *(f"{each:7.1f}" for each in returns),
            f" mean {np.mean(returns):.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
