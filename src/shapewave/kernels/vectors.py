"""Arithmetic on three numbers held in a tuple."""

import numpy as np

from shapewave.kernels.compiling import inline
from shapewave.kernels.tree import Point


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
def normalised(a: Point) -> Point:
    """Of length 1, or zero."""
    scale = 1 / np.sqrt(dot(a, a) + 1e-300)
    return scale * a[0], scale * a[1], scale * a[2]
