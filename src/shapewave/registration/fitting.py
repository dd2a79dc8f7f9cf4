"""The last steps of a linear fit, on the scans' own points."""

import numpy as np

from shapewave.arrays import Floats
from shapewave.geometry.shape import Shape
from shapewave.registration.likelihood import most_likely
from shapewave.registration.optimiser import optimised
from shapewave.registration.pair import Pair
from shapewave.registration.plane_distance import ExactDistance

POINTS, LIKELIHOOD_POINTS, EXACT_POINTS = 2500, 1500, 20_000  # of the source
STEPS = 30
FLOOR, EXACT_FLOORS = 1 / 16, (1 / 2, 1 / 16, 1 / 128, 0)  # cells, under which ICP's weights do not narrow
# Cells of scatter, under which ICP beats the likelihood. Noise shrinks whatever may change its size.
CLEAN, CLEAN_IF_RIGID = 0.2, 0.5


def fitted(pair: Pair, pose: Floats) -> Floats:
    """Point-to-plane ICP finishes a clean pair. A noisy one is fitted by likelihood."""
    closer, spread = by_icp(pair, pose)
    if spread < (CLEAN if pair.model.scales else CLEAN_IF_RIGID) * pair.cell:
        return onto_boundary(pair, closer)
    widest = max(2 * pair.cell, 4 * np.hypot(pair.targets[0].noise, pair.source_noise(pose)))
    return onto_boundary(pair, by_likelihood(pair, pose[None], widest, pair.cell / 2)[0])


def onto_boundary(pair: Pair, pose: Floats) -> Floats:
    """An exact target has no noise of its own, so more of the source's points make a better fit to it.

    The weights narrow in steps, or the few points on a plate's rim would be taken for outliers.
    """
    if pair.target.shape.boundary is None:
        return pose
    exact, spread = pose, 0.0
    for floor in EXACT_FLOORS:
        if floor * pair.cell > 2 * spread or not floor:
            exact, spread = by_icp(pair, exact, EXACT_POINTS, floor)
    return pose if pair.model.scales and spread >= CLEAN * pair.cell else exact


def by_icp(pair: Pair, pose: Floats, count: int = POINTS, floor: float = FLOOR) -> tuple[Floats, float]:
    """The pose, and the scatter of its matches."""
    loss = ExactDistance(pair.overlapping(pose, count), pair.surface, pair.target.size, floor * pair.cell)
    return optimised(loss, pair.model, pose[None], STEPS)[0][0], loss.spread


def by_likelihood(
    pair: Pair, poses: Floats, widest: float, narrowest: float, count: int = LIKELIHOOD_POINTS
) -> Floats:
    target, points = pair.target, pair.target.some(3 * count)
    normals = None if target.shape.normals is None else pair.surface.match(points).normals
    spacing = target.spacing * (len(target.points) / len(points)) ** (1 / (target.dim - 1))
    template = Shape(points, normals)
    return most_likely(pair.source.some(count), template, poses, pair.model, widest, max(narrowest, spacing))
