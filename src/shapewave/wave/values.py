"""ψ at scattered points: term by term, or through a small grid when the atoms are wide."""

import numpy as np
from numpy.polynomial import chebyshev

from shapewave.arrays import Complexes, Floats, Ints, bounds
from shapewave.spatial.downsampling import strided
from shapewave.wave.backends import Atoms, Sums
from shapewave.wave.chebyshev import sum_series, terms_for
from shapewave.wave.grids import on_grid
from shapewave.wave.lattice import CELL_COST, bandwidth

PRODUCT_COST = 0.06  # of one node's share of the interpolation at a point
PROBES = 16
FAINT = 1e-4  # of Σ|a|: an interpolated value under this has lost too many digits


def values_at(atoms: Atoms, points: Floats, depth: float | None = None) -> Complexes:
    """ψ at points (m, d), accurate relative to the wave's peak."""
    floor = atoms.log_peak - (depth or atoms.parameters.depth)
    if (counts := _worth_interpolating(atoms, points, floor)) is not None:
        return _interpolate(atoms, points, counts, False)[:, 0]
    result = atoms.at_points(points, floor=floor)
    return result.value * np.exp(result.shift)


def sums_at(atoms: Atoms, points: Floats, *, gradient: bool = False) -> Sums:
    """ψ, and its gradient on request, accurate relative to each value however small. Without the local λ."""
    counts = _worth_interpolating(atoms, points, None)
    # A derivative across a thin set of queries would be mostly rounding.
    if counts is None or (gradient and counts.min() < 10):
        return atoms.at_points(points, gradient=gradient)
    columns, shift = (_interpolate(atoms, points, counts, gradient), np.zeros(len(points)))
    faint = np.abs(columns[:, 0]) < FAINT * np.abs(atoms.parameters.amplitudes).sum()
    exact = atoms.at_points(points[faint], gradient=gradient)
    columns[faint], shift[faint] = np.column_stack([exact.value, exact.gradient]), exact.shift
    return Sums(columns[:, 0], shift, columns[:, 1:])


def _worth_interpolating(atoms: Atoms, points: Floats, floor: float | None) -> Ints | None:
    """The Chebyshev nodes needed along each axis, if they cost less than the terms do."""
    if len(points) < 16 * PROBES:
        return None
    counts = terms_for(_radians(atoms, points))
    atom_count = len(atoms.parameters.centres)
    cost = counts.prod(dtype=float) * (CELL_COST * atom_count / len(points) + PRODUCT_COST) + counts.sum(
        dtype=float
    )
    if cost > atom_count:
        return None
    probes = points[strided(len(points), PROBES)]
    terms = atoms.at_points(probes, floor=floor).terms / len(probes)
    return counts if cost < terms else None


def _radians(atoms: Atoms, points: Floats) -> Floats:
    """The most that ψ's phase turns over half of the points' box, along each axis."""
    low, high = bounds(points)
    return np.asarray(bandwidth(*atoms.parameters.band, atoms.parameters.depth) * (high - low) / 2)


def _interpolate(atoms: Atoms, points: Floats, counts: Ints, gradient: bool) -> Complexes:
    """Columns of ψ and, on request, its derivatives."""
    low, high = bounds(points)
    middle, half = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
    axes = [c + radius * chebyshev.chebpts1(n) for c, radius, n in zip(middle, half, counts, strict=True)]
    series = on_grid(atoms, axes)
    for axis, centre, radius in zip(axes, middle, half, strict=True):
        # The nodes as they were rounded, which matters at map coordinates.
        inverse = np.linalg.inv(chebyshev.chebvander((axis - centre) / radius, len(axis) - 1))
        series = np.tensordot(series, inverse, (0, 1))
    fields = [series]
    for k, n in enumerate(counts if gradient else ()):
        slope = chebyshev.chebder(np.eye(n + 1, n), scl=1 / half[k])
        fields.append(np.moveaxis(np.tensordot(slope, series, (1, k)), 0, k))
    parts = np.array([part for field in fields for part in (field.real, field.imag)])
    return sum_series(parts, _radians(atoms, points), (points - middle) / half).view(np.complex128)
