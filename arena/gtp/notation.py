"""A game's moves as GTP writes them."""

import re
from string import ascii_uppercase

from arena.play.scenes import is_slanted
from games import CHANCE, InputError, Position, Rules
from games.sampling import sample

COLOURS = ("black", "white")  # by seat
COLUMNS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"  # there is no I
PASS, RESIGN = "pass", "resign"


class Notation:
    """Where moves put a stone on a square board, they are vertices. Others keep their names.

    Go's rows count from the bottom, and Othello's from the top. `flip_matters` tells such games
    apart: in Othello, the first moves are no longer legal if the board is turned over. On
    hexagons, as in Hex, programs count from the top, and skip no letter.
    """

    def __init__(self, rules: Rules) -> None:
        start = rules.start()
        if rules.players != 2 or start.mover == CHANCE or sample(rules).has_dice:
            raise InputError(f"GTP is for two players and no chance, so not for {rules.name}.")
        self.rules = rules
        self.size = _board_size(rules)  # 0 if moves are not vertices
        first = {self._cell(move) for move in start.moves.tolist()} - {-1}
        self.flip_matters = first != set(map(self._flipped, first))
        has_hexagons = is_slanted(rules, start)
        self.rows_from_top = self.flip_matters or has_hexagons
        self._columns = ascii_uppercase if has_hexagons else COLUMNS

    @property
    def komi(self) -> float | None:
        """A game's attribute or parameter of that name."""
        if named := re.search(r"\bkomi=(-?[\d.]+)", self.rules.name):
            return float(named[1])
        return getattr(getattr(self.rules, "game", None), "komi", None)

    def vertex(self, cell: int) -> str:
        row, column = divmod(cell if self.rows_from_top else self._flipped(cell), self.size)
        return f"{self._columns[column]}{row + 1}"

    def word(self, position: Position, move: int) -> str:
        if (cell := self._cell(move)) >= 0:
            return self.vertex(cell)
        name = self.rules.move_name(position, move)
        return PASS if PASS in re.findall(r"\w+", name.lower()) else name

    def move(self, position: Position, word: str) -> int | None:
        """The legal move that a word names, in any letter case."""
        moves = {self.word(position, move): move for move in position.moves.tolist()}
        folded = {name.lower(): move for name, move in moves.items()}
        return moves.get(word, folded.get(word.lower()))

    def _cell(self, move: int) -> int:
        return self.rules.layout.cell(move) if self.size and self.rules.layout else -1

    def _flipped(self, cell: int) -> int:
        row, column = divmod(cell, self.size)
        return (self.size - 1 - row) * self.size + column


def _board_size(rules: Rules) -> int:
    layout = rules.layout
    if layout is None or layout.drop or layout.origins or layout.facing or any(layout.planes):
        return 0
    return layout.rows if layout.rows == layout.columns <= len(COLUMNS) else 0
