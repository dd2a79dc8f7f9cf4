"""The closest point on segments or triangles, and the side that a query is on.

Boxes prune in 32-bit floats, with room for their rounding. Every distance is computed in 64.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints, bounds, in_3d
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.lanes import WIDTH, least_key, store_keys
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, vector
from shapewave.spatial.hierarchy import (
    ROUNDING,
    Hierarchy,
    build_hierarchy,
    corners_of,
    ray_misses,
    scaled_normal,
    squared_gaps,
)
from shapewave.spatial.locality import Nearby

TIE = 2e-14  # distances that differ by less are equal, for a shape within ±1
RAY = (0.5477225575051661, 0.6180339887498949, 0.5639450050833428)  # along no edge that anyone would draw


class Closest(NamedTuple):
    distances: Floats  # (m,), negative inside
    points: Floats  # (m, d)
    simplices: Ints  # (m,)


class Proximity:
    """A search structure over vertices (n, d) joined by outward simplices (m, d).

    The sides of `closed` triangles come from the winding number, which holds where they cross themselves.
    Other sides come from the angle-weighted pseudonormal (Bærentzen and Aanæs 2005).
    """

    def __init__(self, vertices: Floats, simplices: Ints, *, closed: bool) -> None:
        low, high = bounds(vertices)
        self._origin, self._unit = (low + high) / 2, 2.0 ** int(np.frexp((high - low).max() / 2)[1])
        self._hierarchy, self._order = build_hierarchy(self._local(vertices), simplices)
        self._by_winding = closed and simplices.shape[1] == 3

    def __call__(self, points: Floats) -> Closest:
        nearby, count = Nearby(points, WIDTH * len(self._order)), len(points)
        feet, rows = np.empty((count, 3)), np.empty(count, np.int64)
        distances = self._search(nearby, feet, rows)
        feet = nearby.restore(feet)[:, : points.shape[1]] * self._unit + self._origin
        return Closest(distances, feet, self._order[nearby.restore(rows)])

    def distances(self, points: Floats) -> Floats:
        return self._search(Nearby(points, WIDTH * len(self._order)), np.empty((0, 3)), np.empty(0, np.int64))

    def _search(self, nearby: Nearby, feet: Floats, rows: Ints) -> Floats:
        distances = np.empty(len(nearby.points))

        def search(start: int, stop: int) -> None:
            out = distances[start:stop], feet[start:stop], rows[start:stop]
            _find_closest(self._hierarchy, self._by_winding, self._local(nearby.points[start:stop]), out)

        in_chunks(search, len(distances), label="measuring")
        return nearby.restore(distances * self._unit)

    def _local(self, points: Floats) -> Floats:
        return in_3d((points - self._origin) / self._unit)


@inline
def _on_segment(a: Point, b: Point, point: Point) -> Point:
    edge = minus(b, a)
    return along(a, min(max(dot(minus(point, a), edge) / (dot(edge, edge) + 1e-300), 0.0), 1.0), edge)


@inline
def _on_simplex(a: Point, b: Point, c: Point, point: Point) -> Point:
    normal = cross(minus(b, a), minus(c, a))
    area, best, least = dot(normal, normal), point, -1.0
    flat = area <= 1e-24 * dot(minus(b, a), minus(b, a)) * dot(minus(c, a), minus(c, a))  # or a segment
    for tail, head in ((a, b), (b, c), (c, a)):
        if flat or dot(cross(minus(head, tail), minus(point, tail)), normal) <= 0:
            foot = _on_segment(tail, head, point)
            square = dot(minus(point, foot), minus(point, foot))
            if least < 0 or square < least:
                best, least = foot, square
    return best if least >= 0 else along(point, -dot(minus(point, a), normal) / area, normal)


@inline
def _vote(a: Point, b: Point, c: Point, dim: int, foot: Point, point: Point) -> float:
    """The point's height over a simplex, times the angle that the simplex spans around the foot."""
    angle = np.pi
    for corner, u, v in ((a, b, c), (b, c, a), (c, a, b)):
        if dim == 3 and dot(minus(corner, foot), minus(corner, foot)) < TIE**2:
            across = cross(minus(u, corner), minus(v, corner))
            angle = np.arctan2(np.sqrt(dot(across, across)), dot(minus(u, corner), minus(v, corner)))
    return float(angle * dot(minus(point, foot), normalised(scaled_normal(a, b, c, dim))))


