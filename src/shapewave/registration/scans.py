"""One side of a registration: its points about their own centre, and those downsampled on voxel grids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapewave.arrays import Array, Floats, Ints, dots, group_means, in_3d, lengths, unit
from shapewave.errors import holding_warnings
from shapewave.geometry.shape import Shape
from shapewave.normals.orientation import orient_cloud
from shapewave.normals.oriented import views_of
from shapewave.reconstruction.denoising import denoise
from shapewave.registration.coarse_icp import tabulate_nearest
from shapewave.registration.free_space import FreeSpace
from shapewave.registration.voting import tabulate_pairs
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import at_random, strided, voxel_groups
from shapewave.spatial.neighbours import nearest, spacings
from shapewave.spatial.tree import Tree, build_tree

MOST_POINTS = 200_000
VOXELS = {2: 400, 3: 3200}
VOTING_POINTS = {2: 150, 3: 420}


@dataclass(frozen=True, eq=False)
class VoxelCloud:
    """Oriented points (n, 3), about a `cell` apart, with the noise that was taken off them."""

    points: Floats
    normals: Floats
    dim: int
    cell: float
    noise: float

    def coarser(self, factor: float) -> VoxelCloud:
        rows = voxel_groups(self.points, factor * self.cell)[0]
        return VoxelCloud(self.points[rows], self.normals[rows], self.dim, factor * self.cell, self.noise)

    def some(self, count: int) -> Ints:
        return at_random(len(self.points), count)

    @cached_property
    def voting(self) -> VoxelCloud:
        factor = (len(self.points) / VOTING_POINTS[self.dim]) ** (1 / (self.dim - 1))
        return self.coarser(float(np.clip(factor, 1.5, 5)))

    @cached_property
    def reversed(self) -> VoxelCloud:
        return VoxelCloud(self.points, -self.normals, self.dim, self.cell, self.noise)

    @cached_property
    def free_space(self) -> FreeSpace:
        return FreeSpace(self.points, self.normals, self.cell)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.points)

    @cached_property
    def wide(self) -> VoxelCloud:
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
    """A shape's finite points about their `centre` and in a tree's order, or a random sample of very many."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.dim = shape, shape.dim
        rows = np.flatnonzero(np.isfinite(lengths(shape.points)))
        if len(rows) > MOST_POINTS:
            rows = rows[np.sort(at_random(len(rows), MOST_POINTS))]
        points = shape.points.take(rows, axis=0)
        self.centre: Floats = np.median(points, axis=0)
        tree = build_tree(points - self.centre)
        self.tree, self.points = tree.permuted(tree.order), tree.points[:, : self.dim]
        self._normals = None if shape.normals is None else shape.normals[rows[tree.order]]
        sensors = shape.viewpoint
        self._sensors = (
            None
            if sensors is None
            else (sensors if sensors.ndim == 1 else sensors[rows[tree.order]]) - self.centre
        )
        self.size = float(np.quantile(lengths(self.points), 0.7)) or float(lengths(self.points).max())
        distances = nearest(self.tree, self.sample(1000), 4 * self.dim)[1]
        self.spacing = float(np.median(spacings(distances, self.dim))) or 1e-3 * self.size
        self.cell = self._usual_cell()
        self._clouds: dict[float, VoxelCloud] = {}

    def sample(self, count: int) -> Floats:
        return self.points[strided(len(self.points), count)]

    def nearest_to(self, places: Floats) -> Floats:
        """The scan's nearest point to each of the places (..., d)."""
        rows = nearest(self.tree, places.reshape(-1, self.dim), 1)[0]
        return self.points[rows.reshape(places.shape[:-1])]

    def _usual_cell(self) -> float:
        """The cell that gives the usual number of voxels, unless the points are further apart."""
        cell, points = self.size / 8, self.sample(16_000)
        for _ in range(2):
            cell *= (len(voxel_groups(points, cell)[0]) / VOXELS[self.dim]) ** (1 / (self.dim - 1))
            cell = max(cell, min(self.spacing, self.size / 4))
        return cell

    def voxels(self, cell: float) -> VoxelCloud:
        if cell not in self._clouds:
            self._clouds[cell] = self._voxels(cell)
        return self._clouds[cell]

    def _voxels(self, cell: float) -> VoxelCloud:
        # Few points are kept as they are, less their repeats, so that the result does not depend on the pose.
        few = len(self.points) < 1.5 * VOXELS[self.dim] and cell < 3 * self.spacing
        firsts, groups = voxel_groups(self.points, cell / 1000 if few else cell)
        if len(firsts) <= self.dim:
            firsts, groups = np.unique(self.points, axis=0, return_index=True, return_inverse=True)[1:]
        cloud, order = Cloud.sorted(group_means(groups, self.points))
        firsts = firsts[order]
        given = np.zeros_like(cloud.points) if self._normals is None else self._normals[firsts]
        given, views = (
            unit(np.nan_to_num(given, posinf=0, neginf=0)),
            views_of(cloud.points, self._sensors, firsts),
        )
        with holding_warnings():  # the repairs are of voxels, not of the user's points
            oriented = orient_cloud(cloud, given, views)
        denoised, usable = denoise(oriented), oriented.groups >= 0
        centres, normals = denoised[:2] if denoised else (oriented.cloud.xyz, in_3d(oriented.normals))
        # Merged voxels come apart again on their plane, as counts of voxels stand for areas.
        groups, points = oriented.groups[usable], cloud.xyz[usable]
        points -= dots(points - centres[groups], normals[groups])[:, None] * normals[groups]
        noise = float(np.sqrt(np.mean(denoised.noise[groups] ** 2))) if denoised else 0.0
        return VoxelCloud(points, normals[groups], self.dim, cell, noise)
