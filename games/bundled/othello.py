import numpy as np

from games import Game, Layout, Picture, State

MOVER, OVER = -2, -1  # the state is the cells (0 empty, 1 black, 2 white), then these
DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


class Othello(Game):
    """Trap and flip the other side's discs; the majority wins."""

    def __init__(self, size: int = 8) -> None:
        if size < 4 or size % 2:
            raise ValueError(f"size must be even and at least 4, not {size}.")
        self.size, self.cells = size, size * size
        self.actions = self.cells + 1  # the last move is the pass
        self.max_moves = 2 * self.cells
        self.layout = Layout(size, size)
        self.symmetries = self.layout.turns_and_flips()

    def start(self) -> State:
        state = np.zeros(self.cells + 2, np.int64)
        board, middle = state[: self.cells].reshape(self.size, self.size), self.size // 2
        board[middle - 1 : middle + 1, middle - 1 : middle + 1] = [[2, 1], [1, 2]]
        return state

    def mover(self, state: State) -> int:
        return int(state[MOVER])

    def trapped(self, state: State, disc: int, cell: int, down: int, right: int) -> int:
        """How many discs would flip in one direction, were `disc` put on `cell`."""
        row, column, count = cell // self.size + down, cell % self.size + right, 0
        while 0 <= row < self.size and 0 <= column < self.size:
            found = state[row * self.size + column]
            if found != 3 - disc:
                return count if found == disc else 0
            row, column, count = row + down, column + right, count + 1
        return 0

    def can_place(self, state: State, disc: int, cell: int) -> bool:
        if state[cell] == 0:
            for down, right in DIRECTIONS:
                if self.trapped(state, disc, cell, down, right):
                    return True
        return False

    def legal_moves(self, state: State) -> list[int]:
        disc = self.mover(state) + 1
        moves = [cell for cell in range(self.cells) if self.can_place(state, disc, cell)]
        return moves if len(moves) else [self.cells]

    def play(self, state: State, move: int) -> None:
        disc = self.mover(state) + 1
        if move < self.cells:
            for down, right in DIRECTIONS:
                for step in range(1, self.trapped(state, disc, move, down, right) + 1):
                    state[move + step * (down * self.size + right)] = disc
            state[move] = disc
        state[MOVER] = 1 - state[MOVER]
        for cell in range(self.cells):
            if self.can_place(state, 1, cell) or self.can_place(state, 2, cell):
                return
        state[OVER] = 1

    def is_over(self, state: State) -> bool:
        return bool(state[OVER])

    def score(self, state: State) -> tuple[int, int]:
        black = white = 0
        for disc in state[: self.cells]:
            black, white = black + int(disc == 1), white + int(disc == 2)
        return black, white

    def results(self, state: State) -> tuple[int, int]:
        black, white = self.score(state)
        return (0, 0) if black == white else (1, -1) if black > white else (-1, 1)

    def observe(self, state: State) -> np.ndarray:
        planes = np.zeros((4, self.cells), np.float32)  # mine, theirs, empty, my legal moves
        mine = self.mover(state) + 1
        for cell in range(self.cells):
            planes[0 if state[cell] == mine else 1 if state[cell] else 2, cell] = 1
            planes[3, cell] = self.can_place(state, mine, cell)
        return planes.reshape(4, self.size, self.size)

    def symbols(self, state: State) -> list[str]:
        return [".XO"[disc] for disc in state[: self.cells]]

    def picture(self, state: State, seat: int) -> Picture:
        prompt = "Place a disc where it traps the other colour."
        if list(self.legal_moves(state)) == [self.cells]:
            prompt = "No disc can be trapped, so pass."
        picture = Picture("Othello", prompt=prompt, seats=("black", "white"))
        board = picture.board(self.layout, "#17714f")
        for cell in np.flatnonzero(state[: self.cells]):
            row, column = divmod(cell, self.size)
            board.disc(column, row, picture.seats[state[cell] - 1])
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        return "had no move, and passed" if move == self.cells else ""
