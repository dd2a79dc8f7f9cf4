"""A table's rows, taken in order, as rings."""

import numpy as np

from shapewave.arrays import Floats, Ints, lengths
from shapewave.errors import InputError, RepairWarning, warn
from shapewave.geometry.shape import Shape

RING_COLUMNS = {"curve", "ring"}


def as_rings(rows: Shape) -> Shape:
    """One ring, or a ring for each value of a `ring` or `curve` column, sampled by length."""
    kept = np.flatnonzero(np.isfinite(rows.points).all(axis=1))
    if dropped := len(rows) - len(kept):
        rows = rows.select(kept)
        warn(RepairWarning(f"left out {dropped} rows that are not finite"))
    if rows.dim == 3:
        if np.ptp(rows.points[:, 2]):
            raise InputError("ordered rows make a ring in 2D, but these points are 3D")
        warn(RepairWarning("the third column is constant, so the ring is 2D"))
    points = rows.points[:, :2]
    keys = [values for name, values in rows.attributes.items() if name.lower() in RING_COLUMNS]
    labels = np.unique(keys[0] if keys else np.zeros(len(rows)), return_inverse=True)[1]
    rings = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    shape = Shape.from_rings([points[ring] for ring in rings])
    if not rows.attributes:
        return shape
    return shape.replace(attributes=rows.select(_source_rows(points, rings, shape.points)).attributes)


def _source_rows(points: Floats, rings: list[Ints], samples: Floats) -> Ints:
    """The nearer end of the edge under each sample. The nearest row of all may be on another ring."""
    import shapely

    edges = np.concatenate([np.stack([ring, np.roll(ring, -1)], axis=1) for ring in rings])
    ends = edges[shapely.STRtree(shapely.linestrings(points[edges])).nearest(shapely.points(samples))]
    nearer: Ints = ends[np.arange(len(ends)), lengths(points[ends] - samples[:, None]).argmin(axis=1)]
    return nearer
