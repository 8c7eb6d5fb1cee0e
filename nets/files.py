"""Stored files: each names its game, survives a crash whole, and is refused by name if damaged."""

import codecs
import itertools
import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from games import InputError, Rules
from games.loading import are_namesakes

TEMPORARY = ".partial"
PAUSES = [0.01 * 2**n for n in range(10) if sys.platform == "win32"]  # ten seconds in all


class Damaged(InputError):
    """A stored file is not as it was written."""


def write_whole(path: Path, data: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}{TEMPORARY}")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
        _flush_folder(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # by its real name
    finally:
        with suppress(OSError):
            temporary.unlink()


def set_aside(path: Path, label: str) -> Path:
    """Rename a file that must not be read again, and return its new path."""
    _replace(path, aside := spare_name(path, label))
    return aside


def _replace(source: Path, path: Path) -> None:
    """Windows refuses while a virus scanner or a reader holds either file, so it is asked again."""
    for pause in PAUSES:
        with suppress(PermissionError):
            source.replace(path)
            return
        time.sleep(pause)
    source.replace(path)


def _flush_folder(folder: Path) -> None:
    """So that renames outlast a power cut in their order. Not every system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def parse_json(
    path: Path | str, data: bytes, known: int, shape: TypeAdapter[Any] | None = None
) -> dict[str, Any]:
    """An object of a format version up to `known`, which has at least the fields of `shape`."""
    try:
        contents = dict(json.loads(data))
        refuse_newer(path, contents["version"], known)
        if shape is not None:
            shape.validate_json(data.removeprefix(codecs.BOM_UTF8), strict=True)
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise Damaged(f"{path} is damaged: {place}: {first['msg']}.") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Damaged(f"{path} is damaged: it is not a JSON object with a version.") from None
    return contents


def refuse_newer(path: Path | str, version: int, known: int) -> None:
    if version > known:
        raise InputError(
            f"{path} has format version {version}, and this zerocoach reads up to {known}. "
            "Upgrade zerocoach."
        )


def spare_name(path: Path, label: str) -> Path:
    """`best.pt.replaced` or, if that is taken, `best.pt.2.replaced` and so on."""
    numbers = itertools.chain([""], (f".{n}" for n in itertools.count(2)))
    names = (f"{path.name}{number}.{label}" for number in numbers)
    return next(spare for spare in map(path.with_name, names) if not spare.exists())


@dataclass(frozen=True)
class GameInfo:
    name: str
    spec: str
    version: int
    fingerprint: str
    players: int
    actions: int
    observation_shape: list[int]
    action_table: list[list[float]]  # what each move is in an environment; empty in a game

    @classmethod
    def of(cls, rules: Rules) -> "GameInfo":
        shape = [int(length) for length in rules.observation_shape]
        sizes = int(rules.players), int(rules.actions), shape, [*map(list, rules.action_table)]
        return cls(rules.name, rules.spec, int(rules.version), rules.fingerprint, *sizes)

    @property
    def copyable(self) -> bool:
        """This and the next two are the traits of `Rules`, for a reader that loads no rules."""
        return not self.action_table

    @property
    def truncates(self) -> bool:
        return bool(self.action_table)

    @property
    def costly_steps(self) -> bool:
        return bool(self.action_table)

    def require(self, rules: Rules, owner: Path) -> None:
        """Refuse another game, or rules that have changed beyond what a network can follow."""
        rules.take_actions(self.action_table)
        self.require_same(self.of(rules), owner)

    def require_same(self, wanted: "GameInfo", owner: Path) -> None:
        if self.name != wanted.name:
            raise InputError(f"{owner} is for the game {self.name}, not {wanted.name}.")
        if are_namesakes(self.spec, wanted.spec) or are_namesakes(wanted.spec, self.spec):
            raise InputError(
                f"{owner} is for {self.spec}, not {wanted.spec}: one is a game of your own, and "
                "the other a bundled game of the same name."
            )
        for fact in ("version", "players", "actions", "observation_shape"):
            if getattr(self, fact) != getattr(wanted, fact):
                raise InputError(
                    f"{owner} is for {self.name} with {fact} {getattr(self, fact)}, "
                    f"but the rules now have {getattr(wanted, fact)}."
                )
        if self.action_table != wanted.action_table:
            raise InputError(f"{owner} is for {self.name} with other actions than it has now.")
