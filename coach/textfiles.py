"""Text files as editors, spreadsheets and pasting leave them."""

import codecs
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from games import InputError

MOST_BYTES = 2**26


def read_text(path: Path) -> str:
    """The text with plain spaces and line ends. Every line keeps its number, for messages."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 64 MB for a text file.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    return re.sub(r"(?m)^```\w*$", "", text)  # a fence, copied along from Markdown


def read_toml(path: Path, tidy: Callable[[str], str] = str) -> dict[str, Any]:
    """In lower case, since case matters in none of ours."""
    text = tidy(read_text(path).lower())
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
