"""A board's geometry: the cells of each move, and the symmetries that follow from it."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Symmetry(NamedTuple):
    """A turn or flip of the board, as two index arrays: `image[i] = original[indices[i]]`."""

    cells: NDArray[np.int64]
    """Reorders each plane of the flattened observation, or the whole of it if as long."""
    moves: NDArray[np.int64]
    """Reorders the moves. Those past its end, such as a pass, stay in place."""


class Layout:
    """A grid whose cells are numbered row by row, from `a1` at the top left.

    By default move `m` is cell `m`, and any later move, such as a pass, is off the board.
    `cells` gives another cell for each move (-1 for none); several moves may share a cell.
    `pairs` gives two for each, (from, to), with -1 as the first if a piece enters the board.
    With `drop`, move `m` is the whole of column `m`.

    With `facing`, the second seat sits opposite: its moves are numbered, and its observations
    drawn, on the board turned by half. The network then learns both sides as one.
    """

    # An instance's attributes are part of its game's fingerprint, so it has these only if given.
    origins: Sequence[int] = ()
    facing = False

    def __init__(
        self,
        rows: int,
        columns: int,
        *,
        cells: Sequence[int] | None = None,
        drop: bool = False,
        pairs: Sequence[tuple[int, int]] | None = None,
        facing: bool = False,
    ) -> None:
        self.rows, self.columns, self.drop = rows, columns, drop
        if drop and (facing or pairs is not None):
            raise ValueError("a layout with drop takes neither pairs nor facing")
        if pairs is not None:
            if cells is not None or any(np.shape(pair) != (2,) for pair in pairs):
                raise ValueError("a layout's pairs are (from, to) for each move, in place of cells")
            if any(origin >= 0 > target for origin, target in pairs):
                raise ValueError("a piece that leaves the board is the pair (-1, its cell)")
            self.origins = [int(origin) for origin, _ in pairs]
            cells = [target for _, target in pairs]
        if facing:
            self.facing = True
        if cells is None:
            cells = range(columns if drop else rows * columns)
        self.cells = [int(cell) for cell in cells]
        if not all(-1 <= cell < rows * columns for cell in [*self.origins, *self.cells]):
            raise ValueError(f"a layout's cells must be from -1 to {rows * columns - 1}")
        self.planes: list[int] = []  # for each move, how many earlier moves have the same ends
        seen: Counter[tuple[int, int]] = Counter()
        for ends in map(self.ends, range(len(self.cells))):
            self.planes.append(seen[ends])
            seen[ends] += 1

    def cell(self, move: int) -> int:
        """The cell of a move, or -1 if it is off the board."""
        return self.cells[move] if move < len(self.cells) else -1

    def ends(self, move: int, seat: int = 0) -> tuple[int, int]:
        """The cell that a seat's move comes from and the one that it goes to, or -1 for none."""
        origin = self.origins[move] if move < len(self.origins) else -1
        return self._turned(origin, seat), self._turned(self.cell(move), seat)

    def cell_name(self, cell: int) -> str:
        row, column = divmod(cell, self.columns)
        return f"{self._column_name(column)}{row + 1}"

    def move_name(self, move: int, seat: int = 0) -> str:
        origin, cell = self.ends(move, seat)
        if cell < 0:
            return "pass" if move == len(self.cells) else str(move)
        name = self._column_name(cell) if self.drop else self.cell_name(cell)
        if origin >= 0:
            name = f"{self.cell_name(origin)}-{name}"
        return f"{name}/{self.planes[move] + 1}" if self.planes[move] else name

    def draw(self, symbols: Sequence[str]) -> str:
        """The cells as text, with the coordinates that move names use."""
        names = [self._column_name(column) for column in range(self.columns)]
        width = max(len(text) for text in [*symbols, *names])
        lines = [("", names)]
        for row in range(self.rows):
            cells = symbols[row * self.columns : (row + 1) * self.columns]
            lines.append(("" if self.drop else str(row + 1), list(cells)))
        return "\n".join(
            f"{label:>2} " + " ".join(text.rjust(width) for text in cells) for label, cells in lines
        )

    def mirror(self) -> list[Symmetry]:
        """Left and right swapped."""
        return [self.symmetry(np.fliplr(self._grid()))]

    def half_turn(self) -> list[Symmetry]:
        """The board turned by 180 degrees."""
        return [self.symmetry(np.rot90(self._grid(), 2))]

    def turns_and_flips(self) -> list[Symmetry]:
        """All seven symmetries of a square board, or the three of an oblong one."""
        turns = [np.rot90(self._grid(), quarters) for quarters in range(4)]
        images = turns[1:] + [np.fliplr(turn) for turn in turns]
        return [self.symmetry(image) for image in images if image.shape == turns[0].shape]

    def symmetry(self, image: NDArray[np.int64]) -> Symmetry:
        """The symmetry that brings cell `image[row, column]` to that row and column."""
        cells = image.ravel().astype(np.int64)
        places = [(plane, *self.ends(move)) for move, plane in enumerate(self.planes)]
        move_at = {place: move for move, place in enumerate(places)}
        source = [*cells.tolist(), -1]  # by cell, and -1 for -1
        try:
            moves = [move_at[plane, source[origin], source[cell]] for plane, origin, cell in places]
        except KeyError:
            raise ValueError("this symmetry takes a move to a cell that has no move") from None
        return Symmetry(cells, np.array(moves, np.int64))

    def _turned(self, cell: int, seat: int) -> int:
        is_turned = self.facing and seat == 1 and cell >= 0
        return self.rows * self.columns - 1 - cell if is_turned else cell

    def _grid(self) -> NDArray[np.int64]:
        return np.arange(self.rows * self.columns).reshape(self.rows, self.columns)

    def _column_name(self, column: int) -> str:
        if self.drop:
            return str(column + 1)
        high, low = divmod(column, 26)
        return (ascii_lowercase[high - 1] if high else "") + ascii_lowercase[low]
