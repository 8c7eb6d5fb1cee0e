"""A run folder, to write: its lock, its commits, and its recovery after a crash.

An iteration's line in `metrics.jsonl` is written last, and is what makes its checkpoint count.
"""

import errno
import json
import logging
import os
import platform
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from coach.config import Config
from coach.configfile import read_config, to_toml
from coach.examples import ShardDirectory
from coach.records import Iteration
from coach.run import VERSION, Run, RunInfo
from games import InputError, Rules
from games.settings import merged
from nets.checkpoint import Checkpoint, load_tensors, save_tensors
from nets.files import TEMPORARY, Damaged, GameInfo, set_aside, spare_name, write_whole
from nets.network import custom_source

log = logging.getLogger("zerocoach")

PACKAGES = ("zerocoach", "torch", "numpy", "numba", "onnxruntime")

LOCK = ".lock"


DESKTOP_FILES = (".DS_Store", "desktop.ini", "Thumbs.db")


class Store:
    """Nothing is written before `opened`, so that bad input leaves nothing on disk."""

    def __init__(self, path: Path, rules: Rules) -> None:
        self.run = Run(path)
        self.rules = rules
        self.examples = ShardDirectory(path / "examples")
        self.borrowed = ShardDirectory(path / "borrowed")  # copies of examples from elsewhere
        self.checkpoints = Checkpoints(self.run)
        self._learner_file = path / "learner.pt"
        self.card: dict[str, Any] = {}
        if self.run.exists():
            self.card = self.run.card()
            GameInfo(**self.card["game"]).require(rules, path)
        elif path.exists() and not (path.is_dir() and all(map(is_litter, path.iterdir()))):
            raise InputError(
                f"{path} holds something that is not a run, since it has no run.json. "
                "Choose another --out."
            )

    @property
    def game(self) -> GameInfo:
        return GameInfo.of(self.rules)

    def settings(self) -> dict[str, Any]:
        """Those of the run so far, less those that a resume derives again."""
        if not self.card:
            return {}
        file = self.run.config_file
        stored = read_config(file) if file.exists() else {}
        if not stored and self.run.checkpoints:
            log.warning("%s is missing or empty, so the run goes on with the defaults.", file)
        for name, value in self.card.get("derived", {}).items():
            if stored.get("search", {}).get(name) == value:  # or else the file was edited
                stored["search"].pop(name)
        champion = self.checkpoints.champion()
        if champion and not champion.architecture.custom:  # the first release named no family
            family = champion.architecture.family or "resnet"
            stored = merged({"network": {"family": family}}, stored)
        return {name: self.card[name] for name in ("seed", "algorithm")} | stored

    def check_resume(self, config: Config, net: str | None) -> None:
        if not self.card:
            return
        for name in ("seed", "algorithm"):
            if self.card[name] != getattr(config, name):
                raise InputError(
                    f"{self.run.path} was started with {name} {self.card[name]}, and cannot resume "
                    f"with {name} {getattr(config, name)}. Choose another --out."
                )
        if champion := self.checkpoints.champion():
            champion.network(self.rules, net)  # raises if `net` is missing, or no longer fits
        self.checkpoints.check(champion)
        if self.card["game"]["fingerprint"] != self.rules.fingerprint:
            self._warn_of_edits()

    @contextmanager
    def opened(self, config: Config, net: str | None, derived: dict[str, int]) -> Iterator[None]:
        """Make the folder if need be, and keep other runs out of it."""
        path = self.run.path
        with locked(path):
            self._folder = path.stat()
            self._describe(config, net, derived)
            for file in filter(Path.is_file, path.rglob(f".*.[0-9]*{TEMPORARY}")):
                file.unlink()
            self.checkpoints.tidy()
            yield

    def require_in_place(self) -> None:
        """Before each write, since one into a renamed folder's old place would split the run."""
        path = self.run.path
        if not (path.exists() and os.path.samestat(path.stat(), self._folder)):
            problem = (
                "the run's folder was moved or deleted, so training has stopped. What was saved "
                "is whole, and resumes with its new name as --out"
            )
            raise OSError(errno.ENOENT, problem, str(path))

    def learner_state(self) -> dict[str, Any]:
        """Nothing if it is missing or damaged: the champion and the shards can stand in for it."""
        path = self._learner_file
        try:
            return load_tensors(path, "learner") if path.exists() else {}
        except Damaged as error:
            aside = set_aside(path, "damaged")
            log.warning("%s It is now %s, and the champion's weights stand in.", error, aside.name)
            return {}

    def save_learner(self, state: dict[str, Any]) -> None:
        self.require_in_place()
        save_tensors(self._learner_file, "learner", state)

    def commit(self, record: Iteration) -> None:
        self.require_in_place()
        path, line = self.run.metrics_file, json.dumps({"version": VERSION, **asdict(record)})
        earlier = path.read_bytes().splitlines() if path.exists() else []
        write_whole(path, b"\n".join([*earlier, line.encode(), b""]))

    def _warn_of_edits(self) -> None:
        """A fingerprint is made of bytecode, which also changes with Python's minor version."""
        python = self.card["made_with"].get("python", "").split(".")[:2]
        is_sure = python == list(platform.python_version_tuple()[:2])
        log.warning(
            "The rules of %s %s changed since %s was last trained%s. Its examples and its "
            "champion come from the old ones; choose another --out to start afresh.",
            self.rules.name,
            "have" if is_sure else "may have",
            self.run.path,
            "" if is_sure else ", under another Python",
        )

    def _describe(self, config: Config, net: str | None, derived: dict[str, int]) -> None:
        path = self.run.path
        card = RunInfo(self.game, config.seed, net, config.algorithm, _versions(), derived)
        text = json.dumps({"version": VERSION, **asdict(card)}, indent=2)
        write_whole(self.run.card_file, text.encode())
        write_whole(self.run.config_file, to_toml(config).encode())
        for folder in ("checkpoints", "examples"):
            (path / folder).mkdir(exist_ok=True)
        sources = self.rules.sources
        for source in sources:  # helpers keep their places beside the game's own file
            home = os.path.commonpath([each.parent for each in sources])
            _keep_copy(source, path / "sources" / source.parent.relative_to(home))
        if net:
            _keep_copy(custom_source(net)[0], path / "sources")


