"""The speed of self-play in steady state, by the wall clock."""

import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from coach.config import Config
from coach.defaults import resolve, untrained_network
from coach.selfplay.hiring import hiring
from coach.selfplay.workers import Contender, Workers
from games import InputError, Rules
from games.evaluator import Evaluator
from games.sampling import sample
from games.watchdog import Stop, supervise
from nets.server import Array, Server, find_device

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
    config = resolve(given, rules, {})
    threads, observations = config.threads or 1, sample(rules).observations
    torch.set_num_threads(1)
    network = untrained_network(rules, config, net)
    server = Server(find_device(config.device), config.network.backend)
    evaluator = server.serve(network, observations)
    champion = Contender(0, network, evaluator, server.in_use, observations)
    with hiring(rules, config, net) as hire:
        workers = hire(champion, [config.seed])
        workers.wait_until_ready()
        _play(workers, seconds / 4)
        counts, played, bare_rates = Counter[str](), 0.0, []
        for _ in range(TURNS if config.ray is None else 1):  # actors cannot pause at once
            before, began = workers.counts(), time.monotonic()
            _play(workers, seconds / (TURNS if config.ray is None else 1))
            counts, played = counts + (workers.counts() - before), played + time.monotonic() - began
            batch = counts["evals"] / max(counts["batches"], 1)
            rows = observations[np.arange(max(1, round(batch))) % len(observations)]
            if config.ray is not None:
                workers.close()
            bare_rates.append(_bare_rate(evaluator, rows, threads, seconds / TURNS / 4))
    if not counts["sims"]:
        raise InputError(f"No search finished in {seconds:g} seconds. Give more --seconds.")

    network_share, search_share = (
        counts[f"{part}_ns"] / 1e9 / played / workers.count for part in ("network", "search")
    )
    shares = {"network": network_share, "tree": search_share - network_share}
    return Speed(
        network=network.describe(),
        backend=server.in_use,
        threads=workers.count,
        sims_per_second=counts["sims"] / played,
        evals_per_second=counts["evals"] / played,
        network_only_evals_per_second=float(np.mean(bare_rates)),
        mean_batch=batch,
        batch_fill=counts["evals"] / max(counts["room"], 1),
        cache_hit_rate=counts["hits"] / max(counts["hits"] + counts["evals"], 1),
        time_shares=shares | {"rest": 1 - search_share},
    )


def _play(workers: Workers, seconds: float) -> None:
    workers.play(sys.maxsize, Stop(at=time.monotonic() + seconds), lambda examples: None)
    if workers.examples:
        workers.take()


def _bare_rate(evaluator: Evaluator, batch: Array, threads: int, seconds: float) -> float:
    def lane() -> float:
        began, calls = time.monotonic(), 0
        while calls == 0 or time.monotonic() < began + seconds:
            evaluator(batch)
            calls += 1
        return calls * len(batch) / (time.monotonic() - began)

    return sum(supervise([lane] * threads))
