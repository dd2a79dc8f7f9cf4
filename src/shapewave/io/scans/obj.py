"""Wavefront OBJ. trimesh would overfill concave faces, and drop a cloud's normals."""

import re
from pathlib import Path

import numpy as np

from shapewave.errors import InputError, warn
from shapewave.geometry.colors import as_color
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions
from shapewave.io.scans.mesh_text import lines_of, numbers, table
from shapewave.io.scans.polygons import shape_from_polygons


def read_obj(path: Path, options: ReadOptions) -> Shape:
    """All the objects and groups as one. Materials are never opened."""
    found: dict[str, list[str]] = {key: [] for key in ("v", "vn", "f", "cstype")}
    seen = []  # the vertices above each face, from which a negative index counts back
    for line in lines_of(path.read_bytes()):
        key = line.split(None, 1)[0].lower()
        if key in found:
            found[key].append(line[len(key) :].lstrip())
            if key == "f":
                seen.append(len(found["v"]))
    if not found["v"]:
        raise InputError("the file has no vertices (lines that start with 'v')")
    if found["cstype"] and not found["f"]:
        raise InputError("the file holds free-form curves or surfaces; export it as polygons")

    rows = table(found["v"], "vertex", 3)
    cloud = Shape(rows[:, :3], attributes={"color": as_color(rows[:, 3:6])} if rows.shape[1] >= 6 else {})
    if found["vn"] and not found["f"]:
        if len(found["vn"]) == len(cloud):
            cloud = cloud.replace(normals=table(found["vn"], "normal", 3)[:, :3])
        else:
            warn(
                UserWarning(f"left out the {len(found['vn']):,} normals, as there are {len(cloud):,} points")
            )

    without_textures = re.compile(r"/\S*")
    sizes, corners = numbers([without_textures.sub("", face) for face in found["f"]], "face")
    if len(sizes) and sizes[-1] < 3:
        raise InputError("the file ends in the middle of a face")
    corners = np.where(corners < 0, corners + np.repeat(seen, sizes), corners - 1)
    return shape_from_polygons(cloud, sizes, corners, options, first=1)
