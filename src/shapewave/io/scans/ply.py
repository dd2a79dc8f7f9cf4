"""PLY point clouds and meshes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapewave.arrays import Array, in_3d
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.io.columns import shape_from_columns
from shapewave.io.options import ReadOptions
from shapewave.io.scans.ply_elements import Lists, Records, cloud_size, read_elements, read_in_chunks
from shapewave.io.scans.polygons import RESTART, shape_from_polygons, strip_triangles
from shapewave.io.scans.sensors import point_columns, with_viewpoint
from shapewave.spools import slices

WRITTEN_TYPES = {"uchar": "u1", "int": "<i4", "double": "<f8"}
CAMERA = ("view_px", "view_py", "view_pz")
KNOWN = "view_known"  # our own property, which tells a sensor at the origin from the zeros of an unset camera


def read_ply(path: Path, options: ReadOptions) -> Shape:
    """The vertices of a cloud as they are, or the shape of a mesh."""
    return _shape(read_elements(path.read_bytes()), options)


def ply_count(path: Path) -> int:
    with path.open("rb") as file:
        return cloud_size(file)


def ply_chunks(path: Path) -> Iterator[Shape]:
    with path.open("rb") as file:
        for elements in read_in_chunks(file):
            yield _shape(elements, ReadOptions())


def _shape(elements: dict[str, Records], options: ReadOptions) -> Shape:
    if not (vertex := elements.get("vertex")):
        raise InputError("the file has no vertices")
    columns = {name: values for name, values in vertex.items() if not isinstance(values, Lists)}
    cloud = shape_from_columns(columns)
    options.notes["fields"] = " ".join(columns)
    polygons, strips = (_indices(elements.get(name, {})) for name in ("face", "tristrips"))
    triangles = strip_triangles(np.insert(strips.items, strips.sizes.cumsum(), RESTART))
    sizes = np.append(polygons.sizes, np.full(len(triangles), 3))
    shape = shape_from_polygons(cloud, sizes, np.append(polygons.items, triangles), options)
    return shape if shape.boundary else with_viewpoint(shape, _camera_position(elements.get("camera", {})))


def _indices(element: Records) -> Lists:
    lists = element.get("vertex_indices", element.get("vertex_index"))
    return lists if isinstance(lists, Lists) else Lists(np.empty(0, int), np.empty(0, int))


def _camera_position(camera: Records) -> list[float] | None:
    """Of the file's one camera. With several, nothing says which saw a point."""
    columns = [camera.get(name) for name in CAMERA]
    position = [float(one[0]) for one in columns if isinstance(one, np.ndarray) and len(one) == 1]
    return position if len(position) == 3 and (any(position) or KNOWN in camera) else None


def write_ply(file: BinaryIO, item: Shape | Curves | Mesh) -> None:
    """Binary, with doubles. Viewers need three coordinates, so 2D gets z = 0. Curves are edges."""
    viewpoint = item.viewpoint if isinstance(item, Shape) else None
    elements = [_element("vertex", point_columns(item, one_viewpoint=True))]
    if viewpoint is not None and viewpoint.ndim == 1:
        camera = dict(zip(CAMERA, in_3d(viewpoint[None]).T, strict=True))
        elements.append(_element("camera", {**camera, KNOWN: np.ones(1, bool)}))
    if isinstance(item, Mesh):
        header = [f"element face {len(item.faces)}", "property list uchar int vertex_indices"]
        elements.append(
            (header, _records([np.broadcast_to(3, len(item.faces)), *item.faces.T], ["uchar"] + 3 * ["int"]))
        )
    elif isinstance(item, Curves):
        tails, heads = item.simplices.T
        elements.append(_element("edge", {"vertex1": tails, "vertex2": heads}))
    lines = [line for header, _ in elements for line in header]
    file.write("\n".join(["ply", "format binary_little_endian 1.0", *lines, "end_header\n"]).encode())
    for _, records in elements:
        file.writelines(records)


def _element(name: str, columns: dict[str, Array]) -> tuple[list[str], Iterable[memoryview]]:
    """Header lines and records."""
    types, count = list(map(_written_type, columns.values())), len(next(iter(columns.values())))
    header = [f"element {name} {count}", *map("property {} {}".format, types, columns, strict=True)]
    return header, _records(list(columns.values()), types)


def _records(columns: list[Array], types: list[str]) -> Iterator[memoryview]:
    layout = [("", WRITTEN_TYPES[name]) for name in types]
    for rows in slices(len(columns[0])):
        yield np.rec.fromarrays([column[rows] for column in columns], dtype=np.dtype(layout)).data


def _written_type(values: Array) -> str:
    if values.dtype in (np.bool_, np.uint8):
        return "uchar"
    return "int" if values.dtype.kind in "iu" and (values == values.astype(np.int32)).all() else "double"
