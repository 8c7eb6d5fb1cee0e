"""Writes the loop's records for TensorBoard, into the run's folder."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from coach.records import Finished, Gain, Iteration, PlayedGame, Record, Started, Strength
from coach.run import Run
from games.errors import require_extra


class TensorBoard:
    """An observer of the Coach. Each number of `metrics.jsonl` is a scalar, by iteration."""

    def __init__(self) -> None:
        require_extra("tensorboard", "--tensorboard", "tensorboard")

    def __call__(self, record: Record) -> None:
        if isinstance(record, Started):
            self._open(Run(record.out))
        elif isinstance(record, PlayedGame) and len(record.results) == 1:
            self._steps += record.steps
            self._episodes.add_scalar("return by episode", record.results[0], self._steps)
        elif isinstance(record, Iteration):
            self._episodes.flush()
            self._write(asdict(record), record.iteration)
        elif isinstance(record, Finished):
            for match in record.strength:
                self._write(_closing_line(match), record.iterations)
            self._writer.close()
            self._episodes.close()

    def _open(self, run: Run) -> None:
        """Start from the whole record, since earlier calls may have gone without the flag."""
        from torch.utils.tensorboard import SummaryWriter

        self._writer = SummaryWriter(run.path / "tensorboard", purge_step=0)
        self._episodes = self._writer
        if run.card()["game"]["players"] == 1:  # no record keeps them, so this log is never purged
            self._episodes = SummaryWriter(run.path / "tensorboard" / "episodes")
        self._steps = run.history().steps
        for line in run.metrics():
            self._write(line, line["iteration"])

    def _write(self, line: dict[str, Any], step: int) -> None:
        for tag, number in _numbers(line):
            if tag not in ("version", "iteration"):
                self._writer.add_scalar(tag, number, step)
        if (games := line.get("games")) and len(games["mean_results"]) == 1:
            self._writer.add_scalar("return by steps", games["mean_results"][0], line["steps"])
        self._writer.flush()


def _closing_line(match: Strength | Gain) -> dict[str, Any]:
    if isinstance(match, Gain):
        return {"gain": {f"against {match.opponent}": match.mean}}
    return {"strength": {f"{match.opponent} at {match.sims} sims": match.standing.score}}


def _numbers(value: object, *path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, int | float):
        yield "/".join(path), float(value)
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(inner, *path, str(key))
