from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import InteractiveOptions
from games import InputError


@dataclass
class Arguments(InteractiveOptions):
    """Play a game in the terminal, with hints, undo and the engine's view."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """The engine: a checkpoint, a run folder, random, greedy or rollout:N."""
    seat: Annotated[tuple[int, ...], arg(metavar="N...")] = (1,)
    """Your seat, counted from 1. Name several for several people, or 0 to watch."""


def run(arguments: Arguments) -> None:
    from arena.play.terminal import TerminalGame

    rules, [engine] = arguments.load(arguments.player)
    for seat in arguments.seat:
        if not 0 <= seat <= rules.players:
            raise InputError(
                f"--seat must be from 0 to {rules.players} in {rules.name}, not {seat}."
            )
    TerminalGame(engine, {seat - 1 for seat in arguments.seat if seat}, arguments.seed).play()
