"""Deformable registration: a similarity and a smooth warp, found from any pose."""

import numpy as np

from shapewave.arrays import Ints
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine, Transform
from shapewave.geometry.warp import Warp
from shapewave.registration.deformable.refinement import MOST_POINTS, refine
from shapewave.registration.deformable.search import CONVERGENCE_POINTS, Fits, Pair, search
from shapewave.registration.deformable.space import WarpSpace, downsampled
from shapewave.registration.deformable.starts import Normalised, distinct, from_any_pose, in_place
from shapewave.registration.result import Registration
from shapewave.runtime.blas import one_blas_thread
from shapewave.spatial.neighbours import nearest, nearest_one, typical_spacing
from shapewave.spatial.tree import build_tree

PADDING = 0.3  # RMS radii around the clutter's box, which a flat target would leave with no volume
BLUR = 20  # neighbours
UNIT_BALL = {2: np.pi, 3: 4 * np.pi / 3}
JUDGED = 5_000  # source points
WIDEST_REACH = 0.25  # RMS radii from the target, for a point that lies on it
LEAST_SHARED = 0.25  # of each set
MOST_NOISE = 0.18  # RMS radii
MOST_FOLDED = 0.01  # of the overlap
MOST_STRAIN = 0.5  # the standard deviation of the log stretch, over places and directions
LEAST_EVIDENCE, CONCLUSIVE_EVIDENCE = 0.25, 5.0  # logs, for each explained target point


def register_deformable(
    source: Shape, target: Shape, *, init: Transform | None, mirror: bool, matches: Ints | None
) -> Registration:
    """Warp `source` onto `target`. A row of `matches` is a source row and the target row that it belongs on."""
    with one_blas_thread():
        placed = source.points if init is None else init(source.points)
        mine, theirs = Normalised.of(placed), Normalised.of(target.points)
        matches = np.empty((0, 2), np.int64) if matches is None else matches
        known = np.hstack([mine.inward(placed[matches[:, 0]]), theirs.inward(target.points[matches[:, 1]])])
        space = WarpSpace.around(mine.points, *np.hsplit(distinct(known), 2))
        pair = Pair(mine.points, theirs.points, _clutter_volume(theirs))

        starts = in_place(mine, theirs) + (from_any_pose(mine, theirs, mirror=mirror) if init is None else [])
        fit = refine(space, pair, search(space, pair, starts))
        warp = space.warp(fit.coefficients[0])
        overlap, rmse, reliable = _judge(warp, pair, fit)
    warp = _in_own_units(warp, mine, theirs)
    return Registration(
        source=source,
        target=target,
        transform=warp if init is None else warp @ init,
        overlap=overlap,
        rmse=rmse * theirs.radius,
        reliable=reliable,
    )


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


def _judge(warp: Warp, pair: Pair, fit: Fits) -> tuple[float, float, bool]:
    """The overlap, its RMS distance from the target in RMS radii, and whether the fit is reliable."""
    points, tree = (downsampled(pair.source, JUDGED), build_tree(pair.target))
    gaps = nearest_one(tree, warp.apply(points))[1]
    spacing = typical_spacing(tree, warp.dim)
    on = gaps < min(np.hypot(3 * fit.noise[0], 1.5 * spacing), WIDEST_REACH)
    if not on.any():
        return 0.0, np.inf, False
    # A warp can bring almost any two shapes together, so what tells is how hard it had to work.
    jacobians = warp.jacobian(points[on])
    strain = np.log(np.linalg.svd(jacobians, compute_uv=False)).std()
    flipped = np.mean(np.linalg.det(jacobians) < 0)
    evidence = fit.evidence[0] / max(fit.explained[0] * min(len(pair.target), MOST_POINTS), 1)
    gentle = strain < MOST_STRAIN and min(flipped, 1 - flipped) < MOST_FOLDED and fit.noise[0] < MOST_NOISE
    shared = min(on.mean(), fit.explained[0]) > LEAST_SHARED
    reliable = shared and evidence > (LEAST_EVIDENCE if gentle else CONCLUSIVE_EVIDENCE)
    return float(on.mean()), float(np.sqrt(np.mean(gaps[on] ** 2))), bool(reliable)


def _in_own_units(warp: Warp, source: Normalised, target: Normalised) -> Warp:
    linear = warp.affine.linear * target.radius / source.radius
    return Warp(
        Affine.from_parts(linear, target.centre + target.radius * warp.affine.shift - linear @ source.centre),
        source.centre + source.radius * warp.centres,
        source.radius * warp.widths,
        target.radius * warp.weights,
    )
