"""The points that a boundary is made from."""

import numpy as np

from shapewave.errors import warn_of_repair
from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.shape import Shape
from shapewave.normals.consolidation import OUTLIER
from shapewave.normals.oriented import Oriented, orient

STRAYS = "left out {} stray points as outliers"


def repaired(shape: Geometry, *, closed: bool = False, repair: bool = True) -> Oriented:
    """Distinct finite points with outward unit normals, and without outliers. A filled region is refused."""
    result = orient(as_shape(shape), closed=closed, repair=repair, boundary_only=True)
    warn_of_repair(np.count_nonzero(result.groups == OUTLIER), STRAYS)
    warn_of_repair(result.n_on_lines, "merged {} points that crowd along scan lines")
    return result


def repaired_shape(shape: Shape) -> Shape:
    return repaired(shape).in_given_order()[0]
