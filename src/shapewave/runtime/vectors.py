"""Arithmetic on three numbers held in a tuple, and on small systems."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.runtime.compiling import inline

Point = tuple[float, float, float]


@inline
def vector(array: Floats, row: int) -> Point:
    """A row's first three numbers as a tuple, which stays in registers."""
    return array[row, 0], array[row, 1], array[row, 2]


@inline
def minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def along(a: Point, share: float, b: Point) -> Point:
    return a[0] + share * b[0], a[1] + share * b[1], a[2] + share * b[2]


@inline
def dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def times(rows: tuple[Point, Point, Point], x: Point) -> Point:
    return dot(rows[0], x), dot(rows[1], x), dot(rows[2], x)


@inline
def normalised(a: Point) -> Point:
    """Of length 1, or zero."""
    scale = 1 / np.sqrt(dot(a, a) + 1e-300)
    return scale * a[0], scale * a[1], scale * a[2]


@inline
def solve(system: Floats, size: int) -> None:
    """Solve the leading positive definite block against the last column, which takes the answer."""
    for a in range(size):
        for b in range(size):
            if b != a:
                factor = system[b, a] / system[a, a]
                for column in range(system.shape[1]):
                    system[b, column] -= factor * system[a, column]
    for a in range(size):
        system[a, -1] /= system[a, a]


@inline
def tangents(normal: Point) -> tuple[Point, Point]:
    """Two unit vectors across a unit normal. In 2D the first lies in the plane."""
    u = normalised(cross(normal, (0.0, 0.0, 1.0) if abs(normal[2]) < 0.9 else (1.0, 0.0, 0.0)))
    return u, cross(normal, u)
