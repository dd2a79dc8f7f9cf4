"""A file's vertices and faces, of any size, as a Shape."""

import numpy as np

from shapewave.arrays import MAX_COORDINATE, Array, Floats, Ints, dots
from shapewave.errors import InputError
from shapewave.geometry.parts import Part
from shapewave.geometry.shape import Shape
from shapewave.io.options import ReadOptions

RESTART = -1  # ends a strip of triangles


def shape_from_polygons(
    cloud: Shape, sizes: Ints, corners: Array, options: ReadOptions, *, first: int = 0
) -> Shape:
    """The cloud if no polygon has three corners, or else the mesh's shape."""
    if not (sizes >= 3).any():
        return shape_from_part(Part(cloud), options)
    if cloud.dim == 2:
        raise InputError("the mesh's vertices have no z")
    rows = check_corners(corners, len(cloud), first=first)
    # A polygon with a corner that is not finite is fanned, and the mesh then leaves those triangles out.
    places = np.where(np.abs(cloud.points) < MAX_COORDINATE, cloud.points, np.nan)
    return shape_from_part(Part(cloud, triangulate(places, sizes, rows)), options)


def shape_from_part(part: Part, options: ReadOptions) -> Shape:
    options.notes["vertices"] = f"{len(part.cloud):,}"
    faces = len(part.faces)
    options.notes["faces"] = f"{faces:,} triangles" if faces else "none, so a point cloud"
    return part.as_shape()


def check_corners(corners: Array, n_vertices: int, *, first: int = 0) -> Ints:
    """Rows of the vertices. `first` is the number that the file gives to row 0."""
    strange = ~((corners >= 0) & (corners < n_vertices) & (corners == np.rint(corners)))
    if strange.any():
        raise InputError(
            f"a face names vertex {corners[strange][0] + first:.10g}, but there are {n_vertices:,}"
        )
    return corners.astype(np.int64)


def strip_triangles(corners: Array) -> Array:
    """Triangles (m, 3) from strips end to end, in which every other one is wound backwards."""
    rows = np.arange(len(corners) - 2)
    odd = (rows - np.maximum.accumulate(np.where(corners[:-2] == RESTART, rows + 1, 0))) % 2
    triangles = corners[np.column_stack([rows, rows + 1 + odd, rows + 2 - odd])]
    joins = (triangles == np.roll(triangles, 1, axis=1)) | (triangles == RESTART)
    return np.asarray(triangles[~joins.any(axis=1)])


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
