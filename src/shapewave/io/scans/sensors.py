"""The viewpoint of a cloud in a PLY, PCD or LAS file, and the other fields of its points."""

import re
from collections.abc import Sequence

import numpy as np

from shapewave.arrays import MAX_COORDINATE, Array, in_3d
from shapewave.errors import warn
from shapewave.geometry.boundary import Boundary
from shapewave.geometry.shape import Shape
from shapewave.io.columns import columns_of, unused_name
from shapewave.io.roles import AXES, NORMALS

VIEWPOINT = ("vp_x", "vp_y", "vp_z")  # the fields of PCL's PointWithViewpoint


def with_viewpoint(cloud: Shape, position: Sequence[float] | None) -> Shape:
    """With each point's own, if its columns have one, or else with the position that the file gives for all."""
    names = VIEWPOINT[: cloud.dim]
    if all(name in cloud.attributes and cloud.attributes[name].ndim == 1 for name in names):
        positions = np.column_stack([cloud.attributes[name] for name in names]).astype(np.float64)
        positions[~(np.abs(positions) < MAX_COORDINATE).all(axis=1)] = np.nan
        others = {name: values for name, values in cloud.attributes.items() if name not in names}
        return cloud.replace(viewpoint=positions, attributes=others)
    if position is None:
        return cloud
    if not (np.abs(position) < MAX_COORDINATE).all():
        warn(UserWarning("the sensor's position is not finite, so it is left out"))
        return cloud
    return cloud.replace(viewpoint=position[: cloud.dim])


def point_columns(item: Shape | Boundary, *, one_viewpoint: bool = False) -> dict[str, Array]:
    """Real numbers in 3D, under names of one word. `one_viewpoint` says that a shared one is kept elsewhere."""
    columns = columns_of(item)
    leading = [*AXES, *NORMALS] if "nx" in columns else AXES
    columns = dict.fromkeys(leading, np.zeros(len(columns["x"]))) | columns
    viewpoint = item.viewpoint if isinstance(item, Shape) else None
    if viewpoint is not None and not (one_viewpoint and viewpoint.ndim == 1):
        positions = viewpoint if item.dim == 3 else in_3d(viewpoint)
        columns.update(zip(VIEWPOINT, np.broadcast_to(positions, (len(columns["x"]), 3)).T, strict=True))
    kept: dict[str, Array] = {}
    for key, values in columns.items():
        if values.dtype.kind in "biuf":
            usual = {"?": np.uint8, "e": np.float32}.get(values.dtype.char, values.dtype.newbyteorder("<"))
            kept[unused_name(re.sub(r"\s", "_", key) or "unnamed", kept)] = values.astype(usual, copy=False)
        else:
            warn(UserWarning(f"the format holds only real numbers, so {key!r} is left out"))
    return kept
