"""How a player from outside fails: an engine's process, or a function in a user's file."""

import math
import os

from games import InputError, RulesError

TIMEOUT_VARIABLE = "ZEROCOACH_TIMEOUT"
DEFAULT_TIMEOUT = 60.0


class PlayerError(RulesError):
    """A player crashed, hung or made an illegal move. Exit status 1."""


class Resignation(InputError):
    """A player was asked for a move, outside a match, and gave up instead."""


def move_timeout() -> float:
    """The seconds after which a player counts as hung."""
    text = os.environ.get(TIMEOUT_VARIABLE) or str(DEFAULT_TIMEOUT)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise InputError(f"{TIMEOUT_VARIABLE} must be seconds, up to a million, not {text!r}.")
    return seconds


def too_slow(seconds: float) -> str:
    return f"did not answer in {seconds:g} seconds (to allow more, set {TIMEOUT_VARIABLE})"
