"""Ordered outlines as points evenly spaced by length."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints, as_floats, lengths, unit
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.sampling import MAX_SAMPLES, check_count, polylines
from shapewave.geometry.sampling.staircases import pixel_size, smooth_staircase
from shapewave.spatial.containment import nesting, ring_windings

POINTS_PER_PIXEL = 2  # keeps the two sides of a line one pixel wide apart
POINTS_PER_SMALL_RING = 8
USUAL_POINTS = 512
MOST_POINTS_FOR_THINNESS = 100_000


def sample_rings(rings: Iterable[ArrayLike], n_points: int | None = None) -> tuple[Floats, Floats]:
    """Points and outward normals on rings that may run either way. A ring inside a ring is a hole."""
    check_count(n_points)
    outlines = _checked(rings)
    outlines = [ring if polylines.signed_area(ring) >= 0 else ring[::-1] for ring in outlines]
    holes = _holes(outlines)
    crossed = [abs(polylines.turning_angles(ring).sum() - 2 * np.pi) > 1 for ring in outlines]
    outlines = [ring[::-1] if hole else ring for ring, hole in zip(outlines, holes, strict=True)]

    if pixel := pixel_size(outlines):
        outlines = [smooth_staircase(ring, pixel) for ring in outlines]
    spans = np.array([polylines.perimeter(ring) for ring in outlines])
    if n_points is None:
        counts = counts_at(spans, pixel / POINTS_PER_PIXEL if pixel else _usual_spacing(outlines, spans))
    else:
        counts = _share_out(spans, n_points)

    samples = []
    for index in np.flatnonzero(counts):
        points, normals = sample_ring(outlines[index], counts[index])
        if crossed[index]:  # the lobes of a figure of eight run opposite ways
            outlook = points + normals * (1e-3 * spans[index] / counts[index])
            normals[ring_windings(outlines[index], outlook) % 2 != holes[index]] *= -1
        samples.append((points, normals))
    return joined(samples)


def sample_ring(ring: Floats, count: int) -> tuple[Floats, Floats]:
    """Evenly spaced points, each with the right-hand normal of the stretch that it stands for."""
    ring = polylines.from_farthest_vertex(ring)
    knots = polylines.arc_lengths(ring)
    halves = polylines.along(ring - ring[0], knots, np.arange(2 * count) * (knots[-1] / (2 * count)))
    starts, points = halves[::2], halves[1::2]
    tangents = polylines.edges(starts)
    doubles_back = lengths(tangents) < 1e-6 * knots[-1] / count
    normals = np.where(doubles_back[:, None], points - starts, tangents[:, ::-1] * [1, -1])
    return points + ring[0], unit(normals)


def counts_at(spans: Floats, spacing: float) -> Ints:
    """How many points rings of these lengths take at a spacing."""
    counts = np.maximum(np.rint(spans / spacing + 1e-3), POINTS_PER_SMALL_RING).astype(np.int64)
    if counts.sum() > MAX_SAMPLES:
        raise InputError(f"the outlines need {counts.sum():,} points, and the limit is {MAX_SAMPLES:,}")
    return counts


def joined(samples: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    points, normals = zip(*samples, strict=True)
    return np.concatenate(points), np.concatenate(normals)


def _checked(rings: Iterable[ArrayLike]) -> list[Floats]:
    arrays = [as_floats(ring, "a ring") for ring in rings]
    if not arrays:
        raise InputError("there are no rings")
    if all(array.shape == (2,) for array in arrays):  # one ring, given as its vertices
        arrays = [np.array(arrays)]
    outlines = []
    for ring in arrays:
        if ring.ndim != 2 or ring.shape[1] != 2:
            raise InputError(f"a ring needs shape (n, 2), not {ring.shape}")
        if not np.isfinite(ring).all():
            raise InputError("a ring has vertices that are not finite")
        ring = ring[polylines.edges(ring).any(axis=1)]
        if len(ring) >= 3 and np.linalg.matrix_rank(ring - ring[0], rtol=1e-9) == 2:
            outlines.append(ring)
    if not outlines:
        raise InputError("a ring needs at least three vertices that are not on one line")
    warn_of_repair(len(arrays) - len(outlines), "left out {} rings that enclose nothing")
    return outlines


def _holes(rings: list[Floats]) -> Bools:
    """Which counter-clockwise rings lie inside an odd number of the others."""
    areas = np.array([polylines.signed_area(ring) for ring in rings])
    probes = np.array([_just_inside(ring) for ring in rings])

    def encloses(ring: int, others: Ints) -> Bools:
        return np.asarray(
            (areas[others] < areas[ring] * (1 - 1e-9)) & (ring_windings(rings[ring], probes[others]) % 2 == 1)
        )

    return np.asarray(nesting(rings, encloses)[0] % 2 == 1)


def _just_inside(ring: Floats) -> Floats:
    """A point beside the longest edge. A vertex would not do, as rings may touch there."""
    steps = polylines.edges(ring)
    longest = np.argmax(lengths(steps))
    probe: Floats = ring[longest] + steps[longest] / 2 + 1e-5 * steps[longest, ::-1] * [-1, 1]
    return probe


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
