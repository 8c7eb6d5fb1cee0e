"""Sorts what `getSymmetries` returns into fixed mappings, copies to store, and mistakes."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.adapters.azg.boards import Encoder, key
from games.adapters.azg.dialects import Original, Turn
from games.adapters.azg.trials import Trial, sample
from games.checker.faults import Fault
from games.checker.symmetry import SymmetryChecker
from games.layout import Layout, Symmetry
from games.rules import FAILURES, Rules, explain

log = logging.getLogger("zerocoach")

TRIED_MOVES = 6  # in each sampled position, or fewer if that makes more than TRIES in all
TRIES = 2500
LAST_TURNS = 10  # sampled besides the others, since only their moves have results
ROLLS = 24  # of a random step, before two are held to differ
RIVALS = 200  # moves to try in place of one that does not lead where it should
INQUIRIES = 12  # such searches for one entry


class Image(NamedTuple):
    """One entry of `getSymmetries`."""

    canonical: Any
    origins: NDArray[np.int64]  # (actions,) the move that each of its moves stands for
    moves: NDArray[np.int64] | None = None  # its legal moves, unless they contradict the original's


def images(dialect: Original, turn: Turn) -> list[Image]:
    legal = np.flatnonzero(dialect.mask(turn))
    found = []
    for image in _entries(dialect, turn.canonical):
        with suppress(*FAILURES):  # it need not even be a board
            twin = Turn(image.canonical, None, turn.seat)
            if dialect.masking == "board":
                twin = dialect.turn(image.canonical, turn.seat)
            moves = np.flatnonzero(dialect.mask(twin))
            if np.array_equal(np.sort(image.origins[moves]), legal):
                image = image._replace(moves=moves)
        found.append(image)
    return found


def _entries(dialect: Original, canonical: Any) -> list[Image]:
    labels = np.arange(1, dialect.actions + 1, dtype=np.float32)  # a policy that names its moves
    found = []
    for board, policy in dialect.symmetries(canonical, labels):
        are_arrays = isinstance(board, np.ndarray) and isinstance(canonical, np.ndarray)
        if are_arrays and board.size == canonical.size:
            board = board.reshape(canonical.shape)  # a flat board is made square to be turned
        origins = np.rint(np.asarray(policy, np.float64).ravel()).astype(np.int64) - 1
        found.append(Image(board, origins))
    return found


def settle(
    dialect: Original, encoder: Encoder, rules: Rules, trials: list[Trial], is_random: bool
) -> tuple[list[Symmetry], set[int]]:
    """The fixed symmetries, and the places in `getSymmetries` of the sound ones that are not."""
    games = [live for trial in trials if (live := trial.live(dialect.reading))]
    turns = sample([turn for game in games for turn in game])
    turns += [game[-1] for game in games[:LAST_TURNS]]
    turns = [turn for turn in turns if _turns_back(dialect, turn)]
    try:
        entries: dict[int, list[tuple[Turn, Image]]] = defaultdict(list)
        for turn in turns:
            for place, image in enumerate(images(dialect, turn)):
                entries[place].append((turn, image))
        are_encoded = _are_encoded([pair for pairs in entries.values() for pair in pairs])
        fixed: dict[int, Symmetry] = {}
        stored: set[int] = set()
        wrong: set[int] = set()
        tried = min(max(TRIES // max(len(entries) * len(turns), 1), 1), TRIED_MOVES)
        judge = _Judge(dialect, turns, tried, ROLLS if is_random else 1)
        for place, pairs in entries.items():
            if not (are_encoded or judge.is_sound(pairs)):
                wrong.add(place)
            elif len(pairs) == len(turns) and (found := _fixed(pairs, encoder, rules, are_encoded)):
                fixed[place] = found
            else:
                (wrong if are_encoded else stored).add(place)
    except FAILURES as error:
        log.warning("%s trains without symmetries: getSymmetries() %s", rules.name, explain(error))
        return [], set()

    fixed = _distinct(fixed)
    broken = _broken(rules, fixed, must_prove=are_encoded)
    if wrong | broken:
        log.warning(
            "%s: entries %s of getSymmetries(), counting from 0, %s and are left out.",
            rules.name,
            ", ".join(map(str, sorted(wrong | broken))),
            "are boards already encoded for a network, could not be proved in that form,"
            if are_encoded
            else "contradict the rules",
        )
    return [symmetry for place, symmetry in fixed.items() if place not in broken], stored


def _turns_back(dialect: Original, turn: Turn) -> bool:
    """A game may refuse to turn a board for a player who, on that board, is not the mover."""
    with suppress(*FAILURES):
        dialect.turn(turn.canonical, turn.seat)
        return True
    return False


def _are_encoded(pairs: list[tuple[Turn, Image]]) -> bool:
    """Whether the entries are a network's inputs: arrays, none of which is a board as it stands."""

    def is_input(turn: Turn, image: Image) -> bool:
        is_other = not isinstance(turn.canonical, np.ndarray) or (
            np.shape(image.canonical) != turn.canonical.shape
        )
        return isinstance(image.canonical, np.ndarray) and is_other

    return all(is_input(*pair) for pair in pairs) and any(
        image.moves is None and (np.diff(image.origins) == 1).all() for _, image in pairs
    )


