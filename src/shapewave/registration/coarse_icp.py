"""Refine and score hundreds of poses at once: a few steps of point-to-plane ICP each, on a spatial hash."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, solve, times, vector

REACH = 3  # cells
RIGID, SIMILARITY, AFFINE = 6, 7, 12  # degrees of freedom in 3D


@inline
def _slot(x: int, y: int, z: int, size: int) -> int:
    return (x * 73856093 + y * 19349663 + z) & (size - 1)


@kernel
def tabulate_nearest(points: Floats, cell: float, dim: int, table: Array) -> None:
    """Fill a hash table of zeros with the point nearest to each cell in reach. Where cells collide, one loses."""
    gaps, deep = np.full(len(table), np.float32(REACH**2)), REACH if dim == 3 else 0
    for row in range(len(points)):
        x, y, z = points[row, 0] / cell, points[row, 1] / cell, points[row, 2] / cell
        for i in range(round(x) - REACH, round(x) + REACH + 1):
            for j in range(round(y) - REACH, round(y) + REACH + 1):
                for k in range(round(z) - deep, round(z) + deep + 1):
                    gap, slot = (i - x) ** 2 + (j - y) ** 2 + (k - z) ** 2, _slot(i, j, k, len(table))
                    if gap < gaps[slot]:
                        gaps[slot], table[slot] = gap, row


@kernel
def icp_on_poses(
    sides: Arrays, cell: float, tolerance: float, freedom: int, steps: int, out: Arrays, start: int, stop: int
) -> None:
    """Move each pose (3, 4), then write two areas, in source points.

    The first lies on the target to within `tolerance`. The second passes near it without lying on it, which
    two views of one surface do not.
    """
    (source, source_normals, target, target_normals, table), (poses, scores) = sides, out
    system, row, change = np.empty((AFFINE, AFFINE + 1)), np.empty(AFFINE), np.empty((3, 3))
    size = 1e-300
    for i in range(len(source)):
        size += np.sqrt(dot(vector(source, i), vector(source, i))) / len(source)
    for index in range(start, stop):
        pose = poses[index]
        for step in range(steps + 1):
            linear = (vector(pose, 0), vector(pose, 1), vector(pose, 2))
            shift = (pose[0, 3], pose[1, 3], pose[2, 3])
            cofactors = cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])
            orientation = np.sign(dot(linear[0], cofactors[0]))
            lever = 1 / (size * np.sqrt(dot(linear[0], linear[0])))
            width = tolerance + cell * (1 - (step + 1) / (steps + 1))
            system[:] = 0.0
            on = beside = total = 0.0
            for i in range(len(source)):
                arm = times(linear, vector(source, i))
                y = along(arm, 1.0, shift)
                j = table[_slot(round(y[0] / cell), round(y[1] / cell), round(y[2] / cell), len(table))]
                offset, n = minus(y, vector(target, j)), vector(target_normals, j)
                if dot(offset, offset) > (REACH * cell) ** 2:
                    continue
                m, height = times(cofactors, vector(source_normals, i)), dot(offset, n)
                area = np.sqrt(dot(m, m))
                cosine, aside = orientation * dot(m, n) / area, dot(offset, offset) - height**2
                weight = 1 / (1 + (height / width) ** 2) ** 2
                if step == steps:
                    if aside < 1.5 * cell**2 and cosine > -0.5:
                        share = weight * (cosine > 0.6)
                        on, beside = on + area * share, beside + area * (1 - share)
                elif cosine > 0:
                    # Past the target's edge, lean the plane a little towards the point that it came from.
                    n = normalised(along(n, 0.1 * (aside > 2 * cell**2) * np.sign(height) / cell, offset))
                    weight *= cosine**2 / (1 + aside / (2 * cell**2))
                    _derivatives(along((0.0, 0.0, 0.0), lever, arm), n, freedom, row)
                    total += weight
                    for a in range(freedom):
                        system[a, AFFINE] -= weight * row[a] * dot(offset, n)
                        for b in range(freedom):
                            system[a, b] += weight * row[a] * row[b]
            if step < steps:
                for a in range(freedom):
                    system[a, a] += 0.002 * total + 0.05
                solve(system, freedom)
                _move(pose, system, freedom, lever, change)
            scores[index, 0], scores[index, 1] = on, beside


@inline
def _derivatives(arm: Point, n: Point, freedom: int, row: Floats) -> None:
    """Of a point's height, by the shift and then by the rotation and scale or by each entry of the matrix."""
    row[0], row[1], row[2] = n
    if freedom == AFFINE:
        for a in range(3):
            row[3 + 3 * a], row[4 + 3 * a], row[5 + 3 * a] = n[a] * arm[0], n[a] * arm[1], n[a] * arm[2]
    else:
        row[3], row[4], row[5] = cross(arm, n)
        row[6] = dot(arm, n)


@inline
def _move(pose: Floats, system: Floats, freedom: int, lever: float, change: Floats) -> None:
    rotation = lever * system[3, AFFINE] / 2, lever * system[4, AFFINE] / 2, lever * system[5, AFFINE] / 2
    scale = np.exp(lever * system[6, AFFINE]) if freedom == SIMILARITY else 1.0
    for b in range(3):
        column = pose[0, b], pose[1, b], pose[2, b]
        # Cayley's formula gives an exact rotation with no trigonometry.
        halfway = along(column, 1.0, cross(rotation, column))
        rotated = along(column, 2 / (1 + dot(rotation, rotation)), cross(rotation, halfway))
        for a in range(3):
            change[a, b] = scale * rotated[a]
            if freedom == AFFINE:
                entries = system[3 + 3 * a, AFFINE], system[4 + 3 * a, AFFINE], system[5 + 3 * a, AFFINE]
                change[a, b] = column[a] + lever * dot(entries, column)
    for a in range(3):
        pose[a, 0], pose[a, 1], pose[a, 2] = change[a, 0], change[a, 1], change[a, 2]
        pose[a, 3] += system[a, AFFINE]
