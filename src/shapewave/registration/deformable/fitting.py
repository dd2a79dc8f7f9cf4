"""Deformable registration: a search from any pose, a flow that follows it, and then the data's detail."""

from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints
from shapewave.geometry.flow import Flow, FlowStep
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine, Transform
from shapewave.geometry.warp import Warp
from shapewave.registration.deformable.detail import detailed, surfels_of
from shapewave.registration.deformable.flowing import COARSEST, FINEST, following
from shapewave.registration.deformable.plausibility import plausibility
from shapewave.registration.deformable.refinement import refine
from shapewave.registration.deformable.search import CONVERGENCE_POINTS, Pair, search
from shapewave.registration.deformable.space import WarpSpace, downsampled
from shapewave.registration.deformable.starts import Normalised, distinct, from_any_pose, in_place
from shapewave.registration.judge import ABOUT_AS_WELL, chances
from shapewave.registration.result import RELIABLE, Doubt, Registration
from shapewave.registration.scans import Scan
from shapewave.registration.surfaces import Surface
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.threads import each
from shapewave.spatial.axes import procrustes
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

PADDING = 0.3  # RMS radii around the clutter's box, which a flat target would leave with no volume
BLUR = 20  # neighbours
UNIT_BALL = {2: np.pi, 3: 4 * np.pi / 3}
FOLLOWED, MEASURED = 600, 2500  # source points
CLOSELY = 0.02  # of the noise, to within which the flow follows the search's warp
MOST_NOISE = 0.08  # RMS radii, that count for a point which lies on the target
MOST_RIVALS = 3


class Frames(NamedTuple):
    source: Normalised
    target: Normalised

    def outward(self, flow: Flow) -> Flow:
        """From one between the normalised sets."""
        (mine, theirs), centre = self, np.pad(self.target.centre, (0, 3 - flow.dim))
        linear, radius = flow.affine.linear * theirs.radius / mine.radius, theirs.radius
        shift = theirs.centre + radius * flow.affine.shift - linear @ mine.centre
        steps = [
            FlowStep(centre + radius * x.corner, radius * x.spacing, radius * x.shifts, x.repeats)
            for x in flow.steps
        ]
        return Flow(Affine.from_parts(linear, shift), steps)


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
    """Warp `source` onto `target`. A row of `matches` is a source row and the target row that it belongs on."""
    placed = source if init is None else Shape(**vars(init._moved_rows(source)))
    mine, theirs = frames = Frames._make(each(Normalised.of, [placed.points, target.points], "sorting"))
    matches = np.empty((0, 2), np.int64) if matches is None else matches
    known = np.hstack(
        [mine.inward(placed.points[matches[:, 0]]), theirs.inward(target.points[matches[:, 1]])]
    )
    pins = np.hsplit(distinct(known), 2)
    space, pair = (
        WarpSpace.around(mine.points, *pins),
        Pair(mine.points, theirs.points, _clutter_volume(theirs)),
    )
    starts = in_place(mine, theirs) + (from_any_pose(mine, theirs, mirror=mirror) if init is None else [])
    # Neither keeps two cores busy.
    tasks: tuple[Any, ...] = (
        partial(search, space, pair, starts),
        lambda: [surfels_of(placed, mine), surfels_of(target, theirs)],
    )
    (found, rivals, lags), surfels = each(call, tasks, "searching")
    if pair.is_dense:
        fit, finest, seen = found, COARSEST, pair.downsampled(CONVERGENCE_POINTS)
    else:
        fit, finest, seen = refine(space, pair, found), FINEST, pair

    def unfolded(coefficients: Floats, noise: float) -> Flow:
        points = np.vstack([downsampled(mine.points, FOLLOWED), pins[0]])
        return _unfolded(space.warp(coefficients), points, CLOSELY * noise, max(finest, stiffness * FINEST))

    def in_own_units(flow: Flow) -> Transform:
        return frames.outward(flow) if init is None else frames.outward(flow) @ init

    flow = unfolded(fit.coefficients[0], fit.noise[0])
    flow = detailed(flow, surfels[0], surfels[1], pins, stiffness)
    plausible, chance = plausibility(flow, seen, fit), chances([0, *-lags], -np.inf)
    transform = in_own_units(flow)
    overlap, rmse = _measured(source, target, transform, min(fit.noise[0], MOST_NOISE) * theirs.radius)
    close = np.flatnonzero(chance[1:] > ABOUT_AS_WELL * chance[0])[:MOST_RIVALS]
    doubt: Doubt = "rival" if chance[0] < plausible else "weak"
    return Registration(
        source=source,
        target=target,
        transform=transform,
        overlap=overlap,
        rmse=rmse,
        confidence=float(plausible * chance[0]),
        doubt=doubt if plausible * chance[0] < RELIABLE else None,
        alternatives=[in_own_units(unfolded(rivals.coefficients[k], 1.0)) for k in close],
    )


def _unfolded(warp: Warp, points: Floats, tolerance: float, finest: float) -> Flow:
    """A flow that takes some points where a warp does, as nearly as it can without folding."""
    images = warp.apply(points)
    mirrored = np.linalg.det(warp.affine.linear) < 0
    linear = procrustes(points - points.mean(axis=0), images - images.mean(axis=0), -1 if mirrored else 1)
    linear *= np.sqrt(max(images.var(axis=0).sum() / points.var(axis=0).sum(), 1e-6))
    start = Affine.from_parts(linear, images.mean(axis=0) - linear @ points.mean(axis=0))
    return Flow(start, following(start.apply(points), images, tolerance, finest))


def _measured(source: Shape, target: Shape, transform: Transform, noise: float) -> tuple[float, float]:
    """As for a linear fit. The source's noise is what the search left."""
    scan, points = Scan(target), source.points[np.isfinite(source.points).all(axis=1)]
    surface = Surface.of(scan, scan.either_side(scan.cell))
    return surface.measure(transform.apply(downsampled(points, MEASURED)) - scan.centre, noise)


def _clutter_volume(target: Normalised) -> float:
    """The room that the target takes up, seen blurred.

    Against its whole box, a part that the source lacks would be so unlikely that the source stretched to cover it.
    """
    points, dim = downsampled(target.points, CONVERGENCE_POINTS), len(target.centre)
    box = float((target.extents + PADDING).prod())
    if len(points) < 10 * BLUR:  # too few to tell
        return box
    radii = nearest(build_tree(points), points, BLUR + 1)[1][:, -1]
    return min(box, float(UNIT_BALL[dim] * np.exp(dim * np.log(radii).mean()) * len(points) / BLUR))
