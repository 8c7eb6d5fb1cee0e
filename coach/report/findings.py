"""The top of the report, in plain words: how strong, whether improving, and what to try."""

from collections.abc import Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from arena.elo import Standing
from coach.report.lineage import RANDOM, YARDSTICK
from coach.report.rundata import RunData

REJECTIONS_IN_A_PLATEAU = 4
GAMES_FOR_AN_ALARM = 30


class Finding(NamedTuple):
    title: str
    text: str
    mood: Literal["good", "plain", "bad"] = "plain"


class Figure(NamedTuple):
    number: str
    label: str


def figures(story: RunData) -> list[Figure]:
    """The few numbers to read first."""
    shown, best = [], story.rated()[-1]
    if best.entrant == story.champion != story.untrained:
        margin = best.rating.high - best.rating.elo
        shown.append(
            Figure(f"{best.rating.elo:+.0f}", f"Elo over the untrained network, ±{margin:.0f}")
        )
    for variant, aid in ((story.champion, "with"), (story.champion.bare, "without")):
        opponent = YARDSTICK if story.standing(variant, YARDSTICK) else RANDOM
        if story.is_environment:
            opponent = story.untrained if variant.sims else story.untrained.bare
        if (standing := story.standing(variant, opponent)) is None:
            continue
        how = f"{aid} search, in {standing.games} games"
        if story.players == 1:
            shown.append(Figure(f"{standing.mean_result:,.5g}", f"mean result {how}"))
        else:
            shown.append(Figure(f"{standing.score:.0%}", f"against {opponent.name} {how}"))
    if story.is_environment and story.metrics:
        gates = sum(line["gate"]["steps"] for line in story.metrics)
        label = f"steps in {clock(story.seconds)}, and {gates:,} more in gates"
        return [*shown, Figure(f"{story.metrics[-1]['steps']:,}", label)]
    games = sum(line["games"]["count"] for line in story.played)
    return [*shown, Figure(f"{games:,}", f"games of self-play in {clock(story.seconds)}")]


def strength(story: RunData) -> Finding:
    if story.champion == story.untrained:
        text = "No candidate has passed the gate yet, so the champion is the untrained network."
        return Finding("Still untrained", text, "bad")
    rivals = {"the untrained network": story.untrained, YARDSTICK.name: YARDSTICK}
    scores = {name: story.standing(story.champion, rival) for name, rival in rivals.items()}
    told = [f"{_score(standing)} against {name}" for name, standing in scores.items() if standing]
    origin = f"The champion, from iteration {story.lineage.iterations[-1]},"
    if not told:
        text = f"{origin} has finished no match with search. The rate command plays them."
        return Finding("Not measured yet", text)
    text = f"{origin} scores {' and '.join(told)}, at {story.champion.sims} simulations a move."
    if story.players > 2:
        text += f" An even score is {1 / story.players:.0%}."
    beaten = [name for name, standing in scores.items() if standing and standing.elo_low > 0]
    if not beaten:
        return Finding("No clear lead yet", text)
    return Finding(f"Stronger than {beaten[-1]}", text, "good")


def bare_network(story: RunData) -> Finding | None:
    """Whether the network has learned anything of its own, which search would hide."""
    standing = story.standing(story.champion.bare, story.untrained.bare)
    if standing is None:
        return None
    text = f"Without search it scores {_score(standing)} against the bare untrained network."
    if standing.elo_low > 0:
        return Finding("The network itself has learned", text, "good")
    if standing.games < GAMES_FOR_AN_ALARM:
        return Finding("Too few games to judge the bare network", text)
    text += " Search alone may account for the champion's strength."
    return Finding("No sign that the network has learned", text, "bad")


def trend(story: RunData) -> Finding:
    verdicts = [line["accepted"] for line in story.metrics if line["gate"]["decided"]]
    if len(verdicts) < 3:
        return Finding("Too early for a trend", "It takes three gates to see one.")
    if _has_levelled_off(story):
        text = f"The last {[*verdicts[::-1], True].index(True)} candidates all failed the gate."
        return Finding("It has levelled off", text + _late_gain(story)[0])
    recent = verdicts[-max(3, len(verdicts) // 3) :]
    gain, is_clear = _late_gain(story)
    text = f"{sum(recent)} of the last {len(recent)} candidates passed the gate.{gain}"
    if is_clear and any(recent):
        return Finding("Still improving", text, "good")
    return Finding("Perhaps still improving" if any(recent) else "Slowing down", text)


def advice(story: RunData) -> list[str]:
    """What to try next, the most pressing first."""
    if _has_levelled_off(story):
        last = (
            "A small game may be solved by now. If not, give self-play more --search.sims, or "
            "start a run with a larger --network.width."
        )
    else:
        minutes = max(3, round(2 * story.seconds / 60))
        last = f"Train on: the same --out with --minutes {minutes} resumes this run."
    look = "Play it yourself, with the serve or the play command."
    return [
        *_warnings(story),
        last,
        "Watch it with evaluate --render." if story.is_environment else look,
    ]


def clock(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _warnings(story: RunData) -> Iterator[str]:
    trained = [line for line in story.played if "value" in line["loss"].keys() & line["fresh_loss"]]
    recent = trained[-3:]
    if not recent:
        return
    if (bare := bare_network(story)) and bare.mood == "bad":
        yield "If more time does not help the bare network, see that observe() shows all the state."
    games = [line["games"] for line in recent]
    capped = fmean(each["capped"] / each["count"] for each in games)
    if capped > 0.1 and not story.is_environment:
        yield f"{capped:.0%} of games hit the move cap. Raise max_moves, or end them sooner."
    if (distinct := fmean(each["distinct_share"] for each in games)) < 0.3:
        yield (
            f"Only {distinct:.0%} of new positions are distinct. Unless the game is tiny, raise "
            "--selfplay.temperature or --selfplay.opening-plies."
        )
    fresh, seen = (fmean(line[key]["value"] for line in recent) for key in ("fresh_loss", "loss"))
    if len(story.metrics) > 3 and fresh > 1.5 * seen:
        remedy = "Lower --learner.reuse, or raise --replay.window-share."
        if story.card["algorithm"] == "muzero":
            remedy = "Lower --muzero.updates-per-step, or raise --muzero.window-steps."
        yield f"The value loss is much higher on fresh examples, so the network memorises. {remedy}"
    if (gate := sum(line["seconds"]["gate"] for line in story.metrics) / story.seconds) > 0.35:
        yield f"The gate took {gate:.0%} of the time. Lower --gate.games or --gate.sims."


def _has_levelled_off(story: RunData) -> bool:
    verdicts = [line["accepted"] for line in story.metrics if line["gate"]["decided"]]
    needed = max(REJECTIONS_IN_A_PLATEAU, len(verdicts) // 4)
    return len(verdicts) >= needed and not any(verdicts[-needed:])


def _late_gain(story: RunData) -> tuple[str, bool]:
    """A sentence on the champion's lead over the one at half time, and whether it is clear."""
    *earlier, best = story.rated()
    if best.entrant != story.champion or len(earlier) < 2:
        return "", False
    middle = min(earlier[1:], key=lambda rated: abs(rated.seconds - story.seconds / 2))
    lead = story.ratings.lead(best.entrant.key, middle.entrant.key)
    text = f" Since {clock(middle.seconds)} the rating has changed by {lead.elo:+.0f} Elo"
    return f"{text} ({lead.low:+.0f} to {lead.high:+.0f}).", lead.low > 0


def _score(standing: Standing) -> str:
    return f"{standing.score:.0%} of {standing.games} games"
