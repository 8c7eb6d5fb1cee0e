"""The Coach's workers, as Ray actors that play in short calls."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import ray

from arena.elo import Round
from arena.players import Player
from coach.cluster.actor import Played, Weights, WeightsRef
from coach.cluster.crew import PATIENCE, Crew
from coach.cluster.userfiles import UserFiles
from coach.config import Config
from coach.examples import Shard
from coach.selfplay.workers import Contender, Workers
from games import InputError, Rules
from games.watchdog import Stop

# An actor has one call running and one waiting. Each names the champion, so an actor's weights
# are at most two calls stale, and no more than those two are added to a full backlog.
CALLS_IN_FLIGHT = 2
CALL_SECONDS, CALLS_A_SECOND = 0.25, 200  # calls grow longer in a crew that would pass this rate


class Actors(Workers):
    def __init__(self, files: UserFiles, config: Config, count: int) -> None:
        """The actors start at once, and wait for `start`."""
        super().__init__()
        self.count, self._crew = count, Crew(count, files, config)
        self._counts = Counter[str]()
        self._refs: dict[Contender, WeightsRef] = {}

    @property
    def are_there(self) -> bool:
        return self._crew.ready > 0

    @property
    def are_lost(self) -> bool:
        return self._crew.is_lost

    def start(self, champion: Contender, seed: list[int]) -> "Actors":
        self._seed = seed
        self.use(champion)
        return self

    def use(self, champion: Contender) -> None:
        self._champion, self.conditions.champion = self._ref(champion), champion.iteration

    def play(self, examples: int, stop: threading.Event, progress: Callable[[int], object]) -> None:
        quota = math.ceil(examples / self.count / CALLS_IN_FLIGHT)
        seconds = max(CALL_SECONDS, self.count / CALLS_A_SECOND)
        while self.examples < examples and not (stop.is_set() or self.are_lost):
            if self.are_out_of_steps:
                return
            for member in self._crew.free(CALLS_IN_FLIGHT):
                order = (
                    self._champion,
                    self.conditions,
                    [*self._seed, member.number],
                    quota,
                    seconds,
                )
                self._crew.track(member, member.actor.play.remote(*order), self._reap)
            self._crew.collect()
            progress(self.examples)

    def _side_play(
        self, cores: int, examples: int, halt: threading.Event
    ) -> list[Callable[[], None]]:
        return [partial(self.play, examples, halt, lambda examples: None)]

    def match_runner(self, candidate: Contender, champion: Contender) -> Callable[..., list[Round]]:
        return partial(self._match, self._ref(candidate), self._champion)

    def counts(self) -> Counter[str]:
        return self._counts.copy()

    def wait_until_ready(self) -> None:
        too_late = Stop(at=time.monotonic() + PATIENCE)
        while (ready := self._crew.ready) < self.count:
            if too_late.is_set():
                raise InputError(f"Ray has room for only {ready} of {self.count} --workers.")
            self._crew.collect()
        self.play(self.count * CALLS_IN_FLIGHT, Stop(), lambda examples: None)

    def close(self) -> None:
        self._crew.dismiss()

    def _ref(self, contender: Contender) -> WeightsRef:
        if contender not in self._refs:
            self._refs = {
                contender: WeightsRef(contender.iteration, ray.put(Weights.of(contender)))
            }
        return self._refs[contender]

    def _reap(self, played: Played) -> None:
        self.steps += played.steps
        self._counts += played.counts
        if played.shard is not None:
            self._keep(Shard.unpack(played.shard).table, played.outcomes)

    def _match(
        self,
        candidate: WeightsRef,
        champion: WeightsRef,
        rules: Rules,
        players: Sequence[Player],
        count: int,
        *,
        seed: Sequence[int],
        threads: int,
        at_once: int,
        stop: threading.Event | None,
        enough: Callable[[Round], object],
    ) -> list[Round]:
        """In pieces, which are counted in their order. One that is lost is played again."""
        members = max(1, self._crew.ready)
        size = max(1, min(at_once // len(players), math.ceil(count / members)))
        waiting, busy = list(range(0, count, size)), set[int]()  # pieces, by their first round
        pieces: dict[int, list[Round]] = {}
        rounds: list[Round] = []

        def finish(member: int, first: int, piece: list[Round] | None = None) -> None:
            busy.discard(member)
            if piece is None:
                waiting.insert(0, first)
            else:
                pieces[first] = piece

        while len(rounds) < count and not (self.are_lost or (stop and stop.is_set())):
            for member in self._crew.free(CALLS_IN_FLIGHT + 1):
                if waiting and member.number not in busy:
                    busy.add(member.number)
                    first = waiting.pop(0)
                    piece = min(size, count - first), [*seed, first]
                    order = candidate, champion, players[0].sims, *piece
                    then = partial(finish, member.number, first)
                    self._crew.track(member, member.actor.judge.remote(*order), then, then)
            self._crew.collect()
            while len(rounds) in pieces:
                for played in pieces.pop(len(rounds)):
                    rounds.append(played)
                    if enough(played):
                        return rounds
        return rounds
