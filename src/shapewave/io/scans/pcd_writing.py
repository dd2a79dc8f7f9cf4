"""Points as a binary PCD file."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from shapewave.arrays import bounds, in_3d, longest_side
from shapewave.geometry.shape import Shape
from shapewave.io.roles import AXES, COLORS, NORMALS
from shapewave.io.scans.pcd import OPAQUE
from shapewave.io.scans.sensors import point_columns

FAR = 16  # sizes from the origin, past which float32 loses a millionth of the cloud's size


def write_pcd(file: BinaryIO, item: Shape) -> None:
    """PCL's point types take only float32, so coordinates are doubles only where that would round them visibly."""
    # A sensor at the origin would look like no pose, so it is written for each point.
    shared = item.viewpoint is not None and item.viewpoint.ndim == 1 and bool(item.viewpoint.any())
    columns = point_columns(item, one_viewpoint=shared)
    finite = item.points[np.isfinite(item.points).all(axis=1)]
    box = bounds(finite) if len(finite) else np.zeros((2, 3))
    near = np.abs(box).max() <= FAR * longest_side(box) or (finite == finite.astype(np.float32)).all()
    columns |= {axis: columns[axis].astype("<f4" if near else "<f8") for axis in AXES}
    if item.normals is not None:
        columns |= {f"normal_{name[1]}": columns.pop(name).astype("<f4") for name in NORMALS}
    if columns.keys() >= {*COLORS} and "color" in item.attributes:
        red, green, blue = (columns.pop(name).astype("<u4") for name in COLORS)
        columns["rgb"] = OPAQUE | red << 16 | green << 8 | blue
    position = in_3d(item.viewpoint) if shared and item.viewpoint is not None else np.zeros(3)
    header: dict[str, Iterable[object]] = {
        "VERSION": ["0.7"],
        "FIELDS": columns,
        "SIZE": [values.itemsize for values in columns.values()],
        "TYPE": ["F" if name == "rgb" else values.dtype.kind.upper() for name, values in columns.items()],
        "COUNT": [1] * len(columns),
        "WIDTH": [len(item)],
        "HEIGHT": [1],
        "VIEWPOINT": [*position, 1, 0, 0, 0],
        "POINTS": [len(item)],
        "DATA": ["binary"],
    }
    file.write("".join(f"{key} {' '.join(map(str, words))}\n" for key, words in header.items()).encode())
    file.write(np.rec.fromarrays(list(columns.values())).data)
