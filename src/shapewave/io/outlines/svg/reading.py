"""An SVG drawing as one upright shape, in its user units from the page's bottom left corner."""

import re
from dataclasses import replace
from math import isclose
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import shapely

from shapewave.arrays import Floats, unit
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.foreign import from_geo_interface
from shapewave.geometry.frame import Page
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.io.damage import refusing
from shapewave.io.limits import read_at_most
from shapewave.io.options import ReadOptions
from shapewave.io.outlines.beziers import check_finite
from shapewave.io.outlines.svg.document import Document, Mark, tag_of
from shapewave.io.outlines.svg.geometry import Size, fitted, length, transform, view_box
from shapewave.io.outlines.svg.painting import painted
from shapewave.io.outlines.svg.styles import Style, number
from shapewave.io.outlines.svg.writing import PAGE, WAY_BACK

MAX_BYTES = 1 << 27
PAGE_ATTRIBUTES = ("width", "height", "viewBox", "preserveAspectRatio")
WINDOW = (float(PAGE), float(PAGE))  # what percentages are of, in a drawing that states no size


def read_svg(path: Path, options: ReadOptions) -> Shape:
    root = _root(path)
    # What overflows is refused for not being finite.
    with refusing("its drawing cannot be understood"), np.errstate(all="ignore"):
        return _drawing(Document(root), options.notes)


def _root(path: Path) -> Element:
    content = read_at_most(path, MAX_BYTES)
    with refusing("this is not a whole SVG file"):
        root = fromstring(content)  # expat opens no external entity, and bounds how far the others expand
    if tag_of(root) != "svg":
        raise InputError(f"this is XML, but not SVG: it starts with <{root.tag[:80]}>")
    return root


def _drawing(document: Document, notes: dict[str, str]) -> Shape:
    style = {name: value for name, value in document.root.attrib.items() if name in PAGE_ATTRIBUTES}
    size = _size(style)
    viewport = fitted(style, size or WINDOW)[1]
    marks = document.marks(viewport)
    if not marks:
        raise _nothing_drawn(document)
    left, top = (view_box(style) or [0, 0])[:2]
    sheet = shapely.box(left, top, left + viewport[0], top + viewport[1])
    page = _page(style, size or _reach(marks))
    corner, scale = np.array(page.corner), np.array(page.scale)
    notes["coordinates"] = "user units from the page's bottom left corner, y up"

    way_back = _way_back(document.root)
    if way_back is not None:
        corner, scale = way_back
        sheet, notes["coordinates"] = shapely.Polygon(), "those of the data that it was written from"
    if way_back is not None and any(map(_is_dot, marks)):
        shape = _dots(marks, scale)
    else:
        region, arcs = painted(marks, sheet, notes)
        if region.is_empty and not arcs:
            raise _nothing_drawn(document)
        parts = shapely.get_parts([region, *arcs])
        notes["outlines"] = f"{len(shapely.get_rings(parts)):,} closed, {len(arcs):,} open"
        if size and way_back is None:
            warn_of_repair(shapely.disjoint(parts, sheet).sum(), "kept {} parts that lie off the page")
        upright = shapely.transform(shapely.GeometryCollection(list(parts)), lambda points: points / scale)
        shape = from_geo_interface(upright.__geo_interface__)
    for kind, count in document.left_out.items():
        warn_of_repair(count, f"left out {{}} {kind}")
    return Affine.from_parts(np.eye(2), corner)(shape).replace(frame=_rescaled(page, corner, scale))


def _size(style: Style) -> Size | None:
    """The page in pixels. A side that is left to the window follows the viewBox."""
    width, height = (
        0.0 if style.get(side, "%").strip().endswith(("%", "vw", "vh")) else length(style, side, WINDOW)
        for side in ("width", "height")
    )
    if box := view_box(style):
        zoom = width / box[2] or height / box[3] or PAGE / max(box[2:])
        width, height = width or zoom * box[2], height or zoom * box[3]
    return (width, height) if min(width, height) > 0 else None


def _reach(marks: list[Mark]) -> Size:
    """A page for a drawing that has none."""
    ends = np.concatenate([chain[:, [0, 3]] for mark in marks for chain in mark.chains])
    width, height = np.maximum(1, ends.max(axis=(0, 1))).tolist()
    return width, height


def _page(style: Style, size: Size) -> Page:
    fit = transform(fitted(style, size)[0])
    zoom = fit[0, 0]  # the unit is that of u, as preserveAspectRatio="none" can stretch v
    pixels = [max(1, round(side)) for side in size]
    return Page(
        size=tuple(pixels),
        spacing=tuple((np.divide(size, pixels) / zoom).tolist()),
        corner=(float(fit[0, 2] / zoom), float((size[1] - fit[1, 2]) / zoom)),
        scale=(1.0, float(-zoom / fit[1, 1])),
        attributes=tuple(style.items()),
    )


def _rescaled(page: Page, corner: Floats, scale: Floats) -> Page | None:
    """The page in other coordinates, if those too start at its bottom left corner."""
    ratio = page.scale / scale
    if not np.allclose(corner / ratio, page.corner, rtol=0, atol=1e-6 * min(page.spacing)):
        return None
    spacing = page.spacing * ratio
    return replace(
        page, spacing=tuple(spacing.tolist()), corner=tuple(corner.tolist()), scale=tuple(scale.tolist())
    )


def _way_back(root: Element) -> tuple[Floats, Floats] | None:
    """The corner and the scale that `write_svg` recorded."""
    pattern = re.escape(WAY_BACK).replace(r"\{\}", r"(\S+)")
    if not (match := re.fullmatch(pattern, " ".join(root.findtext("{*}desc", "").split()))):
        return None
    x, across, y, down = numbers = [float(text) for text in match.groups()]
    if not (np.isfinite(numbers).all() and min(across, down) > 0):
        raise InputError("the coordinates in its desc element are damaged")
    return np.array([x, y]), np.array([across, -down])


def _is_dot(mark: Mark) -> bool:
    """`write_svg` gives a point the radius of its pen, which tells it from a circle that an editor added."""
    return isclose(number(mark.style.get("r", "")), number(mark.style["stroke-width"]), rel_tol=1e-5)


def _dots(marks: list[Mark], scale: Floats) -> Shape:
    """Points as `write_svg` draws them: circles, and one path with a tick for each normal."""
    check_finite(np.concatenate([chain for mark in marks for chain in mark.chains]))
    points = np.array([mark.chains[0][:, 0].mean(axis=0) for mark in marks if _is_dot(mark)]) / scale
    paths = (mark.chains for mark in marks if mark.style["tag"] == "path" and len(mark.chains) == len(points))
    ticks = np.array([tick[-1, -1] - tick[0, 0] for tick in next(paths, [])])
    warn_of_repair(len(marks) - len(points) - bool(len(ticks)), "left out {} shapes beside the points")
    return Shape(points, unit(ticks / scale) if len(ticks) else None)


def _nothing_drawn(document: Document) -> InputError:
    advice = {"texts": "; convert its text to paths", "images": "; read the image in it as a file of its own"}
    return InputError("it shows no outlines" + "".join(advice.get(kind, "") for kind in document.left_out))
