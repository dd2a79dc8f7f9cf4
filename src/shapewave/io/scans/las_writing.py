"""Points as LAS 1.4 or LAZ, through laspy."""

from functools import partial
from typing import Any, BinaryIO

import numpy as np

from shapewave.arrays import Array, Floats, bounds, in_3d
from shapewave.geometry.parts import check_vertices
from shapewave.geometry.shape import Shape
from shapewave.io.columns import unused_name
from shapewave.io.damage import refusing
from shapewave.io.extras import optional
from shapewave.io.roles import AXES, COLORS
from shapewave.io.scans.sensors import point_columns
from shapewave.spools import slices

LARGEST = 2e9  # steps from the offset, in an int32
NAME_BYTES = 30  # of the 32, which leaves room for a number
SPELLED = {"nx": "NormalX", "ny": "NormalY", "nz": "NormalZ"}  # as CloudCompare reads them


def write_points(file: BinaryIO, item: Shape, *, compressed: bool) -> None:
    laspy, _ = optional("laspy"), optional("lazrs")
    columns = point_columns(item)
    header, names = _header(item, columns)
    colors = COLORS if "color" in item.attributes else ()
    with laspy.open(file, "w", header=header, do_compress=compressed, closefd=False) as writer:
        for rows in slices(len(item)):
            records = laspy.ScaleAwarePointRecord.zeros(len(item.points[rows]), header=header)
            records.return_number[:] = records.number_of_returns[:] = 1
            for key, name in names.items():
                records[name] = columns[key][rows] * np.uint16(256) if name in colors else columns[key][rows]
            writer.write_points(records)


write_las, write_laz = partial(write_points, compressed=False), partial(write_points, compressed=True)


def _header(cloud: Shape, columns: dict[str, Array]) -> tuple[Any, dict[str, str]]:
    """And each column's field: the standard one if that holds its values, or else one in the extra bytes."""
    laspy = optional("laspy")
    check_vertices(box := in_3d(bounds(cloud.points)))
    header = laspy.LasHeader(version="1.4", point_format=7 if "color" in cloud.attributes else 6)
    header.generating_software, header.global_encoding.wkt = "shapewave", True
    header.scales, header.offsets = np.transpose(
        [_lattice(columns[axis], *box[:, k]) for k, axis in enumerate(AXES)]
    )
    standard = {field.name: field for field in header.point_format.dimensions if field.name.islower()}
    names = {axis: axis for axis in AXES}
    for key, values in columns.items():
        if key in standard and _fits(values, standard[key]):
            names[key] = key
        elif key not in AXES:
            name = SPELLED.get(key, key).encode()[:NAME_BYTES].decode(errors="ignore")
            names[key] = unused_name(name, [*AXES, *header.point_format.dimension_names])
            header.add_extra_dim(laspy.ExtraBytesParams(names[key], values.dtype))
    if cloud.frame and cloud.frame.crs:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(_as_wkt(cloud.frame.crs)))
    return header, names


def _fits(values: Array, field: Any) -> bool:
    whole = isinstance(field.max, float) or not (values % 1).any()
    return bool(whole and field.min <= values.min() and values.max() <= field.max)


def _lattice(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The coarsest decimal step that holds the values exactly, or else the finest that reaches; and its origin."""
    rounding = 4 * np.spacing(max(abs(low), abs(high)))
    finest = int(np.ceil(np.log10(max((high - low) / 2 / LARGEST, rounding, 1e-30))))
    for power in range(max(finest, min(finest + 9, -2)), finest - 1, -1):
        step = 10.0**power
        chunks = (values[rows] for rows in slices(len(values)))
        if all(np.abs(some - step * np.rint(some / step)).max() <= rounding for some in chunks):
            break
    return step, round((low + high) / 2, -power)


def _as_wkt(crs: str) -> str:
    """LAS 1.4 names the first version of WKT, which a few newer systems do not have."""
    if "[" in crs:
        return crs
    pyproj = optional("pyproj")
    with refusing(f"the coordinate system {crs[:80]!r} is not known"):
        system = pyproj.CRS(crs)
    try:
        return str(system.to_wkt("WKT1_GDAL"))
    except pyproj.exceptions.CRSError:
        return str(system.to_wkt())
