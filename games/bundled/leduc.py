import numpy as np

from games import CHANCE, Game, Picture, State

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
        picture = Picture("Leduc poker", prompt="A pair with the board wins, or the higher card.")
        table = picture.panel(7, 6, "#17714f")
        for place, y in ((1 - seat, 0.5), (BOARD, 2.5), (seat, 4.5)):
            card = state[place]
            if card == NONE:
                table.box(3, y, "#00000028", width=1.2, height=1.7)
            elif place == 1 - seat and not self.is_over(state):
                table.box(3, y, "slate", "?", width=1.2, height=1.7)
            else:
                table.box(3, y, "white", FACES[card], width=1.2, height=1.7)
            if place != BOARD:
                table.disc(5, y, picture.seats[place], str(state[PAID + place]), size=1.1)
        table.label(5, 2.5, f"Pot: {state[PAID] + state[PAID + 1]}")
        return picture

    def narrate(self, state: State, move: int, seat: int) -> str:
        if self.mover(state) == CHANCE:
            return f"and the board is {FACES[move]}" if self.undealt(state) == BOARD else ""
        if move == RAISE:
            return f"{'raised by' if self.owed(state) else 'bet'} {RAISES[state[ROUND]]}"
        return "folded" if move == FOLD else "called" if self.owed(state) else "checked"