@inline
def _closest(
    tree: Hierarchy, point: Point, with_side: bool, keys: Array, floors: Ints
) -> tuple[float, Point, int]:
    """The distance, the closest point and its simplex. Each node's boxes are opened nearest first."""
    level = top = len(tree.firsts) - 2
    best, side, closest, found, node, limit = np.inf, 0.0, point, 0, 0, 2**31 - 1
    slack = ROUNDING * (2 + np.sqrt(dot(point, point)))
    store_keys(keys, top, squared_gaps(tree.boxes, tree.firsts[top], point))
    floors[top] = 0
    while level <= top:
        key = least_key(keys, level, floors[level])
        if key > limit:
            level, node = level + 1, node // WIDTH
            continue
        floors[level], child = key + 1, node * WIDTH + key % WIDTH
        if level and child < tree.firsts[level] - tree.firsts[level - 1]:
            level, node = level - 1, child
            floors[level] = 0
            store_keys(keys, level, squared_gaps(tree.boxes, tree.firsts[level] + node, point))
        elif not level and 3 * child < len(tree.corners):
            a, b, c = corners_of(tree.corners, child)
            foot = _on_simplex(a, b, c, point)
            distance = np.sqrt(dot(minus(point, foot), minus(point, foot)))
            tie = TIE * (1 + distance)
            if with_side and distance <= best + tie:
                side = _vote(a, b, c, tree.dim, foot, point) + (side if distance >= best - tie else 0.0)
            if distance < best:
                best, closest, found = distance, foot, child
                limit = int(np.float32((best + slack) ** 2).view(np.int32)) | (WIDTH - 1)
    return -best if side < 0 else best, closest, found


@inline
def _winding(tree: Hierarchy, point: Point, keys: Array, floors: Ints) -> int:
    """The triangles that a ray leaves through, less those that it enters through."""
    if max(abs(point[0]), abs(point[1]), abs(point[2])) > 1:
        return 0
    level = top = len(tree.firsts) - 2
    ray, node, winding = along((0.0, 0.0, 0.0), 1.0 if dot(point, RAY) > 0 else -1.0, RAY), 0, 0
    store_keys(keys, top, ray_misses(tree.boxes, tree.firsts[top], point, ray))
    floors[top] = 0
    while level <= top:
        key = least_key(keys, level, floors[level])
        if key >= WIDTH:
            level, node = level + 1, node // WIDTH
            continue
        floors[level], child = key + 1, node * WIDTH + key
        if level and child < tree.firsts[level] - tree.firsts[level - 1]:
            level, node = level - 1, child
            floors[level] = 0
            store_keys(keys, level, ray_misses(tree.boxes, tree.firsts[level] + node, point, ray))
        elif not level and 3 * child < len(tree.corners):
            a, b, c = corners_of(tree.corners, child)
            a, b, c = minus(a, point), minus(b, point), minus(c, point)
            u, v, w = dot(cross(b, c), ray), dot(cross(c, a), ray), dot(cross(a, b), ray)
            ahead = u * dot(a, ray) + v * dot(b, ray) + w * dot(c, ray)
            winding += int(min(u, v, w, ahead) > 0) - int(max(u, v, w, ahead) < 0)
    return winding


@kernel
def _find_closest(tree: Hierarchy, by_winding: bool, queries: Floats, out: Arrays) -> None:
    """Write each query's signed distance and, if there is room, its closest point and simplex."""
    distances, feet, rows = out
    keys, floors = np.empty((len(tree.firsts), WIDTH), np.uint32), np.empty(len(tree.firsts), np.int64)
    before, clear, inside = (0.0, 0.0, 0.0), -np.inf, False
    for query in range(len(queries)):
        point = vector(queries, query)
        distance, foot, row = _closest(tree, point, not by_winding, keys, floors)
        if abs(distance) <= TIE:
            distance = 0.0
        elif by_winding:
            step = np.sqrt(dot(minus(point, before), minus(point, before)))
            if clear + distance <= step * (1 + ROUNDING):  # two empty balls that meet are on one side
                inside = _winding(tree, point, keys, floors) > 0
            before, clear, distance = point, distance, -distance if inside else distance
        distances[query] = distance
        if len(rows):
            rows[query] = row
            feet[query, 0], feet[query, 1], feet[query, 2] = foot
