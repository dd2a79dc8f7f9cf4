"""Poses to start from."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.geometry.rotations import circle_rotations, cubic_rotations, with_reflections
from shapewave.registration.models import Model, poses_of
from shapewave.registration.sample import PAIRED, Sample
from shapewave.spatial.axes import PrincipalAxes, right_handed

ANGLES = 72


def by_moments(source: Floats, target: Floats, model: Model, mirror: bool) -> Floats:
    """Poses that match the centroids and principal axes of two sets of points, rotated every way in between."""
    dim, frames = model.dim, []
    for points in (source, target):
        variances, axes, _ = PrincipalAxes.of(points[:, :dim])
        spreads = np.sqrt(variances.clip(1e-6 * variances[-1]))
        frames.append(
            right_handed(axes) * (spreads if model.shears else np.linalg.norm(spreads) ** model.scales)
        )
    rotations = circle_rotations(ANGLES) if dim == 2 else cubic_rotations(3 if model.scales else 1)
    linear = frames[1] @ (with_reflections(rotations) if mirror else rotations) @ np.linalg.inv(frames[0])
    poses = model.nearest(poses_of(linear))
    poses[:, :dim, 3] = target[:, :dim].mean(axis=0) - poses[:, :dim, :dim] @ source[:, :dim].mean(axis=0)
    return poses


def by_votes(source: Sample, target: Sample, mirror: bool, scale: float, voters: int) -> Floats:
    """Similarities of one scale, from about so many of the source's points."""
    table, found = target.pairs, []
    rows = source.thinned(table.step / scale, 2 * PAIRED[source.dim])
    for flip in np.array([[1.0, 1, 1], [-1, 1, 1]])[: 1 + mirror]:
        stretch = flip * np.where(np.arange(3) < source.dim, scale, 1)
        moved = source.table * np.append(stretch, flip)
        found.append(table.poses(moved[source.drawn(voters, rows)], moved[rows]) * np.append(stretch, 1))
    return np.concatenate(found)
