"""Small pictures inside an axis."""

import math

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from shapewave.errors import InputError
from shapewave.pictures.style import need_flat

MOST_CELLS = 200


def inset(ax: Axes, centre: ArrayLike, size: float) -> Axes:
    """A bare square axis, placed in the data's coordinates."""
    x, y = np.asarray(centre) - size / 2
    small = ax.inset_axes((x, y, size, size), transform=ax.transData)
    small.set_axis_off()
    small.set_in_layout(False)
    return small


def cells(ax: Axes, count: int) -> list[Axes]:
    """A grid that fills the axis, in reading order, with room for a name over each cell."""
    need_flat(ax, "a grid of pictures")
    if count > MOST_CELLS:
        raise InputError(f"a grid holds up to {MOST_CELLS} pictures, not {count:,}")
    width, height = ax.bbox.size
    columns = max(range(1, count + 1), key=lambda n: min(width / n, height / math.ceil(count / n)))
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(0.5 - math.ceil(count / columns), 0.6), aspect="equal")
    ax.set_axis_off()
    return [inset(ax, (k % columns, -(k // columns)), 0.84) for k in range(count)]
