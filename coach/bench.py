"""The speed of self-play in steady state, by the wall clock."""

import sys
import time
from dataclasses import dataclass

import numpy as np

from arena.workers import PATIENCE, Workers
from coach.config import Config
from coach.defaults import choose_algorithm, games_in_flight
from coach.learner import torch_threads
from coach.preflight import open_workers, require_room, without_a_slow_card
from coach.selfplay import SelfPlay
from games import InputError, Rules
from games.evaluator import Evaluator
from games.sampling import sample
from games.watchdog import Stop, supervise
from nets.server import Array, Server, find_device
from nets.snapshot import Snapshot

TURNS = 4  # self-play and the bare network take turns, so that a noisy machine slows both


@dataclass(frozen=True)
class Speed:
    network: str
    backend: str
    threads: int
    sims_per_second: float
    evals_per_second: float
    network_only_evals_per_second: float  # on as many threads, at self-play's mean batch
    mean_batch: float
    batch_fill: float  # of the games in flight
    cache_hit_rate: float
    time_shares: dict[str, float]  # the network, the tree with the rules, and the rest


def measure(rules: Rules, given: Config, seconds: float, net: str | None = None) -> Speed:
    """Play with an untrained network for about so long, after a warm-up."""
    algorithm = choose_algorithm(rules, without_a_slow_card(rules, given, {}, net))
    config = algorithm.config
    if not algorithm.searches:
        raise InputError(f"bench times the search, and {rules.name} is played without one.")
    require_room(algorithm, net)
    observations = sample(rules).observations
    with torch_threads(1), open_workers(rules, config, net) as workers:
        server = Server(find_device(config.device), config.network.backend)
        champion = Snapshot.served(server, algorithm.untrained_network(net), observations, 0)
        in_flight = games_in_flight(algorithm, champion, len(workers))
        job = algorithm.job(rules, config, algorithm.examples, in_flight, [config.seed])
        selfplay = SelfPlay(job, workers, champion)
        _wait_for_all(workers)
        _play(selfplay, seconds / 4)
        selfplay.counts.clear()
        played = 0.0  # seconds
        bare_rates = []
        for _ in range(TURNS):
            played += _play(selfplay, seconds / TURNS)
            batch = selfplay.counts["evals"] / max(selfplay.counts["batches"], 1)
            rows = observations[np.arange(max(1, round(batch))) % len(observations)]
            threads = config.threads or 1
            bare_rates.append(_bare_rate(champion.evaluator, rows, threads, seconds / TURNS / 4))
    counts = selfplay.counts
    if not counts["sims"]:
        raise InputError(f"No search finished in {seconds:g} seconds. Give more --seconds.")

    network_share, search_share = (
        counts[f"{part}_ns"] / 1e9 / played / len(workers) for part in ("network", "search")
    )
    shares = {"network": network_share, "tree": search_share - network_share}
    return Speed(
        network=champion.network.describe(),
        backend=champion.backend,
        threads=len(workers),
        sims_per_second=counts["sims"] / played,
        evals_per_second=counts["evals"] / played,
        network_only_evals_per_second=float(np.mean(bare_rates)),
        mean_batch=batch,
        batch_fill=batch / in_flight,
        cache_hit_rate=counts["hits"] / max(counts["hits"] + counts["evals"], 1),
        time_shares=shares | {"rest": 1 - search_share},
    )


def _wait_for_all(workers: Workers) -> None:
    too_late = Stop(at=time.monotonic() + PATIENCE)
    while (ready := len(workers.ready())) < len(workers):
        if too_late.is_set():
            raise InputError(f"Only {ready} of {len(workers)} workers have started. Use fewer.")
        workers.collect({})


def _play(selfplay: SelfPlay, seconds: float) -> float:
    """Returns the seconds that it really took."""
    began = time.monotonic()
    for _ in selfplay.play(sys.maxsize, Stop(at=began + seconds)):
        pass
    selfplay.wait_for_calls(PATIENCE)
    if selfplay.examples:
        selfplay.take()
    return time.monotonic() - began


def _bare_rate(evaluator: Evaluator, batch: Array, threads: int, seconds: float) -> float:
    def lane() -> float:
        began, calls = time.monotonic(), 0
        while calls == 0 or time.monotonic() < began + seconds:
            evaluator(batch)
            calls += 1
        return calls * len(batch) / (time.monotonic() - began)

    return sum(supervise([lane] * threads))
