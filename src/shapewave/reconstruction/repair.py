"""Mend what users' oriented points commonly have wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints, dots, lengths
from shapewave.errors import InputError, warn_of_repair
from shapewave.geometry.cleaning import clean
from shapewave.geometry.cloud import Cloud, Survey
from shapewave.geometry.shape import Shape, as_shape

SPARSE = 2.0  # times the median radius of a neighbourhood
NEARLY_CLOSED = 0.25  # the length of the mean normal, which is 0 for a closed shape and ½ for half a sphere


class Repaired(NamedTuple):
    shape: Shape
    cloud: Cloud
    normals: Floats  # in the cloud's order, like the survey
    survey: Survey
    strays: Ints  # the given rows that were left out as stray


def repair(shape: Shape | ArrayLike, *, workers: int | None = None) -> Repaired:
    """Distinct finite points with outward unit normals, and without strays."""
    shape, cloud, rows = clean(as_shape(shape), workers=workers)
    if shape.normals is None or not shape.normals.any():
        raise InputError("these points have no normals")
    normals = cloud.sort(shape.normals)
    survey = cloud.survey(normals)
    missing = cloud.unsort(lengths(normals) == 0)
    warn_of_repair(missing.sum(), "left out {} points with a missing normal")
    kept, left_out = np.arange(len(shape)), missing | cloud.unsort(_strays(cloud, survey))
    for last in (False, False, True):  # strays that vouched for each other stand out once the rest are gone
        if not left_out.any():
            break
        shape, kept = shape.select(~left_out), kept[~left_out]
        normals = cloud.unsort(normals)[~left_out]
        cloud = cloud.without(cloud.sort(left_out))
        normals = cloud.sort(normals)
        survey = cloud.survey(normals)
        left_out = cloud.unsort(_strays(cloud, survey)) & (not last)
    stray = ~missing
    stray[kept] = False
    warn_of_repair(stray.sum(), "left out {} stray points")
    if _inside_out(cloud.points, normals, survey.areas):
        warn_of_repair(len(shape), "turned {} inward normals outward")
        shape, normals = shape.replace(normals=cloud.unsort(-normals)), -normals
    return Repaired(shape, cloud, normals, survey, np.flatnonzero(stray[rows] & (rows >= 0)))


def _strays(cloud: Cloud, survey: Survey) -> Bools:
    """Points that share no surface with their neighbours, and are far from them or alone in that."""
    around = cloud.mean_around(survey.agreement)
    sparse = cloud.radii > SPARSE * np.median(cloud.radii)
    lonely = cloud.radii > SPARSE * cloud.mean_around(cloud.radii)
    odd = (survey.agreement < 0.02) & (around > 0.7 + 3 * survey.roughness(cloud.dim) ** 2)
    lonely &= cloud.gaps > cloud.mean_around(cloud.gaps)
    stray = (sparse & (around < 0.3)) | (lonely & (survey.agreement < 0.5)) | odd
    stray |= sparse & (survey.agreement < 0.5) & (cloud.mean_around(stray) > 0.4)
    return np.asarray(stray & (stray.mean() < 0.5))


def _inside_out(points: Floats, normals: Floats, areas: Floats) -> bool:
    """Whether a nearly closed shape has a negative volume. An open one may simply be concave."""
    shares = areas / areas.sum()
    mean_normal, centre = (np.einsum("n,ni->i", shares, values) for values in (normals, points))
    volume = dots(shares, dots(points - centre, normals))
    return bool(volume < 0 and np.linalg.norm(mean_normal) < NEARLY_CLOSED)
