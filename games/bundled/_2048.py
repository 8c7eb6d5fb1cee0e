import numpy as np

from games import CHANCE, Game, Layout, Picture, State, Symmetry

POINTS, TO_ADD = 16, 17  # the state is 16 cells (0 empty, n for the tile 2 ** n), then these
NAMES = ("up", "right", "down", "left")
GRID = np.arange(16).reshape(4, 4)
# (move, line, place) the cells of each line, from the wall that the tiles slide towards
LINES = np.array([GRID.T, GRID[:, ::-1], GRID.T[:, ::-1], GRID])
TILE_COLOURS = (
    *("#ffffff38", "#f6efe4", "#f3e2c0", "#f7bd7c", "#f59c5b", "#ee7b55", "#e2553b"),
    *("#f0d56e", "#e9c440", "#9ccb62", "#45b08a", "#3d8fd9", "#6a55c7"),
)


def with_slides(cells: np.ndarray) -> Symmetry:
    """A turn or flip of the board, which turns each slide along with its wall."""
    walls = [sorted(lines[:, 0]) for lines in LINES]
    return Symmetry(cells, np.array([walls.index(sorted(cells[wall])) for wall in walls]))


class TwentyFortyEight(Game):
    """Slide and merge tiles for points, alone, until no slide is left."""

    players = 1
    actions = 4
    scored = True
    result_range = (0, 2**22)  # more than a board of the 16 largest tiles has paid
    max_moves = 2**18  # a slide and its new tile add 2 or more, and tiles sum to less than this
    layout = Layout(4, 4, cells=[])  # no slide belongs to a cell
    symmetries = [with_slides(symmetry.cells) for symmetry in layout.turns_and_flips()]
    # Games are long, so few are played: look less far ahead, and spoil none by a random move.
    defaults = {
        "search": {"sims": 12, "discount": 0.993, "gumbel_scale": 0.3},
        "network": {"depth": 1},
        "selfplay": {"random_moves": 0.0},
        "gate": {"sims": 4},
    }

    def start(self) -> State:
        state = np.zeros(18, np.int64)
        state[TO_ADD] = 2
        return state

    def mover(self, state: State) -> int:
        return CHANCE if state[TO_ADD] else 0

    def chances(self, state: State) -> np.ndarray:
        chances, empty = np.zeros(32), 0  # a 2, then a 4, for each cell
        for cell in range(16):
            empty += int(state[cell] == 0)
        for cell in range(16):
            if state[cell] == 0:
                chances[2 * cell], chances[2 * cell + 1] = 0.9 / empty, 0.1 / empty
        return chances

    def can_slide(self, state: State, move: int) -> bool:
        for line in range(4):
            for place in range(3):
                ahead, tile = state[LINES[move, line, place]], state[LINES[move, line, place + 1]]
                if tile and (ahead == 0 or ahead == tile):
                    return True
        return False

    def legal_moves(self, state: State) -> list[int]:
        return [move for move in range(4) if self.can_slide(state, move)]

    def play(self, state: State, move: int) -> None:
        if state[TO_ADD]:
            state[move // 2] = 1 + move % 2
            state[TO_ADD] -= 1
            return
        for cells in LINES[move]:
            free = waiting = 0  # the next free place, and the last tile if it may still merge
            for cell in cells:
                tile, state[cell] = state[cell], 0
                if tile and tile == waiting:
                    state[cells[free - 1]], waiting = tile + 1, 0
                    state[POINTS] += 2 << tile
                elif tile:
                    state[cells[free]], waiting, free = tile, tile, free + 1
        state[TO_ADD] = 1

    def is_over(self, state: State) -> bool:
        stuck = not state[TO_ADD]
        for move in range(4):
            stuck = stuck and not self.can_slide(state, move)
        return stuck

    def results(self, state: State) -> tuple[int]:
        return (int(state[POINTS]),)

    def observe(self, state: State) -> np.ndarray:
        # 0 to 12: empty, then each tile, with 4096 and up together. 13: the tile's size.
        # 14: whether it touches an equal. 15: how much smaller it is than the largest.
        planes, largest = np.zeros((16, 16), np.float32), 0
        for cell in range(16):
            largest = max(largest, state[cell])
        for cell in range(16):
            planes[min(state[cell], 12), cell] = 1
            planes[13, cell] = state[cell] / 8
            planes[15, cell] = 2.0 ** (state[cell] - largest) if state[cell] else 0
        for move in range(2):
            for cells in LINES[move]:
                for place in range(3):
                    if state[cells[place]] and state[cells[place]] == state[cells[place + 1]]:
                        planes[14, cells[place]] = planes[14, cells[place + 1]] = 1
        return planes.reshape(16, 4, 4)

    def move_name(self, state: State, move: int) -> str:
        if state[TO_ADD]:
            return f"{self.layout.cell_name(move // 2)}={2 << move % 2}"
        return NAMES[move]

    def symbols(self, state: State) -> list[str]:
        return [str(1 << tile) if tile else "." for tile in state[:16]]

    def draw(self, state: State) -> str:
        return f"{super().draw(state)}\npoints: {state[POINTS]}"

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("2048", prompt="Swipe, or press an arrow. Equal tiles merge.")
        board = picture.panel(4, 4.75, "#a89a8c")
        for cell, tile in enumerate(state[:16]):
            colour = TILE_COLOURS[min(tile, len(TILE_COLOURS) - 1)]
            board.box(cell % 4, cell // 4, colour, str(1 << tile) if tile else "")
        for x, move in enumerate((3, 0, 2, 1)):
            colour = "#5c5048" if self.can_slide(state, move) else "#5c504840"
            picture.click(move, board.box(x, 3.92, colour, "↑→↓←"[move], height=0.6))
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        return "" if state[TO_ADD] else f"slid {NAMES[move]}"
