"""Foreign move names, made into the single, unique words that ours must be."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def move_names(moves: Iterable[int], describe: Callable[[int], object]) -> dict[int, str]:
    words = {move: "_".join(plain(str(describe(move))).split()) for move in moves}
    uses = Counter(words.values())
    return {
        move: word if word and uses[word] == 1 else f"{word}#{move}" for move, word in words.items()
    }


def plain(text: str) -> str:
    """Text without a terminal's colours."""
    return _COLOUR.sub("", text).rstrip()
