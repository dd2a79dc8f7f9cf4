"""The two differentiable sums that every method is made of: ψ at points, and the inner product."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from shapewave.torch.host import HostBatch
from shapewave.wave.backends import Moments
from shapewave.wave.backends.batches import Batch, Tensors
from shapewave.wave.backends.device.atoms import DeviceBatch

FIELDS = len(Tensors._fields)


def prepare(atoms: Tensors, depth: float) -> Batch:
    """The atoms on the back end that suits their device. Their terms under exp(−depth) may be left out."""
    return (HostBatch if atoms.centres.is_cpu else DeviceBatch)(atoms, depth)


def at_points(
    atoms: Tensors, points: Tensor, *, relative: bool, depth: float | None = None
) -> tuple[Tensor, Tensor]:
    """ψ = values·exp(shifts) at points (b, m, d). The shifts count as constants."""
    if not points.shape[1]:
        return points.sum(dim=2).to(atoms.amplitudes.dtype), points.sum(dim=2)
    return _AtPoints.apply(relative, depth or atoms.depth, _differentiated(points), points, *atoms)  # type: ignore[no-any-return]


def inner(first: Tensors, second: Tensors, *, depth: float | None = None) -> Tensor:
    """⟨first, second⟩, of shape (b,)."""
    sides = [first] if first is second else [first, second]
    wanted = [_differentiated(*side) for side in sides]
    depth = depth or max(first.depth, second.depth)
    value: Tensor = _Inner.apply(wanted, depth, *(tensor for side in sides for tensor in side))
    return value


def _differentiated(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


class _AtPoints(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, relative: bool, depth: float, gradient: bool, points: Tensor, *atoms: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.batch, ctx.relative = prepare(Tensors(*atoms), depth), relative
        sums, shifts = ctx.batch.at_points(points, relative=relative, gradient=gradient)
        ctx.save_for_backward(points, sums[..., 1:], shifts, *atoms[:-1])
        ctx.mark_non_differentiable(shifts)
        return sums[..., 0].clone(), shifts

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        points, gradients, shifts, *parameters = ctx.saved_tensors
        by_points = (weights.conj()[..., None] * gradients).real if ctx.needs_input_grad[3] else None
        by_atoms = (None,) * len(parameters)
        if any(ctx.needs_input_grad[4:]):
            moments = ctx.batch.point_moments(points, weights, shifts if ctx.relative else None)
            by_atoms = moments.gradient(parameters)
        return None, None, None, by_points, *by_atoms, None


class _Inner(torch.autograd.Function):
    """Of two waves, or of one with itself. Moments give the value too, so the pairs are visited going forward."""

    @staticmethod
    def forward(ctx: Any, wanted: list[bool], depth: float, *tensors: Tensor) -> Tensor:
        sides = [Tensors(*tensors[at : at + FIELDS]) for at in range(0, len(tensors), FIELDS)]
        batches = [prepare(side, depth) for side in sides]
        ctx.save_for_backward(*tensors)
        ctx.moments = [
            own.overlap_moments(other) if wish else None
            for own, other, wish in zip(batches, batches[::-1], wanted, strict=True)
        ]
        value: Tensor
        if ctx.moments[-1]:
            value = ctx.moments[-1].total(sides[-1].amplitudes)
        elif ctx.moments[0]:
            value = ctx.moments[0].total(sides[0].amplitudes).conj_physical()
        else:
            value = batches[0].overlap(batches[-1])
        return value

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weight: Tensor) -> tuple[Tensor | None, ...]:
        factors = [weight, weight.conj()] if len(ctx.moments) == 2 else [2 * weight.real]
        gradients: list[Tensor | None] = [None, None]
        moments: Moments | None
        for side, (moments, factor) in enumerate(zip(ctx.moments, factors, strict=True)):
            parameters = ctx.saved_tensors[side * FIELDS :][: FIELDS - 1]
            gradients += (
                [*moments.gradient(parameters, factor[:, None]), None] if moments else [None] * FIELDS
            )
        return tuple(gradients)
