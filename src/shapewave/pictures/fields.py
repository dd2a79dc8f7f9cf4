"""A field on a plane."""

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure

from shapewave.arrays import Array, Floats
from shapewave.pictures.figures import INK, new_figure


def field_figure(planar: dict[str, Floats], values: Array, *, title: str, signed: bool = False) -> Figure:
    """Values `[i, j]` over two named, evenly spaced axes.

    Complex values show phase as hue and magnitude as brightness. Unit vectors `[i, j, d]` are colours.
    """
    (across, xs), (up, ys) = planar.items()
    dx, dy = (xs[1] - xs[0]) / 2, (ys[1] - ys[0]) / 2
    extent = (xs[0] - dx, xs[-1] + dx, ys[0] - dy, ys[-1] + dy)
    figure = new_figure(8, float(np.clip(6.5 * np.ptp(ys) / np.ptp(xs), 2.5, 8)) + 0.7)
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.set_title(title, parse_math=False)
    if values.ndim == 3 or np.iscomplexobj(values):
        axes.imshow(_colors(values).swapaxes(0, 1), origin="lower", extent=extent)
    else:
        image = axes.imshow(values.T, origin="lower", extent=extent, cmap="RdBu_r" if signed else "viridis")
        if signed:
            image.set_clim(-np.abs(values).max(), np.abs(values).max())
            # A wrapped field also changes sign where it jumps, between its largest values.
            near_zero = np.ma.masked_where(np.abs(values) > np.abs(values).max() / 2, values)
            if (near_zero < 0).any() and (near_zero > 0).any():
                axes.contour(xs, ys, near_zero.T, [0], colors=INK, linewidths=0.8)
        figure.colorbar(image, shrink=0.8)
    return figure


def _colors(values: Array) -> Array:
    if np.iscomplexobj(values):
        brightness = np.abs(values) / (np.abs(values).max() or 1)
        hue = np.angle(values) / (2 * np.pi) % 1
        return hsv_to_rgb(np.stack([hue, np.full_like(hue, 0.8), np.sqrt(brightness)], axis=-1))
    vectors = np.pad(values, [(0, 0), (0, 0), (0, 3 - values.shape[2])])
    return np.asarray(np.clip((vectors + 1) / 2, 0, 1))
