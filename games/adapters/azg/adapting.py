"""Settles a game's habits, by the user's options or else by probing, and says what it found."""

import logging
from typing import Any, TypeVar

import numpy as np

from games.adapters.azg import probing, symmetries
from games.adapters.azg.boards import Encoder
from games.adapters.azg.dialects import NPlayer, Original, dialect_of
from games.adapters.azg.rules import AzgRules
from games.checker.faults import Fault
from games.checker.symmetry import SymmetryChecker as Mirror
from games.errors import InputError, RulesError
from games.layout import Symmetry
from games.rules import Position, explain

T = TypeVar("T")

log = logging.getLogger("zerocoach")

READINGS = {
    "canonical": "from the canonical board",
    "board": "from the true board",
    "colour": "as the winner's colour on the true board",
}
SAMPLES = 40  # positions on which to judge symmetries


def adapt(game: Any, name: str, options: dict[str, Any]) -> AzgRules:
    try:
        dialect = dialect_of(game, name)
        played, encoder = _settle_stepping(dialect, options)
        _settle_reading(dialect, played, name, options)
        random_steps = options.get("chance") or (
            "chance" not in options and probing.steps_at_random(dialect, played)
        )
        rules = AzgRules(dialect, encoder, probing.starts_at_random(dialect), random_steps)
    except (InputError, RulesError):
        raise
    except Exception as error:
        raise RulesError(f"{name}, in a trial game, {explain(error)}") from error
    rules.name = name
    _settle_symmetries(rules, played)
    rules.notes = _notes(rules)
    return rules


def _settle_stepping(
    dialect: Original, options: dict[str, Any]
) -> tuple[list[probing.Walk], Encoder]:
    dialect.stepping = options.get("step", "canonical")
    try:
        played = probing.walks(dialect)
    except Exception:
        if "step" in options:
            raise
        dialect.stepping = "board"
        played = probing.walks(dialect)
    with dialect.lock:
        boards = _sample([snapshot.canonical for walk in played for snapshot in walk.snapshots])
        encoder = Encoder(dialect.game, boards, options.get("encoder"), options.get("channels"))
    undecided = "step" not in options and dialect.stepping == "canonical"
    if undecided and probing.true_board_steps(dialect, played, encoder):
        dialect.stepping = "board"
        played = probing.walks(dialect)
    return played, encoder


def _settle_reading(
    dialect: Original, played: list[probing.Walk], name: str, options: dict[str, Any]
) -> None:
    if options.get("read", "canonical") not in dialect.readings:
        raise InputError(f"{name} gives a result for each seat, so read=colour does not apply.")
    ties = options.get("ties") or ("draw" if probing.heeds_player(dialect, played) else "loss")
    dialect.both_lose_is_draw = ties == "draw"
    reading = options.get("read") or probing.right_reading(dialect, played)
    if reading is None:
        log.warning(
            "%s: trial games did not settle how to read getGameEnded(). It is read from the "
            "canonical board, as alpha-zero-general's search does. To overrule that, add %s.",
            name,
            " or ".join(f":read={other}" for other in dialect.readings[1:]),
        )
    dialect.reading = reading or "canonical"


def _settle_symmetries(rules: AzgRules, played: list[probing.Walk]) -> None:
    if not hasattr(rules.dialect.game, "getSymmetries"):
        return
    try:
        snapshots = _sample([t for walk in played for t in probing.live(rules.dialect, walk)])
        found = symmetries.sort(rules.dialect, snapshots, rules.encoder, not rules.random_steps)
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
    mirror = Mirror(rules, symmetry, "")
    try:
        mirror.check_shapes(ends[0])
        for end in ends:
            mirror.follow(end)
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
