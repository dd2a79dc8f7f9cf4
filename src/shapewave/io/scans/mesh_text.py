"""Lines of numbers, as OBJ, OFF and the text forms of STL and PCD have them."""

import json
import re
from collections.abc import Sequence

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.io.scans.ply_elements import Lists


def lines_of(data: bytes) -> list[str]:
    """The lines that are not blank, without comments. A backslash continues a line."""
    # Keywords and numbers are ASCII, so all that matters is which UTF it is, and JSON has the same problem.
    text = data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"#.*", "", text).replace("\\\n", " ").rstrip("\0\x1a")
    return list(filter(None, map(str.strip, text.split("\n"))))


def numbers(lines: Sequence[str], what: str) -> Lists:
    """How many numbers each line has, and all of them end to end."""
    sizes = np.fromiter((len(line.split()) for line in lines), np.int64)
    try:
        return Lists(sizes, np.fromiter((float(word) for line in lines for word in line.split()), np.float64))
    except ValueError as error:
        word = str(error).partition(": ")[2][:40]
        raise InputError(f"a {what} has {word}, which is not a number with a decimal point") from error


def table(lines: Sequence[str], what: str, least: int) -> Floats:
    """The columns that every line has, of which there must be at least so many."""
    sizes, items = numbers(lines, what)
    width = sizes.min() if len(lines) else least
    if width < least:
        raise InputError(f"a {what} needs {least} numbers, but one is {lines[int(sizes.argmin())][:80]!r}")
    rows: Floats = items[(np.cumsum(sizes) - sizes)[:, None] + np.arange(width)]
    return rows
