"""The failures that users see as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user typed or named cannot be used. Exit status 2."""


class RulesError(RuntimeError):
    """A game's rules raised, hung or broke a law of the interface. Exit status 1."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append that suggests the closest choice, or nothing if none is close."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""
