"""The boundary of a mask of pixels or voxels."""

from collections.abc import Callable
from functools import partial

import contourpy
import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Array, Bools, Floats, as_positive
from shapewave.errors import InputError
from shapewave.geometry.curves import Curves
from shapewave.geometry.frame import Frame
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.outlines.polylines import following
from shapewave.geometry.sampling.rings import POINTS_PER_PIXEL
from shapewave.geometry.sampling.rows import Rows, sampled
from shapewave.geometry.sampling.staircases import smooth_staircase

MAX_CELLS = {2: 80_000_000, 3: 300_000_000}
MAX_RINGS = 100_000
MOST_SURFACE_POINTS = 2_000_000
POINTS_PER_SPECK = 12  # more than a neighbourhood holds, so that a lone pixel is not taken for outliers
MOST_STRETCH = 16  # cells longer than this many widths get no more points
MARGIN = 4  # empty cells around the object: they close it at the image's edge, and give a blur room
LEVEL = 0.499  # just under a half, so that cells which touch diagonally are joined


def trace_mask(mask: ArrayLike, spacing: ArrayLike | None = None) -> tuple[Curves | Mesh, Callable[[], Rows]]:
    """The boundary of the non-zero cells of a `[row, col]` or `[plane, row, col]` array, and its sampler."""
    cells = _checked(np.asarray(mask))
    sizes = as_positive(1.0 if spacing is None else spacing, "spacing")
    if sizes.shape not in ((), (cells.ndim,)):
        raise InputError(f"spacing needs one number, or one for each of the mask's {cells.ndim} axes")
    sizes = np.broadcast_to(sizes, cells.ndim)[::-1]
    cells = np.flip(cells, axis=-2).T  # indexed [x, y, z], with y up
    cropped, corner = _cropped(cells)
    frame = Frame(cells.shape, tuple(sizes.tolist()))
    if cells.ndim == 2:
        curves = Curves._of(
            [(ring + corner) * sizes for ring in _pixel_rings(cropped)], frame=frame
        )._as_solid()
        pitch = max(sizes.min(), sizes.max() / MOST_STRETCH) / POINTS_PER_PIXEL
        return curves, partial(sampled, curves, spacing=pitch, least=POINTS_PER_SPECK)
    from skimage.measure import marching_cubes

    vertices, faces, _, _ = marching_cubes(_smoothed(cropped), LEVEL, gradient_direction="ascent")
    mesh = Mesh((vertices + corner + 0.5) * sizes, faces, closed=True, frame=frame)._as_solid()
    # A voxel's side is two triangles.
    squares = min(mesh.area / sizes.min() ** 2, MOST_STRETCH * len(faces) / 2)
    return mesh, partial(sampled, mesh, int(np.clip(squares * POINTS_PER_PIXEL**2, 100, MOST_SURFACE_POINTS)))


def check_size(shape: tuple[int, ...]) -> None:
    limit = MAX_CELLS[len(shape)]
    if np.prod(shape, dtype=float) > limit:
        raise InputError(f"the mask has {' x '.join(map(str, shape))} cells, and the limit is {limit:,}")


def _checked(mask: Array) -> Bools:
    if mask.ndim not in (2, 3) or mask.dtype.kind not in "biuf":
        raise InputError(f"a mask is a 2D or 3D array of numbers, not {mask.dtype} of shape {mask.shape}")
    check_size(mask.shape)
    if mask.dtype.kind == "f" and (mask != np.rint(mask)).any():
        raise InputError("the mask has fractions or NaN; threshold it first, as in mask > 0.5")
    if not mask.any():
        raise InputError("the mask is empty")
    return mask.astype(bool)


def _cropped(cells: Bools) -> tuple[Bools, Floats]:
    """The object's box with a margin, and where the box starts."""
    axes = range(cells.ndim)
    used = [np.flatnonzero(cells.any(axis=tuple(set(axes) - {axis}))) for axis in axes]
    box = tuple(slice(indices[0], indices[-1] + 1) for indices in used)
    return np.pad(cells[box], MARGIN), np.array([side.start - MARGIN for side in box], dtype=float)


def _pixel_rings(cells: Bools) -> list[Floats]:
    # contourpy keeps the higher side on the left, so holes already run clockwise.
    lines = contourpy.contour_generator(z=cells.T, line_type="Separate").lines(LEVEL)
    if len(lines) > MAX_RINGS:
        raise InputError(f"the mask has {len(lines):,} separate outlines, and the limit is {MAX_RINGS:,}")
    return [smooth_staircase(_pixel_corners(np.asarray(line)[:-1]), 1.0) for line in lines]


def _pixel_corners(line: Floats) -> Floats:
    """The staircase under a contour, which passes through the middles of the pixels' sides."""
    middles = np.rint(2 * line + 1) / 2
    whole = middles == np.rint(middles)
    bends = whole[:, 0] != np.roll(whole[:, 0], -1)
    corners: Floats = np.where(whole, middles, following(middles))[bends]
    return corners


def _smoothed(cells: Bools) -> Array:
    """A field whose half level has no terraces, and leaves every voxel on its own side."""
    from scipy import ndimage

    sharp = cells.astype(np.float32)
    blurred = ndimage.gaussian_filter(sharp, 1.0)
    smooth = 2 * blurred - ndimage.gaussian_filter(blurred, 1.0)  # undoes the blur's shrinkage
    # A blur changes a voxel by more than a half only at thin parts and corners. Keep those as they are.
    thin = np.clip((ndimage.maximum_filter(np.abs(blurred - sharp), 3) - 0.53) / 0.06, 0, 1)
    field: Array = smooth + thin * (sharp - smooth)
    np.maximum(field, 0.51, out=field, where=cells)
    np.minimum(field, 0.49, out=field, where=~cells)
    return field