def _keep_copy(source: Path, folder: Path) -> None:
    """An earlier edition stays too, since earlier checkpoints may need it."""
    folder.mkdir(parents=True, exist_ok=True)
    copy, text = folder / source.name, source.read_bytes()
    if copy.exists() and (earlier := copy.read_bytes()) != text:
        write_whole(copy.with_stem(f"{copy.stem}_{zlib.crc32(earlier):08x}"), earlier)
    write_whole(copy, text)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = "not installed"
    return versions


class Checkpoints:
    def __init__(self, run: Run) -> None:
        self.run = run

    def champion(self) -> Checkpoint | None:
        """The latest that `metrics.jsonl` vouches for. A user may have cleared `checkpoints/`."""
        history = self.run.history()
        unfinished = history.iterations + 1
        files = [file for file in self.run.checkpoints if int(file.stem) != unfinished][-1:]
        found = [Checkpoint.load(file) for file in [*files, self.run.best] if file.exists()]
        if files and found[0].iteration == history.champion:
            return found[0]
        finished = [checkpoint for checkpoint in found if checkpoint.iteration != unfinished]
        return max(finished, key=lambda checkpoint: checkpoint.iteration, default=None)

    def promote(self, champion: Checkpoint) -> None:
        champion.save(path := self._file_of(champion.iteration))
        write_whole(self.run.best, path.read_bytes())

    def check(self, champion: Checkpoint | None) -> None:
        """Lost files must neither restart the numbering nor bring fresh weights in silence."""
        run = self.run
        history = run.history()
        latest = history.champion
        if champion is None and (latest or run.best.exists()):
            raise Damaged(f"{run.path} has lost its checkpoints.{run.way_on()}")
        if champion and champion.iteration > history.iterations:
            raise Damaged(
                f"{run.metrics_file} has lost records: it ends at iteration {history.iterations}, "
                f"and the champion is from {champion.iteration}.{run.way_on()}"
            )
        if champion and champion.iteration != latest:
            gone = "The champion of iteration %d is gone, so one of iteration %d stands in."
            log.warning(gone, latest, champion.iteration)

    def tidy(self) -> None:
        """Undo what a crash has left half done."""
        if champion := self.champion():
            self._reinstate(champion)
        if (unfinished := self._file_of(self.run.history().iterations + 1)).exists():
            aside = set_aside(unfinished, "unrecorded")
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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system holds the lock for the process, so a dead one's is never in the way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another run is training in {folder} right now.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    with lock:
        yield


def is_litter(path: Path) -> bool:
    return path.name in (LOCK, *DESKTOP_FILES) or path.name.endswith(TEMPORARY)
