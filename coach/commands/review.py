from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions, SearchOptions
from coach.console import progress_bar

if TYPE_CHECKING:
    from arena.gamefile import SavedGame
    from arena.reviewing import Review

BAR_WIDTH = 20


@dataclass(kw_only=True)
class Arguments(OutputOptions, SearchOptions):
    """Go through a saved game: the win chance move by move, and the worst mistakes."""

    player: Positional[Annotated[str, arg(metavar="PLAYER")]]
    """The judge: a checkpoint, a run folder, an .onnx file or rollout:N."""
    file: Positional[Annotated[Path, arg(metavar="FILE")]]
    """A game that play, pit --save or the page has saved, or for Go any SGF file."""
    sims: Annotated[int | None, arg(help_behavior_hint="")] = None
    """Simulations for each position: by default 1,600, or MuZero's own."""
    move_seconds: Annotated[float | None, arg(metavar="S", help_behavior_hint="")] = None
    """The longest that each search takes. A move needs up to three, or more where dice follow."""


def run(arguments: Arguments) -> None:
    from arena.gamefile import SavedGame
    from arena.levels import FULL_STRENGTH
    from arena.loading import game_of, trained_game
    from arena.reviewing import review

    is_known = arguments.game or trained_game(arguments.player)
    rules = game_of([arguments.player], arguments.game) if is_known else None
    game = SavedGame.read(arguments.file, rules)
    level = FULL_STRENGTH if arguments.sims is None else None
    load = arguments.loader(game.rules)
    player = load(arguments.player, level=level, move_seconds=arguments.move_seconds)
    with progress_bar("positions", sum(each.mover >= 0 for each in game.end.path())) as bar:
        reviewed = review(player, game, arguments.seed, arguments.cores, bar.update)
    arguments.show("\n".join(_table(game, reviewed) + _mistakes(game, reviewed)), asdict(reviewed))


def _table(game: "SavedGame", review: "Review") -> list[str]:
    rules = game.rules
    form, what = (",.1f", "Expected final score") if rules.scored else (".0%", "Win chance")
    width = max([5, *(len(move.move) for move in review.moves)])

    def outlook(values: list[float]) -> str:
        columns = "".join(f"{value:>10{form}}" for value in values)
        if rules.scored or rules.players != 2:
            return columns
        return f"{columns}  {'#' * round(BAR_WIDTH * values[0]):.<{BAR_WIDTH}}"

    lines = [f"Player {seat + 1}: {name}" for seat, name in enumerate(game.players) if name]
    seats = "".join(f"{f'player {seat + 1}':>10}" for seat in range(rules.players))
    lines += [f"{what} after each move:", f"{'':5} by  {'move':{width}}{seats}"]
    lines.append(f"{'':8}  {'start':{width}}{outlook(review.start)}")
    for move in review.moves:
        remark = f"  ? {move.best} was better" if move in review.mistakes else ""
        played = f"{move.number:4}. {move.seat + 1:2}  {move.move:{width}}"
        lines.append(f"{played}{outlook(move.outlook)}{remark}")
    return lines


def _mistakes(game: "SavedGame", review: "Review") -> list[str]:
    lines = ["", "The worst mistakes:" if review.mistakes else "No clear mistake was found."]
    for move in review.mistakes:
        loss = f"{move.loss:,.1f} points" if game.rules.scored else f"{move.loss:.0%} of win chance"
        line = f", and then {' '.join(move.line[1:])}" if move.line[1:] else ""
        lines.append(
            f"  Move {move.number}: player {move.seat + 1} played {move.move}, which lost {loss}. "
            f"Better was {move.best}{line}."
        )
    return lines
