"""How a game looks: coloured shapes on panels, and where to click for each move.

A picture is only a description. The playing page and the report draw it.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from games.errors import nearest
from games.layout import Layout

COLOURS = {
    "red": "#e8505b",
    "orange": "#f08c3a",
    "yellow": "#f5c23d",
    "green": "#27a375",
    "blue": "#3b78e0",
    "purple": "#a86be0",
    "brown": "#8a5a35",
    "black": "#23262e",
    "grey": "#8e97a8",
    "white": "#f8f7f2",
    "wood": "#e3bc7d",
    "slate": "#2b3a5c",
}
SEAT_COLOURS = ("red", "yellow", "green", "purple", "blue", "orange")

Number: TypeAlias = float | np.integer[Any]  # as a state's entries are
Kind: TypeAlias = Literal["box", "disc", "hexagon", "line", "label"]


class Shape(NamedTuple):
    """One thing on a panel. `Panel` makes them, and `Picture.click` takes them."""

    kind: Kind
    panel: int
    x: float  # of its centre
    y: float
    width: float
    height: float
    colour: str  # "#rrggbb", "#rrggbbaa", or "" for none
    text: str = ""
    angle: float = 0  # in degrees, clockwise


class Panel:
    """A board, a player's mat or a hand, which `Picture.panel` and `Picture.board` make.

    Its unit is a cell. Shapes are placed by their centres: (0, 0) is the centre of the top left
    cell, x runs right and y down, and later shapes cover earlier ones. A colour is a name from
    `COLOURS`, "#rrggbb", or "#rrggbbaa" to be translucent. A shape with no colour is invisible.
    """

    def __init__(self, number: int, width: float, height: float, colour: str, title: str) -> None:
        if not (0 < width < math.inf and 0 < height < math.inf):
            raise ValueError(f"a panel's width and height must be above 0, not {width}, {height}")
        self.number = number
        self.width, self.height = float(width), float(height)
        self.colour = _as_hex(colour)
        self.title = str(title)
        self.shapes: list[Shape] = []
        self.is_turned = False  # by half, for the seat that sits opposite

    def box(
        self,
        x: Number,
        y: Number,
        colour: str = "",
        text: str = "",
        *,
        width: float = 0.9,
        height: float = 0.9,
    ) -> Shape:
        """A tile, a card or a square of the board. Its text is sized to fit."""
        return self._add("box", x, y, width, height, colour, text)

    def disc(
        self, x: Number, y: Number, colour: str = "", text: str = "", *, size: float = 0.8
    ) -> Shape:
        """A stone, a pawn or a counter."""
        return self._add("disc", x, y, size, size, colour, text)

    def hexagon(
        self, x: Number, y: Number, colour: str = "", text: str = "", *, size: float = 0.94
    ) -> Shape:
        """With a corner at the top, and `size` wide. Rows of them lie 0.866 apart."""
        return self._add("hexagon", x, y, size, size * 2 / math.sqrt(3), colour, text)

    def line(
        self, x: Number, y: Number, to_x: Number, to_y: Number, colour: str, *, width: float = 0.1
    ) -> Shape:
        """A wall, an edge or a road."""
        length = math.hypot(to_x - x, to_y - y) + width  # with its round ends
        angle = math.degrees(math.atan2(to_y - y, to_x - x))
        return self._add("line", (x + to_x) / 2, (y + to_y) / 2, length, width, colour, "", angle)

    def label(
        self, x: Number, y: Number, text: str, colour: str = "", *, size: float = 0.4
    ) -> Shape:
        """One line of text, `size` high. With no colour, it stands out from the panel."""
        return self._add("label", x, y, 0.6 * size * len(str(text)), size, colour, text)

    def _add(
        self,
        kind: Kind,
        x: Number,
        y: Number,
        width: float,
        height: float,
        colour: str,
        text: str,
        angle: float = 0,
    ) -> Shape:
        if not math.isfinite(x + y + width + height):
            raise ValueError(f"a {kind} must have a finite place and size")
        if self.is_turned:
            x, y = self.width - 1 - x, self.height - 1 - y
        x, y, width, height = (round(float(number), 3) for number in (x, y, width, height))
        shape = Shape(kind, self.number, x, y, width, height, _as_hex(colour), str(text), angle)
        self.shapes.append(shape)
        return shape


class Picture:
    """A position as people see it. The page puts later panels below the first, or beside it.

    `title` names the game, `prompt` tells the mover what to do, and `seats` gives the colour
    of each seat's pieces.
    """

    def __init__(
        self, title: str = "", *, prompt: str = "", seats: Sequence[str] = SEAT_COLOURS
    ) -> None:
        self.title, self.prompt = str(title), str(prompt)
        self.seats = [_as_hex(colour) for colour in seats or SEAT_COLOURS]
        self.panels: list[Panel] = []
        self.clicks: dict[int, list[tuple[Shape, ...]]] = {}  # by move, each way to play it
        self.cells: dict[str, Shape] = {}  # the places of `board`, by name, in the layout's order

    def panel(self, width: float, height: float, colour: str = "slate", title: str = "") -> Panel:
        """Add an empty panel of so many cells."""
        self.panels.append(Panel(len(self.panels), width, height, colour, title))
        return self.panels[-1]

    def board(
        self,
        layout: Layout | None,
        colour: str = "slate",
        style: Literal["squares", "chequered", "lines", "holes"] = "squares",
        *,
        turned: bool = False,
    ) -> Panel:
        """Add a panel with the layout's cells and coordinates.

        Moves need no `click` there. One that is named like `b2-c3` is played by clicking those
        cells in turn, and any other by clicking its cell in the layout. A `turned` board is seen
        from the opposite side, with all that is put on it.
        """
        if layout is None:
            raise ValueError("a board needs the game's layout. Without one, use a panel")
        if style not in ("squares", "chequered", "lines", "holes"):
            raise ValueError(f"style must be squares, chequered, lines or holes, not {style!r}")
        panel = self.panel(layout.columns, layout.rows, colour)
        panel.is_turned = turned
        _draw_cells(panel, layout, style)
        _draw_coordinates(panel, layout)
        self.cells = _places(panel, layout)
        return panel

    def click(self, move: int, *shapes: Shape) -> None:
        """Say that a move is played by clicking these shapes in turn.

        It counts only while the move is legal. Call it again for another way to play the same
        move. A move with nowhere to click gets a button.
        """
        if not shapes or not all(isinstance(shape, Shape) for shape in shapes):
            raise TypeError("click takes a move, and then shapes that a panel has returned")
        self.clicks.setdefault(int(move), []).append(shapes)


def _draw_cells(panel: Panel, layout: Layout, style: str) -> None:
    rows, columns = range(layout.rows), range(layout.columns)
    for row, column in product(rows, columns):
        if style == "squares":
            panel.box(column, row, "#ffffff1f", width=0.95, height=0.95)
        elif style == "chequered":
            colour = "#4a2408a8" if (row + column) % 2 else "#ffffff4d"
            panel.box(column, row, colour, width=1, height=1)
        elif style == "holes":
            panel.disc(column, row, "#060d26b0")
    if style == "lines":
        for row in rows:
            panel.line(0, row, columns[-1], row, "#2a1a08b0", width=0.03)
        for column in columns:
            panel.line(column, 0, column, rows[-1], "#2a1a08b0", width=0.03)


def _draw_coordinates(panel: Panel, layout: Layout) -> None:
    size = 0.05 + 0.026 * max(layout.rows, layout.columns)  # about the same on any screen
    edge = -0.5 - 0.7 * size
    for column in range(layout.columns):
        name = str(column + 1) if layout.drop else layout.cell_name(column)[:-1]
        panel.label(column, edge, name, size=size)
    if not layout.drop:
        for row in range(layout.rows):
            panel.label(edge, row, str(row + 1), size=size)


def _places(panel: Panel, layout: Layout) -> dict[str, Shape]:
    if layout.drop:
        middle = (layout.rows - 1) / 2
        return {
            str(column + 1): panel.box(column, middle, width=1, height=layout.rows)
            for column in range(layout.columns)
        }
    return {
        layout.cell_name(cell): panel.box(column, row, width=1, height=1)
        for cell, (row, column) in enumerate(product(range(layout.rows), range(layout.columns)))
    }


@lru_cache(maxsize=256)
def _as_hex(colour: str) -> str:
    code = COLOURS.get(colour, colour).lower()
    if code and not re.fullmatch("#[0-9a-f]{6}([0-9a-f]{2})?", code):
        raise ValueError(
            f"{colour!r} is not a colour.{nearest(code, COLOURS)} "
            f'Use "#rrggbb", "#rrggbbaa" or one of {", ".join(COLOURS)}'
        )
    return code
