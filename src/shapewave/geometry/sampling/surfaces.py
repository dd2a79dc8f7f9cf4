"""Triangles as points evenly spread by area, with no randomness."""

import numpy as np

from shapewave.arrays import Floats, Ints, group_means, lengths, unit
from shapewave.geometry.meshes.topology import area_vectors
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

CANDIDATES_PER_POINT = 8
RELAXATIONS = 3
GOLDEN = (np.sqrt(5) - 1) / 2


def sample_triangles(triangles: Floats, count: int) -> tuple[Floats, Floats, Ints]:
    """Points, their triangles' normals, and the corner nearest each as an index into the 3m corners."""
    vectors = area_vectors(triangles)
    faces, weights = _lattice(lengths(vectors), count * CANDIDATES_PER_POINT)
    origin = triangles[0, 0]
    local = triangles - origin
    candidates = np.zeros((len(faces), 3))
    for corner in range(3):
        candidates += weights[:, corner, None] * local[faces, corner]
    order = _z_order(candidates)
    chosen = order[_spread_out(candidates[order], count)]
    faces = faces[chosen]
    return candidates[chosen] + origin, unit(vectors[faces]), 3 * faces + weights[chosen].argmax(axis=1)


def _lattice(areas: Floats, count: int) -> tuple[Ints, Floats]:
    """Faces and barycentric weights of a Fibonacci lattice laid through the triangles in order."""
    ends = np.cumsum(areas)
    places = (np.arange(count) + GOLDEN) * (ends[-1] / count)
    faces = np.searchsorted(ends, places)
    depth = np.sqrt(np.clip(1 - (ends[faces] - places) / areas[faces], 0, 1))
    across = (np.arange(count) + 0.5) * GOLDEN % 1
    return faces, np.stack([1 - depth, depth * (1 - across), depth * across], axis=1)


def _z_order(points: Floats) -> Ints:
    """Morton order, in which runs of points are compact patches."""
    local = points - points.min(axis=0)
    cells = (local * (4095.9 / local.max())).astype(np.int64)
    spread = sum(((np.arange(4096) >> bit) & 1) << (3 * bit) for bit in range(12))
    return np.argsort(np.take(spread, cells) @ [1, 2, 4], kind="stable")


def _spread_out(candidates: Floats, count: int) -> Ints:
    """One candidate from the middle of each of `count` patches, evened out by Lloyd's relaxation."""
    patches = np.arange(len(candidates)) // CANDIDATES_PER_POINT
    for _ in range(RELAXATIONS):
        centres = group_means(patches, candidates)
        closest = nearest_one(build_tree(centres), candidates)[0]
        # Each patch holds on to its most central candidate, so that none ends up empty.
        closest[_most_central(candidates, patches, centres)] = np.arange(count)
        patches = closest
    return _most_central(candidates, patches, group_means(patches, candidates))


def _most_central(points: Floats, patches: Ints, centres: Floats) -> Ints:
    offsets = lengths(points - centres[patches])
    least = np.full(len(centres), np.inf)
    np.minimum.at(least, patches, offsets)
    tied = np.flatnonzero(offsets <= least[patches] * (1 + 1e-6))
    first = np.full(len(centres), len(points))
    np.minimum.at(first, patches[tied], tied)
    return first
