"""Faces of any size as triangles."""

import numpy as np

from shapewave.arrays import Floats, Ints, dots


def triangulate(vertices: Floats, sizes: Ints, corners: Ints) -> Ints:
    """Triangles (m, 3) from polygons, given as their sizes and their vertex indices end to end."""
    starts = np.cumsum(sizes) - sizes
    triangles = [np.empty((0, 3), dtype=np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        polygons = corners[starts[sizes == size, None] + np.arange(size)]
        fans = polygons[:, [(0, i, i + 1) for i in range(1, size - 1)]]
        if size > 3:
            spokes = vertices[polygons[:, 1:]] - vertices[polygons[:, :1]]
            blades = np.cross(spokes[:, :-1], spokes[:, 1:])
            normals = blades.sum(axis=1, keepdims=True)
            folded = (dots(blades, normals) < -1e-9 * dots(normals, normals)).any(axis=1)
            for index in np.flatnonzero(folded):
                triangles.append(_concave(vertices, polygons[index], normals[index, 0]))
            fans = fans[~folded]
        triangles.append(fans.reshape(-1, 3))
    return np.concatenate(triangles)


def _concave(vertices: Floats, polygon: Ints, normal: Floats) -> Ints:
    """A fan would spill out of this polygon, so triangulate its shadow along the normal's main axis."""
    import shapely

    axis = np.argmax(np.abs(normal))
    flat = vertices[polygon][:, [(axis + 1) % 3, (axis + 2) % 3]]
    region = shapely.make_valid(shapely.Polygon(flat), method="structure", keep_collapsed=False)
    pieces = shapely.orient_polygons(
        shapely.constrained_delaunay_triangles(region), exterior_cw=bool(normal[axis] < 0)
    )
    corners = shapely.points(shapely.get_coordinates(pieces))
    triangles: Ints = polygon[shapely.STRtree(shapely.points(flat)).nearest(corners)].reshape(-1, 4)[:, :3]
    return triangles
