"""A table's rows, taken in order, as rings."""

import numpy as np

from shapewave.arrays import Array, Floats, Ints, lengths
from shapewave.errors import InputError, RepairWarning, warn, warn_of_repair
from shapewave.geometry.shape import Shape

RING_COLUMNS = {"curve", "ring"}


def as_rings(rows: Shape) -> Shape:
    """One ring, or a ring for each value of a `ring` or `curve` column, sampled by length."""
    kept = np.flatnonzero(np.isfinite(rows.points).all(axis=1))
    warn_of_repair(len(rows) - len(kept), "left out {} rows that are not finite")
    rows = rows.select(kept)
    if rows.dim == 3:
        if np.ptp(rows.points[:, 2]):
            raise InputError("ordered rows make a ring in 2D, but these points are 3D")
        warn(RepairWarning("the third column is constant, so the ring is 2D"))
    points = rows.points[:, :2]
    keys = [values for name, values in rows.attributes.items() if name.lower() in RING_COLUMNS]
    rings = groups_of(keys[0] if keys else np.zeros(len(rows)))
    shape = Shape.from_rings([points[ring] for ring in rings]).replace(name=rows.name, label=rows.label)
    if not rows.attributes:
        return shape
    return shape.replace(attributes=rows.select(_source_rows(points, rings, shape.points)).attributes)


def groups_of(keys: Array) -> list[Ints]:
    """The rows that have each value, with the values in order of first appearance."""
    _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [groups[index] for index in np.argsort(firsts)]


def _source_rows(points: Floats, rings: list[Ints], samples: Floats) -> Ints:
    """The nearer end of the edge under each sample. The nearest row of all may be on another ring."""
    import shapely

    edges = np.concatenate([np.stack([ring, np.roll(ring, -1)], axis=1) for ring in rings])
    ends = edges[shapely.STRtree(shapely.linestrings(points[edges])).nearest(shapely.points(samples))]
    nearer: Ints = ends[np.arange(len(ends)), lengths(points[ends] - samples[:, None]).argmin(axis=1)]
    return nearer
