import math
import statistics
from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions, PlayerOptions
from coach.console import progress_bar
from games import InputError


@dataclass
class Arguments(OutputOptions, PlayerOptions):
    """Score a player of a one-player game. Players given the same seed get the same dice."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """A checkpoint, a run folder, random, greedy, rollout:N or human."""
    episodes: int = 20
    """Games to play, each from the start."""


def run(arguments: Arguments) -> None:
    from arena.match import play_rounds

    if arguments.episodes < 1:
        raise InputError(f"--episodes must be at least 1, not {arguments.episodes}.")
    rules, [player] = arguments.load(arguments.player)
    if rules.players != 1:
        raise InputError(f"{rules.name} has {rules.players} players. Use pit to compare them.")
    with progress_bar("episodes", arguments.episodes, hidden=player.interactive) as bar:

        def tell(played: object) -> None:
            bar.update()

        rounds = play_rounds(
            rules,
            [player],
            arguments.episodes,
            seed=[arguments.seed],
            threads=arguments.cores,
            opening_plies=0,
            enough=tell,
        )
    returns = [float(played.results.item()) for played in rounds]
    mean = statistics.fmean(returns)
    text = f"{player.name} returns {mean:,.2f}"
    if len(returns) > 1:
        error = statistics.stdev(returns) / math.sqrt(len(returns))
        text += (
            f" on average in {len(returns)} episodes (standard error {error:,.2f}), "
            f"from {min(returns):,.10g} to {max(returns):,.10g}"
        )
    arguments.show(f"{text}.", {"mean_return": mean, "returns": returns})
