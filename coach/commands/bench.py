import math
from dataclasses import asdict, dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions
from coach.config import Config
from games import InputError, load
from nets.settings import Backend


@dataclass
class Arguments(OutputOptions):
    """Measure self-play with an untrained network, counting only the simulations really run."""

    game: Positional[Annotated[str, arg(metavar="GAME")]]
    """A bundled game such as connect4, or your own my_game.py."""
    seconds: float = 8.0
    """How long to measure, after a warm-up."""
    threads: int | None = None
    """Cores to keep busy. By default all."""
    sims: int = 64
    """Simulations a move."""
    width: int = 32
    """The network's channels or hidden units."""
    depth: int = 3
    """The network's residual blocks."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS")] = None
    """Your own torch module, in place of the built-in network."""
    backend: Backend = "auto"
    """What runs the network."""
    parallel_games: int | None = None
    """Games in flight on each thread. By default as in training."""
    ray: Annotated[str | None, arg(metavar="local|ADDRESS")] = None
    """Play on Ray's actors instead of threads."""
    workers: int | None = None
    """Those actors. By default one for each core."""
    device: str = "auto"
    """Where the network runs: auto, cpu, cuda or mps."""


def run(arguments: Arguments) -> None:
    if not 0 < arguments.seconds < math.inf:
        raise InputError(f"--seconds must be greater than 0, not {arguments.seconds:g}.")
    network = {name: getattr(arguments, name) for name in ("width", "depth", "backend")}
    config = Config.parse(
        {
            "threads": arguments.threads,
            "device": arguments.device,
            "ray": arguments.ray,
            "workers": arguments.workers,
            "search": {"sims": arguments.sims},
            "network": network,
            "selfplay": {"parallel_games": arguments.parallel_games},
        }
    )
    rules = load(arguments.game)

    from coach.bench import measure

    speed = measure(rules, config, arguments.seconds, arguments.net)
    shares = ", ".join(f"{part} {share:.0%}" for part, share in speed.time_shares.items())
    text = (
        f"{rules.name}: a {speed.network}, in {speed.backend}; threads: {speed.threads}\n"
        f"{speed.sims_per_second:10,.0f} simulations a second\n"
        f"{speed.evals_per_second:10,.0f} evaluations a second\n"
        f"{speed.network_only_evals_per_second:10,.0f} for the network alone, at the same batch\n"
        f"{speed.mean_batch:10,.0f} positions in a batch, {speed.batch_fill:.0%} full\n"
        f"{speed.cache_hit_rate:10.0%} of questions answered by the cache\n"
        f"Time: {shares}"
    )
    arguments.show(text, asdict(speed))