class _Judge:
    """Tries moves on an image and on its original, with the same dice."""

    def __init__(self, dialect: Original, turns: list[Turn], tried: int, rolls: int) -> None:
        self.dialect = dialect
        self.seeds = range(rolls)
        rng = np.random.default_rng(0)
        # Turns hold arrays, so they are known by their identity.
        self.turns = {id(turn): turn for turn in turns}
        self.tried = {
            id(turn): rng.permutation(np.flatnonzero(dialect.mask(turn)))[:tried].tolist()
            for turn in turns
        }
        self.outline = cache(lambda turn, move, seed: self._outline(self.turns[turn], move, seed))
        self.orbit = cache(lambda turn, move, seed: self._orbit(self.turns[turn], move, seed))

    def is_sound(self, pairs: list[tuple[Turn, Image]]) -> bool:
        inquiries = 0
        for turn, image in pairs:
            if image.moves is None:
                return False
            if (np.diff(image.origins) == 1).all() and key(image.canonical) == key(turn.canonical):
                continue
            image_of = dict(zip(image.origins[image.moves].tolist(), image.moves, strict=True))
            for move in self.tried[id(turn)]:
                try:
                    if not self._plays_alike(turn, move, image, int(image_of[move])):
                        return False
                except FAILURES:
                    return False
                with suppress(*FAILURES):  # `getSymmetries` need not take a finished board
                    if inquiries < INQUIRIES and self._strays(turn, move, image, image_of[move]):
                        inquiries += 1
                        if self._has_rival(turn, move, image):
                            return False
        return True

    def _plays_alike(self, turn: Turn, move: int, image: Image, claimed: int) -> bool:
        """Whether the two moves can leave the same mover, results and number of moves."""
        twin = self.dialect.turn(image.canonical, turn.seat)
        ones, others = set(), set()
        for seed in self.seeds:
            ones.add(self.outline(id(turn), move, seed))
            others.add(self._outline(twin, claimed, seed))
            if ones & others:
                return True
        return False

    def _strays(self, turn: Turn, move: int, image: Image, claimed: int) -> bool:
        """Whether the image's move never leads to an image of where the original's leads."""
        wanted, reached = set[Hashable](), set()
        for seed in self.seeds:
            wanted |= {board for board, _ in self.orbit(id(turn), move, seed)}
            reached.add(self._after(image, claimed, seed))
            if wanted & reached:
                return False
        return True

    def _has_rival(self, turn: Turn, move: int, image: Image) -> bool:
        """Whether another of the image's moves does, so that its policy is in the wrong order.

        Straying alone proves nothing, since the list of symmetries need not be complete.
        """
        order = hash(image.origins.tobytes())
        orbits = (self.orbit(id(turn), move, seed) for seed in self.seeds)
        wanted = {board for orbit in orbits for board, moves in orbit if moves == order}

        def mostly_hits(rival: int, seeds: Iterable[int]) -> bool:
            return bool(np.mean([self._after(image, rival, s) in wanted for s in seeds]) >= 0.5)

        assert image.moves is not None
        return any(
            mostly_hits(rival, self.seeds[:2]) and mostly_hits(rival, self.seeds)
            for rival in image.moves[:RIVALS]
        )

    def _outline(self, turn: Turn, move: int, seed: int) -> Hashable:
        after = self.dialect.step(turn, move, seed)
        results = self.dialect.results(after)
        return after.seat, self.dialect.mask(after).sum() if results is None else (*results,)

    def _orbit(self, turn: Turn, move: int, seed: int) -> set[tuple[Hashable, int]]:
        """The board after a move, still as its mover sees it, and its images, with their orders."""
        board, _ = self.dialect.next_state(turn.canonical, 0, move, seed)
        itself = Image(board, np.arange(self.dialect.actions))
        return {
            (hash(key(image.canonical)), hash(image.origins.tobytes()))
            for image in [itself, *_entries(self.dialect, board)]
        }

    def _after(self, image: Image, move: int, seed: int) -> Hashable:
        return hash(key(self.dialect.next_state(image.canonical, 0, int(move), seed)[0]))


