"""Points sorted so that neighbours lie close in memory, with their nearest neighbours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, in_3d
from shapewave.geometry.neighbours import nearest
from shapewave.kernels.pairs import mean_of_others, survey
from shapewave.kernels.threads import in_chunks
from shapewave.kernels.tree import Tree, build_tree

NEIGHBOURS = {2: 9, 3: 17}  # with the point itself
JUMP = 4.0  # in distance from one neighbour to the next: what lies beyond is another object
SEARCH_BATCH = 1 << 21  # bounds the memory that distances take


class Survey(NamedTuple):
    """What each oriented point's neighbours say about it; `kernels.pairs.survey` defines the six."""

    areas: Floats
    scatter: Floats
    agreement: Floats
    bend: Floats
    opposed: Floats
    behind: Floats

    def roughness(self, dim: int) -> float:
        """The noise that neighbours show, in spacings."""
        return float(np.sqrt(np.median(self.scatter / self.areas ** (2 / (dim - 1))) / 2))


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
        dim = points.shape[1]
        return cls._on(build_tree(points, workers=workers), k or NEIGHBOURS[dim], dim, workers)

    @classmethod
    def _on(cls, tree: Tree, k: int, dim: int, workers: int | None) -> Cloud:
        count = len(tree.points)
        cloud = cls(
            tree, np.empty((count, min(count, k)), np.int32), np.empty(count), np.empty(count), dim, workers
        )
        cloud._search(np.arange(count))
        return cloud

    def widened(self, k: int) -> Cloud:
        """The same points in the same order, with more neighbours."""
        return (
            self
            if self.neighbours.shape[1] >= min(k, len(self))
            else self._on(self.tree, k, self.dim, self.workers)
        )

    def without(self, unwanted: Bools) -> Cloud:
        """The cloud of the other points, in their given order. Only those that lose a neighbour search again."""
        kept = self.unsort(np.arange(len(self)))[~self.unsort(unwanted)]
        if len(kept) < self.neighbours.shape[1]:
            return Cloud.of(self.points[kept], workers=self.workers)
        tree = build_tree(self.tree.points.take(kept, axis=0), workers=self.workers)
        rows, numbers = kept[tree.order], np.zeros(len(self), np.int32)
        numbers[rows] = np.arange(len(rows))
        neighbours = numbers[self.neighbours.take(rows, axis=0)]
        cloud = Cloud(tree, neighbours, self.gaps[rows], self.radii[rows], self.dim, self.workers)
        cloud._search(np.flatnonzero(self.mean_around(unwanted)[rows]))
        return cloud

    def _search(self, rows: Ints) -> None:
        for batch in np.array_split(rows, 1 + len(rows) // SEARCH_BATCH) if len(rows) else ():
            queries = self.tree.points.take(batch, axis=0)
            neighbours, distances = nearest(
                self.tree, queries, self.neighbours.shape[1], workers=self.workers
            )
            _stop_at_jumps(neighbours, distances, self.dim)
            self.neighbours[batch] = neighbours
            self.gaps[batch], self.radii[batch] = distances[:, 1], distances[:, -1]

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

    def mean_around(self, values: Array) -> Floats:
        """The mean of a value over each point's neighbours, without the point itself."""
        out = np.empty(len(self))
        self.run(mean_of_others, self.neighbours, values.astype(np.float64), out, label="averaging")
        return out

    def thinned(self) -> tuple[Cloud, Ints]:
        """About a quarter of the points, and the row here of each one there.

        The lottery is drawn from the distances' low digits, so it ignores units, pose and row order.
        """
        tickets = 1009 * self.gaps / self.radii % 1
        if len(np.unique(tickets[:256].round(6))) < len(tickets[:256]) / 2:  # on a lattice they are all alike
            tickets = np.random.default_rng(0).random(len(self))
        rows = np.flatnonzero(tickets <= np.quantile(tickets, 0.25))
        few = Cloud.of(self.points[rows], workers=self.workers, k=self.neighbours.shape[1])
        return few, few.sort(rows)

    def run(self, kernel: Callable[..., None], *arguments: object, label: str) -> None:
        """Call a kernel for every point."""
        in_chunks(partial(kernel, *arguments), len(self), workers=self.workers, label=label, first=2048)

    def survey(self, normals: Floats) -> Survey:
        out = np.empty((len(self), 6))
        self.run(survey, self.tree.points, in_3d(normals), self.neighbours, self.dim, out, label="surveying")
        return Survey(*out.T)


def _stop_at_jumps(neighbours: Array, distances: Floats, dim: int) -> None:
    """Keep a small object's neighbourhoods to itself, by repeating the last neighbour before a jump."""
    fewest = 2 * dim
    if fewest < neighbours.shape[1] <= NEIGHBOURS[dim]:  # wider ones are meant to see across noise and gaps
        chance = 2.5 * np.median(distances[:, -1])  # random sampling leaves no wider gap
        rows = np.flatnonzero(distances[:, -1] > np.maximum(JUMP * distances[:, fewest - 1], chance))
        jumps = distances[rows, fewest:] > JUMP * distances[rows, fewest - 1 : -1]
        last = np.where(jumps.any(axis=1), jumps.argmax(axis=1) + fewest - 1, neighbours.shape[1])
        columns = np.minimum(np.arange(neighbours.shape[1]), last[:, None])
        neighbours[rows], distances[rows] = (
            neighbours[rows[:, None], columns],
            distances[rows[:, None], columns],
        )
