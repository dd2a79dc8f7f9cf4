"""Points that lie on no surface."""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots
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
    # A point of a sparse stretch continues the planes of its neighbours; a stray stands above them.
    stray = sparse & hazy
    stray[rows] |= lonely[rows] & (_heights(cloud, planes.normals, rows) > 0.5)
    return np.asarray(stray & (stray.mean() < 0.5))


def oriented_strays(cloud: Cloud, normals: Floats, survey: Survey) -> Bools:
    """Points that share no surface with their neighbours, and are far from them or alone in that."""
    sparse, lonely = _sparse_and_lonely(cloud)
    around, doubtful = cloud.mean_around(survey.agreement), survey.agreement < 0.5
    odd = (survey.agreement < 0.02) & (around > 0.7 + 3 * survey.roughness(cloud.dim) ** 2)
    # One that lies on the surface, and does not face backwards, is on a tiny facet.
    odd[odd] = (_heights(cloud, normals, np.flatnonzero(odd)) > 0.1) | (survey.behind[odd] > 0.5)
    stray = (sparse & (around < 0.3)) | (lonely & doubtful) | odd
    stray |= sparse & doubtful & (cloud.mean_around(stray) > 0.4)
    return np.asarray(stray & (stray.mean() < 0.5))


def _heights(cloud: Cloud, normals: Floats, rows: Ints) -> Floats:
    """How far some points stand off most of their neighbours' planes, in neighbourhood radii."""
    others = cloud.neighbours[rows, 1:]
    heights = np.abs(dots(cloud.points[rows, None] - cloud.points[others], normals[others]))
    return np.asarray(np.quantile(heights, 0.4, axis=1) / cloud.radii[rows])


def _sparse_and_lonely(cloud: Cloud) -> tuple[Bools, Bools]:
    """Which points have wide neighbourhoods: beside the whole cloud's, and beside their neighbours'."""
    usual = np.median(cloud.radii)
    gaps_around = cloud.mean_around(cloud.gaps)
    apart = (cloud.gaps > gaps_around) | (cloud.radii > 5 * SPARSE * usual)
    lonely = apart & (cloud.radii > SPARSE * cloud.mean_around(cloud.radii))
    # A speck's neighbourhoods are wide too, but its points are as close together as any.
    return (cloud.radii > SPARSE * usual) & (
        np.maximum(cloud.gaps, gaps_around) > SPARSE * np.median(cloud.gaps)
    ), lonely
