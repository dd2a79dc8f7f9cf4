"""Given normals that are missing, inward, or mixed in and out."""

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths
from shapewave.errors import warn_of_repair
from shapewave.normals.directions import local_planes
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.orientation import PROBES, along_winding_gradient, consistent, outward
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided
from shapewave.spatial.winding import WindingNumber

SEAM = 0.3  # share of a point's neighbours that lie beside it and point the other way
CLEAR_GAIN = 0.05  # in the winding number's mean distance from ½, on the points that would be flipped


def repaired_normals(cloud: Cloud, given: Floats, local: LocalGeometry) -> Floats:
    """The normals, outward and complete. Returns `given` itself if nothing was wrong.

    Thin walls look like seams, so a local vote never overrules the given signs alone: the winding number on
    the flipped points must also move towards the ½ that it has on a well oriented surface.
    """
    missing = lengths(given) == 0
    if missing.any():
        warn_of_repair(missing.sum(), "estimated {} missing normals")
        given = _filled_in(cloud, given, missing)
        local = LocalGeometry.of(cloud, given)
    probes = np.r_[strided(len(cloud), PROBES)]
    winding = WindingNumber(cloud.tree, given, local.areas)
    has_seams = (local.opposed > SEAM).any()
    if not has_seams and (np.abs(winding(cloud.points[probes]) - 0.5) > 0.75).mean() < 0.002:
        return given
    normals, parts, _ = consistent(cloud, given, local.roughness(cloud.dim) / 2)
    areas = LocalGeometry.of(cloud, normals).areas
    normals = outward(cloud, normals, parts, areas, given)
    flipped = dots(normals, given) < 0
    if not flipped.any():
        return given
    around = np.flatnonzero(cloud.mean_around(flipped) + flipped)
    samples = cloud.points[around[strided(len(around), PROBES)]]
    before, after = (
        np.abs(field(samples) - 0.5).mean() for field in (winding, WindingNumber(cloud.tree, normals, areas))
    )
    seams_before, seams_after = local.opposed.sum(), LocalGeometry.of(cloud, normals).opposed.sum()
    if after > before - CLEAR_GAIN and not (seams_after < 0.2 * seams_before and after < before + CLEAR_GAIN):
        return given
    if 0.02 < flipped.mean() < 0.98:
        flipped = dots(along_winding_gradient(cloud, normals, LocalGeometry.of(cloud, normals)), given) < 0
    warn_of_repair(flipped.sum(), "turned {} inward normals outward")
    return np.where(flipped[:, None], -given, given)


def _filled_in(cloud: Cloud, given: Floats, missing: Bools) -> Floats:
    """Missing normals from the local planes, on the side of their neighbours'."""
    planes = local_planes(cloud, robust=True).normals
    around = np.column_stack([cloud.mean_around(column) for column in given.T])
    return np.where(missing[:, None], np.where(dots(planes, around)[:, None] < 0, -planes, planes), given)
