"""Array types, and the checks that turn a caller's values into them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shapewave.errors import InputError
from shapewave.spools import is_spooled, slices

Array = NDArray[Any]
Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Arrays = tuple[Array, ...]  # that belong together, as one argument of a kernel

MAX_GRID_CELLS = 1 << 29
MAX_COORDINATE = 1e30  # and its inverse is the smallest size: higher powers of both must stay finite


def as_floats(values: ArrayLike, what: str) -> Floats:
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers") from error


def as_positive(value: ArrayLike, what: str) -> Floats:
    array = as_floats(value, what)
    if not (np.isfinite(array) & (array >= np.finfo(float).tiny)).all():  # under that, 1 / x overflows
        raise InputError(f"{what} must be positive and finite")
    return array


def as_length(value: float, what: str) -> float:
    number = as_positive(value, what)
    if number.ndim:
        raise InputError(f"{what} must be one number")
    return float(number)


def as_non_negative(value: float, what: str, most: float = MAX_COORDINATE) -> float:
    number = as_floats(value, what)
    if number.ndim or not 0 <= number <= most:
        raise InputError(f"{what} must be one number from 0 to {most:g}")
    return float(number)


def as_queries(x: ArrayLike, dim: int) -> Floats:
    """Finite positions of shape (..., dim)."""
    array = as_floats(x, "query points")
    if array.shape[-1:] != (dim,):
        raise InputError(f"the shape is {dim}D, so query points need shape (..., {dim}), not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("query points must be finite")
    return array


def as_axes(axes: Sequence[ArrayLike], dim: int) -> list[Floats]:
    """The coordinates of a grid along each axis."""
    ticks = [as_floats(axis, "grid axes") for axis in axes]
    if len(ticks) != dim or any(axis.ndim != 1 or not np.isfinite(axis).all() for axis in ticks):
        raise InputError(f"a {dim}D grid needs {dim} one-dimensional arrays of finite coordinates")
    if np.prod([len(axis) for axis in ticks], dtype=float) > MAX_GRID_CELLS:
        raise InputError(f"the grid is past the limit of {MAX_GRID_CELLS:,} cells")
    return ticks


def frozen(values: ArrayLike) -> Array:
    """A read-only copy."""
    array = np.array(values, order="C", copy=None if is_spooled(values) else True)
    array.flags.writeable = False
    return array


def in_3d(vectors: Floats) -> Floats:
    """A fresh (..., 3) copy of 2D or 3D vectors: the one array type that kernels are compiled for."""
    padded = np.zeros((*vectors.shape[:-1], 3))
    padded[..., : vectors.shape[-1]] = vectors
    return padded


def dots(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    result: Floats = np.einsum("...i,...i->...", a, b)
    return result


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Vectors scaled to length 1. Zero vectors stay zero."""
    length = lengths(vectors)
    return vectors / np.where(length > 0, length, 1.0)[..., None]


def bounds(points: Floats) -> Floats:
    """The lowest and highest corner (2, d). Column by column is many times faster than `min(axis=0)`."""
    if is_spooled(points):
        points = np.vstack([bounds(points[rows].copy()) for rows in slices(len(points))])
    return np.array([(column.min(), column.max()) for column in points.T]).T


def longest_side(points: Floats) -> float:
    """Of the box around the points."""
    return float(np.ptp(bounds(points), axis=0).max())


def distinct(values: Array) -> Array:
    """`np.unique` of whole numbers. Sorting is many times faster than the hashing that it does."""
    values = np.sort(values, axis=None)
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def distinct_rows(rows: Array) -> tuple[Ints, Ints]:
    """Where each distinct row first occurs, and each row's number among them. Faster than `np.unique(axis=0)`."""
    order = np.lexsort(rows.T)
    new = np.ones(len(rows), dtype=bool)
    new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    ranks = np.empty(len(rows), dtype=np.int64)
    ranks[order] = np.cumsum(new) - 1
    return order[new], ranks


def inverse_permutation(order: Ints) -> Ints:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def group_sums(groups: Array, rows: Floats, count: int = 0) -> Floats:
    """The sum of the rows (n, d) in each group, for at least `count` groups."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def group_means(groups: Array, rows: Floats) -> Floats:
    """The mean of the rows (n, d) in each group. No group may be empty."""
    return group_sums(groups, rows) / np.bincount(groups)[:, None]


def check_faces(faces: Ints, n_vertices: int) -> None:
    if np.size(faces) and not 0 <= np.min(faces) <= np.max(faces) < n_vertices:
        raise InputError(f"some faces name vertices that are missing: there are {n_vertices:,}")


def rows_by_label(labels: Ints) -> list[Ints]:
    """The rows that have each of the labels 0, 1, 2, …"""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
