"""Text files as editors, spreadsheets and pasting leave them."""

import math
import re
import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from games.errors import InputError

MOST_BYTES = 2**26
# The first of these that fits is taken. Judged by its letters, a short file is often misread.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 64 MB for a text file.")
    return as_text(data)


def as_text(data: bytes) -> str:
    """The text with plain spaces and line ends. Every line keeps its number, for messages."""
    readings = from_bytes(data, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=math.inf)
    text = str(readings.best())
    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    return re.sub(r"(?m)^```\w*$", "", text)  # a fence, copied along from Markdown


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """In lower case, since case matters in none of ours."""
    try:
        return tomllib.loads(text.lower())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
