"""A loss between shapes: the squared distance between their waves, summed over scales."""

from __future__ import annotations

from collections.abc import Sequence
from math import pi
from typing import Literal

import torch
from torch import Tensor

from shapewave.arrays import as_positive
from shapewave.errors import InputError
from shapewave.torch import fields, sums
from shapewave.torch.inputs import require
from shapewave.torch.patches import Patches, estimated_areas
from shapewave.torch.wave import Wave, paired
from shapewave.wave.backends.batches import Tensors
from shapewave.wave.backends.protocol import depth_for

FINEST = 0.7  # σ, over that of the wider wave
LAM_IN_SIGMAS = 0.7  # so short that the two sides of a thin wall are all but orthogonal
CELL_IN_SIGMAS = 0.5  # patches that share such a cell, and face alike, count as one
POWER = 0.5  # of σ, in each scale's weight
WIDE = 2.0
EXACTNESS = 0.5  # the share of the usual digits that a loss needs


class WaveLoss(torch.nn.Module):
    """How far one surface is from another, seen at every scale from their spacing to their extent.

    Call it with two `Wave`s, the source and the target; either may be a batch. It is 0 where they agree, and
    has no units. Normals count, so both must face outwards. Each surface is weighted by its area: a mesh's
    own, or that which scattered points cover, however unevenly.

    Parameters
    ----------
    scales : sequence of float, optional
        The widths σ = √τ, in the data's units. By default they double from about the wider of the two waves'
        own σ, until they span both shapes.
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
        heard = torch.cat([(atoms.amplitudes != 0).any(dim=1) for atoms in sides])
        require((heard, "a wave whose amplitudes are all 0 has no shape"))
        with torch.no_grad():
            width = torch.maximum(*(fields.median(atoms.tau, atoms.present) for atoms in sides)).sqrt()
        depth, dim = EXACTNESS * depth_for(0, sides[0].tolerance), source.dim
        own, other = (
            Patches(
                x.centres,
                x.normals,
                x.amplitudes.real if wave.has_areas else estimated_areas(x, WIDE * width, depth),
            )
            for wave, x in zip((source, target), sides, strict=True)
        )
        # Lengths are measured in radii of the target, from its centroid.
        with torch.no_grad():
            (own_centre, own_radius), (centre, radius) = own.spread(), other.spread()
            radius = radius.maximum(width)
            extent = radius.maximum(own_radius) + (own_centre - centre).norm(dim=1)
            sigmas, shares = self._scales(FINEST * width, extent)
            sigmas = sigmas / radius
        levels = [own.minus(other).in_frame(centre, radius)]
        for sigma in sigmas[1:]:
            levels.append(levels[-1].merged(CELL_IN_SIGMAS * sigma))
        # A surface's squared norm is about σ^(2d − 1) while it looks flat, and σ^d once it looks like a point.
        squares = _squared_norms(Patches.stacked(levels), sigmas.ravel(), depth).view_as(sigmas)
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


def _squared_norms(patches: Patches, sigmas: Tensor, depth: float) -> Tensor:
    centres, normals, areas = patches
    sigmas = sigmas[:, None].expand_as(areas)
    atoms = Tensors(centres, normals, areas + 0j, sigmas**2, LAM_IN_SIGMAS * sigmas, areas != 0)
    return sums.inner(atoms, atoms, depth=depth).real
