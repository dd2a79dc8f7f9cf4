"""LAS and LAZ lidar scans, through laspy."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import warn_of_repair
from shapewave.geometry.frame import Frame
from shapewave.geometry.shape import Shape
from shapewave.io.columns import AXES, COLORS, shape_from_columns
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.options import ReadOptions
from shapewave.io.scans.las_checks import check_points, check_records
from shapewave.io.scans.sensors import with_viewpoint

KEPT = ("intensity", "classification")
EXTENDED_HEADER_BYTES = 60
GEOGRAPHIC, PROJECTED, VERTICAL = 2048, 3072, 4096  # GeoTIFF keys
EPSG_CODES, VERTICAL_DATUMS = range(1024, 32767), range(5001, 5200)  # GeoTIFF 1.0 gave datums as systems
CHUNK_BYTES = 1 << 24


def read_las(path: Path, options: ReadOptions) -> Shape:
    """Scaled and offset coordinates, with the colours, intensity, class and extra fields that are filled in."""
    laspy, _ = optional("laspy"), optional("lazrs")
    size = path.stat().st_size
    with path.open("rb") as file, refusing("the file is truncated or damaged"), np.errstate(all="ignore"):
        check_records(file, size)
        reader = laspy.open(file, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs)
        header = reader.header
        check_points(header, file, size)
        crs = _crs(header, file, size)
        # In chunks, so that memory follows what a compressed file holds, and not what it claims.
        chunks = list(map(_columns, reader.chunk_iterator(CHUNK_BYTES // header.point_format.size)))
    columns = {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])}
    withheld = columns.pop("withheld").astype(bool)
    for group in (COLORS, *((name,) for name in KEPT)):
        if not any(columns[name].any() for name in group if name in columns):
            columns = {name: values for name, values in columns.items() if name not in group}
    options.notes["format"] = f"LAS {header.version}, point format {header.point_format.id}"
    options.notes["fields"] = " ".join(columns)
    warn_of_repair(withheld.sum(), "left out {} points that the file marks as withheld")
    cloud = with_viewpoint(shape_from_columns(columns), None)
    return cloud.select(~withheld).replace(frame=Frame(crs=crs) if crs else None)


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
    colors = COLORS if "red" in layout.dimension_names else ()
    return {
        name: np.array(points[name])
        for name in (*AXES, *colors, *KEPT, "withheld", *layout.extra_dimension_names)
    }
