"""Refuses settings that cannot fit in this machine's memory, before the system kills the run."""

import math
import os
from contextlib import suppress
from pathlib import Path

import torch

from arena.parallel import pool_size
from coach.config import Config
from coach.defaults import untrained_network
from games import InputError, Rules
from nets.alphazero import is_board

COPIES = 8  # of the weights: the learner's, its gradients and moments, and the contenders'
NODE_BYTES, ACTOR_BYTES = 64, 300 * 2**20


def machine_bytes() -> float:
    """Its memory or its container's, or infinity where the system does not say."""
    sizes = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes)


def require_room(rules: Rules, config: Config, net: str | None) -> None:
    """The estimate is a low one, so that no run is refused that would have fitted."""
    needs = _needs(rules, config, net)
    if (total := sum(needs.values())) > machine_bytes():
        raise InputError(
            f"These settings need at least {total / 2**30:,.1f} GB, and this machine has "
            f"{machine_bytes() / 2**30:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )


def _needs(rules: Rules, config: Config, net: str | None) -> dict[str, float]:
    """Bytes, by the flags that govern them."""
    shape, sims, threads = rules.observation_shape, config.search.sims, config.threads or 1
    width, depth = config.network.width or 0, config.network.depth or 0
    weights = 0
    if net is None:
        with torch.device("meta"):  # which has shapes, and takes no memory
            weights = sum(
                each.numel() for each in untrained_network(rules, config, net).parameters()
            )
    cells = math.prod(shape[1:]) if is_board(shape) and not config.is_muzero else 1
    layers = (2 * depth + 1) * (config.muzero.unroll + 1 if config.is_muzero else 1)
    row = 4 * (math.prod(shape) + rules.actions + layers * width * cells)
    state = rules.start().state.nbytes if rules.compiled else 0
    trees = threads * pool_size(sims, config.selfplay.parallel_games or 16)
    return {
        "--network.width or --network.depth": 4 * COPIES * weights,
        "--learner.batch-size": config.learner.batch_size * row,
        "--search.sims or --selfplay.parallel-games": trees * (sims + 1) * (NODE_BYTES + state),
        "--search.cache-mb or --threads": threads * config.search.cache_mb * 2**20,
        "--workers": (config.workers or 0) * ACTOR_BYTES if config.ray == "local" else 0,
        "--replay.memory-mb": config.replay.memory_mb * 2**20,
    }
