"""The grid of `shapewave field` and `distance`, and a named field's values on it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from shapewave.arrays import Array, Floats, bounds, longest_side
from shapewave.cli.outputs import PICTURES
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.io.atomic import replacing
from shapewave.io.formats import extension
from shapewave.wave.smooth_distance import smooth_distance
from shapewave.wave.wave import Wave

VOLUMES = (".tif", ".tiff", ".nii", ".nii.gz")
USUAL_CELLS = {2: 600, 3: 96}
MAX_CELLS = 1 << 25
STRIPES = 4  # periods of the phase across a picture of the shape, at most
MARGIN = 0.1  # of the longest side


def grid_axes(shape: Shape, cells: int | None, plane: str | None) -> dict[str, Floats]:
    """Coordinates of square cells around the shape. A plane's own axis has one coordinate."""
    size = longest_side(shape.points)
    if not 0 < size < np.inf:
        raise InputError("the points must be finite and not all in one place")
    low, high = bounds(shape.points) + MARGIN * np.array([[-size], [size]])
    middles = dict(zip("xyz", (low + high) / 2, strict=False))
    fixed = _parse_plane(plane, middles) if plane else {}
    step = (high - low).max() / (min(cells or USUAL_CELLS[shape.dim - len(fixed)], MAX_CELLS) - 1)
    counts = {
        axis: 1 if axis in fixed else max(2, round(extent / step) + 1)
        for axis, extent in zip(middles, high - low, strict=True)
    }
    if np.prod(list(counts.values()), dtype=float) > MAX_CELLS:
        raise InputError(f"the grid is past the limit of {MAX_CELLS:,} cells; lower --cells")
    return {axis: (middles | fixed)[axis] + step * (np.arange(n) - (n - 1) / 2) for axis, n in counts.items()}


def grid_values(
    name: str,
    shape: Shape,
    axes: dict[str, Floats],
    as_picture: bool,
    *,
    tau: float | None,
    lam: float | None,
) -> Array:
    """Indexed [ix, iy(, iz)], and then by component for the normal."""
    places = np.stack(np.meshgrid(*axes.values(), indexing="ij", copy=False), axis=-1)
    if name == "smooth-distance":
        if tau is not None or lam is not None:
            raise InputError("--tau and --lam are scales of the wave, which smooth-distance does not use")
        return smooth_distance(shape, places)
    wave = Wave(shape, tau=tau, lam=lam)
    if as_picture and lam is None:  # the default suits the spacing, and would fill a picture with stripes
        wave = wave.replace(lam=np.maximum(wave.lam, longest_side(shape.points) / (2 * np.pi * STRIPES)))
    if name == "wave":
        return wave.grid(*axes.values())
    return np.asarray(getattr(wave, name.replace("-", "_"))(places))


def write_field(
    output: Path,
    *,
    around: Shape,
    cells: int | None,
    plane: str | None,
    values: Callable[[dict[str, Floats], bool], Array],
    title: str,
    signed: bool,
) -> list[int]:
    """Write `values(axes, as_picture)` on a grid, and return the number of cells along each axis."""
    kind = extension(output)
    axes = grid_axes(around, cells, plane or ("z" if kind in PICTURES and around.dim == 3 else None))
    grid = values(axes, kind in PICTURES)
    with replacing(output) as file:
        if kind in PICTURES:
            from shapewave.pictures.fields import field_figure
            from shapewave.pictures.figures import save_figure

            title += "".join(
                f" at {axis} = {ticks[0]:.6g}" for axis, ticks in axes.items() if len(ticks) == 1
            )
            planar = {axis: ticks for axis, ticks in axes.items() if len(ticks) > 1}
            save_figure(file, kind, field_figure(planar, grid.squeeze(), title=title, signed=signed))
        elif kind in VOLUMES:
            from shapewave.io.images.rasters import write_grid

            write_grid(file, kind, grid, axes)
        else:
            np.savez(file, allow_pickle=False, values=grid, **axes)
    return [len(ticks) for ticks in axes.values()]


def _parse_plane(plane: str, middles: dict[str, float]) -> dict[str, float]:
    if len(middles) == 2:
        raise InputError("--slice is for 3D shapes, and this one is 2D")
    axis, _, position = plane.lower().replace(" ", "").partition("=")
    try:
        middle = middles[axis]
        return {axis: float(position) if position else middle}
    except (KeyError, ValueError) as error:
        raise InputError(f"--slice takes x, y or z, or a plane such as z=0.25, not {plane!r}") from error
