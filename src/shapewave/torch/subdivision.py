"""Faces cut into small pieces: in bands from the sharpest corner, and each band across, which suits slivers.

`corners` are (b, f, d, d), for segments or triangles, and only the faces that are `present` count.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Pieces(NamedTuple):
    faces: Tensor  # (b, n) that each is cut from
    centroids: Tensor  # (b, n, d), in barycentric coordinates
    shares: Tensor  # (b, n) of its face's area, 0 for padding


@torch.no_grad()
def subdivide(corners: Tensor, present: Tensor, step: Tensor) -> Pieces:
    """Into pieces no longer than each shape's step (b,)."""
    dim, (sides, order) = corners.shape[3], _sides(corners).sort(dim=2)
    cuts = (sides / step[:, None, None]).ceil().clamp(min=1).long()
    bands, across = cuts[..., -1], cuts[..., 0] ** (dim - 2)
    ends = (bands * across * present).cumsum(dim=1)
    rows = torch.arange(int(ends[:, -1].max()), device=ends.device).repeat(len(ends), 1)
    faces = torch.searchsorted(ends, rows, right=True).clamp(max=ends.shape[1] - 1)
    bands, across, ends = (x.gather(1, faces) for x in (bands, across, ends))
    number = (ends - 1 - rows).clamp(min=0)
    band, column = (number // across).to(sides.dtype), (number % across).to(sides.dtype)
    near, far, place = band / bands, (band + 1) / bands, (column + 0.5) / across
    share = far ** (dim - 1) - near ** (dim - 1)
    along = (dim - 1) / dim * (far**dim - near**dim) / share
    weights = torch.stack(
        [1 - along, along] if dim == 2 else [1 - along, along * place, along * (1 - place)], dim=2
    )
    weights = weights.scatter(2, order.take_along_dim(faces[..., None], dim=1), weights)
    return Pieces(faces, weights, share / across * (rows < ends))


def least_step(corners: Tensor, present: Tensor, count: Tensor) -> Tensor:
    """The step (b,) that gives about so many pieces, beyond one a face."""
    shortest, longest = (_sides(corners) * present[..., None]).aminmax(dim=2)
    step = longest.sum(dim=1) / count
    return step if corners.shape[3] == 2 else step.maximum(((shortest * longest).sum(dim=1) / count).sqrt())


def _sides(corners: Tensor) -> Tensor:
    """The length of the side opposite each corner. A segment gives its own, twice."""
    return torch.linalg.vector_norm(corners.roll(1, dims=2) - corners.roll(2, dims=2), dim=3)  # type: ignore[no-any-return]
