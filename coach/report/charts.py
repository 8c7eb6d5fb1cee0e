"""The report's charts, as the plain data that plotly.js draws in the browser."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, cycle
from typing import Any, NamedTuple

from arena.elo import Standing, result_lead
from arena.play.scenes import Json
from coach.report.rundata import RunData, verdict

PALETTE = ["#3b6fe0", "#e8833a", "#1fa187", "#b455c9", "#d1495b", "#a08b1c", "#4aa8d8", "#7f8aa0"]
PASSED, FAILED, GREY = "#1fa187", "#d1495b", "#8a93a5"
SHARE = {"tickformat": ".0%", "hoverformat": ".0%", "range": [-0.03, 1.03]}
DASHES = ["solid", "dot", "dash", "dashdot", "longdash"]


class Key(NamedTuple):
    """An entry of a legend. The page sets these below the plot, where long names can wrap."""

    trace: int
    name: str
    colour: str
    look: str  # a dash, or a marker's symbol


@dataclass
class Chart:
    title: str
    note: str
    data: list[Json]
    y_title: str
    x_title: str = "minutes of training"
    xaxis: Json = field(default_factory=dict)
    yaxis: Json = field(default_factory=dict)
    levels: dict[str, float] = field(default_factory=dict)  # labelled horizontal lines
    is_wide: bool = False

    def figure(self) -> Json:
        # Labels of neighbouring levels go to different ends, so that none covers another.
        levels = sorted(self.levels.items(), key=lambda level: level[1])
        shapes = [
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
            | {"line": {"color": GREY, "width": 1, "dash": "dash"}}
            | {"label": {"text": plain(name), "textposition": place, "yanchor": "bottom"}}
            for (name, y), place in zip(levels, cycle(["end", "start", "middle"]), strict=False)
        ]
        xaxis = {"title": {"text": self.x_title, "standoff": 6}}
        yaxis = {"title": {"text": self.y_title, "standoff": 6}, "hoverformat": ",.4~r"}
        layout = {"xaxis": xaxis | self.xaxis, "yaxis": yaxis | self.yaxis, "shapes": shapes}
        return {"data": self.data, "layout": layout}

    def legend(self) -> list[Key]:
        keys = []
        for number, trace in enumerate(self.data):
            if "name" in trace and trace["x"]:
                look = trace["marker"].get("symbol", trace["line"]["dash"])
                keys.append(Key(number, html.unescape(trace["name"]), trace["line"]["color"], look))
        return keys


def sections(runs: Sequence[RunData]) -> dict[str, list[Chart]]:
    """Every chart that has something to show, under its heading."""
    series = [Series(run, index, is_alone=len(runs) == 1) for index, run in enumerate(runs)]
    opponents = dict.fromkeys(name for run in runs for name in run.opponents)
    terms = dict.fromkeys(term for run in runs for line in run.metrics for term in line["loss"])
    searches = runs[0].lineage.searches
    against = [(_against if searches else _gains)(series, name) for name in opponents]
    curves = list(filter(_has_a_curve, against))
    charts = {
        "Return": [_returns(series)] if runs[0].game.costly_steps else [],
        "Strength": [_rating(series), *curves, _gates(series)] if searches else curves,
        "Learning": [_loss(series, term) for term in terms],
        "Self-play": [_length(series), _seats(series), _variety(series), _time(series)],
    }
    drawn = {
        heading: [chart for chart in group if chart.legend()] for heading, group in charts.items()
    }
    return {heading: group for heading, group in drawn.items() if group}


@dataclass(frozen=True)
class Series:
    """Draws one run. Alone, its lines differ by colour; among others, by their dashes."""

    run: RunData
    index: int
    is_alone: bool

    def colour(self, kind: int = 0) -> str:
        return PALETTE[(kind if self.is_alone else self.index) % len(PALETTE)]

    def line(
        self,
        label: str,
        seconds: Sequence[float],
        y: Sequence[Any],
        notes: Sequence[str],  # for each point, what hovering adds to its value
        kind: int = 0,
    ) -> Json:
        dash = "solid" if self.is_alone else DASHES[kind % len(DASHES)]
        return {
            "type": "scatter",
            "mode": "lines+markers" if len(y) < 40 else "lines",
            "name": plain(label if self.is_alone else f"{self.run.name}: {label}"),
            "x": [round(second / 60, 3) for second in seconds],
            "y": list(y),
            "text": list(notes),
            "hovertemplate": "%{fullData.name}<br><b>%{y}</b> %{text}<extra></extra>",
            "line": {"color": self.colour(kind), "dash": dash, "width": 2},
            "marker": {"size": 5},
        }

    def metric(
        self,
        label: str,
        read: Callable[[Json], Any],
        kind: int = 0,
        games: Callable[[Json], Any] = lambda line: None,  # how many the value rests on
    ) -> Json:
        lines = [line for line in self.run.metrics if read(line) is not None]
        notes = [
            f"at iteration {line['iteration']}" + (f", {games(line)} games" if games(line) else "")
            for line in lines
        ]
        seconds = [line["elapsed"] for line in lines]
        return self.line(label, seconds, [read(line) for line in lines], notes, kind)

    def band(self, line: Json, bounds: Sequence[tuple[float, float]], kind: int = 0) -> Json:
        """The shaded interval round a line."""
        return {
            "type": "scatter",
            "mode": "none",
            "x": line["x"] + line["x"][::-1],
            "y": [low for low, _ in bounds] + [high for _, high in reversed(bounds)],
            "fill": "toself",
            "fillcolor": self.colour(kind),
            "opacity": 0.14,
            "hoverinfo": "skip",
        }

    def whiskers(self, matches: Sequence[Standing]) -> Json:
        """The interval of each match's score."""
        scored = [(match.score, *self.run.score_interval(match)) for match in matches]
        above = [max(high - score, 0) for score, _, high in scored]
        below = [max(score - low, 0) for score, low, _ in scored]
        return {"array": above, "arrayminus": below, "color": GREY, "thickness": 1, "width": 0}

    def match_note(self, standing: Standing) -> str:
        low, high = self.run.score_interval(standing)
        return f"({low:.0%} to {high:.0%}) in {standing.games} games"


