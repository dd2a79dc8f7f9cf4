"""Whole figures, and their files."""

from typing import Any, BinaryIO

from matplotlib.figure import Figure

from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison
from shapewave.pictures.camera import camera
from shapewave.pictures.deviations import deviation_figure
from shapewave.pictures.layers import Drawable, layer_of
from shapewave.pictures.plotting import are_fits, as_list, plot
from shapewave.pictures.registration import registration_figure
from shapewave.pictures.style import new_figure, printable

# No dates: a picture should not change with the day on which it is drawn.
_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {},
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}


def save_picture(file: BinaryIO, extension: str, item: object, **details: Any) -> None:
    """Whatever `plot` draws, as PNG, SVG or PDF. `details` are those of `figure_of`."""
    save_figure(file, extension.lower(), figure_of(item, **details))


def figure_of(
    item: object,
    *,
    over: Shape | None = None,
    title: str = "",
    size: float = 7,
    tolerance: float | None = None,
) -> Figure:
    """A registration shows before and after. `over`, the input, is drawn with a 2D result, and beside a 3D one."""
    if isinstance(item, Comparison):
        figure = deviation_figure(item, 1.6 * size, tolerance)
    elif are_fits(fits := as_list(item)):
        figure = registration_figure(fits, 1.6 * size)
    elif over is not None and over.dim == 3:
        figure = new_figure(1.6 * size, 0.8 * size)
        left, right = figure.subplots(1, 2)
        _, up, view = camera([layer_of(item if isinstance(item, Drawable) else over)])
        plot(over, left, view=view, up=up).set_title("Input")
        plot(item, right, view=view, up=up, normals=True).set_title("Result")
        if isinstance(item, Drawable):  # at one scale, though outliers may widen the input
            for ax in (left, right):
                ax.update_datalim([*left.dataLim.get_points(), *right.dataLim.get_points()])
                ax.set(xlim=ax.dataLim.intervalx, ylim=ax.dataLim.intervaly)
    else:
        figure = new_figure(size, 0.8 * size)
        ax = plot(item, figure.add_subplot())
        if over is not None:
            plot(over, ax, normals=False)
        if title:  # on the axis, which a wide shape leaves far below the figure's top
            ax.set_title(printable(title), parse_math=False)
        return figure
    if title:
        figure.suptitle(printable(title), parse_math=False)
    return figure


def save_figure(file: BinaryIO, extension: str, figure: Figure) -> None:
    figure.savefig(file, format=extension[1:], dpi=figure.dpi, bbox_inches="tight", **_OPTIONS[extension])


def save_png(file: BinaryIO, figure: Figure) -> None:
    save_figure(file, ".png", figure)
