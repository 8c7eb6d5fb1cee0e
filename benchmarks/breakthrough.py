"""The ladder's plain game, as a user might first write it: no layout, symmetry or clever plane."""

import numpy as np

from games import Game

SIDE = 6
CELLS = SIDE * SIDE
TURN, WON = CELLS, CELLS + 1  # the state is the cells (0 empty, else the seat + 1), then these


class Breakthrough(Game):
    """Pawns step ahead or aslant, and take aslant. Reach the far row, or take them all."""

    actions = 3 * CELLS  # 3 * the pawn's cell, plus 0 for left, 1 for ahead or 2 for right

    def start(self):
        state = np.zeros(CELLS + 2, np.int64)
        state[: 2 * SIDE] = 1
        state[CELLS - 2 * SIDE : CELLS] = 2
        return state

    def mover(self, state):
        return state[TURN]

    def target(self, state, move):
        return move // 3 + (SIDE if state[TURN] == 0 else -SIDE) + move % 3 - 1

    def legal_moves(self, state):
        mine = state[TURN] + 1
        moves = []
        for move in range(self.actions):
            cell, way = divmod(move, 3)
            if state[cell] == mine and 0 <= cell % SIDE + way - 1 < SIDE:
                there = state[self.target(state, move)]
                if there == 0 or (way != 1 and there != mine):
                    moves.append(move)
        return moves

    def play(self, state, move):
        mine, target = state[TURN] + 1, self.target(state, move)
        state[move // 3] = 0
        state[target] = mine
        if target // SIDE in (0, SIDE - 1) or not (state[:CELLS] == 3 - mine).any():
            state[WON] = mine
        state[TURN] = 1 - state[TURN]

    def is_over(self, state):
        return state[WON] != 0

    def results(self, state):
        return (1, -1) if state[WON] == 1 else (-1, 1)

    def observe(self, state):
        planes = np.zeros((3, CELLS), np.float32)  # mine, theirs, and my seat
        planes[0] = state[:CELLS] == state[TURN] + 1
        planes[1] = state[:CELLS] == 2 - state[TURN]
        planes[2] = state[TURN]
        return planes.reshape(3, SIDE, SIDE)
