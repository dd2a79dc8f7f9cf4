"""What oriented points say about their neighbours.

Two atoms' overlap has the phase m·(μⱼ − μᵢ)/λ, with m their mean normal. That offset is zero for any two
points of one sphere or plane, so it measures noise, and averaging it smooths without shrinking.
"""

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.exponential import exponential
from shapewave.kernels.tree import vector

# Columns of a survey.
AREA, SCATTER, AGREEMENT, BEND, OPPOSED = range(5)


@inline
def pair(points: Floats, normals: Floats, i: int, j: int) -> tuple[float, float, float]:
    """The squared distance, the cosine between the normals, and the offset along the mean normal."""
    p, q, n, m = vector(points, i), vector(points, j), vector(normals, i), vector(normals, j)
    x, y, z = q[0] - p[0], q[1] - p[1], q[2] - p[2]
    offset = (x * (n[0] + m[0]) + y * (n[1] + m[1]) + z * (n[2] + m[2])) / 2
    return x * x + y * y + z * z, n[0] * m[0] + n[1] * m[1] + n[2] * m[2], offset


@inline
def reach(points: Floats, normals: Floats, neighbours: Array, i: int) -> float:
    """The squared distance to the last neighbour. Weights vanish there, so ties in distance do not matter."""
    return pair(points, normals, i, neighbours[i, -1])[0] * (1 + 1e-6) + 1e-300


@kernel
def survey(
    points: Floats, normals: Floats, neighbours: Array, dim: int, out: Floats, start: int, stop: int
) -> None:
    """Write five numbers a point.

    AREA is its share of its own sheet, SCATTER the mean squared offset of neighbours that face its way,
    AGREEMENT the share of neighbours that lie on one smooth surface with it, BEND the mean of 1 − cosine,
    and OPPOSED the share of neighbours beside it on its sheet whose normals point the other way.
    """
    for i in range(start, stop):
        limit = reach(points, normals, neighbours, i)
        total = sheet = alike = scatter = agreeing = bend = opposed = 1e-300
        for j in neighbours[i, 1:]:
            square, cosine, offset = pair(points, normals, i, j)
            weight = 1 - square / limit
            total += weight
            sheet += weight * min(1.0, max(0.0, 1.5 + 2 * cosine))
            close = weight * weight * max(0.0, cosine) ** 8
            alike, scatter = alike + close, scatter + close * offset * offset
            agreeing += weight * (cosine > 0.3 and offset * offset < 0.09 * square + 0.01 * limit)
            bend += weight * (1 - cosine)
            opposed += weight * (cosine < -0.5)
        # The weights integrate to πr²/2 over a disc, and 4r/3 along a line.
        extent = np.pi * limit / 2 if dim == 3 else 4 * np.sqrt(limit) / 3
        out[i, AREA], out[i, SCATTER] = extent / (sheet + 1), scatter / alike
        out[i, AGREEMENT], out[i, BEND], out[i, OPPOSED] = agreeing / total, bend / total, opposed / total


@kernel
def weigh_neighbours(
    placed: Floats,
    points: Floats,
    normals: Floats,
    neighbours: Array,
    sharpness: float,
    weights: Array,
    lifts: Floats,
    start: int,
    stop: int,
) -> None:
    """Write weights that add up to 1, and each point's weighted mean step along its normal to its neighbours.

    Weights fall with the distance between the `placed` points, and with the turn of the normal.
    """
    for i in range(start, stop):
        limit = reach(placed, normals, neighbours, i)
        total = lift = 0.0
        for k in range(neighbours.shape[1]):
            square, cosine, _ = pair(placed, normals, i, neighbours[i, k])
            weight = (1 - square / limit) * exponential(sharpness * (cosine - 1)) * (cosine > 0)
            offset = pair(points, normals, i, neighbours[i, k])[2]
            weights[i, k], total = weight, total + weight
            lift += weight * offset * 2 / (1 + abs(cosine))
        for k in range(neighbours.shape[1]):
            weights[i, k] /= total
        lifts[i] = lift / total


@kernel
def diffuse(
    neighbours: Array, weights: Array, lifts: Floats, values: Floats, out: Floats, start: int, stop: int
) -> None:
    """out = lifts + the weighted mean of the neighbours' values."""
    for i in range(start, stop):
        total = lifts[i]
        for k in range(neighbours.shape[1]):
            total += weights[i, k] * values[np.uint32(neighbours[i, k])]
        out[i] = total


@kernel
def mean_of_others(neighbours: Array, values: Floats, out: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        total = 0.0
        for j in neighbours[i, 1:]:
            total += values[j]
        out[i] = total / (neighbours.shape[1] - 1)
