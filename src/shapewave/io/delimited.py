"""Delimited text as columns, however a person, a program or a spreadsheet laid it out."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 1000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
HEAD_LINES = 300  # the layout is judged on these
COMMENTS = ("#", "//", "%")
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
PLAIN_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
DRESSED_NUMBER = re.compile(r"-?[\d.,' \xa0\u202f]*[.,]\d+ ?[a-zµ]{0,2}")


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None for runs of white space
    decimal: str

    def split(self, line: str) -> list[str]:
        line = line.rstrip("\n") if self.delimiter else " ".join(line.split())
        cells = next(csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def plain(self, cell: str) -> str:
        """A number as Python spells it. Under a decimal comma, a point makes it no number at all."""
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


DIALECTS = [Dialect(delimiter, decimal) for delimiter in ("\t", ";", "|", ",", None) for decimal in ".,"]


@dataclass(frozen=True)
class Table:
    """Columns of floats or of text, and the rows of cells above them, among which a header may be."""

    columns: list[Array]
    preamble: list[list[str]]


def read_delimited(path: Path) -> Table:
    lines = _Lines(path)
    head = list(islice(lines.after(0, comments=True), HEAD_LINES))
    try:
        dialect = max(DIALECTS, key=lambda dialect: _fitness(dialect, head))
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from error
    rows = [[] if line.lstrip().startswith(COMMENTS) else dialect.split(line) for line in head]
    data = [row for row in rows if sum(map(dialect.is_number, row)) >= 2]
    if not data:
        raise InputError("found no rows of two or more numbers")
    width = Counter(map(len, data)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise InputError(f"rows have {width:,} columns, and the limit is {MAX_COLUMNS:,}; give a point a row")
    cells = list(zip(*(row for row in data if len(row) == width), strict=True))
    numeric = [_is_numeric(column, dialect) for column in cells]
    start = _first_data_row(rows, numeric, dialect)
    preamble = [dialect.split(line.lstrip().lstrip("#/%")) for line in head[:start]]
    return Table(_load(lines, start, numeric, dialect), preamble)


class _Lines:
    """The lines of a file that hold anything, and the last one handed out, for error messages."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the table is larger than the limit of {MAX_BYTES // 2**30} GiB")
        text = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1.0).best()
        if text is None:
            raise InputError("not a text file in UTF-8, UTF-16 or Windows-1252")
        self.utf8 = text.output()
        self.last = (0, "")

    def after(self, count: int, *, comments: bool = False) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8-sig")
        filled = (pair for pair in enumerate(stream, 1) if pair[1].strip(' \t\n,;|"\x1a\xa0'))
        for self.last in islice(filled, count, None):
            if comments or not self.last[1].lstrip().startswith(COMMENTS):
                yield self.last[1]


def _fitness(dialect: Dialect, lines: list[str]) -> tuple[int, float]:
    """How many lines a dialect makes points of, and then how much of those lines it makes numbers of."""
    rows = [
        [dialect.is_number(cell) for cell in dialect.split(line)[: MAX_COLUMNS + 1] if cell] for line in lines
    ]
    shares = [sum(row) / len(row) for row in rows if sum(row) >= 2]
    return len(shares), sum(shares)


def _is_numeric(cells: tuple[str, ...], dialect: Dialect) -> bool:
    """Whether a column is meant as numbers. If it is, a cell that is no number is an error."""
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    if dialect.decimal == "," or dialect.delimiter == ";":
        marked = [cell for cell in filled if dialect.decimal in cell]
        grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
        if grouped and 0 < len(marked) < len(filled):
            raise InputError(f"{marked[0]!r} may be a decimal or thousands; save without digit grouping")
    # Numbers with digit grouping or a unit count too: to pass over their column would shift the others.
    alike = sum(dialect.is_number(cell) or bool(DRESSED_NUMBER.fullmatch(cell)) for cell in filled)
    return 2 * alike > len(filled)


def _first_data_row(rows: list[list[str]], numeric: list[bool], dialect: Dialect) -> int:
    """Titles and headers come before this row. A damaged row of data does not pass for one of them."""
    for index, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        numbers = sum(map(dialect.is_number, filled))
        if numbers == len(filled) >= 2:
            counting = filled == [str(column) for column in range(numbers)]  # how pandas labels columns
            if not (counting and any(dialect.decimal in cell for below in rows[index:] for cell in below)):
                return index
        elif len(row) == len(numeric):
            expected = [cell for cell, wanted in zip(row, numeric, strict=True) if wanted]
            found = sum(map(dialect.is_number, expected))
            titled = numeric[0] and row[0][:1].isalpha() and row[0].lower() not in MISSING
            if (found and not titled) or found == len(expected):
                return index
    raise InputError("found no rows of two or more numbers")


def _load(lines: _Lines, start: int, numeric: list[bool], dialect: Dialect) -> list[Array]:
    dtype = np.dtype([("", float if wanted else object) for wanted in numeric])

    def load(*, lenient: bool) -> Array:
        converters: dict[int | str, Callable[[str], float]] = {
            column: dialect.number for column, wanted in enumerate(numeric) if wanted and lenient
        }
        return np.loadtxt(
            lines.after(start),
            dtype,
            comments=None,
            delimiter=dialect.delimiter,
            converters=converters,
            quotechar='"',
            ndmin=1,
        )

    try:
        try:
            records = load(lenient=dialect.decimal == ",")
        except ValueError:  # NumPy's own parser is several times faster, but knows no missing values
            records = load(lenient=True)
    except ValueError as error:
        number, line = lines.last
        raise InputError(f"line {number} {_fault(dialect.split(line), numeric, dialect)}") from error
    columns = [records[name] for name in dtype.names or ()]
    return [c if c.dtype == float else np.strings.strip(c.astype(np.str_)) for c in columns]


def _fault(row: list[str], numeric: list[bool], dialect: Dialect) -> str:
    if len(row) != len(numeric):
        return f"has {len(row)} columns, where the other rows have {len(numeric)}"
    for cell, wanted in zip(row, numeric, strict=True):
        if wanted and not dialect.is_number(cell) and cell.lower() not in MISSING:
            return f"has {cell[:40]!r} where a plain number should be"
    return "cannot be split into columns; check its quotes"
