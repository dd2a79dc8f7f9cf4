"""Other libraries' objects as Shapes. They are known by their attributes, so nothing is imported to ask."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, check_faces
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.colors import as_color
from shapewave.geometry.curves import Curves
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.meshes.topology import odd_edges
from shapewave.geometry.parts import NO_FACES, Part, joined
from shapewave.geometry.sampling.rows import POINTS_ON_ARCS
from shapewave.geometry.shape import Shape

Geometry = Shape | Curves | Mesh | ArrayLike  # and the objects of shapely, trimesh and Open3D


def as_shape(shape: Geometry) -> Shape:
    """A Shape as it is, a boundary or another library's object converted, or an (n, d) array as bare points."""
    return shape if isinstance(shape, Shape) else from_foreign(shape) or Shape(cast(ArrayLike, shape))


def from_foreign(item: Any) -> Shape | None:
    """The shape of a boundary or of a shapely, trimesh or Open3D object, or None for anything else."""
    if isinstance(item, Curves | Mesh):
        return Shape._standing_for(item)
    if mapping := getattr(item, "__geo_interface__", None):
        return from_geo_interface(mapping)
    part = part_of(item)
    return part.as_shape() if part else None


def part_of(item: Any) -> Part | None:
    if hasattr(item, "to_legacy"):  # Open3D's tensor classes
        item = item.to_legacy()
    if hasattr(item, "has_vertex_colors"):  # an Open3D mesh
        return _checked(item.vertices, colors=item.vertex_colors, faces=item.triangles)
    if hasattr(item, "has_normals"):  # an Open3D cloud
        return _checked(item.points, colors=item.colors, normals=item.normals)
    if hasattr(item, "vertices") and hasattr(item, "visual"):  # a trimesh mesh or cloud
        colors = item.visual.vertex_colors if item.visual.kind in ("vertex", "face") else ()
        return _checked(item.vertices, colors=colors, faces=getattr(item, "faces", NO_FACES))
    if hasattr(item, "graph") and hasattr(item, "geometry"):  # a trimesh scene
        nodes = [item.graph[node] for node in item.graph.nodes_geometry]
        parts = [part.placed(matrix) for matrix, name in nodes if (part := part_of(item.geometry[name]))]
        warn_of_repair(len(nodes) - len(parts), "left out {} objects that are neither meshes nor points")
        return joined(parts)
    return None


def _checked(vertices: Any, *, colors: Any, normals: Any = (), faces: Any = NO_FACES) -> Part:
    """These libraries give an empty array for what an object lacks."""
    attributes = {"color": as_color(np.asarray(colors)[:, :3])} if len(colors) else {}
    cloud = Shape(np.asarray(vertices), np.asarray(normals) if len(normals) else None, attributes=attributes)
    triangles = np.asarray(faces, dtype=np.int64).reshape(-1, 3)
    check_faces(triangles, len(cloud))
    return Part(cloud, triangles)


def from_geo_interface(mapping: Mapping[str, Any]) -> Shape:
    """A GeoJSON geometry, feature or collection as one shape.

    Polygons are merged into rings, in 2D, and closed lines are rings too. Points stay as they are.
    Open lines are arcs, and then the shape has no normals. Lines with heights give points along them, in 3D.
    """
    import shapely

    parts = _simple_parts(mapping)
    points, lines, polygons = (parts[shapely.get_dimensions(parts) == dim] for dim in range(3))
    if len(lines) + len(polygons) == 0:
        return Shape(shapely.get_coordinates(points, include_z=shapely.has_z(points).all()))
    warn_of_repair(len(points), "left out {} single points beside the outlines")
    if len(polygons) > 1:  # a shared border is no boundary, and an overlap is no hole
        valid = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
        polygons = shapely.get_parts(shapely.union_all(valid))
    closed = shapely.is_closed(lines)
    rings, arcs = [*shapely.get_rings(polygons), *lines[closed]], lines[~closed]
    heights = shapely.get_coordinates(lines, include_z=True)[:, 2]
    # Curves in space are only points. Many programs pad flat rings with z = 0.
    if not len(polygons) and np.isfinite(heights).all() and (heights.any() or not rings):
        lines = shapely.segmentize(lines, shapely.length(lines).sum() / POINTS_ON_ARCS or 1.0)
        points = shapely.get_coordinates(lines, include_z=True)
        return Shape(np.delete(points, (shapely.get_num_coordinates(lines).cumsum() - 1)[closed], axis=0))
    outlines = [shapely.get_coordinates(ring) for ring in rings]
    if not len(arcs):
        return Shape.from_rings(outlines)
    outlines = Curves.from_rings(outlines).rings if rings else []
    return Shape._standing_for(Curves._of(outlines, [shapely.get_coordinates(arc) for arc in arcs]))


def _simple_parts(mapping: Mapping[str, Any]) -> Any:
    """An array of shapely's points, lines and polygons."""
    import shapely
    import shapely.geometry

    try:
        with np.errstate(invalid="ignore"):
            parts = shapely.get_parts([shapely.geometry.shape(leaf) for leaf in _geometries(mapping)])
    except (
        AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError,
        shapely.errors.ShapelyError,
    ) as error:  # fmt: skip
        raise InputError(f"not a valid geometry: {error}") from error
    if not np.isfinite(shapely.get_coordinates(parts)).all():
        raise InputError("the geometry has coordinates that are not finite")
    return parts[~shapely.is_empty(parts)]


def _geometries(mapping: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    if mapping is None:  # a feature may have no geometry
        return
    if mapping["type"] == "Feature":
        yield from _geometries(mapping["geometry"])
    elif key := {"FeatureCollection": "features", "GeometryCollection": "geometries"}.get(mapping["type"]):
        for member in mapping[key]:
            yield from _geometries(member)
    else:
        yield mapping


def as_writable(item: Any) -> Any:
    """Another library's mesh as a Mesh of the same arrays, and its other objects as Shapes. The rest is left."""
    if isinstance(item, Shape | Curves | Mesh):
        return item
    if (part := part_of(item)) and len(part.faces):
        cloud, faces = part
        return Mesh(cloud.points, faces, attributes=cloud.attributes, closed=not len(odd_edges(faces)))
    return from_foreign(item) or item


def rows_of(item: Shape | Curves | Mesh) -> Floats:
    """What its attributes have a row for."""
    return item.points if isinstance(item, Shape) else item.vertices
