"""What is refused before a run starts, since it would otherwise fail in silence."""

import logging

import games
from coach.config import Config
from games.sampling import sample

log = logging.getLogger("zerocoach")


def check_rules(rules: games.Rules) -> None:
    """Days of training on rules with a silent mistake is the worst way to find it."""
    report = games.quick_check(rules)
    if not report.passed:
        raise games.RulesError(str(report))
    for warning in report.warnings:
        log.warning("%s", warning)


def check_gate(rules: games.Rules, config: Config) -> None:
    if sample(rules).cooperative and config.gate.test != "none":
        raise games.InputError(
            f"{rules.name} is cooperative: all seats get the same result, so no candidate could "
            "beat the champion. Train it with --gate.test none."
        )
