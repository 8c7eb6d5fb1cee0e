"""The same game, with boards that are not plain arrays."""

import numpy as np
from gravity.GravityGame import Gravity


class Wrapped:
    """A subclass says how to wrap the array, and how to get it back."""

    inner = Gravity()

    def getActionSize(self):
        return self.inner.getActionSize()

    def getInitBoard(self):
        return self.wrap(self.inner.getInitBoard())

    def getNextState(self, board, player, action):
        cells, player = self.inner.getNextState(self.unwrap(board), player, action)
        return self.wrap(cells), player

    def getValidMoves(self, board, player):
        return self.inner.getValidMoves(self.unwrap(board), player)

    def getGameEnded(self, board, player):
        return self.inner.getGameEnded(self.unwrap(board), player)

    def getCanonicalForm(self, board, player):
        return self.wrap(self.unwrap(board) * player)


def sides(cells):
    return np.stack([cells > 0, cells < 0])


class Plain:
    def __init__(self, cells):
        self.cells, self.title = cells, "a board"
        self.history = [1] * np.count_nonzero(cells)


class Encodes(Plain):
    def encode(self):
        return sides(self.cells)


class Casts(Plain):
    def astype(self, kind):
        return sides(self.cells).astype(kind)


class PlainBoards(Wrapped):
    wrap = Plain

    def unwrap(self, board):
        return board.cells

    def upside_down(self, board):
        return board.cells[::-1]


class EncodingBoards(PlainBoards):
    wrap = Encodes


class CastingBoards(PlainBoards):
    wrap = Casts


class TextBoards(Wrapped):
    def wrap(self, cells):
        return "".join(".XO"[disc] for disc in cells.ravel())

    def unwrap(self, board):
        return np.array([{".": 0, "X": 1, "O": -1}[disc] for disc in board]).reshape(3, 4)


class EncodingGame(TextBoards):
    def board_to_tensor(self, board):
        return sides(self.unwrap(board))


class TupleBoards(Wrapped):
    def wrap(self, cells):
        return cells.tolist(), 1

    def unwrap(self, board):
        return np.array(board[0])


class DictBoards(Wrapped):
    def wrap(self, cells):
        return {"mine": cells > 0, "theirs": cells < 0}

    def unwrap(self, board):
        return board["mine"] * 1 - board["theirs"]


class ChannelsFirst(Wrapped):
    wrap = staticmethod(sides)

    def unwrap(self, board):
        return board[0] * 1 - board[1]


class ChannelsLast(Wrapped):
    def wrap(self, cells):
        return np.dstack(list(sides(cells)))

    def unwrap(self, board):
        return board[..., 0] * 1 - board[..., 1]
