"""A field on a plane."""

from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm, hsv_to_rgb
from matplotlib.figure import Figure

from shapewave.arrays import Array, Floats, bounds
from shapewave.errors import InputError
from shapewave.pictures.camera import thinnest_axis
from shapewave.pictures.style import INK, need_flat, new_figure, printable, to_scale
from shapewave.reconstruction.distance import SignedDistance
from shapewave.wave.wave import Wave

WAVE_CELLS, DISTANCE_CELLS = 700, 300


def field_figure(planar: dict[str, Floats], values: Array, *, title: str, signed: bool = False) -> Figure:
    xs, ys = planar.values()
    figure = new_figure(8, float(np.clip(6.5 * np.ptp(ys) / np.ptp(xs), 2.5, 8)) + 0.7)
    ax = figure.add_subplot()
    ax.set_title(printable(title), parse_math=False)
    draw_field(ax, planar, values, signed=signed)
    return figure


def draw_field(ax: Axes, planar: dict[str, Floats], values: Array, *, signed: bool = False) -> None:
    """Values `[i, j]` over two named, evenly spaced axes.

    Complex values show phase as hue and magnitude as brightness. Unit vectors `[i, j, d]` are colours.
    """
    need_flat(ax, "a field")
    (across, xs), (up, ys) = planar.items()
    dx, dy = (xs[1] - xs[0]) / 2, (ys[1] - ys[0]) / 2
    extent = (xs[0] - dx, xs[-1] + dx, ys[0] - dy, ys[-1] + dy)
    if values.ndim == 3 or np.iscomplexobj(values):
        ax.imshow(_colors(values).swapaxes(0, 1), origin="lower", extent=extent)
    else:
        image = ax.imshow(values.T, origin="lower", extent=extent, cmap="RdBu_r" if signed else "viridis")
        if signed:
            reach = np.abs(values).max() or 1
            # The inside of a thin shape is shallow, and on the outside's scale it would be white.
            image.set_norm(TwoSlopeNorm(0, min(1.3 * values.min(), -reach / 20), 1.3 * reach))
            # A wrapped field also changes sign where it jumps, between its largest values.
            near_zero = np.ma.masked_where(np.abs(values) > reach / 2, values)
            if (near_zero < 0).any() and (near_zero > 0).any():
                ax.contour(xs, ys, near_zero.T, [0], colors=INK, linewidths=0.8)
        ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1))).ax.set_yscale("linear")
    ax.set(xlabel=across, ylabel=up)
    to_scale(ax)


def draw_wave(ax: Axes, wave: Wave, plane: str | None = None, at: float | None = None) -> None:
    cells = int(np.clip(1.5 * max(ax.bbox.size), 100, WAVE_CELLS))
    axes, planar = _grid(wave.shape.points, 2.5 * np.sqrt(np.median(wave.tau)), cells, plane, at)
    # A ridge thinner than a pixel would show only as specks.
    widening = np.maximum(1, 1.5 * np.diff(next(iter(planar.values()))[:2]) / np.sqrt(wave.tau))
    if widening.max() > 1:
        amplitudes = wave.amplitudes / widening ** (wave.dim - 1)
        wave = wave.replace(tau=wave.tau * widening**2, lam=wave.lam * widening, amplitudes=amplitudes)
    draw_field(ax, planar, wave.grid(*axes.values()).squeeze())
    _name_plane(ax, axes)


def draw_distance(
    ax: Axes, distance: SignedDistance, plane: str | None = None, at: float | None = None
) -> None:
    axes, planar = _grid(distance.boundary.vertices, 0, DISTANCE_CELLS, plane, at)
    values = distance.grid(*axes.values()).squeeze()
    draw_field(ax, planar, values, signed=True)
    ax.contour(*planar.values(), values.T, 14, colors=INK, linewidths=0.4, linestyles="solid", alpha=0.3)
    _name_plane(ax, axes)


def _grid(
    points: Floats, reach: float, cells: int, plane: str | None, at: float | None
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Coordinates around the points on every axis, and on the two that are drawn."""
    box = bounds(points)
    sides, names = np.ptp(box, axis=0), list("xyz"[: points.shape[1]])
    margin = max(0.12 * sides.max(), reach)
    step = (sides.max() + 2 * margin) / cells
    axes = {
        name: low - margin + step * np.arange(round((side + 2 * margin) / step) + 1)
        for name, low, side in zip(names, box[0], sides, strict=True)
    }
    if len(names) == 2:
        if plane is not None or at is not None:
            raise InputError("plane and at choose a slice in 3D, and this is 2D")
        return axes, axes
    plane = names[thinnest_axis(sides)] if plane is None else plane
    if plane not in names or not (at is None or isinstance(at, Real)):
        raise InputError(f'plane is "x", "y" or "z", and at is a number, not {plane!r} and {at!r}')
    middle = round(box[:, names.index(plane)].mean(), -int(np.floor(np.log10(step)))) + 0.0  # to a cell
    axes[plane] = np.array([middle if at is None else at])
    return axes, {name: ticks for name, ticks in axes.items() if name != plane}


def _name_plane(ax: Axes, axes: dict[str, Floats]) -> None:
    for name, ticks in axes.items():
        if len(ticks) == 1:
            ax.set_xlabel(f"{ax.get_xlabel()}, at {name} = {ticks[0]:.10g}")


def _colors(values: Array) -> Array:
    if np.iscomplexobj(values):
        brightness = np.abs(values) / (np.abs(values).max() or 1)
        hue = np.angle(values) / (2 * np.pi) % 1
        return hsv_to_rgb(np.stack([hue, np.full_like(hue, 0.8), np.sqrt(brightness)], axis=-1))
    vectors = np.pad(values, [(0, 0), (0, 0), (0, 3 - values.shape[2])])
    return np.asarray(np.clip((vectors + 1) / 2, 0, 1))