def _returns(series: Sequence[Series]) -> Chart:
    readings = {
        "self-play": (_at("games", "mean_results", 0), _selfplay_games),
        "candidate, in the gate": (_at("gate", "standing", "mean_result"), _gate_games),
    }
    data = []
    for each in series:
        for kind, (label, (read, games)) in enumerate(readings.items()):
            steps = [line["steps"] for line in each.run.metrics if read(line) is not None]
            data.append(each.metric(label, read, kind, games) | {"x": steps})
    note = "Self-play explores, and the gate does not. The gate's own steps are not counted."
    return Chart("Return", note, data, "mean return", "environment steps", is_wide=True)


def _rating(series: Sequence[Series]) -> Chart:
    data = []
    for each in series:
        if len(rated := each.run.rated()) > 1:
            bounds = [(point.rating.low, point.rating.high) for point in rated]
            notes = [
                f"({low:+.0f} to {high:+.0f}) in {point.games} games<br>{point.entrant.name}"
                for point, (low, high) in zip(rated, bounds, strict=True)
            ]
            elos = [round(point.rating.elo) for point in rated]
            line = each.line("rating", [point.seconds for point in rated], elos, notes)
            data += [each.band(line, bounds), line | {"marker": {"size": 8}}]
    anchors = {each.run.lineage.anchor_name for each in series}
    anchor = anchors.pop() if len(anchors) == 1 else "each run's oldest checkpoint"
    note = f"Elo over {anchor}, both with search, and its 95% interval."
    levels = series[0].run.rated_opponents() if series[0].is_alone else {}
    return Chart("Rating", note, data, "Elo", levels=levels, is_wide=True)


def _against(series: Sequence[Series], opponent: str) -> Chart:
    data, players = [], series[0].run.players
    for each in series:
        lineage, store = each.run.lineage, each.run.store
        variants = {"with search": lineage.entrants}
        variants["bare network"] = [entrant.bare for entrant in lineage.entrants]
        for kind, (label, entrants) in enumerate(variants.items()):
            found = {
                seconds: standing
                for seconds, entrant in zip(lineage.seconds, entrants, strict=True)
                if (standing := store.standing(entrant.key, opponent))
            }
            matches = list(found.values())
            if players == 1:
                scores = [match.mean_result for match in matches]
                notes = [f"in {match.games} games" for match in matches]
            else:
                scores = [match.score for match in matches]
                notes = [each.match_note(match) for match in matches]
            data.append(line := each.line(label, list(found), scores, notes, kind))
            if players > 1 and each.is_alone:
                data.append(each.band(line, [*map(each.run.score_interval, matches)], kind))
    if players == 1:
        note = "The mean result, on the dice that it also had."
        return Chart(f"Beside {opponent}", note, data, "mean result")
    note = "With its 95% interval. The bare network shows what was learned, not searched."
    return Chart(f"Against {opponent}", note, data, "score", yaxis=SHARE, levels={"": 1 / players})


def _gains(series: Sequence[Series], opponent: str) -> Chart:
    data = []
    for each in series:
        lineage = each.run.lineage
        leads = {
            seconds: result_lead(rounds)
            for seconds, entrant in zip(lineage.seconds, lineage.entrants, strict=True)
            if (rounds := each.run.store.rounds(entrant.key, opponent))[1:]
        }
        notes = [f"±{lead.margin:.3f}" for lead in leads.values()]
        line = each.line("gain", list(leads), [lead.mean for lead in leads.values()], notes)
        data += [line, each.band(line, [(mean - by, mean + by) for mean, by in leads.values()])]
    note = "With its 95% interval. It may fall, since a safer policy takes less from a weak one."
    return Chart(f"Against {opponent}", note, data, "gain a game", levels={"": 0}, is_wide=True)


