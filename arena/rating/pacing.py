"""As much of a tournament as fits in a time limit."""

import math
import time
from collections.abc import Hashable, Iterable, Sequence

from arena.rating.tournament import Pairing, Tournament
from games.watchdog import Stop

UNSEARCHED = 0.05  # a guess at the cost of a game without search, beside one with it


class Pacer:
    """A game that is cut off is wasted, so each match is sized by the last one of its kind."""

    def __init__(self, tournament: Tournament, guess: float) -> None:
        """`guess` is the seconds that a game takes between two players who search."""
        self._tournament, self._guess = tournament, guess
        self._seconds: dict[Hashable, float] = {}

    def fill(self, pairings: Sequence[Pairing], games: int, seconds: float, stop: Stop) -> None:
        """Bring the matches evenly towards so many games, in about so many seconds.

        Where there is no time for all, the first go first. `stop` ends a match that runs over.
        """
        tournament, end = self._tournament, time.monotonic() + seconds

        def is_open(pairing: Pairing) -> bool:
            in_reach = self._cost(pairing) < math.inf and time.monotonic() < end
            return in_reach and tournament.games(pairing) < games and not stop.is_set()

        while wanting := list(filter(is_open, pairings)):
            for index, pairing in enumerate(wanting):
                if is_open(pairing):
                    level = self._level(filter(is_open, wanting[index:]), end - time.monotonic())
                    if (lacking := min(level, games) - tournament.games(pairing)) > 0:
                        self._play(pairing, lacking, stop)

    def _level(self, pairings: Iterable[Pairing], seconds: float) -> float:
        """The number of games to which this time can raise all the matches that have fewer."""
        level, one_each, games = math.inf, 0.0, self._tournament.games
        for pairing in sorted(pairings, key=games):
            if games(pairing) < level:
                one_each += self._cost(pairing)
                seconds += self._cost(pairing) * games(pairing)
                level = seconds / one_each
        return level

    def _cost(self, pairing: Pairing) -> float:
        searchers = sum(bool(each.sims) or each.fixed.startswith("rollout") for each in pairing)
        return self._seconds.get(_kind(pairing), self._guess * max(searchers / 2, UNSEARCHED))

    def _play(self, pairing: Pairing, games: float, stop: Stop) -> None:
        if _kind(pairing) not in self._seconds:
            games /= 2  # a guess may be far out
        for entrant in pairing:
            if not stop.is_set():
                self._tournament.player(entrant)  # loading is no part of a game's cost
        if not stop.is_set():
            began = time.monotonic()
            played = self._tournament.play(pairing, max(1, int(games)), stop)
            spent = time.monotonic() - began
            self._seconds[_kind(pairing)] = spent / played if played else math.inf


def _kind(pairing: Pairing) -> Hashable:
    return tuple(entrant.fixed or entrant.sims for entrant in pairing)
