import numpy as np

from games import Game, Layout, Picture, State

TURN, WON = 9, 10  # the state is nine cells (0 empty, 1 X, 2 O), then these


class TicTacToe(Game):
    """Three in a row on a 3 x 3 board."""

    actions = 9
    layout = Layout(3, 3)
    symmetries = layout.turns_and_flips()

    def start(self) -> State:
        return np.zeros(11, np.int64)

    def mover(self, state: State) -> int:
        return int(state[TURN] % 2)

    def legal_moves(self, state: State) -> list[int]:
        return [cell for cell in range(9) if state[cell] == 0]

    def play(self, state: State, move: int) -> None:
        mark = state[move] = self.mover(state) + 1
        for first, step in ((move - move % 3, 1), (move % 3, 3), (0, 4), (2, 2)):
            if state[first] == state[first + step] == state[first + 2 * step] == mark:
                state[WON] = mark
        state[TURN] += 1

    def is_over(self, state: State) -> bool:
        return bool(state[WON] or state[TURN] == 9)

    def results(self, state: State) -> tuple[int, int]:
        return ((0, 0), (1, -1), (-1, 1))[int(state[WON])]

    def observe(self, state: State) -> np.ndarray:
        planes = np.ones((3, 3, 3), np.float32)  # mine, theirs, and the board's extent
        mine = self.mover(state) + 1
        for cell in range(9):
            planes[0, cell // 3, cell % 3] = state[cell] == mine
            planes[1, cell // 3, cell % 3] = state[cell] == 3 - mine
        return planes

    def symbols(self, state: State) -> list[str]:
        return [".XO"[mark] for mark in state[:9]]

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("Tic-tac-toe", prompt="Mark a square. Three in a row wins.")
        board = picture.board(self.layout)
        for cell in np.flatnonzero(state[:9]):
            y, x = divmod(cell, 3)
            board.box(x, y, "slate", width=0.86, height=0.86)
            if state[cell] == 1:
                board.line(x - 0.22, y - 0.22, x + 0.22, y + 0.22, "red")
                board.line(x - 0.22, y + 0.22, x + 0.22, y - 0.22, "red")
            else:
                board.disc(x, y, "yellow", size=0.6)
                board.disc(x, y, "#2b3a5cff", size=0.4)
        return picture
