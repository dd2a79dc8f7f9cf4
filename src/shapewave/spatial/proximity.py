"""The closest point on segments or triangles, and the side that a query is on.

A bounding volume hierarchy of discs: a centre, a normal, a radius and a half thickness. Seen from afar
a smooth patch fills its disc much better than its box, so a search opens only a few leaves.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Arrays, Floats, Ints, bounds, in_3d
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, vector
from shapewave.spatial.locality import Nearby
from shapewave.spatial.tree import LEAF, STACK, build_tree, leaf_range

NORMAL, RADIUS, THICKNESS = 3, 6, 7


class Closest(NamedTuple):
    distances: Floats  # (m,), negative inside
    points: Floats  # (m, d)
    simplices: Ints  # (m,)
    normals: Floats  # (m, d), of those simplices


class Proximity:
    """A search structure over vertices (n, d) joined by outward simplices (m, d)."""

    def __init__(self, vertices: Floats, simplices: Ints) -> None:
        low, high = bounds(vertices)
        self._origin, self._tie = (low + high) / 2, 1e-14 * float((high - low).max())
        self._vertices = in_3d(vertices - self._origin)
        centres = reduce(np.add, (self._vertices.take(corner, axis=0) for corner in simplices.T))
        tree = build_tree(centres)
        self._order, self._simplices = tree.order, simplices.take(tree.order, axis=0)
        self._nodes = len(tree.boxes)
        self._discs = np.empty((self._nodes + len(simplices), 8))
        bound = partial(_bound_ranges, self._vertices, self._simplices, self._nodes // 2, self._discs)
        in_chunks(bound, len(self._discs), label="bounding", first=2)

    def __call__(self, points: Floats) -> Closest:
        count, dim = points.shape
        nearby = Nearby(points, len(self._simplices))
        queries = in_3d(nearby.points - self._origin)
        distances, feet, rows = np.empty(count), np.empty((count, 3)), np.empty(count, np.int64)
        search = partial(_find_closest, (self._vertices, self._simplices, self._discs), self._tie, queries)
        in_chunks(partial(search, (distances, feet, rows)), count, label="measuring")
        distances, feet, rows = map(nearby.restore, (distances, feet, rows))
        normals = self._discs.take(self._nodes + rows, axis=0)[:, NORMAL : NORMAL + dim]
        return Closest(distances, feet[:, :dim] + self._origin, self._order[rows], normals)


@inline
def _normal(discs: Floats, row: int) -> Point:
    return discs[row, NORMAL], discs[row, NORMAL + 1], discs[row, NORMAL + 2]


@kernel
def _bound_ranges(
    vertices: Floats, simplices: Ints, first_leaf: int, discs: Floats, start: int, stop: int
) -> None:
    """Fill `discs`: the tree's 2·first_leaf nodes, then the simplices."""
    dim = simplices.shape[1]
    for disc in range(max(start, 1), stop):
        first, end = disc - 2 * first_leaf, disc - 2 * first_leaf + 1
        if first < 0:
            first, end = leaf_range(disc, first_leaf)
            first, end = first * LEAF, min(len(simplices), end * LEAF)
        if first >= end:
            discs[disc, :] = 0.0
            discs[disc, 0] = 1e150  # never near
            continue
        centre = normal = (0.0, 0.0, 0.0)
        stride = 1 + (end - first) // 64  # any centre and normal give a true bound
        for row in range(first, end, stride):
            a, b = vector(vertices, simplices[row, 0]), vector(vertices, simplices[row, 1])
            c = vector(vertices, simplices[row, dim - 1])
            centre = along(along(along(centre, 1 / dim, a), 1 / dim, b), (dim - 2) / dim, c)
            normal = along(normal, 1.0, cross(minus(b, a), minus(c, a) if dim == 3 else (0.0, 0.0, 1.0)))
        centre = along((0.0, 0.0, 0.0), 1 / len(range(first, end, stride)), centre)
        normal = normalised(normal)
        low, high, radius = np.inf, -np.inf, 0.0
        for row in range(first, end):
            for corner in range(dim):
                offset = minus(vector(vertices, simplices[row, corner]), centre)
                height = dot(offset, normal)
                low = min(low, height)
                high = max(high, height)
                radius = max(radius, dot(offset, offset) - height**2)
        centre = along(centre, (low + high) / 2, normal)
        for axis in range(3):
            discs[disc, axis], discs[disc, NORMAL + axis] = centre[axis], normal[axis]
        discs[disc, RADIUS], discs[disc, THICKNESS] = np.sqrt(radius), (high - low) / 2


