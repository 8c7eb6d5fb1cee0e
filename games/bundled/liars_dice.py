import numpy as np

from games import CHANCE, Game, Picture, State
from games.picture import Panel

SIDES = 6
WILD = SIDES - 1
NONE = -1
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# The state is how many dice of each seat show each face, then these, and who made each bid.
ROLLED, SEAT, LAST, CALLED, BIDDERS = range(2 * SIDES, 2 * SIDES + 5)


class LiarsDice(Game):
    """Bid on the dice under both cups, or call the last bid a lie. Sixes are wild."""

    hidden_information = True

    def __init__(self, dice: int = 1) -> None:
        if not 1 <= dice <= 5:
            raise ValueError(f"dice must be from 1 to 5, not {dice}.")
        self.dice = dice  # of each seat
        self.liar = 2 * dice * SIDES  # the moves below it are bids: SIDES * (count - 1) + face
        self.actions = self.liar + 1

    def start(self) -> State:
        state = np.zeros(BIDDERS + self.liar, np.int64)
        state[LAST] = NONE
        state[BIDDERS:] = NONE
        return state

    def mover(self, state: State) -> int:
        return CHANCE if state[ROLLED] < 2 * self.dice else int(state[SEAT])

    def chances(self, state: State) -> np.ndarray:
        return np.full(SIDES, 1 / SIDES)

    def legal_moves(self, state: State) -> np.ndarray:
        return np.arange(state[LAST] + 1, self.liar if state[LAST] == NONE else self.actions)

    def play(self, state: State, move: int) -> None:
        if self.mover(state) == CHANCE:
            state[SIDES * (state[ROLLED] // self.dice) + move] += 1
            state[ROLLED] += 1
        elif move == self.liar:
            state[CALLED] = 1
        else:
            state[LAST] = move
            state[BIDDERS + move] = state[SEAT]
            state[SEAT] = 1 - state[SEAT]

    def is_over(self, state: State) -> bool:
        return bool(state[CALLED])

    def matching(self, state: State, seat: int, face: int) -> int:
        return int(state[SIDES * seat + face] + (face != WILD) * state[SIDES * seat + WILD])

    def results(self, state: State) -> tuple[int, int]:
        count, face = state[LAST] // SIDES + 1, state[LAST] % SIDES
        is_true = self.matching(state, 0, face) + self.matching(state, 1, face) >= count
        loser = state[SEAT] if is_true else 1 - state[SEAT]
        return (-1, 1) if loser == 0 else (1, -1)

    def observe(self, state: State) -> np.ndarray:
        """The mover's dice, and then its own bids, the other's, and the last one."""
        seat = state[SEAT]
        view = np.zeros(SIDES + 3 * self.liar, np.float32)
        view[:SIDES] = state[SIDES * seat : SIDES * (seat + 1)] / self.dice
        for bid in range(state[LAST] + 1):
            if state[BIDDERS + bid] != NONE:
                view[SIDES + self.liar * (state[BIDDERS + bid] != seat) + bid] = 1
        if state[LAST] != NONE:
            view[SIDES + 2 * self.liar + state[LAST]] = 1
        return view

    def move_name(self, state: State, move: int) -> str:
        if self.mover(state) == CHANCE:
            return str(move + 1)
        return "liar" if move == self.liar else self.bid_name(move)

    def bid_name(self, bid: int) -> str:
        return f"{bid // SIDES + 1}x{bid % SIDES + 1}"

    def cup(self, state: State, seat: int) -> list[str]:
        return [str(face + 1) for face in range(SIDES) for _ in range(state[SIDES * seat + face])]

    def draw(self, state: State) -> str:
        return self.table(state, [0, 1])

    def draw_for(self, state: State, seat: int) -> str:
        return self.table(state, [seat])

    def table(self, state: State, shown: list[int]) -> str:
        cups = [f"player {seat + 1}: {' '.join(self.cup(state, seat))}" for seat in shown]
        bids = [self.bid_name(bid) for bid in range(self.liar) if state[BIDDERS + bid] != NONE]
        return "\n".join([*cups, f"bids: {' '.join(bids) or '-'}"])

    def picture(self, state: State, seat: int) -> Picture:
        prompt = "Bid on both cups together" if state[LAST] == NONE else "Bid higher, or call a lie"
        picture = Picture("Liar's dice", prompt=f"{prompt}. Sixes are wild.")
        rows, is_over = 2 * self.dice, self.is_over(state)
        table = picture.panel(9, rows + 4.8, "#17714f")
        for player, y in ((1 - seat, 0.3), (seat, rows + 2.1)):
            table.label(0.2, y, f"Player {player + 1}", size=0.28)
            for place, pips in enumerate(map(int, self.cup(state, player))):
                x = 4 + 1.25 * (place - (self.dice - 1) / 2)
                if is_over and pips - 1 in (WILD, state[LAST] % SIDES):  # it counts for the bid
                    table.box(x, y, "orange", width=1.24, height=1.24)
                if player == seat or is_over:
                    _draw_die(table, x, y, pips, size=1.05)
                else:
                    table.box(x, y, "slate", "?", width=1.05, height=1.05)
        for bid in range(self.liar):
            count, face = divmod(bid, SIDES)
            x, y, bidder = 0.25 + 1.5 * face, count + 1.7, state[BIDDERS + bid]
            is_passed = bidder == NONE and (bid < state[LAST] or is_over)
            unmade = "#00000028" if is_passed else "#0c4530"
            colour = unmade if bidder == NONE else picture.seats[bidder]
            picture.click(bid, table.box(x, y, colour, width=1.4))
            if not is_passed:
                ink = "white" if bidder == NONE else "black"
                table.label(x - 0.33, y, f"{count + 1}\N{MULTIPLICATION SIGN}", ink, size=0.33)
                _draw_die(table, x + 0.33, y, face + 1, size=0.56)
        if state[LAST] != NONE and self.mover(state) == seat and not is_over:
            picture.click(self.liar, table.box(4, rows + 3.6, "wood", "Liar!", width=3))
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if self.mover(state) == CHANCE:
            return ""
        if move != self.liar:
            return f"bid {_in_words(move // SIDES + 1, move % SIDES)}"
        face = state[LAST] % SIDES  # the call ends the game, and lifts the cups
        found = self.matching(state, 0, face) + self.matching(state, 1, face)
        return f"called liar, and found {_in_words(found, face)}"


def _in_words(count: int, face: int) -> str:
    plural = "" if count == 1 else "es" if face == WILD else "s"
    return f"{NUMBERS[count]} {NUMBERS[face + 1]}{plural}"


def _draw_die(table: Panel, x: float, y: float, pips: int, size: float) -> None:
    table.box(x, y, "white", width=size, height=size)
    spots = [(0, 0)] * (pips % 2)
    for right, down in ((1, -1), (1, 1), (1, 0))[: pips // 2]:
        spots += [(right, down), (-right, -down)]
    for right, down in spots:
        table.disc(x + 0.26 * size * right, y + 0.26 * size * down, "black", size=0.2 * size)
