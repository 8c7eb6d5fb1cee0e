"""The flags that several commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from tyro.conf import FlagCreatePairsOff, arg

from games import InputError, Rules
from games.watchdog import usable_cores

if TYPE_CHECKING:
    from arena.players import Player

Switch = FlagCreatePairsOff[bool]


@dataclass(kw_only=True)
class OutputOptions:
    json: Switch = False
    """Print one JSON object, and nothing else."""

    @contextmanager
    def guarding_output(self) -> Iterator[None]:
        """With --json, whatever else is printed, as by a user's game, goes to standard error."""
        self._output = sys.stdout
        with redirect_stdout(sys.stderr if self.json else sys.stdout):
            yield

    def show(self, text: object, data: dict[str, object]) -> None:
        print(json.dumps(data, allow_nan=False) if self.json else text, file=self._output)


@dataclass(kw_only=True)
class PlayerOptions:
    """A PLAYER is a checkpoint, a run folder, random, greedy, rollout:N or human."""

    game: Annotated[str | None, arg(metavar="GAME")] = None
    """The game. A checkpoint of a bundled game knows its own."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS")] = None
    """Your own network, if a checkpoint was trained with one."""
    sims: Annotated[int | None, arg(help_behavior_hint="")] = None
    """Simulations a move for checkpoints: by default 200, or MuZero's own. 0 is no search."""
    solver: bool = True
    """Let checkpoints prove wins and losses."""
    seed: int = 0
    """Seeds the openings, the dice and the players' own chance."""
    threads: int | None = None
    """Cores to use. By default all."""
    device: str = "cpu"
    """Where networks run: cpu, cuda or mps."""

    @property
    def cores(self) -> int:
        return self.threads or usable_cores()

    def load(self, *names: str) -> tuple[Rules, list["Player"]]:
        """The game, and a player for each name."""
        from arena.loading import game_of, load_player

        if self.seed < 0 or (self.threads is not None and self.threads < 1):
            flag, least = ("--seed", 0) if self.seed < 0 else ("--threads", 1)
            raise InputError(f"{flag} must be at least {least}.")
        rules = game_of(names, self.game)
        players = {
            name: load_player(
                rules, name, sims=self.sims, net=self.net, device=self.device, solver=self.solver
            )
            for name in names
        }
        return rules, [players[name] for name in names]
