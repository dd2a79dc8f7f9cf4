"""The points that a boundary is made from."""

import numpy as np

from shapewave.errors import warn_of_repair
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import CROWDED, OUTLIER, Oriented, orient


def repair(shape: Geometry) -> Oriented:
    """Distinct finite points with outward unit normals, and without outliers. A filled region is refused."""
    result = orient(as_shape(shape), boundary_only=True)
    warn_of_repair(np.count_nonzero(result.rows == OUTLIER), "left out {} stray points as outliers")
    warn_of_repair(np.count_nonzero(result.rows == CROWDED), "left out {} points that crowd along scan lines")
    return result


def repaired_shape(shape: Shape) -> Shape:
    return repair(shape).in_given_order()[0]
