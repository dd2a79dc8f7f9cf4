"""Point-to-plane steps on the points themselves, which take a clean fit to the limit of its data."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths
from shapewave.geometry.neighbours import nearest
from shapewave.geometry.transform import Affine
from shapewave.registration.models import directions, projected, rates_along
from shapewave.registration.scans import Scan, Sketch

STEPS = 12
MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745


class Matches(NamedTuple):
    heights: Floats  # (m,) over the target's tangent plane
    distances: Floats  # (m,) to the nearest point
    normals: Floats  # (m, d)
    over: Bools  # (m,) near the target, and not past its edge


class Surface:
    """A scan's own points, with the normals of its sketch."""

    def __init__(self, scan: Scan, sketch: Sketch) -> None:
        self.scan, self.sketch = scan, sketch

    def match(self, points: Floats) -> Matches:
        scan, sketch = self.scan, self.sketch
        feet = scan.nearest_to(points)
        rows = sketch.tree.order[nearest(sketch.tree, feet, 1, workers=scan.workers)[0][:, 0]]
        normals = sketch.normals[rows, : scan.dim]
        heights = dots(points - feet, normals)
        aside = lengths(points - feet - heights[:, None] * normals)
        return Matches(
            heights,
            lengths(points - feet),
            normals,
            (aside < max(1.5 * scan.spacing, sketch.cell / 2)) & (np.abs(heights) < self.reach),
        )

    @property
    def reach(self) -> float:
        return 3 * self.sketch.cell + 4 * self.sketch.noise


def robust_weights(matches: Matches, floor: float) -> tuple[Floats, float]:
    """A weight for each match, and the standard deviation of the good ones."""
    if not matches.over.any():
        return np.zeros(len(matches.over)), np.inf
    spread = float(np.median(np.abs(matches.heights[matches.over]))) / MEDIAN_OF_ABSOLUTE_NORMAL
    return matches.over / (1 + (matches.heights / (2.5 * spread + floor)) ** 2) ** 2, spread


def damped_solve(curvature: Floats, slope: Floats) -> Floats:
    """The Newton step. Directions that the data leaves free, such as a sphere's turns, stay put."""
    damping = 1e-7 * np.trace(curvature) + 1e-300
    return np.asarray(np.linalg.solve(curvature + damping * np.eye(len(curvature)), slope))


def polished(points: Floats, surface: Surface, pose: Affine, model: str) -> tuple[Affine, float]:
    """The pose, and the scatter of the heights that it leaves."""
    size, spread = surface.scan.size, np.inf
    near = surface.match(pose.apply(points))
    points = points[near.distances < 2 * surface.reach] if near.over.any() else points[:0]
    for _ in range(STEPS if len(points) else 0):
        matches = surface.match(pose.apply(points))
        weights, spread = robust_weights(matches, 1e-9 * size)
        ways = directions(pose.linear, model)
        rows = np.hstack([rates_along(ways, points, matches.normals) / size, matches.normals])
        step = damped_solve((rows.T * weights) @ rows, -rows.T @ (weights * matches.heights))
        if np.abs(step).max() > 0.3 * size:
            return pose, np.inf
        linear = projected(pose.linear + np.tensordot(step[: len(ways)] / size, ways, 1), model)
        pose = Affine.from_parts(linear, pose.shift + step[len(ways) :])
        if np.abs(step).max() < 0.15 * spread + 1e-12 * size:
            break
    return pose, spread
