from dataclasses import asdict, dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions
from coach.shell import DONE, FAILED
from games import check


@dataclass
class Arguments(OutputOptions):
    """Prove a game's rules sound on random games. The exit status is 1 if that fails."""

    game: Positional[Annotated[str, arg(metavar="GAME")]]
    """Any game, such as my_game.py or othello:size=6."""
    games: int = 200
    """Random games to play."""
    seconds: float = 20.0
    """Stop early after this long."""
    seed: int = 0
    """Seeds the moves and the dice."""


def run(arguments: Arguments) -> int:
    report = check(arguments.game, arguments.games, arguments.seed, arguments.seconds)
    text = str(report)
    if report.failure is None and not report.passed:
        text += f"\nIf its games are slow or long, try --seconds {5 * max(arguments.seconds, 4):g}."
    arguments.show(text, {"passed": report.passed, **asdict(report)})
    return DONE if report.passed else FAILED
