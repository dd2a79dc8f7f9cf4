"""Planes and quadrics (lines and parabolas in 2D) fitted to each point's neighbours.

Planes are by weighted PCA (Hoppe et al. 1992), and quadrics are osculating jets (Cazals and Pouget 2003).
"""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.elementary import exponential
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, solve, tangents, vector

CANDIDATES = 6  # nearest neighbours that may span a point's plane
CONE = 0.15  # sine of the angle within which a neighbour counts as on a plane
NEAR = 0.02  # squared radii within which clean neighbours weigh alike; further out the quadric fits less well
FLAT = 0.1  # thickness under which a neighbourhood is plainly one sheet


@inline
def _offsets(points: Floats, neighbours: Array, i: int, out: Floats) -> float:
    """Write each neighbour's offset, in units of the neighbourhood's radius, and its weight. Returns that radius."""
    centre = vector(points, neighbours[i, 0])
    edge = minus(vector(points, neighbours[i, -1]), centre)
    radius = np.sqrt(dot(edge, edge)) * (1 + 1e-6) + 1e-300
    for k in range(neighbours.shape[1]):
        offset = along((0.0, 0.0, 0.0), 1 / radius, minus(vector(points, neighbours[i, k]), centre))
        out[k, 0], out[k, 1], out[k, 2] = offset
        out[k, 3] = 1 - dot(offset, offset)
    return float(radius)


@inline
def _flattest(offsets: Floats, dim: int) -> tuple[Point, float]:
    """The direction of least weighted spread, and that spread over the mean of the others."""
    total, mean = 1e-300, (0.0, 0.0, 0.0)
    for k in range(len(offsets)):
        total, mean = total + offsets[k, 3], along(mean, offsets[k, 3], vector(offsets, k))
    a = b = c = (0.0, 0.0, 0.0)
    for k in range(len(offsets)):
        d, weight = along(vector(offsets, k), -1 / total, mean), offsets[k, 3] / total
        a, b, c = along(a, weight * d[0], d), along(b, weight * d[1], d), along(c, weight * d[2], d)
    trace = a[0] + b[1] + c[2] + 1e-300
    if dim == 2:
        c = (0.0, 0.0, 2 * trace)
    # The smallest root of the characteristic cubic, by Newton's method from below.
    first, second = a[0] + b[1] + c[2], cross(b, c)[0] + cross(c, a)[1] + cross(a, b)[2]
    determinant, least = dot(a, cross(b, c)), 0.0
    for _ in range(8):
        slope = second - least * (2 * first - 3 * least)
        least += (determinant - least * (second - least * (first - least))) / max(
            slope, 1e-9 * trace**2 + 1e-300
        )
    a, b, c = (a[0] - least, a[1], a[2]), (b[0], b[1] - least, b[2]), (c[0], c[1], c[2] - least)
    best = (1e-100, 0.0, 0.0)
    for normal in (cross(a, b), cross(b, c), cross(c, a)):
        if dot(normal, normal) > dot(best, best):
            best = normal
    return normalised(best), np.sqrt(max(least, 0.0) * (dim - 1) / max(trace - least, 1e-300))


@inline
def _on_plane(offsets: Floats, k: int, normal: Point, slack: float) -> float:
    offset = vector(offsets, k)
    return exponential(-(dot(offset, normal) ** 2) / (CONE**2 * dot(offset, offset) + slack))


@kernel
def fit_planes(graph: Arrays, dim: int, robust: bool, out: Arrays, start: int, stop: int) -> None:
    """Write a normal of either sign, and the thickness of the neighbourhood and of the sheet in it.

    With `robust`, a point beside an edge or another sheet takes the plane through it that most neighbours lie on.
    """
    (points, neighbours), (normals, thickness) = graph, out
    offsets = np.empty((neighbours.shape[1], 4))
    for i in range(start, stop):
        _offsets(points, neighbours, i, offsets)
        normal, thickness[i, 0] = _flattest(offsets, dim)
        thickness[i, 1] = thickness[i, 0]
        if robust and thickness[i, 0] > FLAT:
            best = -1.0
            for j in range(1, min(len(offsets), CANDIDATES + 1 if dim == 3 else 4)):
                for other in range(j - 1 if dim == 3 else 1):
                    spanned = cross(
                        vector(offsets, j), vector(offsets, other + 1) if dim == 3 else (0.0, 0.0, 1.0)
                    )
                    candidate, score = normalised(spanned), 0.0
                    for k in range(1, len(offsets)):
                        score += offsets[k, 3] ** 2 * _on_plane(offsets, k, candidate, 1e-4)
                    if score > best and dot(spanned, spanned) > 1e-12:
                        normal, best = candidate, score
            for k in range(len(offsets)):
                offsets[k, 3] *= offsets[k, 3] * _on_plane(offsets, k, normal, 1e-4)
            normal, thickness[i, 1] = _flattest(offsets, dim)
        normals[i, 0], normals[i, 1], normals[i, 2] = normal


@kernel
def fit_quadrics(
    graph: Arrays, dim: int, noise: float, sharpness: float, out: Floats, start: int, stop: int
) -> None:
    """Write better normals, from a quadric through the neighbours whose oriented `normals` are like the point's.

    Weights and the freedom to curve follow the `noise`, a share of the neighbourhood's radius.
    """
    points, neighbours, normals = graph
    size = 3 * (dim - 1)
    offsets, system, basis = np.empty((neighbours.shape[1], 4)), np.empty((6, 7)), np.empty(7)
    for i in range(start, stop):
        _offsets(points, neighbours, i, offsets)
        normal = vector(normals, i)
        u, v = tangents(normal)
        system[:] = 0.0
        for k in range(len(offsets)):
            offset, cosine = vector(offsets, k), dot(normal, vector(normals, neighbours[i, k]))
            weight = offsets[k, 3] * exponential(sharpness * (cosine - 1))
            weight /= (NEAR + 30 * noise**2 + dot(offset, offset)) ** 2 / (NEAR + 30 * noise**2 + 0.25) ** 2
            x, y = dot(offset, u), dot(offset, v)
            basis[0], basis[1], basis[2] = x, 1.0, x * x  # all that 2D needs
            basis[3], basis[4], basis[5] = y, y * y, 2**0.5 * x * y
            basis[6] = dot(offset, normal)
            for a in range(6):
                for b in range(7):
                    system[a, b] += weight * basis[a] * basis[b]
        for a in range(size):  # priors: the old normal, and little curvature
            system[a, a] += 1e-3 if a == 0 or a == 3 else 1e-9 if a == 1 else 1e-3 + 10 * noise**2
        solve(system, size)
        normal = along(along(normal, -system[0, 6], u), -system[3, 6] * (dim == 3), v)
        out[i, 0], out[i, 1], out[i, 2] = normalised(normal)
