"""Fig. 1 of Corring and Rangarajan: what the phase knows that the distance to the points does not."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shapewave.arrays import bounds, longest_side
from shapewave.pictures.style import ACCENT, BLUE, INK, new_figure
from shapewave.wave.wave import Wave

PIXELS = 500


def figure_one(wave: Wave, *, scanline: float) -> Figure:
    """A 2D wave's unsigned distance, oriented points and modular distance, and both along y = `scanline`."""
    points = wave.shape.points
    size = longest_side(points)
    low, high = bounds(points) + 0.08 * size * np.array([[-1], [1]])
    xs, ys = (np.arange(start, stop, size / PIXELS) for start, stop in zip(low, high, strict=True))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    line = np.stack([xs, np.full_like(xs, scanline)], axis=1)

    figure = new_figure(12, 4.5)
    (left, middle, right), (under_left, under_middle, under_right) = figure.subplots(
        2, 3, height_ratios=[2.7, 1], sharex=True
    )
    unsigned = wave.unsigned_distance(grid)
    left.contourf(xs, ys, unsigned, levels=np.linspace(0, unsigned.max(), 19), cmap="YlGnBu_r")

    middle.quiver(*points.T, *wave.normals.T, color=BLUE, scale=32, width=0.003, headwidth=3.5)
    middle.scatter(*points.T, s=5, color=INK, linewidths=0)

    modular = wave.modular_distance(grid)
    reach = np.pi * wave.lam.max()
    bands = colormaps["RdBu_r"].resampled(14)
    right.pcolormesh(xs, ys, modular, cmap=bands, vmin=-1.15 * reach, vmax=1.15 * reach)
    # Zero phase comes again every 2πλ, and the phase also changes sign where it wraps.
    near_shape = (unsigned < reach / 2) & (np.abs(modular) < reach / 2)
    right.contour(xs, ys, np.ma.array(modular, mask=~near_shape), levels=[0], colors=INK, linewidths=1.2)

    for axes, title in [
        (left, "Unsigned distance"),
        (middle, "Oriented points"),
        (right, "Modular distance"),
    ]:
        axes.set(title=title, aspect="equal", xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
        axes.set_axis_off()
    for axes, under, field in [
        (left, under_left, wave.unsigned_distance),
        (right, under_right, wave.modular_distance),
    ]:
        axes.axhline(scanline, color=ACCENT, linewidth=1.2)
        under.plot(xs, field(line), color=ACCENT, linewidth=1.4)
        _bare_axes(under)
    under_middle.set_axis_off()
    caption = "Along the red line, the unsigned distance\nonly touches zero. The modular\n"
    caption += "distance crosses it on every curve."
    under_middle.text(
        0.5, 0.5, caption, ha="center", va="center", color=INK, transform=under_middle.transAxes
    )
    return figure


def _bare_axes(axes: Axes) -> None:
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.tick_params(labelsize=8, bottom=False, labelbottom=False)
