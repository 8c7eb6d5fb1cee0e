"""Settles a game's habits, by the user's options or else by seeded trial games."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from games.adapters.azg import symmetries
from games.adapters.azg.boards import Encoder, key
from games.adapters.azg.dialects import NPlayer, Original, Turn, dialect_of
from games.adapters.azg.rules import AzgRules
from games.checker.faults import Fault
from games.checker.symmetry import SymmetryChecker
from games.errors import InputError, RulesError
from games.layout import Symmetry
from games.rules import Position, explain

GAMES, MOVES, LONGEST = 30, 2000, 500  # at most: games, moves in all, and moves in one game
OVERTIME = 10  # moves to play on after the canonical board says that the game is over
ENOUGH = 12  # decisive games, for one seat's winning them all to mean something
T = TypeVar("T")

log = logging.getLogger("zerocoach")

READINGS = {
    "canonical": "from the canonical board",
    "board": "from the true board",
    "colour": "as the winner's colour on the true board",
}
SAMPLES = 40  # positions on which to judge symmetries


class Ending(NamedTuple):
    """Where one reading of results saw a game end."""

    ply: int
    seat: int  # the one to move
    results: tuple[float, ...]


@dataclass
class Trial:
    """One random game, played on until each way of reading a result has had its say."""

    turns: list[Turn]
    moves: list[int] = field(default_factory=list)  # each made with its ply as the seed
    length: int = 0  # moves before the canonical board said that it was over

    def steps(self) -> Iterator[tuple[int, Turn, int, Turn]]:
        """The seed, the turn, the move and the next turn."""
        for ply, (turn, after) in enumerate(pairwise(self.turns[: self.length + 1])):
            yield ply, turn, self.moves[ply], after


def trial_games(dialect: Original) -> list[Trial]:
    rng, found = np.random.default_rng(0), list[Trial]()
    while len(found) < GAMES and sum(len(trial.moves) for trial in found) < MOVES:
        found.append(_trial(dialect, len(found), rng))
    return found


def _trial(dialect: Original, seed: int, rng: np.random.Generator) -> Trial:
    trial, ended = Trial([dialect.start(seed)]), set[str]()
    for ply in range(LONGEST):
        turn = trial.turns[-1]
        ended |= {r for r in dialect.readings if _read(dialect, turn, r) is not None}
        if len(ended) == len(dialect.readings) or ply >= trial.length + OVERTIME:
            break
        try:
            moves = np.flatnonzero(dialect.mask(turn.canonical))
            if len(moves) == 0:
                break
            move = int(rng.choice(moves))
            trial.turns.append(dialect.step(turn, move, ply))
        except Exception:
            if ended:  # the rules owe nothing after the end
                break
            raise
        trial.moves.append(move)
        trial.length += "canonical" not in ended
    return trial


def _read(dialect: Original, turn: Turn, reading: str) -> Any:
    with suppress(Exception):  # a reading that fails never sees an end, and so is not chosen
        return dialect.results(turn, reading)
    return None


def live(dialect: Original, trial: Trial) -> list[Turn]:
    """The turns before the end, by the reading that has been settled."""
    ending = _ending(dialect, trial, dialect.reading)
    return trial.turns[: ending.ply if ending else -1]


def starts_at_random(dialect: Original) -> bool:
    return len({key(dialect.start(seed).board) for seed in range(12)}) > 1


def steps_at_random(dialect: Original, played: list[Trial]) -> bool:
    return any(
        key(dialect.step(turn, move, seed + LONGEST).canonical) != key(after.canonical)
        for trial in played
        for seed, turn, move, after in trial.steps()
    )


def true_board_steps(dialect: Original, played: list[Trial], encode: Callable[[Any], Any]) -> bool:
    """Whether stepping the true board gives the games that stepping the canonical one gave."""
    try:
        for trial in played[:5]:
            turn = trial.turns[0]
            for seed, _, move, after in trial.steps():
                turn = dialect.step(turn, move, seed, "board")
                for look in (encode, dialect.mask):
                    if not np.array_equal(look(turn.canonical), look(after.canonical)):
                        return False
    except Exception:
        return False
    return True


def heeds_player(dialect: Original, played: list[Trial]) -> bool:
    with suppress(Exception):
        return any(dialect.heeds_player(trial.turns[trial.length]) for trial in played)
    return False


def right_reading(dialect: Original, played: list[Trial]) -> str | None:
    """The reading of results that another bears out, or the only one that works, if any."""
    seen = {r: [_ending(dialect, trial, r) for trial in played] for r in dialect.readings}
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


def _ending(dialect: Original, trial: Trial, reading: str) -> Ending | None:
    for ply, turn in enumerate(trial.turns):
        if (results := _read(dialect, turn, reading)) is not None:
            return Ending(ply, turn.seat, tuple(results.tolist()))
    return None


def _decisive(endings: list[Ending | None]) -> list[Ending]:
    return [ending for ending in endings if ending and any(ending.results)]


def adapt(game: Any, name: str, options: dict[str, Any]) -> AzgRules:
    try:
        dialect = dialect_of(game, name)
        played, encoder = _settle_stepping(dialect, options)
        _settle_reading(dialect, played, name, options)
        random_steps = options.get("chance") or (
            "chance" not in options and steps_at_random(dialect, played)
        )
        rules = AzgRules(dialect, encoder, starts_at_random(dialect), random_steps)
    except (InputError, RulesError):
        raise
    except Exception as error:
        raise RulesError(f"{name}, in a trial game, {explain(error)}") from error
    rules.name = name
    _settle_symmetries(rules, played)
    rules.notes = _notes(rules)
    return rules


def _settle_stepping(dialect: Original, options: dict[str, Any]) -> tuple[list[Trial], Encoder]:
    dialect.stepping = options.get("step", "canonical")
    try:
        played = trial_games(dialect)
    except Exception:
        if "step" in options:
            raise
        dialect.stepping = "board"
        played = trial_games(dialect)
    with dialect.lock:
        boards = _sample([turn.canonical for trial in played for turn in trial.turns])
        encoder = Encoder(dialect.game, boards, options.get("encoder"), options.get("channels"))
    undecided = "step" not in options and dialect.stepping == "canonical"
    if undecided and true_board_steps(dialect, played, encoder):
        dialect.stepping = "board"
        played = trial_games(dialect)
    return played, encoder


def _settle_reading(
    dialect: Original, played: list[Trial], name: str, options: dict[str, Any]
) -> None:
    if options.get("read", "canonical") not in dialect.readings:
        raise InputError(f"{name} gives a result for each seat, so read=colour does not apply.")
    ties = options.get("ties") or ("draw" if heeds_player(dialect, played) else "loss")
    dialect.both_lose_is_draw = ties == "draw"
    reading = options.get("read") or right_reading(dialect, played)
    if reading is None:
        log.warning(
            "%s: trial games did not settle how to read getGameEnded(). It is read from the "
            "canonical board, as alpha-zero-general's search does. To overrule that, add %s.",
            name,
            " or ".join(f":read={other}" for other in dialect.readings[1:]),
        )
    dialect.reading = reading or "canonical"


def _settle_symmetries(rules: AzgRules, played: list[Trial]) -> None:
    if not hasattr(rules.dialect.game, "getSymmetries"):
        return
    try:
        turns = _sample([t for trial in played for t in live(rules.dialect, trial)])
        found = symmetries.sort(rules.dialect, turns, rules.encoder, not rules.random_steps)
    except Exception as error:
        log.warning("%s trains without symmetries: getSymmetries() %s", rules.name, explain(error))
        return
    rng = np.random.default_rng(0)
    ends = [rules.play_randomly(rules.start(), rng, 200) for _ in range(5 * bool(found.fixed))]
    kept = {place: s for place, s in found.fixed.items() if _holds(rules, s, ends)}
    rules.symmetries, rules.stored = list(kept.values()), found.stored
    if wrong := sorted(found.wrong | found.fixed.keys() - kept.keys()):
        log.warning(
            "%s: entries %s of getSymmetries(), counting from 0, contradict the rules and are "
            "left out.",
            rules.name,
            ", ".join(map(str, wrong)),
        )


def _holds(rules: AzgRules, symmetry: Symmetry, ends: list[Position]) -> bool:
    checker = SymmetryChecker(rules, symmetry, "")
    try:
        checker.check_shapes(ends[0])
        for end in ends:
            checker.follow(end)
    except Fault:
        return False
    return True


def _sample(items: list[T]) -> list[T]:
    chosen = np.random.default_rng(0).permutation(len(items))[:SAMPLES]
    return [items[0], *(items[index] for index in chosen)]


def _notes(rules: AzgRules) -> list[str]:
    dialect = rules.dialect
    kind = "N-player" if isinstance(dialect, NPlayer) else "original"
    stepped = "canonical" if dialect.stepping == "canonical" else "true"
    random = {"the set-up": rules.random_start, "steps": rules.random_steps}
    return [
        f"The {kind} dialect. Moves are made on the {stepped} board, and results are read "
        f"{READINGS[dialect.reading]}.",
        f"The network sees {rules.encoder.how}, in the shape {rules.observation_shape}.",
        f"Random: {' and '.join(part for part in random if random[part]) or 'nothing'}. "
        f"Symmetries: {len(rules.symmetries)} fixed, {len(rules.stored)} stored as copies.",
    ]
