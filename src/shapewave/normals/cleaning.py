"""Distinct, finite points in the dimension that they really have."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import MAX_COORDINATE, Floats, Ints, bounds, lengths, unit
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.parts import MAX_POINTS
from shapewave.geometry.shape import Shape
from shapewave.normals.filled import fills_region
from shapewave.spatial.cloud import Cloud


class Cleaned(NamedTuple):
    shape: Shape  # normals, if any, have unit length, or are zero where they are missing
    cloud: Cloud  # of `shape.points[order]`
    order: Ints
    rows: Ints  # for each given row, its row in `shape`, or −1


def clean(shape: Shape, *, whole: bool = True) -> Cleaned:
    """Drop rows with missing coordinates and merge repeated ones, with a warning for each kind.

    Only a `whole` shape that is level is a 2D one.
    """
    if len(shape) > MAX_POINTS:
        raise InputError(f"{len(shape):,} points are past the limit of {MAX_POINTS:,}")
    rows = np.arange(len(shape))
    if not np.isfinite(shape.points).all():
        finite = np.asarray(np.isfinite(shape.points).all(axis=1))
        if not finite.any():
            raise InputError("no point has finite coordinates")
        warn_of_repair((~finite).sum(), "left out {} points with a missing or infinite coordinate")
        shape, rows = shape.select(finite), np.where(finite, finite.cumsum() - 1, -1)
    if shape.normals is not None:
        shape = shape.replace(normals=_unit_or_zero(shape.normals))
    low, high = bounds(shape.points)
    if whole and shape.dim == 3 and low[2] == high[2] and not _faces_out_of_plane(shape):
        warn_of_repair(len(shape), "all {} points have the same third coordinate: solving in 2D")
        shape = shape.replace(
            points=shape.points[:, :2],
            normals=None if shape.normals is None else shape.normals[:, :2],
            viewpoint=None if shape.viewpoint is None else shape.viewpoint[..., :2],
        )
    _check_extent(shape, low, high)
    cloud, order = Cloud.sorted(shape.points)
    if not cloud.gaps.all():
        shape, merged = _merged(shape, np.sort(order[cloud.gaps == 0]))
        rows = np.where(rows < 0, -1, merged[rows])
        cloud, order = Cloud.sorted(shape.points)
    if len(shape) <= shape.dim:
        raise InputError(f"{len(shape)} distinct points are too few for a {shape.dim}D shape")
    return Cleaned(shape, cloud, order, rows)


def _unit_or_zero(normals: Floats) -> Floats:
    sizes = lengths(normals)
    usable = np.isfinite(sizes) & (sizes > 0)
    warn_of_repair((usable & (np.abs(sizes - 1) > 0.01)).sum(), "scaled {} normals to unit length")
    return np.divide(normals, sizes[:, None], out=np.zeros_like(normals), where=usable[:, None])


def _faces_out_of_plane(level: Shape) -> bool:
    """Whether points at one height are a flat surface, and not an outline with a spare column."""
    if level.normals is not None and np.abs(level.normals[:, 2]).max() >= 1e-6:
        return True
    if level.viewpoint is None or not (np.abs(level.viewpoint[..., 2] - level.points[0, 2]) > 0).any():
        return False
    # A section through a scan keeps its sensor too, but does not fill its plane.
    places = np.unique(level.points[:, :2], axis=0)
    return len(places) > 1 and fills_region(Cloud.of(places), np.zeros_like(places))


def _check_extent(shape: Shape, low: Floats, high: Floats) -> None:
    if (low == high).all():
        raise InputError("one point is not a shape" if len(shape) == 1 else "all the points are in one place")
    if np.abs([low, high]).max() > MAX_COORDINATE or (high - low).max() < 1 / MAX_COORDINATE:
        raise InputError(f"coordinates must be under {MAX_COORDINATE:g}, and span more than its inverse")
    if shape.dim == 3:
        # Directions, not offsets, so that a far part or point does not make a line of all the rest.
        offsets = unit(shape.points - shape.points[0])
        spreads = np.linalg.eigvalsh(np.einsum("ni,nj->ij", offsets, offsets))
        if spreads[1] < 1e-11 * spreads[2]:
            raise InputError("all the points are on one line, which bounds nothing in 3D")


def _merged(shape: Shape, repeated: Ints) -> tuple[Shape, Ints]:
    """Each position once, in order of first appearance, with the mean of its distinct normals."""
    _, firsts, groups = np.unique(shape.points[repeated], axis=0, return_index=True, return_inverse=True)
    warn_of_repair(len(repeated) - len(firsts), "merged {} repeated points")
    originals = np.arange(len(shape))
    originals[repeated] = repeated[firsts][groups.ravel()]
    kept = originals == np.arange(len(shape))
    rows, merged = (kept.cumsum() - 1)[originals], shape.select(kept)
    if shape.normals is None:
        return merged, rows
    distinct = np.unique(np.column_stack([rows[repeated], shape.normals[repeated]]), axis=0)
    sums = shape.normals[kept]
    sums[rows[repeated]] = 0
    np.add.at(sums, distinct[:, 0].astype(int), distinct[:, 1:])
    return merged.replace(normals=unit(sums) * (lengths(sums) > 1e-3)[:, None]), rows
