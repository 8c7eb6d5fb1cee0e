"""Shows the loop's records to a person: bars on a terminal, and plain lines anywhere."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from coach.shell import discard, program
from games import Rules
from games.errors import command_line
from games.loading import IN_MEMORY

if TYPE_CHECKING:
    from coach.records import (
        Finished,
        Gain,
        Iteration,
        PlayedGame,
        Progress,
        Record,
        Started,
        Strength,
    )


def progress_bar(name: str, total: int | None, hidden: bool = False) -> "tqdm[Any]":
    return tqdm(desc=name, total=total, unit="", leave=False, delay=0.2, disable=hidden or None)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


@contextmanager
def show_warnings() -> Iterator[None]:
    class AboveBars(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            try:
                tqdm.write(f"warning: {record.getMessage()}", file=sys.stderr)
            except OSError:  # its terminal or pipe has closed
                discard(sys.stderr)

    log, handler = logging.getLogger("zerocoach"), AboveBars(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class Console:
    """An observer of the Coach."""

    def __init__(self, rules: Rules, net: str | None, verbose: bool) -> None:
        self.rules, self.net, self.verbose = rules, net, verbose
        self._bar: tqdm[Any] | None = None
        self._phase, self._out = "", Path()

    def __call__(self, record: "Record") -> None:
        getattr(self, f"_{type(record).__name__.lower()}")(record)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._phase = None, ""

    def _say(self, text: str) -> None:
        self.close()
        print(text, flush=True)

    def _started(self, record: "Started") -> None:
        self._out = record.out
        where = counted(record.threads, "thread")
        if record.ray:
            where += f" and Ray ({record.ray})"
        if record.device != "cpu":
            where += f" and {record.device}"
        self._say(f"Learning {record.game} in {record.out}, on {where}: a {record.network}.")
        for note in self.rules.notes:
            self._say(note)
        if record.iterations_before:
            self._say(f"Resuming after iteration {record.iterations_before}.")

    def _progress(self, record: "Progress") -> None:
        if self._bar is None or record.phase != self._phase:
            self.close()
            self._bar, self._phase = progress_bar(record.phase, record.total), record.phase
        self._bar.update(min(record.done, record.total or record.done) - self._bar.n)

    def _playedgame(self, record: "PlayedGame") -> None:
        if self.verbose:
            results = " ".join(f"{result:.6g}" for result in record.results)
            self._say(
                f"      episode of {record.steps} steps: return {results}, mean value "
                f"{record.mean_value:.4g}, {1000 * record.seconds / record.steps:.2f} ms a move"
            )

    def _iteration(self, record: "Iteration") -> None:
        minutes, rest = divmod(round(record.elapsed), 60)
        parts = [*self._played(record), *_losses(record.loss, "loss", self.verbose)]
        if not (record.games or record.reanalysed):
            parts += _losses(record.fresh_loss, "loss on the test set", self.verbose)
        parts += self._gate(record)
        self._say(f"{minutes:2}:{rest:02} iteration {record.iteration:2}: {', '.join(parts)}")
        if self.verbose:
            self._say("\n".join(f"      {line}" for line in _details(record)))

    def _played(self, record: "Iteration") -> Iterator[str]:
        if games := record.games:
            if self.rules.costly_steps:
                yield f"{record.steps:6} steps, {games.count:3} episodes"
                yield f"return {games.mean_results[0]:7.1f}"
            else:
                capped = f" ({games.capped} capped)" if games.capped else ""
                yield f"{games.count:4} games{capped}"
                yield f"{record.examples:5} examples"
        elif record.reanalysed:
            yield f"{record.reanalysed} steps reanalysed"

    def _gate(self, record: "Iteration") -> Iterator[str]:
        gate, match = record.gate, record.gate.standing
        verdict = "accepted" if gate.accepted else "rejected" if gate.decided else "cut short"
        if match and self.rules.players == 1:
            yield f"gate return {match.mean_result:7.1f} on {gate.games // 2} seeds: {verdict}"
        elif match and self.rules.hidden_information:
            yield f"gate result {match.mean_result:+.2f} in {match.games:3}: {verdict}"
        elif match:
            bare = f", then {gate.tie_break.score:.0%} without search" if gate.tie_break else ""
            yield f"gate {match.score:4.0%} of {match.games:3}{bare}: {verdict}"
        elif gate.decided or record.updates:
            yield f"gate no games: {verdict}"

    def _finished(self, record: "Finished") -> None:
        reason = {
            "minutes": "Time is up",
            "iterations": "Done",
            "steps": "The steps are spent",
            "workers": "No worker was left, so the run saved and stopped",
            "rejections": "Out of patience with rejections",
            "interrupted": "Interrupted, with everything saved,",
        }[record.reason]
        champion = f"from iteration {record.champion}" if record.champion else "still untrained"
        count = counted(record.iterations, "iteration")
        self._say(f"\n{reason} after {count}. The champion is {champion}.")
        for match in record.strength:
            self._say(f"  {self._strength(match)}")
        if (report := self._out / "report.html").exists():
            self._say(f"\nSee how it learned: {report}")
        if not self.rules.spec.startswith(IN_MEMORY):  # which no command can name
            self._say("\nNext:\n" + "\n".join(f"  {line}" for line in self._next_steps()))

    def _strength(self, match: "Strength | Gain") -> str:
        from coach.records import Gain

        if isinstance(match, Gain):
            return str(match)
        result, players = match.standing, self.rules.players
        how = f"at {match.sims} simulations" if match.sims else "without any search"
        if self.rules.costly_steps:
            return (
                f"It returns {result.mean_result:,.5g} {how}, and beats {match.opponent} "
                f"on {result.wins} of {result.games} seeds."
            )
        text = (
            f"Against {match.opponent} it scores {result.score:.0%}: won {result.wins}, "
            f"drew {result.draws}, lost {result.losses}, {how}."
        )
        if players == 1:
            text += f" Its mean result is {result.mean_result:,.5g}."
        if players > 2:
            text += f" Even is {1 / players:.0%}."
        return text

    def _next_steps(self) -> list[str]:
        out, spec = self._out, self.rules.spec
        net = ["--net", self.net] if self.net else []
        flags = net if self.rules.trusted else ["--game", spec, *net]
        rivals = max(1, self.rules.players - 1)
        steps = [
            ["serve", out, *flags],
            ["play", out, *flags],
            ["pit", out / "best.pt", *[out / "checkpoints" / "0000.pt"] * rivals, *flags],
            ["train", spec, "--out", out, "--minutes", 10, *net],
        ]
        if self.rules.costly_steps:
            steps[:3] = [["evaluate", out, *flags], ["evaluate", out, "--render", *flags]]
        return [f"{program()} {command_line(*words)}" for words in steps]


def _losses(losses: dict[str, float], what: str, all_terms: bool) -> list[str]:
    shown = [name for name in losses if all_terms or name in ("policy", "value")]
    return [f"{name} {what} {losses[name]:.3f}" for name in shown]


def _details(record: "Iteration") -> Iterator[str]:
    if games := record.games:
        results = " ".join(f"{result:+.2f}" for result in games.mean_results)
        yield (
            f"games of {games.mean_length:.1f} moves, results by seat {results}, "
            f"{games.distinct_share:.0%} distinct; window {record.window}"
        )
    parts = [f"{record.reanalysed} steps reanalysed"] if record.reanalysed else []
    parts.append(f"{record.updates} updates")
    if fresh := _losses(record.fresh_loss, "loss", all_terms=True):
        parts.append(f"on fresh examples, {', '.join(fresh)}")
    yield "; ".join(parts)
    seconds = record.seconds
    yield (
        f"{record.backend}; self-play {seconds.selfplay:.1f} s, "
        f"training {seconds.training:.1f} s, gate {seconds.gate:.1f} s ({record.gate.steps} moves)"
    )
