"""The seam between a wave and its kernels: values and gradients at points, and values on grids."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Complexes, Floats, Ints, in_3d
from shapewave.kernels.atoms import SILENT, TOP_LOG_SIZE, Atoms
from shapewave.kernels.grids import sum_on_tiles
from shapewave.kernels.locality import Nearby
from shapewave.kernels.scattered import sum_at_points
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import LEAF

TOLERANCE = 1e-10
TILE = {2: 32, 3: 16}  # cells along each side of a tile


class Sums(NamedTuple):
    """ψ = value·exp(shift) and ∇ψ = gradient·exp(shift), so that neither underflows far away."""

    value: Complexes  # (m,)
    shift: Floats  # (m,)
    gradient: Complexes  # (m, d), on request
    lam: Floats = np.empty(0)  # (m,) the local λ, with the gradient
    terms: int = 0


def depth(atoms: Atoms) -> float:
    """ln(N/ε): terms this far under the largest add up to less than ε of it."""
    return float(np.log(max(len(atoms.leaves) * LEAF, 1000) / TOLERANCE))


def floor(atoms: Atoms) -> float:
    """The log size under which terms are negligible beside the wave's peak."""
    return float(atoms.nodes[1, TOP_LOG_SIZE]) - depth(atoms)


def at_points(
    atoms: Atoms,
    points: Floats,
    *,
    workers: int | None,
    least: float = SILENT,
    gradient: bool = False,
    cones: bool = False,
) -> Sums:
    """The sum at points (m, d), accurate relative to its largest term, without terms under exp(least)."""
    count, dim = points.shape
    sums, shifts = np.empty((count, 5 if gradient else 1), np.complex128), np.empty(count)
    queries = Nearby(points, len(atoms.leaves) * LEAF)
    task = partial(sum_at_points, *atoms, in_3d(queries.points), least, depth(atoms), cones, sums, shifts)
    terms = sum(in_chunks(task, count, workers=workers, label="evaluating"))
    sums, shifts = queries.restore(sums), queries.restore(shifts)
    return Sums(sums[:, 0], shifts, sums[:, 1 : 1 + dim], sums[:, -1].real, terms)


def on_tiles(atoms: Atoms, axes: Sequence[Floats], least: float) -> Complexes:
    """ψ on tiles (m, nx, ny[, nz]) whose ascending coordinates are (m, nx), (m, ny)[, (m, nz)]."""
    count, sizes = len(axes[0]), [axis.shape[1] for axis in axes]
    if len(axes) == 2:
        axes = [*axes, np.zeros((count, 1))]
    out = np.empty((count, *(axis.shape[1] for axis in axes)), np.complex128)
    sum_on_tiles(*atoms, np.ascontiguousarray(np.hstack(axes)), least, out)
    return out.reshape(count, *sizes)


def on_grid(atoms: Atoms, axes: Sequence[Floats], *, workers: int | None) -> Complexes:
    """ψ on the grid that axes span, which may be uneven and in any order."""
    shape = [len(axis) for axis in axes]
    if 0 in shape:
        return np.empty(shape, np.complex128)
    pieces = [_cut(np.argsort(axis), TILE[len(axes)]) for axis in axes]
    counts = [len(piece) for piece in pieces]
    out = np.empty(shape, np.complex128)

    def fill(start: int, stop: int) -> None:
        places = np.unravel_index(np.arange(start, stop), counts)
        rows = [piece[place] for piece, place in zip(pieces, places, strict=True)]
        values = on_tiles(atoms, [axis[row] for axis, row in zip(axes, rows, strict=True)], floor(atoms))
        others = [[1 + other for other in range(len(axes)) if other != axis] for axis in range(len(axes))]
        out[tuple(map(np.expand_dims, rows, others))] = values

    in_chunks(fill, int(np.prod(counts)), workers=workers, label="evaluating", first=1)
    return out


def _cut(order: Ints, longest: int) -> Ints:
    """Rows of equal length, filled up by repeating the last entry."""
    count = -(-len(order) // longest)
    return np.pad(order, (0, -len(order) % count), mode="edge").reshape(count, -1)
