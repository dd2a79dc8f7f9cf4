"""From an SVG's painted marks to the region and the open strokes that a person sees in them."""

from typing import Any

import numpy as np
import shapely

from shapewave.arrays import Floats, lengths, longest_side
from shapewave.geometry.outlines.regions import filled, layered, nested, stitched, united
from shapewave.io.outlines.svg.document import Mark, with_polylines
from shapewave.io.outlines.svg.styles import WHITE, Colour, paint

CLOSED = 1e-3  # a gap this small beside a stroke's size comes from rounding its relative steps
WHOLE_PAGE = 0.98


def painted(marks: list[Mark], page: Any, notes: dict[str, str]) -> tuple[Any, list[Any]]:
    """A MultiPolygon and open LineStrings. `page` is the box that a background would cover."""
    marks = [mark for mark in marks if paint(mark.style, "fill") or paint(mark.style, "stroke")]
    any_fill = any(paint(mark.style, "fill") for mark in marks)
    paper: Colour = WHITE
    fills: list[Any] = []
    erases, strokes, line_art = [], [], {}
    for mark, lines in with_polylines(marks):
        fill, stroke = paint(mark.style, "fill"), paint(mark.style, "stroke")
        if len(marks) > 1 and any_fill and _is_page(lines, page):  # among strokes alone, it is a plate's edge
            notes["background"] = "a rectangle the size of the page, left out"
            paper = fill if fill and not fills else paper
            continue
        traces = [_stroke(line) for line in lines] if stroke else []
        strokes += [mark.clipped(trace) for trace in traces if not (fill and _encloses(trace))]
        if fill == paper and stroke not in (None, paper):
            line_art[len(fills)] = [mark.clipped(trace) for trace in traces if _encloses(trace)]
        if fill:
            fills.append(mark.region(lines, "fill-rule"))
            erases.append(fill == paper)

    tree = shapely.STRtree(fills)
    for index, traces in line_art.items():  # an outline where it lies mostly on paper, and else a hole
        ink = united([fills[i] for i in tree.query(fills[index]) if i < index and not erases[i]])
        if ink.intersection(fills[index]).area <= fills[index].area / 2:
            fills[index], erases[index] = shapely.Polygon(), False
            strokes += traces
    if all(erases) and not strokes:  # a white icon, meant for a dark page
        erases = [False] * len(fills)
    if any(erases):
        notes["background colour"] = f"{sum(erases):,} shapes in it rub out what is under them"
    loops, arcs = _joined(strokes)
    return united([layered(fills, erases), nested(loops)]), arcs


def _is_page(lines: list[Floats], page: Any) -> bool:
    if len(lines) != 1 or len(lines[0]) < 4 or page.is_empty:
        return False
    polygon = shapely.Polygon(lines[0])
    box = polygon.envelope
    return bool(
        polygon.area >= WHOLE_PAGE * box.area and box.intersection(page).area >= WHOLE_PAGE * page.area
    )


def _stroke(line: Floats) -> Any:
    if len(line) > 3 and lengths(line[-1] - line[0]) <= CLOSED * longest_side(line):
        line = np.vstack([line[:-1], line[0]])
    return shapely.LineString(line)


def _encloses(line: Any) -> bool:
    """Whether it has an inside, or is straight but for rounding."""
    return bool(line.convex_hull.area > 1e-12 * line.length**2)


def _joined(strokes: list[Any]) -> tuple[list[Any], list[Any]]:
    """The regions in closed strokes, and the open ones."""
    lines = shapely.get_parts(np.array(strokes, dtype=object))
    lines = lines[shapely.length(lines) > 0]
    closed = shapely.is_closed(lines)
    merged = shapely.get_parts(stitched(lines[~closed]))
    loops, arcs = [], []
    for line in [*lines[closed], *merged]:
        points = shapely.get_coordinates(line)
        if not line.is_closed:
            arcs.append(line)
        elif _encloses(line):
            loops.append(filled([points], even_odd=False))
        else:  # there and back
            arcs.append(shapely.LineString(points[:-1]))
    return loops, arcs
