"""A mesh as points with normals."""

import numpy as np

from shapewave.arrays import Floats, Ints, distinct_rows
from shapewave.errors import InputError
from shapewave.geometry.meshes.topology import area_vectors, parities
from shapewave.geometry.sampling.surfaces import sample_triangles

USUAL_POINTS = (20_000, 1_000_000)  # between these, one for each face


def sample_mesh(vertices: Floats, faces: Ints, n_points: int | None) -> tuple[Floats, Floats, Ints]:
    """Points, outward normals and the vertex nearest each. The order of the rows does not matter."""
    ranks = distinct_rows(vertices)[1][faces]
    order = np.lexsort(np.sort(ranks, axis=1).T)
    corners = np.take_along_axis(faces, ranks.argsort(axis=1), axis=1)[order]
    flipped = parities(ranks)[order] < 0
    if not area_vectors(vertices[corners]).any():
        raise InputError("the mesh's faces have no area")
    points, normals, nearest = sample_triangles(
        vertices[corners], n_points or int(np.clip(len(faces), *USUAL_POINTS))
    )
    normals[flipped[nearest // 3]] *= -1
    return points, normals, corners.ravel()[nearest]
