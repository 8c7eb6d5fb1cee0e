"""Writes files so that a crash leaves either the old one or the new one."""

import os
from contextlib import suppress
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
        _flush_folder(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # by its real name
    finally:
        with suppress(OSError):
            temporary.unlink()


def _flush_folder(folder: Path) -> None:
    """So that renames outlast a power cut in their order. Not every system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise InputError(
            f"{path} has format version {version}, and this zerocoach reads up to {known}. "
            "Upgrade zerocoach."
        )
