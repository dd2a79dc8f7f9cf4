"""A loss between shapes: the squared distance between their waves, summed over scales."""

from collections.abc import Sequence
from math import pi
from typing import Literal

import torch
from torch import Tensor

from shapewave.arrays import as_positive
from shapewave.errors import InputError
from shapewave.torch import fields, sums
from shapewave.torch.inputs import require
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
EXACTNESS = 0.4  # the share of the usual digits that a loss needs


class WaveLoss(torch.nn.Module):
    """How far one surface is from another, seen at every scale from their spacing to their extent.

    Call it with two `Wave`s, the source and the target; either may be a batch. It is 0 where they agree, and
    has no units. Normals count, so both must face outwards. Each surface is weighted by its area: a mesh's
    own, or that which scattered points cover, however unevenly.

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

    def forward(self, source: Wave, target: Wave) -> Tensor:
        *sides, batched = paired(source, target)
        nonzero = torch.cat([(atoms.amplitudes != 0).any(dim=1) for atoms in sides])
        require((nonzero, "a wave whose amplitudes are all 0 has no shape"))
        corners = [wave._corners_of(atoms) for wave, atoms in zip((source, target), sides, strict=True)]
        width, dim = self._width(sides, corners), source.dim
        depth = EXACTNESS * depth_for(0, sides[0].tolerance)
        own, other = (_patches(*side, width, depth) for side in zip(sides, corners, strict=True))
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
