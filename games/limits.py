"""The largest game that zerocoach takes: far above real use, and below what would hang it."""

from games.errors import InputError

LIMITS = {
    "players": 64,
    "actions": 1_000_000,
    "moves in a game": 10_000_000,
    "numbers in a state": 100_000,
    "numbers in an observation": 1_000_000,
}


def require_within(name: str, what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise InputError(f"{name} has {size:,} {what}, and the limit is {LIMITS[what]:,}.")
