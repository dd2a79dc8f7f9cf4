"""The lengths, transforms and outlines that one SVG element's attributes describe.

svgelements reads the syntax. The path parser of fontTools passes over broken data, and its arcs stray by 3e-4.
"""

import re
from contextlib import suppress
from math import hypot

import numpy as np
import svgelements as se

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.io.outlines.beziers import chains_of, ellipse, rectangle
from shapewave.io.outlines.svg.styles import Style

Size = tuple[float, float]

OUTLINES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}
HORIZONTAL = {"x", "cx", "rx", "x1", "x2", "width"}
PIXELS_PER_INCH, FONT_SIZE = 96, 16  # a browser's
# S after a quadratic, or T after a cubic, has no control point to reflect, but svgelements reflects the other kind's.
BEFORE_OTHER_SMOOTH = re.compile("[QT][^A-DF-Z]*(?=S)|[CS][^A-DF-Z]*(?=T)", re.IGNORECASE)


def length(style: Style, name: str, viewport: Size, default: str = "0") -> float:
    """In user units. Percentages are of the viewport."""
    whole = hypot(*viewport) / np.sqrt(2) if name == "r" else viewport[name not in HORIZONTAL]
    text = style.get(name, "auto")
    value = se.Length(default if text == "auto" else text).value(
        ppi=PIXELS_PER_INCH, relative_length=float(whole), font_size=FONT_SIZE, font_height=FONT_SIZE / 2
    )
    if isinstance(value, se.Length):
        raise InputError(f"the length {name}={text!r} depends on the window that shows it")
    return float(value)


def transform(text: str) -> Floats:
    """A transform list as a matrix (3, 3)."""
    m = se.Matrix(text, ppi=PIXELS_PER_INCH)
    return np.array([[m.a, m.c, m.e], [m.b, m.d, m.f], [0, 0, 1]], dtype=float)


def own_transform(style: Style, viewport: Size) -> str:
    steps = style.get("transform", "none").removeprefix("none")
    if not steps or "transform-origin" not in style:
        return steps
    if style.get("transform-box", "view-box") != "view-box":
        raise InputError("transform-box is not supported; save the drawing as plain SVG")
    words = [*style["transform-origin"].split(), "center"][:2]
    if words[0] in ("top", "bottom") or words[1] in ("left", "right"):
        words.reverse()
    named = {"left": "0", "top": "0", "center": "50%", "right": "100%", "bottom": "100%"}
    origin = {axis: named.get(word, word) for axis, word in zip("xy", words, strict=True)}
    x, y = (length(origin, axis, viewport) for axis in "xy")
    return f"translate({x},{y}) {steps} translate({-x},{-y})"


def view_box(style: Style) -> list[float] | None:
    if not (box := [float(number) for number in style.get("viewBox", "").replace(",", " ").split()]):
        return None
    if len(box) != 4 or not (np.isfinite(box).all() and min(box[2:]) > 0):
        raise InputError(f"viewBox={style['viewBox']!r} is not a corner, a width and a height")
    return box


def fitted(style: Style, size: Size) -> tuple[str, Size]:
    """The transform that fits an element's viewBox into a viewport, and the size that its children see."""
    if not (box := view_box(style)):
        return "", size
    fit = se.Viewbox.viewbox_transform(0, 0, *size, *box, style.get("preserveAspectRatio"))
    return fit, (box[2], box[3])


def outline(style: Style, viewport: Size) -> list[Floats]:
    """The chains of Béziers of one of the `OUTLINES`, in its own coordinates."""

    def lengths(names: str) -> list[float]:
        return [length(style, name, viewport) for name in names.split()]

    def radii() -> list[float]:  # either stands in for the other
        given = [length(style, r, viewport) for r in ("rx", "ry") if style.get(r, "auto") != "auto"] or [0]
        return [given[0], given[-1]]

    match tag := style["tag"]:
        case "rect":
            return rectangle(*lengths("x y width height"), *radii())
        case "circle":
            return ellipse(*lengths("cx cy r r"))
        case "ellipse":
            return ellipse(*lengths("cx cy"), *radii())
        case "line":
            return _path("M {},{} {},{}".format(*lengths("x1 y1 x2 y2")))
        case "path":
            return _path(style.get("d", ""))
    return _path(f"M {style['points']}" + "Z" * (tag == "polygon")) if style.get("points") else []


def _path(data: str) -> list[Floats]:
    data = BEFORE_OTHER_SMOOTH.sub(r"\g<0> l0 0", data.removeprefix("none"))
    path, lexer = se.Path(), se.SVGLexicalParser()
    with suppress(ValueError, TypeError, AttributeError):
        lexer.parse(path, data)
        if lexer.pos == len(data):  # it stops without a word at what is no command
            return chains_of(path)
    raise InputError(f"a path's data is broken near {data[max(0, lexer.pos - 15) : lexer.pos + 15]!r}")
