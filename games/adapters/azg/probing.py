"""Settles a game's habits, by the user's options or else by trial games, and says what it chose."""

import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from games.adapters.azg import symmetries
from games.adapters.azg.boards import Encoder, choose_encoder, key
from games.adapters.azg.dialects import Original, Turn, dialect_of, generator_states
from games.adapters.azg.results import settle_results
from games.adapters.azg.rules import AzgRules
from games.adapters.azg.trials import Step, Trial, play_trials, require_no_memory, sample
from games.errors import InputError, RulesError
from games.rules import FAILURES, explain

log = logging.getLogger("zerocoach")

BOARDS = {"canonical": "the canonical board", "board": "the true board"}
READINGS = {
    "canonical": "from the canonical board",
    "board": "from the true board",
    "colour": "as the winner's colour on the true board",
}
TIES = {
    "draw": "is a draw. To overrule: ties=loss.",
    "loss": "is lost for the mover. To overrule: ties=draw.",
    "stuck": "is lost for a mover who cannot move, and else a draw. To overrule: ties=draw|loss.",
}
REROLLS = 50  # of the steps that draw random numbers, to see a rare outcome


def adapt(game: Any, name: str, options: dict[str, Any]) -> AzgRules:
    try:
        dialect = dialect_of(game, name)
        trials = _first_trials(dialect, options)
        require_no_memory(dialect, trials, may_be_random=options.get("chance", False))
        encoder = _encoder(dialect, trials, options)
        has_canonical_form = _has_canonical_form(trials)
        if _settle_boards(dialect, trials, encoder, options, has_canonical_form):
            trials = play_trials(dialect)
        random_steps = _settle_chance(dialect, trials, options.get("chance"))
        if dialect.needs_seed:
            trials = play_trials(dialect)
        settle_results(dialect, trials, options, has_canonical_form)
        dialect.results(trials[0].turns[0])  # if it raises, the trials have kept quiet about it
        random_start = len({key(dialect.start(seed).board) for seed in range(12)}) > 1
        rules = AzgRules(dialect, encoder, random_start, random_steps)
    except (InputError, RulesError):
        raise
    except FAILURES as error:
        raise RulesError(f"{name}, in a trial game, {explain(error)}") from error
    if dialect.players > 1 and not any(turn.seat for trial in trials for turn in trial.turns):
        log.warning("%s: in the trial games, getNextState() never gave another seat a turn.", name)
    if options.get("symmetries", True) and hasattr(game, "getSymmetries"):
        found = symmetries.settle(dialect, encoder, rules, trials, random_steps)
        rules.symmetries, rules.stored = found
    rules.notes = _notes(rules)
    return rules


def _first_trials(dialect: Original, options: dict[str, Any]) -> list[Trial]:
    """Play on canonical boards, as the framework's own search does, or else on the true ones."""
    ways = [
        (options.get("step", stepping), options.get("moves", masking))
        for stepping, masking in [("canonical", "canonical"), ("board", "canonical")]
    ]
    ways.append((options.get("step", "board"), options.get("moves", "board")))
    if options.get("moves") == "board":  # then its moves are numbered on the true board
        ways = ways[-1:]
    failures: list[BaseException] = []
    for way in dict.fromkeys(ways):
        dialect.stepping, dialect.masking = way
        try:
            return play_trials(dialect)
        except FAILURES as error:
            failures.append(error)
    raise failures[0]


def _encoder(dialect: Original, trials: list[Trial], options: dict[str, Any]) -> Encoder:
    samples = sample([turn.canonical for trial in trials for turn in trial.turns])
    steps = sample([step for trial in trials for step in trial.steps], 300)
    decisions = [(step.turn.canonical, step.turn.seat, step.branching) for step in steps]
    with dialect.lock:
        name, channels = options.get("encoder"), options.get("channels")
        return choose_encoder(dialect.game, samples, decisions, name, channels)


def _has_canonical_form(trials: list[Trial]) -> bool:
    """Whether `getCanonicalForm` ever does more than return the board."""
    turns = [turn for trial in trials for turn in trial.turns if turn.seat]
    return any(key(turn.canonical) != key(turn.board) for turn in sample(turns))


def _settle_boards(
    dialect: Original,
    trials: list[Trial],
    encode: Encoder,
    options: dict[str, Any],
    has_canonical_form: bool,
) -> bool:
    """Choose the boards that moves are listed and made on. Returns whether the choice changed."""
    before = dialect.stepping, dialect.masking
    may_step = "step" not in options and dialect.stepping == "canonical"
    steps_alike = not may_step or _true_board_steps_alike(dialect, trials, encode)
    if may_step and steps_alike:
        dialect.stepping = "board"
    if "moves" not in options and dialect.masking == "canonical":
        turns = sample([turn for trial in trials for turn in trial.live("canonical") if turn.seat])
        masks_alike = not _any(turns, lambda turn: _true_board_has_other_moves(dialect, turn))
        if has_canonical_form and steps_alike and not masks_alike:
            log.warning(
                "%s: getValidMoves() gives the second player other moves on the true board than "
                "on the canonical one. The canonical ones are used, as in alpha-zero-general's "
                "search. To overrule that, add :moves=board.",
                dialect.name,
            )
        # If nothing turns the board round, only `player` says whose move it is.
        heeds_player = not (steps_alike and masks_alike)
        if heeds_player and not (has_canonical_form or _turns_itself(trials, encode)):
            dialect.stepping = options.get("step", "board")
            dialect.masking = dialect.stepping
    return (dialect.stepping, dialect.masking) != before


