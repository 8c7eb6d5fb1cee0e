import numpy as np

from games import CHANCE, Game, Picture, State
from games.picture import Panel

FOLD, CALL, RAISE = 0, 1, 2
RAISES = (2, 4)  # chips, in each round
MOST_RAISES, MOST_TURNS = 2, 4  # in a round
NONE = -1
# The state is each seat's card, and then these. A card is 2 * rank + suit.
BOARD, PAID, SEAT, FOLDED, ROUND, TURNS, BETS = 2, 3, 5, 6, 7, 8, 9
NAMES = ("Js", "Jh", "Qs", "Qh", "Ks", "Kh")
FACES = ("J♠", "J♥", "Q♠", "Q♥", "K♠", "K♥")


class Leduc(Game):
    """Poker with six cards: one each, one shared, and two rounds of betting."""

    actions = 3
    result_range = (-13, 13)  # chips
    scored = True  # so that people are shown chips, and not chances to win
    hidden_information = True

    def start(self) -> State:
        state = np.full(BETS + 2 * MOST_TURNS, NONE, np.int64)
        state[PAID : PAID + 2] = 1
        state[SEAT] = state[ROUND] = state[TURNS] = 0
        return state

    def undealt(self, state: State) -> int:
        """Where the card that is due goes, or NONE."""
        for place in range(2 + min(state[ROUND], 1)):
            if state[place] == NONE:
                return place
        return NONE

    def mover(self, state: State) -> int:
        return int(state[SEAT]) if self.undealt(state) == NONE else CHANCE

    def chances(self, state: State) -> np.ndarray:
        left = np.ones(len(NAMES))
        for card in state[: BOARD + 1]:
            if card != NONE:
                left[card] = 0
        return np.asarray(left / left.sum())

    def owed(self, state: State) -> int:
        return int(state[PAID + 1 - state[SEAT]] - state[PAID + state[SEAT]])

    def legal_moves(self, state: State) -> list[int]:
        first = BETS + MOST_TURNS * state[ROUND]
        moves = [FOLD, CALL] if self.owed(state) else [CALL]
        if np.count_nonzero(state[first : first + MOST_TURNS] == RAISE) < MOST_RAISES:
            moves.append(RAISE)
        return moves

    def play(self, state: State, move: int) -> None:
        place = self.undealt(state)
        if place != NONE:
            state[place] = move
            return
        seat = state[SEAT]
        state[BETS + MOST_TURNS * state[ROUND] + state[TURNS]] = move
        if move == FOLD:
            state[FOLDED] = seat
            return
        state[PAID + seat] += self.owed(state) + (RAISES[state[ROUND]] if move == RAISE else 0)
        if move == CALL and state[TURNS] > 0:
            state[ROUND] += 1
            state[SEAT] = state[TURNS] = 0
        else:
            state[SEAT] = 1 - seat
            state[TURNS] += 1

    def is_over(self, state: State) -> bool:
        return bool(state[FOLDED] != NONE or state[ROUND] == 2)

    def strength(self, state: State, seat: int) -> int:
        if state[FOLDED] != NONE:
            return int(state[FOLDED] != seat)
        return 3 if state[seat] // 2 == state[BOARD] // 2 else int(state[seat] // 2)

    def results(self, state: State) -> tuple[int, int]:
        lead = np.sign(self.strength(state, 0) - self.strength(state, 1))
        won = int(lead * min(state[PAID], state[PAID + 1])) if self.is_over(state) else 0
        return won, -won

    def observe(self, state: State) -> np.ndarray:
        """The two ranks in sight, whether they pair, the seat, the stakes, and each bet so far."""
        seat = state[SEAT]
        view = np.zeros(10 + 4 * MOST_TURNS, np.float32)
        view[state[seat] // 2] = 1
        if state[BOARD] != NONE:
            view[3 + state[BOARD] // 2] = 1
            view[6] = state[seat] // 2 == state[BOARD] // 2
        view[7] = seat
        view[8] = state[PAID + seat] / 8
        view[9] = state[PAID + 1 - seat] / 8
        for turn in range(2 * MOST_TURNS):
            if state[BETS + turn] >= CALL:
                view[10 + 2 * turn + state[BETS + turn] - CALL] = 1
        return view

    def move_name(self, state: State, move: int) -> str:
        if self.mover(state) == CHANCE:
            return NAMES[move]
        return ("fold", "call", "raise")[move] if self.owed(state) else ("", "check", "bet")[move]

    def draw(self, state: State) -> str:
        return self.table(state, [0, 1])

    def draw_for(self, state: State, seat: int) -> str:
        return self.table(state, [seat])

    def table(self, state: State, shown: list[int]) -> str:
        cards = [NAMES[card] if card != NONE else "-" for card in state[: BOARD + 1]]
        seats = [
            f"player {seat + 1}: {cards[seat] if seat in shown else '??'}, "
            f"{state[PAID + seat]} in the pot"
            for seat in range(2)
        ]
        return "\n".join([*seats, f"board: {cards[BOARD]}"])

    def picture(self, state: State, seat: int) -> Picture:
        picture = Picture("Leduc poker", prompt="A pair wins, or else the higher card.")
        table, is_over = picture.panel(8, 7, "#17714f"), self.is_over(state)
        for player, y in ((1 - seat, 0.45), (seat, 4.25)):
            _draw_card(table, y, state[player], is_open=player == seat or is_over)
            table.label(1.2, y - 0.2, f"Player {player + 1}")
            if state[FOLDED] == player:
                table.label(1.2, y + 0.35, "folded", size=0.32)
            elif (player == seat or is_over) and state[player] // 2 == state[BOARD] // 2:
                table.label(1.2, y + 0.35, "a pair", "yellow", size=0.32)
            paid = state[PAID + player]
            for chip in range(paid):
                text = str(paid) if chip == paid - 1 else ""
                table.disc(5.8 + 0.12 * (chip - (paid - 1) / 2), y, picture.seats[player], text)
        _draw_card(table, 2.35, state[BOARD], is_open=True)
        table.label(1.2, 2.35, "Shared card", size=0.36)
        table.label(5.8, 2.35, f"Pot: {state[PAID] + state[PAID + 1]}", size=0.5)

        owed, more = self.owed(state), RAISES[min(state[ROUND], 1)]
        texts = (f"Call {owed}", f"Raise {more}") if owed else ("Check", f"Bet {more}")
        legal = self.legal_moves(state) if self.mover(state) == seat and not is_over else []
        for move, text in enumerate(("Fold", *texts)):
            x = 1 + 2.5 * move
            if move in legal:
                colour = ("grey", "white", "wood")[move]
                picture.click(move, table.box(x, 5.9, colour, text, width=2.3))
            else:
                table.box(x, 5.9, "#00000028", width=2.3)
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if self.mover(state) == CHANCE:
            return f"and {FACES[move]} came up" if self.undealt(state) == BOARD else ""
        if move == RAISE:
            return f"{'raised by' if self.owed(state) else 'bet'} {RAISES[state[ROUND]]}"
        return "folded" if move == FOLD else "called" if self.owed(state) else "checked"


def _draw_card(table: Panel, y: float, card: int, is_open: bool) -> None:
    colour = "#00000028" if card == NONE else "white"
    table.box(3.5, y, colour, width=1.25, height=1.7)
    if card != NONE and is_open:
        ink = ("black", "#d01f30")[card % 2]
        table.label(3.5, y - 0.33, FACES[card][0], ink, size=0.75)
        table.label(3.5, y + 0.38, FACES[card][1], ink, size=0.75)
    elif card != NONE:
        table.box(3.5, y, "slate", "?", width=1.07, height=1.52)
