"""Writing OBJ, OFF, STL and GLB. All hold three coordinates, so 2D gets z = 0."""

import json
import struct
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, bounds, in_3d, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import area_vectors
from shapewave.geometry.parts import check_vertices
from shapewave.geometry.shape import Shape
from shapewave.io.scans.gltf import LINES, POINTS, TRIANGLES
from shapewave.io.scans.gltf_data import COMPONENTS, GLB_HEADER, WIDTHS
from shapewave.io.scans.stl import FACET
from shapewave.io.scans.stl_rounding import single_precision

EXACT = " %.17g" * 3


class _Vertices(NamedTuple):
    points: Floats
    normals: Floats | None
    rgb: Array | None


def _vertices(item: Shape | Curves | Mesh) -> _Vertices:
    points, normals = (item.points, item.normals) if isinstance(item, Shape) else (item.vertices, None)
    return _Vertices(in_3d(points), None if normals is None else in_3d(normals), rgb_of(item.attributes))


def write_obj(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    points, normals, rgb = _vertices(item)
    if rgb is None:
        np.savetxt(file, points, "v" + EXACT)
    else:
        np.savetxt(file, np.hstack([points, rgb / 255]), "v" + EXACT + " %.4f" * 3)
    if normals is not None:
        np.savetxt(file, normals, "vn" + EXACT)
    if isinstance(item, Mesh):
        np.savetxt(file, item.faces + 1, "f %d %d %d")
    elif isinstance(item, Curves):
        np.savetxt(file, item.simplices + 1, "l %d %d")


def write_off(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    if isinstance(item, Curves):
        raise InputError("OFF cannot hold curves; use .svg, .obj or .ply")
    points, normals, rgb = _vertices(item)
    faces = item.faces if isinstance(item, Mesh) else np.empty((0, 3))
    keyword, columns, layout = "OFF", [points], EXACT
    if normals is not None:
        keyword, columns, layout = "N" + keyword, [*columns, normals], layout + EXACT
    if rgb is not None:
        keyword, columns, layout = "C" + keyword, [*columns, rgb], layout + " %d %d %d 255"
    file.write(f"{keyword}\n{len(points)} {len(faces)} 0\n".encode())
    np.savetxt(file, np.hstack(columns), layout.lstrip())
    np.savetxt(file, faces, "3 %d %d %d")


def write_stl(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    if not isinstance(item, Mesh):
        kind = "points" if isinstance(item, Shape) else "curves"
        raise InputError(f"STL holds only triangles, not {kind}; use .ply or .obj")
    if not len(item.faces):
        raise InputError("the mesh has no faces")
    corners = single_precision(item.vertices, item.faces, item._labels)[item.faces]
    facets = np.zeros(len(corners), FACET)
    facets["corners"] = corners
    facets["normal"] = unit(area_vectors(corners))
    file.write(struct.pack("<80sI", b"shapewave", len(facets)))
    file.write(facets.data)


def write_glb(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """Floats about the centre, which the node's translation holds in full precision."""
    points, normals, rgb = _vertices(item)
    if not len(points):
        raise InputError("GLB cannot hold an empty result")
    check_vertices(points)
    centre = bounds(points).mean(axis=0)
    arrays = {"POSITION": (points - centre).astype("<f4")}
    if normals is not None:
        if not (np.isfinite(normals).all() and lengths(normals).all()):
            raise InputError("GLB cannot hold normals that are zero or not finite; use .ply")
        arrays["NORMAL"] = unit(normals).astype("<f4")
    if rgb is not None:  # with alpha, as rows must fill whole words
        arrays["COLOR_0"] = np.pad(rgb, [(0, 0), (0, 1)], constant_values=255)
    primitive: dict[str, Any] = {"attributes": {name: i for i, name in enumerate(arrays)}, "mode": POINTS}
    if not isinstance(item, Shape):
        primitive |= {"indices": len(arrays), "mode": TRIANGLES if isinstance(item, Mesh) else LINES}
        arrays["indices"] = item.simplices.astype("<u4").reshape(-1, 1)

    views, accessors, size = [], [], 0
    for index, values in enumerate(arrays.values()):
        views.append({"buffer": 0, "byteOffset": size, "byteLength": values.nbytes})
        accessors.append({"bufferView": index, **_accessor(values)})
        size += values.nbytes
    accessors[0]["min"], accessors[0]["max"] = bounds(arrays["POSITION"]).tolist()
    tree = {
        "asset": {"version": "2.0", "generator": "shapewave"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": centre.tolist()}],
        "meshes": [{"primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": size}],
    }
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    file.write(GLB_HEADER.pack(b"glTF", 2, GLB_HEADER.size + len(text) + 8 + size, len(text), b"JSON"))
    file.write(text + struct.pack("<I4s", size, b"BIN"))
    file.writelines(values.tobytes() for values in arrays.values())


def _accessor(values: Array) -> dict[str, Any]:
    return {
        "count": len(values),
        "type": next(name for name, width in WIDTHS.items() if width == values.shape[1]),
        "componentType": next(code for code, kind in COMPONENTS.items() if kind == values.dtype),
        "normalized": values.dtype == np.uint8,
    }
