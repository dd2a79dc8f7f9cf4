"""The protocol, on NumPy arrays."""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np

from shapewave.arrays import Array, Complexes, Floats, in_3d, inverse_permutation
from shapewave.runtime.jobs import blocks
from shapewave.runtime.threads import each, in_chunks
from shapewave.spatial.cylinders import cylinders_of
from shapewave.spatial.downsampling import evenly_spaced
from shapewave.spatial.locality import Nearby
from shapewave.spatial.tree import LEAF, Tree
from shapewave.wave.backends.cpu.adjoint import MOMENTS, sum_moments
from shapewave.wave.backends.cpu.layout import ROWS, SILENT, TOP_LOG_SIZE, pack
from shapewave.wave.backends.cpu.overlaps import COVARIANCE, SLOPES, VALUE, sum_overlaps
from shapewave.wave.backends.cpu.scattered import sum_at_points
from shapewave.wave.backends.cpu.tiles import sum_on_tiles, sum_tile_moments
from shapewave.wave.backends.moments import Moments
from shapewave.wave.backends.protocol import Parameters, Sums

PROBES = 16
MANY, FEW_EACH = 10_000, 8  # atoms, and atoms for each query, at which cylinders repay their making
LEAST_PART = 2048  # points whose moments are worth a thread
MOST_PARTS = 16  # as each has a row for every atom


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
        far = (
            floor is None and len(self._tree.order) >= MANY and FEW_EACH * len(points) > len(self._tree.order)
        )
        atoms = *self._packed, self._cylinders if far else np.empty((0, 8))
        task = partial(sum_at_points, atoms, in_3d(queries.points), *cuts, laplacian, (sums, shifts))
        terms = sum(in_chunks(task, len(points), label="evaluating"))
        sums, shifts = queries.restore(sums), queries.restore(shifts)
        return Sums(sums[:, 0], shifts, sums[:, 1 : 1 + self._dim], sums[:, -1].real, terms)

    def on_tiles(self, axes: Sequence[Floats], floor: float) -> Complexes:
        count, sizes = len(axes[0]), [axis.shape[1] for axis in axes]
        out = np.empty((count, *sizes, 1)[:4], np.complex128)
        sum_on_tiles(*self._packed, _ticks(axes), floor, out)
        return out.reshape(count, *sizes)

    def overlap(self, other: Self, depth: float, about: Floats | None = None) -> Complexes:
        amplitudes, dim = self.parameters.amplitudes[self._tree.order, None].conj(), self._dim
        moments = amplitudes * self._overlaps(other, depth, VALUE if about is None else COVARIANCE)
        if about is None:
            return np.array([[moments.sum()]])
        local = np.empty((len(moments), dim + 1, dim + 1), np.complex128)
        local[:, 0, :] = local[:, :, 0] = moments[:, : dim + 1]
        local[:, 1:, 1:] = moments[:, 4:].reshape(-1, 3, 3)[:, :dim, :dim]
        shifts = np.tile(np.eye(dim + 1), (len(moments), 1, 1))
        shifts[:, 1:, 0] = self._tree.points[:, :dim] - about
        return np.asarray((shifts @ local @ shifts.mT).sum(axis=0))

    def overlap_terms(self, other: Self, depth: float) -> float:
        count = len(self._tree.order)
        task = self._pairs(other, depth, np.zeros((count, VALUE), np.complex128))
        return count * float(np.mean([task(row, row + 1) for row in evenly_spaced(count, PROBES)]))

    def point_moments(
        self, points: Floats, weights: Complexes, depth: float, shifts: Floats | None = None
    ) -> Moments:
        if shifts is None:
            shifts = np.zeros(len(points))
        else:
            peak = self.log_peak if self.log_peak > SILENT else 0.0
            shifts, weights = shifts - peak, weights * np.exp(-peak)
        rows = Nearby(points, len(self._tree.order))
        points, weights, shifts = in_3d(rows.points), rows.sort(np.conj(weights + 0j)), rows.sort(shifts)
        cuts = blocks(max(len(points), 1), max(LEAST_PART, 1 + len(points) // MOST_PARTS))
        task = partial(sum_moments, *self._unit._packed)
        parts = each(lambda cut: task(points[cut], weights[cut], shifts[cut], depth), cuts, "differentiating")
        sums = reduce(np.add, parts)
        return self._moments((sums[:, :, 0] + 1j * sums[:, :, 1]).mT.reshape(-1, MOMENTS))

    def tile_moments(self, axes: Sequence[Floats], weights: Complexes, depth: float) -> Moments:
        planes = np.stack([weights.real, -weights.imag], axis=1)
        planes, leaves = planes.reshape((*planes.shape, 1)[:5]), len(self._packed[1])
        out = np.zeros((leaves * LEAF, MOMENTS), np.complex128)
        task = partial(sum_tile_moments, self._unit._packed, _ticks(axes), planes, -depth, out)
        in_chunks(task, leaves, label="differentiating", first=4)
        return self._moments(out)

    def overlap_moments(self, other: Self, depth: float) -> Moments:
        sums = self._as_given(self._overlaps(other, depth, SLOPES))
        return Moments.from_slopes(sums, self.parameters.tau, self._dim)

    @cached_property
    def _cylinders(self) -> Floats:
        return cylinders_of(self._tree, self._dim)

    @cached_property
    def _unit(self) -> CpuAtoms:
        """With amplitudes of 1, as the gradient by an amplitude does not vanish with it."""
        ones = np.ones(len(self._tree.order), np.complex128)
        return CpuAtoms(self.parameters._replace(amplitudes=ones), self._tree)

    def _as_given(self, rows: Array) -> Array:
        return rows.take(inverse_permutation(self._tree.order), axis=0)

    def _moments(self, table: Complexes) -> Moments:
        table = self._as_given(table)
        return Moments(table[:, 0], table[:, 1 : 1 + self._dim], table[:, 4])

    def _overlaps(self, other: CpuAtoms, depth: float, columns: int) -> Complexes:
        out = np.zeros((len(self._tree.order), columns), np.complex128)
        in_chunks(self._pairs(other, depth, out), len(out), label="integrating")
        return out

    def _pairs(self, other: CpuAtoms, depth: float, out: Complexes) -> partial[int]:
        return partial(sum_overlaps, self._packed[1], other._packed, self._dim, other.log_peak - depth, out)


def _ticks(axes: Sequence[Floats]) -> Floats:
    """A row for each tile, of its coordinates along three axes in turn."""
    return np.ascontiguousarray(np.hstack([*axes, np.zeros((len(axes[0]), 3 - len(axes)))]))
