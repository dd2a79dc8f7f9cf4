"""The weighted sample that poses are searched for and judged on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapewave.arrays import Array, Bools, Floats, Ints, dots, in_3d, lengths
from shapewave.errors import holding_warnings
from shapewave.normals.orientation import orient_cloud
from shapewave.normals.oriented import views_of
from shapewave.normals.planes import local_planes
from shapewave.reconstruction.denoising import denoise
from shapewave.registration.grid import Grid
from shapewave.registration.voting import PairTable
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import evenly_spaced, voxel_groups
from shapewave.spatial.tree import Tree, build_tree

THIN = 0.25  # thickness under which plain planes serve as well as denoised ones
ALIKE = 0.95  # the cosine at which two normals stop counting as the same
PROBES = 256
WIDE, STANDOFF = 2.5, 10.0  # cells
PAIR_STEP = 2.0  # cells
PAIRED = {2: 200, 3: 1000}  # points


@dataclass(frozen=True, eq=False)
class Sample:
    """Oriented points (n, 3) about a `cell` apart, in a tree's order, as seen from one side."""

    points: Floats
    normals: Floats
    sensors: Floats  # (n, 3), and NaN where none is known
    grid: Grid
    dim: int
    cell: float
    noise: float  # that was taken off the points
    prior: float  # the log of the chance that this is the side that was seen

    @classmethod
    def of(
        cls, cloud: Cloud, given: Floats, axes: Floats, cell: float, sensors: Floats, prior: float
    ) -> Sample:
        """From voxels, with their `given` normals or zeros, and one sensor or one for each."""
        sensors = np.broadcast_to(sensors, cloud.xyz.shape)
        views = views_of(cloud.points, sensors[:, : cloud.dim])
        points, normals, usable, noise = _denoised(cloud, given, views)
        grid = Grid(points, axes, cell, cloud.dim)
        return cls(points, normals, sensors[usable], grid, cloud.dim, cell, noise, prior)

    def seen_from(self, sensor: Floats, prior: float) -> Sample:
        """The other side: facing the sensor, or if that is NaN, reversed."""
        normals = self.normals * np.where(dots(sensor - self.points, self.normals) > 0, 1, -1)[:, None]
        return replace(self, normals=normals, sensors=np.broadcast_to(sensor, normals.shape), prior=prior)

    @cached_property
    def table(self) -> Floats:
        return np.hstack([self.points, self.normals])

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.points)

    @cached_property
    def radius(self) -> float:
        return float(lengths(self.points - self.points.mean(axis=0)).mean())

    @cached_property
    def empty(self) -> Array:
        """Which nodes of the grid the sensors looked through. An unknown sensor was some way along the normal."""
        ahead = self.points + STANDOFF * self.cell * self.normals
        return self.grid.carved(self.points, np.where(np.isfinite(self.sensors), self.sensors, ahead))

    @cached_property
    def weights(self) -> Floats:
        """Less for a common normal, so that floors, walls and tables do not decide a pose."""
        normals = self.normals.astype(np.float32)
        likeness = normals @ normals[evenly_spaced(len(normals), PROBES)].T - np.float32(ALIKE)
        weights = (1 + likeness.clip(0).sum(axis=1, dtype=np.float64) / (1 - ALIKE)) ** -0.5
        return np.asarray(weights / weights.mean())

    def drawn(self, count: int, rows: Ints | None = None) -> Ints:
        """A systematic sample of some rows by their weights, without repeats."""
        rows = np.arange(len(self.points)) if rows is None else rows
        if count >= len(rows):
            return rows
        totals = self.weights[rows].cumsum()
        return np.asarray(rows[np.diff(np.floor(totals * (count / totals[-1]) + 0.5), prepend=0) > 0])

    def thinned(self, step: float, most: int) -> Ints:
        """Rows about `step` apart, or a draw of `most` from those."""
        rows = np.argsort(-self.weights, kind="stable")
        return self.drawn(most, np.sort(rows[voxel_groups(self.points[rows] @ self.grid.axes, step)[0]]))

    def pair_table(self, most: int) -> PairTable:
        step = PAIR_STEP * self.cell
        return PairTable.of(self.table[self.thinned(step, most)], step, self.dim)

    @cached_property
    def pairs(self) -> PairTable:
        return self.pair_table(PAIRED[self.dim])

    @cached_property
    def wide(self) -> Sample:
        """A coarser sample, which draws poses in from further away."""
        cell = WIDE * self.cell
        rows = np.sort(voxel_groups(self.points @ self.grid.axes, cell)[0])
        points, grid = self.points[rows], Grid(self.points[rows], self.grid.axes, cell, self.dim)
        return replace(
            self, points=points, normals=self.normals[rows], sensors=self.sensors[rows], grid=grid, cell=cell
        )


def _denoised(cloud: Cloud, given: Floats, views: Floats) -> tuple[Floats, Floats, Bools, float]:
    """The usable points (n, 3) without their noise, their normals, which those are, and the noise."""
    if lengths(views).all() and np.median((planes := local_planes(cloud)).thickness) < THIN:
        facing = np.where(dots(planes.normals, views) < 0, -1, 1)
        return cloud.xyz, in_3d(planes.normals * facing[:, None]), np.ones(len(cloud), bool), 0.0
    with holding_warnings():  # the repairs are of voxels, not of the user's points
        oriented = orient_cloud(cloud, given, views, closed=True)
    denoised, usable = denoise(oriented), oriented.groups >= 0
    centres, normals = denoised[:2] if denoised else (oriented.cloud.xyz, in_3d(oriented.normals))
    # Merged voxels come apart again on their plane, as counts of voxels stand for areas.
    groups, points = oriented.groups[usable], cloud.xyz[usable]
    points -= dots(points - centres[groups], normals[groups])[:, None] * normals[groups]
    noise = float(np.sqrt(np.mean(denoised.noise[groups] ** 2))) if denoised else 0.0
    return points, normals[groups], usable, noise
