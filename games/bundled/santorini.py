import numpy as np

from games import Game, Layout, Picture, State

SIDE, CELLS, TOP, DOME = 5, 25, 3, 4
NOWHERE = -1
# The state is each cell's height, the cells of the four workers (two a seat), then the mover,
# the cell of the worker who must build, and the winner.
WORKERS, MOVER, BUILDER, WON = CELLS, CELLS + 4, CELLS + 5, CELLS + 6
ROW, COLUMN = np.divmod(np.arange(CELLS), SIDE)
TOUCHING = np.maximum(abs(ROW - ROW[:, None]), abs(COLUMN - COLUMN[:, None])) == 1  # (cell, cell)
STOREYS = (("#cfcabb", 0.88), ("#e6e2d6", 0.72), ("#ffffff", 0.56))  # their colours and sizes


class Santorini(Game):
    """Step a worker, then build beside it; climbing to the third level wins."""

    # Three moves to a cell: place or build there, step the first worker there, or the second.
    actions = 3 * CELLS
    layout = Layout(SIDE, SIDE, cells=3 * list(range(CELLS)))
    symmetries = layout.turns_and_flips()
    max_moves = 4 + 2 * DOME * CELLS  # every turn builds

    def start(self) -> State:
        state = np.zeros(WON + 1, np.int64)
        state[WORKERS:MOVER] = state[BUILDER] = NOWHERE
        return state

    def mover(self, state: State) -> int:
        return int(state[MOVER])

    def is_placing(self, state: State) -> bool:
        return bool(state[WORKERS + 3] == NOWHERE)

    def is_free(self, state: State, cell: int) -> bool:
        for worker in range(4):
            if state[WORKERS + worker] == cell:
                return False
        return bool(state[cell] < DOME)

    def can_step(self, state: State, worker: int, cell: int) -> bool:
        here = state[WORKERS + worker]
        if here == NOWHERE or not TOUCHING[here, cell] or state[cell] > state[here] + 1:
            return False
        return self.is_free(state, cell)

    def is_legal(self, state: State, move: int) -> bool:
        kind, cell = divmod(move, CELLS)
        if self.is_placing(state):
            return kind == 0 and self.is_free(state, cell)
        if state[BUILDER] != NOWHERE:
            return kind == 0 and TOUCHING[state[BUILDER], cell] and self.is_free(state, cell)
        return kind > 0 and self.can_step(state, 2 * self.mover(state) + kind - 1, cell)

    def legal_moves(self, state: State) -> list[int]:
        return [move for move in range(self.actions) if self.is_legal(state, move)]

    def play(self, state: State, move: int) -> None:
        seat, (kind, cell) = self.mover(state), divmod(move, CELLS)
        if self.is_placing(state):
            worker = 2 * seat + int(state[WORKERS + 2 * seat] != NOWHERE)
            state[WORKERS + worker] = cell
            state[MOVER] = (worker + 1) // 2 % 2
        elif kind > 0:  # the cell just left is free, so a build always follows
            state[WORKERS + 2 * seat + kind - 1] = state[BUILDER] = cell
            state[WON] = seat + 1 if state[cell] == TOP else 0
        else:
            state[cell] += 1
            state[BUILDER], state[MOVER] = NOWHERE, 1 - seat
            for step in range(CELLS, self.actions):
                if self.is_legal(state, step):
                    return
            state[WON] = seat + 1  # a player who cannot step loses

    def is_over(self, state: State) -> bool:
        return bool(state[WON])

    def results(self, state: State) -> tuple[int, int]:
        return (1, -1) if state[WON] == 1 else (-1, 1)

    def observe(self, state: State) -> np.ndarray:
        # 0 to 4: each height. 5 to 8: the workers, mine first, brighter as they climb.
        # 9 to 12: where each can step, brighter if up. 13: the builder. 14: whether I build.
        planes = np.zeros((15, CELLS), np.float32)
        for cell in range(CELLS):
            planes[state[cell], cell] = 1
            for ahead in range(4):
                worker = (2 * self.mover(state) + ahead) % 4
                if state[WORKERS + worker] == cell:
                    planes[5 + ahead, cell] = (2 + state[cell]) / 2
                elif self.can_step(state, worker, cell):
                    planes[9 + ahead, cell] = (1 + state[cell]) / 2
            planes[13, cell] = state[BUILDER] == cell
            planes[14, cell] = state[BUILDER] != NOWHERE
        return planes.reshape(15, SIDE, SIDE)

    def move_name(self, state: State, move: int) -> str:
        kind, cell = divmod(move, CELLS)
        if kind == 0:
            return self.layout.cell_name(cell)
        here = state[WORKERS + 2 * self.mover(state) + kind - 1]
        return f"{self.layout.cell_name(here)}-{self.layout.cell_name(cell)}"

    def symbols(self, state: State) -> list[str]:
        workers = dict(zip(state[WORKERS:MOVER].tolist(), "XXOO", strict=True))
        heights = (".", "1", "2", "3", "#")
        return [
            workers[cell] + heights[height].strip(".") if cell in workers else heights[height]
            for cell, height in enumerate(state[:CELLS])
        ]

    def picture(self, state: State, seat: int) -> Picture:
        if self.is_placing(state):
            prompt = "Place a worker on a free square."
        elif state[BUILDER] != NOWHERE:
            prompt = "Build beside the worker who just stepped."
        else:
            prompt = "Step a worker, at most one level up. Level 3 wins."
        picture = Picture("Santorini", prompt=prompt)
        island = picture.board(self.layout, "#3f8f5a")
        for x, y, height in zip(COLUMN, ROW, state[:CELLS], strict=True):
            for colour, size in STOREYS[:height]:
                island.box(x, y, colour, width=size, height=size)
            if height == DOME:
                island.disc(x, y, "blue", size=0.46)
            elif height:
                island.disc(x - 0.33, y - 0.33, "#2b3a5cff", str(height), size=0.27)
        for worker, cell in enumerate(state[WORKERS:MOVER]):
            if cell != NOWHERE:
                island.disc(
                    COLUMN[cell], ROW[cell], picture.seats[worker // 2], "♟\ufe0e", size=0.5
                )
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        name, height = self.move_name(state, move), state[move % CELLS]
        if self.is_placing(state):
            return f"placed a worker on {name}"
        if move >= CELLS:
            return f"stepped from {name.replace('-', ' to ')}"
        return f"built {'a dome' if height == TOP else f'level {height + 1}'} on {name}"
