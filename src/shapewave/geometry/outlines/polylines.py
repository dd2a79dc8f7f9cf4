"""Measurements on one closed polyline (n, 2), which does not repeat its first vertex."""

import numpy as np

from shapewave.arrays import Floats, dots, lengths

STRAIGHT = 1e-3  # radians; rounding to float32 bends a straight run of pixels by less


def following(values: Floats) -> Floats:
    return np.concatenate([values[1:], values[:1]])


def preceding(values: Floats) -> Floats:
    return np.concatenate([values[-1:], values[:-1]])


def edges(ring: Floats) -> Floats:
    return following(ring) - ring


def perimeter(ring: Floats) -> float:
    return float(lengths(edges(ring)).sum())


def signed_area(ring: Floats) -> float:
    """Positive for a counter-clockwise ring (n, 2)."""
    x, y = (ring - ring[0]).T
    return float((x[:-1] * y[1:] - x[1:] * y[:-1]).sum() / 2)


def turning_angles(ring: Floats) -> Floats:
    """The exterior angle at each vertex, positive to the left."""
    after = edges(ring)
    before = preceding(after)
    return np.arctan2(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0], dots(before, after))


def arc_lengths(ring: Floats) -> Floats:
    """How far along the ring each vertex lies, and then the whole length: (n + 1,)."""
    return np.concatenate([[0.0], np.cumsum(lengths(edges(ring)))])


def along(values: Floats, knots: Floats, places: Floats) -> Floats:
    """Interpolate vertex values (n, 2) at any arc lengths, given the vertices' `arc_lengths`."""
    closed = np.concatenate([values, values[:1]])
    places = places % knots[-1]
    return np.stack([np.interp(places, knots, column) for column in closed.T], axis=-1)


def from_farthest_vertex(ring: Floats) -> Floats:
    """The ring started at a vertex that does not depend on where it started, or on its pose."""
    local = ring - ring.min(axis=0)
    steps = edges(local)
    weights = lengths(steps)
    reach = lengths(local - weights @ (local + steps / 2) / weights.sum())
    tied = np.flatnonzero(reach >= reach.max() * (1 - 1e-7))
    start = tied[np.argmax(local[tied] @ [-1.0, -0.618])]  # a direction no symmetry is likely to share
    return np.concatenate([ring[start:], ring[:start]])
