"""Closest points on segments or triangles."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints, bounds, in_3d
from shapewave.kernels.closest import NORMAL, bound_ranges, find_closest
from shapewave.kernels.locality import Nearby
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import build_tree


class Closest(NamedTuple):
    distances: Floats  # (m,), negative inside
    points: Floats  # (m, d)
    simplices: Ints  # (m,)
    normals: Floats  # (m, d), of those simplices


class Proximity:
    """A search structure over vertices (n, d) joined by outward simplices (m, d)."""

    def __init__(self, vertices: Floats, simplices: Ints, *, workers: int | None) -> None:
        low, high = bounds(vertices)
        self._origin, self._tie = (low + high) / 2, 1e-14 * float((high - low).max())
        self._vertices = in_3d(vertices - self._origin)
        centres = reduce(np.add, (self._vertices.take(corner, axis=0) for corner in simplices.T))
        tree = build_tree(centres, workers=workers)
        self._order, self._simplices = tree.order, simplices.take(tree.order, axis=0)
        self._nodes = len(tree.boxes)
        self._discs = np.empty((self._nodes + len(simplices), 8))
        bound = partial(bound_ranges, self._vertices, self._simplices, self._nodes // 2, self._discs)
        in_chunks(bound, len(self._discs), workers=workers, label="bounding", first=2)

    def __call__(self, points: Floats, *, workers: int | None) -> Closest:
        count, dim = points.shape
        nearby = Nearby(points, len(self._simplices))
        queries = in_3d(nearby.points - self._origin)
        distances, feet, rows = np.empty(count), np.empty((count, 3)), np.empty(count, np.int64)
        arguments = self._vertices, self._simplices, self._discs, self._tie, queries, distances, feet, rows
        in_chunks(partial(find_closest, *arguments), count, workers=workers, label="measuring")
        distances, feet, rows = map(nearby.restore, (distances, feet, rows))
        normals = self._discs.take(self._nodes + rows, axis=0)[:, NORMAL : NORMAL + dim]
        return Closest(distances, feet[:, :dim] + self._origin, self._order[rows], normals)
