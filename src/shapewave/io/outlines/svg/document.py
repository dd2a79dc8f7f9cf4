"""What an SVG document shows, in the order of painting.

svgelements' own walk is not used: it paints symbols, markers and masks, and has no bound on `use`. Nor is resvg's:
it works in float32, whose steps are half a metre at a northing of 4,500,000.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.outlines.regions import filled, united
from shapewave.io.outlines.beziers import check_vertex_count, flattened
from shapewave.io.outlines.svg.geometry import (
    OUTLINES,
    Size,
    fitted,
    length,
    outline,
    own_transform,
    transform,
)
from shapewave.io.outlines.svg.styles import INHERITED, Style, number, own_styles

MAX_ELEMENTS = 500_000  # with every use and clip path written out
MAX_DEPTH = 200
GROUPS = {"svg", "symbol", "g", "a", "switch", "use", "clipPath"}
LEFT_OUT = {"text": "texts", "flowRoot": "texts", "foreignObject": "texts", "image": "images"}
DRAWN = GROUPS - {"symbol", "clipPath"} | OUTLINES | LEFT_OUT.keys()  # those two show only by reference


class Mark(NamedTuple):
    """An element as it is shown, in the root's user units."""

    style: Style
    matrix: Floats
    viewport: Size
    window: Any = None  # what its clip paths leave
    chains: Sequence[Floats] = ()

    def clipped(self, geometry: Any) -> Any:
        if self.window is None or self.window.covers(geometry):
            return geometry
        cut = geometry.intersection(self.window)
        return united([cut]) if geometry.area else cut

    def region(self, lines: list[Floats], rule: str) -> Any:
        return self.clipped(filled(lines, even_odd=self.style[rule] == "evenodd"))


def with_polylines(marks: list[Mark]) -> list[tuple[Mark, list[Floats]]]:
    lines = iter(flattened([chain for mark in marks for chain in mark.chains]))
    return [(mark, [next(lines) for _ in mark.chains]) for mark in marks]


def tag_of(element: Element) -> str:
    return element.tag.removeprefix("{http://www.w3.org/2000/svg}")


class Document:
    """Only references to the document's own ids are followed."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.styles = own_styles(root)
        self.left_out: Counter[str] = Counter()
        self._ids = {"#" + e.attrib["id"]: e for e in reversed(self.styles) if "id" in e.attrib}
        self._outlines: dict[tuple[Element, Size], list[Floats]] = {}
        self._n_segments = 0
        self._count(root, {}, 0)

    def marks(self, viewport: Size) -> list[Mark]:
        return list(self._walk(self.root, Mark(INHERITED, np.eye(3), viewport)))

    def _count(self, element: Element, counts: dict[Element, int], depth: int) -> int:
        """The elements that this one stands for, found without writing them out."""
        if depth > MAX_DEPTH:
            raise InputError(f"an element refers to itself, or lies deeper than the limit of {MAX_DEPTH}")
        if element not in counts:
            parts = [*self._children(element), self._clip_path(element)]
            counts[element] = 1 + sum(self._count(e, counts, depth + 1) for e in parts if e is not None)
            if counts[element] > MAX_ELEMENTS:
                raise InputError(f"it draws more than the limit of {MAX_ELEMENTS:,} elements")
        return counts[element]

    def _children(self, element: Element) -> list[Element]:
        if tag_of(element) == "use":
            target = self._ids.get(_link(element))
            return [] if target is None else [target]
        children = [e for e in element if tag_of(e) in DRAWN]
        if tag_of(element) == "switch":  # Illustrator puts its private data first, behind an extension
            return [e for e in children if not {"requiredExtensions", "systemLanguage"} & set(e.attrib)][:1]
        return children if tag_of(element) in GROUPS else []

    def _clip_path(self, element: Element) -> Element | None:
        return self._ids.get(self.styles[element].get("clip-path", "").removeprefix("url").strip("()'\" "))

    def _walk(self, element: Element, outer: Mark) -> Iterator[Mark]:
        tag = tag_of(element)
        style = {name: outer.style[name] for name in INHERITED} | self.styles[element] | {"tag": tag}
        if style.get("display") == "none" or number(style.get("opacity", "1")) <= 0:
            return
        if tag in LEFT_OUT:
            self.left_out[LEFT_OUT[tag]] += 1
            return
        if style.get("mask", "none") != "none":
            raise InputError("masks are not supported; release the mask, or export the drawing as PNG")
        inner = outer._replace(style=style) if element is self.root else _entered(style, outer)
        if (clip := self._clip_path(element)) is not None:
            if clip.get("clipPathUnits") == "objectBoundingBox":
                raise InputError("clip paths in objectBoundingBox units are not supported; export as PNG")
            parts = with_polylines(list(self._walk(clip, inner._replace(style=INHERITED))))
            inner = inner._replace(window=united([part.region(lines, "clip-rule") for part, lines in parts]))
        if tag == "use" and _link(element) not in self._ids:
            self.left_out["links to what is not in the file"] += 1
        if tag in OUTLINES and style["visibility"] not in ("hidden", "collapse"):
            yield from self._outlined(element, inner)
        for child in self._children(element):
            yield from self._walk(child, inner)

    def _outlined(self, element: Element, mark: Mark) -> Iterator[Mark]:
        if (key := (element, mark.viewport)) not in self._outlines:
            self._outlines[key] = outline(mark.style, mark.viewport)
        if chains := self._outlines[key]:
            self._n_segments += sum(map(len, chains))
            check_vertex_count(self._n_segments)
            yield mark._replace(
                chains=[chain @ mark.matrix[:2, :2].T + mark.matrix[:2, 2] for chain in chains]
            )


def _entered(style: Style, outer: Mark) -> Mark:
    """The coordinates that an element sets up for itself and its children."""
    steps, viewport = own_transform(style, outer.viewport), outer.viewport
    if style["tag"] in ("use", "svg", "symbol"):
        steps += f" translate({length(style, 'x', viewport)},{length(style, 'y', viewport)}) "
    if style["tag"] in ("svg", "symbol"):
        sized = style | outer.style if outer.style.get("tag") == "use" else style
        width, height = (length(sized, side, viewport, "100%") for side in ("width", "height"))
        fit, viewport = fitted(style, (width, height))
        steps += fit
    return Mark(style, outer.matrix @ transform(steps) if steps else outer.matrix, viewport, outer.window)


def _link(use: Element) -> str:
    return use.get("href") or use.get("{http://www.w3.org/1999/xlink}href", "")
