"""Plays the random games, and turns the first fault into a report."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from games.checker import faults, secrets
from games.checker.faults import Fault, StepChecker
from games.checker.report import Failure, Report
from games.checker.shrinking import random_move, shrink
from games.checker.statistics import Statistics
from games.checker.symmetry import SymmetryChecker
from games.errors import InputError, RulesError
from games.native import NativeRules
from games.rules import Position, RuleFailure, Rules
from games.watchdog import supervised

THOROUGH = 5  # one game in so many also runs the slow checks: names, drawing, interpreted rules
FORKING_SHARE = 0.5  # of the seconds, on top of them, to look for secrets
FORKED_GAMES = 50


def check_rules(rules: Rules, games: int, seed: int, seconds: float) -> Report:
    """Prove the laws on so many random games, or as many as fit in `seconds`."""
    if not rules.copyable:
        raise InputError(
            f"{rules.name} cannot be copied, so it has no laws to prove. Gymnasium's own "
            "check_env() tests an environment, and the games command describes it."
        )
    try:
        return supervised(lambda: _Check(rules, seconds).run(games, seed))
    except RulesError as error:
        return failed(rules.name, error)


def quick_check(rules: Rules) -> Report:
    """A check of about half a second, for the start of a run. It need not finish a game."""
    return check_rules(rules, games=10, seed=0, seconds=0.5)


def failed(name: str, error: RulesError) -> Report:
    """The report on rules that raised or hung before any game could be checked."""
    if isinstance(error, RuleFailure):
        return Report(name, _failure_of(error.rules, Fault.of(error)))
    return Report(name, Failure(faults.RETURNS, "", str(error)))


class _Check:
    def __init__(self, rules: Rules, seconds: float) -> None:
        self.rules = rules
        self.steps = StepChecker(rules)
        self.statistics = Statistics(rules)
        self.symmetries = [
            SymmetryChecker(rules, symmetry, f"symmetries[{index}]")
            for index, symmetry in enumerate(rules.symmetries)
        ]
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.ends: list[Position] = []  # of the games to fork

    def run(self, games: int, seed: int) -> Report:
        rules = self.rules
        rng = np.random.default_rng(seed)
        fault = self._first_fault(games, rng)
        if fault is None:
            deadline = time.monotonic() + FORKING_SHARE * self.seconds
            forks = secrets.forks(rules, self.ends, rng, deadline)
            if leak := self._leak(forks):
                return Report(rules.name, _failure_of(rules, leak), notes=rules.notes)
            warnings = self._warnings(self._undeclared_secret(forks))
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
                if number < FORKED_GAMES:
                    self.ends.append(position)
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

    def _leak(self, forks: Iterator[secrets.Fork]) -> Fault | None:
        """Legal moves that would tell a seat more than its observation does."""
        rules = self.rules
        if rules.foreign or not rules.hidden_information:
            return None
        found = (secrets.unequal_moves(rules, *fork) for fork in forks)
        pair = self.statistics.unequal_moves or next(filter(None, found), None)
        if pair is None:
            return None
        one, other = pair
        problem = (
            f"is the same {rules.whereabouts(one)} and {rules.whereabouts(other)}, but the legal "
            "moves differ. Either they depend on a secret, or it leaves out what the mover knows."
        )
        return Fault(faults.KNOWN_MOVES, "observe()", problem, other)

    def _undeclared_secret(self, forks: Iterator[secrets.Fork]) -> str:
        rules = self.rules
        if rules.hidden_information or rules.players == 1 or not isinstance(rules, NativeRules):
            return ""
        secret = next(filter(None, (secrets.find_secret(rules, *fork) for fork in forks)), None)
        if secret is None:
            return ""
        real, twin = secret.hidden
        return (
            f"{rules.name} seems to have secrets, and the search will see them: it reads the whole "
            f"state, so the trained player would cheat. Player {real.mover + 1} sees the same "
            f"{rules.whereabouts(real)} and {rules.whereabouts(twin)}, though player "
            f"{secret.known.real.mover + 1} knows which it is. Set hidden_information = True to "
            "learn without peeking. If nothing is secret, let observe() show it."
        )

    def _warnings(self, secret: str) -> list[str]:
        warnings = [secret] if secret else []
        warnings += self.statistics.warnings(with_aliasing=not secret)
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
    state = fault.position.state  # None if `start` itself has failed
    try:
        board = "" if state is None else str(rules.draw(fault.position))
    except RulesError:
        board = str(state)
    return Failure(fault.law, fault.function, fault.problem, moves, board)
