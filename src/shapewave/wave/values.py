"""ψ at scattered points: term by term, or through a small grid when the atoms are wide."""

from functools import reduce

import numpy as np
from numpy.polynomial import chebyshev

from shapewave.arrays import Complexes, Floats
from shapewave.kernels.atoms import KX, KZ, RATE, Atoms
from shapewave.wave import sums

CELL_COST = 0.15  # of one atom's product on a grid, in terms summed at a point
PROBES = 16
BLOCK = 1 << 17  # numbers in a block of the interpolation, to stay in cache


def values_at(atoms: Atoms, points: Floats, *, workers: int | None) -> Complexes:
    """ψ at points (m, d), accurate relative to the wave's peak."""
    least = sums.floor(atoms)
    if len(points) > 16 * PROBES:
        low, high = np.array([(axis.min(), axis.max()) for axis in points.T]).T
        counts = _node_counts(atoms, (high - low) / 2)
        probes = points[:: len(points) // PROBES]
        terms = sums.at_points(atoms, probes, least=least, workers=workers).terms / len(probes)
        atom_count = atoms.leaves[:, 0].size
        cost = CELL_COST * counts.prod() * (atom_count + len(points)) + counts.sum() * len(points)
        if cost < terms * len(points):
            return _interpolate(atoms, points, low, high, counts.astype(int), workers)
    result = sums.at_points(atoms, points, least=least, workers=workers)
    return result.value * np.exp(result.shift)


def bandwidth(atoms: Atoms, depth: float) -> float:
    """The frequency along any axis beyond which the wave's spectrum has fallen by exp(−depth)."""
    carrier = np.abs(atoms.leaves[:, KX : KZ + 1]).max(axis=1)
    return float((carrier + 2 * np.sqrt(depth * atoms.leaves[:, RATE])).max())


def _node_counts(atoms: Atoms, half_widths: Floats) -> Floats:
    """Chebyshev coefficients of exp(iωx) are Bessel functions Jₙ(ω), which die within 8 ω^⅓ of n = ω."""
    radians = bandwidth(atoms, sums.depth(atoms)) * half_widths
    return np.where(half_widths > 0, np.ceil(radians + 8 * np.cbrt(radians) + 4), 1)


def _interpolate(
    atoms: Atoms, points: Floats, low: Floats, high: Floats, counts: Floats, workers: int | None
) -> Complexes:
    middle, half = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
    axes = [
        centre + radius * chebyshev.chebpts1(n)
        for centre, radius, n in zip(middle, half, counts, strict=True)
    ]
    coefficients = sums.on_grid(atoms, axes, workers=workers)
    for axis, centre, radius in zip(axes, middle, half, strict=True):
        # The nodes as they were rounded, which matters at map coordinates.
        inverse = np.linalg.inv(chebyshev.chebvander((axis - centre) / radius, len(axis) - 1))
        coefficients = np.tensordot(coefficients, inverse, (0, 1))
    matrix = np.stack([coefficients.real, coefficients.imag]).reshape(-1, counts[-1])
    out = np.empty((len(points), 2))
    step = max(256, BLOCK // len(matrix))
    for start in range(0, len(points), step):
        scaled = (points[start : start + step] - middle) / half
        *others, last = (chebyshev.chebvander(x, n - 1).T for x, n in zip(scaled.T, counts, strict=True))
        partial = (matrix @ last).reshape(2, *counts[:-1], -1)
        out[start : start + step] = reduce(_contract, others[::-1], partial).T
    return out.view(np.complex128)[:, 0]


def _contract(partial: Floats, basis: Floats) -> Floats:
    return np.asarray(np.einsum("...km,km->...m", partial, basis))
