"""One side of a registration: its points about their own centre, and samples of those."""

from functools import cached_property, partial

import numpy as np

from shapewave.arrays import Floats, Ints, dots, group_means, in_3d, lengths, unit
from shapewave.geometry.shape import Shape
from shapewave.normals.viewpoint import possible_views
from shapewave.registration.models import poses_of
from shapewave.registration.sample import Sample
from shapewave.spatial.axes import PrincipalAxes
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import at_random, strided, voxel_groups
from shapewave.spatial.neighbours import nearest, nearest_one, spacings
from shapewave.spatial.tree import build_tree

MOST_POINTS = 200_000
VOXELS = {2: 400, 3: 3600}
VIEWED = 3000  # points
ODDS = 60.0  # log odds of a side, for a unit of its evidence
SOLID = -1.0  # the log chance that what looks like a room is not
UNLIKELY = -3.5  # the least log chance that a side keeps
FACING = 0.5  # the mean sign of given normals toward a sensor that they agree with
NOWHERE = np.full(3, np.nan)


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
        self._rows = rows[tree.order]
        self.size = float(np.quantile(lengths(self.points), 0.7)) or float(lengths(self.points).max())
        self.axes = PrincipalAxes.of(self.points[lengths(self.points) <= 3 * self.size]).canonical()
        distances = nearest(self.tree, self.some(1000), 4 * self.dim)[1]
        self.spacing = float(np.median(spacings(distances, self.dim))) or 1e-3 * self.size
        self.cell = self._usual_cell()

    def some(self, count: int) -> Floats:
        return self.points[strided(len(self.points), count)]

    def nearest_to(self, places: Floats) -> Floats:
        """The scan's nearest point to each of the places (..., d)."""
        rows = nearest_one(self.tree, places.reshape(-1, self.dim))[0]
        return self.points[rows.reshape(places.shape[:-1])]

    def sides(self, cell: float) -> list[Sample]:
        """A sample for each side that the scan may have been seen from, the likeliest first."""
        (cloud, rows), shape = self._voxels(cell), self.shape
        given = np.zeros_like(cloud.points) if shape.normals is None else shape.normals[rows]
        given = unit(np.nan_to_num(given, posinf=0, neginf=0))
        sample = partial(Sample.of, cloud, given, poses_of(self.axes)[:3, :3], cell)
        if shape.viewpoint is not None:
            return [
                sample(in_3d(np.broadcast_to(shape.viewpoint, shape.points.shape)[rows] - self.centre), 0.0)
            ]
        views = self._views
        if given.any():
            facing = (np.sign(dots(given, view[: self.dim] - cloud.points)).mean() for view, _ in views)
            views = [(view, 0.0) for (view, _), share in zip(views, facing, strict=True) if share > FACING]
        first = sample(*(views[0] if views else (NOWHERE, 0.0)))
        if len(views) == 2:
            return [first, first.seen_from(*views[1])]
        if views and not given.any():  # a room, or else a solid
            return [first, sample(NOWHERE, SOLID)]
        return [first, first.seen_from(NOWHERE, UNLIKELY)]

    def either_side(self, cell: float) -> Sample:
        """A sample whose normals may face any way, which is quicker."""
        cloud = self._voxels(cell)[0]
        return Sample.of(
            cloud, np.zeros_like(cloud.points), poses_of(self.axes)[:3, :3], cell, np.full(3, self.size), 0.0
        )

    @cached_property
    def _views(self) -> list[tuple[Floats, float]]:
        """Where the sensor may have been, and the log chance of each."""
        if self.shape.boundary:
            return []
        views = possible_views(Cloud.sorted(np.unique(self.some(VIEWED), axis=0))[0], marks=self.dim - 1)
        odds = [ODDS * view.evidence if len(views) > 1 else np.inf for view in views]
        chances = np.maximum(-np.logaddexp(0, np.negative(odds)), UNLIKELY)
        return [(views[row].position, float(chances[row])) for row in np.argsort(-chances)]

    def _usual_cell(self) -> float:
        """The cell that gives the usual number of voxels, unless the points are further apart."""
        cell, points = self.size / 8, self.some(16_000) @ self.axes
        for _ in range(2):
            cell *= (len(voxel_groups(points, cell)[0]) / VOXELS[self.dim]) ** (1 / (self.dim - 1))
            cell = max(cell, min(self.spacing, self.size / 4))
        return cell

    def _voxels(self, cell: float) -> tuple[Cloud, Ints]:
        """The voxels' centroids, and the shape's row of a point in each."""
        # Few points are kept as they are, less their repeats.
        few = len(self.points) < 1.5 * VOXELS[self.dim] and cell < 3 * self.spacing
        firsts, groups = voxel_groups(self.points @ self.axes, cell / 1000 if few else cell)
        if len(firsts) <= self.dim:
            firsts, groups = np.unique(self.points, axis=0, return_index=True, return_inverse=True)[1:]
        cloud, order = Cloud.sorted(group_means(groups, self.points))
        return cloud, self._rows[firsts[order]]
