"""One side of a registration: its points about their own centre, and even sketches of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapewave.arrays import Array, Floats, Ints, in_3d, lengths, unit
from shapewave.geometry.cloud import Cloud
from shapewave.geometry.neighbours import nearest, spacings
from shapewave.geometry.shape import Shape
from shapewave.kernels.poses import tabulate_nearest
from shapewave.kernels.tree import Tree, build_tree
from shapewave.kernels.voting import tabulate_pairs
from shapewave.normals.estimation import estimate
from shapewave.normals.strays import bare_strays
from shapewave.reconstruction.denoising import denoise, is_noisy
from shapewave.registration.free_space import FreeSpace

MOST_POINTS = 200_000
SKETCH_POINTS = {2: 400, 3: 3200}
VOTING_POINTS = {2: 150, 3: 420}


@dataclass(frozen=True, eq=False)
class Sketch:
    """Oriented points (n, 3), about a `cell` apart, with the noise that was taken off them."""

    points: Floats
    normals: Floats
    dim: int
    cell: float
    noise: float

    def coarser(self, factor: float) -> Sketch:
        rows = _cells(self.points, factor * self.cell)[0]
        return Sketch(self.points[rows], self.normals[rows], self.dim, factor * self.cell, self.noise)

    def spread(self, count: int) -> Ints:
        """At most `count` rows from all over."""
        return np.random.default_rng(0).permutation(len(self.points))[:count]

    @cached_property
    def voting(self) -> Sketch:
        factor = (len(self.points) / VOTING_POINTS[self.dim]) ** (1 / (self.dim - 1))
        return self.coarser(float(np.clip(factor, 1.5, 5)))

    @cached_property
    def reversed(self) -> Sketch:
        return Sketch(self.points, -self.normals, self.dim, self.cell, self.noise)

    @cached_property
    def free_space(self) -> FreeSpace:
        return FreeSpace(self.points, self.normals, self.cell)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.points, workers=1)

    @cached_property
    def wide(self) -> Sketch:
        return self.coarser(2.5)

    @cached_property
    def nearest_table(self) -> Array:
        table = np.zeros(1 << (len(self.points) * 64).bit_length(), np.int32)
        tabulate_nearest(self.points, self.cell, self.dim, table)
        return table

    @cached_property
    def pair_table(self) -> tuple[Array, Array]:
        return tabulate_pairs(self.points, self.normals, self.cell)


class Scan:
    """A shape's finite points about their `centre`, thinned at random if they are very many."""

    def __init__(self, shape: Shape, workers: int | None) -> None:
        self.shape, self.dim, self.workers = shape, shape.dim, workers
        rows = np.flatnonzero(np.isfinite(lengths(shape.points)))
        if len(rows) > MOST_POINTS:
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False))
        points = shape.points.take(rows, axis=0)
        self.centre: Floats = np.median(points, axis=0)
        self.tree = build_tree(points - self.centre, workers=1)
        self.points: Floats = self.tree.points[:, : self.dim]
        self._normals = None if shape.normals is None else shape.normals[rows[self.tree.order]]
        self.size = float(np.quantile(lengths(self.points), 0.7)) or float(lengths(self.points).max())
        distances = nearest(self.tree, self.sample(1000), 4 * self.dim, workers=workers)[1]
        self.spacing = float(np.median(spacings(distances, self.dim))) or 1e-3 * self.size
        self.cell = self._usual_cell()
        self._sketches: dict[float, Sketch] = {}

    def sample(self, count: int) -> Floats:
        return self.points[:: 1 + (len(self.points) - 1) // count]

    def nearest_to(self, places: Floats) -> Floats:
        """The scan's nearest point to each of the places (..., d)."""
        rows = nearest(self.tree, places.reshape(-1, self.dim), 1, workers=self.workers)[0]
        return self.points[rows.reshape(places.shape[:-1])]

    def _usual_cell(self) -> float:
        """The cell at which the sketch has its usual number of points, unless the points are further apart."""
        cell, points = self.size / 8, self.sample(16_000)
        for _ in range(2):
            cell *= (len(_cells(points, cell)[0]) / SKETCH_POINTS[self.dim]) ** (1 / (self.dim - 1))
            cell = max(cell, min(self.spacing, self.size / 4))
        return cell

    def sketch(self, cell: float) -> Sketch:
        if cell not in self._sketches:
            self._sketches[cell] = self._sketch(cell)
        return self._sketches[cell]

    def _sketch(self, cell: float) -> Sketch:
        # Few points are kept as they are, less their repeats, so that the sketch does not depend on the pose.
        few = len(self.points) < 1.5 * SKETCH_POINTS[self.dim] and cell < 3 * self.spacing
        firsts, groups = _cells(self.points, cell / 1000 if few else cell)
        if len(firsts) <= self.dim:
            firsts, groups = np.unique(self.points, axis=0, return_index=True, return_inverse=True)[1:]
        points = (
            np.column_stack([np.bincount(groups, column) for column in self.points.T])
            / np.bincount(groups)[:, None]
        )
        cloud = Cloud.of(points, workers=1)
        if (strays := bare_strays(cloud)).any():
            firsts, cloud = firsts[~cloud.unsort(strays)], cloud.without(strays)
        normals = (
            None
            if self._normals is None
            else unit(np.nan_to_num(cloud.sort(self._normals[firsts]), posinf=0, neginf=0))
        )
        if normals is None or not lengths(normals).all() or cloud.survey(normals).opposed.mean() > 0.02:
            normals = estimate(cloud, None)
        survey = cloud.survey(normals)
        points, noise = denoise(cloud, normals, survey) if is_noisy(survey, self.dim) else (cloud.points, 0.0)
        return Sketch(in_3d(points), in_3d(normals), self.dim, cell, noise)


def _cells(points: Floats, cell: float) -> tuple[Ints, Ints]:
    """A row in each occupied cell, and each row's cell."""
    indices = np.floor(points / cell).clip(-(2**20), 2**20 - 1).astype(np.int64)
    keys = indices @ (2**21) ** np.arange(points.shape[1])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, groups
