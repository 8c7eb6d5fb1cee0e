import numpy as np

from games import Game, Layout, Picture, State

# The state is a grid in which dots, edges and boxes alternate, then each seat's boxes and the
# mover. A drawn edge holds 1, and a box its owner: 1 X, 2 O.
BOXES, MOVER = -3, -1


class DotsAndBoxes(Game):
    """Draw an edge; closing a box scores it and earns another turn."""

    def __init__(self, rows: int = 3, columns: int = 3) -> None:
        if not (1 <= rows <= 12 and 1 <= columns <= 12):
            raise ValueError(f"rows and columns must be from 1 to 12, not {rows} and {columns}.")
        self.height, self.width = 2 * rows + 1, 2 * columns + 1
        grid = np.arange(self.height * self.width).reshape(self.height, self.width)
        self.boxes: np.ndarray = grid[1::2, 1::2].flatten()
        self.edges = np.append(grid[::2, 1::2], grid[1::2, ::2])  # by move: across, then down
        self.around = (-self.width, -1, 1, self.width)  # from a box to its edges
        self.actions = self.max_moves = len(self.edges)
        self.layout = Layout(self.height, self.width, cells=self.edges.tolist())
        self.symmetries = self.layout.turns_and_flips()

    def start(self) -> State:
        return np.zeros(self.height * self.width + 3, np.int64)

    def mover(self, state: State) -> int:
        return int(state[MOVER])

    def legal_moves(self, state: State) -> list[int]:
        return [move for move in range(self.actions) if state[self.edges[move]] == 0]

    def sides(self, state: State, box: int) -> int:
        up, left, right, down = self.around
        return int(state[box + up] + state[box + left] + state[box + right] + state[box + down])

    def play(self, state: State, move: int) -> None:
        seat, closed = self.mover(state), 0
        state[self.edges[move]] = 1
        for box in self.boxes:
            if state[box] == 0 and self.sides(state, box) == 4:
                state[box], closed = seat + 1, closed + 1
        state[BOXES + seat] += closed
        state[MOVER] = seat if closed else 1 - seat

    def score(self, state: State) -> tuple[int, int]:
        return int(state[BOXES]), int(state[BOXES + 1])

    def is_over(self, state: State) -> bool:
        return bool(state[BOXES] + state[BOXES + 1] == len(self.boxes))

    def results(self, state: State) -> tuple[int, int]:
        first, second = self.score(state)
        return (0, 0) if first == second else (1, -1) if first > second else (-1, 1)

    def observe(self, state: State) -> np.ndarray:
        # 0: open edges. 1 to 4: open boxes, by sides drawn. 5, 6: open edges that give a box its
        # third side, or close it. 7: my lead. 8: the parity that decides who must open a chain.
        planes = np.zeros((9, self.height * self.width), np.float32)
        seat, parity = self.mover(state), state[BOXES] + state[BOXES + 1]
        for edge in self.edges:
            planes[0, edge] = 1 - state[edge]
            parity += state[edge]
        for box in self.boxes:
            sides = self.sides(state, box)
            if sides < 4:
                planes[1 + sides, box] = 1
            for step in self.around:
                if sides >= 2 and state[box + step] == 0:
                    planes[3 + sides, box + step] += 1
        for cell in range(self.height * self.width):
            planes[7, cell] = (state[BOXES + seat] - state[BOXES + 1 - seat]) / 4
            planes[8, cell] = parity % 2
        return planes.reshape(9, self.height, self.width)

    def symbols(self, state: State) -> list[str]:
        looks = (("+", ".-"), (".|", " XO"))  # dot, edge across; edge down, box
        cells = enumerate(np.ndindex(self.height, self.width))
        return [looks[row % 2][column % 2][state[cell]] for cell, (row, column) in cells]

    def picture(self, state: State, seat: int) -> Picture:
        prompt = "Join two dots. Closing a box scores it, and you go again."
        picture = Picture("Dots and Boxes", prompt=prompt, seats=("red", "blue"))
        paper = picture.panel(self.width // 2 + 0.3, self.height // 2 + 0.3, "#fbf6e9")
        rows, columns = np.divmod(np.arange(self.height * self.width), self.width)
        x, y = columns / 2 - 0.35, rows / 2 - 0.35  # by cell of the state: a box is one unit
        for box in self.boxes[state[self.boxes] > 0]:
            paper.box(x[box], y[box], picture.seats[state[box] - 1], width=0.78, height=0.78)
        for move, edge in enumerate(self.edges):
            step = self.width if rows[edge] % 2 else 1
            ends = x[edge - step], y[edge - step], x[edge + step], y[edge + step]
            colour = "slate" if state[edge] else "#2b3a5c1c"
            picture.click(move, paper.line(*ends, colour, width=0.07))
        for dot in np.flatnonzero((rows % 2 == 0) & (columns % 2 == 0)):
            paper.disc(x[dot], y[dot], "slate", size=0.17)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        after, mover = state.copy(), self.mover(state)
        self.play(after, move)
        closed = after[BOXES + mover] - state[BOXES + mover]
        return ("drew a line", "closed a box", "closed two boxes")[closed]
