"""A run's champions as the entrants of a tournament, and the matches that measure them."""

from collections.abc import Sequence

from arena.elo import Standing
from arena.ratings import Ratings, fit
from arena.results import ResultStore
from arena.tournament import Entrant, Pairing, ladder
from coach.defaults import algorithm_of
from coach.run import Run
from games import InputError
from nets.checkpoint import Checkpoint

RATING_SIMS = 32  # the same in every run, so that runs can be compared
RANDOM = Entrant.named("random")
YARDSTICKS = [Entrant.named(f"rollout:{sims}") for sims in (200, 1000, 5000, 25000)]
YARDSTICK = YARDSTICKS[0]  # which every run meets. The next is met once it is outgrown
OUTGROWN_ELO = 240  # a score of 80% between two: beyond it, luck in the opening hides progress
TELLING_GAMES = 10  # a match with fewer is shown only for want of another


class Lineage:
    """Each champion in turn whose file is still there. The oldest is the anchor of the ratings."""

    def __init__(self, run: Run, sims: int = RATING_SIMS) -> None:
        metrics = run.metrics()
        self.searches = algorithm_of(run.card()).searches
        sims = sims if self.searches else 0
        elapsed = {0: 0.0} | {line["iteration"]: line["elapsed"] for line in metrics}
        self.promotions: list[int] = [line["iteration"] for line in metrics if line["accepted"]]
        self.last_promotion = max(self.promotions, default=0)
        paths = {int(path.stem): path for path in run.checkpoints}
        if self.last_promotion not in paths and run.best.exists():
            paths.setdefault(Checkpoint.load(run.best).iteration, run.best)
        self.iterations = sorted(paths.keys() & elapsed.keys())
        if not self.iterations:
            raise InputError(f"{run.path} has no checkpoints.")
        self.paths = [paths[iteration] for iteration in self.iterations]
        self.entrants = [Entrant.checkpoint(path.name, path, sims) for path in self.paths]
        self.seconds: list[float] = [elapsed[iteration] for iteration in self.iterations]

    @property
    def anchor(self) -> Entrant:
        return self.entrants[0]

    @property
    def champion(self) -> Entrant:
        return self.entrants[-1]

    @property
    def has_untrained(self) -> bool:
        """Whether the anchor is the untrained network, whose file a user may have deleted."""
        return self.iterations[0] == 0

    @property
    def has_trained(self) -> bool:
        return self.iterations[-1] > 0

    @property
    def anchor_name(self) -> str:
        if self.has_untrained:
            return "the untrained network"
        return f"the network of iteration {self.iterations[0]}"

    def spread(self, most: int) -> list[Entrant]:
        """The first, the last and some between, in order.

        Those at multiples of high powers of two go first, so a longer run repeats earlier choices.
        """
        last = len(self.entrants) - 1
        between = sorted(range(1, last), key=lambda index: index & -index, reverse=True)
        return [self.entrants[index] for index in sorted({0, *between[: most - 2], last})]

    def ratings(self, store: ResultStore, opponents: Sequence[str], seats: int) -> Ratings:
        """Of all that the store holds about them, with the anchor at 0."""
        keys = [entrant.key for entrant in self.entrants]
        return fit(store.tallies({*keys, *opponents}), keys[0], keys, seats)


def is_outgrown(standing: Standing | None) -> bool:
    """Whether a player beats an opponent so often that their match could show no more progress."""
    return standing is not None and standing.elo >= OUTGROWN_ELO and standing.elo_low > 0


def yardstick_for(player: Entrant, store: ResultStore) -> Entrant:
    """The weakest that the player has not outgrown, or else the strongest that it has met."""
    chosen = YARDSTICK
    for harder in YARDSTICKS[1:]:
        match = store.standing(player.key, harder.key)
        is_telling = match is not None and match.games >= TELLING_GAMES
        if is_telling and is_outgrown(store.standing(player.key, chosen.key)):
            chosen = harder
    return chosen


def progress(spread: Sequence[Entrant]) -> list[Pairing]:
    """How far has the champion come? No match can tell, if its file is the only one."""
    return [(spread[-1], spread[0])] if spread[1:] else []


def bare_check(spread: Sequence[Entrant]) -> list[Pairing]:
    """Has the network itself learned? Search alone makes an ignorant one look good."""
    bare = [entrant.bare for entrant in spread]
    return list(dict.fromkeys([(bare[-1], RANDOM), *progress(bare), (bare[0], RANDOM)]))


def curves(spread: Sequence[Entrant], opponents: Sequence[Entrant]) -> list[Pairing]:
    """How did it get there? Each meets the others, and each opponent with search and without."""
    variants = [variant for entrant in reversed(spread) for variant in (entrant, entrant.bare)]
    pairings = [(variant, opponent) for opponent in opponents for variant in variants]
    return list(dict.fromkeys([*pairings, *reversed(ladder(spread))]))
