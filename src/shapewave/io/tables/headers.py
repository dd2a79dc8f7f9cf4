"""Which row above a table's data is its header, and the columns under their names."""

import re
from collections.abc import Sequence

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.io.columns import find_roles, unused_name
from shapewave.io.tables.dialects import PLAIN_NUMBER
from shapewave.io.tables.specimens import is_key

# Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def header_among(preamble: list[list[str]], cells: Sequence[Sequence[str]]) -> list[str]:
    """The last row that names x and y, or else the last if it has a cell for each column of `cells`."""
    width = len(cells)
    rows = preamble[::-1]
    for distance, row in enumerate(rows):
        if find_roles(row).keys() >= {"x", "y"}:
            for below in rows[:distance]:  # a row of units is fine, but a damaged row of data is not
                if len(below) == width and any(map(PLAIN_NUMBER.fullmatch, below)):
                    raise InputError(f"the row {' '.join(below)[:60]!r} has text where a number should be")
            while len(row) > width and not row[-1]:
                row = row[:-1]
            if len(row) == width - 1:  # a separator ends each row, or R left its row names without a header
                row = ["", *row] if any(cells[-1]) else [*row, ""]
            if len(row) == width:
                return row
            if all(find_roles([cell]) for cell in row):
                raise InputError(f"the header names {len(row)} columns, but the rows have {width}")
    return rows[0] if rows and len(rows[0]) == width else [""] * width


def holds_names(header: list[str], cells: Sequence[Sequence[str]]) -> list[bool]:
    """The columns to keep as text though they look like numbers: specimen 1.10 is not 1.1, nor 007 plain 7."""
    roles = find_roles(header)
    return [
        (is_key(name) and len(set(column)) < len(column))
        or ("x" in roles and name not in roles.values() and any(re.match(r"0\d+$", cell) for cell in column))
        for name, column in zip(header, cells, strict=True)
    ]


def named_columns(header: list[str], values: list[Array]) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for number, (name, column) in enumerate(zip(header, values, strict=True), 1):
        if name in columns and find_roles([name]):
            raise InputError(f"two columns are named {name!r}")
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
