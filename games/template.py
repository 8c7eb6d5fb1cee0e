"""A game to edit. After each change, run: zerocoach check template.py

The state is one array of integers that holds all that changes; `self` never does. Plain loops
and NumPy are compiled for you. docs/add-a-game.md covers dice, more players and scores.
"""

import numpy as np

from games import Game, Layout, State

TURN, WON = -2, -1  # the state is the cells (0 empty, 1 X, 2 O), then these


class Template(Game):
    """Take turns to mark a cell. Three of your marks in one 2 x 2 square win."""

    def __init__(self, size: int = 4) -> None:  # set it as in template.py:size=5
        if size < 2:
            raise ValueError(f"size must be at least 2, not {size}.")
        self.size, self.cells = size, size * size
        self.actions = self.cells  # moves are the numbers from 0 to actions - 1
        self.layout = Layout(size, size)  # optional: move m is cell m, named a1, b1, ...
        self.symmetries = self.layout.turns_and_flips()  # optional, and proven by the check

    def start(self) -> State:
        return np.zeros(self.cells + 2, np.int64)

    def mover(self, state: State) -> int:
        """The seat that moves next, from 0."""
        return int(state[TURN] % 2)

    def legal_moves(self, state: State) -> list[int]:
        """At least one, until the game is over."""
        return [cell for cell in range(self.cells) if state[cell] == 0]

    def play(self, state: State, move: int) -> None:
        """Change the state in place."""
        mark = state[move] = self.mover(state) + 1
        for row in range(self.size - 1):
            for column in range(self.size - 1):
                corner, marks = row * self.size + column, 0
                for offset in (0, 1, self.size, self.size + 1):
                    marks += int(state[corner + offset] == mark)
                if marks >= 3:
                    state[WON] = mark
        state[TURN] += 1

    def is_over(self, state: State) -> bool:
        return bool(state[WON] or state[TURN] == self.cells)

    def results(self, state: State) -> tuple[int, int]:
        """One number for each seat, whoever moved last. A draw is all zeros."""
        return ((0, 0), (1, -1), (-1, 1))[int(state[WON])]

    def observe(self, state: State) -> np.ndarray:
        """What the network sees, from the mover's side: my marks, theirs, and empty cells."""
        planes = np.zeros((3, self.cells), np.float32)
        mine = self.mover(state) + 1
        for cell in range(self.cells):
            planes[0 if state[cell] == mine else 1 if state[cell] else 2, cell] = 1
        return planes.reshape(3, self.size, self.size)

    def symbols(self, state: State) -> list[str]:
        """Optional: what to draw on each cell."""
        return [".XO"[mark] for mark in state[: self.cells]]
