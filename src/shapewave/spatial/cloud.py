"""Points with their k-nearest-neighbour graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, in_3d, lengths
from shapewave.runtime.compiling import kernel
from shapewave.runtime.threads import in_chunks
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.regions import Regions
from shapewave.spatial.tree import Tree, build_tree

NEIGHBOURS = {2: 9, 3: 17}  # with the point itself
JUMP = 4.0  # in distance from one neighbour to the next: what lies beyond is another object
SEARCH_BATCH = 1 << 21  # bounds the memory that distances take


@dataclass(frozen=True, eq=False)
class Cloud:
    """Rows keep their order through every method. Work is fastest if that order came from `sorted`."""

    xyz: Floats  # (n, 3) the points as kernels take them
    dim: int
    tree: Tree
    neighbours: Array  # (n, k), nearest first
    gaps: Floats  # (n,) distance to the nearest other point
    radii: Floats  # (n,) distance to the last neighbour

    @classmethod
    def of(cls, points: Floats, k: int | None = None) -> Cloud:
        return cls._searched(in_3d(points), points.shape[1], build_tree(points), k)

    @classmethod
    def sorted(cls, points: Floats) -> tuple[Cloud, Ints]:
        """The cloud of `points[order]`, and that order, in which neighbours lie close in memory."""
        tree = build_tree(points)
        return cls._searched(tree.points, points.shape[1], tree.permuted(tree.order)), tree.order

    @classmethod
    def _searched(cls, xyz: Floats, dim: int, tree: Tree, k: int | None = None) -> Cloud:
        neighbours = np.empty((len(xyz), min(len(xyz), k or NEIGHBOURS[dim])), np.int32)
        cloud = cls(xyz, dim, tree, neighbours, np.empty(len(xyz)), np.empty(len(xyz)))
        cloud._search(np.arange(len(xyz)))
        return cloud

    @property
    def points(self) -> Floats:
        return self.xyz[:, : self.dim]

    def __len__(self) -> int:
        return len(self.neighbours)

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.tree, self.dim)

    def at(self, rows: Array) -> Cloud:
        """Some points' neighbourhoods alone, for kernels that take a point from the first of its neighbours."""
        return replace(self, neighbours=self.neighbours[rows], gaps=self.gaps[rows], radii=self.radii[rows])

    def without(self, unwanted: Bools, moved: Floats | None = None) -> Cloud:
        """The cloud of the other points, or of those `moved` (m, 3). Only changed neighbourhoods are searched."""
        kept = np.flatnonzero(~unwanted)
        xyz, changed = self.xyz.take(kept, axis=0), unwanted.copy()
        if moved is not None:
            changed[kept], xyz = lengths(moved - xyz) > 0, moved
        if len(kept) < self.neighbours.shape[1]:
            return Cloud.of(xyz[:, : self.dim])
        numbers = (~unwanted).cumsum(dtype=np.int32) - np.int32(1)
        neighbours = numbers[self.neighbours.take(kept, axis=0)]
        cloud = Cloud(xyz, self.dim, build_tree(xyz), neighbours, self.gaps[kept], self.radii[kept])
        cloud._search(np.flatnonzero((changed + self.mean_around(changed))[kept]))
        return cloud

    def mean_around(self, values: Array) -> Floats:
        """The mean of a value over each point's neighbours, without the point itself."""
        out = np.empty(len(self))
        self.run(_mean_of_others, self.neighbours, values.astype(np.float64), out, label="averaging")
        return out

    def mean_vectors(self, vectors: Floats) -> Floats:
        """The same for vectors (n, d)."""
        return np.column_stack([self.mean_around(column) for column in vectors.T])

    def run(self, loop: Callable[..., None], *arguments: object, label: str) -> None:
        """Call a kernel for every point."""
        in_chunks(partial(loop, *arguments), len(self), label=label, first=2048)

    def _search(self, rows: Ints) -> None:
        for start in range(0, len(rows), SEARCH_BATCH):
            batch = rows[start : start + SEARCH_BATCH]
            neighbours, distances = nearest(self.tree, self.xyz.take(batch, axis=0), self.neighbours.shape[1])
            _stop_at_jumps(neighbours, distances, self.dim)
            self.neighbours[batch] = neighbours
            self.gaps[batch], self.radii[batch] = distances[:, 1], distances[:, -1]


def _stop_at_jumps(neighbours: Array, distances: Floats, dim: int) -> None:
    """Keep a small object's neighbourhoods to itself, by repeating the last neighbour before a jump."""
    fewest = 2 * dim
    if fewest < neighbours.shape[1] <= NEIGHBOURS[dim]:  # wider ones are meant to see across noise and gaps
        chance = 2.5 * np.median(distances[:, -1])  # random sampling leaves no wider gap
        rows = np.flatnonzero(distances[:, -1] > np.maximum(JUMP * distances[:, fewest - 1], chance))
        jumps = distances[rows, fewest:] > JUMP * distances[rows, fewest - 1 : -1]
        last = np.where(jumps.any(axis=1), jumps.argmax(axis=1) + fewest - 1, neighbours.shape[1])
        columns = np.minimum(np.arange(neighbours.shape[1]), last[:, None])
        neighbours[rows] = neighbours[rows[:, None], columns]
        distances[rows] = distances[rows[:, None], columns]


@kernel
def _mean_of_others(neighbours: Array, values: Floats, out: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        total = 0.0
        for j in neighbours[i, 1:]:
            total += values[j]
        out[i] = total / (neighbours.shape[1] - 1)
