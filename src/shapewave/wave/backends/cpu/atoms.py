"""The protocol, on NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np

from shapewave.arrays import Complexes, Floats, dots, in_3d, inverse_permutation
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.downsampling import evenly_spaced
from shapewave.spatial.locality import Nearby
from shapewave.spatial.tree import LEAF, Tree
from shapewave.wave.backends.cpu.adjoint import MOMENTS, sum_moments
from shapewave.wave.backends.cpu.layout import ROWS, SILENT, TOP_LOG_SIZE, pack
from shapewave.wave.backends.cpu.overlaps import OVERLAP_MOMENTS, sum_overlaps
from shapewave.wave.backends.cpu.scattered import sum_at_points
from shapewave.wave.backends.cpu.tiles import sum_on_tiles
from shapewave.wave.backends.protocol import Parameters, Sums, tile_points

PROBES = 16


class CpuAtoms:
    """See `Atoms` for each method."""

    def __init__(self, parameters: Parameters, tree: Tree) -> None:
        self.parameters, self._tree, (count, self._dim) = parameters, tree, parameters.centres.shape
        table = np.zeros((count, 7))
        table[:, : self._dim], table[:, 5], table[:, 6] = parameters.normals, parameters.tau, parameters.lam
        table[:, 3], table[:, 4] = parameters.amplitudes.real, parameters.amplitudes.imag
        self._packed = np.zeros((len(tree.boxes), 9)), np.empty((-(-count // LEAF), ROWS * LEAF))
        pack(*tree, table, *self._packed)
        self.log_peak = float(self._packed[0][1, TOP_LOG_SIZE])

    def at_points(
        self, points: Floats, *, floor: float | None = None, gradient: bool = False, laplacian: bool = False
    ) -> Sums:
        sums, shifts = np.empty((len(points), 5 if gradient else 1), np.complex128), np.empty(len(points))
        queries = Nearby(points, len(self._tree.order))
        cuts = (SILENT if floor is None else floor, self.parameters.depth)
        task = partial(sum_at_points, self._packed, in_3d(queries.points), *cuts, laplacian, (sums, shifts))
        terms = sum(in_chunks(task, len(points), label="evaluating"))
        sums, shifts = queries.restore(sums), queries.restore(shifts)
        return Sums(sums[:, 0], shifts, sums[:, 1 : 1 + self._dim], sums[:, -1].real, terms)

    def on_tiles(self, axes: Sequence[Floats], floor: float) -> Complexes:
        count, sizes = len(axes[0]), [axis.shape[1] for axis in axes]
        ticks = np.ascontiguousarray(np.hstack([*axes, np.zeros((count, 3 - self._dim))]))
        out = np.empty((count, *sizes, 1)[:4], np.complex128)
        sum_on_tiles(*self._packed, ticks, floor, out)
        return out.reshape(count, *sizes)

    def overlap(self, other: Self, about: Floats | None = None) -> Complexes:
        if about is None:
            return np.array([[self._overlaps(other, 1).sum()]])
        moments, dim = self._overlaps(other, OVERLAP_MOMENTS), self._dim
        local = np.empty((len(moments), dim + 1, dim + 1), np.complex128)
        local[:, 0, :] = local[:, :, 0] = moments[:, : dim + 1]
        local[:, 1:, 1:] = moments[:, 4:].reshape(-1, 3, 3)[:, :dim, :dim]
        shifts = np.tile(np.eye(dim + 1), (len(moments), 1, 1))
        shifts[:, 1:, 0] = self._tree.points[:, :dim] - about
        return np.asarray((shifts @ local @ shifts.mT).sum(axis=0))

    def overlap_terms(self, other: Self) -> float:
        count = len(self._tree.order)
        task = self._pairs(other, np.empty((count, 1), np.complex128))
        return count * float(np.mean([task(row, row + 1) for row in evenly_spaced(count, PROBES)]))

    def at_points_vjp(
        self, points: Floats, weights: Complexes, shifts: Floats | None = None, depth: float | None = None
    ) -> Parameters:
        depth = depth or self.parameters.depth
        if shifts is None:
            shifts = np.zeros(len(points))
        else:
            shifts, weights = shifts - self.log_peak, weights * np.exp(-self.log_peak)
        parts = sum_moments(*self._unit._packed, in_3d(points), np.conj(weights + 0j), shifts, depth)
        moments = (parts[:, :, 0] + 1j * parts[:, :, 1]).mT.reshape(-1, MOMENTS)
        return self._gradient(moments[:, 0], moments[:, 1:4], moments[:, 4])

    def on_tiles_vjp(self, axes: Sequence[Floats], weights: Complexes) -> Parameters:
        return self.at_points_vjp(tile_points(axes), weights.ravel())

    def overlap_vjp(self, other: Self, weight: complex = 1) -> Parameters:
        moments = weight * self._unit._overlaps(other, OVERLAP_MOMENTS).conj()
        return self._gradient(moments[:, 0], moments[:, 1:4], moments[:, 4::4][:, : self._dim].sum(axis=1))

    @cached_property
    def _unit(self) -> CpuAtoms:
        """With amplitudes of 1, as the gradient by an amplitude does not vanish with it."""
        ones = np.ones(len(self._tree.order), np.complex128)
        return CpuAtoms(self.parameters._replace(amplitudes=ones), self._tree)

    def _gradient(self, zeroth: Complexes, first: Complexes, second: Complexes) -> Parameters:
        """From each unit atom's weighted moments of 1, y = x − μ and |y|², in the tree's order.

        An atom is a·exp(−|y|²/τ + i ν·y/λ), and each derivative of that exponent is a polynomial in y.
        """
        rows, (_, normals, amplitudes, tau, lam) = inverse_permutation(self._tree.order), self.parameters
        zeroth, first = zeroth[rows], amplitudes[:, None] * first[rows, : self._dim]
        by_normal = -first.imag / lam[:, None]
        return Parameters(
            centres=2 * first.real / tau[:, None] + normals * ((amplitudes * zeroth).imag / lam)[:, None],
            normals=by_normal,
            amplitudes=zeroth.conj(),
            tau=(amplitudes * second[rows]).real / tau**2,
            lam=-dots(by_normal, normals) / lam,
        )

    def _overlaps(self, other: CpuAtoms, moments: int) -> Complexes:
        out = np.zeros((len(self._tree.order), moments), np.complex128)
        in_chunks(self._pairs(other, out), len(out), label="integrating")
        return out

    def _pairs(self, other: CpuAtoms, out: Complexes) -> partial[int]:
        floor = other.log_peak - other.parameters.depth
        return partial(sum_overlaps, self._packed[1], other._packed, self._dim, floor, out)
