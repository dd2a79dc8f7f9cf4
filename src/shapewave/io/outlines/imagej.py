"""ImageJ's regions of interest. A ROI does not know its image's height, so y is minus the row.

roifile decodes the file. Its own coordinates are not used for boxes and composites, as they drop curves and rounding.
"""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import shapely
import svgelements as se
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from shapewave.arrays import Floats, lengths
from shapewave.errors import InputError, naming, warn, warn_of_repair
from shapewave.geometry.foreign import from_geo_interface
from shapewave.geometry.outlines.regions import filled
from shapewave.geometry.shape import Shape
from shapewave.io.damage import raising_logged_errors, refusing
from shapewave.io.limits import open_zip, read_at_most
from shapewave.io.options import ReadOptions
from shapewave.io.outlines import beziers

MAX_BYTES = 1 << 26
AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
LINES = {ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE}
OVERLAYS = {ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE}
STEPS_PER_KNOT = 16


def read_roi(path: Path, options: ReadOptions) -> Shape:
    roi = _decoded(read_at_most(path, MAX_BYTES))
    if roi.subtype in OVERLAYS:
        raise InputError(f"this ROI is an overlay of {roi.subtype.name.lower()}, which has no outline")
    _describe([roi], options)
    return _shape([_geometry(roi)])


def read_roi_zip(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    found = _unpacked(path)
    named = [(name, roi) for name, roi in found if roi.subtype not in OVERLAYS]
    if not named:
        raise InputError("this zip holds no ImageJ outlines; read_many takes a zip of other files")
    warn_of_repair(len(found) - len(named), "left out {} overlays of text or images")
    _describe([roi for _, roi in named], options)
    geometries, shapes = [], []
    for name, roi in named:
        with naming(name):
            geometries.append(_geometry(roi))
            if options.split:
                shapes.append(_shape(geometries[-1:]).replace(name=name))
    if options.split:
        return shapes
    n_slices = len({(roi.position, roi.z_position, roi.t_position) for _, roi in named} - {(0, 0, 0)})
    if n_slices > 1:
        warn(UserWarning(f"ROIs from {n_slices:,} slices lie over each other; read_many keeps them apart"))
    regions = [geometry for geometry in geometries if geometry.area] or geometries
    warn_of_repair(len(geometries) - len(regions), "left out {} line and point ROIs beside the regions")
    return _shape(regions)


def _unpacked(path: Path) -> list[tuple[str, ImagejRoi]]:
    rois, n_bytes = [], 0
    with path.open("rb") as file, refusing("this zip cannot be unpacked"), open_zip(file) as archive:
        for entry in archive.infolist():
            place = PurePosixPath(entry.filename.replace("\\", "/"))
            if place.suffix.lower() == ".roi" and not place.name.startswith("."):
                if (n_bytes := n_bytes + entry.file_size) > MAX_BYTES:
                    raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes of ROIs")
                with naming(place):
                    rois.append((place.stem, _decoded(archive.read(entry))))
    return rois


def _decoded(data: bytes) -> ImagejRoi:
    with refusing("this is not a whole ImageJ ROI"), raising_logged_errors("roifile"):
        return ImagejRoi.frombytes(data)


def _describe(rois: list[ImagejRoi], options: ReadOptions) -> None:
    kinds = Counter("composite" if roi.composite else roi.roitype.name.lower() for roi in rois)
    options.notes["ROIs"] = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    options.notes["coordinates"] = "pixels from the image's top left corner, y up: y = -row"


def _shape(geometries: list[Any]) -> Shape:
    upright = shapely.transform(shapely.GeometryCollection(geometries), lambda points: points * [1, -1] + 0.0)
    return from_geo_interface(upright.__geo_interface__)


def _geometry(roi: ImagejRoi) -> Any:
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        rings = beziers.flattened(_composite(roi.multi_coordinates) if roi.composite else _box(roi))
    elif roi.roitype in AREAS | LINES | {ROI_TYPE.POINT}:
        beziers.check_finite(stored := np.asarray(roi.coordinates()))
        points = stored.astype(float)
        if len(points) < 1 + (roi.roitype != ROI_TYPE.POINT):
            raise InputError("the ROI has too few points")
        if roi.roitype == ROI_TYPE.POINT:
            return shapely.MultiPoint(points)
        if roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) > 2:
            points = _spline(points, closed=roi.roitype in AREAS)
        if roi.roitype in LINES:
            return shapely.LineString(points)
        rings = [points]
    else:
        raise InputError(f"ROI type {roi.roitype.value} is not one that has an outline")
    if (region := filled(rings, even_odd=True)).is_empty:
        raise InputError("the ROI encloses nothing")
    return region


def _box(roi: ImagejRoi) -> list[Floats]:
    x, y, width, height = box = (
        (roi.xd, roi.yd, roi.widthd, roi.heightd)
        if roi.subpixelrect
        else (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    )
    beziers.check_finite(np.array(box))
    if roi.roitype == ROI_TYPE.OVAL:
        return beziers.ellipse(x + width / 2, y + height / 2, width / 2, height / 2)
    radius = max(0, roi.rounded_rect_arc_size) / 2
    return beziers.rectangle(x, y, width, height, radius, radius)


def _composite(stored: Any) -> list[Floats]:
    """The steps of a java.awt.geom.PathIterator: each a code, and then its points."""
    path = se.Path()
    steps = {0: (path.move, 1), 1: (path.line, 1), 2: (path.quad, 2), 3: (path.cubic, 3), 4: (path.closed, 0)}
    with refusing("the path of this composite ROI is damaged"):
        beziers.check_finite(stored)
        numbers = iter(stored.tolist())
        for code in numbers:
            step, n_points = steps[code]
            step(*[(next(numbers), next(numbers)) for _ in range(n_points)])
        return beziers.chains_of(path)


def _spline(knots: Floats, *, closed: bool) -> Floats:
    """Only the knots are stored. ImageJ's PolygonRoi.fitSpline spaces them by the root of their distance."""
    from scipy.interpolate import CubicSpline

    beziers.check_vertex_count(STEPS_PER_KNOT * len(knots))
    knots = np.vstack([knots, knots[0]]) if closed else knots
    places = np.append(0, np.maximum(np.sqrt(lengths(np.diff(knots, axis=0))), 1e-3).cumsum())
    steps = np.arange(STEPS_PER_KNOT * (len(knots) - 1) + 1) / STEPS_PER_KNOT
    if not (np.diff(places) > 0).all():
        raise InputError("the knots of this ROI's spline are damaged")
    spline = CubicSpline(places, knots, bc_type="periodic" if closed else "natural")
    points: Floats = spline(np.interp(steps, np.arange(len(knots)), places))
    return points[:-1] if closed else points
