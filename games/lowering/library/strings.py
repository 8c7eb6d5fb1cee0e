"""Strings that are put together while a rule runs. A constant one is a `Static`."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import Formatter
from typing import Any

import numpy as np

from games.lowering.library.primitives import by_cases, primitive, refuse, stands_for
from games.lowering.library.sequences import List, Slice
from games.lowering.obstacles import Inexact, Mismatch, Unsupported
from games.lowering.values import Inline, Known, Lowerer, Value

CAPITALS, SMALL, DIGITS = (range(ord(first), ord(last) + 1) for first, last in ("AZ", "az", "09"))
CASE = ord("a") - ord("A")
SPACES = tuple(code for code in range(128) if chr(code).isspace())


@primitive
def codes_of(f: Lowerer, string: Value) -> Value:
    if not (isinstance(string, Known) and isinstance(string.value, str)):
        raise Mismatch(f"A string is needed here, and this may be {f.describe(string)}.")
    return f.known(tuple(map(ord, string.value)))


@primitive
def hash_of_constant(f: Lowerer, string: Known) -> Value:
    """That of its codes, as for a `Text`. Python's own changes with every start."""
    return f.known(hash(tuple(map(ord, string.value))))


@by_cases
def text(string: Any) -> Any:
    return string if isinstance(string, Text) else Text(List(codes_of(string)))


@dataclass(eq=False)
class Text(Inline):
    python_class = str
    codes: Any

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> "Text":
        return Text(self.codes[index] if isinstance(index, Slice) else [self.codes[index]])

    def __hash__(self) -> int:
        return hash(self.codes)

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, str) and self.codes == text(other).codes

    def __lt__(self, other: Any) -> Any:
        return self.codes < text(other).codes

    def __gt__(self, other: Any) -> Any:
        return self.codes > text(other).codes

    def __le__(self, other: Any) -> Any:
        return self.codes <= text(other).codes

    def __ge__(self, other: Any) -> Any:
        return self.codes >= text(other).codes

    def __add__(self, other: Any) -> "Text":
        return Text(self.codes + text(other).codes)

    def __radd__(self, other: Any) -> "Text":
        return Text(text(other).codes + self.codes)

    def __mul__(self, times: Any) -> "Text":
        return Text(self.codes * times)

    __rmul__ = __mul__

    def _is_at(self, part: "Text", start: int) -> bool:
        return all(self.codes[start + i] == code for i, code in enumerate(part.codes))

    def _places(self, part: "Text") -> Iterator[int]:
        """Where a part starts, without overlaps."""
        start = 0
        while start + len(part) <= len(self):
            is_here = self._is_at(part, start)
            if is_here:
                yield start
            start += max(len(part), 1) if is_here else 1

    def find(self, part: Any) -> int:
        return next(self._places(text(part)), -1)

    def __contains__(self, part: Any) -> bool:
        return self.find(part) >= 0

    def index(self, part: Any) -> int:
        if part not in self:
            raise ValueError
        return self.find(part)

    def count(self, part: Any) -> int:
        return sum(1 for _ in self._places(text(part)))

    def startswith(self, part: Any) -> bool:
        return any(self.find(each) == 0 for each in _alternatives(part))

    def endswith(self, part: Any) -> bool:
        return any(self[::-1].find(text(each)[::-1]) == 0 for each in _alternatives(part))

    def split(self, separator: Any = None) -> Any:
        if separator is None:
            spaced = Text([ord(" ") if code in SPACES else code for code in self._ascii()])
            return [word for word in spaced._split_at(" ") if word]
        return self._split_at(separator)

    def partition(self, separator: Any) -> Any:
        found = self.find(separator)
        start, stop = (len(self), len(self)) if found < 0 else (found, found + len(separator))
        return self[:start], self[start:stop], self[stop:]

    def lstrip(self, letters: Any = None) -> Any:
        codes = self._ascii() if letters is None else self.codes
        gone = SPACES if letters is None else text(letters).codes
        return self[next((i for i, code in enumerate(codes) if code not in gone), len(self)) :]

    def rstrip(self, letters: Any = None) -> Any:
        return self[::-1].lstrip(letters)[::-1]

    def strip(self, letters: Any = None) -> Any:
        return self.lstrip(letters).rstrip(letters)

    def ljust(self, width: Any, letter: Any = " ") -> Any:
        return self + text(letter) * (width - len(self))

    def rjust(self, width: Any, letter: Any = " ") -> Any:
        return text(letter) * (width - len(self)) + self

    def _ascii(self) -> Any:
        for code in self.codes:
            if code > 127:
                raise Inexact("only ASCII has cases, digits and spaces. Compare the letters")
        return self.codes

    def lower(self) -> "Text":
        return Text([code + CASE if code in CAPITALS else code for code in self._ascii()])

    def upper(self) -> "Text":
        return Text([code - CASE if code in SMALL else code for code in self._ascii()])

    def swapcase(self) -> "Text":
        return Text([code ^ CASE if code | CASE in SMALL else code for code in self._ascii()])

    def _has(self, wanted: Any) -> bool:
        return any(code in wanted for code in self._ascii())

    def islower(self) -> bool:
        return self._has(SMALL) and not self._has(CAPITALS)

    def isupper(self) -> bool:
        return self._has(CAPITALS) and not self._has(SMALL)

    def isalpha(self) -> bool:
        return len(self) > 0 and all(code | CASE in SMALL for code in self._ascii())

    def isdigit(self) -> bool:
        return len(self) > 0 and all(code in DIGITS for code in self._ascii())

    def isspace(self) -> bool:
        return len(self) > 0 and all(code in SPACES for code in self._ascii())

    def _split_at(self, separator: Any) -> Any:
        pieces, start = List(), 0
        for place in self._places(text(separator)):
            pieces.append(self[start:place])
            start = place + len(separator)
        pieces.append(self[start:])
        return pieces

    def join(self, pieces: Any) -> "Text":
        codes = List()
        for i, piece in enumerate(pieces):
            if i > 0:
                codes.extend(self.codes)
            codes.extend(text(piece).codes)
        return Text(codes)

    def zfill(self, width: Any) -> Any:
        sign = int(self.startswith("-") or self.startswith("+"))
        return self[:sign] + "0" * (width - len(self)) + self[sign:]

    def replace(self, old: Any, new: Any) -> Any:
        return text(new).join(self.split(old))


