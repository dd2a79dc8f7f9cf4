"""Where triangles deviate from a surface, found by quartering those that could."""

import numpy as np

from shapewave.arrays import Floats, Ints, lengths
from shapewave.spatial.proximity import Proximity

LEVELS = 6
MARGIN = 0.97  # of the tolerance, for what lies between the finest probes
SUSPECT = 0.5  # of the tolerance: a piece whose probes are all nearer is not looked into
PROBES = np.array([[2, 0, 0], [0, 2, 0], [0, 0, 2], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
QUARTERS = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2], [3, 4, 5]])


def beyond(tolerance: float, triangles: Floats, surface: Proximity, least_levels: int) -> tuple[Ints, Ints]:
    """The triangles (m, 3, 3) with a place that is too far off, and the surface's faces nearest those places."""
    owners, found = np.arange(len(triangles)), []
    for level in range(1, LEVELS + 1):
        probes = PROBES @ triangles
        distances, _, nearest = surface(probes.reshape(-1, 3))
        distances, nearest = np.abs(distances).reshape(-1, 6), nearest.reshape(-1, 6)
        worst = distances.max(axis=1)
        over = worst > MARGIN * tolerance
        found.append((owners[over], nearest[over, distances[over].argmax(axis=1)]))
        reach = lengths(triangles - triangles[:, [1, 2, 0]]).max(axis=1) / 3
        # Distance changes no faster than position, and that to one face is convex.
        unsure = ~over & (worst + reach > tolerance) & (nearest != nearest[:, :1]).any(axis=1)
        unsure &= (worst > SUSPECT * tolerance) | (level < least_levels)
        triangles, owners = probes[unsure][:, QUARTERS].reshape(-1, 3, 3), owners[unsure].repeat(4)
    rows, faces = np.hstack(found)
    return rows, faces
