"""The `Batch` protocol on one sum, of the overlaps of each row with all columns. Either may be points."""

from collections.abc import Callable
from functools import cache
from math import inf
from subprocess import CalledProcessError
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from shapewave.wave.backends.batches import Tensors
from shapewave.wave.backends.device import portable
from shapewave.wave.backends.device.blocks import BLOCK, FIELDS, LIFT, LOG_SIZE, morton_order, near_pairs
from shapewave.wave.backends.moments import Moments

VALUE, SLOPES = 2, 10  # real numbers that are summed for each row
THINNING = 32  # one atom in this many gives a first bound on a point's largest term


class Table(NamedTuple):
    """Atoms or points, sorted into blocks."""

    fields: Tensor  # (FIELDS, b, n′)
    order: Tensor  # (b, n) the caller's row of each, less the padding of the last block
    peak: Tensor  # (b, 1) the amplitude that log sizes are measured from

    @classmethod
    def of(cls, centres: Tensor, kappa: Tensor, tau: Tensor, lifts: Tensor, amplitudes: Tensor) -> Table:
        """Rows with a lift of −∞ take no part."""
        centres, kappa = (pad(vectors, (0, 3 - vectors.shape[2])) for vectors in (centres, kappa))
        order, sizes = morton_order(centres, lifts > -inf), amplitudes.abs()
        peak = sizes.amax(dim=1, keepdim=True).clamp(min=torch.finfo(sizes.dtype).tiny)
        fields = torch.stack(
            [*centres.unbind(2), *kappa.unbind(2), tau, lifts, (sizes / peak).log(), amplitudes.angle()]
        )
        fields = fields.gather(2, order.expand(FIELDS, -1, -1))
        fields[LIFT : LOG_SIZE + 1, :, tau.shape[1] :] = -inf
        return cls(fields, order[:, : tau.shape[1]], peak)

    @classmethod
    def of_points(cls, points: Tensor, lifts: Tensor, weights: Tensor) -> Table:
        return cls.of(points, torch.zeros_like(points), torch.zeros_like(lifts), lifts, weights)

    def as_given(self, rows: Tensor) -> Tensor:
        """Results (b, n′, k) in the caller's order."""
        rows = rows[:, : self.order.shape[1]]
        return torch.empty_like(rows).scatter_(1, self.order[..., None].expand_as(rows), rows)


class DeviceBatch:
    """See `Batch` for each method."""

    def __init__(self, atoms: Tensors, depth: float) -> None:
        centres, normals, amplitudes, tau, lam, present = self._atoms = atoms
        self._table = Table.of(
            centres, normals / lam[..., None], tau, present.to(tau.dtype).log(), amplitudes
        )
        self._dim, self._depth = centres.shape[2], depth

    def at_points(self, points: Tensor, *, relative: bool, gradient: bool) -> tuple[Tensor, Tensor]:
        shifts = torch.zeros_like(points[..., 0])
        rows = Table.of_points(points, shifts, shifts + 1)
        if relative:
            self._lift(rows.fields, self._table.fields)
            shifts = -rows.as_given(rows.fields[LIFT, ..., None])[..., 0].nan_to_num(posinf=0)
        sums = self._sums(rows, self._table, SLOPES if gradient else VALUE, points=True)
        return sums[..., : 1 + self._dim], shifts

    def point_moments(self, points: Tensor, weights: Tensor, shifts: Tensor | None) -> Moments:
        columns = Table.of_points(
            points, torch.zeros_like(weights.real) if shifts is None else -shifts, weights
        )
        sums = self._sums(self._table, columns, SLOPES, points=True)
        return Moments.from_slopes(sums, self._atoms.tau, self._dim)

    def overlap(self, other: Self) -> Tensor:
        sums = self._sums(self._table, other._table, VALUE, points=False)
        return (self._atoms.amplitudes.conj() * sums[..., 0]).sum(dim=1)

    def overlap_moments(self, other: Self) -> Moments:
        sums = self._sums(self._table, other._table, SLOPES, points=False)
        return Moments.from_slopes(sums, self._atoms.tau, self._dim)

    def _sums(self, rows: Table, columns: Table, width: int, points: bool) -> Tensor:
        out = rows.fields.new_zeros(*rows.fields.shape[1:], width)
        self._accumulate(rows.fields, columns.fields, out, self._depth, points)
        return torch.view_as_complex((rows.as_given(out) * columns.peak[..., None]).unflatten(2, (-1, 2)))

    def _lift(self, points: Tensor, atoms: Tensor) -> None:
        """Lift each point's largest term to 1. The largest among fewer atoms says how far to look."""
        if atoms.shape[2] > THINNING * BLOCK:
            fewer = atoms[..., ::THINNING]
            self._lift(points, torch.cat([fewer, fewer[..., : -fewer.shape[2] % BLOCK]], dim=2))
        else:
            points[LIFT] = inf
        largest = -points[LIFT, ..., None]
        self._accumulate(points, atoms, largest, 0.0, points=True)
        points[LIFT] = -largest[..., 0]

    def _accumulate(self, rows: Tensor, columns: Tensor, out: Tensor, depth: float, points: bool) -> None:
        for i, j in near_pairs(rows, columns, depth):
            _kernel(out.device)(rows, columns, i, j, out, dim=self._dim, points=points)


@cache
def _kernel(device: torch.device) -> Callable[..., None]:
    """Triton comes with PyTorch's CUDA builds for Linux. Its driver starts only where there is a C compiler."""
    if device.type != "cuda" or torch.version.cuda is None:
        return portable.accumulate
    try:
        from shapewave.wave.backends.device import fused

        fused.triton.runtime.driver.active.get_current_target()  # type: ignore[attr-defined]
    except ImportError, RuntimeError, CalledProcessError:
        return portable.accumulate
    return fused.accumulate
