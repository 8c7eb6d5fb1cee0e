"""The champion, and the one way to replace it: through the gate."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import replace

import torch

from arena.elo import Round
from arena.gate import Verdict, judge, most_games
from arena.players import SearchPlayer
from coach.config import Config
from coach.records import Games, Observer, Progress
from coach.selfplay.workers import Contender
from coach.store import Store
from games.sampling import sample
from nets.checkpoint import Checkpoint
from nets.network import Network
from nets.server import Array, Server

log = logging.getLogger("zerocoach")

REJECTIONS_BEFORE_ADVICE = 5
STREAM = 2  # of the run's random numbers
GAMES_PER_SELFPLAY_GAME = 0.5  # which holds the gate to about an eighth of an iteration
SEEDS, LAST_SEEDS = 8, 32  # in an environment, whose steps are dear
# Targets that lean on an untrained champion's values teach nothing about the early moves of a long
# game. No candidate would then pass the gate, so those values would never improve.
PROMOTIONS_TO_TRUST = 4


class Champion:
    """The best network so far. In a new run, that is the untrained one."""

    def __init__(
        self,
        store: Store,
        config: Config,
        device: torch.device,
        untrained: Network,
        net: str | None,
    ) -> None:
        self._store, self._rules, self._config = store, store.rules, config
        self._server = Server(device, config.network.backend, measure=config.minutes is not None)
        self.rejections = 0  # in a row
        if (stored := store.checkpoints.champion()) is None:
            store.checkpoints.promote(stored := self._checkpoint(untrained, iteration=0))
        network = stored.network(self._rules, net)
        self.current = self.contender(stored.iteration, network, sample(self._rules).observations)

    @property
    def trust(self) -> float:
        """In the champion's values, from 0 to 1."""
        return min(1.0, len(self._store.run.checkpoints[1:]) / PROMOTIONS_TO_TRUST)

    def contender(self, iteration: int, network: Network, observations: Array) -> Contender:
        evaluator = self._server.serve(network, observations)
        return Contender(iteration, network, evaluator, self._server.in_use, observations)

    def defend(
        self,
        candidate: Contender,
        played: Games | None,
        is_last: bool,
        match_runner: Callable[[Contender, Contender], Callable[..., list[Round]]],
        stop: threading.Event,
        emit: Observer,
    ) -> Verdict:
        """Play the gate's match. If the candidate passes, it is the champion, on disk too.

        The last candidate gets every game, since no later one would make up for a wrong verdict.
        """
        rules, config = self._rules, self._config
        games = most_games(config.gate, self._affordable(played, is_last))

        def match(sims: int) -> Verdict:
            return judge(
                SearchPlayer("candidate", rules, candidate.evaluator, config.search, sims),
                SearchPlayer("champion", rules, self.current.evaluator, config.search, sims),
                config.gate.changed(games=games),
                seed=[config.seed, STREAM, candidate.iteration],
                threads=config.threads or 1,
                stop=stop,
                stop_early=not is_last,
                play=match_runner(candidate, self.current),
                progress=lambda done: emit(Progress("gate", done, games)),
            )

        sims = (config.search.sims + 1) // 2 if config.gate.sims is None else config.gate.sims
        verdict = match(sims)
        # In a small game, search makes both perfect long before either network is.
        if sims and self._is_dead_heat(verdict):
            verdict = _tie_broken(verdict, match(0))
        self.rejections = 0 if verdict.accepted else self.rejections + verdict.decided
        if verdict.decided and self.rejections == REJECTIONS_BEFORE_ADVICE:
            log.warning(
                "%d rejections in a row. A small game may be solved already. If not, try more "
                "--search.sims, a larger --network.width, or more --gate.games.",
                self.rejections,
            )
        if verdict.accepted:
            self._store.checkpoints.promote(
                self._checkpoint(candidate.network, candidate.iteration)
            )
            self.current = candidate
        return verdict

    def _is_dead_heat(self, verdict: Verdict) -> bool:
        players, standing = self._rules.players, verdict.standing
        if players == 1 or self._config.gate.test != "sequential" or not verdict.decided:
            return False
        return standing is not None and math.isclose(standing.score, 1 / players)

    def _affordable(self, played: Games | None, is_last: bool) -> float:
        if self._rules.costly_steps:
            return 2 * (LAST_SEEDS if is_last else SEEDS)
        return GAMES_PER_SELFPLAY_GAME * played.count if played else math.inf

    def _checkpoint(self, network: Network, iteration: int) -> Checkpoint:
        return Checkpoint.of(network, self._rules, self._config.search.model_dump(), iteration)


def _tie_broken(level: Verdict, bare: Verdict) -> Verdict:
    games, steps = level.games + bare.games, level.steps + bare.steps
    return replace(bare, games=games, steps=steps, standing=level.standing, tie_break=bare.standing)
