"""Fit one whole shape to another from their moments, with no use of normals.

This serves where normals mislead: under heavy noise, on curves in space, and on a handful of points.
"""

import numpy as np

from shapewave.arrays import Floats, dots, lengths
from shapewave.geometry.transform import Affine
from shapewave.registration.models import projected
from shapewave.registration.scans import Scan
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

PROBES = {2: 100, 3: 30}
TRUNCATION = 0.25  # of the size
STARTS = 3
RANDOM = 0.3  # correlation of neighbours' residuals, under which they are noise and not misfit


def best_starts(source: Scan, target: Scan, poses: Floats, model: str) -> list[Affine]:
    """The few distinct poses (m, 3, 4) with the least truncated Chamfer distance."""
    dim = source.dim
    linear, shifts = poses[:, :dim, :dim], poses[:, None, :dim, 3]
    there = source.sample(PROBES[dim]) @ linear.mT + shifts
    back = target.sample(PROBES[dim]) - shifts
    originals = source.nearest_to(back @ np.linalg.inv(linear).mT)
    gaps = there - target.nearest_to(there), back - originals @ linear.mT
    costs = sum(np.minimum(lengths(gap), TRUNCATION * target.size).mean(axis=1) for gap in gaps)
    starts: list[Affine] = []
    for _ in range(STARTS):
        best = np.argmin(costs)
        starts.append(Affine.from_parts(projected(linear[best], model), shifts[best, 0]))
        costs = np.where(lengths(there - there[best]).mean(axis=1) < TRUNCATION * target.size, np.inf, costs)
    return starts


def differs_by_noise(source: Scan, target: Scan, pose: Affine) -> bool:
    """Whether each shape covers the other, and what is left between them has no pattern."""
    moved = pose.apply(source.sample(3000))
    feet = target.nearest_to(moved)
    back = nearest(build_tree(moved), target.sample(1000), 1)[1]
    residuals = moved - feet
    typical = float(np.median(lengths(residuals)))
    if np.quantile([*lengths(residuals), *back[:, 0]], 0.95) < 0.01 * target.size:
        return True
    covered = np.quantile(back, 0.95) <= 3 * typical + 3 * target.spacing
    if len(moved) < 50 or typical > 0.15 * target.size or not covered:
        return False
    cloud = Cloud.of(feet + 1e-3 * residuals)
    residuals = residuals / np.maximum(lengths(residuals), 2 * typical + 1e-300)[:, None]
    around = np.column_stack([cloud.mean_around(column) for column in residuals.T])
    return bool(dots(residuals, around).sum() < RANDOM * dots(residuals, residuals).sum())
