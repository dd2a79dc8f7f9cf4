"""LAS and LAZ lidar scans, through laspy."""

from pathlib import Path
from typing import Any

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import warn_of_repair
from shapewave.geometry.shape import Shape
from shapewave.io.columns import AXES, COLORS, shape_from_columns
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.options import ReadOptions
from shapewave.io.scans.las_checks import check_points, check_records

KEPT = ("intensity", "classification")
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
    return shape_from_columns(columns).select(~withheld)


def _columns(points: Any) -> dict[str, Array]:
    layout = points.point_format
    colors = COLORS if "red" in layout.dimension_names else ()
    return {
        name: np.array(points[name])
        for name in (*AXES, *colors, *KEPT, "withheld", *layout.extra_dimension_names)
    }
