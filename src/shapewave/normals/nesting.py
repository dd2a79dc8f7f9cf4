"""Which side of each connected part is out. Flipping every normal only conjugates ψ, so the wave cannot say."""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots, group_sums, inverse_permutation, lengths
from shapewave.normals.signs import couplings_of, merged_clusters
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.winding import WindingNumber

PROBES = 256  # on each part
NEARLY_CLOSED = 0.25  # opening
CONTINUES = 0.03  # a coupling across a gap that only a continuing sheet reaches


def openings(parts: Ints, normals: Floats, areas: Floats) -> Floats:
    """The length of each part's mean normal: 0 if it is closed, and ½ for half a sphere."""
    return lengths(group_sums(parts, areas[:, None] * normals)) / (np.bincount(parts, areas) + 1e-300)


def linked(cloud: Cloud, normals: Floats, areas: Floats, parts: Ints) -> tuple[Floats, Ints]:
    """Signs (n,) and parts, once open parts are joined across the gaps that sampling leaves.

    Ever fewer points reach across ever wider gaps.
    """
    signs, rows = np.ones(len(cloud)), cloud.tree.order
    while parts.any() and len(rows := rows[::4]) > cloud.neighbours.shape[1]:
        is_open = openings(parts, normals * signs[:, None], areas) > NEARLY_CLOSED
        if not is_open.any():
            break
        few = Cloud.of(cloud.points[rows])
        couplings = couplings_of(
            few, normals[rows] * signs[rows, None], np.zeros(len(few)), stacked=0.0
        ).ravel()
        first, second = parts[rows].repeat(few.neighbours.shape[1]), parts[rows][few.neighbours.ravel()]
        edges = np.flatnonzero(
            (first != second) & (is_open[first] | is_open[second]) & (np.abs(couplings) > CONTINUES)
        )
        edges = edges[np.argsort(first[edges], kind="stable")]
        offsets = np.searchsorted(first[edges], np.arange(len(is_open) + 1))
        flips, merged = merged_clusters(offsets, second[edges].astype(np.int32), couplings[edges])
        signs, parts = signs * flips[parts], merged[parts]
    return signs, parts


def outward_signs(cloud: Cloud, normals: Floats, areas: Floats, parts: Ints, closed: Bools) -> Floats:
    """For each part: the convex side is out, unless it is `closed` and lies inside an odd number of such."""
    centres = group_sums(parts, areas[:, None] * cloud.points) / (np.bincount(parts, areas)[:, None] + 1e-300)
    signs = np.where(np.bincount(parts, areas * dots(cloud.points - centres[parts], normals)) < 0, -1.0, 1.0)
    if closed.sum() > 1:
        # With every part enclosing a positive volume, the winding number on one is its depth plus a half.
        winding = WindingNumber(cloud.tree, normals * (signs * closed)[parts, None], areas)
        ranks = inverse_permutation(np.argsort(parts, kind="stable"))
        probes = np.flatnonzero(closed[parts] & (ranks % (1 + np.bincount(parts) // PROBES)[parts] == 0))
        sums, counts = (
            np.bincount(parts[probes], w, len(signs)) for w in (winding(cloud.points[probes]), None)
        )
        signs[np.floor((sums / counts.clip(1)).clip(0) + 0.05) % 2 == 1] *= -1
    return signs
