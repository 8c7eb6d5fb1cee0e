"""Seeded random games, from which a game's habits are found out."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from games.adapters.azg.boards import key
from games.adapters.azg.dialects import Original, Turn
from games.errors import InputError
from games.rules import FAILURES

T = TypeVar("T")

GAMES, MOVES, LONGEST = 30, 2000, 500  # at most: games, moves in all, and moves in one game
OVERTIME = 10  # moves to play on after the canonical board says that the game is over
SAMPLES = 40


class Ending(NamedTuple):
    """Where one reading of results saw a game end."""

    ply: int
    seat: int  # the one to move
    results: tuple[float, ...]


class Step(NamedTuple):
    turn: Turn
    move: int
    seed: int
    after: Turn
    branching: int  # the number of legal moves


@dataclass
class Trial:
    """One random game, played on until each way of reading a result has had its say."""

    turns: list[Turn]
    steps: list[Step] = field(default_factory=list)  # until the canonical board said it was over
    ends: dict[str, int] = field(default_factory=dict)  # by reading, the ply at which it was over

    @property
    def overtime(self) -> int:
        return len(self.turns) - 1 - len(self.steps)

    def live(self, reading: str) -> list[Turn]:
        """The turns before the end."""
        return self.turns[: self.ends.get(reading, -1)]

    def ending(self, dialect: Original, reading: str) -> Ending | None:
        if reading not in self.ends:
            return None
        turn = self.turns[self.ends[reading]]
        results = _read(dialect, turn, reading)
        return None if results is None else Ending(self.ends[reading], turn.seat, (*results,))


def play_trials(dialect: Original, times: int = 1) -> list[Trial]:
    """The usual number of games, or so many times that. Checkpoints rely on them staying as they
    are, since the encoder is chosen on their boards.
    """
    rng = np.random.default_rng(0)
    trials: list[Trial] = []
    while len(trials) < times * GAMES and sum(len(t.turns) - 1 for t in trials) < times * MOVES:
        trials.append(_play(dialect, len(trials), rng))
    return trials


def sample(items: list[T], count: int = SAMPLES) -> list[T]:
    """The first item, and so many at random."""
    chosen = np.random.default_rng(0).permutation(len(items))[:count]
    return [*items[:1], *(items[index] for index in chosen)]


def _play(dialect: Original, number: int, rng: np.random.Generator) -> Trial:
    trial = Trial([dialect.start(number)])
    sizes = set()
    for ply in range(LONGEST):
        turn = trial.turns[-1]
        for reading in dialect.readings:
            if reading not in trial.ends and _read(dialect, turn, reading) is not None:
                trial.ends[reading] = ply
        if len(trial.ends) == len(dialect.readings) or trial.overtime >= OVERTIME:
            break
        try:
            mask = dialect.mask(turn)
            if not mask.any():
                break
            move = int(rng.choice(np.flatnonzero(mask)))
            seed = number * LONGEST + ply
            trial.turns.append(dialect.step(turn, move, seed))
        except FAILURES:
            if trial.ends:  # the rules owe nothing after the end
                break
            raise
        if "canonical" not in trial.ends:
            trial.steps.append(Step(turn, move, seed, trial.turns[-1], int(mask.sum())))
        sizes.add(len(mask))
    if len(sizes) > 1:
        raise InputError(
            f"{dialect.name}: getValidMoves() returned from {min(sizes)} to {max(sizes)} numbers. "
            f"It must return a 0 or a 1 for each of the {dialect.actions} actions."
        )
    return trial


def _read(dialect: Original, turn: Turn, reading: str) -> Any:
    with suppress(*FAILURES):  # a reading that fails never sees an end, and so is not chosen
        return dialect.results(turn, reading)
    return None


def require_no_memory(dialect: Original, trials: list[Trial], may_be_random: bool) -> None:
    """Refuse a game that keeps part of its state in the instance, which a search cannot rewind.

    Such a game answers differently when it is asked again about an earlier board. Its steps
    differ from those of a game with dice in that a replay from the start repeats them.
    """
    for trial in trials[:5]:
        for step in trial.steps:  # which winds on any counter, as a search would
            dialect.step(step.turn, step.move, step.seed)
        for turn, move, seed, after, branching in reversed(trial.steps[:SAMPLES]):
            if _read(dialect, turn, "canonical") is not None:
                raise _memory_error(dialect, "getGameEnded")
            mask = dialect.mask(turn)
            if mask.sum() != branching or not mask[move]:
                raise _memory_error(dialect, "getValidMoves")
            if not may_be_random and _differ(dialect.step(turn, move, seed), after):
                if all(_replays(dialect, number, each) for number, each in enumerate(trials)):
                    raise _memory_error(dialect, "getNextState")
                may_be_random = True


def _replays(dialect: Original, number: int, trial: Trial) -> bool:
    turn = dialect.start(number)
    for step in trial.steps:
        turn = dialect.step(turn, step.move, step.seed)
        if _differ(turn, step.after):
            return False
    return True


def _differ(one: Turn, other: Turn) -> bool:
    return key(one.canonical) != key(other.canonical)


def _memory_error(dialect: Original, method: str) -> InputError:
    escape = " If it only rolls dice, add :chance=true." if method == "getNextState" else ""
    return InputError(
        f"{dialect.name}: {method}() gave two answers about one board. A search returns to earlier "
        "boards, so all that changes during a game, such as a count of moves, a roll or a deck, "
        f"must be in the board, and not in the game's own attributes.{escape}"
    )
