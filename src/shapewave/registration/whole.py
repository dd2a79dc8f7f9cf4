"""Fit one whole shape to another from their moments, with no use of normals.

This serves where normals mislead: under heavy noise, on curves in space, and on a handful of points.
"""

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.registration.models import placed
from shapewave.registration.scans import Scan
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest_one
from shapewave.spatial.tree import build_tree

PROBES = {2: 100, 3: 30}
TRUNCATION = 0.25  # of the size
STARTS = 4  # as many as a brick has equal poses
RANDOM = 0.3  # correlation of neighbours' residuals, under which they are noise and not misfit


def best_starts(source: Scan, target: Scan, poses: Floats) -> Floats:
    """The few distinct poses with the least truncated Chamfer distance."""
    there, back = placed(poses, source.some(PROBES[source.dim])), target.some(PROBES[source.dim])
    originals = source.nearest_to(placed(np.linalg.inv(poses), back))
    gaps = there - target.nearest_to(there), back - placed(poses, originals)
    costs = sum(np.minimum(lengths(gap), TRUNCATION * target.size).mean(axis=1) for gap in gaps)
    rows = []
    for _ in range(STARTS):
        rows.append(best := np.argmin(costs))
        costs = np.where(lengths(there - there[best]).mean(axis=1) < TRUNCATION * target.size, np.inf, costs)
    return poses[rows]


def is_copy(source: Scan, target: Scan, pose: Floats) -> bool:
    """Whether the source's points land on the target's own, which leaves the pose no room to slide."""
    moved = placed(pose, source.some(300))
    return bool(np.median(lengths(moved - target.nearest_to(moved))) < 0.05 * target.spacing)


def differs_by_noise(source: Scan, target: Scan, pose: Floats) -> bool:
    """Whether each shape covers the other, and what is left between them has no pattern."""
    moved = placed(pose, source.some(3000))
    feet = target.nearest_to(moved)
    back = nearest_one(build_tree(moved), target.some(1000))[1]
    residuals = moved - feet
    typical = float(np.median(lengths(residuals)))
    if np.quantile([*lengths(residuals), *back], 0.95) < 0.01 * target.size:
        return True
    covered = np.quantile(back, 0.95) <= 3 * typical + 3 * target.spacing
    if len(moved) < 50 or typical > 0.15 * target.size or not covered:
        return False
    cloud = Cloud.of(feet + 1e-3 * residuals)
    residuals = residuals / np.maximum(lengths(residuals), 2 * typical + 1e-300)[:, None]
    around = cloud.mean_vectors(residuals)
    return bool(dots(residuals, around).sum() < RANDOM * dots(residuals, residuals).sum())
