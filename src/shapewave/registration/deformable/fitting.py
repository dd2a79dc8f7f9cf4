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
from shapewave.registration.result import RELIABLE, Registration
from shapewave.registration.scans import Scan
from shapewave.registration.surfaces import Surface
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
        confidence, noise = _confidence(warp, pair, fit), float(fit.noise[0]) * theirs.radius
    warp = _in_own_units(warp, mine, theirs)
    transform = warp if init is None else warp @ init
    overlap, rmse = _measured(source, target, transform, noise)
    return Registration(
        source=source,
        target=target,
        transform=transform,
        overlap=overlap,
        rmse=rmse,
        confidence=confidence,
        doubt="weak" if confidence < RELIABLE else None,
    )


def _measured(source: Shape, target: Shape, transform: Transform, noise: float) -> tuple[float, float]:
    """As for a linear fit. The source's noise is what the warp left, up to a reach."""
    scan = Scan(target)
    surface, noise = Surface.of(scan, scan.sides(scan.cell)[0]), min(noise, WIDEST_REACH * scan.size / 3)
    points = source.points[np.isfinite(source.points).all(axis=1)]
    return surface.measure(transform.apply(downsampled(points, JUDGED)) - scan.centre, noise)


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


def _confidence(warp: Warp, pair: Pair, fit: Fits) -> float:
    """From the narrowest of its margins, as ratios to their limits. It ranks fits, and is not calibrated."""
    points, tree = (downsampled(pair.source, JUDGED), build_tree(pair.target))
    gaps = nearest_one(tree, warp.apply(points))[1]
    spacing = typical_spacing(tree, warp.dim)
    on = gaps < min(np.hypot(3 * fit.noise[0], 1.5 * spacing), WIDEST_REACH)
    if not on.any():
        return 0.0
    # A warp can bring almost any two shapes together, so what tells is how hard it had to work.
    jacobians = warp.jacobian(points[on])
    strain = np.log(np.linalg.svd(jacobians, compute_uv=False)).std()
    flipped = np.mean(np.linalg.det(jacobians) < 0)
    evidence = fit.evidence[0] / max(fit.explained[0] * min(len(pair.target), MOST_POINTS), 1)
    folded = min(flipped, 1 - flipped)
    effort = max(strain / MOST_STRAIN, folded / MOST_FOLDED, fit.noise[0] / MOST_NOISE, 1e-9)
    support = max(min(1 / effort, evidence / LEAST_EVIDENCE), evidence / CONCLUSIVE_EVIDENCE, 0)
    odds = RELIABLE / (1 - RELIABLE) * min(support, min(on.mean(), fit.explained[0]) / LEAST_SHARED) ** 4
    return float(odds / (1 + odds))


def _in_own_units(warp: Warp, source: Normalised, target: Normalised) -> Warp:
    linear = warp.affine.linear * target.radius / source.radius
    return Warp(
        Affine.from_parts(linear, target.centre + target.radius * warp.affine.shift - linear @ source.centre),
        source.centre + source.radius * warp.centres,
        source.radius * warp.widths,
        target.radius * warp.weights,
    )
