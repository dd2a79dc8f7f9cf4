"""STL. trimesh would read a truncated file as an empty scene, or as its first few solids."""

from pathlib import Path

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.parts import Part
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions
from shapewave.io.scans.mesh_text import lines_of, table
from shapewave.io.scans.polygons import shape_from_part

HEADER_BYTES = 84  # a title, then the number of facets
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read_stl(path: Path, options: ReadOptions) -> Shape:
    """Text or binary, told apart by size, as a binary title may start with "solid" too."""
    data = path.read_bytes()
    count = int.from_bytes(data[80:HEADER_BYTES], "little")
    end = HEADER_BYTES + count * FACET.itemsize
    if len(data) >= end and not data[end:].strip(b"\0\r\n "):
        vertices = np.frombuffer(data, FACET, count, HEADER_BYTES)["corners"].reshape(-1, 3)
    elif b"facet" in data[:4096].replace(b"\0", b"").lower():
        vertices = _text_vertices(data)
    else:
        raise InputError(
            f"it is not text STL, and as binary its header lists {end:,} bytes, not {len(data):,}"
        )
    with np.errstate(invalid="ignore"):  # a signalling NaN
        cloud = Shape(vertices)
    return shape_from_part(Part(cloud, np.arange(len(cloud)).reshape(-1, 3)), options)


def _text_vertices(data: bytes) -> Array:
    lines = [line.lower() for line in lines_of(data)]
    if not lines or not lines[-1].replace(" ", "").startswith("endsolid"):
        raise InputError("the file ends before 'endsolid'")
    vertices = [line.removeprefix("vertex") for line in lines if line.startswith("vertex")]
    if len(vertices) != 3 * sum(line.startswith("facet") for line in lines):
        raise InputError("some facets do not have three vertices")
    return table(vertices, "vertex", 3)[:, :3]
