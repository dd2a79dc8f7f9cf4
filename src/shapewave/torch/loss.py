"""A loss between shapes: the squared distance between their waves, summed over scales."""

from collections.abc import Sequence
from math import pi
from typing import Literal

import torch
from torch import Tensor

from shapewave.arrays import as_positive
from shapewave.errors import InputError
from shapewave.torch import fields, sums
from shapewave.torch.inputs import Kind, TensorLike, require
from shapewave.torch.patches import Patches
from shapewave.torch.subdivision import least_step
from shapewave.torch.wave import Wave, paired
from shapewave.wave.backends.batches import Tensors
from shapewave.wave.backends.protocol import depth_for

# Lengths are in widths, the least σ that both shapes resolve, or in the σ of one scale.
FINEST_IN_WIDTHS = 0.7
STEP_IN_WIDTHS = 2.0  # faces are cut to this length
CLOSEST_IN_WIDTHS = 0.25  # patches are merged to this, which bounds the cost of the denser shape
LAM_IN_SIGMAS = 0.7  # short, so that the two sides of a thin wall overlap little
CELL_IN_SIGMAS = 0.8  # patches that share such a cell, and face alike, count as one
MOST_PATCHES = 4  # for each atom of the two waves
POWER = 0.5  # of σ, in each scale's weight
DISTANCE_WEIGHT = 3.0  # of free points from the target; more slows their spreading
EXACTNESS = 0.4  # the share of the usual digits that a loss needs


class WaveLoss(torch.nn.Module):
    """How far one surface is from another, seen at every scale from their spacing to their extent.

    Call it with the source and the target; either may be a batch. It is 0 where they agree, and has no units.
    Between two `Wave`s normals count, so both must face outwards, and each surface is weighted by its area: a
    mesh's own, or that which scattered points cover. Either may also be bare points, given as a `Wave`'s
    centres are, and then no normals count. A bare source is drawn to spread evenly over the target.

    Parameters
    ----------
    scales : sequence of float, optional
        The widths σ = √τ, in the data's units. By default they double from about the spacing that both
        waves resolve, until they span both shapes.
    reduction : {"mean", "sum", "none"}
        What to do with the losses of a batch.

    Examples
    --------
    >>> import torch
    >>> import shapewave.torch as swt
    >>> square = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    >>> shift = torch.tensor([9.0, 0], requires_grad=True)
    >>> swt.WaveLoss()(swt.Wave.from_polygon(square + shift), swt.Wave.from_polygon(square)).backward()
    >>> bool(shift.grad[0] > 0)
    True
    """

    def __init__(
        self, scales: Sequence[float] | None = None, *, reduction: Literal["mean", "sum", "none"] = "mean"
    ) -> None:
        super().__init__()
        self.scales = None if scales is None else sorted(as_positive(scales, "scales").ravel().tolist())
        self.reduction = reduction
        if self.scales == []:
            raise InputError("scales must hold at least one width")
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")

    def forward(self, source: Wave | TensorLike, target: Wave | TensorLike) -> Tensor:
        bare_source, bare_target = (not isinstance(side, Wave) for side in (source, target))
        target = _of_bare(target) if bare_target else target
        source = _of_bare(source, target) if bare_source else source
        *sides, batched = paired(source, target)
        nonzero = torch.cat([(atoms.amplitudes != 0).any(dim=1) for atoms in sides])
        require((nonzero, "a wave whose amplitudes are all 0 has no shape"))
        corners = [wave._corners_of(atoms) for wave, atoms in zip((source, target), sides, strict=True)]
        width, dim = self._width(sides, corners), source.dim
        depth = EXACTNESS * depth_for(0, sides[0].tolerance)
        other = _patches(sides[1], corners[1], width, depth)
        if bare_source:
            area = other.areas.sum(dim=1)
            own, other = (
                Patches.evenly(sides[0], area),
                Patches.evenly(sides[1], area) if bare_target else other,
            )
        else:
            own = _patches(sides[0], corners[0], width, depth)
        if bare_source or bare_target:
            own, other = own.unoriented(), other.unoriented()
        # Lengths are measured in radii of the target, from its centroid.
        with torch.no_grad():
            (own_centre, own_radius), (centre, radius) = own.spread(), other.spread()
            radius = radius.maximum(width)
            extent = radius.maximum(own_radius) + (own_centre - centre).norm(dim=1)
            sigmas, shares = self._scales(FINEST_IN_WIDTHS * width, extent)
            sigmas = sigmas / radius
        levels = [own.minus(other).in_frame(centre, radius)]
        for sigma in sigmas[1:]:
            levels.append(levels[-1].merged(CELL_IN_SIGMAS * sigma))
        waves = Patches.stacked(levels).wave(sigmas.reshape(-1, 1), LAM_IN_SIGMAS)
        squares = sums.inner(waves, waves, depth=depth).real.view_as(sigmas)
        # A surface's squared norm is about σ^(2d − 1) while it looks flat, and σ^d once it looks like a point.
        relative = squares * (sigmas ** (1 - 2 * dim) + sigmas**-dim) / (2 * pi) ** dim
        losses = (shares * sigmas**POWER * relative).sum(dim=0)
        if corners[0] is None:
            surface = sides[1] if corners[1] is None else other.wave(STEP_IN_WIDTHS * width[:, None], 1)
            losses = losses + DISTANCE_WEIGHT * _mean_distance(sides[0], surface) / radius
        if self.reduction == "none":
            return losses if batched else losses[0]
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def _scales(self, finest: Tensor, coarsest: Tensor) -> tuple[Tensor, Tensor]:
        """Widths (k, b), and how much each counts. The widest fades in, so that the loss has no jump."""
        if self.scales:
            return finest.new_tensor(self.scales)[:, None].expand(-1, len(finest)), finest.new_ones(())
        octaves = (coarsest / finest).log2().clamp(min=0)
        steps = torch.arange(int(octaves.max().ceil()) + 1, device=finest.device)[:, None]
        return finest * 2**steps, (octaves + 1 - steps).clamp(0, 1)

    def _width(self, sides: Sequence[Tensors], corners: Sequence[Tensor | None]) -> Tensor:
        """The least σ that both shapes resolve. Points resolve their own; faces are cut, but only so far."""
        widths = [fields.median(atoms.tau, atoms.present).sqrt() for atoms in sides]
        width = torch.minimum(*widths)
        most = MOST_PATCHES * torch.cat([x.present for x in sides], dim=1).sum(dim=1)
        if self.scales:
            width = torch.full_like(width, self.scales[0] / FINEST_IN_WIDTHS)
        for atoms, own, faces in zip(sides, widths, corners, strict=True):
            width = width.maximum(own if faces is None else least_step(faces, atoms.present, most))
        return width.detach()


