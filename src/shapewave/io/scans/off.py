"""Geomview's OFF. trimesh would drop normals and colours, and accept a file that lacks faces."""

import re
from pathlib import Path

import numpy as np

from shapewave.errors import InputError
from shapewave.geometry.colors import as_color
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions
from shapewave.io.scans.mesh_text import lines_of, numbers, table
from shapewave.io.scans.polygons import shape_from_polygons

# The keyword is optional, and ModelNet runs it into the counts.
HEADER = re.compile(
    r"(?:(?:ST)?(?P<has>C?N?|NC)OFF)?\s*(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+\d+)?$", re.I | re.M
)


def read_off(path: Path, options: ReadOptions) -> Shape:
    lines = lines_of(path.read_bytes())
    header = HEADER.match("\n".join(lines[:2]))
    if not header:
        raise InputError(
            "not a 3D OFF file in text: it must start with OFF, then count its vertices and faces"
        )
    has, n_vertices, n_faces = (header["has"] or "").upper(), int(header[2]), int(header[3])
    body = lines[header[0].count("\n") + 1 :]
    if len(body) != n_vertices + n_faces:
        raise InputError(
            f"the header lists {n_vertices:,} vertices and {n_faces:,} faces, but {len(body):,} lines follow"
        )

    color_at = 6 if "N" in has else 3
    rows = table(body[:n_vertices], "vertex", color_at + 3 * ("C" in has))
    attributes = {"color": as_color(rows[:, color_at : color_at + 3])} if "C" in has else {}
    cloud = Shape(rows[:, :3], rows[:, 3:6] if "N" in has else None, attributes=attributes)

    counts, items = numbers(body[n_vertices:], "face")
    starts = np.cumsum(counts) - counts
    sizes = items[starts]
    if (wrong := ~((sizes >= 0) & (sizes < counts) & (sizes == np.rint(sizes)))).any():
        raise InputError(
            f"the face {body[n_vertices + wrong.argmax()][:80]!r} lacks the vertices that it counts"
        )
    places = np.arange(len(items)) - np.repeat(starts, counts)
    corners = items[(places > 0) & (places <= np.repeat(sizes, counts))]  # a colour may follow them
    return shape_from_polygons(cloud, sizes.astype(np.int64), corners, options)
