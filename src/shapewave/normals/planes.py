"""The tangent plane at each point, at the scale that sees through the noise there."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Array, Bools, Floats, distinct, dots, in_3d, unit
from shapewave.normals.plane_fitting import (
    BREADTH,
    COLUMNS,
    DEVIATION,
    NORMAL,
    THICKNESS,
    fit_own_planes,
    fit_planes,
    fit_quadrics,
)
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided

FLAT = 0.1  # thickness under which a neighbourhood is plainly one sheet
LINE = 0.3  # breadth under which it lies along one
CLEAN = {2: 0.012, 3: 0.09}  # thickness that curvature alone gives the flatter neighbourhoods
# An own thickness, and a share under it that noise does not reach.
THIN_SHEET = {2: (0.025, 0.5), 3: (0.01, 0.025)}
IN_CHAINS = 0.5  # share of a region
PROBES = 4096
WIDENINGS = {2: 5, 3: 2}
SHARPNESS, STIFFNESS = 14.0, 6.0  # of a quadric: its weight on like normals, and against noise
LEVELS = 8  # equally spaced values of a coordinate that mark it as rounded


class Planes(NamedTuple):
    """A plane fitted to each point's neighbours."""

    table: Floats  # (n, COLUMNS)
    dim: int

    @property
    def normals(self) -> Floats:
        """Of either sign."""
        return self.table[:, NORMAL : NORMAL + self.dim]

    @property
    def thickness(self) -> Floats:
        """The spread across the plane over the spread along it: about 0.65 in a filled volume."""
        return self.table[:, THICKNESS]

    @property
    def deviations(self) -> Floats:
        """Of the neighbours' heights."""
        return self.table[:, DEVIATION]

    @property
    def breadth(self) -> Floats:
        """In 3D, 1 for a round neighbourhood and 0 for one along a line."""
        return self.table[:, BREADTH]


def local_planes(cloud: Cloud, sides: Floats | None = None, inner: Planes | None = None) -> Planes:
    """By weighted PCA of the neighbours whose `sides` (n, 3) do not oppose, or of their `inner` neighbourhoods."""
    graph = cloud.xyz, cloud.neighbours, np.zeros_like(cloud.xyz) if sides is None else sides
    out = np.empty((len(cloud), COLUMNS))
    cloud.run(fit_planes, graph, cloud.dim, inner.table if inner else out[:0], out, label="fitting planes")
    return Planes(out, cloud.dim)


def roughness(cloud: Cloud, planes: Planes, sides: Floats) -> tuple[Floats, Planes | None]:
    """The thickness that noise gives each point's region, or 0 where it is clean; and wider planes if any is not.

    A region is judged by its flatter places. Their thickness falls in a wider fit if it is noise, and rises if
    it is curvature.
    """
    regions, dim, clean = cloud.regions, cloud.dim, np.zeros(len(cloud))
    near = regions.spread(regions.by_leaf(planes.thickness).min(axis=1))
    rounding = _rounding(cloud, planes)
    if (np.maximum(near, rounding) < CLEAN[dim]).all():
        return clean, None
    wide = _thinnest_of_wider(cloud, planes, sides)
    curvature = regions.spread(regions.by_leaf(wide.thickness).min(axis=1)) ** 2 - near**2 / 2
    rough = np.sqrt((near**2 - curvature.clip(0) / 2).clip(0))
    if not sides.any():  # which would have kept the two sheets apart
        rough[on_thin_sheets(cloud)] = 0
    if dim == 2:  # an outline can be too intricate to look thin, but noise would break its chains
        rough[regions.mean(in_chains(cloud), 4) > IN_CHAINS] = 0
    rough = np.maximum(rough, rounding)
    rough[rough < CLEAN[dim]] = 0
    return (rough, wide) if rough.any() else (clean, None)


def on_thin_sheets(cloud: Cloud) -> Bools:
    """Where many points lie exactly on planes of their own, so that what looks like noise is a second sheet."""
    regions = cloud.regions
    probes = regions.rows[:, :: int(np.clip(len(cloud) // PROBES, 1, 8))].ravel()
    own, (thin, share) = _own_planes(cloud, probes)[1], THIN_SHEET[cloud.dim]
    return regions.spread((own < thin).reshape(len(regions.rows), -1).mean(axis=1), 4) > share


def in_chains(cloud: Cloud) -> Bools:
    """Which points lie between their two nearest neighbours, as a fifth do by chance."""
    first, second = (unit(cloud.points[cloud.neighbours[:, k]] - cloud.points) for k in (1, 2))
    return dots(first, second) < -0.8


def _rounding(cloud: Cloud, planes: Planes) -> Floats:
    """The roughness that rounded coordinates hide, by putting points on exact terraces."""
    rows = strided(len(cloud), PROBES)
    gaps = [np.diff(distinct(column)) for column in cloud.points[rows].T]
    steps = np.array([g.min() if len(g) >= LEVELS and np.median(g) < 1.01 * g.min() else 0.0 for g in gaps])
    # A grid that samples a surface exactly has such steps too, but leaves most planes thin.
    if not steps.any() or np.mean(10 * planes.deviations[rows] > np.abs(planes.normals[rows]) @ steps) < 0.4:
        return np.zeros(len(cloud))
    return cloud.regions.mean(0.7 * np.abs(planes.normals) @ steps / cloud.radii)


def _thinnest_of_wider(cloud: Cloud, planes: Planes, sides: Floats | None = None) -> Planes:
    """For each point, the thinnest of its ever wider planes. Noise thins out with scale, and detail does not."""
    best = planes = local_planes(cloud, sides, planes)
    for _ in range(WIDENINGS[cloud.dim] - 1):
        planes = local_planes(cloud, sides, planes)
        np.copyto(best.table, planes.table, where=(planes.thickness < best.thickness)[:, None])
    return best


def own_normals(cloud: Cloud, planes: Planes, rows: Array) -> Floats:
    """For clean points. Beside an edge or a second sheet, a plain fit would blend the two."""
    normals, mixed = planes.normals[rows], planes.thickness[rows] > FLAT
    normals[mixed] = _own_planes(cloud, rows[mixed])[0]
    return normals


def _own_planes(cloud: Cloud, rows: Array) -> tuple[Floats, Floats]:
    some, out = cloud.at(rows), np.empty((len(rows), 4))
    some.run(fit_own_planes, (some.xyz, some.neighbours), cloud.dim, out, label="fitting planes")
    return out[:, : cloud.dim], out[:, 3]


def refitted(cloud: Cloud, normals: Floats, noise: Floats) -> Floats:
    """Oriented normals fitted again, each to a quadric through the neighbours with like ones.

    `noise` (n,) is in radii of a neighbourhood.
    """
    out, graph = np.empty((len(cloud), 3)), (cloud.xyz, cloud.neighbours, in_3d(normals))
    cloud.run(fit_quadrics, graph, cloud.dim, STIFFNESS * noise, SHARPNESS, out, label="fitting normals")
    return out[:, : cloud.dim]
