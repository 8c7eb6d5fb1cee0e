"""One Ray actor: the same pool of games and the same inference server as one thread."""

import time
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import ray
import torch
from numpy.typing import NDArray

from arena.elo import Round
from arena.match import play_rounds
from arena.players import SearchPlayer
from coach.cluster.userfiles import UserFiles
from coach.config import Config
from coach.examples import Shard
from coach.records import Outcome
from coach.selfplay.episode import Conditions
from coach.selfplay.threads import Threads
from coach.selfplay.workers import Contender
from games.watchdog import Stop
from nets.checkpoint import build_network
from nets.files import GameInfo
from nets.network import Architecture
from nets.server import Server

KEPT_NETWORKS = 3


class Weights(NamedTuple):
    """A contender, in the form that goes through the object store."""

    architecture: Architecture
    arrays: dict[str, NDArray[Any]]
    backend: str
    observations: NDArray[Any]

    @classmethod
    def of(cls, contender: Contender) -> "Weights":
        network = contender.network
        arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        backend = contender.backend.replace("float16", "float32")  # actors run on a CPU
        return cls(network.architecture, arrays, backend, contender.observations)


class WeightsRef(NamedTuple):
    """Names weights, which an actor fetches only if it does not have them."""

    iteration: int
    weights: Any  # an ObjectRef


class Played(NamedTuple):
    """What one call of `play` finished."""

    shard: bytes | None
    outcomes: list[Outcome]
    steps: int
    counts: Counter[str]


class Actor:
    def prepare(self, files: UserFiles, config: Config) -> None:
        """Not in `__init__`, where an error would look like a lost actor."""
        torch.set_num_threads(1)
        self._rules, self._net = files.unpack()
        self._config, self._known = config.changed(threads=1, device="cpu"), dict[int, Contender]()
        self._thread: Threads | None = None

    def play(
        self,
        champion: WeightsRef,
        conditions: Conditions,
        seed: list[int],
        examples: int,
        seconds: float,
    ) -> Played:
        """Play on for so long, or until so many examples are ready."""
        if self._thread is None:
            self._thread = Threads(self._rules, self._config, self._fetch(champion), seed)
        thread = self._thread
        if thread.conditions.champion != champion.iteration:
            thread.use(self._fetch(champion))
        thread.conditions.trust = conditions.trust
        thread.conditions.temperature = conditions.temperature
        thread.steps, before = 0, thread.counts()
        thread.play(examples, Stop(at=time.monotonic() + seconds), lambda examples: None)
        work = thread.steps, thread.counts() - before
        if not thread.examples:
            return Played(None, [], *work)
        table, outcomes = thread.take()
        return Played(Shard(table, GameInfo.of(self._rules)).pack(level=1), outcomes, *work)

    def judge(
        self, candidate: WeightsRef, champion: WeightsRef, sims: int, count: int, seed: list[int]
    ) -> list[Round]:
        rules, rivals = self._rules, max(1, self._rules.players - 1)
        first, other = (
            SearchPlayer("", rules, self._fetch(each).evaluator, self._config.search, sims)
            for each in (candidate, champion)
        )
        return play_rounds(rules, [first] + [other] * rivals, count, seed=seed, threads=1)

    def _fetch(self, ref: WeightsRef) -> Contender:
        contender = self._known.pop(ref.iteration, None)
        if contender is None:
            made, arrays, backend, observations = ray.get(ref.weights)
            network = build_network(self._rules, replace(made, custom=made.custom and self._net))
            network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
            evaluator = Server(torch.device("cpu"), backend).serve(network, observations.copy())
            contender = Contender(ref.iteration, network, evaluator, backend, observations)
        self._known = dict([*self._known.items(), (ref.iteration, contender)][-KEPT_NETWORKS:])
        return contender
