"""Puts findings, charts and tables into one HTML file, with its scripts and styles inside."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import jinja2

from coach.report import advice, charts, findings
from coach.report.rundata import RunData, verdict
from coach.run import Run
from games import InputError
from nets.files import write_whole

SHARED_STYLES = ("style.css", "board.css")  # with the playing page
SHARED_SCRIPTS = ("dom.js", "picture.js", "opinion.js", "board.js")


def write_report(runs: Sequence[Run], out: Path | None = None) -> Path:
    """Draw the runs on shared axes, by default into the first one's folder."""
    first, *others = (RunData(run, name) for run, name in zip(runs, _names(runs), strict=True))
    for other in others:
        if other.game.name != first.game.name:
            raise InputError(
                f"These are runs of different games: {first.run.path} plays "
                f"{first.game.name}, and {other.run.path} plays {other.game.name}."
            )
    shown = [first, *others]
    settings = [run.settings() for run in shown]
    flags = dict.fromkeys(flag for each in settings for flag in each)
    return write_page(
        "report.html",
        out or runs[0].report_file,
        runs=shown,
        findings=findings,
        advice=advice.advice,
        verdict=verdict,
        sections=charts.sections(shown),
        settings={flag: [each.get(flag, "") for each in settings] for flag in flags},
    )


def write_page(template: str, out: Path, **values: object) -> Path:
    """Fill a template of this folder that extends `base.html`, as one file that opens offline."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("coach.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    styles = [_text("arena.play", f"page/{name}") for name in SHARED_STYLES]
    scripts = [_text("arena.play", f"page/{name}") for name in SHARED_SCRIPTS]
    plotly = _text("plotly", "package_data/plotly.min.js")
    page = templates.get_template(template).render(
        styles=[*styles, _text("coach.report", "report.css")],
        scripts=[plotly, *scripts, _text("coach.report", "report.js")],
        **values,
    )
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


def _text(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")
