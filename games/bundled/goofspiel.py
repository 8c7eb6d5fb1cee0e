import numpy as np

from games import CHANCE, Game, Picture, State

NONE = -1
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
        lines = [f"player {i + 1}, with {state[POINTS + i]} points: {rows[i]}" for i in range(2)]
        lines.append(f"prizes: {rows[DECK]}")
        if state[PRIZE] != NONE:
            lines.append(f"on offer: {state[PRIZE] + 1}")
        if state[SEALED] != NONE and seat == 0:
            lines.append(f"sealed bid: {state[SEALED] + 1}")
        return "\n".join(lines)

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("Goofspiel", prompt="Bid a card for the raised prize. Most points win.")
        table = picture.panel(max(self.cards, 6), 6, "#17714f")
        margin = max(6 - self.cards, 0) / 2
        for row, y in ((1 - seat, 0.3), (DECK, 2.6), (seat, 4.7)):
            raised = state[PRIZE] if row == DECK else state[SEALED] if row == seat == 0 else NONE
            for card in np.flatnonzero(self.row(state, row)).tolist():
                prize = "white" if card == raised else "grey"
                colour = prize if row == DECK else picture.seats[row]
                place = margin + card, y - 0.4 * (card == raised)
                shape = table.box(*place, colour, str(card + 1), height=1.3)
                if row == self.mover(state):
                    picture.click(card, shape)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if state[PRIZE] == NONE:
            return f"and the next prize is {move + 1}"
        if state[SEALED] == NONE:
            return f"sealed a bid of {move + 1}" if seat == 0 else "sealed a bid"
        outcome = ("lost", "tied for", "took")[np.sign(move - state[SEALED]) + 1]
        return f"bid {move + 1} against {state[SEALED] + 1}, which {outcome} the {state[PRIZE] + 1}"
