"""Tensors on the CPU, handed wave by wave to the compiled kernels, which work in float64."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
import torch
from torch import Tensor

from shapewave.arrays import Array
from shapewave.runtime.settings import thread_pool, using
from shapewave.wave.backends import Moments, Parameters, prepare
from shapewave.wave.backends.batches import Tensors
from shapewave.wave.integrals import integrate, integrate_moments
from shapewave.wave.values import sums_at, values_at


class HostBatch:
    """See `Batch` for each method."""

    def __init__(self, atoms: Tensors, depth: float) -> None:
        self._present, self._depth, self._dtype = atoms.present.numpy(), depth, atoms.amplitudes.dtype
        arrays = [as_array(tensor) for tensor in atoms[:5]]
        self._waves = _each(
            lambda k: prepare(Parameters._make(array[k, self._present[k]] for array in arrays)),
            len(self._present),
        )

    def at_points(self, points: Tensor, *, relative: bool, gradient: bool) -> tuple[Tensor, Tensor]:
        def evaluate(k: int) -> tuple[Array, Array]:
            atoms, x = self._waves[k], as_array(points[k])
            shifts = np.zeros(len(x))
            if relative:
                sums = sums_at(atoms, x, gradient=gradient)
                # Shifts are rounded as they will be returned, since the adjoint starts from them.
                clipped = sums.shift.clip(min=torch.finfo(points.dtype).min)
                shifts = as_array(torch.from_numpy(clipped).to(points.dtype))
            elif gradient:
                sums = atoms.at_points(x, floor=atoms.log_peak - self._depth, gradient=True)
            else:
                return values_at(atoms, x, self._depth)[:, None], shifts
            return np.column_stack([sums.value, sums.gradient]) * np.exp(sums.shift - shifts)[:, None], shifts

        sums, shifts = map(np.stack, zip(*_each(evaluate, len(points)), strict=True))
        return torch.from_numpy(sums).to(self._dtype), torch.from_numpy(shifts).to(points.dtype)

    def point_moments(self, points: Tensor, weights: Tensor, shifts: Tensor | None) -> Moments:
        def moments(k: int) -> Moments:
            shifted = None if shifts is None else as_array(shifts[k])
            return self._waves[k].point_moments(
                as_array(points[k]), as_array(weights[k]), self._depth, shifted
            )

        return self._padded(_each(moments, len(points)))

    def overlap(self, other: Self) -> Tensor:
        sums = _each(
            lambda k: integrate(self._waves[k], other._waves[k], depth=self._depth), len(self._waves)
        )
        return torch.from_numpy(np.ravel(sums)).to(self._dtype)

    def overlap_moments(self, other: Self) -> Moments:
        def moments(k: int) -> Moments:
            return integrate_moments(self._waves[k], other._waves[k], depth=self._depth)

        return self._padded(_each(moments, len(self._waves)))

    def _padded(self, moments: Sequence[Moments]) -> Moments:
        fields = []
        for parts in zip(*moments, strict=True):
            rows = np.zeros((*self._present.shape, *parts[0].shape[1:]), np.complex128)
            rows[self._present] = np.concatenate(parts)
            fields.append(torch.from_numpy(rows).to(self._dtype))
        return Moments(*fields)


def as_array(tensor: Tensor) -> Array:
    """In double precision, on the CPU."""
    return tensor.numpy(force=True).astype(np.complex128 if tensor.is_complex() else np.float64, copy=False)


@contextmanager
def threads() -> Iterator[None]:
    """As many as PyTorch is allowed."""
    with using(workers=torch.get_num_threads(), progress=False), thread_pool():
        yield


def _each[Result](task: Callable[[int], Result], count: int) -> list[Result]:
    with threads():
        return [task(k) for k in range(count)]