def _patches(atoms: Tensors, corners: Tensor | None, width: Tensor, depth: float) -> Patches:
    if corners is not None:
        return Patches.of_faces(atoms, corners, STEP_IN_WIDTHS * width).merged(CLOSEST_IN_WIDTHS * width)
    points = Patches(atoms.centres, atoms.normals, atoms.amplitudes.abs())
    return points.merged(CLOSEST_IN_WIDTHS * width).covering(width, depth)


def _of_bare(points: TensorLike, target: Wave | None = None) -> Wave:
    """With one normal for all. A source takes the spacing that it would have on its target, wherever it is now."""
    kind = Kind.of(points)
    centres, layout = kind.vectors(points, "points")
    normals, tau = layout.per_atom(torch.ones_like(centres)), None
    if target is not None:
        atoms, counts = target.atoms, layout.present(kind.device).sum(dim=1)
        # Batches that do not pair are refused later.
        taus = fields.median(atoms.tau, atoms.present).detach() * atoms.present.sum(dim=1) ** (
            2 / (target.dim - 1)
        )
        taus = taus if len(taus) == len(counts) else taus.mean()
        tau = layout.per_shape(taus.to(kind.device, kind.dtype) / counts ** (2 / (target.dim - 1)))
    return Wave(points, normals, tau=tau)


def _mean_distance(points: Tensors, target: Tensors) -> Tensor:
    """Of points, however little area they cover. Waves alone let a few hide in a clump, or far from the rest."""
    distances = fields.unsigned_distance(target._replace(present=target.amplitudes != 0), points.centres)
    shares = points.amplitudes.abs()
    return (shares * distances).sum(dim=1) / shares.sum(dim=1)
