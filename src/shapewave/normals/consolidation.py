"""Bring each place to the scale at which its points look like a sheet.

Where noise is wider than the spacing, or points crowd along scan lines, a neighbourhood shows no surface. Such
points are merged until it does. Clutter never becomes a sheet, and is left out with the other outliers.
"""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots
from shapewave.normals.crowding import along_lines, in_layers, within_noise
from shapewave.normals.outliers import clutter_of, outliers_of
from shapewave.normals.planes import Planes, local_planes, roughness
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.connectivity import label_parts
from shapewave.spatial.merging import centroids, group_leaders

AROUND = 0.45  # share of the points around a place that are crowded
SPARSER = 1.5  # times a region's usual radius
MERGED = 4  # neighbours that a point takes in one round
FEWEST = {2: 60, 3: 200}  # points that can still show a surface once they are merged
AMPLE = {2: 120, 3: 1500}  # and both sides of a part that is as thin as its noise
FEW_OUTLIERS = 0.002  # share that hardly changes the planes
OUTLIER = -2


class Consolidated(NamedTuple):
    cloud: Cloud
    masses: Floats  # how many given points each stands for
    sides: Floats  # (n, 3) their mean
    leaders: Ints  # one of them
    groups: Ints  # for each given point: its row here, or OUTLIER
    planes: Planes
    roughness: Floats
    wide: Planes | None  # if any place is rough
    n_on_lines: int = 0  # points merged along scan lines

    @classmethod
    def of(cls, cloud: Cloud, sides: Floats) -> Consolidated:
        """The points as they are. Their roughness is yet to be `measured`."""
        rows, planes = np.arange(len(cloud)), local_planes(cloud, sides)
        return cls(cloud, np.ones(len(cloud)), sides, rows, rows, planes, np.zeros(len(cloud)), None)

    @property
    def thickness(self) -> Floats:
        """The least at any scale."""
        return np.minimum(self.planes.thickness, (self.wide or self.planes).thickness)

    def merged(self, leaders: Ints, kept: Bools) -> Consolidated:
        """With a point at the centroid of each kept leader's group. Its roughness is yet to be `measured`."""
        leads = kept & (leaders == np.arange(len(kept)))
        groups = np.where(leads[leaders], (leads.cumsum() - 1)[leaders], OUTLIER)
        xyz, sides, masses = (
            column.compress(leads, axis=0) for column in (self.cloud.xyz, self.sides, self.masses)
        )
        if (kept > leads).any():
            rows = np.flatnonzero(groups >= 0)
            xyz = centroids(groups[rows], xyz, self.cloud.xyz.take(rows, axis=0), self.masses[rows])
            sides = centroids(groups[rows], sides, self.sides.take(rows, axis=0), self.masses[rows])
            masses = np.bincount(groups[rows], self.masses[rows])
        cloud = self.cloud.without(~leads, xyz)
        return self._replace(
            cloud=cloud,
            masses=masses,
            sides=sides,
            leaders=self.leaders[leads],
            groups=np.where(self.groups < 0, OUTLIER, groups[self.groups]),
            planes=local_planes(cloud, sides),
            roughness=self.roughness[leads],
            wide=None,
        )

    def without(self, outliers: Bools) -> Consolidated:
        kept = ~outliers
        wide = self.wide and self.wide._replace(table=self.wide.table.compress(kept, axis=0))
        return self.merged(np.arange(len(kept)), kept)._replace(wide=wide)

    def measured(self) -> Consolidated:
        rough, wide = roughness(self.cloud, self.planes, self.sides)
        return self._replace(roughness=rough, wide=wide)

    def scatter(self, given: Cloud, normals: Floats) -> Floats:
        """The variance, along each normal, of the given points that it stands for."""
        rows = np.flatnonzero((self.masses[self.groups.clip(0)] > 1) & (self.groups >= 0))
        groups = self.groups[rows]
        heights = dots(given.points[rows] - self.cloud.points[groups], normals[groups])
        return np.bincount(groups, heights**2, len(self.masses)) / self.masses


def consolidate(cloud: Cloud, sides: Floats, fewest: int = 0) -> Consolidated:
    """Points whose `sides` (n, 3) oppose are on different sheets. Zeros stand for unknown sides.

    Merging stops early rather than leave under `fewest` points.
    """
    points = merged_where_crowded(_without_outliers(Consolidated.of(cloud, sides)), fewest)
    if fewest:  # what was left unmerged would pass for clutter
        return points
    clutter = clutter_of(points.cloud, points.masses, points.thickness, points.roughness > 0)
    is_tail_of_noise = clutter.mean() < FEW_OUTLIERS / 4
    return points if is_tail_of_noise else _without_outliers(points.without(clutter))


def merged_where_crowded(points: Consolidated, fewest: int = 0) -> Consolidated:
    """Each round works on the points that are still crowded, and no others."""
    rows = np.arange(len(points.cloud))
    now, leaders, left, n_on_lines = points._replace(leaders=rows, groups=rows[:0]), rows.copy(), len(rows), 0
    while True:
        on_lines, layered = along_lines(now.cloud, now.planes), in_layers(now.cloud, now.planes, now.sides)
        crowded = within_noise(now.cloud, now.planes, now.wide, now.roughness) | layered | on_lines
        if not crowded.any():
            break
        # Islands that chance leaves out would stay finer than their noise.
        crowded |= now.cloud.regions.mean(crowded & ~on_lines, 6) > AROUND
        parts = label_parts(now.cloud.neighbours[crowded], crowded) + 1
        crowded &= np.where(on_lines, crowded.sum(), np.bincount(parts)[parts]) >= FEWEST[now.cloud.dim]
        radii = now.cloud.radii  # a sparse sheet beside a crowded one has nothing to spare
        dense = radii < SPARSER * np.exp(now.cloud.regions.mean(np.log(radii), 3))
        chosen = group_leaders(
            now.cloud, crowded & (dense | (fewest > 0)), now.sides * ~layered[:, None], MERGED
        )
        follows = chosen != np.arange(len(chosen))
        if not follows.any() or (left := left - follows.sum()) < fewest:
            break
        leaders[now.leaders], n_on_lines = now.leaders[chosen], n_on_lines + int((on_lines & follows).sum())
        now = now.merged(chosen, crowded).measured()
    if np.array_equal(leaders, rows):
        return points
    while not np.array_equal(leaders, further := leaders[leaders]):
        leaders = further
    merged = points.merged(leaders, np.ones(len(rows), bool))
    return _without_outliers(merged._replace(n_on_lines=points.n_on_lines + n_on_lines))


def _without_outliers(now: Consolidated) -> Consolidated:
    """Outliers widen the planes around them, so others stand out once they are gone."""
    while (outliers := outliers_of(now.cloud, now.planes)).any():
        now = now.without(outliers)
        if outliers.mean() < FEW_OUTLIERS:
            break
    return now.measured()
