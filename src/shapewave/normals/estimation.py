"""Outward normals for a cloud that has none."""

from collections.abc import Iterator

import numpy as np

from shapewave.arrays import Floats, dots, unit
from shapewave.normals.directions import Planes, local_planes, probed_planes, refitted
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.orientation import along_winding_gradient, consistent, outward
from shapewave.normals.patches import with_patches_flipped
from shapewave.normals.single_view import facing_one_way
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest

THIN_SHEET = 0.025  # thickness of a point's own sheet: under this, what looks like noise is a second sheet
LATTICE = 1e-6  # and under this, the rows of a grid
ON_A_CURVE = 0.4  # share of points between their two nearest neighbours: 0.2 by chance
CLEAN = {2: 0.012, 3: 0.1}  # noise, as a thickness, under which the smallest neighbourhoods serve
LAYERED = 0.125  # a median thickness that clean scans reach where they overlap a little apart
THICK = {2: 0.2, 3: 0.32}  # and over which even wide ones do not
WIDE = {2: 19, 3: 33}  # neighbours
FEWEST = {2: 80, 3: 200}  # points in which a wide neighbourhood is still local
FILLED = {2: 0.42, 3: 0.48}  # a thickness that no scale gets under, when points fill a region


def estimate(cloud: Cloud, viewpoint: Floats | None) -> Floats:
    """Normals in the cloud's order."""
    planes = local_planes(cloud, robust=True)
    thickness = np.median(planes.thickness)
    noisy, layered = planes.noise > CLEAN[cloud.dim], cloud.dim == 3 and thickness > LAYERED
    if (noisy or layered) and np.median(planes.own_thickness) > THIN_SHEET:
        # Noise thins out at wider scales, and so do merged scans. Detail that is finer than the spacing does not.
        for wide, coarse in _wider_scales(cloud):
            if noisy:
                thinner = coarse.noise < min(planes.noise, THICK[cloud.dim])
            else:
                thinner = bool(np.median(coarse.thickness) < thickness)
            if thinner:
                normals = _oriented(wide, coarse, coarse.noise, viewpoint)
                return normals if len(wide) == len(cloud) else _interpolated(wide, normals, cloud.points)
            if not noisy or (planes.noise < THICK[cloud.dim] and len(wide) < len(cloud)):
                break
    return _oriented(cloud, planes, 0.0, viewpoint)


def _wider_scales(cloud: Cloud) -> Iterator[tuple[Cloud, Planes]]:
    """The cloud with wide neighbourhoods, and then ever fewer of its points."""
    while len(cloud) >= FEWEST[cloud.dim]:
        cloud = cloud.widened(WIDE[cloud.dim])
        yield cloud, local_planes(cloud)
        cloud = cloud.downsampled()[0]


def _oriented(cloud: Cloud, planes: Planes, noise: float, viewpoint: Floats | None) -> Floats:
    if viewpoint is not None:
        return facing(refitted(cloud, facing(planes.normals, cloud, viewpoint), noise), cloud, viewpoint)
    normals, parts, merges = consistent(cloud, planes.normals, noise)
    local = LocalGeometry.of(cloud, normals)
    normals = outward(cloud, normals, parts, local.areas)
    if (flipped := facing_one_way(cloud, normals, local.areas, merges)) is not None:
        normals, local = flipped, LocalGeometry.of(cloud, flipped)
    elif (flipped := with_patches_flipped(cloud, normals, local.areas, merges)) is not normals:
        local = LocalGeometry.of(cloud, flipped)
        normals = outward(cloud, flipped, parts, local.areas)
    return refitted(cloud, along_winding_gradient(cloud, normals, local, noisy=noise > 0), noise)


def facing(normals: Floats, cloud: Cloud, viewpoint: Floats) -> Floats:
    return np.where(dots(normals, viewpoint - cloud.points)[:, None] < 0, -normals, normals)


def fills_region(cloud: Cloud) -> bool:
    """Whether the points are thick at every scale, as a noisy or intricate surface is not."""
    planes = probed_planes(cloud)
    if len(cloud) < FEWEST[cloud.dim] or np.quantile(planes.thickness, 0.25) < FILLED[cloud.dim]:
        return False
    # A fine outline can be as thick as a region, but its points still run in chains. So do a lattice's.
    first, second = (unit(cloud.points[cloud.neighbours[:, k]] - cloud.points) for k in (1, 2))
    if (dots(first, second) < -0.8).mean() > ON_A_CURVE and np.median(planes.own_thickness) > LATTICE:
        return False
    return all(np.quantile(planes.thickness, 0.25) > FILLED[cloud.dim] for _, planes in _wider_scales(cloud))


def _interpolated(few: Cloud, normals: Floats, points: Floats) -> Floats:
    rows, distances = nearest(few.tree, points, 7)
    first, total = normals[rows[:, 0]], np.zeros_like(points)
    for near, weights in zip(rows.T, (1.001 * distances[:, -1:] - distances).T, strict=True):
        total += normals[near] * (weights * (dots(normals[near], first) > 0))[:, None]
    return unit(total)
