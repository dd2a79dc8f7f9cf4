"""A flow that raises the overlap of two waves, from coarse to fine, as in Corring and Rangarajan's later work.

Each atom is drawn to the one that it overlaps most, in both directions, along their normals.
Lengths are in RMS radii.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Arrays, Floats, Ints, dots, in_3d
from shapewave.geometry.flow import FlowStep
from shapewave.registration.deformable.flowing import yielding
from shapewave.registration.deformable.pairing import both_ways
from shapewave.runtime.compiling import kernel
from shapewave.runtime.vectors import along, cross, dot, minus, normalised, times, vector
from shapewave.spatial.downsampling import evenly_spaced
from shapewave.spatial.tree import build_tree

STEPS = 4  # at each spacing of the lattice
NORMAL_LENGTH = 0.1  # s, in spacings
# Of the stiffness across the surface, that resists sliding. Nothing pulls along it: that would be the sampling's noise.
ALONG = 0.04
RIDGE = 1.0  # of the mean stiffness at a node
SCATTER = 1.5  # median distances, at which a pair has a quarter of its weight
DENSITY = {2: 100, 3: 1500}  # atoms that are paired at a spacing of 1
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

    def offsets_from(self, planes: Surfels) -> Floats:
        return dots(self.points - planes.points, planes.normals)[:, None] * planes.normals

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
        return Surfels(
            self._points[rows],
            _carried(self._jacobians[rows], self._source.normals[rows]),
            self._source.weights[rows],
        )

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
            springs = np.vstack([springs, np.tile(PINNED * np.eye(3), (len(self._pins), 1, 1))])
            forces = np.vstack([forces, PINNED * (self._pins - self._pinned)])
            points = np.vstack([source.points, self._pinned])
            self.take(yielding(points, springs, forces, spacing, RIDGE * stiffness, self.dim))

    def misfit(self, normal_length: float) -> tuple[Floats, Floats]:
        """For each atom of the source, then the target: its offset from the plane of the one that it overlaps most."""
        source, target = self.moved(), self.target
        (there, _), (back, _) = both_ways(source.features(normal_length), target.features(normal_length))
        return source.offsets_from(target.take(there)), target.offsets_from(source.take(back))


@kernel
def _carried(jacobians: Floats, normals: Floats) -> Floats:
    """Normals, by the cofactors."""
    out = np.empty_like(normals)
    for i in range(len(normals)):
        a, b, c = vector(jacobians[i], 0), vector(jacobians[i], 1), vector(jacobians[i], 2)
        out[i] = normalised(times((cross(b, c), cross(c, a), cross(a, b)), vector(normals, i)))
    return out


def _pulls(source: Surfels, target: Surfels, normal_length: float, reach: float) -> tuple[Floats, Floats]:
    """The springs (n, 3, 3) and the forces (n, 3) on the source's atoms."""
    own, others = source.features(normal_length), target.features(normal_length)
    (there, forth), (back, fro) = both_ways(own, others)
    rows, partners = np.append(np.arange(len(own)), back), np.append(there, np.arange(len(others)))
    # One side may cover only a part of the other, so the side that fits better sets the scale.
    scale = max(SCATTER * min(np.median(forth), np.median(fro)), reach, 1e-9)
    weights = np.append(source.weights / source.weights.sum(), target.weights / target.weights.sum())
    weights /= (1 + (np.append(forth, fro) / scale) ** 2) ** 2
    springs, forces = np.zeros((len(own), 3, 3)), np.zeros((len(own), 3))
    _add_springs(source[:2], target[:2], rows, partners, weights, springs, forces)
    return springs, forces


@kernel
def _add_springs(
    source: Arrays,
    target: Arrays,
    rows: Ints,
    partners: Ints,
    weights: Floats,
    springs: Floats,
    forces: Floats,
) -> None:
    for pair in range(len(rows)):
        i, j, weight = rows[pair], partners[pair], weights[pair]
        normal = normalised(along(vector(source[1], i), 1.0, vector(target[1], j)))
        offset = minus(vector(target[0], j), vector(source[0], i))
        for a in range(3):
            forces[i, a] += weight * normal[a] * dot(normal, offset)
            for b in range(3):
                springs[i, a, b] += weight * (normal[a] * normal[b] + ALONG * (a == b))
