"""A cloud as sheets with sides: consolidated, without its outliers, and with outward normals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots, in_3d, lengths, unit
from shapewave.errors import warn_of_repair
from shapewave.normals.consolidation import (
    AMPLE,
    FEW_OUTLIERS,
    Consolidated,
    consolidate,
    merged_where_crowded,
)
from shapewave.normals.estimation import Prior, encloses, estimate, is_thin_solid
from shapewave.normals.given import given_signs
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.outliers import spikes_of
from shapewave.normals.planes import local_planes
from shapewave.normals.viewpoint import infer_viewpoint
from shapewave.spatial.cloud import Cloud

SPIKE_ROUNDS = 3
NOISY_NEIGHBOURS = 17  # on an outline


@dataclass(frozen=True, eq=False)
class OrientedCloud:
    """Where points were closer than their noise, one stands for several."""

    cloud: Cloud
    normals: Floats
    given: Bools  # whether each normal was
    masses: Floats  # how many points each stands for
    scatter: Floats  # their variance about it, along its normal
    roughness: Floats
    leaders: Ints  # the row of one of them
    groups: Ints  # for each row that was given: its point, or why it has none
    n_on_lines: int  # points merged along scan lines
    viewpoint: Floats | None  # if one was inferred

    @cached_property
    def local(self) -> LocalGeometry:
        return LocalGeometry.of(self.cloud, self.normals)


def orient_cloud(
    cloud: Cloud,
    given: Floats,
    views: Floats,
    *,
    closed: bool = False,
    repair: bool = True,
    prior: Prior | None = None,
) -> OrientedCloud:
    """`given` normals and `views`, the directions to the sensors, are unit vectors (n, d) or zero where unknown.

    `closed` says that the points bound a solid. Without `repair`, only missing normals are supplied.
    """
    known = lengths(given) > 0
    if known.all() and not repair:
        rows, zeros = np.arange(len(cloud)), np.zeros(len(cloud))
        return OrientedCloud(cloud, given, known, zeros + 1, zeros, zeros, rows, rows, 0, None)
    if known.any():
        warn_of_repair((~known).sum(), "estimated {} missing normals")
        outward = prior.outward(cloud.points) if prior and not views.any() else views
        given = _flipped_outward(cloud, given, known, outward) if repair else given
    sides = in_3d(np.where(known[:, None], given, views))
    points = consolidate(cloud, sides) if repair else Consolidated.of(cloud, sides).measured()
    if sides.any():
        viewpoint, normals = None, _completed(points, known)
    else:
        viewpoint = prior.viewpoint if prior else _inferred_viewpoint(points, closed)
        points, normals = _without_sides(cloud, points, viewpoint, repair, prior)
    if repair:
        points, normals = _without_spikes(points, normals, known)
    return OrientedCloud(
        points.cloud, normals, known[points.leaders], points.masses, points.scatter(cloud, normals),
        points.roughness, points.leaders, points.groups, points.n_on_lines, viewpoint,
    )  # fmt: skip


def _without_spikes(points: Consolidated, normals: Floats, known: Bools) -> tuple[Consolidated, Floats]:
    for _ in range(SPIKE_ROUNDS):
        spikes = spikes_of(points.cloud, normals, 1 - points.masses.sum() / len(known))
        if not spikes.any() or (~spikes).sum() <= points.cloud.dim:
            break
        points, normals = points.without(spikes), normals[~spikes]
        if spikes.mean() < FEW_OUTLIERS:
            break
        normals = _completed(points._replace(sides=in_3d(normals)), known)  # they had tilted their neighbours
    return points, normals


def _completed(points: Consolidated, known: Bools) -> Floats:
    """The sides that are known normals, and estimates on the other points' sides."""
    own, sides = known[points.leaders, None], unit(points.sides[:, : points.cloud.dim])
    return sides if own.all() else np.where(own, sides, estimate(points, None))


def _inferred_viewpoint(points: Consolidated, closed: bool) -> Floats | None:
    viewpoint = None if closed else infer_viewpoint(points.cloud)
    return None if viewpoint is None or is_thin_solid(points) else viewpoint


def _without_sides(
    cloud: Cloud, points: Consolidated, viewpoint: Floats | None, repair: bool, prior: Prior | None
) -> tuple[Consolidated, Floats]:
    if viewpoint is not None and repair:  # one view has no thin walls to spare
        seen = points._replace(sides=in_3d(unit(viewpoint - points.cloud.points))).measured()
        points = merged_where_crowded(seen)
        points = points._replace(sides=np.zeros_like(points.sides))
    if cloud.dim == 2 and (points.roughness > 0).mean() > 0.5:  # a few neighbours may all lie in one clump
        wider = Cloud.of(points.cloud.points, NOISY_NEIGHBOURS)
        points = points._replace(cloud=wider, planes=local_planes(wider)).measured()
    normals = estimate(points, viewpoint, prior)
    much_merged = len(points.cloud) < min(AMPLE[cloud.dim], len(cloud) / 2) and not points.n_on_lines
    if (
        viewpoint is None
        and much_merged
        and (len(points.cloud) < AMPLE[cloud.dim] / 3 or not encloses(points, normals))
    ):
        # Merging has made one sheet of a part as thin as its noise, but the global solve needs no sheets.
        points = consolidate(cloud, np.zeros_like(cloud.xyz), AMPLE[cloud.dim])
        return points, estimate(points, None, prior)
    return points, normals


def _flipped_outward(cloud: Cloud, given: Floats, known: Bools, views: Floats) -> Floats:
    signs = np.ones(len(cloud))
    if known.sum() > cloud.dim:
        some = cloud if known.all() else cloud.without(~known)
        signs[known] = given_signs(some, given.compress(known, axis=0), np.sign(dots(given, views))[known])
    warn_of_repair((signs < 0).sum(), "turned {} inward normals outward")
    return given * signs[:, None]
