"""What stops a function from compiling, and what stops compiled code that Python would run."""

from typing import NamedTuple


class Unsupported(Exception):
    """Something that cannot be lowered. The message says what, and how else to write it."""


class Mismatch(Unsupported):
    """An operation that Python too would refuse, such as adding a number to a string."""


class Place(NamedTuple):
    file: str
    line: int


class Obstacle(NamedTuple):
    place: Place | None  # None inside the library, where it takes the place of the user's call
    problem: str


class Obstacles(BaseException):
    """All the obstacles that were found in a program. numba lets it pass, as no `Exception`."""

    def __init__(self, found: list[Obstacle]) -> None:
        super().__init__(found)
        self.found = found


class Inexact(ArithmeticError):
    """Raised by compiled code that cannot give Python's result."""


def problem_of(error: Exception) -> str:
    if isinstance(error, Unsupported):
        return str(error)
    return f"The compiler failed on this with {error!r}. Write it in another way."
