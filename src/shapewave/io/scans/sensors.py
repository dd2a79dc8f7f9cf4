"""The viewpoint of a cloud in a PLY or PCD file."""

from collections.abc import Sequence

import numpy as np

from shapewave.arrays import MAX_COORDINATE
from shapewave.errors import warn
from shapewave.geometry.shape import Shape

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
