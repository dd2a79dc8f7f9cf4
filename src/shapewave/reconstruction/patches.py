"""Large planes and quadrics among noisy points, by region growing (Besl and Jain 1988).

A patch averages thousands of points, and reaches right up to its edges, where local smoothing would round them.
"""

import numpy as np

from shapewave.arrays import Arrays, Bools, Floats, Ints, dots, lengths
from shapewave.reconstruction.smoothing import Smoother
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, dot, minus, normalised, solve, tangents, vector

TOLERANCE, ALIGNED = 0.6, 0.9  # to join: a smoothed point's height in deviations, and its normal's cosine
REACH, RINGS = 1.6, 4  # the same height at a patch's edge, and how many neighbours deep that is
CURVED = 8.0  # variances that curvature must explain, where chance gives 3
OVERFIT = 0.2  # share of the variance that smoothing takes for detail
NONE = -1
# A patch's columns: origin, normal, and the height's coefficients of x, 1, x², y, y², xy.
AXIS, HEIGHT, COLUMNS = 3, 6, 12


def on_patches(
    smoother: Smoother, points: Floats, smooth: Floats, noise: Floats, masses: Floats, least: int
) -> tuple[Bools, Floats]:
    """Which noisy `points` lie on a patch of at `least` so many, and the normals of the patches or of `smooth`."""
    cloud, normals = smoother.cloud, smoother.normals_of(smooth)
    bends = 1 - lengths(cloud.mean_vectors(normals))
    seeds = np.flatnonzero(noise > 0)
    seeds = seeds[np.argsort(cloud.mean_around(bends)[seeds])]
    labels, patches = np.full(len(cloud), NONE), np.zeros((len(cloud) // least + 1, COLUMNS))
    data = points, smooth, normals, noise, masses, cloud.neighbours
    if not _grow(data, seeds, cloud.dim, least, labels, patches):
        return labels != NONE, normals
    cores = labels
    for _ in range(RINGS):
        labels, before = labels.copy(), labels
        cloud.run(_join_nearest, data, patches, before, labels, label="fitting patches")
    heights, fitted = np.zeros(len(cloud)), normals.copy()
    cloud.run(_project, points, patches, labels, (heights, fitted), label="fitting patches")
    # A patch that ends at a crease fits the points on its rim better than smoothing does. One that fades does not.
    rim = np.flatnonzero((cores == NONE) & (labels != NONE))
    excess = (heights[rim] ** 2 - dots(points[rim] - smooth[rim], normals[rim]) ** 2) / noise[rim] ** 2
    fading = rim[(np.bincount(labels[rim], excess - OVERFIT) > 0)[labels[rim]]]
    labels[fading], fitted[fading] = NONE, normals[fading]
    return labels != NONE, fitted


@inline
def _height(patch: Floats, point: Point) -> tuple[float, Point]:
    """A point's signed distance from a patch, to first order, and the normal there."""
    axis = patch[AXIS], patch[AXIS + 1], patch[AXIS + 2]
    a, b, c = patch[HEIGHT], patch[HEIGHT + 1], patch[HEIGHT + 2]
    d, e, f = patch[HEIGHT + 3], patch[HEIGHT + 4], patch[HEIGHT + 5]
    (u, v), offset = tangents(axis), minus(point, (patch[0], patch[1], patch[2]))
    x, y = dot(offset, u), dot(offset, v)
    normal = normalised(along(along(axis, -a - 2 * c * x - f * y, u), -d - 2 * e * y - f * x, v))
    return (dot(offset, axis) - b - x * (a + c * x + f * y) - y * (d + e * y)) * dot(normal, axis), normal


@inline
def _fit(points: Floats, data: Arrays, rows: Ints, dim: int, systems: Floats, patch: Floats) -> None:
    """By least squares over the mean normal's plane. Curvature is shrunk as by James and Stein."""
    _, _, normals, noise, masses, _ = data
    origin = axis = (0.0, 0.0, 0.0)
    for i in rows:
        origin, axis = along(origin, 1 / len(rows), vector(points, i)), along(axis, 1.0, vector(normals, i))
    axis = normalised(axis)
    (u, v), variance, (curved, flat) = tangents(axis), 0.0, (systems[0], systems[1])
    curved[:] = 0.0
    for i in rows:
        offset = minus(vector(points, i), origin)
        x, y = dot(offset, u), dot(offset, v)
        basis = x, 1.0, x * x, y, y * y, x * y, dot(offset, axis)
        variance += masses[i] * noise[i] ** 2 / len(rows)
        for a in range(6):
            for b in range(7):
                curved[a, b] += masses[i] * basis[a] * basis[b]
    for a in range(6):
        curved[a, a] = curved[a, a] * (1 + 1e-9) + 1e-300
        for b in range(7):
            flat[a, b] = curved[a, b]
        flat[a, a] *= 1e12 if a == 2 or a > 3 else 1.0
        patch[HEIGHT + a] = curved[a, 6]
    size, explained = 3 * (dim - 1), 1e-300
    solve(curved, size)
    solve(flat, size)
    for a in range(size):
        explained += patch[HEIGHT + a] * (curved[a, 6] - flat[a, 6])
    share = max(0.0, 1 - CURVED * variance / abs(explained))
    for a in range(6):
        patch[HEIGHT + a] = (share * curved[a, 6] + (1 - share) * flat[a, 6]) * (a < size)
    patch[0], patch[1], patch[2] = origin
    patch[AXIS], patch[AXIS + 1], patch[AXIS + 2] = axis


@kernel
def _grow(data: Arrays, seeds: Ints, dim: int, least: int, labels: Ints, patches: Floats) -> int:
    """Label the members of each patch, and return the count of patches."""
    points, smooth, normals, noise, _, neighbours = data
    members, tried = np.empty(len(labels), np.int64), np.zeros(len(labels), np.bool_)
    systems, count = np.empty((2, 6, 7)), 0
    for seed in seeds:
        if tried[seed]:
            continue
        patch, size, fitted = patches[count], 1, 0
        members[0], labels[seed], patch[:] = seed, count, 0.0
        patch[0], patch[1], patch[2] = vector(smooth, seed)
        patch[AXIS], patch[AXIS + 1], patch[AXIS + 2] = vector(normals, seed)
        head = 0
        while head < size:
            for j in neighbours[members[head], 1 : 4 * dim - 2]:
                if labels[j] == NONE:
                    height, normal = _height(patch, vector(smooth, j))
                    if abs(height) < TOLERANCE * noise[j] and dot(normal, vector(normals, j)) > ALIGNED:
                        members[size], labels[j], size = j, count, size + 1
            head += 1
            if size >= max(least // 16, 6, 1.15 * fitted if head == size else 2 * fitted):
                _fit(smooth, data, members[:size], dim, systems, patch)
                head, fitted = 0, size
        kept = size >= least
        if kept:
            _fit(points, data, members[:size], dim, systems, patch)
        for i in members[:size]:
            tried[i], labels[i] = True, count if kept else NONE
        count += kept
    return count


@kernel
def _join_nearest(data: Arrays, patches: Floats, before: Ints, labels: Ints, start: int, stop: int) -> None:
    """Give each point the nearest of its neighbours' patches."""
    points, smooth, normals, noise, _, neighbours = data
    for i in range(start, stop):
        point = along(vector(smooth, i), 0.35, minus(vector(points, i), vector(smooth, i)))
        least, last = REACH * noise[i], NONE
        for j in neighbours[i]:
            if before[j] != NONE and before[j] != last:
                last = before[j]
                height, normal = _height(patches[last], point)
                if abs(height) < least and dot(normal, vector(normals, i)) > 0.2:
                    least, labels[i] = abs(height), last


@kernel
def _project(points: Floats, patches: Floats, labels: Ints, out: Arrays, start: int, stop: int) -> None:
    heights, normals = out
    for i in range(start, stop):
        if labels[i] != NONE:
            heights[i], normal = _height(patches[labels[i]], vector(points, i))
            normals[i, 0], normals[i, 1], normals[i, 2] = normal
