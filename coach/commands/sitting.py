"""The flags of the commands in which a person plays."""

import secrets
from dataclasses import dataclass, field
from typing import Annotated

from tyro.conf import Suppress, arg

from coach.commands.options import PlayerOptions
from games import InputError


@dataclass(kw_only=True)
class SittingOptions(PlayerOptions):
    seed: Annotated[int, arg(help_behavior_hint="")] = field(
        default_factory=lambda: secrets.randbits(31)
    )
    """Seeds the dice and the engine's own chance. By default they differ every time."""
    threads: Suppress[int | None] = None  # one game is one search at a time


def refuse_human(*names: str) -> None:
    if any(name.lower() == "human" for name in names):
        raise InputError(
            "Name the engine: a checkpoint, a run folder, random, greedy or rollout:N."
        )
