"""The champion, and the one way to replace it: through the gate."""

import threading
from dataclasses import dataclass

import torch

from arena.gate import Verdict, judge, most_games
from arena.players import SearchPlayer
from coach.config import Config
from coach.records import Games, Observer, Progress
from coach.store import Store
from games.sampling import sample
from nets.backends import Array, Evaluator
from nets.checkpoint import Checkpoint
from nets.network import Network
from nets.server import Server

STREAM = 2  # of the run's random numbers
GAMES_PER_SELFPLAY_GAME = 0.5  # which holds the gate to about an eighth of an iteration


@dataclass(frozen=True)
class Contender:
    """Frozen weights, and the evaluator that serves them."""

    iteration: int
    network: Network
    evaluator: Evaluator


class Title:
    """Held by the champion. In a new run, that is the untrained network."""

    def __init__(
        self,
        store: Store,
        config: Config,
        device: torch.device,
        untrained: Network,
        net: str | None,
    ) -> None:
        self._store, self._rules, self._config = store, store.rules, config
        self.server = Server(device, config.network.backend, measure=config.minutes is not None)
        self.rejections = 0  # in a row
        stored = store.champion() or self._checkpoint(untrained, iteration=0)
        store.promote(stored)  # both files are in place, whatever a crash or a user has done
        network = stored.network(self._rules, net)
        self.holder = self.contender(stored.iteration, network, sample(self._rules).observations)

    def contender(self, iteration: int, network: Network, observations: Array) -> Contender:
        return Contender(iteration, network, self.server.serve(network, observations))

    def contest(
        self,
        candidate: Contender,
        played: Games,
        is_last: bool,
        stop: threading.Event,
        emit: Observer,
    ) -> Verdict:
        """Play the gate's match. If the candidate passes, it is the champion, on disk too.

        The last candidate gets every game, since no later one would make up for a wrong verdict.
        """
        games = most_games(self._config.gate, GAMES_PER_SELFPLAY_GAME * played.count)
        verdict = judge(
            self._player("candidate", candidate),
            self._player("champion", self.holder),
            self._config.gate.changed(games=games),
            seed=[self._config.seed, STREAM, candidate.iteration],
            threads=self._config.threads or 1,
            stop=stop,
            stop_early=not is_last,
            progress=lambda done: emit(Progress("gate", done, games)),
        )
        self.rejections = 0 if verdict.accepted else self.rejections + verdict.decided
        if verdict.accepted:
            self._store.promote(self._checkpoint(candidate.network, candidate.iteration))
            self.holder = candidate
        return verdict

    def _player(self, name: str, contender: Contender) -> SearchPlayer:
        search, sims = self._config.search, self._config.gate.sims
        sims = (search.sims + 1) // 2 if sims is None else sims
        return SearchPlayer(name, self._rules, contender.evaluator, search, sims)

    def _checkpoint(self, network: Network, iteration: int) -> Checkpoint:
        return Checkpoint.of(network, self._rules, self._config.search.model_dump(), iteration)
