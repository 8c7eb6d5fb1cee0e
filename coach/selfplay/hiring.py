"""Chooses who plays a run's games."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from coach.config import Config
from coach.selfplay.threads import Threads
from coach.selfplay.workers import Contender, Workers
from games import Rules
from games.errors import require_extra

Hire: TypeAlias = Callable[[Contender, list[int]], Workers]  # from a champion and a seed


@contextmanager
def hiring(rules: Rules, config: Config, net: str | None) -> Iterator[Hire]:
    """A cluster that cannot be reached fails on entry, and one started here ends on exit."""
    if config.ray is None:
        yield partial(Threads, rules, config)
        return
    require_extra("ray", "--ray", "ray")

    from coach.cluster.actors import Actors
    from coach.cluster.connection import connected
    from coach.cluster.userfiles import UserFiles

    files = UserFiles.of(rules, net)
    with connected(config.ray, config.workers) as count:
        actors = Actors(files, config, count)
        try:
            yield actors.start
        finally:
            actors.close()
