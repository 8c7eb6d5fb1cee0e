"""The top of the report, in plain words: how strong the champion is, and whether it improves.

A heading claims something only where a 95% interval bears it out. Otherwise it says what is not
known, with the command that measures more.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from arena.elo import Standing
from arena.ratings import Rating
from coach.report.gains import champions_gains, exploiters_gain
from coach.report.lineage import RANDOM, YARDSTICKS, is_outgrown
from coach.report.rundata import RunData

GAMES_FOR_AN_ALARM = 30


class Finding(NamedTuple):
    title: str
    text: str
    mood: Literal["good", "plain", "bad"] = "plain"
    command: str = ""  # that would settle it


class Figure(NamedTuple):
    number: str
    label: str


def figures(run: RunData) -> list[Figure]:
    """The few numbers to read first."""
    lineage, shown = run.lineage, []
    if not lineage.searches:
        return [*_gain_figures(run), _effort(run)]
    best = run.rated()[-1]
    if best.entrant == lineage.champion != lineage.anchor:
        margin = best.rating.high - best.rating.elo
        label = f"Elo over {lineage.anchor_name}, ±{margin:.0f}"
        shown.append(Figure(f"{best.rating.elo:+.0f}", label))
    for player, aid in ((lineage.champion, "with"), (lineage.champion.bare, "without")):
        if (match := run.headline(player)) is None:
            continue
        how = f"{aid} search, in {match.standing.games} games"
        if run.players == 1:
            shown.append(Figure(f"{match.standing.mean_result:,.5g}", f"mean result {how}"))
        else:
            shown.append(Figure(f"{match.standing.score:.0%}", f"against {match.opponent} {how}"))
    return [*shown, _effort(run)]


def findings(run: RunData) -> list[Finding]:
    """Those that have something to say, the gravest first."""
    if not run.lineage.searches:
        return [gains(run), exploitability(run)]
    found = [loss_to_random(run), strength(run), bare_network(run), trend(run)]
    return [finding for finding in found if finding]


def loss_to_random(run: RunData) -> Finding | None:
    """No lead over anyone else makes up for this."""
    champion = run.lineage.champion
    for player, aid in ((champion, "With"), (champion.bare, "Without")):
        standing = run.standing(player, RANDOM)
        if standing and standing.elo_high < 0:
            text = f"{aid} search, the champion lost {standing.losses} of {standing.games} games "
            return Finding("Weaker than random play", text + "to random moves.", "bad")
    return None


def strength(run: RunData) -> Finding:
    lineage = run.lineage
    champion, iteration = lineage.champion, lineage.iterations[-1]
    if not lineage.promotions:
        text = "No candidate has passed the gate yet, so the champion is the untrained network."
        return Finding("Still untrained", text, "bad")
    if iteration != lineage.last_promotion:
        text = (
            f"The champion is from iteration {lineage.last_promotion}, but neither best.pt nor "
            f"checkpoints/ holds it. These figures are of iteration {iteration}."
        )
        return Finding("The champion's file is gone", text, "bad")
    rivals = {lineage.anchor_name: lineage.anchor} | {each.name: each for each in YARDSTICKS}
    met = {name: found for name, each in rivals.items() if (found := run.standing(champion, each))}
    if not met and (against_random := run.standing(champion, RANDOM)):
        met = {RANDOM.name: against_random}
    origin = f"The champion, from iteration {iteration},"
    if not met:
        text = f"{origin} has finished no match with search."
        return Finding("Not measured yet", text, command=run.measuring_command)
    *others, last = (f"{_score(standing)} against {name}" for name, standing in met.items())
    told = f"{', '.join(others)} and {last}" if others else last
    text = f"{origin} scores {told}, at {champion.sims} simulations a move."
    if run.players > 2:
        text += f" An even score is {1 / run.players:.0%}."
    beaten = [name for name, standing in met.items() if standing.elo_low > 0]
    if not beaten:
        return Finding("No clear lead yet", text, command=run.measuring_command)
    command, hardest = "", list(met)[-1]
    if hardest in [each.name for each in YARDSTICKS[:-1]] and is_outgrown(met[hardest]):
        text += " It has outgrown that yardstick, and has not met a stronger one yet."
        command = run.measuring_command
    mood: Literal["good", "plain"] = "plain" if loss_to_random(run) else "good"
    return Finding(f"Stronger than {beaten[-1]}", text, mood, command)


def bare_network(run: RunData) -> Finding | None:
    """Whether the network has learned anything of its own, which search would hide."""
    lineage = run.lineage
    standing = run.standing(lineage.champion.bare, lineage.anchor.bare)
    if standing is None or not lineage.has_untrained:
        return None
    text = f"Without search it scores {_score(standing)} against the bare untrained network."
    if standing.elo_low > 0:
        return Finding("The network itself has learned", text, "good")
    if standing.games < GAMES_FOR_AN_ALARM:
        title = "Too few games to judge the bare network"
        return Finding(title, text, command=run.measuring_command)
    text += " Search alone may account for the champion's strength."
    return Finding("No sign that the network has learned", text, "bad")


def trend(run: RunData) -> Finding:
    verdicts = [line["accepted"] for line in run.gates]
    if len(verdicts) < 3:
        return Finding("Too early for a trend", "It takes three iterations to see one.")
    if not run.lineage.promotions:
        return Finding("No progress so far", f"All {len(verdicts)} candidates failed the gate.")
    recent = verdicts[-max(3, len(verdicts) // 3) :]
    text = f"{sum(recent)} of the last {len(recent)} candidates passed the gate."
    if not run.is_gated:
        text = "Every candidate was promoted without a match."
    elif run.has_levelled_off:
        text = f"The last {[*verdicts[::-1], True].index(True)} candidates all failed the gate."
    seconds, gain = _late_gain(run) or (0, None)
    if gain:
        text += (
            f" Since {clock(seconds)} the rating has changed by {gain.elo:+.0f} Elo "
            f"({gain.low:+.0f} to {gain.high:+.0f})."
        )
    if gain and gain.high < 0:
        return Finding("Weaker than it was", text, "bad")
    if run.has_levelled_off:
        return Finding("It has levelled off", text)
    if gain and gain.low > 0 and any(recent):
        return Finding("Still improving", text, "good")
    return Finding("No clear trend", text, command=run.measuring_command)


def gains(run: RunData) -> Finding:
    """The strength of a champion that mixes its moves."""
    found = champions_gains(run.lineage, run.store)
    if not found:
        text = "The champion has finished no match."
        return Finding("Not measured yet", text, command=run.measuring_command)
    first, text = found[0], " ".join(map(str, found))
    if abs(first.mean) <= first.margin:
        return Finding("No clear lead yet", text, command=run.measuring_command)
    if first.mean < 0:
        return Finding(f"Weaker than {first.opponent}", text, "bad")
    return Finding(f"Stronger than {first.opponent}", text, "good")


def exploitability(run: RunData) -> Finding:
    gain = exploiters_gain(run.run, run.lineage)
    if gain is None:
        text = "No opponent has been trained against this champion."
        return Finding("Not tried by an exploiter", text, command=run.measuring_command)
    title = "It can be exploited" if gain.mean > gain.margin else "No exploit was found"
    text = f"{gain} That is a lower bound, and an exploiter with more time may find more."
    return Finding(title, text, command=run.measuring_command)


def _gain_figures(run: RunData) -> Iterator[Figure]:
    for gain in champions_gains(run.lineage, run.store)[:1]:
        yield Figure(f"{gain.mean:+.2f}", f"a game against {gain.opponent}, ±{gain.margin:.2f}")
    if exploit := exploiters_gain(run.run, run.lineage):
        yield Figure(f"{exploit.mean:+.2f}", f"a game for an exploiter, ±{exploit.margin:.2f}")


def clock(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _effort(run: RunData) -> Figure:
    if run.game.costly_steps and run.metrics:
        gates = sum(line["gate"]["steps"] for line in run.metrics)
        label = f"steps in {clock(run.seconds)}, and {gates:,} more in gates"
        return Figure(f"{run.metrics[-1]['steps']:,}", label)
    games = sum(line["games"]["count"] for line in run.played)
    return Figure(f"{games:,}", f"games of self-play in {clock(run.seconds)}")


def _late_gain(run: RunData) -> tuple[float, Rating] | None:
    """The time of the champion that was nearest to half time, and the lead over it since."""
    *earlier, best = run.rated()
    trained = [rated for rated in earlier if rated.seconds > 0]
    if best.entrant != run.lineage.champion or not trained:
        return None
    middle = min(trained, key=lambda rated: abs(rated.seconds - run.seconds / 2))
    return middle.seconds, run.ratings.lead(best.entrant.key, middle.entrant.key)


def _score(standing: Standing) -> str:
    return f"{standing.score:.0%} of {standing.games} games"
