"""GeoJSON (RFC 7946). Coordinates are taken as a plane, as they are."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import shapely

from shapewave.errors import InputError, naming, warn_of_repair
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import from_geo_interface
from shapewave.geometry.frame import Frame
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.limits import read_at_most
from shapewave.io.options import ReadOptions

MAX_BYTES = 1 << 29
SIMPLE = ("Point", "LineString", "Polygon")
TYPES = (*SIMPLE, *(f"Multi{kind}" for kind in SIMPLE), "GeometryCollection", "Feature", "FeatureCollection")
# The properties that name and label a feature, in any case, the most telling first.
NAMES = ("name", "id", "title")
LABELS = ("label", "class", "classification", "category", "species")


def read_geojson(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    features, crs = _features(path)
    frame = Frame(crs=crs) if crs else None
    options.notes["coordinates"] = f"as they are, {f'in {crs[:80]}' if crs else 'with no map projection'}"
    placed = [feature for feature in features if _has_coordinates(feature["geometry"])]
    if not placed:
        raise InputError("it holds no geometry")
    warn_of_repair(len(features) - len(placed), "left out {} features that have no geometry")
    kinds = sorted({str(feature["geometry"].get("type")) for feature in placed})
    options.notes["features"] = f"{len(placed):,} ({', '.join(kinds)})"
    if not options.split or kinds == ["Point"]:  # a feature a point is how a GIS keeps one cloud
        shape = from_geo_interface({"type": "FeatureCollection", "features": placed}).replace(frame=frame)
        return shape.replace(label=_property(placed[0], LABELS)) if len(placed) == 1 else shape
    shapes = []
    for number, feature in enumerate(placed, 1):
        name = _property(feature, NAMES)
        with naming(f"feature {name or number}"):
            shapes.append(
                from_geo_interface(feature).replace(name=name, label=_property(feature, LABELS), frame=frame)
            )
    return shapes if len(shapes) > 1 or shapes[0].name else shapes[0]


def write_geojson(file: BinaryIO, item: Shape | Curves) -> None:
    """One feature, so that the file is one shape to every reader."""
    properties = {key: value for key in ("name", "label") if (value := getattr(item, key, None))}
    document: dict[str, Any] = {"type": "FeatureCollection"}
    if item.frame and item.frame.crs:  # from GeoJSON 2008; without it, metres would be taken for degrees
        document["crs"] = {"type": "name", "properties": {"name": item.frame.crs}}
    if isinstance(item, Shape) and item.prefers_boundary and isinstance(item.boundary, Curves):
        item = item.boundary
    if isinstance(item, Shape):
        finite = np.isfinite(item.points).all(axis=1)
        warn_of_repair(np.sum(~finite), "left out {} rows that are not finite, which JSON cannot hold")
        geometry = {"type": "MultiPoint", "coordinates": item.points[finite].tolist()}
    else:
        geometry = shapely.orient_polygons(item.to_shapely()).__geo_interface__
    feature = {"type": "Feature", "properties": properties, "geometry": geometry}
    file.write(json.dumps(document | {"features": [feature]}).encode() + b"\n")


def _features(path: Path) -> tuple[list[dict[str, Any]], str | None]:
    content = read_at_most(path, MAX_BYTES)
    with refusing("this is not a whole JSON file"):
        try:
            document = json.loads(content)
        except UnicodeDecodeError as error:
            raise InputError(
                f"byte {error.start:,} is not UTF-8, which GeoJSON must be; save it as UTF-8"
            ) from error
    match document:
        case {"crs": {"properties": {"name": str(crs)} | {"href": str(crs)}}}:
            pass
        case {"crs": {"type": str(authority), "properties": {"code": code}}}:
            crs = f"{authority}:{code}"
        case _:
            crs = ""
    if isinstance(document, dict) and document.get("type") == "FeatureCollection":
        document = document.get("features")
    members = document if isinstance(document, list) else [document]  # QuPath exports a bare list
    if not all(isinstance(member, dict) and member.get("type") in TYPES for member in members):
        raise InputError('this is JSON, but not GeoJSON, whose "type" is a geometry or a feature')
    return [
        {"geometry": None} | member
        if member["type"] == "Feature"
        else {"type": "Feature", "geometry": member}
        for member in members
    ], crs or None


def _has_coordinates(geometry: Any) -> bool:
    if not isinstance(geometry, dict | None):
        raise InputError("a feature's geometry is neither an object nor null")
    return geometry is not None and [] not in (geometry.get("coordinates"), geometry.get("geometries"))


def _property(feature: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    properties = feature.get("properties")
    values = {"id": feature.get("id")}
    if isinstance(properties, dict):
        values |= {key.lower(): value for key, value in properties.items()}
    for value in map(values.get, keys):
        if isinstance(value, dict):  # QuPath's classification
            value = value.get("name")
        if isinstance(value, str | int | float) and value != "":
            return str(value)
    return None
