"""Claims a folder for one run or one study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from games import InputError
from nets.files import TEMPORARY

LOCK = ".lock"


DESKTOP_FILES = (".DS_Store", "desktop.ini", "Thumbs.db")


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
