"""Surfaces as flat patches with areas, which merge into fewer for a coarser view."""

from collections.abc import Sequence
from math import pi
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from shapewave.torch import sums
from shapewave.torch.inputs import require
from shapewave.torch.subdivision import subdivide
from shapewave.wave.backends.batches import Tensors
from shapewave.wave.wave import SIGMA_IN_SPACINGS

WIDE, NARROW = 3.0, 1.2  # kernels that measure the density of points, in widths
ALONE, FEW = 0.5, 16  # a point that covers this share of the wide kernel has no neighbours, as a few may
CELL_BITS = 57  # that the coordinates share, in a patch's key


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

    @classmethod
    def of_faces(cls, atoms: Tensors, corners: Tensor, step: Tensor) -> Patches:
        """Those of a mesh's wave, cut to a step."""
        faces, centroids, shares = subdivide(corners, atoms.present, step)
        centres = (centroids[..., None] * corners.take_along_dim(faces[..., None, None], dim=1)).sum(dim=2)
        normals = atoms.normals.take_along_dim(faces[..., None], dim=1)
        return cls(centres, normals, shares * atoms.amplitudes.real.gather(1, faces))

    @classmethod
    def evenly(cls, atoms: Tensors, area: Tensor) -> Patches:
        """Points that have equal shares of an area (b,)."""
        return cls(atoms.centres, atoms.normals, atoms.present * (area / atoms.present.sum(dim=1))[:, None])

    def unoriented(self) -> Patches:
        return self._replace(normals=torch.zeros_like(self.normals))

    def wave(self, sigmas: Tensor, lam_in_sigmas: float) -> Tensors:
        sigmas = sigmas.expand_as(self.areas)
        return Tensors(
            self.centres, self.normals, self.areas + 0j, sigmas**2, lam_in_sigmas * sigmas, self.areas != 0
        )

    def covering(self, width: Tensor, depth: float) -> Patches:
        """Weighted points with the areas that they cover.

        A wide kernel finds the local spacing, and one of that size evens out the points.
        """
        rough, nonzero = self._evened(WIDE * width[:, None], depth), self.areas > 0
        alone = rough.areas > ALONE * (pi**0.5 * WIDE * width[:, None]) ** (self.centres.shape[2] - 1)
        require(
            (
                (alone != nonzero).any(dim=1) | (nonzero.sum(dim=1) < FEW),
                "tau is far below the points' spacing; it is a squared length, in the data's units",
            )
        )
        spacing = rough.areas.where(nonzero, 1) ** (1 / (self.centres.shape[2] - 1)) * nonzero
        areas = rough._evened(NARROW * width[:, None].maximum(SIGMA_IN_SPACINGS * spacing), depth).areas
        # A narrow kernel sees mostly its own point, and so finds too little in all.
        return self._replace(areas=areas * (rough.areas.sum(dim=1) / areas.sum(dim=1))[:, None])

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
        (centres, normals, areas), bits = self, CELL_BITS // self.centres.shape[2]
        with torch.no_grad():
            # Flat faces often lie along the axes, and would flicker between cells with a corner at the origin.
            cells = (centres / cell[:, None, None] + 0.382).floor().long() & (2**bits - 1)
            keys = 8 * (areas > 0) + torch.cat([normals, -normals], dim=2).argmax(dim=2)
            for axis in cells.unbind(2):
                keys = keys << bits | axis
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

    def _evened(self, sigmas: Tensor, depth: float) -> Patches:
        """Each weight over the density of weight around it, which is the area that it stands for.

        A neighbour counts by 1 + ν·ν′, so the far side of a thin wall does not. That is two complex sums.
        """
        dim = self.centres.shape[2]
        peaks = self.areas / (pi * sigmas**2) ** ((dim - 1) / 2)
        terms = pad(pad(self.normals, (0, 3 - dim)), (0, 1), value=1).unflatten(2, (2, 2))
        terms = torch.view_as_complex(terms).movedim(2, 0).flatten(0, 1)
        envelope = self.unoriented().wave(sigmas, 1)
        twice = Tensors._make(torch.cat([x, x]) for x in envelope)._replace(
            amplitudes=terms * peaks.repeat(2, 1)
        )
        around, _ = sums.at_points(twice, twice.centres, relative=False, depth=depth)
        density = (around * terms.conj()).real.unflatten(0, (2, -1)).mean(dim=0)
        return self._replace(areas=self.areas / density.maximum(peaks).where(self.areas > 0, 1))
