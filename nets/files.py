"""Writes files so that a crash leaves either the old one or the new one."""

import os
from pathlib import Path

from games import InputError

TEMPORARY = ".partial"


class Damaged(InputError):
    """A stored file is not as it was written."""


def write_whole(path: Path, data: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}{TEMPORARY}")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise InputError(
            f"{path} has format version {version}, and this zerocoach reads up to {known}. "
            "Upgrade zerocoach."
        )
