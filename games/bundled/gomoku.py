import numpy as np

from games import Game, Layout, Picture, State

TURN, WON = -2, -1  # the state is the cells (0 empty, 1 X, 2 O), then these
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


class Gomoku(Game):
    """Place stones anywhere; five or more in a row win."""

    def __init__(self, size: int = 9, line: int = 5) -> None:
        if not 3 <= size <= 25:
            raise ValueError(f"size must be from 3 to 25, not {size}.")
        if not 3 <= line <= size:
            raise ValueError(f"line must be from 3 to the size, {size}, not {line}.")
        self.size, self.line = size, line
        self.actions = self.max_moves = size * size
        self.layout = Layout(size, size)
        self.symmetries = self.layout.turns_and_flips()
        self.lines = np.array(  # (lines, line) the cells of every way to win
            [
                [(row + step * down) * size + column + step * right for step in range(line)]
                for row, column in np.ndindex(size, size)
                for down, right in DIRECTIONS
                if row + (line - 1) * down < size and 0 <= column + (line - 1) * right < size
            ]
        )

    def start(self) -> State:
        return np.zeros(self.actions + 2, np.int64)

    def mover(self, state: State) -> int:
        return int(state[TURN] % 2)

    def legal_moves(self, state: State) -> list[int]:
        return [cell for cell in range(self.actions) if state[cell] == 0]

    def play(self, state: State, move: int) -> None:
        stone = state[move] = self.mover(state) + 1
        for down, right in DIRECTIONS:
            length = 1
            for sign in (1, -1):
                row, column = move // self.size + sign * down, move % self.size + sign * right
                while self.holds(state, stone, row, column):
                    row, column, length = row + sign * down, column + sign * right, length + 1
            if length >= self.line:
                state[WON] = stone
        state[TURN] += 1

    def holds(self, state: State, stone: int, row: int, column: int) -> bool:
        inside = 0 <= row < self.size and 0 <= column < self.size
        return inside and state[row * self.size + column] == stone

    def is_over(self, state: State) -> bool:
        return bool(state[WON] or state[TURN] == self.actions)

    def results(self, state: State) -> tuple[int, int]:
        return ((0, 0), (1, -1), (-1, 1))[int(state[WON])]

    def observe(self, state: State) -> np.ndarray:
        # Mine, theirs, empty; then, for me and for them, how many open lines through each
        # empty cell lack one, two or three stones.
        planes = np.zeros((9, self.actions), np.float32)
        mine = self.mover(state) + 1
        for cell in range(self.actions):
            planes[0 if state[cell] == mine else 1 if state[cell] else 2, cell] = 1
        for line in range(len(self.lines)):
            own = other = 0
            for step in range(self.line):
                own += int(state[self.lines[line, step]] == mine)
                other += int(state[self.lines[line, step]] == 3 - mine)
            lacking = self.line - own - other
            if (own == 0) != (other == 0) and lacking <= 3:
                for cell in self.lines[line]:
                    if state[cell] == 0:
                        planes[(2 if own else 5) + lacking, cell] += 2.0 ** (1 - lacking)
        return planes.reshape(9, self.size, self.size)

    def symbols(self, state: State) -> list[str]:
        return [".XO"[stone] for stone in state[: self.actions]]

    def picture(self, state: State, seat: int) -> Picture:
        prompt = f"Place a stone on a crossing. {self.line} in a row win."
        picture = Picture("Gomoku", prompt=prompt, seats=("black", "white"))
        board = picture.board(self.layout, "wood", "lines")
        for cell in np.flatnonzero(state[: self.actions]):
            row, column = divmod(cell, self.size)
            board.disc(column, row, picture.seats[state[cell] - 1], size=0.9)
        return picture
