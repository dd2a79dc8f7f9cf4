"""The meshes and point clouds of a file or a scene, put together as one Shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapewave.arrays import MAX_COORDINATE, Floats, Ints, unit
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.shape import Shape, all_rows

MAX_POINTS = 50_000_000
NO_FACES = np.empty((0, 3), dtype=np.int64)


class Part(NamedTuple):
    """Vertices in 3D, and the triangles (m, 3) over them. A point cloud has none."""

    cloud: Shape
    faces: Ints = NO_FACES

    def placed(self, matrix: Floats) -> Part:
        """Moved by a 4×4 matrix. A mirror image still faces outward."""
        linear = matrix[:3, :3]
        sign = -1 if np.linalg.det(linear) < 0 else 1
        normals = self.cloud.normals
        if normals is not None:
            cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
            normals = unit(sign * normals @ cofactors.T)
        cloud = self.cloud.replace(points=self.cloud.points @ linear.T + matrix[:3, 3], normals=normals)
        return Part(cloud, self.faces[:, ::sign])

    def as_shape(self) -> Shape:
        """A cloud as it is, or the shape of a mesh."""
        if not len(self.faces):
            return self.cloud
        return Shape.from_mesh(self.cloud.points, self.faces, attributes=self.cloud.attributes)


def joined(parts: Sequence[Part]) -> Part:
    """All the meshes as one or, if there are none, all the clouds."""
    if not parts:
        raise InputError("the scene has no meshes or points")
    if meshes := [part for part in parts if len(part.faces)]:
        loose = sum(len(part.cloud) for part in parts if not len(part.faces))
        warn_of_repair(loose, "left out {} vertices of points and lines beside the meshes")
        parts = meshes
    starts = np.cumsum([0, *(len(part.cloud) for part in parts[:-1])])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=True)])
    return Part(Shape(**vars(all_rows([part.cloud for part in parts]))), faces)


def check_vertices(vertices: Floats) -> None:
    if not (np.abs(vertices) < MAX_COORDINATE).all():
        raise InputError(f"some vertices are not finite, or lie beyond {MAX_COORDINATE:g}")
