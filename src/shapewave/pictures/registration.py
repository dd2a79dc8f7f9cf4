"""A registration before and after."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shapewave.geometry.foreign import Geometry, as_shape
from shapewave.geometry.shape import Shape
from shapewave.pictures.camera import camera
from shapewave.pictures.layers import Layer, layer_of
from shapewave.pictures.scene import draw_scene
from shapewave.pictures.style import ACCENT, INK, STONE, new_figure, palette
from shapewave.registration.result import Registration


def fit_layers(fits: Sequence[Registration], *, before: bool = False) -> list[Layer]:
    """Each source in a bright colour, and each target in a plain one, unless it is among the sources."""
    moved = [fit.moved for fit in fits]
    targets = [x for x in {id(fit.target): fit.target for fit in fits}.values() if not _is_among(x, moved)]
    colors = [ACCENT] if len(fits) == 1 else palette(len(fits) + 1)[1:]
    layers = [layer_of(target, INK if target.dim == 2 else STONE) for target in targets]
    some_placed = any(fit.reliable for fit in fits)
    for fit, source, color in zip(fits, moved, colors, strict=True):
        # A scan that `register_all` could not place has no overlap, and would only hide those that it did.
        if before or fit.overlap or not some_placed:
            layers.append(layer_of(fit.source if before else source, color))
    return layers


def _is_among(target: Shape, moved: Sequence[Geometry]) -> bool:
    """As the targets of `register_all` are."""
    shapes = map(as_shape, moved) if len(moved) > 1 else []
    return any(np.array_equal(target.points, shape.points, equal_nan=True) for shape in shapes)


def draw_before_and_after(axes: Sequence[Axes], fits: Sequence[Registration]) -> None:
    before, after = fit_layers(fits, before=True), fit_layers(fits)
    _, up, view = camera(after) if after[0].dim == 3 else (None, None, None)
    for ax, layers, title in zip(axes, (before, after), ("Before", "After"), strict=True):
        draw_scene(ax, layers, view=view, up=up)
        ax.set(title=title, xticks=[], yticks=[])
        ax.set_anchor("N")
        if view is None:  # so that the two frames are the same size
            ax.set_adjustable("datalim")


def registration_figure(fits: Sequence[Registration], width: float = 10) -> Figure:
    figure = new_figure(width, width / 2)
    draw_before_and_after(list(figure.subplots(1, 2)), fits)
    return figure
