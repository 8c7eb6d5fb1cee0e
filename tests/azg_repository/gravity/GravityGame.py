"""Three in a row or a column, with falling discs, in the original dialect. Then its habits."""

import random
import sys

import numpy as np
from Game import Game
from utils import other

from .GravityLogic import COLUMNS, ROWS, winner

sys.path.append("..")


class Gravity(Game):
    def __init__(self, draw=1e-4):
        self.draw = draw

    def getInitBoard(self):
        return np.zeros((ROWS, COLUMNS), int)

    def getBoardSize(self):
        return 99, 99

    def getActionSize(self):
        return COLUMNS

    def getNextState(self, board, player, action):
        board = board.copy()
        board[np.flatnonzero(board[:, action] == 0)[-1], action] = player
        return board, other(player)

    def getValidMoves(self, board, player):
        return (board[0] == 0).astype(int)

    def getGameEnded(self, board, player):
        return winner(board) * player or (self.draw if board.all() else 0)

    def getCanonicalForm(self, board, player):
        return board * player

    def getSymmetries(self, board, pi):
        return [(board, pi), (board[:, ::-1], pi[::-1])]

    def stringRepresentation(self, board):
        raise AssertionError("never to be called")

    @staticmethod
    def display(board):
        for row in board:
            print("".join(".XO"[int(disc)] for disc in row))


class OldNumPy(Gravity):
    def getInitBoard(self):
        return np.zeros((ROWS, COLUMNS), np.float)

    def getValidMoves(self, board, player):
        assert board.tostring()
        return (board[0] == 0).astype(np.int)


class Careless(Gravity):
    """One shared board, changed in place, and masks that are lists of bools."""

    shared = np.zeros((ROWS, COLUMNS), int)

    def getInitBoard(self):
        return self.shared

    def getNextState(self, board, player, action):
        board[:] = super().getNextState(board, player, action)[0]
        return board, -player

    def getValidMoves(self, board, player):
        return [bool(disc == 0) for disc in board[0]]

    def getCanonicalForm(self, board, player):
        board *= player
        return board


class WinnersColour(Gravity):
    def getGameEnded(self, board, player):
        return super().getGameEnded(board, 1)


class ScoresCanonically(Gravity):
    """Looks only for the line that the other side has just made."""

    def getGameEnded(self, board, player):
        return -1 if winner(np.minimum(board, 0)) else self.draw * board.all()


class ScoresTrueBoard(Gravity):
    """Takes the last mover from the count of discs, and so misses wins on a negated board."""

    def getGameEnded(self, board, player):
        last = 1 if np.count_nonzero(board) % 2 else -1
        return last * player if winner(board) == last else self.draw * board.all()


class KeepsItsOwnTurn(Gravity):
    """Ignores `player` throughout, and has no canonical form."""

    def getNextState(self, board, player, action):
        return super().getNextState(board, -1 if board.sum() else 1, action)[0], -player

    def getGameEnded(self, board, player):
        return super().getGameEnded(board, 1)

    def getCanonicalForm(self, board, player):
        return board


class Unsettled(Gravity):
    """Right on the canonical board, and erratic on the true one."""

    def getGameEnded(self, board, player):
        if board.sum() > 0 and winner(board):
            return 1 if board[-1, 0] > 0 else -1
        return super().getGameEnded(board, 1)


class TieIsLoss(Gravity):
    def getGameEnded(self, board, player):
        return winner(board) * player or (-1 if board.all() else 0)


class StepsCanonically(Gravity):
    def getNextState(self, board, player, action):
        return super().getNextState(board, 1, action)[0], -player


class StepsTrueBoard(Gravity):
    def getNextState(self, board, player, action):
        assert board.sum() == (player == -1), "not a true board"
        return super().getNextState(board, player, action)


class TurnsTheBoard(Gravity):
    """Player -1 sits opposite, and numbers the columns from the other side."""

    def getCanonicalForm(self, board, player):
        return (board * player)[:, ::player]

    def getNextState(self, board, player, action):
        return super().getNextState(board, player, range(COLUMNS)[::player][action])


class MovesAgain(Gravity):
    """A disc in the first column earns another turn."""

    def getNextState(self, board, player, action):
        return super().getNextState(board, player, action)[0], -player if action else player

    def getSymmetries(self, board, pi):
        return [(board, pi)]


class ForcesAPass(MovesAgain):
    """The same, by making the other side pass. A fourth row holds the flag."""

    def getInitBoard(self):
        return np.zeros((ROWS + 1, COLUMNS), int)

    def getActionSize(self):
        return COLUMNS + 1

    def getValidMoves(self, board, player):
        return [0] * COLUMNS + [1] if board[-1, 0] else [*(board[0] == 0), 0]

    def getNextState(self, board, player, action):
        if action < COLUMNS:
            board[:-1] = super().getNextState(board[:-1], player, action)[0]
        board[-1, 0] = action == 0
        return board, -player

    def getGameEnded(self, board, player):
        return super().getGameEnded(board[:-1], player)


class WrongSymmetries(Gravity):
    def getSymmetries(self, board, pi):
        right = super().getSymmetries(board, pi)
        return [*right, (board[::-1], pi), (board[:, ::-1], pi), *right, ("no board", pi)]


class ShuffledSymmetries(Gravity):
    def getSymmetries(self, board, pi):
        return random.sample(2 * super().getSymmetries(board, pi), 4)


class VaryingSymmetries(Gravity):
    def getSymmetries(self, board, pi):
        return super().getSymmetries(board, pi)[: 1 + (board[-1, 0] != 0)]


class BrokenSymmetries(Gravity):
    def getSymmetries(self, board, pi):
        raise NotImplementedError


class Slippery(Gravity):
    """Half of the discs fall into any open column."""

    def getNextState(self, board, player, action):
        if random.random() < 0.5:
            action = np.random.choice(np.flatnonzero(board[0] == 0))
        return super().getNextState(board, player, action)


class Huge(Gravity):
    def getActionSize(self):
        return 299_008

    def getValidMoves(self, board, player):
        mask = np.zeros(299_008, bool)
        mask[-COLUMNS:] = board[0] == 0
        return mask

    def getNextState(self, board, player, action):
        return super().getNextState(board, player, action - 299_008)

    getSymmetries = BrokenSymmetries.getSymmetries


class Endless(Gravity):
    def getNextState(self, board, player, action):
        return board, -player


class Faulty(Gravity):
    def getNextState(self, board, player, action):
        return super().getNextState(board, player, action + 1)
