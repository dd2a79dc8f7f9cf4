"""Other libraries' objects as Shapes. They are known by their attributes, so nothing is imported to ask."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.sampling.rings import USUAL_POINTS
from shapewave.geometry.shape import Shape, concatenate


def from_geo_interface(mapping: Mapping[str, Any]) -> Shape:
    """A GeoJSON geometry, feature or collection as one shape.

    Polygons are merged and sampled as rings, in 2D, and so are closed lines. Points stay as they are.
    Open lines are sampled by length, and then the shape has no normals.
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
    shapes = []
    if rings or not len(arcs):
        shapes.append(Shape.from_rings([shapely.get_coordinates(ring) for ring in rings]))
    if len(arcs):
        if length := shapely.length(arcs).sum():
            arcs = shapely.segmentize(arcs, length / USUAL_POINTS)
        shapes.append(Shape(shapely.get_coordinates(arcs, include_z=not rings and shapely.has_z(arcs).all())))
    return concatenate(shapes)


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
