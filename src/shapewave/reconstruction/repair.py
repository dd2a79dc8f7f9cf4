"""The points that a boundary is made from."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.errors import warn_of_repair
from shapewave.geometry.shape import Shape, as_shape
from shapewave.normals.oriented import CROWDED, STRAY, Oriented, orient


def repair(shape: Shape | ArrayLike, *, workers: int | None = None) -> Oriented:
    """Distinct finite points with outward unit normals, and without strays. A filled region is refused."""
    result = orient(as_shape(shape), workers=workers, boundary_only=True)
    warn_of_repair(np.count_nonzero(result.rows == STRAY), "left out {} stray points")
    warn_of_repair(np.count_nonzero(result.rows == CROWDED), "left out {} points that crowd along scan lines")
    return result
