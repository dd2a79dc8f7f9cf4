"""The loss of point-to-plane ICP (Chen and Medioni 1992), with Geman–McClure weights."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from shapewave.arrays import Arrays, Floats, in_3d
from shapewave.registration.grid import NONE, look_up
from shapewave.registration.models import placed
from shapewave.registration.optimiser import Expansion
from shapewave.registration.sample import Sample
from shapewave.registration.surfaces import Surface
from shapewave.runtime.compiling import inline, kernel
from shapewave.runtime.threads import in_chunks
from shapewave.runtime.vectors import Point, along, cross, dot, minus, normalised, times, vector

ARM, NORMAL, HEIGHT, WEIGHT = 0, 4, 7, 8  # rows of a table with a column for each match; an arm ends in a 1
MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745
SETTLED = 0.02  # of the spread: a step that is lost in it


@dataclass
class RoughDistance:
    """From `count` points of one sample to another's grid, which is quick enough for thousands of poses."""

    source: Sample
    target: Sample
    count: int
    width: float  # the height at which a match has a quarter of its weight
    unit: float
    tolerance: float = 0.0
    damping: float = 0.002
    is_least_squares: bool = True

    def __call__(self, poses: Floats) -> Expansion:
        sums, source, target = np.empty((len(poses), 13, 13)), self.source, self.target
        sides = source.table[source.drawn(self.count)], target.table, target.grid.nearest, target.grid.frame
        task = partial(_sum_on_grid, sides, (target.cell, self.width, self.unit), poses, sums)
        in_chunks(task, len(poses), label="trying poses", first=4)
        return _expansion(sums)


@dataclass
class ExactDistance:
    """From points to a surface, for one pose. Weights narrow with the heights' `spread`, down to `floor`."""

    points: Floats
    surface: Surface
    unit: float
    floor: float = 0.0
    tolerance: float = 0.0
    damping: float = 1e-7
    is_least_squares: bool = True
    spread: float = np.inf  # the standard deviation of the good matches, at the last pose

    def __call__(self, poses: Floats) -> Expansion:
        images = placed(poses[0], self.points)
        heights, _, normals, over = self.surface.match(images)
        self.spread = (
            float(np.median(np.abs(heights[over]))) / MEDIAN_OF_ABSOLUTE_NORMAL if over.any() else np.inf
        )
        self.tolerance = 1e-11 + SETTLED * self.spread / self.unit
        weights = over / (1 + (heights / (2.5 * self.spread + self.floor + 1e-9 * self.unit)) ** 2) ** 2
        arms = (in_3d(images) - poses[0, :3, 3]) / self.unit
        matches = np.vstack([arms.T, np.ones(len(arms)), in_3d(normals).T, heights / self.unit, weights])
        sums = np.empty((1, 13, 13))
        _sum_matches(np.ascontiguousarray(matches), sums[0])
        return _expansion(sums)


def _expansion(sums: Floats) -> Expansion:
    return Expansion(sums[:, 12, 12] / 2, sums[:, 12, :12], sums[:, :12, :12])


@inline
def _sum_products(matches: Floats, count: int, rows: Floats, out: Floats) -> None:
    """The normal equations: weighted products of the heights' 12 derivatives, and of the heights themselves."""
    for i in range(count):
        matches[WEIGHT, i] = np.sqrt(matches[WEIGHT, i])
        rows[12, i] = matches[WEIGHT, i] * matches[HEIGHT, i]
    for a in range(12):
        for i in range(count):
            rows[a, i] = matches[WEIGHT, i] * matches[NORMAL + a // 4, i] * matches[ARM + a % 4, i]
    for a in range(13):
        for b in range(a + 1):
            total = 0.0
            for i in range(count):
                total += rows[a, i] * rows[b, i]
            out[a, b] = out[b, a] = total


@kernel
def _sum_matches(matches: Floats, out: Floats) -> None:
    _sum_products(matches, matches.shape[1], np.empty((13, matches.shape[1])), out)


@inline
def match_on_grid(sides: Arrays, pose: Floats, i: int) -> tuple[int, Point, Point, Point, Point]:
    """For a source row: the nearest target row or NONE, the arm, the offset, and the two rows' normals."""
    source, target, nearest, frame = sides
    linear = vector(pose, 0), vector(pose, 1), vector(pose, 2)
    arm = times(linear, vector(source, i))
    image = along(arm, 1.0, (pose[0, 3], pose[1, 3], pose[2, 3]))
    j = look_up(nearest, frame, image, NONE)
    if j == NONE:
        return j, arm, arm, arm, arm
    cofactors = cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])
    side = np.sign(dot(linear[0], cofactors[0]))
    own = normalised(times(cofactors, (side * source[i, 3], side * source[i, 4], side * source[i, 5])))
    return j, arm, minus(image, vector(target, j)), own, (target[j, 3], target[j, 4], target[j, 5])


@kernel
def _sum_on_grid(sides: Arrays, scales: Point, poses: Floats, out: Floats, start: int, stop: int) -> None:
    (cell, width, unit), size = scales, len(sides[0])
    matches, rows = np.ones((9, size)), np.empty((13, size))
    for index in range(start, stop):
        pose, count = poses[index], 0
        for i in range(size):
            j, arm, offset, own, normal = match_on_grid(sides, pose, i)
            cosine = dot(own, normal)
            if j != NONE and cosine > 0:
                height = dot(offset, normal)
                aside = (dot(offset, offset) - height**2) / (2 * cell**2)
                for axis in range(3):
                    matches[ARM + axis, count], matches[NORMAL + axis, count] = arm[axis] / unit, normal[axis]
                matches[HEIGHT, count] = height / unit
                matches[WEIGHT, count] = (cosine**2 / (1 + (height / width) ** 2)) ** 2 / (1 + aside)
                count += 1
        _sum_products(matches, count, rows, out[index])
