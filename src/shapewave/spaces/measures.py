"""What a morphometrician's table says of each specimen beside its shape."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import orient
from shapewave.spaces.configurations import is_landmarks
from shapewave.spaces.specimens import OPEN


class Measures(NamedTuple):
    enclosed: float | None  # the area or volume, if it is closed
    centroid: Floats  # of what it encloses, or else of the boundary or the landmarks
    touches_edge: bool | None  # if it was traced in an image, so that it may be cut off


def measures(shape: Shape) -> Measures:
    if is_landmarks(shape):
        return Measures(None, shape.points.mean(axis=0), None)
    if shape.boundary:
        solid = shape.boundary.solid
        places, vectors, closed = (
            solid.vertices[solid.simplices].mean(axis=1),
            solid._area_vectors,
            solid.closed,
        )
        edge = _touches_edge(shape, solid.vertices)
    else:
        found = orient(shape, repair=False)
        places, vectors, edge = found.cloud.points, found.normals * found.local.areas[:, None], None
        closed = bool(lengths(vectors.sum(axis=0)) < OPEN * lengths(vectors).sum())
    centre = np.average(places, axis=0, weights=lengths(vectors))
    if not closed:
        return Measures(None, centre, edge)
    # The cones from the centre to each piece of the boundary.
    cones = dots(places - centre, vectors) / shape.dim
    offset = cones @ (places - centre) / (cones.sum() or 1) * shape.dim / (shape.dim + 1)
    return Measures(float(cones.sum()), centre + offset, edge)


def _touches_edge(shape: Shape, vertices: Floats) -> bool | None:
    """An outline runs half a cell outside the centres of its outermost cells."""
    if not (shape.frame and shape.frame.size):
        return None
    indices = shape.frame.indices(vertices)
    return bool((indices < 0).any() or (indices > np.subtract(shape.frame.size, 1)).any())