def _true_board_steps_alike(dialect: Original, trials: list[Trial], encode: Encoder) -> bool:
    """Whether stepping the true board gives the games that stepping the canonical one gave."""
    try:
        for trial in trials[:5]:
            turn = trial.turns[0]
            for _, move, seed, after, _ in trial.steps:
                turn = dialect.step(turn, move, seed, "board")
                if not np.array_equal(encode(turn.canonical), encode(after.canonical)):
                    return False
                if not np.array_equal(dialect.mask(turn), dialect.mask(after)):
                    return False
    except FAILURES:
        return False
    return True


def _true_board_has_other_moves(dialect: Original, turn: Turn) -> bool:
    """Moves may be numbered differently on the two boards, so only their count is compared."""
    true = dialect.mask(turn, "board")
    ignores_player = np.array_equal(true, dialect.mask(turn._replace(seat=0), "board"))
    return not ignores_player and true.sum() != dialect.mask(turn).sum()


def _turns_itself(trials: list[Trial], encode: Encoder) -> bool:
    """Whether each step swaps the sides, so that a board is most like that of two moves before."""
    nearer = 0
    for trial in trials[:5]:
        views = np.sign([encode(step.turn.canonical) for step in trial.steps[:50]])
        one_move = abs(views[1:-1] - views[:-2]).sum()
        two_moves = abs(views[2:] - views[:-2]).sum()
        nearer += int(one_move - two_moves)
    return nearer > 0


def _any(turns: list[Turn], test: Callable[[Turn], bool]) -> bool:
    """A game need not answer questions that its own framework never asks."""
    with suppress(*FAILURES):
        return any(map(test, turns))
    return False


def _settle_chance(dialect: Original, trials: list[Trial], option: bool | None) -> bool:
    """Whether steps are random."""
    if option is False or _steps_vary(dialect, trials):
        return option is not False
    if dialect.takes_seed:
        dialect.needs_seed = True
        dialect.needs_seed = _steps_vary(dialect, trials)
    return dialect.needs_seed or bool(option)


def _steps_vary(dialect: Original, trials: list[Trial]) -> bool:
    steps = [step for trial in trials for step in trial.steps]
    seeds = count(2**30)

    def varies(step: Step) -> bool:
        again = dialect.step(step.turn, step.move, next(seeds))
        return key(again.canonical) != key(step.after.canonical)

    def draws(step: Step) -> bool:
        with dialect.seeded(0):
            before = generator_states()
            dialect.step(step.turn, step.move)
            return generator_states() != before

    return any(map(varies, steps)) or any(map(varies, [*filter(draws, sample(steps))] * REROLLS))


def _notes(rules: AzgRules) -> list[str]:
    dialect, encoder = rules.dialect, rules.encoder

    def others(option: str, chosen: str, choices: Any) -> str:
        return f"{option}={'|'.join(choice for choice in choices if choice != chosen)}"

    random = {"the set-up": rules.random_start, "steps": rules.random_steps}
    sight = ["encoder=" + ("|".join(encoder.alternatives) or "NAME")]
    if encoder.channels:
        sight.append(others("channels", encoder.channels, ("first", "last")))
    notes = [
        f"The {dialect.title} dialect of alpha-zero-general. Options follow the game, as in "
        ":read=board,chance=true.",
        f"Legal moves are those of {BOARDS[dialect.masking]}. "
        f"To overrule: {others('moves', dialect.masking, BOARDS)}.",
        f"Moves are made on {BOARDS[dialect.stepping]}, and results are read "
        f"{READINGS[dialect.reading]}. To overrule: {others('step', dialect.stepping, BOARDS)}, "
        f"{others('read', dialect.reading, dialect.readings)}.",
        f"Results are margins, of at most {dialect.margin:g}. To overrule: margins=false|NUMBER."
        if dialect.margin
        else "A result under 0.25 is a draw, and none exceeds 1. To overrule: margins=true.",
        f"Random: {' and '.join(part for part in random if random[part]) or 'nothing'}. "
        f"To overrule: chance={str(not rules.random_steps).lower()}.",
        f"The network sees {encoder.how}, in the shape {rules.observation_shape}. "
        f"To overrule: {', '.join(sight)}.",
        f"Symmetries: {len(rules.symmetries)} fixed, {len(rules.stored)} stored as copies."
        + (" To overrule: symmetries=false." if rules.symmetries or rules.stored else ""),
    ]
    if "colour" in dialect.readings:
        notes.insert(4, f"A board that is lost for both players {TIES[dialect.ties]}")
    return notes
