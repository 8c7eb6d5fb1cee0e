"""Puts findings, charts and tables into one HTML file, with its scripts and styles inside."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import jinja2

from coach.report import charts, findings
from coach.report.rundata import RunData
from coach.run import Run
from games import InputError
from nets.files import write_whole


def write_report(runs: Sequence[Run], out: Path | None = None) -> Path:
    """Draw the runs on shared axes, by default into the first one's folder."""
    stories = [RunData(run, name) for run, name in zip(runs, _names(runs), strict=True)]
    for other in stories[1:]:
        if other.game != stories[0].game:
            raise InputError(
                f"These are runs of different games: {stories[0].run.path} plays "
                f"{stories[0].game}, and {other.run.path} plays {other.game}."
            )
    out, page = out or runs[0].report_file, _render(stories)
    try:
        write_whole(out, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    return out


def _names(runs: Sequence[Run]) -> list[str]:
    """The shortest endings of their paths that tell them apart, since a report gets shared."""
    paths = [run.path.resolve().parts for run in runs]
    length = 1
    while len({path[-length:] for path in paths}) < len(set(paths)):
        length += 1
    return ["/".join(path[-length:]) for path in paths]


def _render(stories: Sequence[RunData]) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    settings = [story.settings() for story in stories]
    flags = dict.fromkeys(flag for each in settings for flag in each)
    return templates.from_string(_text("coach.report", "report.html")).render(
        stories=stories,
        findings=findings,
        verdict=charts.verdict,
        sections=charts.sections(stories),
        settings={flag: [each.get(flag, "") for each in settings] for flag in flags},
        styles=[_text("arena.play", "page/style.css"), _text("coach.report", "report.css")],
        scripts=[
            _text("plotly", "package_data/plotly.min.js"),
            _text("arena.play", "page/board.js"),
            _text("coach.report", "report.js"),
        ],
    )


def _text(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")
