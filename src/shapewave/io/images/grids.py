"""Results as values on the cells of a frame, indexed [ix, iy(, iz)]."""

from collections.abc import Mapping

import numpy as np

from shapewave.arrays import Array, Bools, Floats, bounds
from shapewave.errors import warn
from shapewave.geometry.curves import Curves
from shapewave.geometry.frame import Frame
from shapewave.geometry.mesh import Mesh
from shapewave.geometry.sampling.masks import check_size
from shapewave.io.images.filling import SUBCELLS, mark_crossings
from shapewave.reconstruction.distance import SignedDistance

USUAL_CELLS = {2: 1024, 3: 192}  # along the longest side of a result that has no frame
MARGIN = 0.05  # of that side
FARTHEST = 1 << 20  # in cells: products of coordinates must fit 64 bits
CELLS_AT_ONCE = 1 << 21


def frame_for(boundary: Curves | Mesh) -> Frame:
    """The boundary's own frame, or else square cells around it."""
    dim = boundary.vertices.shape[1]
    if (frame := boundary.frame) and len(frame.size) == dim:
        check_size(frame.size)
        first, last = bounds(frame.indices(boundary.vertices))
        if (first < -2).any() or (last > np.add(frame.size, 1)).any():
            warn(UserWarning("the shape reaches past the edge of its source, and is cut off there"))
        return frame
    low, high = bounds(boundary.vertices)
    sides = high - low + 2 * MARGIN * (high - low).max()
    step = sides.max() / USUAL_CELLS[dim]
    size = np.rint(sides / step).astype(int)
    return _upright(tuple(size.tolist()), np.full(dim, step), (low + high - step * (size - 1)) / 2)


def frame_of_axes(axes: Mapping[str, Floats]) -> Frame:
    """The frame of evenly spaced coordinates. A slice is as thick as its cells are wide."""
    steps = {
        name: (ticks[-1] - ticks[0]) / (len(ticks) - 1) for name, ticks in axes.items() if len(ticks) > 1
    }
    thickness = min(steps.values(), default=1.0)
    return _upright(
        tuple(map(len, axes.values())),
        np.array([steps.get(name, thickness) for name in axes]),
        np.array([ticks[0] for ticks in axes.values()]),
    )


def mask_on(frame: Frame, boundary: Curves | Mesh) -> Bools:
    """The cells whose centres are inside a closed boundary."""
    vertices, faces = frame.indices(boundary.vertices), boundary.simplices
    if isinstance(boundary, Curves):  # each segment stands up as a wall of two triangles
        (tails, heads), n = faces.T, len(vertices)
        vertices = np.column_stack([np.tile(vertices, (2, 1)), np.repeat([-1, 1], n)])
        faces = np.hstack([[tails, heads, heads + n], [tails, heads + n, tails + n]]).T
    steps = np.zeros((*frame.size, 1)[2::-1], dtype=np.int8)
    snapped = np.rint(vertices.clip(-FARTHEST, FARTHEST) * SUBCELLS).astype(np.int64, order="C")
    mark_crossings(snapped, faces.astype(np.int64, order="C"), steps)
    inside: Bools = np.cumsum(steps, axis=2, dtype=np.int8, out=steps) != 0
    return inside.reshape(frame.size[::-1]).T


def distance_on(frame: Frame, distance: SignedDistance) -> Array:
    values = np.empty(frame.size[::-1], dtype=np.float32)
    for start in range(0, values.size, CELLS_AT_ONCE):
        cells = np.arange(start, min(start + CELLS_AT_ONCE, values.size))
        indices = np.column_stack(np.unravel_index(cells, values.shape)[::-1])
        values.reshape(-1)[cells] = distance(frame.centres(indices.astype(np.float64)))
    return values.T


def _upright(size: tuple[int, ...], steps: Floats, first: Floats) -> Frame:
    dim, affine = len(size), np.diag([steps[0]] * 3 + [1.0])
    affine[:dim, :dim], affine[:dim, 3] = np.diag(steps), first
    return Frame.from_affine(size, affine)
