"""Plays the random games, and turns the first fault into a report."""

import time
from collections.abc import Sequence
from os import PathLike

import numpy as np

from games.checker import faults
from games.checker.faults import Fault, StepChecker
from games.checker.report import Failure, Report
from games.checker.shrinking import random_move, shrink
from games.checker.statistics import Statistics
from games.checker.symmetry import SymmetryChecker
from games.errors import InputError, RulesError
from games.loading import GameLike, load
from games.rules import Position, RuleFailure, Rules
from games.watchdog import supervised

THOROUGH = 5  # one game in so many also runs the slow checks: names, drawing, interpreted rules


def check(game: GameLike, games: int = 200, seed: int = 0, seconds: float = 20.0) -> Report:
    """Prove the laws on so many random games, or as many as fit in `seconds`. Prints nothing."""
    if games < 1 or not seconds > 0 or seed < 0:
        raise InputError("A check needs at least one game, some time, and a seed from 0.")
    name = _name_of(game)
    try:
        try:
            rules = load(game)
        except RuleFailure as failure:
            return Report(name, _failure_of(failure.rules, Fault.of(failure)))
        if not rules.copyable:
            raise InputError(
                f"{rules.name} cannot be copied, so it has no laws to prove. Gymnasium's own "
                "gymnasium.utils.env_checker.check_env tests an environment."
            )
        return supervised(lambda: _Check(rules, seconds).run(games, seed))
    except RulesError as error:  # from the watchdog, or with no position to show
        return Report(name, Failure(faults.RETURNS, "", str(error)))


def quick_check(game: GameLike) -> Report:
    """A check of about half a second, for the start of a run. It need not finish a game."""
    return check(game, games=10, seconds=0.5)


def _name_of(game: GameLike) -> str:
    """For the report on a game that may fail to load."""
    if isinstance(game, Rules):
        return game.name
    if isinstance(game, str | PathLike):
        return str(game)
    return game.__name__ if isinstance(game, type) else type(game).__name__


class _Check:
    def __init__(self, rules: Rules, seconds: float) -> None:
        self.rules = rules
        self.steps = StepChecker(rules)
        self.statistics = Statistics(rules)
        self.symmetries = [
            SymmetryChecker(rules, symmetry, f"symmetries[{index}]")
            for index, symmetry in enumerate(rules.symmetries)
        ]
        self.deadline = time.monotonic() + seconds

    def run(self, games: int, seed: int) -> Report:
        rules = self.rules
        fault = self._first_fault(games, np.random.default_rng(seed))
        if fault is None:
            warnings = self._warnings()
        else:
            self.steps.thorough = True
            if fault.position.ply > 0:
                fault = shrink(rules, fault, self._replay)
            failure = _failure_of(rules, fault)
            if not (rules.foreign and fault.law in (faults.REPEATS, faults.SYMMETRY)):
                return Report(rules.name, failure, notes=rules.notes)
            warnings = [f"The check stopped early. {failure}"]
        profile = self.statistics.profile(sum(symmetry.proven for symmetry in self.symmetries))
        return Report(rules.name, warnings=warnings, profile=profile, notes=rules.notes)

    def _first_fault(self, games: int, rng: np.random.Generator) -> Fault | None:
        try:
            self._check_declarations(self.steps.start())
            for number in range(games):
                if number and time.monotonic() > self.deadline:
                    break
                self.steps.thorough = number % THOROUGH == 0
                position = self.steps.start()
                while not position.over and (position.ply < 4 or time.monotonic() < self.deadline):
                    position = self.steps.play(position, random_move(self.rules, position, rng))
                for symmetry in self.symmetries:
                    symmetry.follow(position)
                self.statistics.add(position)
        except RuleFailure as failure:
            return Fault.of(failure)
        except Fault as fault:
            return fault
        return None

    def _check_declarations(self, start: Position) -> None:
        layout = self.rules.layout
        if layout is not None and len(layout.cells) > self.rules.actions:
            problem = f"has cells for {len(layout.cells)} moves, which is more than `actions`."
            raise Fault(faults.SHAPES, "layout", problem, start)
        for symmetry in self.symmetries:
            symmetry.check_shapes(start)

    def _replay(self, moves: Sequence[int]) -> Fault | None:
        try:
            position = self.steps.start()
            for move in moves:
                if position.over or (len(position.moves) and move not in position.moves):
                    break
                position = self.steps.play(position, move)
            for symmetry in self.symmetries:
                symmetry.follow(position)
        except RuleFailure as failure:
            return Fault.of(failure)
        except Fault as fault:
            return fault
        return None

    def _warnings(self) -> list[str]:
        warnings = list(self.statistics.warnings())
        unproven = [symmetry.name for symmetry in self.symmetries if not symmetry.proven]
        if unproven and self.statistics.playouts and not self.rules.foreign:
            warnings.append(
                f"Could not prove {', '.join(unproven)}: no position was found that looks like "
                "the image of the start, or of a deal. Training trusts what is declared."
            )
        return warnings


def _failure_of(rules: Rules, fault: Fault) -> Failure:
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