def _fixed(
    pairs: list[tuple[Turn, Image]], encoder: Encoder, rules: Rules, are_encoded: bool
) -> Symmetry | None:
    """The one order of cells, with one order of moves, that explains every pair."""
    moves = pairs[0][1].origins
    if not np.array_equal(np.sort(moves), np.arange(len(moves))):
        return None
    if not all(np.array_equal(image.origins, moves) for _, image in pairs):
        return None
    views = np.stack([encoder(turn.canonical) for turn, _ in pairs])  # (pairs, *shape)
    look = encoder.arranged if are_encoded else encoder
    try:
        turned = np.stack([look(image.canonical) for _, image in pairs]).reshape(views.shape)
    except (KeyError, ValueError):  # encoded in another way than the network sees
        return None
    if views.ndim == 4:
        turns = Layout(*views.shape[2:]).turns_and_flips()
        planes, wanted = (stack.reshape(-1, views[0, 0].size) for stack in (views, turned))
        orders = [np.arange(planes.shape[1]), *(turn.cells for turn in turns)]
        cells = next((order for order in orders if np.array_equal(planes[:, order], wanted)), None)
        return None if cells is None else Symmetry(cells, moves)
    cells = np.arange(rules.observation_shape[0])  # the features, and then the seats
    if np.array_equal(views, turned) and (np.diff(moves) == 1).all():
        return Symmetry(cells, moves)
    # An encoded image cannot be stored, so its features are told apart by their values.
    column_of = {column.tobytes(): index for index, column in enumerate(views.T)}
    sources = [column_of.get(column.tobytes(), -1) for column in turned.T]
    if not are_encoded or sorted(sources) != list(range(views.shape[1])):
        return None
    cells[: len(sources)] = sources
    return Symmetry(cells, moves)


def _distinct(fixed: dict[int, Symmetry]) -> dict[int, Symmetry]:
    """Without repeats, and without the identity."""
    first: dict[Hashable, int] = {}
    for place, symmetry in fixed.items():
        if any((np.diff(indices) != 1).any() for indices in symmetry):
            first.setdefault((symmetry.cells.tobytes(), symmetry.moves.tobytes()), place)
    return {place: fixed[place] for place in first.values()}


def _broken(rules: Rules, fixed: dict[int, Symmetry], must_prove: bool) -> set[int]:
    """The places of those that fail in whole games."""
    rng = np.random.default_rng(0)
    ends = [rules.play_randomly(rules.start(), rng, 200) for _ in range(5 if fixed else 0)]
    broken = set()
    for place, symmetry in fixed.items():
        checker = SymmetryChecker(rules, symmetry, "")
        try:
            checker.check_shapes(ends[0])
            for end in ends:
                checker.follow(end)
        except Fault:
            broken.add(place)
        if must_prove and not checker.proven:
            broken.add(place)
    return broken
