"""What `balance` has measured, in sentences, tables and charts, for the terminal and the page."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from arena.balance import Balance, Estimate, Strength
from arena.play.scenes import Json
from coach.report.charts import GREY, PALETTE, SHARE, Chart, plain
from coach.report.page import write_page

MOST_NAMES = 12
MANY_CAPPED = 0.05


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # the first is the header

    def __str__(self) -> str:
        first, *widths = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        lines = [
            "  ".join([f"  {row[0]:{first}}", *map(str.rjust, row[1:], widths)])
            for row in self.rows
        ]
        return "\n".join([self.title, *lines])


class Finding(NamedTuple):
    title: str
    text: str
    is_warning: bool = False


def text(variants: Sequence[Balance]) -> str:
    parts: list[object] = []
    for variant in variants:
        parts += [f"{variant.game}, as played by {variant.player}", *tables(variant)]
        parts.append("\n".join(f"{each.title}: {each.text}" for each in findings(variant)))
    if variants[1:]:
        parts.append(side_by_side(variants))
    return "\n\n".join(map(str, parts))


def write_balance(variants: Sequence[Balance], out: Path) -> Path:
    return write_page(
        "balance.html",
        out,
        variants=variants,
        comparison=side_by_side(variants) if variants[1:] else None,
        findings=findings,
        tables=tables,
        charts=charts,
    )


def findings(variant: Balance) -> Iterator[Finding]:
    strongest = variant.strengths[-1]
    yield Finding("Verdict", f"At {_name(strongest)}: {strongest.verdict}.")
    for warning in warnings(variant):
        yield Finding("Warning", warning, is_warning=True)
    yield Finding("Perfect play", _perfect_play(variant))
    yield Finding(
        "Suspense",
        f"A strong game has {_count(strongest.length)} moves, and the lead changes "
        f"{_count(variant.lead_changes)} times.",
    )
    yield Finding("Depth", _depth(variant))
    yield Finding("Unused moves", _unused_moves(variant))


def warnings(variant: Balance) -> Iterator[str]:
    if any(one.contradicts(other) for one, other in combinations(variant.strengths, 2)):
        verdicts = "; ".join(f"{_name(each)}: {each.verdict}" for each in variant.strengths)
        yield f"The verdict changes with the strength of play ({verdicts})."
    strongest, exact = variant.strengths[-1], variant.exact
    if (
        exact
        and (seat := strongest.favoured) is not None
        and exact.results[seat] <= exact.results[1 - seat]
    ):
        yield f"These games favour player {seat + 1}, and perfect play does not."
    if strongest.capped > MANY_CAPPED * strongest.games:
        yield f"{strongest.capped} of {strongest.games} strong games ran into the cap on moves."


def tables(variant: Balance) -> list[Table]:
    seats = [f"player {seat + 1} wins" for seat in range(len(variant.strengths[0].wins))]
    shares, lengths = [["play", *seats, "draws", "distinct games"]], []
    for each in variant.strengths:
        counts = f"{each.distinct_games} of {each.games}"
        shares.append([_name(each), *map(_share, [*each.wins, each.draws]), counts])
        spread = f"{each.lengths[0]} to {each.lengths[-1]}"
        lengths.append([_name(each), _count(each.length), spread])
    openings = [[_names(each.moves, 4), _share(each.score)] for each in variant.openings]
    doublings = [
        [f"{each.sims} against {each.against}", _share(each.score)] for each in variant.doublings
    ]
    found = [
        Table("Seats, with 95% intervals", shares),
        Table("Length", [["play", "moves", "range"], *lengths]),
        Table("The best and worst openings", [["first move", "score for its player"], *openings]),
        Table("Doublings of search", [["simulations", "score"], *doublings]),
    ]
    return [table for table in found if table.rows[1:]]


def side_by_side(variants: Sequence[Balance]) -> Table:
    def row(label: str, cell: Callable[[Balance, Strength], str]) -> list[str]:
        return [label, *(cell(variant, variant.strengths[-1]) for variant in variants)]

    def wins(seat: int) -> list[str]:
        label = f"player {seat + 1} wins"
        return row(label, lambda _, top: _share(top.wins[seat]) if top.wins[seat:] else "")

    has_one_each = len({variant.game for variant in variants}) == len(variants)
    seats = max(len(variant.strengths[0].wins) for variant in variants)
    rows = [
        row("", lambda variant, _: variant.game if has_one_each else variant.player),
        *map(wins, range(seats)),
        row("draws", lambda _, top: _share(top.draws)),
        row("moves", lambda _, top: _count(top.length)),
        row("changes of lead", lambda variant, _: _count(variant.lead_changes)),
        row("doublings that win", lambda each, _: f"{each.depth} of {len(each.doublings)}"),
        row("verdict", lambda _, top: top.verdict),
        row("perfect play", lambda variant, _: _exact_result(variant)),
    ]
    return Table("Side by side, at each one's strongest play", rows)


def charts(variant: Balance) -> list[Chart]:
    strengths, seats = variant.strengths, len(variant.strengths[0].wins)
    names = [str(each.sims or "random") for each in strengths]
    shares = [
        _points(f"player {seat + 1} wins", names, [each.wins[seat] for each in strengths], seat)
        for seat in range(seats)
    ]
    shares.append(_points("draws", names, [each.draws for each in strengths], None))
    steps = [f"{each.sims} : {each.against}" for each in variant.doublings]
    depth = _points("the deeper search", steps, [each.score for each in variant.doublings], 0)
    moves = [plain(each.moves[0]) for each in variant.openings]
    openings = _points("its player", moves, [each.score for each in variant.openings], 0)
    lengths = {"type": "histogram", "x": strengths[-1].lengths, "marker": {"color": PALETTE[0]}}

    def of_shares(title: str, note: str, data: list[Json], y_title: str, x_title: str) -> Chart:
        levels = {"even": 1 / seats} if y_title == "score" else {}
        return Chart(title, note, data, y_title, x_title, {"type": "category"}, SHARE, levels)

    found = [
        of_shares("Seats", "Who wins, as play gets stronger.", shares, "games", "simulations"),
        of_shares("Depth", "Does twice the search still win?", [depth], "score", "simulations"),
        of_shares(
            "Openings",
            "The first moves that look best and worst.",
            [openings | {"mode": "markers"}],
            "score",
            "first move",
        ),
        Chart("Length", f"The games at {_name(strengths[-1])}.", [lengths], "games", "moves"),
    ]
    return [chart for chart in found if chart.data[0]["x"]]


def _points(name: str, x: list[str], estimates: Sequence[Estimate], kind: int | None) -> Json:
    colour = GREY if kind is None else PALETTE[kind % len(PALETTE)]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": x,
        "y": [each.mean for each in estimates],
        "error_y": {
            "array": [each.high - each.mean for each in estimates],
            "arrayminus": [each.mean - each.low for each in estimates],
            "thickness": 1,
        },
        "text": list(map(_share, estimates)),
        "hovertemplate": "%{fullData.name}<br><b>%{text}</b><extra></extra>",
        "line": {"color": colour, "dash": "solid", "width": 2},
        "marker": {"size": 8, "color": colour},
    }


def _perfect_play(variant: Balance) -> str:
    if (exact := variant.exact) is None:
        return f"The game was not solved: {variant.unsolved}."
    solved = f"Solved in {exact.positions:,} positions: {_exact_result(variant)}."
    if not exact.first_moves:
        return solved
    if len(exact.best_moves) == exact.first_moves:
        return f"{solved} Every first move keeps that."
    return f"{solved} Of the first moves, only {_names(exact.best_moves)} will do."


def _exact_result(variant: Balance) -> str:
    if variant.exact is None:
        return "not solved"
    first, second = variant.exact.results
    if variant.exact.is_certain:
        return "a draw" if first == second else f"player {1 if first > second else 2} wins"
    return f"{first:+.4g} and {second:+.4g} on average"


def _depth(variant: Balance) -> str:
    last = variant.doublings[-1]
    text = f"{variant.depth} of {len(variant.doublings)} doublings of search clearly win."
    return text + (" The last one does, so more --sims may show more." if last.wins else "")


def _unused_moves(variant: Balance) -> str:
    if not (unused := variant.unused_moves):
        return "Strong play chose every move that it often could."
    bound = max(move.at_most for move in unused)
    return (
        f"Strong play never chose {_names([move.move for move in unused])}. Each would come in "
        f"under {bound:.0%} of the games that allow it."
    )


def _name(strength: Strength) -> str:
    return "random" if strength.sims is None else f"{strength.sims:,} simulations"


def _names(names: Sequence[str], most: int = MOST_NAMES) -> str:
    return " ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _share(share: Estimate) -> str:
    return f"{share.mean:.0%} ({100 * share.low:.0f}-{100 * share.high:.0f})"


def _count(count: Estimate) -> str:
    return f"{count.mean:.1f} ({count.low:.1f}-{count.high:.1f})"
