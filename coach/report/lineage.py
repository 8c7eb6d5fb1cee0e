"""A run's champions as the entrants of a tournament, and the matches that measure them."""

from collections.abc import Sequence

from arena.ratings import Ratings, fit
from arena.results import ResultStore
from arena.tournament import Entrant, Pairing, ladder
from coach.run import Run
from games import InputError

RATING_SIMS = 32  # the same in every run, so that runs can be compared
RANDOM, YARDSTICK = Entrant.named("random"), Entrant.named("rollout:200")


class Lineage:
    """The untrained network, and then each champion in turn."""

    def __init__(self, run: Run, sims: int = RATING_SIMS) -> None:
        elapsed = {0: 0.0} | {line["iteration"]: line["elapsed"] for line in run.metrics()}
        paths = [path for path in run.checkpoints if int(path.stem) in elapsed]
        if not paths:
            raise InputError(f"{run.path} has no checkpoints.")
        self.entrants = [Entrant.checkpoint(path.name, path, sims) for path in paths]
        self.iterations = [int(path.stem) for path in paths]
        self.seconds: list[float] = [elapsed[iteration] for iteration in self.iterations]

    def spread(self, most: int) -> list[Entrant]:
        """The first, the last and some between, in order.

        Those at multiples of high powers of two go first, so a longer run repeats earlier choices.
        """
        last = len(self.entrants) - 1
        between = sorted(range(1, last), key=lambda index: index & -index, reverse=True)
        return [self.entrants[index] for index in sorted({0, *between[: most - 2], last})]

    def ratings(self, store: ResultStore, opponents: Sequence[str], seats: int) -> Ratings:
        """Of all that the store holds about them, with the untrained network at 0."""
        keys = [entrant.key for entrant in self.entrants]
        return fit(store.tallies({*keys, *opponents}), keys[0], keys, seats)


def headline(spread: Sequence[Entrant]) -> list[Pairing]:
    """How strong is the champion?"""
    return [(spread[-1], spread[0]), (spread[-1], YARDSTICK)]


def bare_check(spread: Sequence[Entrant]) -> list[Pairing]:
    """Has the network itself learned? Search alone makes an ignorant one look good."""
    return [(spread[-1].bare, RANDOM), (spread[-1].bare, spread[0].bare), (spread[0].bare, RANDOM)]


def curves(spread: Sequence[Entrant], opponents: Sequence[Entrant]) -> list[Pairing]:
    """How did it get there? Each meets the others, and each opponent with search and without."""
    variants = [variant for entrant in reversed(spread) for variant in (entrant, entrant.bare)]
    pairings = [(variant, opponent) for opponent in opponents for variant in variants]
    return list(dict.fromkeys([*pairings, *reversed(ladder(spread))]))
