"""Which row above a table's data is its header, and the columns under their names."""

import re
from collections.abc import Sequence

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.io.columns import unused_name
from shapewave.io.roles import find_roles
from shapewave.io.tables.dialects import PLAIN_NUMBER, Dialect
from shapewave.io.tables.specimens import is_key

# Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first. So too for our comments.
FORMULA = re.compile(r"'*([=+\-@\t\r]|[#%/]+\s)")
COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])(#|%|//)[#%/]*+")  # but not Excel's errors


def header_among(preamble: Sequence[str], cells: Sequence[Sequence[str]], dialect: Dialect) -> list[str]:
    """The last line that names x and y, or else the last if it has a name for each column of `cells`."""
    width, below = len(cells), list[list[str]]()
    for line in reversed(preamble):
        comment = COMMENT.match(line)
        row = dialect.split(line[comment.end() if comment else 0 :])
        if dialect.delimiter is None:
            row = [cell for cell in row if not re.fullmatch(r"\(.*\)|\[.*\]", cell)]  # units
        if roles := find_roles(row):
            for other in below:  # a row of units is fine, but a damaged row of data is not
                if len(other) == width and any(map(PLAIN_NUMBER.fullmatch, other)):
                    raise InputError(f"the row {' '.join(other)[:60]!r} has text where a number should be")
            while len(row) > width and not row[-1]:
                row = row[:-1]
            if len(row) == width - 1:  # a separator ends each row, or R left its row names without a header
                row = ["", *row] if any(cells[-1]) else [*row, ""]
            if len(row) == width:
                return row
            if len(roles) == len(row) or (dialect.delimiter and not comment):
                raise InputError(f"the header names {len(row)} columns, but the rows have {width}")
        if not comment:
            below.append(row)
    return below[0] if below and not _is_title(below[0], cells, dialect) else [""] * width


def _is_title(row: list[str], cells: Sequence[Sequence[str]], dialect: Dialect) -> bool:
    """A spreadsheet pads a title with empty cells. Between spaces, it may have a word a column by chance."""
    if len(row) != len(cells):
        return True
    if dialect.delimiter is None:
        return len(row) == 2 or len({word[:1].islower() for word in row}) > 1
    return not row[-1] and any(cells[-1]) and not is_key(row[0])


def holds_names(header: list[str], cells: Sequence[Sequence[str]]) -> list[bool]:
    """The columns to keep as text though they look like numbers: specimen 1.10 is not 1.1, nor 007 plain 7."""
    roles = find_roles(header)
    return [
        (is_key(name) and len(set(column)) < len(column))
        or (bool(roles) and name not in roles.values() and any(re.match(r"0\d+$", cell) for cell in column))
        for name, column in zip(header, cells, strict=True)
    ]


def named_columns(header: list[str], values: list[Array]) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for number, (name, column) in enumerate(zip(header, values, strict=True), 1):
        if column.dtype != float:
            if (column == "").all():
                continue
            quoted = column.astype("U1") == "'"
            column[quoted] = [_unguarded(cell) for cell in column[quoted]]
        columns[unused_name(_unguarded(name) or f"column_{number}", columns)] = column
    return columns


def guarded(cell: str) -> str:
    return "'" + cell if FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell
