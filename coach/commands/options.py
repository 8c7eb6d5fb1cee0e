"""The flags that several commands share."""

import json
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import FlagCreatePairsOff, Suppress, arg

from games import InputError, Rules
from games.watchdog import usable_cores

if TYPE_CHECKING:
    from arena.players import Player
    from arena.tournament import Tournament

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
class SourceOptions:
    game: Annotated[str | None, arg(metavar="GAME")] = None
    """The game. A checkpoint of a bundled game knows its own."""
    net: Annotated[str | None, arg(metavar="FILE.py:CLASS")] = None
    """Your own network, if a checkpoint was trained with one."""


@dataclass(kw_only=True)
class MatchOptions(SourceOptions):
    threads: int | None = None
    """Cores to use. By default all."""
    device: str = "cpu"
    """Where networks run: cpu, cuda or mps."""

    @property
    def cores(self) -> int:
        if self.threads is not None and self.threads < 1:
            raise InputError("--threads must be at least 1.")
        return self.threads or usable_cores()

    def tournament(self, players: Sequence[str], results: Path) -> "Tournament":
        from arena.loading import game_of
        from arena.tournament import Tournament

        rules = game_of(players, self.game)
        return Tournament(rules, results, net=self.net, threads=self.cores, device=self.device)


@dataclass(kw_only=True)
class PlayerOptions(MatchOptions):
    """A PLAYER is a checkpoint, a run folder, random, greedy, rollout:N or human."""

    sims: Annotated[int | None, arg(help_behavior_hint="")] = None
    """Simulations a move for checkpoints: by default 200, or MuZero's own. 0 is no search."""
    solver: bool = True
    """Let checkpoints prove wins and losses."""
    seed: int = 0
    """Seeds the openings, the dice and the players' own chance."""

    def load(self, *names: str) -> tuple[Rules, list["Player"]]:
        """The game, and a player for each name."""
        from arena.loading import game_of, load_player

        if self.seed < 0:
            raise InputError("--seed must be at least 0.")
        rules = game_of(names, self.game)
        players = {
            name: load_player(
                rules, name, sims=self.sims, net=self.net, device=self.device, solver=self.solver
            )
            for name in names
        }
        return rules, [players[name] for name in names]


@dataclass(kw_only=True)
class InteractiveOptions(PlayerOptions):
    """For the commands in which a person plays."""

    seed: Annotated[int, arg(help_behavior_hint="")] = field(
        default_factory=lambda: secrets.randbits(31)
    )
    """Seeds the dice and the engine's own chance. By default they differ every time."""
    threads: Suppress[int | None] = None  # one game is one search at a time

    def load(self, *names: str) -> tuple[Rules, list["Player"]]:
        if any(name.lower() == "human" for name in names):
            raise InputError(
                "Name the engine: a checkpoint, a run folder, random, greedy or rollout:N."
            )
        rules, players = super().load(*names)
        if not rules.copyable:
            raise InputError(
                f"{rules.name} cannot go back a move. Play it with the record command, or watch "
                "a player with evaluate --render."
            )
        return rules, players
