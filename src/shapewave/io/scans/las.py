"""LAS and LAZ lidar scans, through laspy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.frame import Frame
from shapewave.geometry.shape import Shape
from shapewave.io.columns import shape_from_columns
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.limits import check_point_count
from shapewave.io.options import ReadOptions
from shapewave.io.roles import AXES, COLORS
from shapewave.io.scans.las_checks import check_points, check_records
from shapewave.io.scans.sensors import with_viewpoint

KEPT = ("intensity", "classification")
OPTIONAL = ("color", *KEPT)  # a point has room for these, filled in or not
EXTENDED_HEADER_BYTES = 60
GEOGRAPHIC, PROJECTED, VERTICAL = 2048, 3072, 4096  # GeoTIFF keys
EPSG_CODES, VERTICAL_DATUMS = range(1024, 32767), range(5001, 5200)  # GeoTIFF 1.0 gave datums as systems
CHUNK_BYTES = 1 << 24


def read_las(path: Path, options: ReadOptions) -> Shape:
    """Scaled and offset coordinates, with the colours, intensity, class and extra fields that are filled in."""
    with _opened(path) as (reader, _):
        header = reader.header
    check_point_count(header.point_count)
    # In chunks, so that memory follows what a compressed file holds, and not what it claims.
    cloud = concatenate(las_chunks(path))
    filled = {
        name: values for name, values in cloud.attributes.items() if name not in OPTIONAL or values.any()
    }
    options.notes["format"] = f"LAS {header.version}, point format {header.point_format.id}"
    options.notes["fields"] = " ".join([*AXES, *filled])
    return cloud.replace(attributes=filled)


def las_count(path: Path) -> int:
    with _opened(path) as (reader, _):
        return int(reader.header.point_count)


def las_chunks(path: Path) -> Iterator[Shape]:
    n_withheld = 0
    with _opened(path) as (reader, frame):
        for points in reader.chunk_iterator(CHUNK_BYTES // reader.header.point_format.size):
            kept = ~np.array(points["withheld"], bool)
            n_withheld += int(np.count_nonzero(~kept))
            with np.errstate(all="ignore"):
                columns = _columns(points if kept.all() else points[kept])
            if kept.any():
                yield with_viewpoint(shape_from_columns(columns), None).replace(frame=frame)
        if n_withheld == reader.header.point_count:
            raise InputError("it marks all of its points as withheld")
    warn_of_repair(n_withheld, "left out {} points that the file marks as withheld")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Frame | None]]:
    laspy, _ = optional("laspy"), optional("lazrs")
    size = path.stat().st_size
    with path.open("rb") as file, refusing("the file is truncated or damaged"):
        check_records(file, size)
        reader = laspy.open(file, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs)
        check_points(reader.header, file, size)
        crs = _crs(reader.header, file, size)
        yield reader, Frame(crs=crs) if crs else None


def _crs(header: Any, file: BinaryIO, size: int) -> str | None:
    """The WKT, or else the EPSG codes among the GeoTIFF keys. laspy's own would drop the vertical system."""
    records, start = list(header.vlrs), file.tell()
    if 0 < header.number_of_evlrs * EXTENDED_HEADER_BYTES <= size - header.start_of_first_evlr:
        header.read_evlrs(file)
        records += header.evlrs
        file.seek(start)
    for record in records:
        if type(record).__name__ == "WktCoordinateSystemVlr" and record.string.strip("' "):
            return str(record.string)
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    plane, height = keys.get(PROJECTED, keys.get(GEOGRAPHIC)), keys.get(VERTICAL)
    if plane not in EPSG_CODES:
        return None
    return f"EPSG:{plane}" + f"+{height}" * (height in EPSG_CODES and height not in VERTICAL_DATUMS)


def _columns(points: Any) -> dict[str, Array]:
    layout = points.point_format
    colors = COLORS if "red" in layout.standard_dimension_names else ()
    return {name: np.array(points[name]) for name in (*AXES, *colors, *KEPT, *layout.extra_dimension_names)}
