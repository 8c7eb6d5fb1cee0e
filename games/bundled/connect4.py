import numpy as np

from games import Game, Layout, Picture, State

ROWS, COLUMNS = 6, 7
CELLS = ROWS * COLUMNS
TURN, WON = CELLS, CELLS + 1  # the state is the cells (0 empty, 1 X, 2 O), then these


class ConnectFour(Game):
    """Drop discs into seven columns; four in a row wins."""

    actions = COLUMNS
    layout = Layout(ROWS, COLUMNS, drop=True)
    symmetries = layout.mirror()

    def start(self) -> State:
        return np.zeros(CELLS + 2, np.int64)

    def mover(self, state: State) -> int:
        return int(state[TURN] % 2)

    def legal_moves(self, state: State) -> list[int]:
        return [column for column in range(COLUMNS) if state[column] == 0]

    def play(self, state: State, move: int) -> None:
        row = ROWS - 1
        while state[row * COLUMNS + move] != 0:
            row -= 1
        disc = state[row * COLUMNS + move] = self.mover(state) + 1
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = self.run(state, disc, row, move, down, right)
            behind = self.run(state, disc, row, move, -down, -right)
            if ahead + 1 + behind >= 4:
                state[WON] = disc
        state[TURN] += 1

    def run(self, state: State, disc: int, row: int, column: int, down: int, right: int) -> int:
        """How many such discs follow a cell in one direction."""
        length = 0
        row, column = row + down, column + right
        while 0 <= row < ROWS and 0 <= column < COLUMNS and state[row * COLUMNS + column] == disc:
            row, column, length = row + down, column + right, length + 1
        return length

    def is_over(self, state: State) -> bool:
        return bool(state[WON] or state[TURN] == CELLS)

    def results(self, state: State) -> tuple[int, int]:
        return ((0, 0), (1, -1), (-1, 1))[int(state[WON])]

    def observe(self, state: State) -> np.ndarray:
        planes = np.empty((3, ROWS, COLUMNS), np.float32)  # mine, theirs, and who started
        seat = self.mover(state)
        for row in range(ROWS):
            for column in range(COLUMNS):
                disc = state[row * COLUMNS + column]
                planes[0, row, column] = disc == 1 + seat
                planes[1, row, column] = disc == 2 - seat
                planes[2, row, column] = 1 - seat
        return planes

    def symbols(self, state: State) -> list[str]:
        return [".XO"[disc] for disc in state[:CELLS]]

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("Connect Four", prompt="Drop a disc into a column. Four in a row wins.")
        board = picture.board(self.layout, "blue", "holes")
        for cell in np.flatnonzero(state[:CELLS]):
            board.disc(cell % COLUMNS, cell // COLUMNS, picture.seats[state[cell] - 1])
        return picture
