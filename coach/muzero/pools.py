"""The episodes that Reanalyse draws from, and how often it does."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from coach.examples import Episodes
from coach.muzero.settings import PoolName, ReanalyseSettings


class Pool:
    """The games of the highest ranks, within a capacity and a budget of memory."""

    def __init__(self, capacity: int, most_bytes: float, removes: bool) -> None:
        self.capacity, self.most_bytes, self.removes = capacity, most_bytes, removes
        self.entries: list[tuple[float, int, int]] = []  # a heap of (rank, game, bytes)
        self._games: set[int] = set()
        self._bytes = 0

    def offer(self, rank: float, game: int, size: int) -> None:
        if game not in self._games:
            heapq.heappush(self.entries, (rank, game, size))
            self._games.add(game)
            self._bytes += size
        while len(self.entries) > self.capacity or self._bytes > self.most_bytes:
            self._forget(*heapq.heappop(self.entries)[1:])

    def draw(self, rng: np.random.Generator) -> int:
        index = int(rng.integers(len(self.entries)))
        _, game, size = self.entries[index]
        if self.removes:
            del self.entries[index]
            heapq.heapify(self.entries)
            self._forget(game, size)
        return game

    def _forget(self, game: int, size: int) -> None:
        self._games.remove(game)
        self._bytes -= size


@dataclass
class Tally:
    episodes: int = 0
    steps: int = 0

    def count(self, steps: int, episodes: int = 1) -> None:
        self.episodes, self.steps = self.episodes + episodes, self.steps + steps


class Pools:
    def __init__(self, settings: ReanalyseSettings, most_bytes: float) -> None:
        self.settings, self.offered = settings, 0
        self.fresh, self.reanalysed = Tally(), Tally()
        self.pools = {
            name: Pool(getattr(settings, f"pool_{name}"), most_bytes, name in settings.remove_from)
            for name in get_args(PoolName)
        }

    @property
    def capacities(self) -> list[int]:
        return [pool.capacity for pool in self.pools.values()]

    def games(self) -> set[int]:
        return {game for pool in self.pools.values() for _, game, _ in pool.entries}

    def offer(self, episode: Episodes, is_demonstration: bool = False) -> None:
        game, self.offered = int(episode.game[0]), self.offered + 1
        ranks = {
            "all": game % 2**32,  # game numbers are random, so the highest are a fair sample
            "recent": self.offered,
            "best": float(episode.reward.sum(0).max()),
        }
        if is_demonstration:
            ranks["demonstrations"] = self.offered
        for name, rank in ranks.items():
            self.pools[name].offer(rank, game, episode.nbytes)

    def chance(self) -> float:
        """That the next episode is a reanalysed one."""
        share, fresh, again = self.settings.share, self.fresh, self.reanalysed
        if self.settings.mode == "chance" or share in (0, 1) or not (fresh.steps and again.steps):
            return share
        so_far = again.steps / (again.steps + fresh.steps)
        aim = min(max(share + (share - so_far) / 2, 0), 1)
        lengths = (fresh.steps / fresh.episodes) / (again.steps / again.episodes)
        return aim * lengths / (1 - aim + aim * lengths)

    def draw_before_fresh(
        self, library: dict[int, Episodes], rng: np.random.Generator
    ) -> Iterator[int]:
        """Games to reanalyse, until chance calls for a fresh one. Each pool is equally likely."""
        while rng.random() < self.chance():
            if not (filled := [pool for pool in self.pools.values() if pool.entries]):
                return
            game = filled[rng.integers(len(filled))].draw(rng)
            self.reanalysed.count(len(library[game]) - 1)
            yield game

    def state(self) -> dict[str, Any]:
        tallies = [[tally.episodes, tally.steps] for tally in (self.fresh, self.reanalysed)]
        entries = {name: list(pool.entries) for name, pool in self.pools.items()}
        counts = {"offered": self.offered, "tallies": tallies, "share": self.settings.share}
        return counts | {"entries": entries, "capacities": self.capacities}

    def restore(self, state: dict[str, Any], library: dict[int, Episodes]) -> None:
        self.offered = state["offered"]
        if state["share"] == self.settings.share:  # a new share owes nothing for the past
            self.fresh, self.reanalysed = (Tally(*tally) for tally in state["tallies"])
        for name, entries in state["entries"].items():
            for rank, game, size in entries:
                if game in library:
                    self.pools[name].offer(rank, game, size)
