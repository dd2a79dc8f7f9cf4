"""Surfaces as flat patches with areas, which merge into fewer for a coarser view."""

from __future__ import annotations

from collections.abc import Sequence
from math import pi
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from shapewave.torch import sums
from shapewave.wave.backends.batches import Tensors

CELL_BITS = 19  # of each coordinate, in a cell's key


class Patches(NamedTuple):
    centres: Tensor  # (b, n, d)
    normals: Tensor  # (b, n, d), shorter than 1 where a patch is bent
    areas: Tensor  # (b, n), 0 for padding, and negative for a surface that is subtracted

    @classmethod
    def stacked(cls, batches: Sequence[Patches]) -> Patches:
        """One batch of them all."""
        count = max(batch.areas.shape[1] for batch in batches)
        return cls._make(
            torch.cat([pad(x, (0, 0) * (x.ndim - 2) + (0, count - x.shape[1])) for x in parts])
            for parts in zip(*batches, strict=True)
        )

    def spread(self) -> tuple[Tensor, Tensor]:
        """The centroid (b, d), and the root mean square distance from it (b,)."""
        shares = self.areas / self.areas.sum(dim=1, keepdim=True)
        centre = (shares[..., None] * self.centres).sum(dim=1)
        return centre, (shares * (self.centres - centre[:, None]).square().sum(dim=2)).sum(dim=1).sqrt()

    def minus(self, other: Patches) -> Patches:
        return Patches._make(
            torch.cat(x, dim=1) for x in zip(self, other._replace(areas=-other.areas), strict=True)
        )

    def in_frame(self, origin: Tensor, unit: Tensor) -> Patches:
        areas = self.areas / unit[:, None] ** (origin.shape[1] - 1)
        return Patches((self.centres - origin[:, None]) / unit[:, None, None], self.normals, areas)

    def merged(self, cell: Tensor) -> Patches:
        """One patch for those of one sign that share a cell of a grid, and face along the same axis."""
        centres, normals, areas = self
        with torch.no_grad():
            # Flat faces often lie along the axes, and would flicker between cells with a corner at the origin.
            cells = (centres / cell[:, None, None] + 0.382).floor().long() & (2**CELL_BITS - 1)
            keys = 8 * (areas > 0) + torch.cat([normals, -normals], dim=2).argmax(dim=2)
            for axis in cells.unbind(2):
                keys = keys << CELL_BITS | axis
            keys, order = keys.masked_fill(areas == 0, 2**62).sort(dim=1)
            groups = pad((keys[:, 1:] != keys[:, :-1]).cumsum(dim=1), (1, 0))
            count, groups = int(groups[:, -1].max()) + 1, torch.empty_like(groups).scatter_(1, order, groups)
        rows = areas[..., None] * pad(torch.cat([centres, normals], dim=2), (0, 1), value=1)
        totals = rows.new_zeros(len(rows), count, rows.shape[2]).scatter_add(
            1, groups[..., None].expand_as(rows), rows
        )
        areas = totals[..., -1]
        centres, normals = (totals[..., :-1] / areas.where(areas != 0, 1)[..., None]).chunk(2, dim=2)
        return Patches(centres, normals, areas)


def estimated_areas(atoms: Tensors, width: Tensor, depth: float) -> Tensor:
    """The area that each point stands for: its weight, over the density of weight on its side of the surface.

    A neighbour counts by 1 + ν·ν′, so the far side of a thin wall does not. Those four terms are two complex sums.
    """
    dim, weights = atoms.centres.shape[2], atoms.amplitudes.abs()
    tau = width.square()[:, None].expand_as(weights)
    terms = torch.view_as_complex(pad(pad(atoms.normals, (0, 3 - dim)), (0, 1), value=1).unflatten(2, (2, 2)))
    terms = terms.movedim(2, 0).flatten(0, 1)
    envelope = Tensors._make(
        torch.cat([x, x]) for x in atoms._replace(normals=0 * atoms.normals.detach(), tau=tau)
    )
    envelope = envelope._replace(amplitudes=terms * weights.repeat(2, 1))
    around, _ = sums.at_points(envelope, envelope.centres, relative=False, depth=depth)
    crowd: Tensor = (around * terms.conj()).real.unflatten(0, (2, -1)).mean(dim=0)
    return (pi * tau) ** ((dim - 1) / 2) * weights / crowd.maximum(weights).where(weights > 0, 1)
