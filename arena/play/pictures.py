"""Pictures as plain data for the pages, and the picture of a game that draws none itself."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from games import Layout
from games.picture import SEAT_COLOURS, Panel, Picture, Shape

Json: TypeAlias = dict[str, Any]
Clicks: TypeAlias = tuple[Shape, ...]  # one way to play a move

MARGIN = 0.2  # the least, in cells, round a panel's shapes
ROW_OF_HEXAGONS = math.sqrt(3) / 2


def ways_to_play(picture: Picture, move: int, name: str, ends: tuple[int, int]) -> list[Clicks]:
    """Those that the game gave; or on a board, the cells in the move's name, or else its `ends`."""
    if move in picture.clicks or not picture.cells:
        return picture.clicks.get(move, [])
    names = list(picture.cells)
    own = [names[cell] for cell in ends if 0 <= cell < len(names)]
    listed = re.findall(r"[a-z]\d+", name.lower())
    # A game that numbers its rows otherwise than the layout gives itself away by the move's cell.
    is_path = len(listed) > 1 and set(own) <= set(listed) <= set(names)
    path = listed if is_path else own
    return [tuple(picture.cells[each] for each in path)] if path else []


def changes_at(place: Shape, before: Picture, after: Picture) -> list[Shape]:
    """The pieces that a move has put on the place where it was clicked, one for each spot."""
    old = {shape for panel in before.panels for shape in panel.shapes}
    found: dict[tuple[float, float], Shape] = {}
    for panel in after.panels[place.panel : place.panel + 1]:
        for shape in panel.shapes:
            if shape not in old and _is_a_piece_on(shape, place):
                found.setdefault((shape.x, shape.y), shape)
    return list(found.values())


def as_json(picture: Picture, ways: Mapping[str, Sequence[Clicks]]) -> Json:
    """`ways` is by move name. Each becomes that name and a list of indices into `places`."""
    places: dict[Shape, int] = {}
    paths = [
        (name, [places.setdefault(shape, len(places)) for shape in clicks])
        for name, alternatives in ways.items()
        for clicks in alternatives
    ]
    return {
        "title": picture.title,
        "prompt": picture.prompt,
        "seats": picture.seats,
        "panels": [_panel_as_json(panel) for panel in picture.panels],
        "places": list(places),
        "paths": paths,
    }


def plain_picture(grid: Json | None, cells: Sequence[str] | None, text: str) -> Picture:
    """From a game's grid and its symbols. With no grid it has no panel, and `text` shows alone."""
    picture = Picture()
    if grid is None or cells is None:
        return picture
    layout = Layout(grid["rows"], grid["columns"], drop=grid["drop"])
    if grid["slanted"]:
        panel = _hexagons(picture, layout)
    elif layout.drop:
        panel = picture.board(layout, "blue", "holes")
    else:
        panel = picture.board(layout)
    is_lettered = bool(re.search(r"\b[XO]\b", text))  # the text speaks of the discs
    for cell, symbol in enumerate(cells[: layout.rows * layout.columns]):
        row, column = divmod(cell, layout.columns)
        x, y = (column + row / 2, row * ROW_OF_HEXAGONS) if grid["slanted"] else (column, row)
        _draw_symbol(panel, x, y, symbol, is_lettered)
    return picture


def _hexagons(picture: Picture, layout: Layout) -> Panel:
    """Like `Picture.board`, with each row half a cell to the right of the last."""
    rows, columns = layout.rows, layout.columns
    panel = picture.panel(columns + (rows - 1) / 2, 1 + (rows - 1) * ROW_OF_HEXAGONS)
    for cell in range(rows * columns):
        row, column = divmod(cell, columns)
        x, y, name = column + row / 2, row * ROW_OF_HEXAGONS, layout.cell_name(cell)
        picture.cells[name] = panel.hexagon(x, y, "#ffffff2b")
        if row == 0:
            panel.label(x, -0.8, name[:-1], size=0.3)
        if column == 0:
            panel.label(x - 0.8, y, str(row + 1), size=0.3)
    return panel


def _draw_symbol(panel: Panel, x: float, y: float, symbol: str, is_lettered: bool) -> None:
    if re.fullmatch(r"[XO](\d*|K)", symbol):
        colour = SEAT_COLOURS["XO".index(symbol[0])]
        panel.disc(x, y, colour, symbol if is_lettered else symbol[1:])
    elif symbol in ("x", "o"):  # a lesser piece, such as a man beside a king
        panel.disc(x, y, SEAT_COLOURS["xo".index(symbol)], size=0.6)
    elif symbol == "+":
        panel.disc(x, y, "white", size=0.3)
    elif symbol == "-":
        panel.line(x - 0.5, y, x + 0.5, y, "white", width=0.16)
    elif symbol == "|":
        panel.line(x, y - 0.5, x, y + 0.5, "white", width=0.16)
    elif symbol.strip() not in (".", ""):
        panel.box(x, y, "white", symbol, width=0.85, height=0.85)


def _is_a_piece_on(shape: Shape, place: Shape) -> bool:
    is_a_detail = shape.width < min(place.width, place.height) / 3
    if shape.kind == "label" or not shape.colour or is_a_detail:
        return False
    reach_x, reach_y = (0.01, 0.01) if place.kind == "line" else (place.width / 2, place.height / 2)
    return abs(shape.x - place.x) < reach_x and abs(shape.y - place.y) < reach_y


def _panel_as_json(panel: Panel) -> Json:
    """Its margin grows to hold what lies outside its cells, such as their coordinates."""
    middle_x, middle_y = (panel.width - 1) / 2, (panel.height - 1) / 2
    beyond = [
        max(
            abs(shape.x - middle_x) + (shape.width - panel.width) / 2,
            abs(shape.y - middle_y) + (shape.height - panel.height) / 2,
        )
        for shape in panel.shapes
        if shape.kind == "label"
    ]
    return {
        "width": panel.width,
        "height": panel.height,
        "margin": round(max([MARGIN, *(1.25 * distance for distance in beyond)]), 3),
        "colour": panel.colour,
        "title": panel.title,
        "shapes": [shape for shape in panel.shapes if shape.colour or shape.text],
    }
