"""Landmarks carried from templates to a specimen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Floats, as_floats
from shapewave.errors import InputError, RepairWarning, warn, warn_of_repair
from shapewave.geometry.foreign import Geometry
from shapewave.geometry.shape import Shape
from shapewave.registration.deformable.fitting import warped
from shapewave.registration.deformable.sides import Side
from shapewave.registration.register import checked
from shapewave.registration.result import Registration
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.settings import with_workers
from shapewave.runtime.threads import each
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

FURTHEST = 0.5  # RMS radii: the most for the median distance of a template's landmarks from it


@with_workers
@one_blas_thread()
def transfer_landmarks(
    templates: Sequence[Geometry],
    landmarks: Sequence[Shape | ArrayLike],
    target: Geometry,
    *,
    mirror: bool = False,
    return_spread: bool = False,
    workers: int | None = None,
) -> Any:
    """Warp each template onto a target, from any pose, and average where their landmarks land.

    Templates whose fit is unreliable are left out, with a warning, unless all are.

    Parameters
    ----------
    templates : list of Shape, array_like (n, d), Curves or Mesh
        One or several.
    landmarks : list of array_like (k, d) or Shape
        Those of each template, in its frame and in one order. A missing one is NaN.
    target : Shape, array_like (n, d), Curves or Mesh
        The specimen.
    mirror : bool
        Allow reflections, as between left and right bones.
    return_spread : bool
        Also give each landmark's standard deviation across the templates, which is NaN with only one.
    workers : int, optional
        Cores to use; -1 means all, which is the default.

    Returns
    -------
    ndarray (k, d), and on request ndarray (k,)
        In the target's frame and units.

    Examples
    --------
    >>> import shapewave as sw
    >>> from shapewave import examples
    >>> fish = examples.fish(n_points=150)
    >>> moved = sw.transfer_landmarks([fish], [fish.points[:1]], 2 * fish.points)
    >>> bool(abs(moved - 2 * fish.points[:1]).max() < 0.01)
    True
    """
    if not (isinstance(templates, list | tuple) and len(templates) == len(landmarks) > 0):
        raise InputError("give a list of templates, and a list with the landmarks of each")
    *shapes, target = checked([*templates, target])
    marks = [x.points if isinstance(x, Shape) else as_floats(x, "landmarks") for x in landmarks]
    if len({own.shape for own in marks}) > 1 or marks[0].shape[1:] != (target.dim,):
        raise InputError(f"each template needs the same landmarks, as (k, {target.dim})")
    for number, (shape, own) in enumerate(zip(shapes, marks, strict=True), 1):
        if distance_from(shape.points, own) > FURTHEST:
            raise InputError(
                f"the landmarks of template {number} lie far from it: are they in its frame and units?"
            )
    *sides, specimen = each(Side.shared, [*shapes, target], "orienting")
    pairs = [*((side, specimen) for side in sides), *((specimen, side) for side in sides)]
    fits = each(lambda pair: warped(*pair, mirror=mirror), pairs, "warping")
    trials = list(zip(fits[: len(shapes)], fits[len(shapes) :], marks, strict=True))
    used = [(forth, back, own) for forth, back, own in trials if forth.reliable]
    if used:
        warn_of_repair(len(shapes) - len(used), "left out {} templates whose fits are unreliable")
    else:
        warn(RepairWarning("no template fits reliably, so the landmarks may be wrong"))
        used = [max(trials, key=lambda trial: trial[0].confidence)]
    carried = np.ma.masked_invalid([_carried(*trial) for trial in used])
    mean, spread = carried.mean(axis=0), np.ma.sqrt(carried.var(axis=0, ddof=1).sum(axis=1))
    return (mean.filled(np.nan), spread.filled(np.nan)) if return_spread else mean.filled(np.nan)


def _carried(forth: Registration, back: Registration, landmarks: Floats) -> Floats:
    """A warp leans towards its source, so the two directions are averaged where both are reliable."""
    ways = [forth.transform, *([back.transform.inverse()] if forth.reliable and back.reliable else [])]
    return np.asarray(np.mean([way(landmarks) for way in ways], axis=0))


def distance_from(points: Floats, landmarks: Floats) -> float:
    """The median, in the points' RMS radii."""
    points, landmarks = (x[np.isfinite(x).all(axis=1)] for x in (points, landmarks))
    if not (len(landmarks) and len(points)):
        raise InputError("a template needs points and at least one landmark")
    return float(
        np.median(nearest_one(build_tree(points), landmarks)[1]) / np.sqrt(points.var(axis=0).sum() + 1e-300)
    )
