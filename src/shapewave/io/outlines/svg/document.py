"""What an SVG document shows, in the order of painting.

svgelements' own walk is not used: it paints symbols, markers and masks, and has no bound on `use`.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.io.outlines.beziers import check_vertex_count
from shapewave.io.outlines.svg.geometry import OUTLINES, Size, fitted, length, outline, own_transform, shift
from shapewave.io.outlines.svg.styles import INHERITED, Style, inheriting, is_zero, own_styles

MAX_ELEMENTS = 500_000  # with every use and clip path written out
MAX_DEPTH = 200
GROUPS = {"svg", "symbol", "g", "a", "switch", "use", "clipPath"}
ONLY_BY_REFERENCE = {"symbol", "clipPath"}


class Mark(NamedTuple):
    """An element's outline in the root's user units. It shows only inside every one of its clip paths."""

    chains: list[Floats]
    style: Style
    clips: tuple[list[Mark], ...]


class Context(NamedTuple):
    style: Style
    matrix: Floats
    viewport: Size
    clips: tuple[list[Mark], ...] = ()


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
        return list(self._walk(self.root, Context(INHERITED, np.eye(3), viewport)))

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
        children = [e for e in element if tag_of(e) not in ONLY_BY_REFERENCE]
        if tag_of(element) == "switch":  # Illustrator puts its private data first, behind an extension
            return [e for e in children if not {"requiredExtensions", "systemLanguage"} & set(e.attrib)][:1]
        return children if tag_of(element) in GROUPS else []

    def _clip_path(self, element: Element) -> Element | None:
        return self._ids.get(self.styles[element].get("clip-path", "").removeprefix("url").strip("()'\" "))

    def _walk(self, element: Element, outer: Context) -> Iterator[Mark]:
        tag, style = tag_of(element), inheriting(outer.style, self.styles[element])
        if style.get("display") == "none" or is_zero(style.get("opacity", "1")):
            return
        if tag in ("text", "flowRoot", "image", "foreignObject"):
            self.left_out["images" if tag == "image" else "texts"] += 1
        if tag not in GROUPS | OUTLINES:
            return
        if style.get("mask", "none") != "none":
            raise InputError("masks are not supported; release the mask, or export the drawing as PNG")
        inner = self._entered(element, style, outer)
        if (clip := self._clip_path(element)) is not None:
            if clip.get("clipPathUnits") == "objectBoundingBox":
                raise InputError("clip paths in objectBoundingBox units are not supported; export as PNG")
            marks = list(self._walk(clip, inner._replace(style=INHERITED, clips=())))
            inner = inner._replace(clips=(*inner.clips, marks))
        if tag == "use" and not self._children(element):
            self.left_out["links to what is not in the file"] += 1
        if tag in OUTLINES and style["visibility"] not in ("hidden", "collapse"):
            yield from self._mark(element, inner)
        for child in self._children(element):
            yield from self._walk(child, inner)

    def _entered(self, element: Element, style: Style, outer: Context) -> Context:
        """The coordinates that an element sets up for itself and its children."""
        tag, viewport = tag_of(element), outer.viewport
        if element is self.root:
            return outer._replace(style=style)
        matrix = outer.matrix @ own_transform(style, viewport)
        if tag in ("use", "svg", "symbol"):
            matrix = matrix @ shift(length(style, "x", viewport), length(style, "y", viewport))
        if tag in ("svg", "symbol"):
            sized = style | outer.style if outer.style.get("tag") == "use" else style
            width, height = (length(sized, side, viewport, "100%") for side in ("width", "height"))
            fit, viewport = fitted(style, (width, height))
            matrix = matrix @ fit
        return Context(style | {"tag": tag}, matrix, viewport, outer.clips)

    def _mark(self, element: Element, context: Context) -> Iterator[Mark]:
        key = element, context.viewport
        if key not in self._outlines:
            self._outlines[key] = outline(tag_of(element), context.style, context.viewport)
        if chains := self._outlines[key]:
            self._n_segments += sum(map(len, chains))
            check_vertex_count(self._n_segments)
            linear, offset = context.matrix[:2, :2], context.matrix[:2, 2]
            yield Mark([chain @ linear.T + offset for chain in chains], context.style, context.clips)


def _link(use: Element) -> str:
    return use.get("href") or use.get("{http://www.w3.org/1999/xlink}href", "")
