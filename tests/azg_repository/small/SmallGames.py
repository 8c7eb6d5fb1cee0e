"""Tiny games that are easy to misread, each with results that can be worked out by hand."""

import numpy as np


class Subtract:
    """Take one or two of eight counters. Whoever cannot has lost."""

    def getActionSize(self):
        return 2

    def getInitBoard(self):
        return np.array([8])

    def getValidMoves(self, board, player):
        return [board[0] >= 1, board[0] >= 2]

    def getNextState(self, board, player, action):
        return board - action - 1, -player

    def getGameEnded(self, board, player):
        return -1 if board[0] == 0 else 0

    def getCanonicalForm(self, board, player):
        return board


class SignsTwice(Subtract):
    def getGameEnded(self, board, player):
        return player * super().getGameEnded(board, player)


class SignsTwiceWithColours(SignsTwice):
    """The second number is the last mover's colour, so there is a canonical form."""

    def getInitBoard(self):
        return np.array([8, 0])

    def getNextState(self, board, player, action):
        return np.array([board[0] - action - 1, player]), -player

    def getCanonicalForm(self, board, player):
        return board * [1, player]


class Quits(Subtract):
    def __init__(self, where):
        self.where = where
        if where == "__init__":
            raise SystemExit

    def getNextState(self, board, player, action):
        if self.where == "getNextState" and board[0] < 4:
            raise SystemExit
        return super().getNextState(board, player, action)

    def getGameEnded(self, board, player):
        if self.where == "getGameEnded" and board[0] == 0:
            raise SystemExit
        return super().getGameEnded(board, player)


class NumbersItsPlayers(Subtract):
    def getNextState(self, board, player, action):
        return board - action - 1, 3 - player


class ListsItsMoves(Subtract):
    def getValidMoves(self, board, player):
        return [1, 0][: board[0]]


class EndsWithAPair(Subtract):
    def getGameEnded(self, board, player):
        return board[0] == 0, -player


class CountsInItself(Subtract):
    def getInitBoard(self):
        self.moves = 0
        return super().getInitBoard()

    def getNextState(self, board, player, action):
        self.moves += 1
        return super().getNextState(board, player, action)

    def getGameEnded(self, board, player):
        return 1e-4 if self.moves >= 6 else super().getGameEnded(board, player)


class KeepsADeck(Subtract):
    def getInitBoard(self):
        self.deck = np.random.permutation(999).tolist()
        return np.array([8, 0])

    def getNextState(self, board, player, action):
        return np.array([board[0] - action - 1, self.deck.pop()]), -player


class Claim:
    """Claim cells worth 1, 2, 4, 8 and 16 in turn. The result is the lead, times a scale."""

    def __init__(self, scale=None):
        self.scale = scale

    def getActionSize(self):
        return 5

    def getInitBoard(self):
        return np.zeros(5, int)

    def getValidMoves(self, board, player):
        return board == 0

    def getNextState(self, board, player, action):
        board[action] = player
        return board, -player

    def getGameEnded(self, board, player):
        lead = player * int(board @ [1, 2, 4, 8, 16]) * board.all()
        return lead * self.scale if self.scale else np.sign(lead)

    def getCanonicalForm(self, board, player):
        return board * player


class NeverTurned(Claim):
    def getCanonicalForm(self, board, player):
        return board


class TurnsItself(NeverTurned):
    """Each step returns the board as the next mover sees it, and expects to be made by 1."""

    def getNextState(self, board, player, action):
        return -super().getNextState(board, player, action)[0], -player

    def getGameEnded(self, board, player):
        return super().getGameEnded(board, 1)


class UnevenMirror(Claim):
    """Its moves mirror well, but its prizes do not."""

    def getSymmetries(self, board, pi):
        return [(board, pi), (board[::-1], pi[::-1])]


class Stores:
    """Each player burns a stock of their own, by one or two. Whoever has none to burn has lost,
    and so has whoever burns down to exactly three.
    """

    def getActionSize(self):
        return 2

    def getInitBoard(self):
        return np.array([5, 5])

    def getValidMoves(self, board, player):
        return [board[int(player < 0)] >= 1, board[int(player < 0)] >= 2]

    def getNextState(self, board, player, action):
        board[int(player < 0)] -= action + 1
        return board, -player

    def getGameEnded(self, board, player):
        mine, theirs = board[::player]
        if mine != theirs and 3 in (mine, theirs):
            return -1 if mine == 3 else 1
        return -1 if mine == 0 else 0

    def getCanonicalForm(self, board, player):
        return board[::player]


class Hexapawn:
    """Both sides nearly always have as many moves. A move is 3 * its cell + its slant + 1."""

    def getActionSize(self):
        return 27

    def getInitBoard(self):
        return np.repeat([-1, 0, 1], 3).reshape(3, 3)

    def getValidMoves(self, board, player):
        ahead = np.pad(self.getCanonicalForm(board, player), 1, constant_values=1)
        return [
            ahead[row + 1, column + 1] == 1 and ahead[row, column + side] == -abs(side - 1)
            for row, column, side in np.ndindex(3, 3, 3)
        ]

    def getNextState(self, board, player, action):
        row, column, side = np.unravel_index(action, (3, 3, 3))
        board = self.getCanonicalForm(board, player)
        board[row, column], board[row - 1, column + side - 1] = 0, 1
        return self.getCanonicalForm(board, player), -player

    def getGameEnded(self, board, player):
        winner = (1 in board[0]) - (-1 in board[2])
        return winner * player or -(not any(self.getValidMoves(board, player)))

    def getCanonicalForm(self, board, player):
        return player * board[::player]


