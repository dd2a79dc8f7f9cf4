"""SVG drawings of curves and of 2D points."""

import re
from collections.abc import Callable
from html import escape
from typing import BinaryIO

import numpy as np

from shapewave.arrays import Floats, bounds, longest_side, unit
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import rows_of
from shapewave.geometry.frame import Frame, Page
from shapewave.geometry.shape import Shape

PAGE, MARGIN = 800, 16  # pixels, for a drawing that has no source image
INK = "#d1495b"
WAY_BACK = "The page's point (u, v) is x = {} + u / {}, y = {} - v / {}"


def write_svg(file: BinaryIO, item: Shape | Curves) -> None:
    points = rows_of(item)
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    if not len(finite):
        raise InputError("there is nothing to draw")
    size, corner, scale = _page(points[finite], item.frame)
    sizing = {"width": str(size[0]), "height": str(size[1]), "viewBox": f"0 0 {size[0]} {size[1]}"}
    pen = max(size) / 600
    if isinstance(page := item.frame, Page):
        sizing, corner, scale = dict(page.attributes), np.array(page.corner), np.array(page.scale)
        pen *= page.spacing[0] * page.scale[0]
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in sizing.items())

    def place(points: Floats) -> Floats:
        return (points - corner) * scale

    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg"{attributes}>',
        *_title(item),
        f"<desc>{WAY_BACK.format(corner[0], scale[0], corner[1], -scale[1])}</desc>",
        f'<g fill="none" stroke="{INK}" stroke-width="{pen:.3g}" stroke-linejoin="round">',
        *(_curves(item, place) if isinstance(item, Curves) else _dots(item.select(finite), place, pen)),
        "</g>",
        "</svg>\n",
    ]
    file.write("\n".join(lines).encode())


def _page(points: Floats, frame: Frame | None) -> tuple[tuple[int, ...], Floats, Floats]:
    """The page's size, the point at its top left corner, and its pixels per unit along x and y."""
    if frame and frame.size and not frame.affine:
        return frame.size, np.array([0, frame.size[1] * frame.spacing[1]]), np.divide([1, -1], frame.spacing)
    # Viewers work in float32, which could not draw map coordinates or nanometres as they are.
    low, high = bounds(points)
    scale = PAGE / ((high - low).max() or 1.0)
    size = tuple(round(extent * scale) + 2 * MARGIN for extent in high - low)
    return size, np.array([low[0] - MARGIN / scale, high[1] + MARGIN / scale]), np.array([scale, -scale])


def _title(item: Shape | Curves) -> list[str]:
    if not isinstance(item, Shape) or not item.name:
        return []
    return ["<title>" + escape(re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", item.name)) + "</title>"]


def _curves(curves: Curves, place: Callable[[Floats], Floats]) -> list[str]:
    paths = []
    if curves.rings:
        rings = "\n".join(_subpath(place(ring)) + " Z" for ring in curves.rings)
        paths.append(f'<path fill="{INK}" fill-opacity="0.25" fill-rule="evenodd" d="{rings}"/>')
    return paths + [f'<path fill="none" d="{_subpath(place(arc))}"/>' for arc in curves.arcs]


def _dots(shape: Shape, place: Callable[[Floats], Floats], pen: float) -> list[str]:
    centres = place(shape.points)
    marks = [f'<circle cx="{u}" cy="{v}" r="{pen:.3g}" fill="{INK}"/>' for u, v in centres.tolist()]
    if shape.normals is not None:
        directions = unit(np.nan_to_num(shape.normals)) * longest_side(shape.points)
        tips = centres + 8 * pen * unit(place(shape.points + directions) - centres)
        marks.append(f'<path d="{" ".join(map(_subpath, np.stack([centres, tips], axis=1)))}"/>')
    return marks


def _subpath(points: Floats) -> str:
    return "M " + " L ".join(f"{u},{v}" for u, v in points.tolist())
