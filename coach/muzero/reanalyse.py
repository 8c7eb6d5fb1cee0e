"""Reanalyse (Schrittwieser et al., 2021): stored episodes are searched again, for fresh targets.

It draws them from pools of its own. It never touches the rules, or steps an environment.
"""

import heapq
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from arena.workers import TaskMaker, Workers, pool_size, run_in_order
from coach.config import PoolName, ReanalyseSettings
from coach.examples import TERMINATED, Episodes
from games import Position, Rules
from mcts.latent import imagined_moves
from mcts.search import Request, Search, Task
from mcts.settings import SearchSettings
from mcts.tree import Floats
from nets.snapshot import Snapshot

AT_ONCE = 256


class EpisodePool:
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
class StepCount:
    episodes: int = 0
    steps: int = 0

    def count(self, steps: int, episodes: int = 1) -> None:
        self.episodes, self.steps = self.episodes + episodes, self.steps + steps


class EpisodePools:
    def __init__(self, settings: ReanalyseSettings, most_bytes: float) -> None:
        self.settings, self.offered = settings, 0
        self.fresh, self.reanalysed = StepCount(), StepCount()
        self.pools = {
            name: EpisodePool(
                getattr(settings, f"pool_{name}"), most_bytes, name in settings.remove_from
            )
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
        counts = [[count.episodes, count.steps] for count in (self.fresh, self.reanalysed)]
        entries = {name: list(pool.entries) for name, pool in self.pools.items()}
        totals = {"offered": self.offered, "tallies": counts, "share": self.settings.share}
        return totals | {"entries": entries, "capacities": self.capacities}

    def restore(self, state: dict[str, Any], library: dict[int, Episodes]) -> None:
        self.offered = state["offered"]
        if state["share"] == self.settings.share:  # a new share owes nothing for the past
            self.fresh, self.reanalysed = (StepCount(*count) for count in state["tallies"])
        for name, entries in state["entries"].items():
            for rank, game, size in entries:
                if game in library:
                    self.pools[name].offer(rank, game, size)


def reanalysed(
    rules: Rules,
    settings: SearchSettings,
    latest: Snapshot,
    episodes: Sequence[Episodes],
    workers: Workers,
    rng: np.random.Generator,
    stop: threading.Event,
) -> list[Episodes]:
    """The episodes with new policies and values, as many as were finished before `stop`."""
    table = Episodes.join(episodes)
    prepare = partial(_prepare_searches, rules, settings, latest, table, int(rng.integers(2**63)))
    at_once = pool_size(rules, settings.sims, AT_ONCE, imagined_moves(rules, settings.children))
    policies, values = table.policy.copy(), table.search_value.copy()
    first_moves = table.first_moves()
    done = 0
    for policy, value in run_in_order(workers, prepare, len(table), at_once, stop, portable=True):
        policies[first_moves[done] : first_moves[done + 1]] = policy
        values[done] = value
        done += 1
    finished = (table.move[:done] < 0).sum()
    return replace(table, policy=policies, search_value=values).games()[:finished]


def _prepare_searches(
    rules: Rules, settings: SearchSettings, latest: Snapshot, table: Episodes, seed: int
) -> TaskMaker[tuple[Floats, Floats]]:
    """On one worker. Task n gives the policy and the value of row n."""
    search = Search(rules, settings, latest.evaluator)
    first_moves, nothing = table.first_moves(), np.zeros(rules.players)

    def look_again(row: int) -> Task[tuple[Floats, Floats]]:
        if table.move[row] == TERMINATED:
            return nothing[:0], nothing
        legal = table.moves[first_moves[row] : first_moves[row + 1]].astype(np.int64)
        is_last = len(legal) == 0  # of a truncated episode: only its value is wanted
        moves = np.arange(rules.actions) if is_last else legal
        position = Position(None, None, -1, 0, nothing, int(table.mover[row]), moves)
        sims = 0 if is_last else settings.sims
        rng = np.random.default_rng([seed, row])
        analysis = yield search, Request(position, sims, rng, True, table.observation[row])
        return analysis.policy[: len(legal)], analysis.value

    return look_again
