"""Tensors and plain data in one file, with a format version and a checksum, and no pickled code."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from games import InputError
from nets.files import Damaged, refuse_newer, write_whole

VERSION = 1
MOST_BYTES = 2**33


def save_tensors(path: Path, kind: str, contents: dict[str, Any]) -> None:
    contents = {"format": f"zerocoach {kind}", "version": VERSION, **contents}
    buffer = io.BytesIO()
    torch.save({**contents, "checksum": _checksum(contents)}, buffer)
    write_whole(path, buffer.getvalue())


def load_tensors(path: Path, kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 8 GB for a {kind}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the damage, which we report
            contents = dict(torch.load(path, map_location="cpu", weights_only=True))
    except PermissionError:
        raise
    except Exception as error:
        raise Damaged(f"{path} is damaged, or is not a zerocoach {kind}.") from error
    if (contents.get("format"), kind) == ("zerocoach learner", "checkpoint"):
        raise InputError(f"{path} is the learner's state, and no checkpoint. Name best.pt.")
    if contents.get("format") != f"zerocoach {kind}" or type(contents.get("version")) is not int:
        raise Damaged(f"{path} is damaged, or is not a zerocoach {kind}.")
    refuse_newer(path, contents["version"], VERSION)
    if contents.pop("checksum", None) != _checksum(contents):
        raise Damaged(f"{path} is damaged: its checksum does not match.")
    return contents


def _checksum(contents: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for part in _parts(contents):
        digest.update(part)
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, torch.Tensor):
        yield f"{value.dtype}{tuple(value.shape)}".encode()
        yield value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item)
    else:
        yield repr(value).encode()
