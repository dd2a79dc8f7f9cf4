"""Given normals that are missing, inward, or mixed in and out."""

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths
from shapewave.errors import warn_of_repair
from shapewave.geometry.cloud import Cloud, Survey
from shapewave.geometry.winding import WindingNumber
from shapewave.normals.directions import local_planes
from shapewave.normals.orientation import PROBES, consistent, outward, settled

SEAM = 0.3  # share of a point's neighbours that lie beside it and point the other way
CLEAR_GAIN = 0.05  # in the winding number's mean distance from ½, on the points that would be turned


def mended(cloud: Cloud, given: Floats, survey: Survey) -> Floats:
    """The normals, outward and complete. Returns `given` itself if nothing was wrong.

    Thin walls look like seams, so a local vote never overrules the given signs alone: the winding number on
    the turned points must also move towards the ½ that it has on a well oriented surface.
    """
    missing = lengths(given) == 0
    if missing.any():
        warn_of_repair(missing.sum(), "estimated {} missing normals")
        given = _filled_in(cloud, given, missing)
        survey = cloud.survey(given)
    probes = np.arange(0, len(cloud), 1 + len(cloud) // PROBES)
    winding = WindingNumber(cloud.tree, given, survey.areas, workers=cloud.workers)
    if (
        not (survey.opposed > SEAM).any()
        and (np.abs(winding(cloud.points[probes]) - 0.5) > 0.75).mean() < 0.002
    ):
        return given
    normals, parts, _ = consistent(cloud, given, survey.roughness(cloud.dim) / 2)
    areas = cloud.survey(normals).areas
    normals = outward(cloud, normals, parts, areas, given)
    turned = dots(normals, given) < 0
    if not turned.any():
        return given
    around = np.flatnonzero(cloud.mean_around(turned) + turned)
    samples = cloud.points[around[:: 1 + len(around) // PROBES]]
    before, after = (
        np.abs(field(samples) - 0.5).mean()
        for field in (winding, WindingNumber(cloud.tree, normals, areas, workers=cloud.workers))
    )
    seams_before, seams_after = survey.opposed.sum(), cloud.survey(normals).opposed.sum()
    if after > before - CLEAR_GAIN and not (seams_after < 0.2 * seams_before and after < before + CLEAR_GAIN):
        return given
    if 0.02 < turned.mean() < 0.98:
        turned = dots(settled(cloud, normals, cloud.survey(normals)), given) < 0
    warn_of_repair(turned.sum(), "turned {} inward normals outward")
    return np.where(turned[:, None], -given, given)


def _filled_in(cloud: Cloud, given: Floats, missing: Bools) -> Floats:
    """Missing normals from the local planes, on the side of their neighbours'."""
    planes = local_planes(cloud, robust=True).normals
    around = np.column_stack([cloud.mean_around(column) for column in given.T])
    return np.where(missing[:, None], np.where(dots(planes, around)[:, None] < 0, -planes, planes), given)
