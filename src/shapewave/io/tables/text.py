"""Plain tables with a point a row."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape, all_rows
from shapewave.io.columns import columns_of, curve_columns, role_columns
from shapewave.io.options import ReadOptions
from shapewave.io.roles import AXES, COLORS, NORMALS
from shapewave.io.tables.delimited import read_delimited
from shapewave.io.tables.dialects import as_utf8
from shapewave.io.tables.headers import guarded
from shapewave.io.tables.shapes import finished, shapes_from_columns
from shapewave.io.tables.unnamed import is_evident
from shapewave.spools import slices

ROWS_AT_ONCE = 50_000


def read_table(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    columns = read_delimited(as_utf8(path, options.notes), options.notes)
    return finished(shapes_from_columns(columns, options.notes), options)


def write_csv(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """A row a point. Curves say which curve each vertex is on; a mesh gives only its vertices."""
    write_columns(file, columns_of(item) | curve_columns(item))


def write_long_table(file: BinaryIO, *specimens: Shape) -> None:
    """A row for each landmark of each specimen, with the attributes that they all have."""
    rows = all_rows(specimens)
    names = np.repeat([str(shape.name) for shape in specimens], list(map(len, specimens)))
    own = {"specimen": names, "landmark": rows.attributes["landmark"]}
    write_columns(file, own | columns_of(Shape(rows.points, attributes=rows.attributes)) | own)


def write_xyz(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """Coordinates, normals and colours. Many programs take no header, so there is one only if it is needed."""
    columns = role_columns(item, (*AXES, *NORMALS, *COLORS))
    if not is_evident(columns):
        file.write(f"# {' '.join(columns)}\n".encode())
    write_rows(file, _rows(columns), delimiter=" ", lineterminator="\n")


def write_columns(file: BinaryIO, columns: Mapping[str, ArrayLike]) -> None:
    """Named columns of one length, as CSV. None is an empty cell."""
    write_rows(file, [map(guarded, columns)])
    write_rows(file, _rows(columns))


def write_rows(
    file: BinaryIO, rows: Iterable[Iterable[object]], delimiter: str = ",", lineterminator: str = "\r\n"
) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
    csv.writer(text, delimiter=delimiter, lineterminator=lineterminator).writerows(rows)
    text.detach()


def _rows(columns: Mapping[str, ArrayLike]) -> Iterator[tuple[object, ...]]:
    arrays = [np.asarray(values) for values in columns.values()]
    for rows in slices(len(arrays[0]), ROWS_AT_ONCE):
        yield from zip(*(_cells(values[rows]) for values in arrays), strict=True)


def _cells(values: Array) -> list[object]:
    if values.dtype.kind not in "biuf":
        return ["" if value is None else guarded(str(value)) for value in values]
    return list((values.astype(int) if values.dtype == bool else values).tolist())
