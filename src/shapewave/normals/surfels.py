"""A cloud summed up as a thousand or so discs, which is enough to see it from any side."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapewave.arrays import Array, Floats, Ints, dots, in_3d, lengths, unit
from shapewave.normals.local_geometry import spacing_in_radii
from shapewave.normals.planes import Planes, local_planes
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import evenly_spaced, strided
from shapewave.spatial.neighbours import nearest_one

SURFELS = {2: 400, 3: 1500}
NEIGHBOURS = {2: 5, 3: 12}  # among the surfels
SHEET = 0.35  # thickness under which a point is opaque; the others are clutter, such as foliage
LOPSIDED = 0.4  # spacings from a point to its neighbours' mean, on a rim
BEYOND = 1.2  # spacings from a rim to where a shadow would begin
PARALLEL = 0.99  # cosine
FLAT_FACED = {2: 0.35, 3: 0.06}  # share of the pairs of normals that are parallel; by chance 0.09 and 0.01
PROBES = 96
TWO_SIDED = 0.25  # share of the probes


@dataclass(frozen=True, eq=False)
class Surfels:
    """n discs, of which the first m are opaque and r lie on a rim. Vectors are columns, so that loops vectorise."""

    dim: int
    points: Floats  # (3, n + r) the centres, and then a point just beyond each rim
    normals: Floats  # (3, n) of either sign
    spacings: Floats  # (n,)
    thickness: Floats  # (n,) of the whole cloud's neighbourhoods
    areas: Floats  # (m,) adding up to 1
    rims: Ints  # (r,)

    @classmethod
    def of(cls, cloud: Cloud) -> Surfels:
        dim, rows = cloud.dim, evenly_spaced(len(cloud), SURFELS[cloud.dim])
        some = Cloud.of(cloud.points[rows], NEIGHBOURS[dim])
        spacings = some.radii * spacing_in_radii(NEIGHBOURS[dim], dim)

        # Noise and scan lines spoil the fine planes, and detail spoils the coarse ones.
        coarse, fine = local_planes(some), _planes_at(cloud, rows)
        detailed = coarse.thickness > np.maximum(SHEET, fine.thickness)
        normals = in_3d(np.where(detailed[:, None], fine.normals, coarse.normals))
        thickness = np.minimum(coarse.thickness, fine.thickness)
        opaque = np.maximum(thickness, some.mean_around(thickness)) < SHEET

        outward = some.xyz - some.xyz.take(some.neighbours.T, axis=0).mean(axis=0)
        outward -= normals * dots(outward, normals)[:, None]
        rims = np.flatnonzero(opaque & (lengths(outward) > LOPSIDED * spacings))
        beyond = some.xyz[rims] + BEYOND * spacings[rims, None] * unit(outward[rims])
        empty = nearest_one(some.tree, beyond)[1] > 0.8 * BEYOND * spacings[rims]

        order = np.argsort(~opaque, kind="stable")
        areas = spacings[opaque] ** (dim - 1)
        return cls(
            dim,
            points=np.vstack([some.xyz[order], beyond[empty]]).T.copy(),
            normals=normals[order].T.copy(),
            spacings=spacings[order],
            thickness=fine.thickness[order],
            areas=areas / areas.sum(),
            rims=opaque.cumsum()[rims[empty]] - 1,
        )

    def in_frame(self, origin: Floats, scale: float) -> Surfels:
        return replace(self, points=(self.points - origin[:, None]) / scale, spacings=self.spacings / scale)

    @property
    def opaque(self) -> Floats:
        """The centres (m, 3) of the opaque discs."""
        return self.points[:, : len(self.areas)].T

    @property
    def opaque_normals(self) -> Floats:
        return self.normals[:, : len(self.areas)].T

    @cached_property
    def has_flat_faces(self) -> bool:
        some = self.opaque_normals[strided(len(self.areas), 200)]
        parallel = np.count_nonzero(np.abs(some @ some.T) > PARALLEL) - len(some)
        return bool(parallel > FLAT_FACED[self.dim] * len(some) ** 2)

    @cached_property
    def area_deviation(self) -> float:
        """The mean absolute deviation of the opaque discs' log2 areas."""
        logs = (self.dim - 1) * np.log2(self.spacings[: len(self.areas)])
        return float(np.abs(logs - logs.mean()).mean())

    def convexity(self, position: Floats) -> float:
        """The flux of the offsets from the centroid through the sides that face a position."""
        return float(dots(self.opaque - self.areas @ self.opaque, self._facing(position)).sum())

    def net_area(self, position: Floats) -> Floats:
        """The vector area that faces a position: of length 1 for a plane, and 0 inside a closed surface."""
        return np.asarray(self._facing(position).sum(axis=0))

    def _facing(self, position: Floats) -> Floats:
        """The opaque discs' vector areas (m, 3), turned to a position."""
        signed = np.copysign(self.areas, dots(position - self.opaque, self.opaque_normals))
        return signed[:, None] * self.opaque_normals


def is_two_sided(cloud: Cloud, surfels: Surfels) -> bool:
    """Whether the surfels stand for two sheets, such as a plate's, that only the whole cloud resolves."""
    probes = evenly_spaced(len(surfels.areas), PROBES)
    points, normals = surfels.opaque[probes], surfels.opaque_normals[probes]
    reach = 2 * surfels.spacings[probes, None] * normals
    front, back = (nearest_one(cloud.tree, points + side * reach)[0] for side in (1, -1))
    across = cloud.xyz[front] - cloud.xyz[back]
    doubled = dots(across, normals) > 0.7 * np.maximum(cloud.radii[front], lengths(across))
    for planes in (_planes_at(cloud, front), _planes_at(cloud, back)):  # not outliers, noise or scan lines
        doubled &= (planes.thickness < SHEET) & (np.abs(dots(in_3d(planes.normals), normals)) > 0.9)
    return bool(doubled.mean() > TWO_SIDED)


def _planes_at(cloud: Cloud, rows: Array) -> Planes:
    return local_planes(cloud.at(rows))
