"""A table's rows, taken in order, as rings."""

import numpy as np

from shapewave.arrays import Array, Floats, Ints, lengths, longest_side, rows_by_label
from shapewave.errors import InputError, RepairWarning, warn, warn_of_repair
from shapewave.geometry.curves import Curves
from shapewave.geometry.outlines.polylines import edges, following
from shapewave.geometry.shape import Shape
from shapewave.spatial.downsampling import evenly_spaced

RING_COLUMNS = {"curve", "ring"}
LONG_EDGE = 0.1  # of a ring's size; noise makes short edges cross too
MOST_TANGLED = 0.2  # of a ring's edges
TRIED_EDGES = 32


def as_rings(rows: Shape) -> Shape:
    """One ring, or a ring for each value of a `ring` or `curve` column."""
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
    attributes = rows.select(np.concatenate(rings)).attributes
    curves = Curves.from_rings([points[ring] for ring in rings], attributes=attributes)
    if any(map(_is_tangled, curves.rings)):
        raise InputError("the rows are not in order along an outline; read them without the ordered option")
    return Shape._from_curves(curves).replace(name=rows.name, label=rows.label)


def _is_tangled(ring: Floats) -> bool:
    """Whether many edges jump across the shape and cross another, as those of shuffled or sorted rows do."""
    long = np.flatnonzero(lengths(edges(ring)) > LONG_EDGE * longest_side(ring))
    if len(long) <= MOST_TANGLED * len(ring):
        return False
    import shapely

    lines = shapely.linestrings(np.stack([ring, following(ring)], axis=1))
    tried = lines[long[evenly_spaced(len(long), TRIED_EDGES)]]
    crossing = set(shapely.STRtree(lines).query(tried, predicate="crosses")[0])
    return len(crossing) / len(tried) * len(long) > MOST_TANGLED * len(ring)


def groups_of(keys: Array) -> list[Ints]:
    """The rows that have each value, with the values in order of first appearance."""
    _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
    groups = rows_by_label(labels)
    return [groups[index] for index in np.argsort(firsts)]
