"""Quadric error metrics (Garland and Heckbert 1997), with Hoppe's (1999) terms for colour.

A vertex's row holds the ten sums of a symmetric 4 × 4 form, its area, five sums that give the anchor's part of
that form, and four for each colour channel.
"""

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, vector

AREA, PULL, CHANNELS = 10, 11, 16
ANCHOR = 1e-8  # a pull toward the old vertices, which settles what flat and straight parts leave free
BORDER = 100.0  # the weight of the planes that hold an open edge in place


@inline
def _add_plane(quadrics: Floats, vertex: int, normal: Point, offset: float, weight: float) -> None:
    x, y, z = normal
    terms = x * x, y * y, z * z, x * y, x * z, y * z, x * offset, y * offset, z * offset, offset * offset
    for column in range(10):
        quadrics[vertex, column] += weight * terms[column]


@kernel
def vertex_quadrics(vertices: Floats, faces: Ints, border: Ints, colors: Floats) -> Floats:
    """`border` lists open half-edges, and `colors` (n, k) count as further coordinates."""
    quadrics = np.zeros((len(vertices), CHANNELS + 4 * colors.shape[1]))
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a = vector(vertices, i)
        u, v = minus(vector(vertices, j), a), minus(vector(vertices, k), a)
        normal, area = normalised(cross(u, v)), np.sqrt(dot(cross(u, v), cross(u, v))) + 1e-30
        for vertex in (i, j, k):
            _add_plane(quadrics, vertex, normal, -dot(normal, a), area)
            quadrics[vertex, AREA] += area
            for channel in range(colors.shape[1]):
                rise_u, rise_v = (
                    colors[j, channel] - colors[i, channel],
                    colors[k, channel] - colors[i, channel],
                )
                slope = cross(normal, along(along((0.0, 0.0, 0.0), rise_v / area, u), -rise_u / area, v))
                offset = colors[i, channel] - dot(slope, a)
                _add_plane(quadrics, vertex, slope, offset, area)
                for column, term in enumerate((slope[0], slope[1], slope[2], offset)):
                    quadrics[vertex, CHANNELS + 4 * channel + column] += area * term
    for edge in border:
        i, j, k = (
            faces[edge // 3, edge % 3],
            faces[edge // 3, (edge + 1) % 3],
            faces[edge // 3, (edge + 2) % 3],
        )
        a = vector(vertices, i)
        u = minus(vector(vertices, j), a)
        normal = normalised(cross(u, cross(u, minus(vector(vertices, k), a))))
        for vertex in (i, j):
            _add_plane(quadrics, vertex, normal, -dot(normal, a), BORDER * dot(u, u))
    for vertex in range(len(vertices)):
        weight = ANCHOR * (quadrics[vertex, 0] + quadrics[vertex, 1] + quadrics[vertex, 2])
        for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
            _add_plane(quadrics, vertex, axis, -dot(axis, vector(vertices, vertex)), weight)
        x, y, z = vector(vertices, vertex)
        for column, term in enumerate((x, y, z, 1.0, x * x + y * y + z * z)):
            quadrics[vertex, PULL + column] = weight * term
    return quadrics


@inline
def _sums(quadrics: Floats, a: int, b: int, column: int) -> Point:
    return (
        quadrics[a, column] + quadrics[b, column],
        quadrics[a, column + 1] + quadrics[b, column + 1],
        quadrics[a, column + 2] + quadrics[b, column + 2],
    )


@inline
def best_place(quadrics: Floats, a: int, b: int) -> tuple[Point, float]:
    """Where two vertices best merge, and the error there."""
    squares, mixed, linear = _sums(quadrics, a, b, 0), _sums(quadrics, a, b, 3), _sums(quadrics, a, b, 6)
    constant, share = quadrics[a, 9] + quadrics[b, 9], -1 / (quadrics[a, AREA] + quadrics[b, AREA])
    for column in range(CHANNELS, quadrics.shape[1], 4):  # each channel takes its best value
        x, y, z = _sums(quadrics, a, b, column)
        w = quadrics[a, column + 3] + quadrics[b, column + 3]
        squares, mixed = (
            along(squares, share, (x * x, y * y, z * z)),
            along(mixed, share, (x * y, x * z, y * z)),
        )
        linear, constant = along(linear, share * w, (x, y, z)), constant + share * w * w
    # LDLᵀ, which stays accurate where only the anchor holds a direction.
    yx, zx = mixed[0] / squares[0], mixed[1] / squares[0]
    yy = squares[1] - yx * mixed[0]
    zy = (mixed[2] - zx * mixed[0]) / yy
    zz = squares[2] - zx * mixed[1] - zy * zy * yy
    second = linear[1] - yx * linear[0]
    z = -(linear[2] - zx * linear[0] - zy * second) / zz
    y = -second / yy - zy * z
    place = -linear[0] / squares[0] - yx * y - zx * z, y, z
    return place, constant + dot(linear, place)


@inline
def anchor_error(quadrics: Floats, a: int, b: int, place: Point) -> float:
    """The part of the error that is no distance from the surface."""
    weight, constant = (
        quadrics[a, PULL + 3] + quadrics[b, PULL + 3],
        quadrics[a, PULL + 4] + quadrics[b, PULL + 4],
    )
    return float(weight * dot(place, place) - 2 * dot(place, _sums(quadrics, a, b, PULL)) + constant)
