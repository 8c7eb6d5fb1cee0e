"""The flags of the commands in which a person plays."""

import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Suppress, arg

from coach.commands.options import PlayerOptions
from games import InputError, Rules

if TYPE_CHECKING:
    from arena.players import Player


@dataclass(kw_only=True)
class SittingOptions(PlayerOptions):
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
        if rules.environment:
            raise InputError(
                f"{rules.name} cannot go back a move. Play it with the record command, or watch "
                "a player with evaluate --render."
            )
        return rules, players
