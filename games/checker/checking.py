"""Plays the random games, and turns the first fault into a report."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from games.checker import faults
from games.checker.faults import Fault
from games.checker.report import Failure, Report
from games.checker.shrinking import random_move, shrink
from games.checker.steps import Examiner
from games.checker.survey import Survey
from games.checker.symmetry import Mirror
from games.errors import InputError, RulesError
from games.game import Game
from games.loading import load
from games.rules import Position, RuleFailure, Rules
from games.watchdog import supervised

THOROUGH = 5  # one game in so many also runs the slow checks: names, drawing, interpreted rules


def check(
    game: str | Path | Game | Rules, games: int = 200, seed: int = 0, seconds: float = 20.0
) -> Report:
    """Prove the laws on so many random games, or as many as fit in `seconds`. Prints nothing."""
    if games < 1 or not seconds > 0 or seed < 0:
        raise InputError("A check needs at least one game, some time, and a seed from 0.")
    name = game.name if isinstance(game, Rules) else type(game).__name__
    name = str(game) if isinstance(game, str | Path) else name
    try:
        try:
            rules = load(game)
        except RuleFailure as failure:
            return Report(name, _written_up(failure.rules, Fault.of(failure)))
        if not rules.copyable:
            raise InputError(
                f"{rules.name} cannot be copied, so it has no laws to prove. Gymnasium's own "
                "gymnasium.utils.env_checker.check_env tests an environment."
            )
        return supervised(lambda: _Check(rules, seconds).run(games, seed))
    except RulesError as error:  # from the watchdog, or with no position to show
        return Report(name, Failure(faults.RETURNS, "", str(error)))


def quick_check(game: str | Path | Game | Rules) -> Report:
    """A check of about half a second, for the start of a run."""
    return check(game, games=10, seconds=0.5)


class _Check:
    def __init__(self, rules: Rules, seconds: float) -> None:
        self.rules, self.examiner, self.survey = rules, Examiner(rules), Survey(rules)
        self.mirrors = [
            Mirror(rules, symmetry, f"symmetries[{index}]")
            for index, symmetry in enumerate(rules.symmetries)
        ]
        self.deadline = time.monotonic() + seconds

    def run(self, games: int, seed: int) -> Report:
        fault = self._first_fault(games, np.random.default_rng(seed))
        if fault is None:
            proven = sum(mirror.proven for mirror in self.mirrors)
            profile = self.survey.profile(proven)
            return Report(self.rules.name, None, self._warnings(), profile, self.rules.notes)
        self.examiner.compares = True
        if fault.position.ply > 0:
            fault = shrink(self.rules, fault, self._replay)
        failure = _written_up(self.rules, fault)
        if self.rules.foreign and fault.law in (faults.REPEATS, faults.SYMMETRY):
            return Report(self.rules.name, None, [f"The check stopped early. {failure}"])
        return Report(self.rules.name, failure)

    def _first_fault(self, games: int, rng: np.random.Generator) -> Fault | None:
        try:
            self._declarations(self.examiner.start())
            for number in range(games):
                if number and time.monotonic() > self.deadline:
                    break
                self.examiner.compares = number % THOROUGH == 0
                position = self.examiner.start()
                while not position.over and (position.ply < 4 or time.monotonic() < self.deadline):
                    position = self.examiner.play(position, random_move(self.rules, position, rng))
                for mirror in self.mirrors:
                    mirror.follow(position)
                self.survey.add(position)
        except RuleFailure as failure:
            return Fault.of(failure)
        except Fault as fault:
            return fault
        return None

    def _declarations(self, start: Position) -> None:
        layout = self.rules.layout
        if layout is not None and len(layout.cells) > self.rules.actions:
            problem = f"has cells for {len(layout.cells)} moves, which is more than `actions`."
            raise Fault(faults.SHAPES, "layout", problem, start)
        for mirror in self.mirrors:
            mirror.check_shapes(start)

    def _replay(self, moves: Sequence[int]) -> Fault | None:
        try:
            position = self.examiner.start()
            for move in moves:
                if position.over or (len(position.moves) and move not in position.moves):
                    break
                position = self.examiner.play(position, move)
            for mirror in self.mirrors:
                mirror.follow(position)
        except RuleFailure as failure:
            return Fault.of(failure)
        except Fault as fault:
            return fault
        return None

    def _warnings(self) -> list[str]:
        warnings = list(self.survey.warnings())
        unproven = [mirror.name for mirror in self.mirrors if not mirror.proven]
        if unproven and self.survey.ends and not self.rules.foreign:
            warnings.append(
                f"Could not prove {', '.join(unproven)}: no position was found that looks like "
                "the image of the start, or of a deal. Training trusts what is declared."
            )
        return warnings


def _written_up(rules: Rules, fault: Fault) -> Failure:
    """Name the moves and draw the board, with rules that may fail at that too."""
    try:
        moves = rules.history(fault.position)
    except RulesError:
        moves = [str(move) for move in faults.moves_to(fault.position)]
    try:
        board = str(rules.draw(fault.position))
    except RulesError:
        board = "" if fault.position.state is None else str(fault.position.state)
    return Failure(fault.law, fault.function, fault.problem, moves, board)
