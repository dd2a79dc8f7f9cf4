"""Deformable registration: a search from any pose, a flow that follows it, and then the data's detail."""

from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.geometry.flow import Flow
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine, Transform
from shapewave.geometry.warp import Warp
from shapewave.registration.deformable.detail import detailed
from shapewave.registration.deformable.flowing import COARSEST, FINEST, following
from shapewave.registration.deformable.normalisation import distinct, in_own_units
from shapewave.registration.deformable.plausibility import plausibility
from shapewave.registration.deformable.refinement import refine
from shapewave.registration.deformable.search import CONVERGENCE_POINTS, Pair, search
from shapewave.registration.deformable.sides import Side
from shapewave.registration.deformable.space import WarpSpace, downsampled
from shapewave.registration.deformable.starts import from_any_pose, in_place
from shapewave.registration.judge import ABOUT_AS_WELL, chances
from shapewave.registration.result import RELIABLE, Doubt, Registration
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.threads import each
from shapewave.spatial.axes import procrustes

FOLLOWED, MEASURED = 600, 2500  # source points
CLOSELY = 0.02  # of the noise, to within which the flow follows the search's warp
MOST_NOISE = 0.08  # RMS radii, that count for a point which lies on the target
MOST_RIVALS = 3


@one_blas_thread()
def register_deformable(
    source: Shape,
    target: Shape,
    *,
    init: Transform | None,
    mirror: bool,
    matches: Ints | None,
    stiffness: float,
) -> Registration:
    placed = source if init is None else Shape(**vars(init._moved_rows(source)))
    sides = each(Side, [placed, target], "sorting")
    fit = warped(*sides, any_pose=init is None, mirror=mirror, matches=matches, stiffness=stiffness)
    if init is None:
        return fit
    alternatives = [rival @ init for rival in fit.alternatives]
    return replace(fit, source=source, transform=fit.transform @ init, alternatives=alternatives)


def warped(
    source: Side,
    target: Side,
    *,
    mirror: bool,
    any_pose: bool = True,
    matches: Ints | None = None,
    stiffness: float = 1.0,
) -> Registration:
    """A row of `matches` is a source row and the target row that it belongs on."""
    mine, theirs = source.frame, target.frame
    rows, partners = np.empty((2, 0), np.int64) if matches is None else matches.T
    known = np.hstack([mine.inward(source.shape.points[rows]), theirs.inward(target.shape.points[partners])])
    pins = np.hsplit(distinct(known), 2)
    space = WarpSpace.around(mine.points, *pins)
    pair = Pair(mine.points, theirs.points, target.clutter_volume())
    starts = in_place(mine, theirs) + (from_any_pose(mine, theirs, mirror=mirror) if any_pose else [])
    # Neither keeps two cores busy.
    tasks: tuple[Any, ...] = partial(search, space, pair, starts), lambda: (source.surfels, target.surfels)
    (found, rivals, lags), _ = each(call, tasks, "searching")
    if pair.is_dense:
        fit, finest, seen = found, COARSEST, pair.downsampled(CONVERGENCE_POINTS)
    else:
        fit, finest, seen = refine(space, pair, found), FINEST, pair

    def unfolded(coefficients: Floats, noise: float) -> Flow:
        points = np.vstack([downsampled(mine.points, FOLLOWED), pins[0]])
        return _unfolded(space.warp(coefficients), points, CLOSELY * noise, max(finest, stiffness * FINEST))

    flow = unfolded(fit.coefficients[0], fit.noise[0])
    flow = detailed(flow, source.surfels, target.surfels, pins, stiffness)
    plausible, chance = plausibility(flow, seen, fit), chances([0, *-lags], -np.inf)
    transform, confidence = in_own_units(flow, mine, theirs), float(plausible * chance[0])
    overlap, rmse = _measured(source, target, transform, min(fit.noise[0], MOST_NOISE) * theirs.radius)
    close = np.flatnonzero(chance[1:] > ABOUT_AS_WELL * chance[0])[:MOST_RIVALS]
    doubt: Doubt = "rival" if chance[0] < plausible else "weak"
    return Registration(
        source=source.shape,
        target=target.shape,
        transform=transform,
        overlap=overlap,
        rmse=rmse,
        confidence=confidence,
        doubt=doubt if confidence < RELIABLE else None,
        alternatives=[in_own_units(unfolded(rivals.coefficients[k], 1.0), mine, theirs) for k in close],
    )


def _unfolded(warp: Warp, points: Floats, tolerance: float, finest: float) -> Flow:
    """A flow that takes some points where a warp does, as nearly as it can without folding."""
    images = warp.apply(points)
    mirrored = np.linalg.det(warp.affine.linear) < 0
    linear = procrustes(points - points.mean(axis=0), images - images.mean(axis=0), -1 if mirrored else 1)
    linear *= np.sqrt(max(images.var(axis=0).sum() / points.var(axis=0).sum(), 1e-6))
    start = Affine.from_parts(linear, images.mean(axis=0) - linear @ points.mean(axis=0))
    return Flow(start, following(start.apply(points), images, tolerance, finest))


def _measured(source: Side, target: Side, transform: Transform, noise: float) -> tuple[float, float]:
    """The overlap and its RMS distance. The source's noise is what the search left."""
    points = source.shape.points[np.isfinite(source.shape.points).all(axis=1)]
    images = transform.apply(downsampled(points, MEASURED))
    return target.surface.measure(images - target.surface.scan.centre, noise)
