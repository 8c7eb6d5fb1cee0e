import io
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import InteractiveOptions


@dataclass
class Arguments(InteractiveOptions):
    """Be a GTP engine on standard input and output, for programs such as Sabaki and GoGui."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """The engine: a checkpoint, a run folder or any other player but human."""


def run(arguments: Arguments) -> None:
    from arena.gtp.server import GtpServer
    from arena.loading import load_player

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    output = sys.stdout
    with redirect_stdout(sys.stderr):  # whatever a user's game or bot prints
        _, [player] = arguments.load(arguments.player)
        server = GtpServer(player, partial(load_player, player=arguments.player), arguments.seed)
        for answer in server.answers(sys.stdin):
            print(answer, end="", file=output, flush=True)
