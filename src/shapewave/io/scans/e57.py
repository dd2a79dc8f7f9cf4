"""E57 laser scans (ASTM E2807), through pye57's binding of libE57Format. Its own reader holds a whole scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.concatenation import concatenate
from shapewave.geometry.frame import Frame
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.limits import check_point_count
from shapewave.io.options import ReadOptions
from shapewave.spools import ROWS_AT_ONCE

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
NORMALS = ("nor:normalX", "nor:normalY", "nor:normalZ")
COLORS = ("colorRed", "colorGreen", "colorBlue")
INVALID = {CARTESIAN: "cartesianInvalidState", SPHERICAL: "sphericalInvalidState"}


def read_e57(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    """Every station, in the file's coordinates."""
    check_point_count(e57_count(path))
    with _opened(path) as file:
        options.notes["stations"] = f"{file.scan_count:,}"
        stations = [
            concatenate(chunks).replace(name=_value(scan.node, "name", None))
            for scan in _scans_in(file)
            if (chunks := list(_chunks_of(file, scan)))
        ]
    if not stations:
        raise InputError("it marks all of its points as invalid")
    return stations if options.split and len(stations) > 1 else concatenate(stations)


def e57_count(path: Path) -> int:
    with _opened(path) as file:
        return sum(scan.point_count for scan in _scans_in(file))


def e57_chunks(path: Path) -> Iterator[Shape]:
    with _opened(path) as file:
        for scan in _scans_in(file):
            yield from _chunks_of(file, scan)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pye57 = optional("pye57")
    with refusing("the E57 file is damaged or truncated"), pye57.E57(str(path)) as file:
        yield file


def _scans_in(file: Any) -> list[Any]:
    return list(map(file.get_header, range(file.scan_count)))


def _chunks_of(file: Any, scan: Any) -> Iterator[Shape]:
    """A station's valid points, moved by its pose."""
    libe57, pose, crs = optional("pye57").libe57, _pose(scan), _value(file.root, "coordinateMetadata", "")
    # Programs give a merged cloud the identity, though no scanner stood at its origin.
    stood = {"rowIndex", SPHERICAL[0]} & {*scan.point_fields} or any(
        (_pose(other).matrix != np.eye(4)).any()
        for other in _scans_in(file)
        if other.has_pose() == scan.has_pose()
    )
    axes = CARTESIAN if CARTESIAN[0] in scan.point_fields else SPHERICAL
    names = [
        name for name in (*axes, INVALID[axes], *NORMALS, *COLORS, "intensity") if name in scan.point_fields
    ]
    table, buffers = np.empty((len(names), ROWS_AT_ONCE)), libe57.VectorSourceDestBuffer()
    for name, column in zip(names, table, strict=True):
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, column, len(column), True, True))
    if not scan.point_count:
        return
    reader = scan.points.reader(buffers)
    try:
        while count := reader.read():
            valid = table[names.index(INVALID[axes]), :count] == 0 if INVALID[axes] in names else slice(None)
            if (rows := table[:, :count][:, valid]).size:
                cloud = _cloud(dict(zip(names, rows, strict=True)), scan)
                cloud = pose(cloud.replace(viewpoint=np.zeros(3)) if stood else cloud)
                yield cloud.replace(frame=Frame(crs=crs) if crs else None)
    finally:
        reader.close()


def _cloud(columns: dict[str, Array], scan: Any) -> Shape:
    def stacked(names: tuple[str, ...]) -> Array | None:
        return np.column_stack([columns[name] for name in names]) if columns.keys() >= {*names} else None

    if (points := stacked(CARTESIAN)) is None:
        reach, azimuth, elevation = (columns[name] for name in SPHERICAL)
        level = reach * np.cos(elevation)
        points = np.column_stack(
            [level * np.cos(azimuth), level * np.sin(azimuth), reach * np.sin(elevation)]
        )
    attributes = {"intensity": columns["intensity"].astype(np.float32)} if "intensity" in columns else {}
    if (colors := stacked(COLORS)) is not None:
        low, high = np.transpose([_limits(scan, name) for name in COLORS])
        attributes["color"] = np.rint(255 * (colors - low) / (high - low)).clip(0, 255).astype(np.uint8)
    return Shape(points, stacked(NORMALS), attributes=attributes)


def _limits(scan: Any, name: str) -> tuple[float, float]:
    """A colour's range: as the scan states it, or else that of its field."""
    field = optional("pye57").libe57.StructureNode(scan.points.prototype())[name]
    low = _value(scan.node, f"colorLimits/{name}Minimum", field.minimum())
    high = _value(scan.node, f"colorLimits/{name}Maximum", field.maximum())
    return (low, high) if high > low else (0, 255)


def _pose(scan: Any) -> Affine:
    quaternion = [_value(scan.node, f"pose/rotation/{part}", float(part == "w")) for part in "xyzw"]
    translation = [_value(scan.node, f"pose/translation/{axis}", 0.0) for axis in "xyz"]
    return Affine.from_parts(Rotation.from_quat(quaternion).as_matrix(), translation)


def _value(node: Any, place: str, default: Any) -> Any:
    for name in place.split("/"):
        if not node.isDefined(name):
            return default
        node = node[name]
    return node.scaledValue() if hasattr(node, "scaledValue") else node.value()
