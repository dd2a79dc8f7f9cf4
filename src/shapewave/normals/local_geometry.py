"""What oriented points say about their neighbours.

Two atoms' overlap has the phase m·(μⱼ − μᵢ)/λ, with m their mean normal. That offset is the symmetric
point-to-plane distance (Rusinkiewicz 2019). It is zero for any two points of one sphere or plane, so it measures
noise, and averaging it smooths without shrinking.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, in_3d
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import dot, minus, vector
from shapewave.spatial.cloud import Cloud

AREA, SCATTER, AGREEMENT, BEND, OPPOSED, BEHIND = range(6)


class LocalGeometry(NamedTuple):
    """Six numbers (n,) for each oriented point."""

    areas: Floats  # its share of its own sheet
    scatter: Floats  # the mean squared offset of the neighbours that face its way
    agreement: Floats  # the share of neighbours that lie on one smooth surface with it
    bend: Floats  # the mean of 1 − cos over the angles to its neighbours' normals
    opposed: Floats  # the share that lie beside it on its sheet, with normals that point the other way
    behind: Floats  # the share whose normals point the other way, wherever they lie

    @classmethod
    def of(cls, cloud: Cloud, normals: Floats) -> LocalGeometry:
        out = np.empty((len(cloud), 6))
        cloud.run(_measure, cloud.xyz, in_3d(normals), cloud.neighbours, cloud.dim, out, label="measuring")
        return cls(*out.T)

    def roughness(self, dim: int) -> float:
        """The noise that neighbours show, in spacings."""
        return float(np.sqrt(np.median(self.scatter / self.areas ** (2 / (dim - 1))) / 2))


def spacing_in_radii(neighbours: int, dim: int) -> float:
    """The spacing of even points, of which so many lie within a unit radius."""
    return float(((2 if dim == 2 else np.pi) / neighbours) ** (1 / (dim - 1)))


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
def _measure(
    points: Floats, normals: Floats, neighbours: Array, dim: int, out: Floats, start: int, stop: int
) -> None:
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
