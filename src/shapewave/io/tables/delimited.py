"""Delimited text as named columns, however a person, a program or a spreadsheet laid it out."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from statistics import mode
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.io.tables.dialects import MAX_COLUMNS, MISSING, SEPARATORS, Dialect, dialect_of
from shapewave.io.tables.headers import COMMENT, header_among, holds_names, named_columns

HEAD_LINES = 300  # the layout is judged on these
MAX_TEXT_CHARACTERS = 1 << 30  # of a column, in which every cell takes the room of the longest
MAX_CELL_LINES = 100
OPEN_QUOTE = re.compile(r'(^|[,;|\t])"([^"]|"")*$')
MARKED_NAME = re.compile(COMMENT.pattern + r"( ?(?P<number>\d)|[^\s,;|])")  # such as #2 or #b, but not `# b`
NO_NAME = re.compile(r"[#%/]+ ?(-?\d*[.,]\d+)?")  # a mark alone, or before a coordinate
DRESSED_NUMBER = re.compile(r"-?[\d.,' \xa0\u202f]*[.,]\d+ ?[a-zµ]{0,2}")
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
TO_DECIMAL_POINT = bytes.maketrans(b",.", b".?")


class NoRowsError(InputError):
    """Text that holds no table at all, as against a damaged one."""

    def __init__(self, message: str = "found no rows of two or more numbers") -> None:
        super().__init__(message)


def read_delimited(utf8: bytes, notes: dict[str, str]) -> dict[str, Array]:
    """Columns of floats or of text, with a point a row. One with no header is named like `column_4`."""
    head = dict(islice(filled_lines(utf8), HEAD_LINES))
    lines = list(head.values())
    dialect = dialect_of(lines)
    rows = [dialect.split(line) for line in lines]
    points = [i for i, row in enumerate(rows) if sum(map(dialect.is_number, row)) >= 2]
    marked = [i for i in points if MARKED_NAME.match(lines[i]) and not NO_NAME.fullmatch(rows[i][0])]
    sure = [i for i in points if not COMMENT.match(lines[i])] or marked
    cells = _columns([rows[i] for i in sure])
    numeric = [_is_numeric(column, dialect) for column in cells]
    rows_or_comments = [[] if COMMENT.match(x) and i not in sure else rows[i] for i, x in enumerate(lines)]
    start = _first_data_row(rows_or_comments, numeric, dialect)
    header = header_among(lines[:start], cells, dialect)
    cells[0] += tuple(rows[i][0] for i in marked)
    numeric = [a and not b for a, b in zip(numeric, holds_names(header, cells), strict=True)]
    while start and not numeric[0] and COMMENT.match(lines[start - 1]):  # these may be rows too
        start -= 1
    named = any(header) or len(set(cells[0])) < len(cells[0])
    notes["separator"] = SEPARATORS[dialect.delimiter] + (", with a decimal comma" * (dialect.decimal == ","))
    return named_columns(header, _without_totals(_load(utf8, list(head)[start] - 1, numeric, dialect, named)))


def read_records(utf8: bytes) -> dict[str, Array]:
    """A table with a header, names in its first column, and numbers or text in the others."""
    head = dict(islice(filled_lines(utf8), HEAD_LINES))
    dialect = dialect_of(list(head.values()), of_points=False)
    rows = {n: dialect.split(x) for n, x in head.items() if MARKED_NAME.match(x) or not COMMENT.match(x)}
    header = max(rows, key=lambda n: sum(map(bool, rows[n][1:])), default=0)  # a title has fewer cells
    below = [number for number in rows if number > header]
    if not below or not 1 < len(rows[header]) == len(cells := _columns([rows[n] for n in below])):
        raise InputError("it needs a header, and then a name and the same number of values on each row")
    numeric = [any(map(dialect.is_number, column)) and _is_numeric(column, dialect) for column in cells[1:]]
    return named_columns(rows[header], _load(utf8, below[0] - 1, [False, *numeric], dialect, named=True))


def _columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """Of the rows that have the commonest width."""
    if not rows:
        raise NoRowsError
    width = mode(map(len, rows))
    if width > MAX_COLUMNS:
        raise InputError(f"rows have {width:,} columns, and the limit is {MAX_COLUMNS:,}; give a point a row")
    return list(zip(*(row for row in rows if len(row) == width), strict=True))


def _lines(utf8: bytes, skipped: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8"), skipped, None)


def filled_lines(utf8: bytes, skipped: int = 0) -> Iterator[tuple[int, str]]:
    """Each with its number. A quoted cell may run over several lines, which then count as one."""
    numbered = enumerate(_lines(utf8, skipped), skipped + 1)
    for number, line in numbered:
        if '"' in line and line.count('"') % 2 and OPEN_QUOTE.search(line) and not COMMENT.match(line):
            for _, more in islice(numbered, MAX_CELL_LINES):
                line += more
                if more.count('"') % 2:
                    break
            else:
                raise InputError(f"line {number} opens a quote that is not closed")
        if line.strip(' \t\n,;|"\x1a\xa0'):
            yield number, line


def _is_marked_row(line: str, numeric: list[bool], dialect: Dialect, named: bool) -> bool:
    """Whether a line that starts like a comment is a row, with a name such as #2 and then every other column."""
    if numeric[0] or not (name := MARKED_NAME.match(line)) or _fault(line, numeric, dialect):
        return False
    first, *others = dialect.split(line)
    return bool(first.strip("#%/") and (name["number"] or (named and any(others))))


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


def _load(utf8: bytes, skipped: int, numeric: list[bool], dialect: Dialect, named: bool) -> list[Array]:
    dtype = np.dtype([("", float if wanted else object) for wanted in numeric])
    number, line = 0, ""

    def load(lines: Iterable[str], converters: Any = None) -> list[Array]:
        records = np.loadtxt(lines, dtype, None, dialect.delimiter, converters, quotechar='"', ndmin=1)
        return [_trimmed(records[name]) for name in dtype.names or ()]

    def rows() -> Iterator[str]:
        nonlocal number, line
        for number, line in filled_lines(utf8, skipped):  # noqa: B007 (for the message)
            if line[0].isalnum() or not COMMENT.match(line) or _is_marked_row(line, numeric, dialect, named):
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
        fault = _fault(line, numeric, dialect) or "cannot be split into columns; check its quotes"
        raise InputError(f"line {number} {fault}") from error


def _without_totals(columns: list[Array]) -> list[Array]:
    if len(columns[0]) == 1 or not any(TOTAL.fullmatch(str(c[-1])) and c[-1] != c[-2] for c in columns):
        return columns
    warn(RepairWarning("left out the last row, which sums up the others"))
    return [column[:-1] for column in columns]


def _trimmed(cells: Array) -> Array:
    if cells.dtype == float:
        return cells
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
    return ""
