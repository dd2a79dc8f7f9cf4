"""Merge points with their nearest neighbours, which is Poisson-disc sampling on the neighbour graph."""

import numpy as np

from shapewave.arrays import Array, Arrays, Bools, Floats, Ints, group_sums
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import dot, vector
from shapewave.spatial.cloud import Cloud


def group_leaders(cloud: Cloud, chosen: Bools, sides: Floats, reach: int) -> Ints:
    """The row of the point that leads each one's group.

    A chosen point takes the chosen ones among its `reach` nearest whose `sides` (n, 3) do not oppose its own.
    The closest pairs go first, so that the groups ignore units, pose and row order.
    """
    rows, leaders = np.flatnonzero(chosen), np.where(chosen, -1, np.arange(len(cloud)))
    order = rows[np.argsort(cloud.gaps[rows] + 1e-3 * cloud.radii[rows])]
    _claim((cloud.neighbours, sides), order, min(reach + 1, cloud.neighbours.shape[1]), leaders)
    return leaders


def centroids(groups: Ints, origins: Floats, rows: Floats, masses: Floats) -> Floats:
    """Each group's mean row, by mass, measured from its `origins`. That of a point alone is its own row exactly."""
    offsets = (rows - origins.take(groups, axis=0)) * masses[:, None]
    return np.asarray(origins + group_sums(groups, offsets) / np.bincount(groups, masses)[:, None])


@kernel
def _claim(graph: Arrays, order: Ints, reach: int, leaders: Array) -> None:
    neighbours, sides = graph
    for i in order:
        if leaders[i] < 0:
            leaders[i] = i
            for j in neighbours[i, :reach]:
                if leaders[j] < 0 and dot(vector(sides, i), vector(sides, j)) >= 0:
                    leaders[j] = i
