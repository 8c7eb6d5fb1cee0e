"""Settles what the numbers of `getGameEnded` mean: whose they are, how large, and what a tie is."""

import logging
import math
from contextlib import suppress
from typing import Any

import numpy as np

from games.adapters.azg.dialects import DRAW, TINY, Original, Turn
from games.adapters.azg.trials import OVERTIME, Ending, Trial, play_trials, sample
from games.errors import InputError
from games.rules import FAILURES

log = logging.getLogger("zerocoach")

ENOUGH = 12  # decisive games, for one seat's winning them all to mean something
MORE = 4  # times the usual trial games, where those leave the reading open


def settle_results(
    dialect: Original, trials: list[Trial], options: dict[str, Any], has_canonical_form: bool
) -> None:
    if options.get("read", "canonical") not in dialect.readings:
        raise InputError(
            f"{dialect.name} gives a result for each seat, so read=colour does not apply."
        )
    dialect.margin = _margin(dialect, trials, options.get("margins"))
    dialect.ties = options.get("ties") or _ties(dialect, trials)
    if "read" in options:
        dialect.reading = options["read"]
        return
    dialect.reading, is_sure = _reading(dialect, trials, has_canonical_form)
    decisive = _decisive([trial.ending(dialect, dialect.reading) for trial in trials])
    if not is_sure and 0 < len(decisive) < ENOUGH:
        dialect.reading, is_sure = _reading(dialect, play_trials(dialect, MORE), has_canonical_form)
    if not is_sure:
        log.warning(
            "%s: trial games did not settle how to read getGameEnded(). It is taken as "
            "read=%s%s. To overrule that, add %s.",
            dialect.name,
            dialect.reading,
            ", as in alpha-zero-general's search" if dialect.reading == "canonical" else "",
            " or ".join(f":read={other}" for other in dialect.readings if other != dialect.reading),
        )


def _margin(dialect: Original, trials: list[Trial], option: float | None) -> float:
    """A bound on the margins, or 0 if results are only wins, losses and marks for a draw."""
    if not isinstance(option, bool | None):
        return float(option)
    seen = set()
    for trial in trials:
        # Both of these ask as the first player, so that a draw's mark always has one sign.
        if reading := next((r for r in ("canonical", "colour") if r in trial.ends), None):
            seen |= set(dialect.ended(trial.turns[trial.ends[reading]], reading).round(6).tolist())
    sizes = {abs(result) for result in seen if abs(result) > TINY}
    small = {result for result in seen if TINY < abs(result) < DRAW}
    are_marks = len(small) <= 2 and len({result > 0 for result in small}) <= 1
    are_wins = len({size for size in sizes if size >= DRAW}) <= 1 or max(sizes) <= 1
    if option is False or (option is None and are_marks and are_wins and len(sizes) <= 3):
        return 0.0
    largest = max(sizes, default=1)
    # Good play wins by more than random play does.
    return 1.0 if largest <= 1 else 2.0 ** math.ceil(math.log2(2 * largest))


def _ties(dialect: Original, trials: list[Trial]) -> str:
    """What it means if both players get the same answer, such as that both have lost.

    Where the answer depends on who asks, it is a tie that the game forgot. But where whoever
    cannot move loses, both may be stuck at once. Such a game gives each player moves of their
    own, and a stuck mover always the same result.
    """
    ends = [trial.turns[len(trial.steps)] for trial in trials]
    try:
        if not any(map(dialect.heeds_player, ends)):
            return "loss"
    except FAILURES:
        return "loss"
    with suppress(*FAILURES):
        when_stuck = {dialect.ended(end, "canonical")[0] for end in ends if dialect.is_stuck(end)}
        turns = sample([turn for trial in trials for turn in trial.live("canonical")])
        if len(when_stuck - {0}) <= 1 and any(_has_own_moves(dialect, turn) for turn in turns):
            return "stuck"
    return "draw"


def _has_own_moves(dialect: Original, turn: Turn) -> bool:
    return not np.array_equal(dialect.mask(turn), dialect.mask(dialect.passed(turn)))


def _reading(dialect: Original, trials: list[Trial], has_canonical_form: bool) -> tuple[str, bool]:
    """The likeliest reading, and whether another bears it out or no other works."""
    seen = _workable(dialect, trials)
    if dialect.masking == "board" and not has_canonical_form:  # no board is the mover's own
        seen.pop("canonical", None)
    canonical, board, colour = (seen.get(r, []) for r in ("canonical", "board", "colour"))
    # The readings that let more than one seat win.
    varied = [r for r in seen if len({(*np.sign(e.results),) for e in _decisive(seen[r])}) > 1]
    in_step = [end and end.ply for end in colour] == [end and end.ply for end in canonical]

    if canonical and canonical == colour:
        if has_canonical_form or board != colour:
            return "canonical", True
        # The first seat was to move at every win, so all readings asked the same question. That
        # is as good as an answer only if every game has the same length.
        return "board", len({end.ply for end in board if end}) == 1
    if board == colour and any(end.seat for end in _decisive(board)):
        # A result that is the mover's, and is then multiplied by `player`, looks just like a game
        # that one side always wins. It is the more common of the two.
        if varied == ["canonical"] and in_step:
            return "canonical", False
        return "board", True
    is_only_fair_one = len(varied) == 1 and len(_decisive(seen[varied[0]])) >= ENOUGH
    if is_only_fair_one and (canonical != board or in_step):
        return varied[0], True
    if canonical and canonical == board:
        # Without a canonical form these two ask about one board, and the answer may be a colour.
        return "canonical", has_canonical_form or "colour" not in varied
    return next(iter(seen), "canonical"), len(seen) == 1


def _workable(dialect: Original, trials: list[Trial]) -> dict[str, list[Ending | None]]:
    """Each trial's ending, by the readings that see the end of every game that cannot go on."""
    is_stuck = [bool(trial.ends) and trial.overtime < OVERTIME for trial in trials]
    seen = {r: [trial.ending(dialect, r) for trial in trials] for r in dialect.readings}
    return {
        reading: endings
        for reading, endings in seen.items()
        if any(endings) and all(end for end, stuck in zip(endings, is_stuck, strict=True) if stuck)
    }


def _decisive(endings: list[Ending | None]) -> list[Ending]:
    return [ending for ending in endings if ending and any(ending.results)]
