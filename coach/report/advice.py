"""What to try next, with commands that can be pasted."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from coach.report.findings import bare_network
from coach.report.rundata import REJECTIONS_IN_A_PLATEAU, RunData


class Advice(NamedTuple):
    text: str
    command: str = ""


def advice(run: RunData) -> list[Advice]:
    """The most pressing first."""
    if run.game.copyable:
        look = Advice("Play it yourself:", run.player_command("serve", "--open"))
    else:
        look = Advice("Watch it:", run.player_command("evaluate", "--render"))
    return [*map(Advice, _warnings(run)), _more_training(run), look]


def _more_training(run: RunData) -> Advice:
    minutes = max(3, round(2 * run.seconds / 60))
    if not (run.has_levelled_off and run.lineage.searches):
        return Advice("Train on:", run.training_command("--minutes", minutes))
    text = "Give self-play more search, or start a run with a larger --network.width:"
    # A tie-break is played only after a dead heat, which is what perfect players come to.
    recent = run.gates[-REJECTIONS_IN_A_PLATEAU:]
    if run.lineage.promotions and all(line["gate"]["tie_break"] for line in recent):
        text = f"The last gates were dead heats, so a small game may be solved. {text}"
    sims = 2 * run.settings().get("search.sims", 32)
    return Advice(text, run.training_command("--minutes", minutes, "--search.sims", sims))


def _warnings(run: RunData) -> Iterator[str]:
    trained = [line for line in run.played if "value" in line["loss"].keys() & line["fresh_loss"]]
    recent = trained[-3:]
    if not (recent and run.lineage.searches):
        return
    if (bare := bare_network(run)) and bare.mood == "bad":
        yield "If more time does not help the bare network, see that observe() shows all the state."
    games = [line["games"] for line in recent]
    capped = fmean(each["capped"] / each["count"] for each in games)
    if capped > 0.1 and not run.game.truncates:
        yield f"{capped:.0%} of games hit the move cap. Raise max_moves, or end them sooner."
    if (distinct := fmean(each["distinct_share"] for each in games)) < 0.3:
        yield (
            f"Only {distinct:.0%} of new positions are distinct. Unless the game is tiny, raise "
            "--selfplay.temperature or --selfplay.opening-plies."
        )
    fresh, seen = (fmean(line[key]["value"] for line in recent) for key in ("fresh_loss", "loss"))
    if len(run.metrics) > 3 and fresh > 1.5 * seen:
        yield (
            "The value loss is much higher on fresh examples, a sign of memorising. "
            f"Lower {run.algorithm.reuse_flag}, or raise {run.algorithm.window_flag}."
        )
    if (gate := sum(line["seconds"]["gate"] for line in run.metrics) / run.seconds) > 0.35:
        yield f"The gate took {gate:.0%} of the time. Lower --gate.games or --gate.sims."
