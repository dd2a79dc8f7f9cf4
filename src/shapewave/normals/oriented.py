"""From any points to distinct, finite points with outward unit normals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, Ints, as_queries, dots, lengths, unit
from shapewave.errors import InputError
from shapewave.geometry.cleaning import clean
from shapewave.geometry.cloud import Cloud, Survey
from shapewave.geometry.neighbours import nearest
from shapewave.geometry.scan_lines import crowded_on_lines
from shapewave.geometry.shape import Shape, as_shape
from shapewave.normals.estimation import estimate, facing, fills_region
from shapewave.normals.mending import mended
from shapewave.normals.strays import bare_strays, oriented_strays

STRAY_ROUNDS = 2  # strays that vouched for each other stand out once the rest are gone
MISSING, STRAY, CROWDED = -1, -2, -3


class Oriented(NamedTuple):
    shape: Shape
    cloud: Cloud
    normals: Floats  # in the cloud's order, like the survey
    survey: Survey
    rows: Ints  # for each given row: its row in `shape`, or why it has none


def orient(
    shape: Shape, *, workers: int | None, viewpoint: Floats | None = None, boundary_only: bool = False
) -> Oriented:
    """Clean the points, leave out the strays, and estimate or mend the normals."""
    shape, cloud, rows = clean(shape, workers=workers)
    viewpoint = None if viewpoint is None else viewpoint[: shape.dim]

    def leave_out(unwanted: Bools, reason: int = STRAY) -> None:
        nonlocal shape, cloud, rows
        kept = ~cloud.unsort(unwanted)
        rows = np.where(rows < 0, rows, np.where(kept, kept.cumsum() - 1, reason)[rows.clip(0)])
        shape, cloud = shape.select(kept), cloud.without(unwanted)

    if (crowded := crowded_on_lines(cloud)).any():
        leave_out(crowded, CROWDED)
    bare = shape.normals is None or lengths(shape.normals).mean() < 0.5
    if boundary_only and fills_region(cloud) and (bare or not _tells_surfaces(cloud, shape)):
        raise InputError(
            "the points fill a region instead of tracing its boundary; give an outline or a mask"
        )
    for _ in range(STRAY_ROUNDS):
        if not (strays := bare_strays(cloud)).any():
            break
        leave_out(strays)
    if shape.normals is None or bare:
        normals = estimate(cloud, viewpoint)
        survey = cloud.survey(normals)
    else:
        normals = cloud.sort(shape.normals)
        survey = cloud.survey(normals)
        given, normals = normals, mended(cloud, normals, survey)
        normals = normals if viewpoint is None else facing(normals, cloud, viewpoint)
        survey = survey if normals is given else cloud.survey(normals)
    shape = shape.replace(normals=cloud.unsort(normals))
    for _ in range(STRAY_ROUNDS):
        if not (strays := oriented_strays(cloud, normals, survey)).any():
            break
        leave_out(strays)
        normals = cloud.sort(np.asarray(shape.normals))
        survey = cloud.survey(normals)
    return Oriented(shape, cloud, normals, survey, rows)


def _tells_surfaces(cloud: Cloud, shape: Shape) -> bool:
    """Whether given normals pick out sheets in what looks like a filled region. Random ones score about 0.13."""
    return bool(cloud.survey(cloud.sort(np.asarray(shape.normals))).agreement.mean() > 0.22)


def estimate_normals(
    points: Shape | ArrayLike, *, viewpoint: ArrayLike | None = None, workers: int | None = None
) -> Shape:
    """The same rows with outward unit normals, and the attributes `confidence` (0 to 1) and `stray`.

    Normals that a Shape already has are kept, and turned where they point inward. For a single scan,
    `viewpoint` is the scanner's position, which every normal then faces.
    """
    shape = as_shape(points)
    viewpoint = None if viewpoint is None else as_queries(viewpoint, shape.dim)
    if viewpoint is not None and viewpoint.ndim != 1:
        raise InputError(f"the viewpoint is one position of {shape.dim} numbers")
    found, cloud, normals, survey, rows = orient(shape, workers=workers, viewpoint=viewpoint)
    places, stray = cloud.unsort(np.arange(len(cloud)))[rows.clip(0)], rows == STRAY
    borrowed = stray | (rows == CROWDED)
    places[borrowed] = nearest(cloud.tree, shape.points[borrowed, : found.dim], 1, workers=workers)[0][:, 0]
    out = np.zeros_like(shape.points)
    out[:, : found.dim] = normals[places]
    out[rows == MISSING] = np.nan
    if shape.normals is not None:  # a row that only borrows a side keeps its own line
        own = (rows == CROWDED) & (np.abs(lengths(shape.normals) - 1) < 0.01)
        out[own] = unit(shape.normals[own]) * np.where(dots(shape.normals[own], out[own]) < 0, -1, 1)[:, None]
    if viewpoint is not None:
        out[borrowed] *= np.where(dots(out[borrowed], viewpoint - shape.points[borrowed]) < 0, -1, 1)[:, None]
    confidence = np.where(stray | (rows == MISSING), 0.0, (survey.agreement * (1 - survey.opposed))[places])
    return shape.replace(
        normals=out, attributes={**shape.attributes, "confidence": confidence, "stray": stray}
    )
