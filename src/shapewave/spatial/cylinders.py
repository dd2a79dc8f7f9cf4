"""A flat cylinder around each node of a tree.

A box's corners stand out from a slanted surface by its own size, so a far query must open about √n of them. A
cylinder hugs the surface, and leaves a few.
"""

import numpy as np

from shapewave.arrays import Floats, dots, in_3d, lengths
from shapewave.runtime.compiling import inline
from shapewave.runtime.vectors import Point, dot, minus, vector
from shapewave.spatial.tree import LEAF, Tree

AXIS, HALF_HEIGHT, RADIUS = 3, 6, 7  # columns, after the centre
ROUNDING = 1e-12


def cylinders_of(tree: Tree, dim: int) -> Floats:
    """(2L, 8). A leaf's holds its points, and any other its children's."""
    count, table = len(tree.boxes) // 2, np.zeros((len(tree.boxes), 8))
    members = np.zeros((count, LEAF, 8))  # points are cylinders of no size
    members[..., :AXIS] = tree.points.take(np.arange(count * LEAF), axis=0, mode="clip").reshape(
        count, LEAF, 3
    )
    covariances = np.zeros((count, LEAF, 1, 1))
    while True:
        centres = members[..., :AXIS].mean(axis=1)
        offsets = members[..., :AXIS] - centres[:, None]
        covariances = covariances.mean(axis=1) + (offsets.mT @ offsets)[:, :dim, :dim] / members.shape[1]
        axes = in_3d(np.linalg.eigh(covariances)[1][..., 0])[:, None]
        heights, inner_axes = dots(offsets, axes), members[..., AXIS:HALF_HEIGHT]
        sines, thickness, radii = (
            lengths(np.cross(inner_axes, axes)),
            members[..., HALF_HEIGHT],
            members[..., RADIUS],
        )
        half_heights = (np.abs(heights) + thickness + radii * sines).max(axis=1)
        radii = (lengths(offsets - heights[..., None] * axes) + radii + thickness * sines).max(axis=1)
        table[count : 2 * count] = level = np.column_stack([centres, axes[:, 0], half_heights, radii])
        if not (count := count // 2):
            return table
        members, covariances = level.reshape(count, 2, 8), covariances.reshape(count, 2, dim, dim)


@inline
def cylinder_gap(cylinders: Floats, node: int, point: Point) -> float:
    """At most the squared distance to any of the node's points."""
    offset = minus(point, vector(cylinders, node))
    height = abs(dot(offset, (cylinders[node, AXIS], cylinders[node, AXIS + 1], cylinders[node, AXIS + 2])))
    square = (1 - ROUNDING) * dot(offset, offset)
    above = max(height - cylinders[node, HALF_HEIGHT], 0.0)
    beside = max(np.sqrt(max(square - height * height, 0.0)) - cylinders[node, RADIUS], 0.0)
    return float((1 - ROUNDING) * (above * above + beside * beside))
