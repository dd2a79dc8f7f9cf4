"""Points that lie on no surface."""

import numpy as np

from shapewave.arrays import Bools, dots
from shapewave.geometry.cloud import Cloud, Survey
from shapewave.normals.directions import local_planes

SPARSE = 2.0  # times the usual radius of a neighbourhood


def bare_strays(cloud: Cloud) -> Bools:
    """Points in a sparse haze, and lone points well off their neighbours' plane."""
    sparse, lonely = _sparse_and_lonely(cloud)
    if not (sparse | lonely).any():
        return sparse
    planes = local_planes(cloud)
    hazy = cloud.mean_around(planes.thickness) > max(
        {2: 0.25, 3: 0.35}[cloud.dim], np.median(planes.thickness)
    )
    rows = np.flatnonzero(lonely | sparse)
    others = cloud.neighbours[rows, 1:]
    heights = np.abs(dots(cloud.points[rows, None] - cloud.points[others], planes.normals[others]))
    # A point of a sparse stretch continues the planes of its neighbours; a stray stands above them.
    stray = sparse & hazy
    stray[rows] |= lonely[rows] & (np.median(heights, axis=1) > 0.5 * cloud.radii[rows])
    return np.asarray(stray & (stray.mean() < 0.5))


def oriented_strays(cloud: Cloud, survey: Survey) -> Bools:
    """Points that share no surface with their neighbours, and are far from them or alone in that."""
    sparse, lonely = _sparse_and_lonely(cloud)
    around, doubtful = cloud.mean_around(survey.agreement), survey.agreement < 0.5
    odd = (survey.agreement < 0.02) & (around > 0.7 + 3 * survey.roughness(cloud.dim) ** 2)
    stray = (sparse & (around < 0.3)) | (lonely & doubtful) | odd
    stray |= sparse & doubtful & (cloud.mean_around(stray) > 0.4)
    return np.asarray(stray & (stray.mean() < 0.5))


def _sparse_and_lonely(cloud: Cloud) -> tuple[Bools, Bools]:
    """Which points have wide neighbourhoods: beside the whole cloud's, and beside their neighbours'."""
    usual = np.median(cloud.radii)
    apart = (cloud.gaps > cloud.mean_around(cloud.gaps)) | (cloud.radii > 5 * SPARSE * usual)
    lonely = apart & (cloud.radii > SPARSE * cloud.mean_around(cloud.radii))
    return cloud.radii > SPARSE * usual, lonely