@inline
def _disc_gap(discs: Floats, disc: int, point: Point) -> float:
    """The squared distance to a disc."""
    offset = minus(point, vector(discs, disc))
    height = dot(offset, _normal(discs, disc))
    aside = along(offset, -height, _normal(discs, disc))
    up = max(abs(height) - discs[disc, THICKNESS], 0.0)
    out = max(np.sqrt(dot(aside, aside)) - discs[disc, RADIUS], 0.0)
    return float(up * up + out * out)


@inline
def _on_simplex(vertices: Floats, corners: Ints, normal: Point, point: Point) -> tuple[Point, float]:
    """The closest point, and the angle that the simplex spans around it."""
    dim = len(corners)
    best, square, angle, inside = point, np.inf, 0.0, dim == 3 and dot(normal, normal) > 0.5
    for i in range(dim if dim == 3 else 1):
        a, b = vector(vertices, corners[i]), vector(vertices, corners[(i + 1) % dim])
        edge, offset = minus(b, a), minus(point, a)
        if dim == 3 and dot(normal, normal) > 0.5 and dot(cross(edge, offset), normal) > 0:
            continue
        inside = False
        share = min(max(dot(offset, edge) / (dot(edge, edge) + 1e-300), 0.0), 1.0)
        foot = along(a, share, edge)
        if dot(minus(point, foot), minus(point, foot)) < square:
            best, square, angle = foot, dot(minus(point, foot), minus(point, foot)), np.pi
            if dim == 3 and (share == 0 or share == 1):
                u = minus(b, foot) if share == 0 else minus(a, foot)
                v = minus(vector(vertices, corners[(i + 2) % 3]), foot)
                angle = np.arctan2(dot(cross(u, v), normal) * (1 - 2 * share), dot(u, v))
    if inside:
        return along(point, -dot(minus(point, vector(vertices, corners[0])), normal), normal), 2 * np.pi
    return best, angle


@kernel
def _find_closest(mesh: Arrays, tie: float, queries: Floats, out: Arrays, start: int, stop: int) -> None:
    """Write each query's signed distance, closest point and simplex.

    The sign comes from the angle-weighted normals of all the simplices within `tie` of the closest
    (the pseudonormal of Bærentzen and Aanæs, 2005), which is right at edges and corners too.
    """
    (vertices, simplices, discs), (distances, feet, rows) = mesh, out
    nodes = len(discs) - len(simplices)
    stack, gaps = np.empty(STACK + LEAF, np.int64), np.empty(STACK + LEAF)
    for query in range(start, stop):
        point = vector(queries, query)
        best, limit, side, closest, found = np.inf, 1e290, 0.0, point, 0
        stack[0], gaps[0], size = 1, 0.0, 1
        while size:
            size -= 1
            disc, gap = stack[size], gaps[size]
            while gap <= limit and 2 * disc < nodes:
                left, right = _disc_gap(discs, 2 * disc, point), _disc_gap(discs, 2 * disc + 1, point)
                disc, gap = 2 * disc + (right < left), min(left, right)
                stack[size], gaps[size] = disc ^ 1, max(left, right)
                size += max(left, right) <= limit
            if gap > limit:
                continue
            if disc < nodes:
                first, bottom = nodes + (disc - nodes // 2) * LEAF, size
                for child in range(first, min(first + LEAF, len(discs))):
                    stack[size], gaps[size] = child, _disc_gap(discs, child, point)
                    size += gaps[size] <= limit
                for place in range(bottom, size - 1):  # the most promising goes on top
                    if gaps[place] < gaps[size - 1]:
                        stack[place], stack[size - 1] = stack[size - 1], stack[place]
                        gaps[place], gaps[size - 1] = gaps[size - 1], gaps[place]
                continue
            foot, angle = _on_simplex(vertices, simplices[disc - nodes], _normal(discs, disc), point)
            distance = np.sqrt(dot(minus(point, foot), minus(point, foot)))
            slack = tie + 1e-14 * distance
            if distance <= best + slack:
                vote = angle * dot(minus(point, foot), _normal(discs, disc))
                side = vote + (side if distance >= best - slack else 0.0)
                if distance < best:
                    best, limit, closest, found = distance, (distance + 2 * slack) ** 2, foot, disc - nodes
        distances[query], rows[query] = 0.0 if best <= tie else -best if side < 0 else best, found
        feet[query, 0], feet[query, 1], feet[query, 2] = closest
