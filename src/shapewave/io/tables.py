"""Plain tables with a point a row."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.boundary import Curves, Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.columns import columns_of, find_roles, shape_from_columns, unused_name
from shapewave.io.delimited import PLAIN_NUMBER, Table, read_delimited
from shapewave.io.options import ReadOptions
from shapewave.io.ordered import as_rings
from shapewave.io.unnamed import guess_roles

ROWS_AT_ONCE = 50_000


def read_table(path: Path, options: ReadOptions) -> Shape:
    table = read_delimited(path)
    columns: dict[str, Array] = {}
    for number, (name, values) in enumerate(zip(_header(table), table.columns, strict=True), 1):
        if name in columns and find_roles([name]):
            raise InputError(f"two columns are named {name!r}")
        if values.dtype == float or (values != "").any():
            columns[unused_name(name or f"column_{number}", columns)] = values
    if not find_roles(columns).keys() & {"x", "y"}:
        roles = guess_roles(columns)
        columns = {roles.get(name, name): values for name, values in columns.items()}
    shape = shape_from_columns(columns)
    return as_rings(shape) if options.ordered else shape


def write_csv(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """A row a point. Curves say which curve each vertex is on; a mesh gives only its vertices."""
    columns = columns_of(item)
    if isinstance(item, Curves):
        curve = np.repeat(np.arange(len(item.offsets) - 1), np.diff(item.offsets))
        columns |= {"curve": curve, "closed": curve < item.n_rings}
    write_columns(file, columns)


def write_columns(file: BinaryIO, columns: Mapping[str, ArrayLike]) -> None:
    """Named columns of one length, as CSV. None is an empty cell."""
    arrays = [np.asarray(values) for values in columns.values()]
    text = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
    writer = csv.writer(text)
    writer.writerow(map(_as_text, columns))
    for start in range(0, len(arrays[0]), ROWS_AT_ONCE):
        block = [_cells(values[start : start + ROWS_AT_ONCE]) for values in arrays]
        writer.writerows(zip(*block, strict=True))
    text.detach()


def _header(table: Table) -> list[str]:
    """The last row above the data that names x and y, or else the last that has a cell a column."""
    width = len(table.columns)
    rows = table.preamble[::-1]
    for distance, row in enumerate(rows):
        if find_roles(row).keys() >= {"x", "y"}:
            for below in rows[:distance]:  # a row of units is fine, but a damaged row of data is not
                if len(below) == width and any(map(PLAIN_NUMBER.fullmatch, below)):
                    raise InputError(f"the row {' '.join(below)[:60]!r} has text where a number should be")
            while len(row) > width and not row[-1]:
                row = row[:-1]
            if len(row) == width - 1:  # a separator ends each row, or R left its row names without a header
                last = table.columns[-1]
                row = [*row, ""] if last.dtype != float and (last == "").all() else ["", *row]
            if len(row) == width:
                return row
            if all(find_roles([cell]) for cell in row):
                raise InputError(f"the header names {len(row)} columns, but the rows have {width}")
    return rows[0] if rows and len(rows[0]) == width else [""] * width


def _cells(values: Array) -> list[object]:
    if values.dtype.kind not in "biuf":
        return ["" if value is None else _as_text(str(value)) for value in values]
    return list((values.astype(int) if values.dtype == bool else values).tolist())


def _as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
