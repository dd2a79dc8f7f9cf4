"""Farthest point sampling (Gonzalez 1985), which ignores pose and row order."""

import numpy as np

from shapewave.arrays import Floats, Ints, in_3d
from shapewave.runtime.compiling import kernel


def farthest_point_groups(points: Floats, normals: Floats, count: int) -> Ints:
    """Each point's nearest seed, of at most `count`. The first seed is the point farthest from the origin.

    Distance is in position and normal together, so the normals' lengths set how much they count.
    """
    return _group(np.ascontiguousarray(np.vstack([in_3d(points).T, in_3d(normals).T])), count)


@kernel
def _group(columns: Floats, count: int) -> Ints:
    n = columns.shape[1]
    a, b, c, d, e, f = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
    groups, gaps = np.zeros(n, np.int64), np.full(n, np.inf)
    seed = int(np.argmax(a * a + b * b + c * c))
    for group in range(count):
        p, q, r, s, t, u = a[seed], b[seed], c[seed], d[seed], e[seed], f[seed]
        widest = np.int64(0)
        for i in range(n):
            gap = (a[i] - p) ** 2 + (b[i] - q) ** 2 + (c[i] - r) ** 2
            gap += (d[i] - s) ** 2 + (e[i] - t) ** 2 + (f[i] - u) ** 2
            groups[i] = group if gap < gaps[i] * (1 - 1e-9) else groups[i]
            gaps[i] = min(gap, gaps[i])
            widest = max(widest, np.float64(gaps[i]).view(np.int64))  # as integers, so that it vectorises
        least, seed = np.int64(widest).view(np.float64) * (1 - 1e-9), 0
        while gaps[seed] < least:
            seed += 1
    return groups
