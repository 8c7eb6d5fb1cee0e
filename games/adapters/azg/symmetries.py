"""Sorts what `getSymmetries` returns into fixed mappings, copies to store, and mistakes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.adapters.azg.dialects import Original, Turn
from games.layout import Layout, Symmetry

TRIED_MOVES = 6  # in each sampled position


class Image(NamedTuple):
    """One entry of `getSymmetries`."""

    canonical: Any
    origins: NDArray[np.int64]  # (actions,) the move that each of its moves stands for
    moves: NDArray[np.int64] | None  # its legal moves, unless they contradict the original's


class Sorted(NamedTuple):
    """Entries of `getSymmetries`, by their place in its list."""

    fixed: dict[int, Symmetry]
    stored: set[int]
    wrong: set[int]


def images(dialect: Original, canonical: Any) -> list[Image]:
    labels = np.arange(1, dialect.actions + 1, dtype=np.float32)  # a policy that names its moves
    legal, found = np.flatnonzero(dialect.mask(canonical)), []
    for board, policy in dialect.symmetries(canonical, labels):
        origins = np.rint(np.asarray(policy, np.float64).ravel()).astype(np.int64) - 1
        try:
            moves = np.flatnonzero(dialect.mask(board))
            agrees = np.array_equal(np.sort(origins[moves]), legal)
        except Exception:  # not even a board
            agrees = False
        found.append(Image(board, origins, moves if agrees else None))
    return found


def sort(
    dialect: Original,
    turns: Sequence[Turn],
    encode: Callable[[Any], Any],
    steps_repeat: bool,
) -> Sorted:
    """Judge each entry on these positions."""
    entries: dict[int, list[tuple[Turn, Image]]] = defaultdict(list)
    for turn in turns:
        for place, image in enumerate(images(dialect, turn.canonical)):
            entries[place].append((turn, image))
    result, known = Sorted({}, set(), set()), set()
    for place, pairs in entries.items():
        if not all(_is_sound(dialect, *pair, steps_repeat) for pair in pairs):
            result.wrong.add(place)
        elif len(pairs) < len(turns) or (symmetry := _fixed(pairs, encode)) is None:
            result.stored.add(place)
        elif (mark := (symmetry.cells.tobytes(), symmetry.moves.tobytes())) not in known:
            known.add(mark)
            if any((np.diff(indices) != 1).any() for indices in symmetry):
                result.fixed[place] = symmetry
    return result


def _is_sound(dialect: Original, turn: Turn, image: Image, steps_repeat: bool) -> bool:
    """Whether the legal moves match, and leave the same mover, result and number of moves."""
    if image.moves is None or not steps_repeat:
        return image.moves is not None

    def outline(before: Turn, move: int) -> tuple[int, object]:
        after = dialect.step(before, move, 0)
        results = dialect.results(after)
        return after.seat, dialect.mask(after.canonical).sum() if results is None else [*results]

    moves = image.moves[:: -(-len(image.moves) // TRIED_MOVES)].tolist()
    try:
        turned = dialect.turn(image.canonical, turn.seat)
        return all(
            outline(turned, move) == outline(turn, int(image.origins[move])) for move in moves
        )
    except Exception:
        return False


def _fixed(pairs: list[tuple[Turn, Image]], encode: Callable[[Any], Any]) -> Symmetry | None:
    """The one turn or flip, with one order of moves, that explains every pair."""
    moves = pairs[0][1].origins
    if not np.array_equal(np.sort(moves), np.arange(len(moves))):
        return None
    if not all(np.array_equal(image.origins, moves) for _, image in pairs):
        return None
    views = np.array([encode(turn.canonical) for turn, _ in pairs])  # (pairs, *shape)
    turned = np.array([encode(image.canonical) for _, image in pairs])
    if views.ndim != 4:
        same = np.array_equal(views, turned) and (np.diff(moves) == 1).all()
        return Symmetry(np.arange(views[0].size), moves) if same else None
    turns = Layout(*views.shape[2:]).turns_and_flips()
    views, turned = (stack.reshape(-1, views[0, 0].size) for stack in (views, turned))
    for cells in (np.arange(views.shape[1]), *(turn.cells for turn in turns)):
        if np.array_equal(views[:, cells], turned):
            return Symmetry(cells, moves)
    return None
