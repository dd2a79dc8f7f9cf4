"""Nearest neighbours, and the spacing that they reveal."""

from functools import partial

import numpy as np

from shapewave.arrays import Array, Floats, in_3d
from shapewave.errors import InputError
from shapewave.kernels.locality import Nearby
from shapewave.kernels.nearest import find_nearest
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import Tree, build_tree


def nearest(tree: Tree, queries: Floats, k: int, *, workers: int | None) -> tuple[Array, Floats]:
    """Rows of `tree.points` (m, k) and their distances, nearest first. k is capped by the tree's size."""
    shape = len(queries), min(k, len(tree.points))
    rows, distances = np.empty(shape, np.int32), np.empty(shape)
    nearby = Nearby(queries, len(tree.points))
    search = partial(find_nearest, tree.points, tree.boxes, in_3d(nearby.points), rows, distances)
    in_chunks(search, len(queries), workers=workers, label="finding neighbours")
    return nearby.restore(rows), nearby.restore(distances)


def spacings(distances: Floats, dim: int) -> Floats:
    """Each point's spacing: its share of the outline's length, or the root of its share of the surface.

    `distances` (n, k) go to its nearest points, itself first. The mean over ranks, unlike any one rank,
    suits lattices and random samples alike.
    """
    ranks = np.arange(distances.shape[1])
    if dim == 2:
        return np.asarray(distances.sum(axis=1) / (ranks[1:] / 2 + 0.125).sum())
    return np.asarray(np.sqrt(np.pi * np.einsum("ij,ij->i", distances, distances) / ranks.sum()))


def typical_spacing(tree: Tree, dim: int, *, workers: int | None) -> float:
    """The median spacing. Repeated points count once."""
    k = 5 if dim == 2 else 9
    _, distances = nearest(tree, tree.points, k, workers=workers)
    if distances.shape[1] == 1:
        raise InputError("a single point has no spacing to take a scale from")
    if not distances[:, 1].all():
        distinct = build_tree(np.unique(tree.points, axis=0), workers=workers)
        if len(distinct.points) < len(tree.points):
            return typical_spacing(distinct, dim, workers=workers)
    return float(np.median(spacings(distances, dim)))