@by_cases
def _alternatives(part: Any) -> Any:
    return part if isinstance(part, tuple) else (part,)


def parsed(string: Text, base: Any = 10) -> int:
    """`int(string, base)`"""
    codes, number = string.codes, 0
    is_negative = len(codes) > 0 and codes[0] == ord("-")
    start = int(is_negative)
    if base == 2 and codes[start : start + 2] == [ord("0"), ord("b")]:
        start += 2
    if start == len(codes):
        raise ValueError
    for code in codes[start:]:
        letter = (code | CASE) - ord("a") + 10 if code | CASE in SMALL else base
        digit = code - ord("0") if code in DIGITS else letter
        if digit >= base or not 2 <= base <= 36:
            raise Inexact("int() compiles only for strings of digits")
        number = operator.add(operator.mul(number, int(base)), int(digit))
    return -number if is_negative else number


@stands_for(str)
def as_string(value: Any) -> Any:
    return formatted(value, "")


@stands_for(chr)
def character(code: Any) -> Text:
    return Text([int(code)])


@stands_for(ord)
def code_of(letter: Text) -> Any:
    (code,) = letter.codes
    return code


@stands_for(bin)
def in_binary(value: Any) -> Any:
    return ("-0b" if value < 0 else "0b") + formatted(abs(value), "b")


@stands_for(format)
def formatted(value: Any, style: Any = "") -> Any:
    if isinstance(value, Text) and style == "":
        return value
    if not _is_integer(value):
        refuse("Only whole numbers become strings. Use a tuple in place of this string.")
    width, base = _width_and_base(style)
    sign = "-" if value < 0 else ""
    return sign + Text(_digits(abs(int(value)), base, width - len(sign)))


@primitive
def _width_and_base(f: Lowerer, style: Value) -> Value:
    found = re.fullmatch(r"(0\d+)?([bd]?)", f.known_value(style, "the format"))
    if found is None:
        raise Unsupported("Of the formats, only those like 03d and 08b compile.")
    return f.known((int(found[1] or 1), 2 if found[2] == "b" else 10))


@primitive
def _is_integer(f: Lowerer, value: Any) -> Value:
    classes = value.type.classes if f.is_number(value) else [object]
    return f.known(all(cls is int or issubclass(cls, np.integer) for cls in classes))


def _digits(number: int, base: int, width: int) -> List:
    codes = List()
    while number or len(codes) < max(width, 1):
        codes.insert(0, ord("0") + number % base)
        number //= base
    return codes


def concatenated(*strings: Any) -> Any:
    """An f-string."""
    return operator.add(strings[0], concatenated(*strings[1:])) if strings else ""


@primitive
def filled(f: Lowerer, template: Known, /, *args: Value, **named: Value) -> Value:
    """`template.format(...)`"""
    fields, pieces, count = {str(i): arg for i, arg in enumerate(args)} | named, list[Value](), 0
    for literal, name, style, conversion in Formatter().parse(template.value):
        pieces.append(f.known(literal))
        if name is None:
            continue
        if name == "":
            name, count = str(count), count + 1
        if conversion or name not in fields:
            raise Unsupported("This field of the template does not compile. Use an f-string.")
        pieces.append(f.run(format, fields[name], f.known(style)))
    return f.run(_joined, *pieces)


@primitive
def interpolated(f: Lowerer, template: Known, given: Value) -> Value:
    """`template % given`"""
    values = f.parts(given) if f.is_fixed(given) else [given]
    parts = re.split(r"%(s|(?:0\d+)?d)", template.value)
    literals, styles = parts[::2], parts[1::2]
    if len(styles) != len(values) or "%" in "".join(literals):
        raise Unsupported("Of the `%` formats, only those like %s and %03d compile.")
    pieces: list[Value] = [f.known(literals[0])]
    for value, style, literal in zip(values, styles, literals[1:], strict=True):
        pieces += [f.run(format, value, f.known(style.strip("s"))), f.known(literal)]
    return f.run(_joined, *pieces)


def _joined(*pieces: Any) -> Any:
    return text("").join(tuple(text(piece) for piece in pieces))
