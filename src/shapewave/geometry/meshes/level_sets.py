"""The surface at a given distance from a closed mesh, traced on a grid."""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, unit
from shapewave.geometry.meshes.refinement import refined
from shapewave.spatial.proximity import Proximity

BLOCKS, BLOCK = 64, 4  # along the longest side, and cells along a block
ACCURACY = 0.02  # of a cell


def level_set(search: Proximity, box: Floats, distance: float) -> tuple[Floats, Ints]:
    """Vertices and faces. `box` holds the mesh."""
    from skimage.measure import marching_cubes

    extent = np.ptp(box, axis=0) + 2 * max(distance, 0)
    cell = extent.max() / (BLOCKS * BLOCK)
    origin = box[0] - max(distance, 0) - 1.618 * cell  # so that no flat face lies in a plane of the grid
    counts = (extent / (BLOCK * cell)).astype(int) + 2
    centres = origin + (np.indices(counts).reshape(3, -1).T * BLOCK + (BLOCK - 1) / 2) * cell
    field = (search.distances(centres) - distance).reshape(counts).astype(np.float32)
    for axis in range(3):
        field = field.repeat(BLOCK, axis)
    near = np.nonzero(np.abs(field) < np.sqrt(3) * (BLOCK + 1) / 2 * cell)  # the rest keep their block's sign
    field[near] = search.distances(origin + np.column_stack(near) * cell) - distance
    if field.min() >= 0:
        return np.empty((0, 3)), np.empty((0, 3), np.int64)
    field[field == 0] = 1e-6 * cell
    corners, faces, _, _ = marching_cubes(field, 0.0)

    def projected(points: Floats) -> Floats:
        for _ in range(2):
            distances, feet, _ = search(points)
            points = points + ((distance - distances) * np.sign(distances))[:, None] * unit(points - feet)
        return points

    def split(tails: Floats, heads: Floats) -> tuple[Bools, Floats]:
        middles = (tails + heads) / 2
        marked = np.abs(search.distances(middles) - distance) > ACCURACY * cell
        middles[marked] = projected(middles[marked])
        return marked, middles

    vertices = projected(origin + corners.astype(np.float64) * cell)
    return refined(vertices, faces.astype(np.int64), split, 2)
