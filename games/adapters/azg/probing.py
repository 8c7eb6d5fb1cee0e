"""Finds out a game's habits from seeded random games."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from games.adapters.azg.boards import key
from games.adapters.azg.dialects import Original, Snapshot

GAMES, MOVES, LONGEST = 30, 2000, 500  # at most: games, moves in all, and moves in one game
OVERTIME = 10  # moves to play on after the canonical board says that the game is over
ENOUGH = 12  # decisive games, for one seat's winning them all to mean something


class Ending(NamedTuple):
    """Where one reading of results saw a game end."""

    ply: int
    seat: int  # the one to move
    results: tuple[float, ...]


@dataclass
class Walk:
    """One random game, played on until each way of reading a result has had its say."""

    snapshots: list[Snapshot]
    moves: list[int] = field(default_factory=list)  # each made with its ply as the seed
    length: int = 0  # moves before the canonical board said that it was over

    def steps(self) -> Iterator[tuple[int, Snapshot, int, Snapshot]]:
        """The seed, the snapshot, the move and the next snapshot."""
        for ply, (snapshot, after) in enumerate(pairwise(self.snapshots[: self.length + 1])):
            yield ply, snapshot, self.moves[ply], after


def walks(dialect: Original) -> list[Walk]:
    rng, found = np.random.default_rng(0), list[Walk]()
    while len(found) < GAMES and sum(len(walk.moves) for walk in found) < MOVES:
        found.append(_walk(dialect, len(found), rng))
    return found


def _walk(dialect: Original, seed: int, rng: np.random.Generator) -> Walk:
    walk, ended = Walk([dialect.start(seed)]), set[str]()
    for ply in range(LONGEST):
        snapshot = walk.snapshots[-1]
        ended |= {r for r in dialect.readings if _read(dialect, snapshot, r) is not None}
        if len(ended) == len(dialect.readings) or ply >= walk.length + OVERTIME:
            break
        try:
            moves = np.flatnonzero(dialect.mask(snapshot.canonical))
            if len(moves) == 0:
                break
            move = int(rng.choice(moves))
            walk.snapshots.append(dialect.step(snapshot, move, ply))
        except Exception:
            if ended:  # the rules owe nothing after the end
                break
            raise
        walk.moves.append(move)
        walk.length += "canonical" not in ended
    return walk


def _read(dialect: Original, snapshot: Snapshot, reading: str) -> Any:
    with suppress(Exception):  # a reading that fails never sees an end, and so is not chosen
        return dialect.results(snapshot, reading)
    return None


def live(dialect: Original, walk: Walk) -> list[Snapshot]:
    """The snapshots before the end, by the reading that has been settled."""
    ending = _ending(dialect, walk, dialect.reading)
    return walk.snapshots[: ending.ply if ending else -1]


def starts_at_random(dialect: Original) -> bool:
    return len({key(dialect.start(seed).board) for seed in range(12)}) > 1


def steps_at_random(dialect: Original, played: list[Walk]) -> bool:
    return any(
        key(dialect.step(snapshot, move, seed + LONGEST).canonical) != key(after.canonical)
        for walk in played
        for seed, snapshot, move, after in walk.steps()
    )


def true_board_steps(dialect: Original, played: list[Walk], encode: Callable[[Any], Any]) -> bool:
    """Whether stepping the true board gives the games that stepping the canonical one gave."""
    try:
        for walk in played[:5]:
            snapshot = walk.snapshots[0]
            for seed, _, move, after in walk.steps():
                snapshot = dialect.step(snapshot, move, seed, "board")
                for look in (encode, dialect.mask):
                    if not np.array_equal(look(snapshot.canonical), look(after.canonical)):
                        return False
    except Exception:
        return False
    return True


def heeds_player(dialect: Original, played: list[Walk]) -> bool:
    with suppress(Exception):
        return any(dialect.heeds_player(walk.snapshots[walk.length]) for walk in played)
    return False


def right_reading(dialect: Original, played: list[Walk]) -> str | None:
    """The reading of results that another bears out, or the only one that works, if any."""
    seen = {r: [_ending(dialect, walk, r) for walk in played] for r in dialect.readings}
    ends = [any(endings) for endings in zip(*seen.values(), strict=True)]
    # A reading is out if it misses the end of a game that can go no further.
    stuck = [
        end and len(w.moves) < w.length + OVERTIME for end, w in zip(ends, played, strict=True)
    ]
    seen = {
        reading: endings
        for reading, endings in seen.items()
        if any(endings) and all(ending for ending, s in zip(endings, stuck, strict=True) if s)
    }
    canonical, board, colour = (seen.get(r, []) for r in ("canonical", "board", "colour"))
    if canonical and canonical == colour:
        return "canonical"
    # With the first seat to move, these two ask the same question, and agree for nothing.
    if board == colour and any(end.seat for end in _decisive(board)):
        return "board"
    # With enough games, a reading is also out if it lets only one seat win, and another does not.
    varied = [r for r in seen if len({end.results for end in _decisive(seen[r])}) > 1]
    if len(varied) == 1 and len(_decisive(seen[varied[0]])) >= ENOUGH:
        in_step = [end and end.ply for end in colour] == [end and end.ply for end in canonical]
        if canonical != board or in_step:
            return varied[0]
    if canonical and canonical == board:
        return "canonical"
    return next(iter(seen)) if len(seen) == 1 else None


def _ending(dialect: Original, walk: Walk, reading: str) -> Ending | None:
    for ply, snapshot in enumerate(walk.snapshots):
        if (results := _read(dialect, snapshot, reading)) is not None:
            return Ending(ply, snapshot.seat, tuple(results.tolist()))
    return None


def _decisive(endings: list[Ending | None]) -> list[Ending]:
    return [ending for ending in endings if ending and any(ending.results)]
