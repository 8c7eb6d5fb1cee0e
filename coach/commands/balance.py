import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, UseAppendAction, arg

from coach.commands.options import OutputOptions, SearchOptions
from coach.console import progress_bar
from games import InputError

if TYPE_CHECKING:
    from arena.players import Player

MOST_GAMES = 10**6


@dataclass(kw_only=True)
class Arguments(OutputOptions, SearchOptions):
    """Test a game's design: seats, openings, unused moves, length, depth and its exact value."""

    runs: Positional[Annotated[list[str], arg(metavar="RUN...")]]
    """A run folder, a checkpoint, an .onnx file or rollout:N for each variant of the game."""
    game: Annotated[UseAppendAction[list[str]], arg(metavar="GAME", help_behavior_hint="")] = field(  # type: ignore[assignment]
        default_factory=list
    )
    """Your own game, whose parameters follow each run's. Repeat it to name each variant."""
    games: int = 200
    """At each strength, and for each doubling of search. An opening gets a quarter as many."""
    solve_seconds: float = 10.0
    """How long to try for the exact value."""
    out: Annotated[Path | None, arg(metavar="FILE.html", help_behavior_hint="")] = None
    """The page. By default balance.html, in the first run's folder or else here."""


def run(arguments: Arguments) -> None:
    out = _page_path(arguments)
    if not 2 <= arguments.games <= MOST_GAMES:
        raise InputError(f"--games must be from 2 to {MOST_GAMES:,}.")
    if not 0 <= arguments.solve_seconds < math.inf:
        raise InputError(f"--solve-seconds must be 0 or more, not {arguments.solve_seconds}.")

    from arena.balance import measure, most_games, require_measurable
    from arena.workers import Workers
    from coach.report.balance import text, warnings, write_balance

    players = [require_measurable(player) for player in _players(arguments)]
    games, variants = arguments.games, []
    with progress_bar("games", sum(most_games(player, games) for player in players)) as bar:
        for player in players:
            with Workers.local(player.rules, arguments.cores, arguments.net) as workers:
                seed, seconds = arguments.seed, arguments.solve_seconds
                variants.append(measure(player, games, workers, seed, seconds, bar.update))
    write_balance(variants, out)
    listed = [asdict(variant) | {"warnings": list(warnings(variant))} for variant in variants]
    arguments.show(f"{text(variants)}\n\nWrote {out}", {"variants": listed, "out": str(out)})


def _page_path(arguments: Arguments) -> Path:
    if not arguments.runs:
        raise InputError("Name a run, as in: balance runs/connect4")
    first = Path(arguments.runs[0])
    out = arguments.out or (first if first.is_dir() else Path()) / "balance.html"
    if out.suffix.lower() != ".html" or not out.parent.is_dir():
        raise InputError(f"--out must name an .html file in a folder that exists, not {out}.")
    return out


def _players(arguments: Arguments) -> list["Player"]:
    from arena.loading import game_of, trained_game

    runs, specs = arguments.runs, arguments.game
    if len(runs) != len(specs) and len(runs) > 1 and len(specs) > 1:
        raise InputError(f"There are {len(runs)} runs, so give --game once or {len(runs)} times.")
    players = []
    for index in range(max(len(runs), len(specs))):
        name = runs[index % len(runs)]
        spec = specs[index % len(specs)] if specs else None
        trained = trained_game(name)
        if spec and trained and "=" not in spec and "=" in trained.name and "(" not in trained.name:
            spec += ":" + trained.name.partition(":")[2]  # parameters are literals, and run nothing
        players.append(arguments.loader(game_of([name], spec))(name))
    return players
