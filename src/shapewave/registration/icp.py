"""Point-to-plane ICP (Chen and Medioni 1992) on the points themselves, with Geman–McClure weights."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths, unit
from shapewave.geometry.transform import Affine
from shapewave.registration.models import directions, projected, rates_along
from shapewave.registration.scans import Scan, VoxelCloud
from shapewave.spatial.neighbours import nearest_one

STEPS = 12
MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745


class Matches(NamedTuple):
    heights: Floats  # (m,) over the target's tangent plane
    distances: Floats  # (m,) to the nearest point
    normals: Floats  # (m, d)
    over: Bools  # (m,) near the target, and not past its edge


class Surface:
    """A scan's own points, with the normals of its voxel cloud."""

    def __init__(self, scan: Scan, voxels: VoxelCloud) -> None:
        self.scan, self.voxels = scan, voxels

    def match(self, points: Floats) -> Matches:
        scan, voxels = self.scan, self.voxels
        feet = scan.nearest_to(points)
        rows = nearest_one(voxels.tree, feet)[0]
        normals = voxels.normals[rows, : scan.dim]
        heights = dots(points - feet, normals)
        aside = lengths(points - feet - heights[:, None] * normals)
        over = (aside < max(1.5 * scan.spacing, voxels.cell / 2)) & (np.abs(heights) < self.reach)
        return Matches(heights, lengths(points - feet), normals, over)

    @property
    def reach(self) -> float:
        return 3 * self.voxels.cell + 4 * self.voxels.noise


def robust_weights(matches: Matches, floor: float) -> tuple[Floats, float]:
    """A weight for each match, and the standard deviation of the good ones."""
    if not matches.over.any():
        return np.zeros(len(matches.over)), np.inf
    spread = float(np.median(np.abs(matches.heights[matches.over]))) / MEDIAN_OF_ABSOLUTE_NORMAL
    return matches.over / (1 + (matches.heights / (2.5 * spread + floor)) ** 2) ** 2, spread


def damped_solve(curvature: Floats, slope: Floats) -> Floats:
    """The Newton step. Directions that the data leaves free, such as a sphere's rotations, stay put."""
    damping = 1e-7 * np.trace(curvature) + 1e-300
    return np.asarray(np.linalg.solve(curvature + damping * np.eye(len(curvature)), slope))


def point_to_plane_icp(
    points: Floats, surface: Surface, pose: Affine, model: str, floor: float = 0.0
) -> tuple[Affine, float]:
    """The pose, and the scatter of the heights that it leaves. Heights under `floor` all count."""
    size, spread = surface.scan.size, np.inf
    near = surface.match(pose.apply(points))
    points = points[near.distances < 2 * surface.reach]
    if not (near.over.any() and len(points)):
        return pose, spread
    for _ in range(STEPS):
        matches = surface.match(pose.apply(points))
        weights, spread = robust_weights(matches, 1e-9 * size + floor)
        tangents = directions(pose.linear, model)
        rows = np.hstack([rates_along(tangents, points, matches.normals) / size, matches.normals])
        step = damped_solve((rows.T * weights) @ rows, -rows.T @ (weights * matches.heights))
        if np.abs(step).max() > 0.3 * size:
            return pose, np.inf
        linear = projected(pose.linear + np.tensordot(step[: len(tangents)] / size, tangents, 1), model)
        pose = Affine.from_parts(linear, pose.shift + step[len(tangents) :])
        if np.abs(step).max() < 0.15 * spread + 0.02 * floor + 1e-12 * size:
            break
    return pose, spread


class ExactSurface(Surface):
    """The boundary that a scan was sampled from."""

    def match(self, points: Floats) -> Matches:
        assert self.scan.shape.boundary
        solid, places = self.scan.shape.boundary.solid, points + self.scan.centre
        distances, feet, rows = solid._proximity(places)
        normals = unit(solid._area_vectors[rows])
        if solid.closed:  # past an edge there is more of the surface, so the pull is toward the edge
            clear = np.abs(distances) > 1e-9 * self.scan.size
            normals[clear] = (places - feet)[clear] / distances[clear, None]
        heights = dots(places - feet, normals)
        aside = lengths(places - feet - heights[:, None] * normals)
        over = (aside < self.voxels.cell / 2) & (np.abs(heights) < self.reach)
        return Matches(heights, np.abs(distances), normals, over)
