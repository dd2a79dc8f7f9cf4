"""Outlines traced along pixels: telling them from true polygons, and smoothing their steps away."""

import numpy as np

from shapewave.arrays import Bools, Floats, lengths
from shapewave.geometry.outlines import polylines

# Lengths in pixels.
SHORT = 1.5  # an edge of one pixel, straight or diagonal
LONGEST_RAMP = 10.0  # how far along a straight run one step is spread
BLUR = 1.5
LARGEST_SHIFT = 0.25  # so that the two sides of a line one pixel wide stay apart
SMALLEST_IMAGE = 10.0  # anything smaller is a polygon, such as a cross, that happens to fit a lattice

FEWEST_STEPS = 8


def pixel_size(rings: list[Floats]) -> float | None:
    """The pixel of rings that follow a square lattice in small steps, at any rotation; otherwise None."""
    eighths = np.concatenate([polylines.turning_angles(ring) for ring in rings]) / (np.pi / 4)
    if np.abs(eighths - np.rint(eighths)).max() > polylines.STRAIGHT:
        return None
    rings = [_bends(ring) for ring in rings]
    runs = np.concatenate([lengths(polylines.edges(ring)) for ring in rings])
    pixel = float(runs[runs < 1.01 * runs.min()].mean())
    multiples = runs[None] / pixel
    if (np.rint(eighths) % 2).any():  # chain codes have diagonals, and marching squares has half diagonals
        multiples = 2 * multiples * [[1], [np.sqrt(0.5)]]
        pixel *= np.sqrt(2)
    on_lattice = (np.abs(multiples - np.rint(multiples)).min(axis=0) < 0.05).all()
    n_steps = sum(_steps(ring, pixel).sum() for ring in rings)
    extent = max(lengths(ring - ring.mean(axis=0)).max() for ring in rings) * 2
    return pixel if on_lattice and n_steps >= FEWEST_STEPS and extent >= SMALLEST_IMAGE * pixel else None


def smooth_staircase(ring: Floats, pixel: float) -> Floats:
    """The curve that the pixels stand for. Corners between two long runs stay where they are."""
    ring = polylines.from_farthest_vertex(_bends(ring))
    after = lengths(polylines.edges(ring)) / pixel
    before = polylines.preceding(after)
    corners = (np.minimum(before, after) > SHORT) & (before + after > 5.5)
    if corners.all():
        return ring

    # The true curve crosses each step near its middle, so cut off both ends of every step.
    steps = _steps(ring, pixel)
    cut = pixel * ((steps | np.roll(steps, 1)) & ~corners)
    reach = np.minimum(np.stack([before, after], axis=1) / 2, LONGEST_RAMP) * [-1, 1]
    knots = polylines.arc_lengths(ring)
    ramps = polylines.along(ring, knots, (knots[:-1, None] + cut[:, None] * reach).ravel())
    return _blurred(ramps, np.repeat(corners, 2), pixel)


def _bends(ring: Floats) -> Floats:
    return ring[np.abs(polylines.turning_angles(ring)) > polylines.STRAIGHT]


def _steps(ring: Floats, pixel: float) -> Bools:
    """Which edges are short and lie between opposite bends. The end of a thin line is not one."""
    angles = polylines.turning_angles(ring)
    return (lengths(polylines.edges(ring)) < SHORT * pixel) & (angles * polylines.following(angles) < 0)


def _blurred(ring: Floats, pinned: Bools, pixel: float) -> Floats:
    knots = polylines.arc_lengths(ring)
    length = knots[-1]
    count = 8 * int(length / pixel / 4 + 1.618)  # about two a pixel; the odd offset avoids rounding ties
    places = np.arange(count) * (length / count)
    width = min(BLUR * pixel, length / 12)

    # Taking the blur's residual twice over flattens ripples without shrinking curves.
    residual = 1 - np.exp(-2 * (np.pi * width * np.fft.rfftfreq(count, length / count)) ** 2)
    spectrum = np.fft.rfft(polylines.along(ring, knots, places) - ring[0], axis=0)
    shifts = np.fft.irfft(-spectrum * residual[:, None] ** 2, count, axis=0)
    shifts /= np.maximum(1, lengths(shifts) / (LARGEST_SHIFT * pixel))[:, None]
    if not pinned.any():
        return polylines.along(ring, knots, places) + shifts

    pins = knots[:-1][pinned]
    merged = np.union1d(places, pins)
    pins = np.concatenate([pins[-1:] - length, pins, pins[:1] + length])
    upper = np.searchsorted(pins, merged, side="right")
    clearance = np.minimum(pins[upper] - merged, merged - pins[upper - 1])
    freedom = np.clip(clearance / (2 * width) - 0.5, 0, 1)
    return polylines.along(ring, knots, merged) + freedom[:, None] * polylines.along(
        shifts, np.append(places, length), merged
    )
