import logging
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from coach.commands.options import MatchOptions, OutputOptions
from games import InputError
from games.watchdog import Stop

if TYPE_CHECKING:
    from coach.run import Run

log = logging.getLogger("zerocoach")

DEFAULT_SECONDS = 10.0


@dataclass
class Arguments(OutputOptions, MatchOptions):
    """Write a run's report again, also while it trains, or one of several runs on shared axes."""

    runs: Positional[Annotated[list[Path], arg(metavar="RUN...")]]
    """Run folders of one game."""
    out: Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")] = None
    """By default RUN/report.html, or comparison.html for several runs."""
    seconds: Annotated[float | None, arg(help_behavior_hint="")] = None
    """Time for more matches in each run. By default 10 if its champion is not measured, else 0."""


def run(arguments: Arguments) -> None:
    if not arguments.runs:
        raise InputError("Name a run folder, as in: report runs/connect4")
    if arguments.seconds is not None and not 0 <= arguments.seconds < math.inf:
        raise InputError(f"--seconds must be 0 or more, not {arguments.seconds}.")
    if arguments.out and arguments.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file, not {arguments.out}.")

    from coach.report.page import write_report
    from coach.run import Run

    runs = [Run(path) for path in arguments.runs]
    for each in runs:
        each.card()  # refuse what is no run before any time is spent
    for each in runs:
        if arguments.seconds:
            _measure(arguments, each, arguments.seconds)
        elif arguments.seconds is None and not _is_measured(each):
            try:
                _measure(arguments, each, DEFAULT_SECONDS)
            except InputError as error:
                log.warning("The champion is not measured. %s", error)
    out = write_report(runs, arguments.out or (Path("comparison.html") if runs[1:] else None))
    arguments.show(f"Wrote {out}", {"out": str(out)})


def _is_measured(run: "Run") -> bool:
    from arena.results import ResultStore
    from coach.report.lineage import Lineage
    from coach.report.sidefiles import SAMPLE, read_side_file

    lineage = Lineage(run)
    champion = lineage.champion
    has_played = bool(ResultStore(run.ratings_file).opponents(champion.key))
    has_sample = read_side_file(run, SAMPLE).get("checkpoint") == champion.name
    return not lineage.has_trained or (has_played and has_sample)


def _measure(arguments: Arguments, run: "Run", seconds: float) -> None:
    from arena.analysis import searcher
    from coach.report.lineage import Lineage
    from coach.report.measuring import measure

    tournament = arguments.tournament([str(run.path)], run.ratings_file)
    searcher(tournament.player(Lineage(run).champion)).warm_up()  # which could take all the time
    measure(run, tournament, Stop(at=time.monotonic() + seconds))
