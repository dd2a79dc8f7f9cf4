"""How a text file spells things: its encoding, its separator and its decimal mark.

csv.Sniffer, DuckDB and CleverCSV are misled by title rows and decimal commas, and none tells the decimal mark.
"""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import charset_normalizer
import numpy as np

from shapewave.errors import InputError
from shapewave.io.limits import read_at_most

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 1000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", None: "spaces"}
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
PLAIN_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
# Digit grouping is beyond doubt only where the decimal mark follows it.
GROUPED = {
    ".": re.compile(r"[-−]?[1-9]\d{0,2}([,'’\xa0\u202f]\d{3})+\.\d+"),
    ",": re.compile(r"[-−]?[1-9]\d{0,2}([.'’\xa0\u202f]\d{3})+,\d+"),
}
LETTER = re.compile(r"[^\W\d_eE]")


def as_utf8(path: Path, notes: dict[str, str]) -> bytes:
    """With composed accents, so that a name is the same however it was typed."""
    content = read_at_most(path, MAX_BYTES)
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    # `best()` ranks them as prose, and so misreads some tables in valid UTF-8.
    text = max(
        matches, key=lambda match: match.encoding == "utf_8" and match.multi_byte_usage > 0, default=None
    )
    if text is None:
        raise InputError("not a text file in UTF-8, UTF-16 or Windows-1252")
    notes["encoding"] = text.encoding.replace("_", "-")
    return normalize("NFC", str(text).removeprefix("\ufeff")).encode()


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None for runs of white space
    decimal: str

    def split(self, line: str) -> list[str]:
        line = line.rstrip("\n").replace("\n", " ") if self.delimiter else " ".join(line.split())
        cells = next(csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def plain(self, cell: str) -> str:
        """A number as Python spells it. Under a decimal comma, a point makes it no number at all."""
        if len(cell) > 6 and GROUPED[self.decimal].fullmatch(cell):
            cell = re.sub(rf"[^-−\d{self.decimal}]", "", cell)
        if self.decimal == ",":
            cell = cell.replace(".", "?").replace(",", ".")
        return cell.replace("−", "-")

    def is_number(self, cell: str) -> bool:
        return not cell.endswith(",") and PLAIN_NUMBER.fullmatch(self.plain(cell)) is not None

    def number(self, cell: str) -> float:
        try:
            return float(self.plain(cell))
        except ValueError:
            if cell.strip().lower() in MISSING:
                return np.nan
            raise


def dialect_of(lines: list[str], *, of_points: bool = True) -> Dialect:
    """A point has two numbers. Other rows need none, so spaces are not taken to separate their cells."""
    text = "".join(lines)
    spaced = of_points and re.search(r"[^\S\n]", text)
    delimiters = [mark for mark in SEPARATORS if (mark in text if mark else spaced)] or [","]
    dialects = [Dialect(mark, decimal) for mark in delimiters for decimal in ".,"[: 1 + ("," in text)]]
    try:
        return max(dialects, key=lambda dialect: _fitness(dialect, lines, 2 if of_points else 0))
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from error


def _fitness(dialect: Dialect, lines: list[str], fewest_numbers: int) -> tuple[int, float]:
    """How many lines of one width a dialect makes rows of, and then how much of them is numbers or words."""
    shares = defaultdict(list)
    for line in lines:
        row = dialect.split(line)[: MAX_COLUMNS + 1]
        cells = [cell for cell in row if cell]
        others = [cell for cell in cells if not dialect.is_number(cell)]
        if len(cells) >= 2 and len(cells) - len(others) >= fewest_numbers:
            scraps = sum(cell.lower() not in MISSING and not LETTER.search(cell) for cell in others)
            shares[len(row)].append(1 - scraps / len(cells))
    return max(((len(group), sum(group)) for group in shares.values()), default=(0, 0))
