"""A bounding volume hierarchy of oriented boxes, WIDTH to a node, over segments or triangles in k-d order.

Seen from afar a smooth patch fills an oriented box far better than an upright one, so a search opens few nodes.
Node j of the lowest level holds a box for each of the simplices j·WIDTH to (j + 1)·WIDTH, and so on upward.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats, Ints
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.lanes import WIDTH, Lanes, larger, load, smaller
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, tangents, vector
from shapewave.spatial.tree import build_tree

SLAB = 5  # rows for each axis of a node's boxes: its direction, and the lowest and highest height along it
NODE = 3 * SLAB
ROUNDING = 1e-6  # bounds what 32-bit floats lose of a height, for each unit of the coordinates


class Hierarchy(NamedTuple):
    corners: Floats  # (3m, 3), within ±1; a segment's third corner repeats its second
    boxes: Array  # (nodes · NODE, WIDTH), float32
    firsts: Ints  # the first node of each level, from the lowest, and then the number of nodes
    dim: int


def build_hierarchy(vertices: Floats, simplices: Ints) -> tuple[Hierarchy, Ints]:
    """For vertices (n, 3) within ±1. Also the caller's row of each simplex."""
    order = build_tree(reduce(np.add, (vertices.take(corner, axis=0) for corner in simplices.T))).order
    dim, counts = simplices.shape[1], [-(-len(order) // WIDTH)]
    while counts[-1] > 1:
        counts.append(-(-counts[-1] // WIDTH))
    corners = vertices.take(simplices.take(order, axis=0)[:, [0, 1, dim - 1]].ravel(), axis=0)
    boxes, firsts = np.zeros((sum(counts) * NODE, WIDTH), np.float32), np.cumsum([0, *counts])
    for level, count in enumerate(counts):
        fit = partial(_fit_boxes, corners, dim, WIDTH**level, boxes[firsts[level] * NODE :])
        in_chunks(fit, count * WIDTH, label="bounding", first=1 + 4096 // WIDTH**level)
    return Hierarchy(corners, boxes, firsts, dim), order


@inline
def corners_of(corners: Floats, row: int) -> tuple[Point, Point, Point]:
    return vector(corners, 3 * row), vector(corners, 3 * row + 1), vector(corners, 3 * row + 2)


@inline
def scaled_normal(a: Point, b: Point, c: Point, dim: int) -> Point:
    return cross(minus(b, a), minus(c, a) if dim == 3 else (0.0, 0.0, 1.0))


@inline
def _heights(boxes: Array, slab: int, x: Point) -> Lanes:
    return load(boxes, slab) * x[0] + load(boxes, slab + 1) * x[1] + load(boxes, slab + 2) * x[2]


@inline
def _slab_gaps(boxes: Array, slab: int, point: Point) -> Lanes:
    heights = _heights(boxes, slab, point)
    gaps = larger(larger(load(boxes, slab + 3) - heights, heights - load(boxes, slab + 4)), 0.0)
    return gaps * gaps


@inline
def squared_gaps(boxes: Array, node: int, point: Point) -> Lanes:
    """From a point to each box of a node."""
    row = node * NODE
    return (
        _slab_gaps(boxes, row, point)
        + _slab_gaps(boxes, row + SLAB, point)
        + _slab_gaps(boxes, row + 2 * SLAB, point)
    )


@inline
def _slab_times(boxes: Array, slab: int, origin: Point, direction: Point) -> tuple[Lanes, Lanes]:
    heights, rates = _heights(boxes, slab, origin), 1.0 / _heights(boxes, slab, direction)
    low = (load(boxes, slab + 3) - heights - 8 * ROUNDING) * rates
    high = (load(boxes, slab + 4) - heights + 8 * ROUNDING) * rates
    return smaller(low, high), larger(low, high)


@inline
def ray_misses(boxes: Array, node: int, origin: Point, direction: Point) -> Lanes:
    """Zero for each box of a node that a ray from within ±1 meets, and positive for the others."""
    enter_u, leave_u = _slab_times(boxes, node * NODE, origin, direction)
    enter_v, leave_v = _slab_times(boxes, node * NODE + SLAB, origin, direction)
    enter_w, leave_w = _slab_times(boxes, node * NODE + 2 * SLAB, origin, direction)
    enter = larger(larger(enter_u, enter_v), larger(enter_w, 0.0))
    return larger(enter - smaller(smaller(leave_u, leave_v), leave_w), 0.0)


@inline
def _axes(corners: Floats, dim: int, first: int, end: int) -> tuple[Point, Point, Point]:
    """The mean normal, and the longest edge if that spans the patch. Any orthonormal axes give a true bound."""
    normal = longest = (0.0, 0.0, 0.0)
    for row in range(first, end, max(1, (end - first) // 64)):
        a, b, c = corners_of(corners, row)
        normal = along(normal, 1.0, scaled_normal(a, b, c, dim))
        for edge in (minus(b, a), minus(c, b), minus(a, c)):
            longest = edge if dot(edge, edge) > dot(longest, longest) else longest
    area = np.sqrt(dot(normal, normal))
    normal = normalised(normal) if area > 1e-100 else (0.0, 0.0, 1.0)
    u, across = tangents(normal)[0], cross(normal, longest)
    if dim == 3 and dot(across, across) > max(area, 0.1 * dot(longest, longest), 1e-100):
        u = normalised(across)
    return u, cross(normal, u), normal


@kernel
def _fit_boxes(corners: Floats, dim: int, span: int, boxes: Array, start: int, stop: int) -> None:
    """The boxes of one level, each around `span` simplices. Those past the last simplex lie far away."""
    for box in range(start, stop):
        first, end = box * span, min((box + 1) * span, len(corners) // 3)
        slab, lane = box // WIDTH * NODE, box % WIDTH
        for axis in _axes(corners, dim, first, end):
            low, high = 1e18, -1e18 if first < end else 1e18
            for corner in range(3 * first, 3 * end):
                height = dot(vector(corners, corner), axis)
                low, high = min(low, height), max(high, height)
            boxes[slab, lane], boxes[slab + 1, lane], boxes[slab + 2, lane] = axis
            boxes[slab + 3, lane], boxes[slab + 4, lane] = low, high
            slab += SLAB
