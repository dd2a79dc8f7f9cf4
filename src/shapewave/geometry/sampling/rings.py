"""Ordered outlines as points evenly spaced by length."""

import numpy as np

from shapewave.arrays import Floats, Ints, lengths, unit
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.outlines import polylines
from shapewave.geometry.sampling import MAX_SAMPLES

POINTS_PER_PIXEL = 2  # keeps the two sides of a line one pixel wide apart
POINTS_PER_SMALL_RING = 8
USUAL_POINTS = 512
MOST_POINTS_FOR_THINNESS = 100_000


def sample_rings(
    rings: list[Floats], n_points: int | None, spacing: float | None, least: int
) -> tuple[Floats, Floats]:
    """Points and outward normals on directed rings: so many, or at a spacing with at least `least` on each."""
    spans = np.array([polylines.perimeter(ring) for ring in rings])
    if n_points is None:
        counts = np.maximum(np.rint(spans / (spacing or _usual_spacing(rings, spans)) + 1e-3), least).astype(
            np.int64
        )
        if counts.sum() > MAX_SAMPLES:
            raise InputError(f"the outlines need {counts.sum():,} points, and the limit is {MAX_SAMPLES:,}")
    else:
        counts = _share_out(spans, n_points)
    points, normals = zip(
        *(_sample_ring(rings[row], counts[row]) for row in np.flatnonzero(counts)), strict=True
    )
    return np.concatenate(points), np.concatenate(normals)


def _sample_ring(ring: Floats, count: int) -> tuple[Floats, Floats]:
    """Evenly spaced points, each with the right-hand normal of the stretch that it stands for."""
    ring = polylines.from_farthest_vertex(ring)
    knots = polylines.arc_lengths(ring)
    halves = polylines.along(ring - ring[0], knots, np.arange(2 * count) * (knots[-1] / (2 * count)))
    starts, points = halves[::2], halves[1::2]
    tangents = polylines.edges(starts)
    doubles_back = lengths(tangents) < 1e-6 * knots[-1] / count
    normals = np.where(doubles_back[:, None], points - starts, tangents[:, ::-1] * [1, -1])
    return points + ring[0], unit(normals)


def _usual_spacing(rings: list[Floats], spans: Floats) -> float:
    """Fine enough for every vertex, and for two points across the shape's mean width."""
    length = spans.sum()
    width = 2 * sum(abs(polylines.signed_area(ring)) for ring in rings) / length
    for_thinness = min(2 * length / width, MOST_POINTS_FOR_THINNESS) if width else 0
    return float(length / max(USUAL_POINTS, sum(map(len, rings)), for_thinness))


def _share_out(spans: Floats, n_points: int) -> Ints:
    """Counts in proportion to length, but enough to close each small ring, that add up to `n_points`."""
    # Small rings may take up to half of the points. Past that, the smallest get none.
    least = np.clip(n_points // (2 * len(spans)), 3, POINTS_PER_SMALL_RING)
    kept = spans * n_points >= least * spans.sum()
    kept[np.argsort(-spans, kind="stable")[: max(1, n_points // (2 * least))]] = True
    warn_of_repair(np.sum(~kept), f"left out {{}} rings too small for n_points={n_points}")

    shares = np.where(kept, float(least), 0.0)
    free = kept
    while free.any():
        shares[free] = spans[free] * (n_points - shares[~free].sum()) / spans[free].sum()
        short = free & (shares < least)
        if not short.any():
            break
        shares[short] = least
        free = free & ~short
    ends: Ints = (np.cumsum(shares) + 0.501).astype(np.int64)  # rounded, just clear of ties
    return np.ediff1d(ends, to_begin=ends[0])