def _has_a_curve(chart: Chart) -> bool:
    """A single match is in the table of the champion's matches."""
    return sum(len(trace["x"]) for trace in chart.data if "name" in trace) > 1


def _gates(series: Sequence[Series]) -> Chart:
    looks = {"accepted": (PASSED, "circle"), "rejected": (FAILED, "x"), "cut short": (GREY, "x")}
    data = []
    for each in series:
        for word, (colour, symbol) in looks.items():
            lines = [line for line in each.run.metrics if line["gate"]["standing"]]
            lines = [line for line in lines if verdict(line) == word]
            scores = [line["gate"]["standing"]["score"] for line in lines]
            notes = [_gate_note(each, line) for line in lines]
            trace = each.line(word, [line["elapsed"] for line in lines], scores, notes)
            trace["line"]["color"] = colour if each.is_alone else each.colour()
            trace["error_y"] = each.whiskers([each.run.gate_matches(line)[0] for line in lines])
            data.append(trace | {"mode": "markers", "marker": {"symbol": symbol, "size": 10}})
    note = "Each candidate against the champion. A dead heat is replayed without search."
    shares = {"tickformat": ".0%", "hoverformat": ".0%"}
    even = {"": 1 / max(2, series[0].run.players)}
    return Chart("Gates", note, data, "score", yaxis=shares, levels=even, is_wide=True)


def _gate_note(series: Series, line: Json) -> str:
    match, *tie_breaks = series.run.gate_matches(line)
    parts = [series.match_note(match)]
    parts += [f"then {each.score:.0%} in {each.games} games without search" for each in tie_breaks]
    return "<br>".join([*parts, f"iteration {line['iteration']}"])


def _loss(series: Sequence[Series], term: str) -> Chart:
    kinds = {"loss": "trained-on", "fresh_loss": "fresh"}
    data = [
        each.metric(label, _at(key, term), kind)
        for each in series
        for kind, (key, label) in enumerate(kinds.items())
    ]
    note = "Fresh examples are not yet trained on. A widening gap means memorising."
    return Chart(f"{term.capitalize()} loss", note, data, "loss")


def _length(series: Sequence[Series]) -> Chart:
    read = _at("games", "mean_length")
    data = [each.metric("moves", read, games=_selfplay_games) for each in series]
    note = "The mean number of moves."
    return Chart("Game length", note, data, "moves", yaxis={"rangemode": "tozero"})


def _seats(series: Sequence[Series]) -> Chart:
    data = [
        each.metric(f"player {seat + 1}", _at("games", "mean_results", seat), seat, _selfplay_games)
        for each in series
        for seat in range(each.run.players)
    ]
    return Chart("Results by seat", "The mean result of each seat.", data, "mean result")


def _variety(series: Sequence[Series]) -> Chart:
    readings = {"distinct positions": _at("games", "distinct_share"), "capped games": _capped_share}
    data = [
        each.metric(label, read, kind, _selfplay_games)
        for each in series
        for kind, (label, read) in enumerate(readings.items())
    ]
    note = "The share of new positions that differ, and of games that hit the move cap."
    return Chart("Variety and caps", note, data, "share", yaxis=SHARE)


def _time(series: Sequence[Series]) -> Chart:
    phases = {"selfplay": "self-play", "training": "training", "gate": "gate"}
    data = []
    for each in series:
        for kind, (phase, label) in enumerate(phases.items()):
            trace = each.metric(label, _at("seconds", phase), kind)
            stacked = {"stackgroup": "time", "mode": "lines"} if each.is_alone else {}
            data.append(trace | stacked | {"y": list(accumulate(trace["y"]))})
    note = "Self-play also goes on beside training."
    return Chart("Where the time went", note, data, "seconds so far")


def _selfplay_games(line: Json) -> int:
    return int(line["games"]["count"])


def _gate_games(line: Json) -> int:
    return Standing(**line["gate"]["standing"]).games


def _capped_share(line: Json) -> float | None:
    return line["games"]["capped"] / line["games"]["count"] if line["games"] else None


def _at(*path: Any) -> Callable[[Json], Any]:
    """Reads a field of a line, or None where an iteration has no such thing."""

    def read(value: Any) -> Any:
        for key in path:
            value = value.get(key) if isinstance(value, dict) else value and value[key]
        return value

    return read


def plain(text: str) -> str:
    """plotly.js reads a few HTML tags in its labels, and users' names must stay text."""
    return html.escape(text, quote=False)
