"""Where a plane cuts triangles."""

import numpy as np

from shapewave.arrays import Floats, Ints, lengths, unit
from shapewave.geometry.meshes.topology import edge_keys, ends_of, half_edges
from shapewave.spatial.connectivity import chains_of


def plane_axes(normal: Floats) -> Floats:
    """Rows u and v, with u level and u × v along the unit normal. They are x and y for a normal along z."""
    u = np.cross([0.0, 0.0, 1.0], normal)
    u = unit(u) if lengths(u) > 1e-12 else np.array([1.0, 0.0, 0.0])
    return np.array([u, np.cross(normal, u)])


def cut(vertices: Floats, faces: Ints, heights: Floats) -> tuple[list[Floats], list[Floats]]:
    """The rings and arcs (k, 3) at height zero, with the solid on their left when seen from above."""
    above = (heights >= 0 if (heights < 0).any() else heights > 0)[faces]
    ahead = above[:, [1, 2, 0]]
    crossed = (above != ahead).any(axis=1)
    keys = edge_keys(*half_edges(faces[crossed])).reshape(-1, 3)
    ends = np.column_stack([keys[(above > ahead)[crossed]], keys[(above < ahead)[crossed]]])
    edges, segments = np.unique(ends, return_inverse=True)
    a, b = ends_of(edges).T
    # A vertex on the plane stays exact.
    a, b = np.where(np.abs(heights[a]) < np.abs(heights[b]), (a, b), (b, a))
    points = vertices[a] + (heights[a] / (heights[a] - heights[b]))[:, None] * (vertices[b] - vertices[a])
    rings, arcs = [], []
    for chain in chains_of(segments, points):
        line = points[chain][np.append(True, np.diff(points[chain], axis=0).any(axis=1))]
        if chain[0] == chain[-1] and len(line) > 3:
            rings.append(line[:-1])
        elif chain[0] != chain[-1] and len(line) > 1:
            arcs.append(line)
    return rings, arcs
