"""The speed of self-play in steady state, by the wall clock."""

import sys
import time
from dataclasses import dataclass

import numpy as np
import torch

from coach.config import Config
from coach.defaults import resolve, untrained_network
from coach.selfplay import SelfPlay
from games import InputError, Rules
from games.sampling import sample
from games.watchdog import Stop, supervise
from nets.backends import Array, Evaluator, find_device
from nets.server import Server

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
    selfplay = SelfPlay(rules, config, evaluator, [config.seed])

    def play(duration: float) -> float:
        began = time.monotonic()
        selfplay.play(sys.maxsize, Stop(at=began + duration), lambda examples: None)
        selfplay.take()
        return time.monotonic() - began

    play(seconds / 4)
    before, played, bare_rates = selfplay.counts(), 0.0, []
    for _ in range(TURNS):
        played += play(seconds / TURNS)
        counts = selfplay.counts() - before
        batch = counts["evals"] / max(counts["batches"], 1)
        rows = observations[np.arange(max(1, round(batch))) % len(observations)]
        bare_rates.append(_bare_rate(evaluator, rows, threads, seconds / TURNS / 4))
    if not counts["sims"]:
        raise InputError(f"No search finished in {seconds:g} seconds. Give more --seconds.")

    shares = {part: counts[f"{part}_ns"] / 1e9 / played / threads for part in ("network", "tree")}
    return Speed(
        network=network.describe(),
        backend=server.in_use,
        threads=threads,
        sims_per_second=counts["sims"] / played,
        evals_per_second=counts["evals"] / played,
        network_only_evals_per_second=float(np.mean(bare_rates)),
        mean_batch=batch,
        batch_fill=batch / selfplay.games_per_thread,
        cache_hit_rate=counts["hits"] / max(counts["hits"] + counts["evals"], 1),
        time_shares=shares | {"rest": 1 - sum(shares.values())},
    )


def _bare_rate(evaluator: Evaluator, batch: Array, threads: int, seconds: float) -> float:
    def lane() -> float:
        began, calls = time.monotonic(), 0
        while calls == 0 or time.monotonic() < began + seconds:
            evaluator(batch)
            calls += 1
        return calls * len(batch) / (time.monotonic() - began)

    return sum(supervise([lane] * threads))
