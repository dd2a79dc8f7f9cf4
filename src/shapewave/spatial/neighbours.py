"""Nearest neighbours, and the spacing that they reveal."""

from functools import partial

import numpy as np

from shapewave.arrays import Array, Floats, in_3d
from shapewave.errors import InputError
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.knn_search import find_nearest
from shapewave.spatial.locality import Nearby
from shapewave.spatial.tree import Tree, build_tree


def nearest(tree: Tree, queries: Floats, k: int) -> tuple[Array, Floats]:
    """The rows (m, k) of each query's nearest points, nearest first, and their distances. At most all of them."""
    shape = len(queries), min(k, len(tree.points))
    rows, distances = np.empty(shape, np.int32), np.empty(shape)
    nearby = Nearby(queries, len(tree.points))
    search = partial(find_nearest, tuple(tree), in_3d(nearby.points), rows, distances)
    in_chunks(search, len(queries), label="finding neighbours")
    return nearby.restore(rows), nearby.restore(distances)


def nearest_one(tree: Tree, queries: Floats) -> tuple[Array, Floats]:
    """The row (m,) of each query's nearest point, and its distance."""
    rows, distances = nearest(tree, queries, 1)
    return rows[:, 0], distances[:, 0]


def spacings(distances: Floats, dim: int) -> Floats:
    """Each point's spacing: its share of the outline's length, or the root of its share of the surface.

    `distances` (n, k) go to its nearest points, itself first. The mean over ranks, unlike any one rank,
    suits lattices and random samples alike.
    """
    ranks = np.arange(distances.shape[1])
    if dim == 2:
        return np.asarray(distances.sum(axis=1) / (ranks[1:] / 2 + 0.125).sum())
    return np.asarray(np.sqrt(np.pi * np.einsum("ij,ij->i", distances, distances) / ranks.sum()))


def typical_spacing(tree: Tree, dim: int) -> float:
    """The median spacing. Repeated points count once."""
    k = 5 if dim == 2 else 9
    _, distances = nearest(tree, tree.points, k)
    if distances.shape[1] == 1:
        raise InputError("a single point, or many in one place, has no spacing to take a scale from")
    if not distances[:, 1].all():
        distinct = build_tree(np.unique(tree.points, axis=0))
        if len(distinct.points) < len(tree.points):
            return typical_spacing(distinct, dim)
    return float(np.median(spacings(distances, dim)))
