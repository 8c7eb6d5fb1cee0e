import numpy as np

from games import CHANCE, Game, Picture, State
from games.picture import Panel

NONE = -1
ROW = 7  # cards side by side, in the picture of a hand
DECK = 2  # the row of the prizes, after each seat's hand
PRIZE, SEALED, POINTS = -4, -3, -2  # the state is three rows of cards, and then these


class Goofspiel(Game):
    """Sealed bids for prize cards. The higher bid takes the prize, and a tie discards it."""

    hidden_information = True

    def __init__(self, cards: int = 13) -> None:
        if not 2 <= cards <= 13:
            raise ValueError(f"cards must be from 2 to 13, not {cards}.")
        self.cards = self.actions = cards

    def start(self) -> State:
        state = np.ones(3 * self.cards + 4, np.int64)
        state[PRIZE] = state[SEALED] = NONE
        state[POINTS:] = 0
        return state

    def row(self, state: State, row: int) -> State:
        """1 for each card that is left. A sealed bid stays in the hand until it is shown."""
        return state[row * self.cards : (row + 1) * self.cards]

    def mover(self, state: State) -> int:
        return CHANCE if state[PRIZE] == NONE else int(state[SEALED] != NONE)

    def chances(self, state: State) -> np.ndarray:
        return np.asarray(self.row(state, DECK) / self.row(state, DECK).sum())

    def legal_moves(self, state: State) -> np.ndarray:
        return np.flatnonzero(self.row(state, self.mover(state)))

    def play(self, state: State, move: int) -> None:
        if state[PRIZE] == NONE:
            state[PRIZE] = move
        elif state[SEALED] == NONE:
            state[SEALED] = move
        else:
            self.settle(state, state[SEALED], move, state[PRIZE])
            if self.row(state, DECK).sum() == 1:  # the last round leaves no choice
                last = [int(self.row(state, row).argmax()) for row in range(3)]
                self.settle(state, last[0], last[1], last[DECK])

    def settle(self, state: State, first: int, second: int, prize: int) -> None:
        if first != second:
            state[POINTS + int(second > first)] += prize + 1
        state[first] = state[self.cards + second] = state[DECK * self.cards + prize] = 0
        state[PRIZE] = state[SEALED] = NONE

    def is_over(self, state: State) -> bool:
        return not self.row(state, DECK).any()

    def results(self, state: State) -> tuple[int, int]:
        lead = int(np.sign(state[POINTS] - state[POINTS + 1]))
        return lead, -lead

    def score(self, state: State) -> State:
        return state[POINTS:]

    def observe(self, state: State) -> np.ndarray:
        """Both hands, the prizes left, the one on offer, its size, and the mover's lead."""
        seat, cards = self.mover(state), self.cards
        view = np.zeros(4 * cards + 2, np.float32)
        view[:cards] = self.row(state, seat)
        view[cards : 2 * cards] = self.row(state, 1 - seat)
        view[2 * cards : 3 * cards] = self.row(state, DECK)
        view[3 * cards + state[PRIZE]] = 1
        view[-2] = (state[PRIZE] + 1) / cards
        view[-1] = (state[POINTS + seat] - state[POINTS + 1 - seat]) / cards
        return view

    def move_name(self, state: State, move: int) -> str:
        return str(move + 1)

    def draw(self, state: State) -> str:
        return self.draw_for(state, 0)  # the first seat knows the one secret

    def draw_for(self, state: State, seat: int) -> str:
        rows = [" ".join(map(str, np.flatnonzero(self.row(state, row)) + 1)) for row in range(3)]
        lines = [
            f"player {i + 1}, with a score of {state[POINTS + i]}: {rows[i]}" for i in range(2)
        ]
        lines.append(f"prizes: {rows[DECK]}")
        if state[PRIZE] != NONE:
            lines.append(f"on offer: {state[PRIZE] + 1}")
        if state[SEALED] != NONE and seat == 0:
            lines.append(f"sealed bid: {state[SEALED] + 1}")
        return "\n".join(lines)

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("Goofspiel", prompt="The higher bid takes the prize.")
        table = picture.panel(ROW + 1, 5.7 + 1.3 * (self.cards > ROW), "#17714f")
        left = [np.flatnonzero(self.row(state, row)).tolist() for row in range(3)]
        _draw_small_cards(table, 0, left[1 - seat], self.cards, picture.seats[1 - seat])
        later = [card for card in left[DECK] if card != state[PRIZE]]
        _draw_small_cards(table, 3.35, later, self.cards, "#ffffff30")
        table.label(3.5, 2.75, "Prizes to come" if later else "", size=0.28)
        if state[PRIZE] != NONE:
            table.box(3.5, 1.55, "white", width=1.3, height=1.7)
            table.label(3.5, 1.05, "Prize", "black", size=0.28)
            table.label(3.5, 1.7, str(state[PRIZE] + 1), "black", size=0.8)
        for player, x in ((0, 0.4), (1, 6.6)):
            table.disc(x, 1.4, picture.seats[player], str(state[POINTS + player]), size=1.2)
            table.label(x, 2.25, "points", size=0.28)
        if state[SEALED] != NONE:
            bid = str(state[SEALED] + 1) if seat == 0 else "?"
            table.box(2.05, 1.55, picture.seats[0], bid, height=1.2)
        for card in left[seat]:
            row, column = divmod(card, ROW)
            x, y = (
                3.5 + 1.12 * (column - (min(self.cards - ROW * row, ROW) - 1) / 2),
                4.5 + 1.3 * row,
            )
            if seat == 1 or card != state[SEALED]:
                shape = table.box(x, y, picture.seats[seat], str(card + 1), width=1, height=1.2)
                if seat == self.mover(state):
                    picture.click(card, shape)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if state[PRIZE] == NONE:
            return ""
        if state[SEALED] == NONE:
            return f"sealed a bid of {move + 1}" if seat == 0 else "sealed a bid"
        told = _round_in_words(move, state[SEALED], state[PRIZE])
        if self.row(state, DECK).sum() > 2:
            return told
        after = state.copy()
        self.settle(after, state[SEALED], move, state[PRIZE])
        first, second, prize = (int(self.row(after, row).argmax()) for row in range(3))
        return f"{told}, then {_round_in_words(second, first, prize)}"


def _round_in_words(second: int, first: int, prize: int) -> str:
    """From the side of the second seat, whose bid settles it."""
    outcome = ("lost", "tied for", "took")[np.sign(second - first) + 1]
    return f"bid {second + 1} against {first + 1} and {outcome} the {prize + 1}"


def _draw_small_cards(table: Panel, y: float, cards: list[int], count: int, colour: str) -> None:
    for card in cards:
        x = 3.5 + 0.6 * (card - (count - 1) / 2)
        table.box(x, y, colour, str(card + 1), width=0.54, height=0.7)
