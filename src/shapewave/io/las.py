"""LAS and LAZ lidar scans, through laspy."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.parts import MAX_POINTS
from shapewave.geometry.shape import Shape
from shapewave.io.columns import AXES, COLORS, shape_from_columns
from shapewave.io.extras import optional
from shapewave.io.options import ReadOptions

KEPT = ("intensity", "classification")
CHUNK_BYTES = 1 << 24
RECORD_HEADER_BYTES = 54


def read_las(path: Path, options: ReadOptions) -> Shape:
    """Scaled and offset coordinates, with the colours, intensity, class and extra fields that are filled in."""
    laspy, lazrs = optional("laspy"), optional("lazrs")
    size = path.stat().st_size
    try:
        with path.open("rb") as file, np.errstate(all="ignore"):
            _check_records(file, size)
            reader = laspy.open(file, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs)
            header = reader.header
            _check_points(header, file, size)
            # In chunks, so that memory follows what a compressed file holds, and not what it claims.
            chunks = [
                _columns(points) for points in reader.chunk_iterator(CHUNK_BYTES // header.point_format.size)
            ]
    except InputError:
        raise
    except (
        laspy.LaspyException,
        lazrs.LazrsError,
        ArithmeticError,
        LookupError,
        ValueError,
        struct.error,
    ) as error:
        raise InputError(f"the file is truncated or damaged ({error})") from error

    columns = {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])}
    withheld = columns.pop("withheld").astype(bool)
    for group in (COLORS, *((name,) for name in KEPT)):
        if not any(columns[name].any() for name in group if name in columns):
            columns = {name: values for name, values in columns.items() if name not in group}
    options.notes["format"] = f"LAS {header.version}, point format {header.point_format.id}"
    options.notes["fields"] = " ".join(columns)
    warn_of_repair(withheld.sum(), "left out {} points that the file marks as withheld")
    return shape_from_columns(columns).select(~withheld)


def _columns(points: Any) -> dict[str, Array]:
    layout = points.point_format
    colors = COLORS if "red" in layout.dimension_names else ()
    return {
        name: np.array(points[name])
        for name in (*AXES, *colors, *KEPT, "withheld", *layout.extra_dimension_names)
    }


def _check_records(file: BinaryIO, size: int) -> None:
    """laspy trusts these two numbers of the header, and would loop or allocate for as long as they say."""
    signature, points_start, n_records = struct.unpack("<4s92xII", file.read(104))
    if signature != b"LASF":
        raise InputError("not a LAS file: it must start with LASF")
    if not n_records * RECORD_HEADER_BYTES <= points_start <= size:
        raise InputError("the file ends before the records its header lists")
    file.seek(0)


def _check_points(header: Any, file: BinaryIO, size: int) -> None:
    count, start = header.point_count, header.offset_to_point_data
    if not 0 < count <= MAX_POINTS:
        raise InputError(f"the header lists {count:,} points, and there must be 1 to {MAX_POINTS:,}")
    if header.are_points_compressed:
        # The points start with where their table of chunks is. lazrs aborts if that lists too many.
        (table,) = struct.unpack("<q", file.read(8))
        if table == -1:  # a streamed file says so at its end
            file.seek(size - 8)
            (table,) = struct.unpack("<q", file.read(8))
        file.seek(np.clip(table, 0, size))
        whole = start < table <= size - 8 and struct.unpack("<4xI", file.read(8))[0] <= size
        file.seek(start)
    else:
        whole = start + count * header.point_format.size <= size
    if not whole:
        raise InputError(f"the file ends before the {count:,} points its header lists")
