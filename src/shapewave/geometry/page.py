"""The page of a vector drawing, so that a result can be put back over it."""

from dataclasses import dataclass

from shapewave.geometry.frame import Frame


@dataclass(frozen=True, kw_only=True)
class Page(Frame):
    """A frame that also knows the drawing's own coordinates (u, v), in which v runs down.

    `corner` is the point (x, y) at u = v = 0, and `scale` is how far u and v go for a unit of x and y.
    `attributes` are the names and values that size the page in SVG.
    """

    corner: tuple[float, ...]
    scale: tuple[float, ...]
    attributes: tuple[tuple[str, str], ...]
