"""A flow that raises the overlap of two waves, from coarse to fine, as in Corring and Rangarajan's later work.

Each atom is drawn to the one that it overlaps most, in both directions, and mostly along their normals.
Lengths are in RMS radii.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, Ints, dots, group_sums, in_3d, unit
from shapewave.geometry.flow import FlowStep
from shapewave.registration.deformable.flowing import yielding
from shapewave.registration.deformable.pairing import most_overlapping
from shapewave.spatial.downsampling import evenly_spaced
from shapewave.spatial.tree import build_tree

STEPS = 4  # at each spacing of the lattice
NORMAL_LENGTH = 0.25  # s, in spacings
ALONG = 0.1  # of the pull across the surface, that acts along it
RIDGE = 0.3
SCATTER = 1.5  # median distances, at which a pair has a quarter of its weight
DENSITY = {2: 40, 3: 250}  # atoms that are paired at a spacing of 1
FEWEST = 300
PINNED = 0.05  # a known match's weight, where all pairs have 2


class Surfels(NamedTuple):
    """Atoms whose neighbours in order lie close. In 2D, z is 0."""

    points: Floats  # (n, 3)
    normals: Floats  # (n, 3)
    weights: Floats  # (n,)

    @classmethod
    def sorted(cls, points: Floats, normals: Floats, weights: Floats) -> tuple[Surfels, Ints]:
        order = build_tree(points).order
        return cls(in_3d(points[order]), in_3d(normals[order]), weights[order]), order

    def take(self, rows: Ints) -> Surfels:
        return Surfels._make(field[rows] for field in self)

    def features(self, normal_length: float) -> Floats:
        return np.hstack([self.points, normal_length * self.normals])


class Flowing:
    """A source on its way to a target. Its last few points may be `pinned` to known places."""

    def __init__(self, source: Surfels, target: Surfels, dim: int, pins: Sequence[Floats] = ()) -> None:
        self.target, self.dim, self.steps = target, dim, list[FlowStep]()
        self._source, self._points = source, source.points.copy()
        self._jacobians = np.tile(np.eye(3), (len(source.points), 1, 1))
        self._pinned, self._pins = [in_3d(x) for x in pins] or np.empty((2, 0, 3))

    def moved(self, rows: Ints | slice = slice(None)) -> Surfels:
        """The source as it is now."""
        a, b, c = np.moveaxis(self._jacobians[rows], 2, 0)
        x, y, z = self._source.normals[rows].T[..., None]
        normals = x * np.cross(b, c) + y * np.cross(c, a) + z * np.cross(a, b)
        return Surfels(self._points[rows], unit(normals), self._source.weights[rows])

    def take(self, step: FlowStep) -> None:
        self.steps.append(step)
        step.advance(self._points, self._jacobians)
        step.advance(self._pinned, np.empty((0, 3, 3)))

    def refine(self, spacing: float, *, reach: float, stiffness: float = 1.0, steps: int = STEPS) -> None:
        """Some steps on one lattice. Pairs pull from at least `reach` spacings away."""
        count = max(FEWEST, int(DENSITY[self.dim] / spacing ** (self.dim - 1)))
        rows, target = evenly_spaced(len(self._points), count), self.target
        target = target.take(evenly_spaced(len(target.points), count))
        for _ in range(steps):
            source = self.moved(rows)
            springs, forces = _pulls(source, target, NORMAL_LENGTH * spacing, reach * spacing)
            pins = np.tile(PINNED * np.eye(3), (len(self._pins), 1, 1))
            springs, forces = (
                np.vstack([springs, pins]),
                np.vstack([forces, PINNED * (self._pins - self._pinned)]),
            )
            points = np.vstack([source.points, self._pinned])
            self.take(yielding(points, springs, forces, spacing, RIDGE * stiffness, self.dim))

    def misfit(self, normal_length: float) -> tuple[Floats, Floats]:
        """How far each atom of the source, and each of the target, lies over the one that it overlaps most."""
        sides = self.moved(), self.target
        found = []
        for own, other in sides, sides[::-1]:
            rows = most_overlapping(own.features(normal_length), other.features(normal_length))[0]
            found.append(dots(own.points - other.points[rows], other.normals[rows]))
        return found[0], found[1]


def _pulls(source: Surfels, target: Surfels, normal_length: float, reach: float) -> tuple[Floats, Floats]:
    """The springs (n, 3, 3) and the forces (n, 3) on the source's atoms."""
    own, others = source.features(normal_length), target.features(normal_length)
    (there, forth), (back, fro) = most_overlapping(own, others), most_overlapping(others, own)
    rows, partners = np.append(np.arange(len(own)), back), np.append(there, np.arange(len(others)))
    # One side may cover only a part of the other, so the side that fits better sets the scale.
    scale = max(SCATTER * min(np.median(forth), np.median(fro)), reach, 1e-9)
    weights = np.append(source.weights / source.weights.sum(), target.weights / target.weights.sum())
    weights /= (1 + (np.append(forth, fro) / scale) ** 2) ** 2
    normals = unit(source.normals[rows] + target.normals[partners])
    springs = weights[:, None, None] * (normals[:, :, None] * normals[:, None] + ALONG * np.eye(3))
    forces = dots(springs, (target.points[partners] - source.points[rows])[:, None])
    sums = group_sums(rows, np.hstack([springs.reshape(-1, 9), forces]), len(own))
    return sums[:, :9].reshape(-1, 3, 3), sums[:, 9:]
