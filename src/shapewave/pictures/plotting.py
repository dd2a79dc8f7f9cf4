"""One front door for every picture."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import as_shape
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.inspection import Comparison
from shapewave.pictures.camera import Direction
from shapewave.pictures.deviations import draw_deviations
from shapewave.pictures.fields import draw_distance, draw_wave
from shapewave.pictures.gallery import cells
from shapewave.pictures.layers import Drawable, layer_of
from shapewave.pictures.registration import fit_layers
from shapewave.pictures.scene import draw_scene
from shapewave.pictures.style import add_legend, colors_by_label, palette, printable
from shapewave.reconstruction.distance import SignedDistance
from shapewave.registration.result import Registration
from shapewave.wave.wave import Wave


def plot(
    item: object,
    ax: Axes | None = None,
    *,
    color: ColorType | None = None,
    normals: bool | None = None,
    view: Direction | None = None,
    up: Direction | None = None,
    plane: str | None = None,
    at: float | None = None,
    before: bool = False,
    grid: bool = False,
    labels: Iterable[object] | None = None,
    components: tuple[int, int] = (0, 1),
) -> Axes:
    """Draw a shape, a field, a fit or a model. 3D needs only an ordinary axis.

    Parameters
    ----------
    item : object
        A Shape, bare points, Curves or a Mesh, or a list of those; a Wave or a SignedDistance; a Registration
        or a list of them; a Comparison; a fitted ShapePCA, as its scores; a ShapeAnova, as its map; or a
        ShapeDictionary, as its waves.
    ax : matplotlib.axes.Axes, optional
        By default a new pyplot one.
    color : colour, optional
        In place of a shape's own.
    normals : bool, optional
        Draw arrows, which by default only a single 2D shape has.
    view, up : str or array_like (3,), optional
        In 3D, the directions toward the eye and to the picture's top: each an axis such as "z" or "-y", or a
        vector.
    plane : {"x", "y", "z"}, optional
        For a 3D field, the coordinate that is held.
    at : float, optional
        Its value, in the data's units.
    before : bool
        Draw a registration's source where it started.
    grid : bool
        Give each of a list its own cell.
    labels : iterable, optional
        One for each shape, to colour them by.
    components : tuple of int (2,)
        Of a ShapePCA, counted from 0.

    Returns
    -------
    matplotlib.axes.Axes
        The axis that was drawn on.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> from matplotlib.figure import Figure
    >>> ax = sw.plot(examples.fish(), Figure().add_subplot())
    >>> ax.figure.savefig("fish.png")
    """
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib axis, not a {type(ax).__name__}")
    items = as_list(item)
    if isinstance(item, Wave):
        draw_wave(ax, item, plane, at)
    elif isinstance(item, SignedDistance):
        draw_distance(ax, item, plane, at)
    elif isinstance(item, Comparison):
        draw_deviations(ax, item, view=view, up=up)
    elif hasattr(item, "point_p"):
        from shapewave.pictures.spaces import draw_differences

        draw_differences(ax, item, view=view, up=up)
    elif hasattr(item, "get_params"):
        from shapewave.pictures.spaces import draw_space  # on use, as it loads scikit-learn

        draw_space(ax, item, labels, components, view=view, up=up)
    elif are_fits(items):
        draw_scene(ax, fit_layers(items, before=before), normals=bool(normals), view=view, up=up)
    else:
        drawn = [_as_drawable(one) for one in items]
        names = [getattr(one, "name", None) for one in drawn]
        colors, legend = _colors(drawn, names, labels, grid) if color is None else ([color] * len(drawn), {})
        layers = [layer_of(*pair) for pair in zip(drawn, colors, strict=True)]
        if grid:
            for cell, layer, name in zip(cells(ax, len(layers)), layers, names, strict=True):
                draw_scene(cell, [layer], normals=bool(normals), view=view, up=up)
                cell.set_title(printable(name or ""), parse_math=False, fontsize="x-small", pad=2, y=1)
        else:
            arrows = len(layers) == 1 and layers[0].dim == 2 if normals is None else normals
            draw_scene(ax, layers, normals=arrows, view=view, up=up)
        add_legend(ax, legend)
    return ax


def as_list(item: object) -> list[Any]:
    """The things in a list, or else the one thing. A list of coordinates is one thing."""
    if not isinstance(item, list | tuple) or not item:
        return [item]
    first = item[0].tolist() if isinstance(item[0], np.ndarray) and item[0].ndim == 1 else item[0]
    return [item] if isinstance(first, list | tuple) and all(map(np.isscalar, first)) else list(item)


def are_fits(items: Sequence[object]) -> bool:
    return all(isinstance(item, Registration) for item in items)


def _as_drawable(item: Any) -> Drawable:
    if isinstance(item, Wave | SignedDistance | Registration | Comparison):
        raise InputError(f"a {type(item).__name__} cannot be drawn in a list with other things")
    return item if isinstance(item, Curves | Mesh) else as_shape(item)


def _colors(
    drawn: Sequence[Drawable], names: Sequence[str | None], labels: Iterable[object] | None, grid: bool
) -> tuple[Sequence[ColorType | None], dict[str, ColorType]]:
    """A colour for each, or None for its own, and the legend."""
    if labels is not None:
        return colors_by_label(labels, len(drawn))
    points_and_curves = len(drawn) == 2 and {type(one) for one in drawn} == {Shape, Curves}
    if grid or len(drawn) == 1 or points_and_curves:
        return [None] * len(drawn), {}
    colors = palette(len(drawn))
    distinct = len({*names} - {None}) == len(names)
    return colors, dict(zip(map(str, names), colors, strict=True)) if distinct else {}
