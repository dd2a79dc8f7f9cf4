"""An atom for each triangle of a mesh or side of a polygon, as a function of the vertices."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shapewave.errors import InputError
from shapewave.torch.fields import root
from shapewave.torch.inputs import Kind, Layout, TensorLike, is_ragged, padded, require


class Faces(NamedTuple):
    """In 2D a face is a segment, and its area is its length."""

    centres: Tensor  # (b, f, d)
    normals: Tensor  # (b, f, d)
    areas: Tensor  # (b, f), 0 for padding
    corners: Tensor  # (b, f, d, d)
    layout: Layout

    @classmethod
    def of_mesh(cls, vertices: TensorLike, faces: TensorLike) -> Faces:
        points, layout = Kind.of(vertices).vectors(vertices, "vertices")
        (b, _, dim), each = points.shape, is_ragged(faces, 2) or getattr(faces, "ndim", 2) == 3
        parts = [_indices(part, dim, points.device) for part in (faces if each else [faces])]
        if each and len(parts) != b:
            raise InputError(f"there are vertices for {b} meshes, and faces for {len(parts)}")
        indices, counts = padded(parts), tuple(map(len, parts)) * (1 if each else b)
        limits = torch.tensor(layout.counts)[:, None, None].to(points.device, non_blocking=True)
        require(((indices >= 0) & (indices < limits), "a face names a vertex that is not there"))
        rows = indices.reshape(len(parts), -1, 1).expand(b, -1, dim)
        corners = points.gather(1, rows).unflatten(1, (-1, dim))
        return cls._of_corners(corners, Layout(counts, layout.batched, layout.ragged or len(set(counts)) > 1))

    @classmethod
    def of_polygon(cls, vertices: TensorLike) -> Faces:
        points, layout = Kind.of(vertices).vectors(vertices, "vertices")
        if points.shape[2] != 2 or min(layout.counts) < 3:
            raise InputError("a polygon needs three or more vertices in 2D")
        has_next = layout.present(points.device).roll(-1, dims=1)
        following = points.roll(-1, dims=1).where(has_next[..., None], points[:, :1])
        faces = cls._of_corners(torch.stack([points, following], dim=2), layout)
        enclosed = (faces.areas * ((faces.centres - points[:, :1]) * faces.normals).sum(dim=2)).sum(dim=1)
        return faces._replace(normals=faces.normals.where(enclosed[:, None, None] >= 0, -faces.normals))

    @property
    def spacing(self) -> Tensor:
        """The side of the face that a random place on each surface lies in, on average; of shape (b,)."""
        areas = self.areas.detach()
        typical = (areas * (areas / areas.sum(dim=1, keepdim=True))).sum(dim=1)
        return typical ** (1 / (self.centres.shape[2] - 1))

    @classmethod
    def _of_corners(cls, corners: Tensor, layout: Layout) -> Faces:
        first, *others = corners.unbind(2)
        side = others[0] - first
        if len(others) == 1:
            vector = torch.stack([side[..., 1], -side[..., 0]], dim=2)
        else:
            vector = torch.linalg.cross(side, others[1] - first) / 2
        areas = root(vector.square().sum(dim=2)) * layout.present(corners.device)
        flat = areas[..., None] == 0  # such a face has no amplitude, so any normal will do
        normals = (vector / areas[..., None].masked_fill(flat, 1)).masked_fill(flat, 1)
        return cls(corners.mean(dim=2), normals, areas, corners, layout)


def _indices(faces: TensorLike, dim: int, device: torch.device) -> Tensor:
    indices = faces if isinstance(faces, Tensor) else torch.from_numpy(np.array(faces, order="C"))
    if indices.shape[1:] != (dim,) or not len(indices) or indices.is_floating_point():
        raise InputError(f"faces in {dim}D need whole numbers of shape (f, {dim}), where f is not 0")
    return indices.to(device, torch.long)
