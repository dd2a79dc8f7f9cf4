"""Rigid, similarity, anisotropic and affine registration: search, fit, and judge."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.errors import InputError
from shapewave.geometry.shape import Shape
from shapewave.geometry.transform import Affine
from shapewave.registration.evidence import Candidate, weighed
from shapewave.registration.fitting import CLEAN, by_icp, by_likelihood, fitted, onto_boundary
from shapewave.registration.judge import FEWEST, INIT_PRIOR, Verdict, chances, held, penalties, verdict
from shapewave.registration.models import Model, scale_of
from shapewave.registration.pair import Pair
from shapewave.registration.result import Registration
from shapewave.registration.scans import Scan
from shapewave.registration.search import APART, distinct, near, search
from shapewave.registration.starts import by_moments
from shapewave.registration.whole import best_starts, differs_by_noise, is_copy
from shapewave.runtime.blas import one_blas_thread
from shapewave.runtime.threads import each

FEW = 2000  # points, up to which the shapes are first tried as wholes
WIDEST = 0.22  # σ for those, in sizes
COVERED = 0.8  # of the smaller side, from which rivals are compared point by point
EXACT_OVERLAP, EXACT_RMSE = 0.8, 0.02  # of the source, and of a cell
IN_THE_RUNNING = 5.0  # log odds behind the best


@one_blas_thread()
def register_linear(
    source: Shape, target: Shape, *, model: str, init: Affine | None, mirror: bool
) -> Registration:
    scans, family = each(Scan, [source, target], "sorting"), Model(model, source.dim)
    if family.shears and any(np.linalg.cond(np.cov(scan.points.T)) > 1e12 for scan in scans):
        raise InputError(f"the points are flat, so they do not determine an {model} map; try similarity")
    pair = Pair.of(scans[0], scans[1], family)
    start = None if init is None else pair.pose_of(init)
    pose, judged = _as_wholes(pair, start, mirror) or (
        _searched(pair, mirror) if start is None else _from(pair, start)
    )
    overlap, rmse = pair.measure(pose)
    return Registration(
        source=source,
        target=target,
        transform=pair.transform_of(pose),
        overlap=overlap,
        rmse=rmse,
        confidence=judged.confidence,
        doubt=judged.doubt,
        alternatives=[pair.transform_of(rival) for rival in judged.rivals],
    )


def _searched(pair: Pair, mirror: bool) -> tuple[Floats, Verdict]:
    found = search(pair, mirror=mirror)
    poses, odds = np.array([one.pose for one in found]), np.array([one.odds for one in found])
    close = np.flatnonzero(odds > odds[0] - IN_THE_RUNNING)
    if found[0].share > COVERED and len(close) > 1:
        poses[close] = each(lambda pose: by_icp(pair, pose)[0], list(poses[close]), "comparing poses")
        odds[close] -= penalties(pair, poses[close])
    order = np.argsort(-odds, kind="stable")
    order = order[distinct(poses[order], found[0].source, found[0].target, APART, len(order))]
    pose = fitted(pair, poses[order[0]])
    return pose, _judged(pair, pose, poses[order], odds[order], found[order[0]])


def _from(pair: Pair, start: Floats) -> tuple[Floats, Verdict]:
    """Wide atoms pull a start in from further away than ICP does."""
    size = pair.target.size
    pulled = by_likelihood(pair, start[None], size / 3, max(size / 20, pair.cell), 300)
    best = near(pair, np.array([start, *pulled]))
    pose = fitted(pair, best.pose)
    return pose, _judged(pair, pose, pose[None], np.array([best.odds + INIT_PRIOR]), best)


def _as_wholes(pair: Pair, start: Floats | None, mirror: bool) -> tuple[Floats, Verdict] | None:
    """For small shapes that differ only by noise."""
    source, target, count = pair.sources[0], pair.targets[0], len(pair.source.points)
    if max(count, len(pair.target.points)) > FEW:
        return None
    if start is None:
        starts = best_starts(
            pair.source, pair.target, by_moments(source.points, target.points, pair.model, mirror)
        )
    else:
        starts = start[None]
    poses = by_likelihood(pair, starts, WIDEST * pair.target.size, 0.0)
    for pose in poses:
        closer, spread = by_icp(pair, pose)
        pose[:] = closer if spread < CLEAN * pair.cell else pose
    poses = poses[distinct(poses, source, target, APART, len(poses))]
    odds = -penalties(pair, poses)
    order = np.argsort(-odds, kind="stable")
    if not differs_by_noise(pair.source, pair.target, pose := poses[order[0]]):
        return None
    contacts = (weighed(*sides, pair.model, pose[None])[0] for sides in pair.pairings())
    best = max(contacts, key=lambda one: one.share)
    firm = count < FEWEST or (start is None and is_copy(pair.source, pair.target, pose))
    fixed = 1.0 if firm else held(best, pair.measure(pose)[1])
    return onto_boundary(pair, pose), verdict(poses[order], chances(odds[order], -np.inf), best, fixed)


def _judged(pair: Pair, pose: Floats, finalists: Floats, odds: Floats, best: Candidate) -> Verdict:
    """No chance explains a whole that differs only by noise, or most of a shape that fits almost exactly."""
    overlap, rmse = pair.measure(pose)
    cell = min(pair.cell, pair.sources[0].cell * float(scale_of(pose, pair.model.dim)))
    exact = overlap > EXACT_OVERLAP and rmse < EXACT_RMSE * cell
    no_chance = exact or differs_by_noise(pair.source, pair.target, pose)
    return verdict(finalists, chances(odds, -np.inf if no_chance else 0.0), best, held(best, rmse))
