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
# A plane's columns, after its centroid.
SQUARES, PRODUCTS, NORMAL, DEVIATION, THICKNESS, BREADTH, COLUMNS = 3, 6, 9, 12, 13, 14, 15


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
def _flattest(a: Point, b: Point, c: Point, dim: int) -> tuple[Point, float, float, float]:
    """For a covariance's rows: the direction of least variance, that variance, the thickness and the breadth."""
    trace = a[0] + b[1] + c[2] + 1e-300
    scale, zero = 1 / trace, (0.0, 0.0, 0.0)
    a, b, c = along(zero, scale, a), along(zero, scale, b), along(zero, scale, c)
    if dim == 2:
        c = (0.0, 0.0, 2.0)
    # The smallest root of the characteristic cubic, by Newton's method from below.
    first, second = a[0] + b[1] + c[2], cross(b, c)[0] + cross(c, a)[1] + cross(a, b)[2]
    determinant, least = dot(a, cross(b, c)), 0.0
    for _ in range(8):
        slope = second - least * (2 * first - 3 * least)
        least += (determinant - least * (second - least * (first - least))) / max(slope, 1e-9)
    a, b, c = (a[0] - least, a[1], a[2]), (b[0], b[1] - least, b[2]), (c[0], c[1], c[2] - least)
    best = (1e-100, 0.0, 0.0)
    for normal in (cross(a, b), cross(b, c), cross(c, a)):
        if dot(normal, normal) > dot(best, best):
            best = normal
    least, rest = max(least, 0.0), max(1 - least, 1e-300)
    return (
        normalised(best),
        least * trace,
        np.sqrt(least * (dim - 1) / rest),
        4 * (second - least * rest) / rest**2,
    )


@kernel
def fit_planes(graph: Arrays, dim: int, inner: Floats, out: Floats, start: int, stop: int) -> None:
    """Write the plane of the neighbours whose sides do not oppose the point's, in the columns named above.

    Given `inner` planes, each neighbour stands for its whole neighbourhood, which widens the fit.
    """
    points, neighbours, sides = graph
    for i in range(start, stop):
        origin, side = vector(points, neighbours[i, 0]), vector(sides, neighbours[i, 0])
        edge = minus(vector(points, neighbours[i, -1]), origin)
        rate = 1 / (dot(edge, edge) * (1 + 1e-6) + 1e-300)
        total, mean = 0.0, (0.0, 0.0, 0.0)
        squares = products = mean  # (xx, yy, zz) and (xy, yz, zx)
        for j in neighbours[i]:
            d = minus(vector(points, j), origin)
            weight = (1 - rate * dot(d, d)) * (dot(side, vector(sides, j)) >= 0)
            if len(inner):
                d = minus(vector(inner, j), origin)
                squares = along(
                    squares, weight, (inner[j, SQUARES], inner[j, SQUARES + 1], inner[j, SQUARES + 2])
                )
                products = along(
                    products, weight, (inner[j, PRODUCTS], inner[j, PRODUCTS + 1], inner[j, PRODUCTS + 2])
                )
            total, mean = total + weight, along(mean, weight, d)
            squares, products = along(squares, weight, _squares(d)), along(products, weight, _products(d))
        zero = 0.0, 0.0, 0.0
        mean = along(zero, 1 / total, mean)
        xx, yy, zz = minus(along(zero, 1 / total, squares), _squares(mean))
        xy, yz, zx = minus(along(zero, 1 / total, products), _products(mean))
        normal, variance, thickness, breadth = _flattest((xx, xy, zx), (xy, yy, yz), (zx, yz, zz), dim)
        centroid = along(origin, 1.0, mean)
        row = (*centroid, xx, yy, zz, xy, yz, zx, *normal, np.sqrt(variance), thickness, breadth)
        for column in range(COLUMNS):
            out[i, column] = row[column]


@inline
def _squares(d: Point) -> Point:
    return d[0] * d[0], d[1] * d[1], d[2] * d[2]


@inline
def _products(d: Point) -> Point:
    return d[0] * d[1], d[1] * d[2], d[2] * d[0]


@inline
def _on_plane(offsets: Floats, k: int, normal: Point, slack: float) -> float:
    offset = vector(offsets, k)
    return exponential(-(dot(offset, normal) ** 2) / (CONE**2 * dot(offset, offset) + slack))


@kernel
def fit_own_planes(graph: Arrays, dim: int, out: Floats, start: int, stop: int) -> None:
    """Write the normal and thickness of the plane through each point that most of its neighbours lie on."""
    points, neighbours = graph
    offsets = np.empty((neighbours.shape[1], 4))
    for i in range(start, stop):
        _offsets(points, neighbours, i, offsets)
        normal, best = (1.0, 0.0, 0.0), -1.0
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
        total, mean = 1e-300, (0.0, 0.0, 0.0)
        a = b = c = mean
        for k in range(len(offsets)):
            offsets[k, 3] *= offsets[k, 3] * _on_plane(offsets, k, normal, 1e-4)
            total, mean = total + offsets[k, 3], along(mean, offsets[k, 3], vector(offsets, k))
        for k in range(len(offsets)):
            d, weight = along(vector(offsets, k), -1 / total, mean), offsets[k, 3]
            a, b, c = along(a, weight * d[0], d), along(b, weight * d[1], d), along(c, weight * d[2], d)
        normal, _, out[i, 3], _ = _flattest(a, b, c, dim)
        out[i, 0], out[i, 1], out[i, 2] = normal


@kernel
def fit_quadrics(
    graph: Arrays, dim: int, noises: Floats, sharpness: float, out: Floats, start: int, stop: int
) -> None:
    """Write better normals, from a quadric through the neighbours whose oriented `normals` are like the point's.

    Weights and the freedom to curve follow the `noise`, a share of the neighbourhood's radius.
    """
    points, neighbours, normals = graph
    size = 3 * (dim - 1)
    offsets, system, basis = np.empty((neighbours.shape[1], 4)), np.empty((6, 7)), np.empty(7)
    for i in range(start, stop):
        _offsets(points, neighbours, i, offsets)
        normal = vector(normals, neighbours[i, 0])
        (u, v), noise = tangents(normal), noises[i]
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
