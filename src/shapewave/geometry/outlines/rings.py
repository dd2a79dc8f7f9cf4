"""A user's rings, checked and directed so that the inside is on their left."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints, as_floats, lengths
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.outlines import polylines
from shapewave.spatial.containment import nesting

TOUCHING = 1e-6  # of a ring's size


def directed(rings: Iterable[ArrayLike]) -> tuple[list[Floats], Ints]:
    """The rings that enclose something, and the given row of each vertex. A ring inside a ring is a hole."""
    arrays = [as_floats(ring, "a ring") for ring in rings]
    if not arrays:
        raise InputError("there are no rings")
    if all(array.shape == (2,) for array in arrays):  # one ring, given as its vertices
        arrays = [np.array(arrays)]
    kept, start = [], 0
    for ring in arrays:
        if ring.ndim != 2 or ring.shape[1] != 2:
            raise InputError(f"a ring needs shape (n, 2), not {ring.shape}")
        if not np.isfinite(ring).all():
            raise InputError("a ring has vertices that are not finite")
        rows = np.flatnonzero(polylines.edges(ring).any(axis=1))
        if len(rows) >= 3 and np.linalg.matrix_rank(ring - ring[0], rtol=1e-9) == 2:
            kept.append(start + (rows if polylines.signed_area(ring) >= 0 else rows[::-1]))
        start += len(ring)
    if not kept:
        raise InputError("a ring needs at least three vertices that are not on one line")
    warn_of_repair(len(arrays) - len(kept), "left out {} rings that enclose nothing")
    vertices = np.concatenate(arrays)
    holes = _holes([vertices[rows] for rows in kept])
    kept = [rows[::-1] if hole else rows for rows, hole in zip(kept, holes, strict=True)]
    return [vertices[rows] for rows in kept], np.concatenate(kept)


def _holes(rings: list[Floats]) -> Bools:
    """Which counter-clockwise rings lie inside an odd number of the others. They may touch them."""
    areas = np.array([polylines.signed_area(ring) for ring in rings])

    def encloses(ring: int, others: Ints) -> Bools:
        import shapely

        region, sizes = shapely.Polygon(rings[ring]), np.array([len(rings[other]) for other in others])
        shapely.prepare(region)
        points = np.vstack([(rings[other] + polylines.following(rings[other])) / 2 for other in others])
        inside = shapely.intersects_xy(region, points)
        inside[~inside] = shapely.dwithin(
            region, shapely.points(points[~inside]), TOUCHING * np.ptp(rings[ring], axis=0).max()
        )
        return np.asarray(
            np.logical_and.reduceat(inside, sizes.cumsum() - sizes)
            & (areas[others] < areas[ring] * (1 - 1e-9))
        )

    return np.asarray(nesting(rings, encloses)[0] % 2 == 1)


def closed_up(arcs: list[Floats]) -> tuple[list[Floats], float]:
    """Arcs joined into rings, the nearest ends first, and the length of the joins."""
    from scipy.spatial import KDTree

    ends = np.concatenate([arc[[0, -1]] for arc in arcs])
    # An arc's own ends join only where they are nearer than half its length, or no others are left.
    curled = np.repeat(
        [lengths(arc[0] - arc[-1]) < lengths(np.diff(arc, axis=0)).sum() / 2 for arc in arcs], 2
    )
    partners = np.full(len(ends), -1)
    while len(free := np.flatnonzero(partners < 0)):
        gaps, near = KDTree(ends[free]).query(ends[free], k=min(len(free), 3))
        pairs = np.column_stack([free.repeat(near.shape[1]), free[near.ravel()]])
        for one, other in pairs[np.argsort(gaps, axis=None, kind="stable")].tolist():
            allowed = one != other and (one != other ^ 1 or curled[one] or len(free) == 2)
            if allowed and partners[one] < 0 and partners[other] < 0:
                partners[one], partners[other] = other, one
    rings, seen = [], np.zeros(len(arcs), bool)
    for end in range(0, len(ends), 2):
        pieces = []
        while not seen[end // 2]:
            pieces.append(arcs[end // 2][:: -1 if end % 2 else 1])
            seen[end // 2], end = True, partners[end ^ 1]
        if pieces:
            rings.append(np.vstack(pieces))
    return rings, float(lengths(ends - ends[partners]).sum() / 2)
