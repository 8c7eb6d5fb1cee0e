"""Small files beside a run that only its report reads. Training never needs them."""

import json
import logging
from typing import Any

from coach.run import Run
from nets.files import refuse_newer, write_whole

log = logging.getLogger("zerocoach")

VERSION = 1
SAMPLE, CLOSING = "sample.json", "closing.json"


def write_side_file(run: Run, name: str, contents: dict[str, Any]) -> None:
    write_whole(run.path / name, json.dumps({"version": VERSION, **contents}).encode())


def read_side_file(run: Run, name: str) -> dict[str, Any]:
    """Its contents, or nothing if it is missing or cannot be used."""
    path = run.path / name
    try:
        contents = dict(json.loads(path.read_bytes()))
        refuse_newer(path, contents.pop("version"), VERSION)
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, KeyError) as error:
        log.warning("The report leaves out %s, which it cannot read: %s", path, error)
        return {}
    return contents
