"""The points of a shape, and how a boundary gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Floats, as_floats, frozen, lengths
from shapewave.errors import InputError
from shapewave.geometry.attributes import frozen_columns
from shapewave.geometry.curves import Curves
from shapewave.geometry.immutable import Immutable
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.sampling.rings import POINTS_PER_SMALL_RING, sample_rings
from shapewave.geometry.viewpoints import as_viewpoint

POINTS_ON_ARCS = 512  # at least, over all of them


@dataclass(frozen=True, eq=False, init=False)
class Rows(Immutable):
    points: Floats
    normals: Floats | None
    attributes: Mapping[str, Array]
    viewpoint: Floats | None

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike | None,
        attributes: Mapping[str, ArrayLike] | None,
        viewpoint: ArrayLike | None = None,
    ) -> None:
        points = frozen(as_floats(points, "points"))
        if points.size == 0:
            raise InputError("there are no points")
        if points.ndim != 2 or points.shape[1] not in (2, 3):
            raise InputError(f"points need shape (n, 2) or (n, 3), not {points.shape}")
        if normals is not None:
            normals = frozen(as_floats(normals, "normals"))
            if normals.shape != points.shape:
                raise InputError(f"normals have shape {normals.shape}, but points have {points.shape}")
        vars(self).update(
            points=points,
            normals=normals,
            attributes=frozen_columns(attributes, len(points), "points"),
            viewpoint=as_viewpoint(viewpoint, points),
        )


def sampled(
    boundary: Curves | Mesh,
    n_points: int | None = None,
    spacing: float | None = None,
    least: int = POINTS_PER_SMALL_RING,
) -> Rows:
    """Evenly spread points, each with the attributes of a vertex beside it. Arcs have no sides, so no normals."""
    boundary = boundary.solid
    boundary._check_usable("sampled")
    if isinstance(boundary, Mesh):
        from shapewave.geometry.sampling.meshes import sample_mesh  # on use, as it loads Numba

        points, normals, nearest = sample_mesh(boundary.vertices, boundary.faces, n_points)
        return Rows(points, normals, {key: values[nearest] for key, values in boundary.attributes.items()})
    points = normals = boundary.vertices[:0]
    if boundary.n_rings:
        points, normals = sample_rings(boundary.rings, n_points, spacing, least)
    if not boundary.closed:
        arcs = Curves._of([], boundary.arcs)
        points = np.vstack([points, arcs._subdivided(arcs.length / POINTS_ON_ARCS or 1.0).vertices])
    columns = {}
    if boundary.attributes:
        ends = boundary.simplices[boundary._proximity(points).simplices]
        nearest = ends[
            np.arange(len(ends)), lengths(boundary.vertices[ends] - points[:, None]).argmin(axis=1)
        ]
        columns = {key: values[nearest] for key, values in boundary.attributes.items()}
    return Rows(points, normals if boundary.closed else None, columns)
