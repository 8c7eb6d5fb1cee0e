"""The flags of the commands that hold a tournament."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import arg

from games import InputError
from games.watchdog import usable_cores

if TYPE_CHECKING:
    from arena.tournament import Tournament


@dataclass(kw_only=True)
class SourceOptions:
    game: Annotated[str | None, arg(metavar="GAME")] = None
    """The game. A checkpoint of a bundled game knows its own."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS")] = None
    """Your own network, if a checkpoint was trained with one."""


@dataclass(kw_only=True)
class JudgeOptions(SourceOptions):
    threads: int | None = None
    """Cores to use. By default all."""
    device: str = "cpu"
    """Where networks run: cpu, cuda or mps."""

    def tournament(self, players: Sequence[str], results: Path) -> "Tournament":
        from arena.loading import game_of
        from arena.tournament import Tournament

        if self.threads is not None and self.threads < 1:
            raise InputError("--threads must be at least 1.")
        rules, threads = game_of(players, self.game), self.threads or usable_cores()
        return Tournament(rules, results, net=self.net, threads=threads, device=self.device)
