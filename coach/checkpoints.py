"""A run's champions on disk: `checkpoints/` and `best.pt`.

An iteration's line in `metrics.jsonl` is written last, and is what makes its checkpoint count.
"""

import logging
from pathlib import Path
from typing import Any

from coach.run import Run
from nets.checkpoint import Checkpoint
from nets.files import Damaged, spare_name, write_whole

log = logging.getLogger("zerocoach")


class Checkpoints:
    def __init__(self, run: Run) -> None:
        self.run = run

    def champion(self) -> Checkpoint | None:
        """The latest that `metrics.jsonl` vouches for. A user may have cleared `checkpoints/`."""
        records = self.run.metrics()
        unfinished = len(records) + 1
        files = [file for file in self.run.checkpoints if int(file.stem) != unfinished][-1:]
        found = [Checkpoint.load(file) for file in [*files, self.run.best] if file.exists()]
        if files and found[0].iteration == _last_promotion(records):
            return found[0]
        finished = [checkpoint for checkpoint in found if checkpoint.iteration != unfinished]
        return max(finished, key=lambda checkpoint: checkpoint.iteration, default=None)

    def promote(self, champion: Checkpoint) -> None:
        champion.save(path := self._file_of(champion.iteration))
        write_whole(self.run.best, path.read_bytes())

    def check(self, champion: Checkpoint | None) -> None:
        """Lost files must neither restart the numbering nor bring fresh weights in silence."""
        run, records = self.run, self.run.metrics()
        latest = _last_promotion(records)
        if champion is None and (latest or run.best.exists()):
            raise Damaged(f"{run.path} has lost its checkpoints.{run.way_on()}")
        if champion and champion.iteration > len(records):
            raise Damaged(
                f"{run.metrics_file} has lost records: it ends at iteration {len(records)}, and "
                f"the champion is from {champion.iteration}.{run.way_on()}"
            )
        if champion and champion.iteration != latest:
            gone = "The champion of iteration %d is gone, so one of iteration %d stands in."
            log.warning(gone, latest, champion.iteration)

    def tidy(self) -> None:
        """Undo what a crash has left half done."""
        if champion := self.champion():
            self._reinstate(champion)
        if (unfinished := self._file_of(len(self.run.metrics()) + 1)).exists():
            aside = unfinished.replace(spare_name(unfinished, "unrecorded"))
            log.warning("%s has no record, so it is set aside as %s.", unfinished, aside.name)

    def _file_of(self, iteration: int) -> Path:
        return self.run.path / "checkpoints" / f"{iteration:04}.pt"

    def _reinstate(self, champion: Checkpoint) -> None:
        """Put it in both of its places, whatever a crash or a user has done, and lose nothing."""
        data = champion.path.read_bytes()
        for path in (self._file_of(champion.iteration), self.run.best):
            found = path.read_bytes() if path.exists() else None
            if found == data:
                continue
            others = (file.read_bytes() for file in reversed(self.run.checkpoints) if file != path)
            if found is not None and found not in others:
                write_whole(aside := spare_name(path, "replaced"), found)
                log.warning("%s was not this run's champion, and is kept as %s.", path, aside.name)
            write_whole(path, data)


def _last_promotion(records: list[dict[str, Any]]) -> int:
    return max((int(line["iteration"]) for line in records if line["accepted"]), default=0)
