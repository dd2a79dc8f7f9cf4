"""What oriented points say about their neighbours.

Two atoms' overlap has the phase m·(μⱼ − μᵢ)/λ, with m their mean normal. That offset is zero for any two
points of one sphere or plane, so it measures noise, and averaging it smooths without shrinking.
"""

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.kernels.compiling import inline, kernel
from shapewave.kernels.exponential import exponential
from shapewave.kernels.tree import vector
from shapewave.kernels.vectors import dot, minus

# Columns of a survey.
AREA, SCATTER, AGREEMENT, BEND, OPPOSED, BEHIND = range(6)


@inline
def pair(points: Floats, normals: Floats, i: int, j: int) -> tuple[float, float, float]:
    """The squared distance, the cosine between the normals, and the offset along the mean normal."""
    offset, n, m = minus(vector(points, j), vector(points, i)), vector(normals, i), vector(normals, j)
    return dot(offset, offset), dot(n, m), (dot(offset, n) + dot(offset, m)) / 2


@inline
def _height(points: Floats, normals: Floats, i: int, j: int) -> float:
    """How far two points stand off each other's planes, at most."""
    offset = minus(vector(points, j), vector(points, i))
    return max(abs(dot(offset, vector(normals, i))), abs(dot(offset, vector(normals, j))))


@inline
def reach(points: Floats, normals: Floats, neighbours: Array, i: int) -> float:
    """The squared distance to the last neighbour. Weights vanish there, so ties in distance do not matter."""
    return pair(points, normals, i, neighbours[i, -1])[0] * (1 + 1e-6) + 1e-300


@kernel
def survey(
    points: Floats, normals: Floats, neighbours: Array, dim: int, out: Floats, start: int, stop: int
) -> None:
    """Write six numbers a point.

    AREA is its share of its own sheet, SCATTER the mean squared offset of neighbours that face its way,
    AGREEMENT the share of neighbours that lie on one smooth surface with it, BEND the mean of 1 − cosine,
    BEHIND the share of neighbours whose normals point the other way, and OPPOSED of those beside it on its sheet.
    """
    for i in range(start, stop):
        limit = reach(points, normals, neighbours, i)
        total = sheet = alike = scatter = agreeing = bend = opposed = behind = 1e-300
        for j in neighbours[i, 1:]:
            square, cosine, offset = pair(points, normals, i, j)
            weight = 1 - square / limit
            total += weight
            sheet += weight * min(1.0, max(0.0, 1.5 + 2 * cosine))
            close = weight * weight * max(0.0, cosine) ** 8
            alike, scatter = alike + close, scatter + close * offset * offset
            agreeing += weight * (cosine > 0.3 and offset * offset < 0.09 * square + 0.01 * limit)
            bend += weight * (1 - cosine)
            opposed += weight * (cosine < -0.8 and _height(points, normals, i, j) ** 2 < 0.02 * square)
            behind += weight * (cosine < -0.5)
        # The weights integrate to πr²/2 over a disc, and 4r/3 along a line.
        extent = np.pi * limit / 2 if dim == 3 else 4 * np.sqrt(limit) / 3
        out[i, AREA], out[i, SCATTER] = extent / (sheet + 1), scatter / alike
        out[i, BEHIND] = behind / total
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
