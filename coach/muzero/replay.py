"""MuZero's replay buffer: a window of the episodes last played or reanalysed, and the pools."""

import logging
import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.workers import Workers
from coach.algorithm import Loss, ReplayBuffer
from coach.config import Config
from coach.examples import Episodes, Shard, ShardDirectory
from coach.muzero.loss import Batch, Targets
from coach.muzero.priorities import Sampler, priority
from coach.muzero.reanalyse import EpisodePools, reanalysed
from games import InputError, Rules
from nets.muzero import Support, unsquash
from nets.snapshot import Snapshot

log = logging.getLogger("zerocoach")


class EpisodeBuffer(ReplayBuffer):
    window: Episodes | None

    def __init__(self, rules: Rules, config: Config) -> None:
        super().__init__(rules)
        self._config, self._bytes = config, config.replay.memory_mb * 2**20
        self.pools = EpisodePools(config.reanalyse, self._bytes)
        self.library: dict[int, Episodes] = {}  # all that the window or a pool holds, by game
        # The window's games, oldest first, with their priorities once they have any.
        self._recent: dict[int, NDArray[np.float64] | None] = {}
        self._unanswered: list[int] = []  # the steps of fresh episodes that Reanalyse has not seen
        self._warned: set[str] = set()

    def add(self, played: Episodes) -> None:
        self.total += len(played)
        steps = [len(episode) - 1 for episode in self._admit(played)]
        self._unanswered += steps
        self._rebuild(at_least=sum(steps))

    def add_external(self, shards: Iterable[Shard]) -> None:
        """The window holds as many as fit in memory, until the next episode comes."""
        for shard in shards:
            if shard.demonstration and not self._config.reanalyse.share:
                self._warn("Demonstrations count for little at --reanalyse.share 0. Try 0.25.")
            self._admit(shard.table, shard.demonstration)
            self._trim(math.inf)
        self._rebuild(at_least=math.inf)

    def restore(self, own: ShardDirectory, external: ShardDirectory, state: dict[str, Any]) -> None:
        self.total = own.total
        if state:
            self._restore(state, chain(external.newest_first(), own.newest_first()))
            if state["pools"]["capacities"] != self.pools.capacities:
                self._refill(chain(external.oldest_first(), own.oldest_first()))
        else:
            self.add_external(external.oldest_first())
        seen = state.get("total", 0)
        if self.total > seen:
            self.add_external(own.oldest_first(since=seen))
        stored_steps = len(state["priorities"]) - len(state["games"]) if state else 0
        self._rebuild(at_least=stored_steps)

    def reanalyse(
        self,
        latest: Snapshot,
        workers: Workers,
        wanted: int,
        rng: np.random.Generator,
        stop: threading.Event,
    ) -> int:
        drawn, before = list[int](), self.pools.reanalysed.steps
        fresh_steps = sum(self._unanswered)
        if self._config.reanalyse.share == 1:
            if not self.pools.games():
                raise InputError(
                    "Every pool is empty, so there is nothing to train on offline. Turn on "
                    "--reanalyse.pool-all, or leave out --reanalyse.remove-from."
                )
            self._unanswered.clear()  # no fresh episode ever comes
            for game in self.pools.draw_before_fresh(self.library, rng):
                drawn.append(game)
                if self.pools.reanalysed.steps - before >= wanted:
                    break
        while self._unanswered:
            self.pools.fresh.count(self._unanswered.pop())
            drawn += self.pools.draw_before_fresh(self.library, rng)
        # One search of an episode serves for all the times that it was drawn.
        if episodes := [self.library[game] for game in dict.fromkeys(drawn)]:
            search = self._config.search
            done = reanalysed(self.rules, search, latest, episodes, workers, rng, stop)
            for episode in done:
                self._refresh(episode)
            unsearched = {int(episode.game[0]) for episode in episodes[len(done) :]}
            for game in filter(unsearched.__contains__, drawn):
                self.pools.reanalysed.count(1 - len(self.library[game]), episodes=-1)
            self._rebuild(at_least=fresh_steps + sum(len(episode) - 1 for episode in done))
        return self.pools.reanalysed.steps - before

    def sample(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Batch:
        table, settings = self.window, self._config.muzero
        assert table is not None
        if newest:
            starts = rng.choice(np.flatnonzero(table.move >= 0)[-newest:], size)
            weights = np.ones(size)
        else:
            starts, probabilities = self._sampler.draw(size, rng)
            weights = self._sampler.weights(probabilities)
        unroll = self._targets.unroll(starts, self.rules.actions, rng)
        symmetries = rng.integers(len(self._sources), size=size)
        moves, _, policy = table.padded_policies(self._first_moves, unroll.rows)
        seen = unroll.rows if settings.consistency_weight else unroll.rows[:, :1]
        return Batch(
            unroll._replace(moves=self._move_images[symmetries[:, None], unroll.moves]),
            self._augment(seen, symmetries),
            self._augment(unroll.later, symmetries) if settings.bootstraps_from_network else None,
            self._move_images[symmetries[:, None, None], moves],
            policy,
            weights.astype(np.float32),
        )

    def update_priorities(self, batch: Batch, loss: Loss) -> None:
        assert loss.errors is not None
        self._sampler.update(batch.unroll.rows[:, 0], loss.errors.cpu().numpy())

    def warn_if_out_of_reach(self, support: Support) -> None:
        reach = float(unsquash(torch.tensor(float(support.reach))))
        if reach and (np.abs(self._targets.by_search) > reach).mean() > 0.02:
            self._warn(
                f"Returns pass the support's reach of {reach:.0f}. Raise --muzero.support, which "
                "starts a new model."
            )

    def state(self) -> dict[str, Any]:
        if self.window is None:
            return {}
        arrays = {name: getattr(self.window, name) for name in ("policy", "search_value")}
        arrays |= {"games": np.array(list(self._recent)), "priorities": self._sampler.priorities}
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return tensors | {"total": self.total, "pools": self.pools.state()}

    def _restore(self, state: dict[str, Any], shards: Iterable[Shard]) -> None:
        games = state["games"].tolist()
        wanted = {game for pool in state["pools"]["entries"].values() for _, game, _ in pool}
        wanted.update(games)
        for shard in shards:
            table: Any = shard.table.where(np.isin(shard.table.game, list(wanted)))
            self.library |= {int(episode.game[0]): episode for episode in table.games()}
            if not (wanted := wanted - self.library.keys()):
                break
        self.pools.restore(state["pools"], self.library)
        self._recent = {game: None for game in games if game in self.library}
        if len(self._recent) == len(games):  # else a shard was lost, and the rows do not line up
            fresher = {name: state[name].numpy() for name in ("policy", "search_value")}
            table = replace(Episodes.join([self.library[game] for game in games]), **fresher)
            self.library |= zip(games, table.games(), strict=True)
            self._share_out(state["priorities"].numpy(), table)

    def _refill(self, shards: Iterable[Shard]) -> None:
        """Offer every episode again, to pools that have been resized or turned on."""
        for shard in shards:
            table: Any = shard.table
            for episode in table.games():
                self.library.setdefault(int(episode.game[0]), episode)
                self.pools.offer(episode, shard.demonstration)
            self._trim(self._config.muzero.window_steps)

    def _admit(self, table: Any, is_demonstration: bool = False) -> list[Episodes]:
        episodes: list[Episodes] = table.games()
        for episode in episodes:
            self._refresh(episode)
            self.pools.offer(episode, is_demonstration)
        return episodes

    def _refresh(self, episode: Episodes) -> None:
        """Put an episode at the window's newest end, in place of any earlier edition."""
        self.library[game := int(episode.game[0])] = episode
        self._recent[game] = self._recent.pop(game, None)

    def _trim(self, most_steps: float) -> None:
        kept, steps, size = [], 0, 0
        for game in reversed(self._recent):
            if size > self._bytes:
                self._warn("The window is cut by --replay.memory-mb. Raise it to keep more.")
            if steps >= most_steps or size > self._bytes:
                break
            kept.append(game)
            steps, size = steps + len(self.library[game]) - 1, size + self.library[game].nbytes
        self._recent = {game: self._recent[game] for game in reversed(kept)}
        self.library = {game: self.library[game] for game in self.pools.games().union(kept)}

    def _rebuild(self, at_least: float = 0) -> None:
        """Lay the window's episodes end to end, for batches to be drawn from.

        It keeps `at_least` so many steps, so that none leaves before the learner could draw it.
        """
        self._trim(max(at_least, self._config.muzero.window_steps))
        if not self._recent:
            return
        settings = self._config.muzero
        table = Episodes.join([self.library[game] for game in self._recent])
        self.window, self._first_moves = table, table.first_moves()
        self._targets = Targets(table, settings, self._config.search.discount)
        errors = (table.search_value - self._targets.by_search)[np.arange(len(table)), table.mover]
        priorities, earlier = priority(errors, settings.priority_alpha), list(self._recent.values())
        self._share_out(priorities, table)
        for part, known in zip(self._recent.values(), earlier, strict=True):
            if part is not None and known is not None:
                part[:] = known
        self._sampler = Sampler(priorities, self._targets.lasts, settings)

    def _share_out(self, priorities: NDArray[np.float64], table: Episodes) -> None:
        """Give each game a view of its part, which then follows the sampler's updates."""
        parts = np.split(priorities, np.flatnonzero(table.move < 0)[:-1] + 1)
        self._recent = dict(zip(self._recent, parts, strict=True))

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s", text)
