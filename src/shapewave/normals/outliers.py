"""Points that lie on no surface."""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots
from shapewave.normals.directions import local_planes
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.spatial.cloud import Cloud

SPARSE = 2.0  # times the usual radius of a neighbourhood


def bare_outliers(cloud: Cloud) -> Bools:
    """Points scattered thinly through a volume, and lone points well off their neighbours' plane."""
    sparse, isolated = _sparse_and_isolated(cloud)
    if not (sparse | isolated).any():
        return sparse
    planes = local_planes(cloud)
    volumetric = cloud.mean_around(planes.thickness) > max(
        {2: 0.25, 3: 0.35}[cloud.dim], np.median(planes.thickness)
    )
    rows = np.flatnonzero(isolated | sparse)
    # A point of a sparse stretch continues the planes of its neighbours; an outlier stands above them.
    outlier = sparse & volumetric
    outlier[rows] |= isolated[rows] & (_heights(cloud, planes.normals, rows) > 0.5)
    return np.asarray(outlier & (outlier.mean() < 0.5))


def oriented_outliers(cloud: Cloud, normals: Floats, local: LocalGeometry) -> Bools:
    """Points that share no surface with their neighbours, and are far from them or alone in that."""
    sparse, isolated = _sparse_and_isolated(cloud)
    around, doubtful = cloud.mean_around(local.agreement), local.agreement < 0.5
    inconsistent = (local.agreement < 0.02) & (around > 0.7 + 3 * local.roughness(cloud.dim) ** 2)
    # One that lies on the surface, and does not face backwards, is on a tiny facet.
    inconsistent[inconsistent] = (_heights(cloud, normals, np.flatnonzero(inconsistent)) > 0.1) | (
        local.behind[inconsistent] > 0.5
    )
    outlier = (sparse & (around < 0.3)) | (isolated & doubtful) | inconsistent
    outlier |= sparse & doubtful & (cloud.mean_around(outlier) > 0.4)
    return np.asarray(outlier & (outlier.mean() < 0.5))


def _heights(cloud: Cloud, normals: Floats, rows: Ints) -> Floats:
    """How far some points stand off most of their neighbours' planes, in neighbourhood radii."""
    others = cloud.neighbours[rows, 1:]
    heights = np.abs(dots(cloud.points[rows, None] - cloud.points[others], normals[others]))
    return np.asarray(np.quantile(heights, 0.4, axis=1) / cloud.radii[rows])


def _sparse_and_isolated(cloud: Cloud) -> tuple[Bools, Bools]:
    """Which points have wide neighbourhoods: beside the whole cloud's, and beside their neighbours'."""
    usual = np.median(cloud.radii)
    gaps_around = cloud.mean_around(cloud.gaps)
    apart = (cloud.gaps > gaps_around) | (cloud.radii > 5 * SPARSE * usual)
    isolated = apart & (cloud.radii > SPARSE * cloud.mean_around(cloud.radii))
    # A speck's neighbourhoods are wide too, but its points are as close together as any.
    return (cloud.radii > SPARSE * usual) & (
        np.maximum(cloud.gaps, gaps_around) > SPARSE * np.median(cloud.gaps)
    ), isolated
