"""Points and curves in the plane."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.typing import ColorType

from shapewave.geometry.curves import Curves
from shapewave.geometry.shape import Shape
from shapewave.pictures.layers import Layer, arrows, some_rows
from shapewave.pictures.style import ACCENT, BLUE, INK, need_flat, to_scale

MOST_POINTS = 100_000
MOST_AS_VECTORS = 5000  # more would make an SVG or PDF file slow to open
MOST_ARROWS = 200


def draw_flat(ax: Axes, layers: Sequence[Layer], *, normals: bool = False) -> None:
    need_flat(ax, "a 2D shape")
    for layer in layers:
        if isinstance(layer.item, Curves):
            _draw_curves(ax, layer.item, ACCENT if layer.color is None else layer.color)
        else:
            _draw_points(ax, layer)
        if normals and isinstance(layer.item, Shape) and layer.item.normals is not None:
            tails, vectors = arrows(layer.item, MOST_ARROWS, 0.035)
            color = BLUE if layer.color is None else layer.color
            ax.quiver(*tails.T, *vectors.T, color=color, angles="xy", scale_units="xy", scale=1, width=0.003)
            ax.update_datalim(tails + vectors)
    ax.autoscale_view()
    to_scale(ax)


def _draw_curves(ax: Axes, curves: Curves, color: ColorType) -> None:
    loops = [np.vstack([ring, ring[:1]]) for ring in curves.rings]
    if loops and curves.closed:
        region = Path.make_compound_path(*(Path(loop, closed=True) for loop in loops))
        # Not add_patch, which walks the path in Python to find its limits.
        ax.add_artist(PathPatch(region, facecolor=color, alpha=0.16, linewidth=0))
    width = float(np.clip(0.5 * _inches(ax), 0.8, 1.3))
    ax.add_collection(LineCollection(loops + curves.arcs, colors=[color], linewidths=width, zorder=3))


def _draw_points(ax: Axes, layer: Layer) -> None:
    rows = some_rows(len(layer.points), MOST_POINTS)
    x, y = layer.points[rows].T
    size = float(np.clip(1200 * _inches(ax) / len(rows), 1, 3 * _inches(ax)))
    colors = np.atleast_2d(layer.colors(rows, INK))
    ax.scatter(x, y, s=size, c=colors, linewidths=0, zorder=2, rasterized=len(rows) > MOST_AS_VECTORS)


def _inches(ax: Axes) -> float:
    return float(max(ax.bbox.size) / ax.figure.dpi)
