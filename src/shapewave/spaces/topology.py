"""A shape's topology, as coarsely as a set's members must share it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shapewave.arrays import Floats
from shapewave.errors import InputError, holding_warnings
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.reconstruction.reconstruct import reconstruct

APART = 3.0  # spacings between two parts
LEAST_PART = 0.05  # of the boundary
MANY_HANDLES = 2  # skulls have dozens, and no two the same number


class Topology(NamedTuple):
    parts: int  # of the boundary, so a hole in an outline is one
    handles: int


def topology(points: Floats, normals: Floats, weights: Floats) -> Topology:
    tree = KDTree(points)
    reach = APART * np.median(tree.query(points, [min(3, len(points))])[0])
    labels = connected_components(tree.sparse_distance_matrix(tree, reach, output_type="coo_array"))[1]
    parts = int((np.bincount(labels, weights) > LEAST_PART).sum())
    try:
        with holding_warnings():  # of the atoms, not the user's points
            boundary = reconstruct(Shape(points, normals)) if points.shape[1] == 3 else None
    except InputError:
        boundary = None
    return Topology(parts, min(boundary.genus, MANY_HANDLES) if isinstance(boundary, Mesh) else 0)
