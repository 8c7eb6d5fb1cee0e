import numpy as np

from games import CHANCE, Game, Layout, Panel, Picture, State
from games.picture import Shape

COLOURS = ("blue", "yellow", "red", "black", "white")
LETTERS = "BYRKW"
PAINTS = ("#2f7fe0", "#f5b91e", "#e0434b", "#23262e", "#ffffff")
PENALTY = (0, 1, 2, 4, 6, 8, 11, 14)  # in all, by the tiles on the floor
TO_FLOOR = 5  # a move's target is a pattern line from 0 to 4, or this

# The state: four numbers; tiles by colour in the bag, in the lid and in each source (the
# factories, then the centre); and a board for each seat.
SEAT, MARKER, TO_DRAW, OVER, BAG, LID, SOURCES = 0, 1, 2, 3, 4, 9, 14
UNTAKEN = -1  # the first-player marker lies in the centre; otherwise MARKER is its holder
# A board: the wall by row and column, each line's colour and tiles, the floor and the points.
# Colour c belongs in column (row + c) % 5.
COLOUR, FILLED, FLOOR, POINTS, BOARD = 25, 30, 35, 36, 37


class Azul(Game):
    """Draft tiles from factories to pattern lines, and score them on a wall."""

    def __init__(self, players: int = 2) -> None:
        if not 2 <= players <= 4:
            raise ValueError(f"players must be from 2 to 4, not {players}.")
        self.players, self.factories = players, 2 * players + 1
        self.piles = 5 * (self.factories + 1)  # a pile is one colour in one source
        self.boards = SOURCES + self.piles
        self.actions = 6 * self.piles  # 6 * pile + target
        self.result_range = (-1 / (players - 1), 1)
        self.max_moves = 40 * 8 * self.factories  # 40 rounds: the rules themselves set no limit
        self.layout = Layout(self.factories + 1, 5, cells=[m // 6 for m in range(self.actions)])

    def start(self) -> State:
        state = np.zeros(self.boards + self.players * BOARD, np.int64)
        state[MARKER], state[TO_DRAW], state[BAG:LID] = UNTAKEN, 4 * self.factories, 20
        return state

    def board(self, state: State, seat: int) -> State:
        return state[self.boards + seat * BOARD : self.boards + (seat + 1) * BOARD]

    def mover(self, state: State) -> int:
        return CHANCE if state[TO_DRAW] else int(state[SEAT])

    def chances(self, state: State) -> list[float]:
        tiles = total(state, BAG, LID)
        return [state[BAG + colour] / tiles for colour in range(5)]

    def legal_moves(self, state: State) -> list[int]:
        board = self.board(state, state[SEAT])
        return [
            move
            for move in range(self.actions)
            if state[SOURCES + move // 6] and room(board, move % 6, move // 6 % 5) >= 0
        ]

    def play(self, state: State, move: int) -> None:
        if state[TO_DRAW]:
            factory = self.factories - 1 - (state[TO_DRAW] - 1) // 4
            state[BAG + move] -= 1
            state[SOURCES + 5 * factory + move] += 1
            state[TO_DRAW] -= 1
        else:
            self.take(state, move // 6, move % 6)
            if total(state, SOURCES, self.boards):
                state[SEAT] = (state[SEAT] + 1) % self.players
            else:
                self.end_round(state)
        if state[TO_DRAW] and total(state, BAG, LID) == 0:
            for colour in range(5):
                state[BAG + colour], state[LID + colour] = state[LID + colour], 0
            if total(state, BAG, LID) == 0:  # the round starts with the tiles that there are
                state[TO_DRAW] = 0

    def take(self, state: State, pile: int, target: int) -> None:
        board, (source, colour) = self.board(state, state[SEAT]), divmod(pile, 5)
        tiles, state[SOURCES + pile] = state[SOURCES + pile], 0
        placed = min(tiles, room(board, target, colour))
        if placed:
            board[COLOUR + target] = colour
            board[FILLED + target] += placed
        state[LID + colour] += tiles - placed  # where the floor's tiles end up
        if source < self.factories:
            for other in range(5):
                state[self.boards - 5 + other] += state[SOURCES + 5 * source + other]
                state[SOURCES + 5 * source + other] = 0
        elif state[MARKER] == UNTAKEN:
            state[MARKER], tiles = state[SEAT], tiles + 1
        board[FLOOR] = min(7, board[FLOOR] + tiles - placed)

    def end_round(self, state: State) -> None:
        for seat in range(self.players):
            board = self.board(state, seat)
            for line in range(5):
                if board[FILLED + line] > line:
                    state[LID + board[COLOUR + line]] += line
            tile_wall(board)
            state[OVER] |= int(full_rows(board) > 0)
        if state[OVER] or total(state, BAG, SOURCES) == 0:
            state[OVER] = 1
            for seat in range(self.players):
                self.board(state, seat)[POINTS] += bonus(self.board(state, seat))
        else:
            starter = (state[SEAT] + 1) % self.players  # if nobody took from the centre
            state[SEAT] = starter if state[MARKER] == UNTAKEN else state[MARKER]
            state[MARKER], state[TO_DRAW] = UNTAKEN, 4 * self.factories

    def is_over(self, state: State) -> bool:
        return bool(state[OVER])

    def score(self, state: State) -> list[int]:
        return [self.board(state, seat)[POINTS] for seat in range(self.players)]

    def rank(self, state: State, seat: int) -> int:
        """Points, with ties broken by complete rows."""
        return int(10 * self.board(state, seat)[POINTS] + full_rows(self.board(state, seat)))

    def results(self, state: State) -> list[float]:
        best = winners = 0
        for seat in range(self.players):
            best = max(best, self.rank(state, seat))
        for seat in range(self.players):
            winners += int(self.rank(state, seat) == best)
        # Winners share what the others lose, which is nothing if all are level.
        gain = (self.players - winners) / (winners * (self.players - 1))
        loss = self.result_range[0]
        return [gain if self.rank(state, seat) == best else loss for seat in range(self.players)]

    def observe(self, state: State) -> np.ndarray:
        # Cells are piles: a source by a colour. 0: its tiles. 1 to 6: what each target would
        # gain or lose at once. 7 to 11: how full it would leave each line. 12: the supply.
        # Then three planes a seat, from the mover on, in which rows are lines.
        planes = np.zeros((13 + 3 * self.players, self.piles), np.float32)
        board = self.board(state, state[SEAT])
        for pile in range(self.piles):
            tiles, colour = state[SOURCES + pile], pile % 5
            marker = int(pile >= self.piles - 5 and state[MARKER] == UNTAKEN)
            planes[0, pile] = tiles / 4
            for target in range(6 if tiles else 0):
                free = room(board, target, colour)
                if free >= 0:
                    floor = min(7, board[FLOOR] + marker + max(0, tiles - free))
                    gain = worth(board, target, colour) if 0 < free <= tiles else 0
                    planes[1 + target, pile] = (gain + PENALTY[board[FLOOR]] - PENALTY[floor]) / 4
                if free > 0:
                    planes[7 + target, pile] = 1 - max(0, free - tiles) / (target + 1)
        for colour in range(5):
            planes[12, colour] = state[BAG + colour] / 20
            planes[12, 5 + colour] = state[LID + colour] / 20
            planes[12, self.piles - 5 + colour] = 1  # marks the centre
        for ahead in range(self.players):
            self.show_board(state, ahead, planes[13 + 3 * ahead : 16 + 3 * ahead])
        return planes.reshape(len(planes), self.factories + 1, 5)

    def show_board(self, state: State, ahead: int, planes: np.ndarray) -> None:
        """The wall and four counts; the lines; the mover's lead, were the game to end now."""
        seat = (state[SEAT] + ahead) % self.players
        board = self.board(state, seat)
        for line in range(5):
            for colour in range(5):
                planes[0, 5 * line + colour] = board[spot(line, colour)]
            planes[1, 5 * line + board[COLOUR + line]] = board[FILLED + line] / (line + 1)
        planes[0, 25], planes[0, 26] = board[POINTS] / 50, board[FLOOR] / 4
        planes[0, 27], planes[0, 28] = state[MARKER] == seat, total(board, 0, 25) / 10
        lead = forecast(self.board(state, state[SEAT])) - forecast(board)
        left = total(state, SOURCES, self.boards) / (4 * self.factories)
        for pile in range(self.piles):  # the mover has no lead on itself, and sees what is left
            planes[2, pile] = lead / 10 if ahead else left

    def move_name(self, state: State, move: int) -> str:
        if state[TO_DRAW]:
            return COLOURS[move]
        (source, colour), target = divmod(move // 6, 5), move % 6
        origin = source + 1 if source < self.factories else "centre"
        return f"{origin}-{COLOURS[colour]}-{'floor' if target == TO_FLOOR else target + 1}"

    def symbols(self, state: State) -> list[str]:
        piles = enumerate(state[SOURCES : self.boards])
        return [f"{tiles}{LETTERS[pile % 5]}" if tiles else "." for pile, tiles in piles]

    def draw(self, state: State) -> str:
        sources = state[SOURCES : self.boards].reshape(-1, 5)
        *factories, centre = ("".join(np.repeat(list(LETTERS), tiles)) or "-" for tiles in sources)
        lines = ["  ".join(f"{number}: {tiles}" for number, tiles in enumerate(factories, 1))]
        lines.append(f"centre: {centre}" + " and the marker" * int(state[MARKER] == UNTAKEN))
        for seat in range(self.players):
            board = self.board(state, seat)
            lines.append(f"player {seat + 1}: {board[POINTS]} points, {board[FLOOR]} on the floor")
            for row in range(5):
                tiles = (LETTERS[board[COLOUR + row]] * board[FILLED + row]).rjust(row + 1, ".")
                wall = [LETTERS[column - row] for column in range(5)]
                wall = [w if board[5 * row + c] else w.lower() for c, w in enumerate(wall)]
                lines.append(f" {row + 1} {tiles:>5} | {' '.join(wall)}")
        return "\n".join(lines)

    def picture(self, state: State, seat: int) -> Picture:
        prompt = "Take all of one colour, and put it on a line of your board."
        picture = Picture("Azul", prompt=prompt, seats=("orange", "green", "purple", "grey"))
        piles = draw_table(picture, state[SOURCES : self.boards], state[MARKER] == UNTAKEN)
        for ahead in range(self.players):
            player = (seat + ahead) % self.players
            mat = picture.panel(12, 6.3, "#efe3c8", f"Player {player + 1}")
            targets = draw_mat(mat, self.board(state, player), state[MARKER] == player)
            mat.disc(10.75, 0.5, picture.seats[player], str(self.score(state)[player]), size=1.4)
            if player == state[SEAT]:
                for pile, tile in piles:
                    for target, place in enumerate(targets):
                        picture.click(6 * pile + target, tile, place)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if state[TO_DRAW]:
            return ""
        (source, colour), target = divmod(move // 6, 5), move % 6
        origin = f"factory {source + 1}" if source < self.factories else "the centre"
        goal = "the floor" if target == TO_FLOOR else f"line {target + 1}"
        story = f"took {state[SOURCES + move // 6]} {COLOURS[colour]} from {origin} to {goal}"
        after = state.copy()
        self.play(after, move)
        if not (after[TO_DRAW] or after[OVER]):
            return story
        gains = " and ".join(
            f"{gain:+}" for gain in np.subtract(self.score(after), self.score(state))
        )
        return f"{story}. The round scored {gains}{', with the bonuses' if after[OVER] else ''}"


def total(values: State, start: int, stop: int, step: int = 1) -> int:
    count = 0
    for index in range(start, stop, step):
        count += values[index]
    return count


def spot(row: int, colour: int) -> int:
    return 5 * row + (row + colour) % 5


def room(board: State, target: int, colour: int) -> int:
    """How many tiles of a colour a line can take: 0 for the floor, and -1 if none may go there."""
    if target == TO_FLOOR:
        return 0
    filled = int(board[FILLED + target])
    taken = board[spot(target, colour)] or (filled and board[COLOUR + target] != colour)
    return -1 if taken or filled > target else target + 1 - filled


def worth(board: State, row: int, colour: int) -> int:
    """The points for a new tile on the wall: the runs that it joins, across and down."""
    column, across, down = (row + colour) % 5, 1, 1
    for step in (1, -1):
        at = column + step
        while 0 <= at < 5 and board[5 * row + at]:
            at, across = at + step, across + 1
        at = row + step
        while 0 <= at < 5 and board[5 * at + column]:
            at, down = at + step, down + 1
    return across + down if across > 1 and down > 1 else max(across, down)


def tile_wall(board: State) -> None:
    """Score the full lines from the top down, then the floor."""
    for line in range(5):
        if board[FILLED + line] > line:
            board[POINTS] += worth(board, line, board[COLOUR + line])
            board[spot(line, board[COLOUR + line])] = 1
            board[COLOUR + line] = board[FILLED + line] = 0
    board[POINTS], board[FLOOR] = max(0, board[POINTS] - PENALTY[board[FLOOR]]), 0


def full_rows(board: State) -> int:
    rows = 0
    for row in range(5):
        rows += int(total(board, 5 * row, 5 * row + 5) == 5)
    return rows


def bonus(board: State) -> int:
    """The final points: 2 for each complete row, 7 for a column and 10 for a colour."""
    points = 2 * full_rows(board)
    for index in range(5):
        of_colour = 0
        for row in range(5):
            of_colour += board[spot(row, index)]
        points += 7 * int(total(board, index, 25, 5) == 5) + 10 * int(of_colour == 5)
    return points


def forecast(board: State) -> int:
    """A board's points, were the game to end now."""
    board = board.copy()
    tile_wall(board)
    return int(board[POINTS] + bonus(board))


# The rules end here. What follows only draws the picture.


def draw_table(picture: Picture, sources: State, has_marker: bool) -> list[tuple[int, Shape]]:
    """The factories, five to a row, above the centre. Returns each tile with its pile."""
    *factories, centre = sources.reshape(-1, 5)
    rows = (len(factories) + 4) // 5
    table, tiles = picture.panel(12, 2.45 * rows + 1.35), []
    for number, counts in enumerate(factories):
        row, column = divmod(number, 5)
        x = 5.5 + 2.4 * (column - (min(5, len(factories) - 5 * row) - 1) / 2)
        y = 0.7 + 2.45 * row
        table.disc(x, y, "#efe3c8" if counts.any() else "#efe3c830", size=2.3)
        table.label(x - 1, y - 1.05, str(number + 1), size=0.32)
        for place, colour in enumerate(np.repeat(range(5), counts)):
            at = x - 0.4 + 0.8 * (place % 2), y - 0.4 + 0.8 * (place // 2)
            tile = table.box(*at, PAINTS[colour], width=0.76, height=0.76)
            tiles.append((5 * number + colour, tile))
    y = 2.45 * rows + 0.25
    table.box(5.5, y, "#ffffff1a", width=11.8, height=1.2)
    table.label(0.7, y, "Centre")
    if has_marker:
        table.box(10.5, y, "#bfe8e0", "1st")
    for colour in np.flatnonzero(centre):
        tile = table.box(3.1 + 1.2 * colour, y, PAINTS[colour], str(centre[colour]))
        tiles.append((5 * len(factories) + colour, tile))
    return tiles


def draw_mat(mat: Panel, board: State, has_marker: bool) -> list[Shape]:
    """A seat's lines, wall and floor. Returns the place of each target."""
    tiled = board.copy()  # to show what each full line is going to score
    for row in range(5):
        for place in range(row + 1):
            is_filled = place < board[FILLED + row]
            mat.box(4 - place, row, PAINTS[board[COLOUR + row]] if is_filled else "#5a45201f")
        for colour in range(5):
            x, gain = 5.4 + spot(row, colour) % 5, ""
            if board[FILLED + row] > row and board[COLOUR + row] == colour:
                gain = f"+{worth(tiled, row, colour)}"
                tiled[spot(row, colour)] = 1
            if board[spot(row, colour)]:
                mat.box(x, row, PAINTS[colour])
            else:
                mat.box(x, row, "#5a45201f")
                mat.box(x, row, f"{PAINTS[colour]}70", gain, width=0.6, height=0.6)
        mat.label(4.7, row, "▸", size=0.35)
    for place in range(7):
        cost = str(PENALTY[place] - PENALTY[place + 1])
        if has_marker and place == 0:
            mat.box(place, 5.3, "#bfe8e0", "1st")
        else:
            mat.box(place, 5.3, "grey" if place < board[FLOOR] else "#5a45201f", cost)
    mat.label(7.15, 5.3, "Floor", size=0.34)
    mat.label(9.7, 5.1, "At the end: row +2,", size=0.27)
    mat.label(9.7, 5.5, "column +7, colour +10", size=0.27)
    lines = [mat.box(4 - row / 2, row, width=row + 1, height=1) for row in range(5)]
    return [*lines, mat.box(3, 5.3, width=7, height=1)]
