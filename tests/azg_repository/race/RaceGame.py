"""A race to 10 in the N-player dialect: walk 1, or roll a die of 0 to 3."""

import threading
import time

import numpy as np
from Game import Game
from numba import njit

GOAL = 10


@njit(cache=True)
def roll(seed):
    return np.random.randint(4) if seed == 0 else seed * 7919 // 13 % 4


@njit(cache=True)
def head_starts(players):
    return np.random.randint(0, 3, players)


class Race(Game):
    def __init__(self, players=3, tie=0.01):
        self.num_players, self.tie = players, tie
        self.scratch = np.zeros((players, 1), np.int8)
        self.unpicklable = threading.Lock()

    def getNumberOfPlayers(self):
        return self.num_players

    def getActionSize(self):
        return 2

    def getInitBoard(self):
        self.scratch[:, 0] = head_starts(self.num_players)
        return self.scratch

    def getValidMoves(self, board, player):
        return np.array([True, True])

    def die(self, seed):
        return roll(seed)

    def getNextState(self, board, player, action, random_seed=0):
        self.scratch[:] = board
        time.sleep(0)  # lets another thread in
        self.scratch[player] += self.die(random_seed) if action else 1
        return self.scratch, (player + 1) % self.num_players

    def getGameEnded(self, board, next_player):
        """A rival one step behind shares a tie. The others lose, whatever that sums to."""
        places = board[:, 0]
        if places.max() < GOAL:
            return np.zeros(self.num_players, np.float32)
        close = places >= places.max() - 1
        return np.where(close, 1 if close.sum() == 1 else self.tie, -1).astype(np.float32)

    def getCanonicalForm(self, board, player):
        self.scratch[:] = np.roll(board, -player, axis=0)
        return self.scratch

    def getSymmetries(self, board, pi, valids):
        return [(board, pi, valids)]

    def getScore(self, board, player):
        return board[player, 0]

    def getRound(self, board):
        return 0

    def moveToString(self, move, player):
        return ("walk one step", "\x1b[31mroll\x1b[0m")[move]

    def printBoard(self, board):
        print("places:", *board[:, 0])


class IgnoresTheSeed(Race):
    def die(self, seed):
        return np.random.default_rng().integers(4)
