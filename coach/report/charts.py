"""The report's charts, as the plain data that plotly.js draws in the browser."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from arena.elo import Standing, expected_score
from arena.play.scenes import Json
from coach.report.rundata import RunData

PALETTE = ["#3b6fe0", "#e8833a", "#1fa187", "#b455c9", "#d1495b", "#a08b1c", "#4aa8d8", "#7f8aa0"]
PASSED, FAILED, GREY = "#1fa187", "#d1495b", "#8a93a5"
SHARE = {"tickformat": ".0%", "range": [-0.03, 1.03]}
DASHES = ["solid", "dot", "dash", "dashdot", "longdash"]


@dataclass
class Chart:
    title: str
    note: str
    data: list[Json]
    yaxis: Json = field(default_factory=dict)
    levels: dict[str, float] = field(default_factory=dict)  # labelled horizontal lines
    is_wide: bool = False
    xaxis: Json = field(default_factory=dict)  # by default, minutes

    def figure(self) -> Json:
        line = {"color": GREY, "width": 1, "dash": "dash"}
        shapes = [
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": line}
            | {"label": {"text": _plain(name), "textposition": "end", "yanchor": "bottom"}}
            for name, y in self.levels.items()
        ]
        layout = {"xaxis": self.xaxis, "yaxis": self.yaxis, "shapes": shapes}
        return {"data": self.data, "layout": layout}


def sections(stories: Sequence[RunData]) -> dict[str, list[Chart]]:
    """Every chart that has something to show, under its heading."""
    pens = [Series(story, index, len(stories) == 1) for index, story in enumerate(stories)]
    opponents = dict.fromkeys(name for story in stories for name in story.opponents)
    terms = dict.fromkeys(t for story in stories for line in story.metrics for t in line["loss"])
    charts = {
        "Return": [_returns(pens)] if stories[0].is_environment else [],
        "Strength": [_rating(pens), *(_against(pens, name) for name in opponents), _gates(pens)],
        "Learning": [_loss(pens, term) for term in terms],
        "Self-play": [_length(pens), _seats(pens), _variety(pens), _time(pens)],
    }
    drawn = {
        heading: [chart for chart in group if any(trace["x"] for trace in chart.data)]
        for heading, group in charts.items()
    }
    return {heading: group for heading, group in drawn.items() if group}


@dataclass(frozen=True)
class Series:
    """Draws one run. Alone, its series differ by colour; among others, by their dashes."""

    story: RunData
    index: int
    is_alone: bool

    def colour(self, series: int = 0) -> str:
        return PALETTE[(series if self.is_alone else self.index) % len(PALETTE)]

    def line(self, label: str, seconds: Sequence[float], y: Sequence[Any], series: int = 0) -> Json:
        dash = "solid" if self.is_alone else DASHES[series % len(DASHES)]
        return {
            "type": "scatter",
            "mode": "lines+markers" if len(y) < 40 else "lines",
            "name": _plain(label if self.is_alone else f"{self.story.name}: {label}"),
            "x": [round(second / 60, 3) for second in seconds],
            "y": list(y),
            "line": {"color": self.colour(series), "dash": dash, "width": 2},
            "marker": {"size": 5},
        }

    def metric(self, label: str, read: Callable[[Json], Any], series: int = 0) -> Json:
        lines = [line for line in self.story.metrics if read(line) is not None]
        return self.line(label, [line["elapsed"] for line in lines], [*map(read, lines)], series)

    def band(self, line: Json, bounds: Sequence[tuple[float, float]], series: int = 0) -> Json:
        """The shaded interval round a line."""
        return {
            "type": "scatter",
            "mode": "none",
            "x": line["x"] + line["x"][::-1],
            "y": [low for low, _ in bounds] + [high for _, high in reversed(bounds)],
            "fill": "toself",
            "fillcolor": self.colour(series),
            "opacity": 0.14,
            "hoverinfo": "skip",
            "showlegend": False,
        }

    def score_bounds(self, standing: Standing) -> tuple[float, float]:
        seats = max(2, self.story.players)
        return expected_score(standing.elo_low, seats), expected_score(standing.elo_high, seats)


def _returns(pens: Sequence[Series]) -> Chart:
    readings = {
        "self-play": _at("games", "mean_results", 0),
        "candidate, in the gate": _at("gate", "standing", "mean_result"),
    }
    data = []
    for pen in pens:
        for series, (label, read) in enumerate(readings.items()):
            steps = [line["steps"] for line in pen.story.metrics if read(line) is not None]
            data.append(pen.metric(label, read, series) | {"x": steps})
    note = "Self-play explores, and the gate does not. The gate's own steps are not counted."
    return Chart("Return", note, data, is_wide=True, xaxis={"title": {"text": "environment steps"}})


def _rating(pens: Sequence[Series]) -> Chart:
    data, levels = [], {}
    for pen in pens:
        if len(rated := pen.story.rated()) > 1:
            ratings = [each.rating for each in rated]
            line = pen.line("rating", [r.seconds for r in rated], [round(r.elo) for r in ratings])
            line |= {"text": [each.entrant.name for each in rated], "marker": {"size": 8}}
            data += [pen.band(line, [(rating.low, rating.high) for rating in ratings]), line]
        if pen.is_alone:
            known = [name for name in pen.story.opponents if name in pen.story.ratings.players]
            levels = {name: pen.story.ratings.lead(name).elo for name in known}
    note = "Elo over the run's untrained network, both with search, and its 95% interval."
    return Chart("Rating", note, data, {}, {k: v for k, v in levels.items() if v > 0}, is_wide=True)


def _against(pens: Sequence[Series], opponent: str) -> Chart:
    data, players = [], pens[0].story.players
    for pen in pens:
        lineage, store = pen.story.lineage, pen.story.store
        variants = {"with search": lineage.entrants}
        variants["bare network"] = [entrant.bare for entrant in lineage.entrants]
        for series, (label, entrants) in enumerate(variants.items()):
            found = {
                seconds: standing
                for seconds, entrant in zip(lineage.seconds, entrants, strict=True)
                if (standing := store.standing(entrant.key, opponent))
            }
            scores = [each.mean_result if players == 1 else each.score for each in found.values()]
            data.append(line := pen.line(label, list(found), scores, series))
            if players > 1 and pen.is_alone:
                data.append(pen.band(line, [*map(pen.score_bounds, found.values())], series))
    if players == 1:
        return Chart(f"Beside {opponent}", "The mean result, on the dice that it also had.", data)
    note = "The score. The bare network shows what was learned, not searched."
    return Chart(f"Against {opponent}", note, data, SHARE, {"": 1 / players})


def _gates(pens: Sequence[Series]) -> Chart:
    verdicts = {"accepted": (PASSED, "circle"), "rejected": (FAILED, "x"), "cut short": (GREY, "x")}
    data = []
    for pen in pens:
        for word, (colour, symbol) in verdicts.items():
            lines = [line for line in pen.story.metrics if verdict(line) == word]
            lines = [line for line in lines if line["gate"]["standing"]]
            standings = [line["gate"]["standing"] for line in lines]
            trace = pen.line(word, [n["elapsed"] for n in lines], [s["score"] for s in standings])
            marker = {"color": colour if pen.is_alone else pen.colour(), "symbol": symbol}
            text = [f"iteration {n['iteration']}, {n['gate']['games']} games" for n in lines]
            data.append(trace | {"mode": "markers", "marker": marker | {"size": 10}, "text": text})
    even, note = 1 / max(2, pens[0].story.players), "Each candidate's score against the champion."
    return Chart("Gates", note, data, {"tickformat": ".0%"}, {"": even}, is_wide=True)


def verdict(line: Json) -> str:
    return (
        "accepted" if line["accepted"] else "rejected" if line["gate"]["decided"] else "cut short"
    )


def _loss(pens: Sequence[Series], term: str) -> Chart:
    kinds = {"loss": "trained-on", "fresh_loss": "fresh"}
    data = [
        pen.metric(label, _at(key, term), series)
        for pen in pens
        for series, (key, label) in enumerate(kinds.items())
    ]
    note = "Fresh examples are not yet trained on. A widening gap means memorising."
    return Chart(f"{term.capitalize()} loss", note, data)


def _length(pens: Sequence[Series]) -> Chart:
    data = [pen.metric("moves", _at("games", "mean_length")) for pen in pens]
    return Chart("Game length", "The mean number of moves.", data, {"rangemode": "tozero"})


def _seats(pens: Sequence[Series]) -> Chart:
    data = [
        pen.metric(f"player {seat + 1}", _at("games", "mean_results", seat), seat)
        for pen in pens
        for seat in range(pen.story.players)
    ]
    return Chart("Results by seat", "The mean result of each seat.", data)


def _variety(pens: Sequence[Series]) -> Chart:
    data = []
    for pen in pens:
        data.append(pen.metric("distinct positions", _at("games", "distinct_share")))
        data.append(pen.metric("capped games", _capped_share, 1))
    note = "The share of new positions that differ, and of games that hit the move cap."
    return Chart("Variety and caps", note, data, SHARE)


def _time(pens: Sequence[Series]) -> Chart:
    phases = {"selfplay": "self-play", "training": "training", "gate": "gate"}
    data = []
    for pen in pens:
        for series, (phase, label) in enumerate(phases.items()):
            trace = pen.metric(label, _at("seconds", phase), series)
            stacked = {"stackgroup": "time", "mode": "lines"} if pen.is_alone else {}
            data.append(trace | stacked | {"y": list(accumulate(trace["y"]))})
    note = "Seconds so far. Self-play also goes on beside training."
    return Chart("Where the time went", note, data)


def _capped_share(line: Json) -> float | None:
    return line["games"]["capped"] / line["games"]["count"] if line["games"] else None


def _at(*path: Any) -> Callable[[Json], Any]:
    """Reads a field of a line, or None where an iteration has no such thing."""

    def read(value: Any) -> Any:
        for key in path:
            value = value.get(key) if isinstance(value, dict) else value and value[key]
        return value

    return read


def _plain(text: str) -> str:
    """plotly.js reads a few HTML tags in its labels, and users' names must stay text."""
    return html.escape(text, quote=False)
