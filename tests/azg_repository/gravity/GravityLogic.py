ROWS, COLUMNS = 3, 4


def winner(board):
    """The colour with three in a row or a column, or 0."""
    rows = board.tolist()
    lines = [*zip(*rows, strict=True), *(row[:3] for row in rows), *(row[1:] for row in rows)]
    sums = set(map(sum, lines))
    return 1 if 3 in sums else -1 if -3 in sums else 0
