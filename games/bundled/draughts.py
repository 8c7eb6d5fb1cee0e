import numpy as np

from games import Game, Layout, Picture, State

SIDE, CELLS, MAN, KING = 8, 64, 1, 2
QUIET_LIMIT = 80  # moves of kings in a row, without a capture, that draw the game
NOWHERE = -1
# The state is the board as the mover sees it, moving upwards, with the mover's pieces positive.
# Then come the mover, the piece that must jump on, the count of quiet moves, and a key for each
# position since the last move that was not quiet.
MOVER, JUMPER, QUIET, KEYS = range(CELLS, CELLS + 4)

DARK = [cell for cell in range(CELLS) if sum(divmod(cell, SIDE)) % 2]
PAIRS = [  # the steps, and then the jumps
    (origin, target)
    for reach in (1, 2)
    for origin in DARK
    for target in DARK
    if abs(origin // SIDE - target // SIDE) == abs(origin % SIDE - target % SIDE) == reach
]
ORIGIN, TARGET = np.array(PAIRS).T.copy()
STEPS = int((abs(ORIGIN // SIDE - TARGET // SIDE) == 1).sum())
JUMPED = (ORIGIN + TARGET) // 2


class Draughts(Game):
    """English draughts: jump when you can, and leave the other side without a move."""

    actions = len(PAIRS)
    layout = Layout(SIDE, SIDE, pairs=PAIRS, facing=True)

    def start(self) -> State:
        state = np.zeros(KEYS + QUIET_LIMIT + 1, np.int64)
        state[DARK[:12]], state[DARK[-12:]] = -MAN, MAN
        state[JUMPER] = NOWHERE
        return state

    def mover(self, state: State) -> int:
        return int(state[MOVER])

    def is_open(self, state: State, move: int, side: int) -> bool:
        """Whether the mover (side 1) or the other (-1) has this move, were jumps optional."""
        piece = side * state[ORIGIN[move]]
        is_forward = side * (ORIGIN[move] - TARGET[move]) > 0
        if piece < (MAN if is_forward else KING) or state[TARGET[move]] != 0:
            return False
        return bool(move < STEPS or side * state[JUMPED[move]] < 0)

    def jumps(self, state: State) -> list[int]:
        return [
            move
            for move in range(STEPS, self.actions)
            if self.is_open(state, move, 1) and state[JUMPER] in (NOWHERE, ORIGIN[move])
        ]

    def legal_moves(self, state: State) -> list[int]:
        jumps = self.jumps(state)
        if len(jumps):
            return jumps
        return [move for move in range(STEPS) if self.is_open(state, move, 1)]

    def play(self, state: State, move: int) -> None:
        piece, target = state[ORIGIN[move]], TARGET[move]
        is_crowned = piece == MAN and target < SIDE
        state[ORIGIN[move]] = 0
        state[target] = KING if is_crowned else piece
        if move < STEPS and piece == KING:
            state[QUIET] += 1
        else:
            state[QUIET:] = 0
        if move >= STEPS:
            state[JUMPED[move]] = 0
            state[JUMPER] = target
            if not is_crowned and len(self.jumps(state)):
                return
        state[:CELLS] = -state[:CELLS][::-1]
        state[MOVER], state[JUMPER] = 1 - state[MOVER], NOWHERE
        state[KEYS + state[QUIET]] = self.key(state)

    def key(self, state: State) -> int:
        """The kings in base 3. Nothing else changes between quiet moves."""
        key = 0
        for cell in range(CELLS):
            if (cell // SIDE + cell) % 2:
                key = 3 * key + int(state[cell] == KING) - int(state[cell] == -KING)
        return key

    def repetitions(self, state: State) -> int:
        """How often this position has come up before, with the same mover."""
        now, count = KEYS + state[QUIET], 0
        for earlier in range(now - 2, KEYS - 1, -2):
            count += int(state[earlier] == state[now])
        return count

    def can_move(self, state: State) -> bool:
        move = 0
        while move < self.actions and not self.is_open(state, move, 1):
            move += 1
        return move < self.actions

    def is_over(self, state: State) -> bool:
        is_drawn = state[QUIET] == QUIET_LIMIT or self.repetitions(state) == 2
        return bool(is_drawn or not self.can_move(state))

    def results(self, state: State) -> tuple[int, int]:
        if self.can_move(state):
            return 0, 0
        return (1, -1) if state[MOVER] else (-1, 1)

    def score(self, state: State) -> tuple[int, int]:
        """The pieces that each side has taken."""
        mine, theirs = int((state[:CELLS] > 0).sum()), int((state[:CELLS] < 0).sum())
        return (12 - mine, 12 - theirs) if state[MOVER] else (12 - theirs, 12 - mine)

    def observe(self, state: State) -> np.ndarray:
        # 0 to 3: my men and kings, and theirs. 4: the empty dark cells, and 5: how far up each
        # cell is. 6: my pieces that may move. 7: the pieces that could be jumped. Then, all over,
        # 8: my lead, 9: the opposition, 10: the quiet moves, 11: whether this is a repetition.
        planes = np.zeros((12, CELLS), np.float32)
        lead = opposition = 0
        for cell in range(CELLS):
            piece, row = state[cell], cell // SIDE
            planes[4, cell] = piece == 0 and (row + cell) % 2
            planes[5, cell] = (SIDE - row) / SIDE
            if piece:
                planes[piece - 1 if piece > 0 else 1 - piece, cell] = 1
                lead += piece + np.sign(piece)  # a king is worth a man and a half
                opposition ^= row % 2  # an odd count on my own rows gives me the last move
        for move in self.legal_moves(state):
            planes[6, ORIGIN[move]] = 1
        for move in range(STEPS, self.actions):
            if self.is_open(state, move, 1) or self.is_open(state, move, -1):
                planes[7, JUMPED[move]] = 1
        planes[8], planes[9] = lead / 8, opposition
        planes[10], planes[11] = state[QUIET] / QUIET_LIMIT, self.repetitions(state)
        return planes.reshape(12, SIDE, SIDE)

    def move_name(self, state: State, move: int) -> str:
        name = self.layout.move_name(move, self.mover(state))
        return name if move < STEPS else name.replace("-", "x")

    def symbols(self, state: State) -> list[str]:
        board = -state[:CELLS][::-1] if state[MOVER] else state[:CELLS]
        return [".xXOo"[piece] for piece in board]

    def picture(self, state: State, seat: int) -> Picture:
        prompt = "You must jump." if len(self.jumps(state)) else "Pick a piece, then its square."
        if state[JUMPER] != NOWHERE:
            prompt = "Jump on with the same piece."
        picture = Picture("Draughts", prompt=prompt, seats=("red", "white"))
        board = picture.board(self.layout, "wood", "chequered", turned=seat == 1)
        for cell, symbol in enumerate(self.symbols(state)):
            if symbol != ".":
                row, column = divmod(cell, SIDE)
                board.disc(column, row, picture.seats["xo".index(symbol.lower())])
                colour, crown = ("yellow", "♛") if symbol.isupper() else ("#0000001a", "")
                board.disc(column, row, colour, crown, size=0.58)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        is_crowned = state[ORIGIN[move]] == MAN and TARGET[move] < SIDE
        path = self.layout.move_name(move, self.mover(state)).replace("-", " to ")
        story = f"{'moved' if move < STEPS else 'jumped'} from {path}"
        return f"{story} and got a king" if is_crowned else story
