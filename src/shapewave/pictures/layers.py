"""The points and boundaries of a picture, each with its colours."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import is_color_like, to_rgb
from matplotlib.typing import ColorType

from shapewave.arrays import Array, Floats, longest_side, unit
from shapewave.errors import InputError
from shapewave.geometry.colors import rgb_of
from shapewave.geometry.curves import Curves
from shapewave.geometry.foreign import rows_of
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.shape import Shape
from shapewave.spatial.downsampling import at_random, voxel_groups

Drawable = Shape | Curves | Mesh


class Layer(NamedTuple):
    """A shape or boundary. Without a `color`, it shows its own `color` attribute if it has one."""

    item: Drawable
    color: ColorType | None = None

    @property
    def points(self) -> Floats:
        return rows_of(self.item)

    @property
    def dim(self) -> int:
        return int(self.points.shape[1])

    def colors(self, rows: Array, default: ColorType) -> Floats:
        """Red, green and blue from 0 to 1: for each of the rows, or (3,) for all."""
        own = rgb_of(self.item.attributes) if self.color is None else None
        if own is None:
            return np.array(to_rgb(default if self.color is None else self.color))
        return own[rows] / 255


def layer_of(item: Drawable, color: ColorType | None = None) -> Layer:
    """Rows that are not finite are left out."""
    if color is not None and not is_color_like(color):
        raise InputError(f"{color!r} is not a matplotlib colour")
    if isinstance(item, Shape) and not np.isfinite(item.points).all():
        finite = np.asarray(np.isfinite(item.points).all(axis=1))
        if not finite.any():
            raise InputError("there are no finite points to draw")
        item = item.select(finite)
    if not isinstance(item, Shape) and not (len(item.vertices) and np.isfinite(item.vertices).all()):
        raise InputError("a boundary needs vertices, all finite, to be drawn")
    return Layer(item, color)


def some_rows(count: int, most: int) -> Array:
    """At most `most`, in the order that they are drawn in."""
    return np.arange(count) if count <= most else np.sort(at_random(count, most))


def arrows(shape: Shape, most: int, share: float) -> tuple[Floats, Floats]:
    """The tails and vectors of some evenly spread normals, each as long as a share of the shape's size."""
    assert shape.normals is not None
    rows = some_rows(len(shape), 40 * most)
    rows = rows[np.isfinite(shape.normals[rows]).all(axis=1)]
    size = longest_side(shape.points) or 1.0
    cell, usable = size / 200, rows
    while len(rows) > most:
        rows, cell = usable[voxel_groups(shape.points[usable] - shape.points[0], cell)[0]], 1.3 * cell
    return shape.points[rows], unit(shape.normals[rows]) * size * share
