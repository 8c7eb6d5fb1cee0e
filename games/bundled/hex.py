import numpy as np

from games import Game, Layout, Picture, State

# The state is the cells (0 empty, 1 X, 2 O), the edges that each stone's group reaches, then these.
TURN, WON = -2, -1
NEAR, FAR, BOTH = 1, 2, 3  # a player's two edges, as bits
AROUND = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))
UNREACHABLE = 1000


class Hex(Game):
    """X joins top and bottom, O joins left and right, on a rhombus of hexagons."""

    def __init__(self, size: int = 7, swap: bool = False) -> None:
        if not 3 <= size <= 25:
            raise ValueError(f"size must be from 3 to 25, not {size}.")
        self.size, self.swap, self.cells = size, swap, size * size
        self.actions = self.max_moves = self.cells + swap  # the last move is the swap
        self.layout = Layout(size, size)
        self.symmetries = self.layout.half_turn()
        self.neighbours = np.empty((self.cells, 6), np.int64)  # off the board, the cell itself
        self.edges = np.zeros((2, self.cells), np.int64)  # by seat, the edge under each cell
        for cell, (row, column) in enumerate(np.ndindex(size, size)):
            for side, (down, right) in enumerate(AROUND):
                inside = 0 <= row + down < size and 0 <= column + right < size
                self.neighbours[cell, side] = cell + inside * (down * size + right)
            for seat, along in enumerate((row, column)):
                self.edges[seat, cell] = {0: NEAR, size - 1: FAR}.get(along, 0)

    def start(self) -> State:
        return np.zeros(2 * self.cells + 2, np.int64)

    def mover(self, state: State) -> int:
        return int(state[TURN] % 2)

    def legal_moves(self, state: State) -> list[int]:
        moves = [cell for cell in range(self.cells) if state[cell] == 0]
        if self.swap and state[TURN] == 1:
            moves.append(self.cells)
        return moves

    def play(self, state: State, move: int) -> None:
        if move == self.cells:  # O takes over the first stone, mirrored to suit O's edges
            first = 0
            while state[first] == 0:
                first += 1
            state[first] = state[self.cells + first] = 0
            move = first % self.size * self.size + first // self.size
        seat = self.mover(state)
        state[move], reach = seat + 1, self.edges[seat, move]
        for side in range(6):
            if state[self.neighbours[move, side]] == seat + 1:
                reach |= state[self.cells + self.neighbours[move, side]]
        if reach:
            self.spread(state, move, reach)
        state[WON] = seat + 1 if reach == BOTH else 0
        state[TURN] += 1

    def spread(self, state: State, cell: int, reach: int) -> None:
        """Tell a stone's whole group which edges it reaches."""
        state[self.cells + cell] = reach
        group = [cell]
        while len(group):
            for other in self.neighbours[group.pop()]:
                if state[other] == state[cell] and state[self.cells + other] != reach:
                    state[self.cells + other] = reach
                    group.append(other)

    def is_over(self, state: State) -> bool:
        return bool(state[WON])

    def results(self, state: State) -> tuple[int, int]:
        return (1, -1) if state[WON] == 1 else (-1, 1)

    def gaps(self, state: State, seat: int, edge: int) -> State:
        """For each cell, how many stones the seat must add between that cell and an edge."""
        gaps = np.empty(self.cells, np.int64)
        for cell in range(self.cells):
            gaps[cell] = 0 if self.edges[seat, cell] == edge else UNREACHABLE
        changed = True
        while changed:
            changed = False
            for index in range(self.cells):
                cell = index if edge == NEAR else self.cells - 1 - index
                if state[cell] != 2 - seat:
                    onward = gaps[cell] + int(state[cell] == 0)
                    for side in range(6):
                        if onward < gaps[self.neighbours[cell, side]]:
                            gaps[self.neighbours[cell, side]], changed = onward, True
        return gaps

    def observe(self, state: State) -> np.ndarray:
        # For me, then for them: stones, edges, and how short the best path through each cell is.
        # Of the last two planes, the first is lit if I join top and bottom, and else the second.
        planes = np.zeros((8, self.cells), np.float32)
        for ahead in range(2):
            seat = (self.mover(state) + ahead) % 2
            near, far = self.gaps(state, seat, NEAR), self.gaps(state, seat, FAR)
            for cell in range(self.cells):
                planes[ahead, cell] = state[cell] == seat + 1
                planes[2 + ahead, cell] = self.edges[seat, cell] != 0
                if state[cell] == 0 and near[cell] + far[cell] < UNREACHABLE:
                    planes[4 + ahead, cell] = 3 / (2 + near[cell] + far[cell])
                planes[6 + ahead, cell] = seat == 0
        return planes.reshape(8, self.size, self.size)

    def move_name(self, state: State, move: int) -> str:
        return "swap" if move == self.cells else super().move_name(state, move)

    def symbols(self, state: State) -> list[str]:
        return [".XO"[stone] for stone in state[: self.cells]]

    def draw(self, state: State) -> str:
        header, *rows = super().draw(state).splitlines()
        slanted = [" " * number + row for number, row in enumerate(rows)]
        return "\n".join([header, *slanted, "X joins top and bottom, O left and right"])

    def picture(self, state: State, seat: int) -> Picture:
        goal = ("the top to the bottom", "the left to the right")[self.mover(state)]
        offer = " Or swap, to take over the first stone." if self.swap and state[TURN] == 1 else ""
        picture = Picture("Hex", prompt=f"Join {goal}.{offer}", seats=("red", "blue"))
        last, pitch, size = self.size - 1, 0.866, 0.15 + 0.025 * self.size
        board = picture.panel(1.5 * last + 1, pitch * last + 1)
        for row in (-0.5, last + 0.5):  # each side's edges run under the outer cells
            board.line(row / 2, row * pitch, last + row / 2, row * pitch, "red", width=0.55)
        for column in (-0.45, last + 0.45):
            board.line(column, 0, column + last / 2, last * pitch, "blue", width=0.55)
        for index in range(self.size):
            board.label(index - 0.5, -0.8 - size / 2, chr(ord("a") + index), size=size)
            board.label(index / 2 - 0.85 - size / 2, index * pitch, str(index + 1), size=size)
        for cell, (row, column) in enumerate(np.ndindex(self.size, self.size)):
            x, y = column + row / 2, row * pitch
            board.hexagon(x, y, "slate", size=1.06)
            picture.click(cell, board.hexagon(x, y, "#e9e4d4"))
            if state[cell]:
                board.disc(x, y, picture.seats[state[cell] - 1], size=0.74)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        return "swapped, and took over the first stone" if move == self.cells else ""
