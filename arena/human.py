"""A person at the terminal, as a player."""

import sys

import numpy as np

from arena.players import Player, SimplePlayer
from games import InputError, Position, Rules


def human_player(rules: Rules) -> Player:
    def ask(position: Position, rng: np.random.Generator) -> int:
        print(f"\n{rules.draw(position)}", file=sys.stderr)
        while True:
            print(f"Your move, player {position.mover + 1}: ", end="", file=sys.stderr, flush=True)
            try:
                return rules.parse_move(position, input())
            except InputError as error:
                print(error, file=sys.stderr)
            except EOFError:
                raise InputError("The input ended before the match did.") from None

    player = SimplePlayer("human", rules, ask)
    player.interactive = True
    return player
