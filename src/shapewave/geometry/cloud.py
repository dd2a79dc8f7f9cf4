"""Points sorted so that neighbours lie close in memory, with their nearest neighbours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.geometry.neighbours import nearest
from shapewave.kernels.pairs import survey
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import Tree, build_tree, in_3d

NEIGHBOURS = {2: 9, 3: 17}  # with the point itself


class Survey(NamedTuple):
    """What each oriented point's neighbours say about it; `kernels.pairs.survey` defines the five."""

    areas: Floats
    scatter: Floats
    agreement: Floats
    bend: Floats
    opposed: Floats


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every array here, and every array passed to a method, follows the tree's sorted rows."""

    tree: Tree
    neighbours: Array  # (n, k), nearest first
    gaps: Floats  # (n,) distance to the nearest other point
    radii: Floats  # (n,) distance to the last neighbour
    dim: int
    workers: int | None

    @classmethod
    def of(cls, points: Floats, *, workers: int | None, k: int | None = None) -> Cloud:
        dim, tree = points.shape[1], build_tree(points, workers=workers)
        neighbours, distances = nearest(tree, tree.points, k or NEIGHBOURS[dim], workers=workers)
        return cls(tree, neighbours, distances[:, 1].copy(), distances[:, -1].copy(), dim, workers)

    @property
    def points(self) -> Floats:
        return self.tree.points[:, : self.dim]

    def __len__(self) -> int:
        return len(self.neighbours)

    def sort(self, values: Array) -> Array:
        """From the given order of rows to the sorted one."""
        return values.take(self.tree.order, axis=0)

    def unsort(self, values: Array) -> Array:
        out = np.empty_like(values)
        out[self.tree.order] = values
        return out

    def run(self, kernel: Callable[..., None], *arguments: object, label: str) -> None:
        """Call a kernel for every point."""
        in_chunks(partial(kernel, *arguments), len(self), workers=self.workers, label=label, first=2048)

    def survey(self, normals: Floats) -> Survey:
        out = np.empty((len(self), 5))
        self.run(survey, self.tree.points, in_3d(normals), self.neighbours, self.dim, out, label="surveying")
        return Survey(*out.T)
