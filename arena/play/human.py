"""A person at the terminal, as a player in a match."""

import sys

import numpy as np

from arena.play.scenes import ending
from arena.players import SimplePlayer
from games import InputError, Position, Rules


class Human(SimplePlayer):
    """Speaks on standard error, which leaves standard output to the match's result."""

    interactive = True

    def __init__(self, rules: Rules) -> None:
        super().__init__("human", rules, self._ask)

    def see_ending(self, end: Position) -> None:
        print(f"\n{self.rules.draw(end)}\n{ending(self.rules, end)}", file=sys.stderr)

    def _ask(self, position: Position, rng: np.random.Generator) -> int:
        print(f"\n{self.rules.draw(position)}", file=sys.stderr)
        while True:
            print(f"Your move, player {position.mover + 1}: ", end="", file=sys.stderr, flush=True)
            try:
                return self.rules.parse_move(position, input())
            except InputError as error:
                print(error, file=sys.stderr)
            except EOFError:
                raise InputError("The input ended before the match did.") from None
