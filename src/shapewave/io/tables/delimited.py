"""Delimited text as named columns, however a person, a program or a spreadsheet laid it out."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.io.tables.dialects import MAX_COLUMNS, MISSING, SEPARATORS, Dialect, dialect_of
from shapewave.io.tables.headers import header_among, holds_names, named_columns

HEAD_LINES = 300  # the layout is judged on these
MAX_TEXT_CHARACTERS = 1 << 30  # of a column, in which every cell takes the room of the longest
MAX_CELL_LINES = 100
OPEN_QUOTE = re.compile(r'(^|[,;|\t])"([^"]|"")*$')
COMMENTS = ("#", "//", "%")
DRESSED_NUMBER = re.compile(r"-?[\d.,' \xa0\u202f]*[.,]\d+ ?[a-zµ]{0,2}")
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
TO_DECIMAL_POINT = bytes.maketrans(b",.", b".?")


class NoRowsError(InputError):
    """Text that holds no table at all, as against a damaged one."""

    def __init__(self, message: str = "found no rows of two or more numbers") -> None:
        super().__init__(message)


def read_delimited(utf8: bytes, notes: dict[str, str]) -> dict[str, Array]:
    """Columns of floats or of text. One with no header is named like `column_4`."""
    numbers, head = [], []
    for number, line in islice(_filled_lines(utf8), HEAD_LINES):
        numbers.append(number)
        head.append(line)
    dialect = dialect_of(head)
    rows = [[] if _is_comment(line) else dialect.split(line) for line in head]
    data = [row for row in rows if sum(map(dialect.is_number, row)) >= 2]
    if not data:
        raise NoRowsError
    width = Counter(map(len, data)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise InputError(f"rows have {width:,} columns, and the limit is {MAX_COLUMNS:,}; give a point a row")
    cells = list(zip(*(row for row in data if len(row) == width), strict=True))
    numeric = [_is_numeric(column, dialect) for column in cells]
    start = _first_data_row(rows, numeric, dialect)
    header = header_among([dialect.split(line.lstrip().lstrip("#/%")) for line in head[:start]], cells)
    numeric = [a and not b for a, b in zip(numeric, holds_names(header, cells), strict=True)]
    notes["separator"] = SEPARATORS[dialect.delimiter] + (", with a decimal comma" * (dialect.decimal == ","))
    records = _load(utf8, numbers[start] - 1, numeric, dialect)
    columns = [records[name] for name in records.dtype.names or ()]
    return named_columns(
        header, _without_totals([c if c.dtype == float else _as_strings(c) for c in columns])
    )


def _lines(utf8: bytes, skipped: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8-sig"), skipped, None)


def _filled_lines(utf8: bytes, skipped: int = 0) -> Iterator[tuple[int, str]]:
    """Each with its number. A quoted cell may run over several lines, which then count as one."""
    numbered = enumerate(_lines(utf8, skipped), skipped + 1)
    for number, line in numbered:
        if line.count('"') % 2 and OPEN_QUOTE.search(line) and not _is_comment(line):
            for _, more in islice(numbered, MAX_CELL_LINES):
                line += more
                if more.count('"') % 2:
                    break
            else:
                raise InputError(f"line {number} opens a quote that is not closed")
        if line.strip(' \t\n,;|"\x1a\xa0'):
            yield number, line


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENTS) and not line.startswith("#N/A")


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
    raise NoRowsError


def _load(utf8: bytes, skipped: int, numeric: list[bool], dialect: Dialect) -> Array:
    dtype = np.dtype([("", float if wanted else object) for wanted in numeric])
    number, line = 0, ""

    def load(lines: Iterable[str], converters: Any = None) -> Array:
        return np.loadtxt(lines, dtype, None, dialect.delimiter, converters, quotechar='"', ndmin=1)

    def rows() -> Iterator[str]:
        nonlocal number, line
        for number, line in _filled_lines(utf8, skipped):  # noqa: B007 (for the message)
            if not _is_comment(line):
                yield line

    # NumPy alone is faster, but knows no missing values. A comment fails there as a first number, and so
    # does an unclosed quote in any column of numbers.
    unfiltered = all(numeric) or (numeric[0] and b'"' not in utf8)
    with suppress(ValueError):
        if dialect.decimal == ".":
            return load(_lines(utf8, skipped) if unfiltered else rows())
        if all(numeric) and dialect.delimiter != ",":
            return load(_lines(utf8.translate(TO_DECIMAL_POINT), skipped))
    try:
        return load(rows(), {column: dialect.number for column, wanted in enumerate(numeric) if wanted})
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"line {number} {_fault(line, numeric, dialect)}") from error


def _without_totals(columns: list[Array]) -> list[Array]:
    if len(columns[0]) == 1 or not any(TOTAL.fullmatch(str(c[-1])) and c[-1] != c[-2] for c in columns):
        return columns
    warn(RepairWarning("left out the last row, which sums up the others"))
    return [column[:-1] for column in columns]


def _as_strings(cells: Array) -> Array:
    longest = max(map(len, cells))
    if longest > 1000 and longest * len(cells) > MAX_TEXT_CHARACTERS:
        raise InputError(f"a cell has {longest:,} characters; check its quotes")
    return np.strings.strip(cells.astype(np.str_))


def _fault(line: str, numeric: list[bool], dialect: Dialect) -> str:
    row = dialect.split(line[:100_000])  # csv refuses a longer cell
    if len(row) != len(numeric):
        return f"has {len(row)} columns, where the other rows have {len(numeric)}"
    for cell, wanted in zip(row, numeric, strict=True):
        if wanted and not dialect.is_number(cell) and cell.lower() not in MISSING:
            return f"has {cell[:40]!r} where a plain number should be"
    return "cannot be split into columns; check its quotes"
