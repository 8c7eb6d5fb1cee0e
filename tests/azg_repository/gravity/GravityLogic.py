import numpy as np

ROWS, COLUMNS = 3, 4


def winner(board):
    """The colour with three in a row or a column, or 0."""
    sums = np.concatenate([board.sum(axis=0), board[:, :3].sum(axis=1), board[:, 1:].sum(axis=1)])
    return 1 if sums.max() == 3 else -1 if sums.min() == -3 else 0