class Dials(Claim):
    """Whoever holds more of the first four cells wins, and a tie is lost for both."""

    def getValidMoves(self, board, player):
        return np.append(board[:4] == 0, board[:4].all())

    def getGameEnded(self, board, player):
        lead = player * board[:4] @ [1, 2, 3, 4]
        return 0 if not board[:4].all() else 1 if lead > 0 else -1


class Strict(Claim):
    """Keeps its own turn in a sixth number, and insists that it is asked only about the mover."""

    def getInitBoard(self):
        return np.array([0, 0, 0, 0, 0, 1])

    def getValidMoves(self, board, player):
        assert player == board[5]
        return board[:5] == 0

    def getNextState(self, board, player, action):
        board[action], board[5] = player, -player
        return board, -player

    def getGameEnded(self, board, player):
        return (player * board[2] * (board[0] != board[4]) or 1e-4) * board.all()

    def getCanonicalForm(self, board, player):
        assert player == board[5]
        return board * player

    def getSymmetries(self, board, pi):
        return [(board, pi), (board[[4, 3, 2, 1, 0, 5]], pi[::-1])]


class Wager:
    """N-player dialect: seat 0 throws a die, and wins if it shows a 0."""

    num_players = 2

    def __init__(self, sides=6):
        self.sides = sides

    def getActionSize(self):
        return 1

    def getInitBoard(self):
        return np.zeros(2, np.int8)

    def getValidMoves(self, board, player):
        return [True]

    def die(self, random_seed):
        return np.random.randint(self.sides) if random_seed == 0 else 0

    def getNextState(self, board, player, action, random_seed=0):
        board[int(self.die(random_seed) > 0)] = 1
        return board, 1

    def getGameEnded(self, board, player):
        return (2.0 * board - 1) * board.any()

    def getCanonicalForm(self, board, player):
        return np.roll(board, -player)


class SeededWager(Wager):
    def die(self, random_seed):
        return np.random.default_rng(random_seed).integers(self.sides)


class Shop:
    """Buy one of three cards, or put one aside. A new one takes its place. There are six turns.

    The board is the cards, the last one put aside, player 1's lead and the turn.
    """

    def __init__(self, dice=True, forgets=False):
        self.dice, self.forgets = dice, forgets

    def getActionSize(self):
        return 6

    def getInitBoard(self):
        return np.array([2, 3, 7, 0, 0, 0])

    def getValidMoves(self, board, player):
        return np.ones(6)

    def getNextState(self, board, player, action):
        if action < 3:
            board[4] += player * board[action]
        else:
            board[3] = board[action - 3]
        board[5] += 1
        board[action % 3] = np.random.randint(1, 20) if self.dice else 10 + board[5]
        return board, -player

    def getGameEnded(self, board, player):
        return 1e-4 * (board[5] == 6)

    def getCanonicalForm(self, board, player):
        return board * [1, 1, 1, 1, player, 1]

    def getSymmetries(self, board, pi):
        aside = [3, 4, 5] if self.forgets else [4, 5, 3]
        return [(board, pi), (board[[1, 2, 0, 3, 4, 5]], [pi[i] for i in [1, 2, 0, *aside]])]


class Pieces(Claim):
    """The board is {cell: owner}."""

    def array(self, board):
        return np.array([board.get(cell, 0) for cell in range(5)])

    def getInitBoard(self):
        return {}

    def getValidMoves(self, board, player):
        return self.array(board) == 0

    def getNextState(self, board, player, action):
        return board | {action: player}, -player

    def getGameEnded(self, board, player):
        return player * board[2] if len(board) == 5 else 0

    def getCanonicalForm(self, board, player):
        return {cell: owner * player for cell, owner in board.items()}


class PiecesWithInput(Pieces):
    def toNetworkInput(self, board):
        return self.array(board)


class PiecesAndAFlag(PiecesWithInput):
    """Its only number of a fixed shape says nothing about the game."""

    def getInitBoard(self):
        return {"flag": 0}

    def getGameEnded(self, board, player):
        return player * board[2] if len(board) == 6 else 0


class AllPieces(PiecesWithInput):
    def getInitBoard(self):
        return dict.fromkeys(range(5), 0)

    def getGameEnded(self, board, player):
        return player * board[2] * all(board.values())


class EncodedImages(Pieces):
    def __init__(self, order=(4, 3, 2, 1, 0)):
        self.order = list(order)

    def getValidMoves(self, board, player):
        return [cell not in board.keys() for cell in range(5)]  # noqa: SIM118

    def encode(self, board):
        return self.array(board)

    def getSymmetries(self, board, pi):
        return [(self.array(board), pi), (self.array(board)[self.order], np.array(pi)[self.order])]


class FlatSquare(Claim):
    """Four cells in a flat array, which only its symmetries make square."""

    def getActionSize(self):
        return 4

    def getInitBoard(self):
        return np.zeros(4, int)

    def getGameEnded(self, board, player):
        return 1e-4 * board.all()

    def getSymmetries(self, board, pi):
        return [(board.reshape(2, 2).T, np.reshape(pi, (2, 2)).T.ravel())]
