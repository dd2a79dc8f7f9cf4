"""The two sides of a linear registration. Its poses map between their centres."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from shapewave.arrays import Floats, in_3d
from shapewave.geometry.transform import Affine
from shapewave.registration.models import Model, as_affine, placed, poses_of, scale_of
from shapewave.registration.sample import Sample
from shapewave.registration.scans import Scan
from shapewave.registration.surfaces import Surface
from shapewave.runtime.threads import each
from shapewave.spatial.downsampling import strided

MEASURED = 2500  # source points
SIFTED = 6  # points, for each one that is wanted near the target
UNTRIED = -5.0  # the log chance of two sides, under which they are not worth a search


@dataclass(frozen=True)
class Pair:
    source: Scan
    target: Scan
    sources: list[Sample]  # one for each side that it may have been seen from
    targets: list[Sample]
    model: Model

    @classmethod
    def of(cls, source: Scan, target: Scan, model: Model) -> Pair:
        cells = [source.cell, target.cell]
        if not model.scales:
            cells = [min(max(cells), 2 * min(cells))] * 2
        sides = each(
            lambda job: job[0].sides(job[1]), [(source, cells[0]), (target, cells[1])], "downsampling"
        )
        return cls(source, target, sides[0], sides[1], model)

    @property
    def cell(self) -> float:
        return self.targets[0].cell

    @property
    def in_place(self) -> Floats:
        """The pose that the source came in."""
        return self.pose_of(Affine(np.eye(self.model.dim + 1)))

    @cached_property
    def surface(self) -> Surface:
        return Surface.of(self.target, self.targets[0])

    def pairings(self) -> Iterator[tuple[Sample, Sample]]:
        """A side of the source with a side of the target, the likeliest first."""
        ranked = sorted(product(self.sources, self.targets), key=lambda both: -both[0].prior - both[1].prior)
        return (both for both in ranked if both[0].prior + both[1].prior > UNTRIED)

    def source_noise(self, pose: Floats) -> float:
        """In the target's units."""
        return self.sources[0].noise * float(scale_of(pose, self.model.dim))

    def overlapping(self, pose: Floats, count: int) -> Floats:
        """So many of the source's points, from those that the pose brings near the target if any are."""
        points = self.source.some(SIFTED * count)
        near = points[self.targets[0].grid.covers(placed(pose, in_3d(points)))]
        return near[strided(len(near), count)] if len(near) > self.model.dim else self.source.some(count)

    def measure(self, pose: Floats) -> tuple[float, float]:
        """The overlap and its RMS distance."""
        return self.surface.measure(placed(pose, self.source.some(MEASURED)), self.source_noise(pose))

    def pose_of(self, transform: Affine) -> Floats:
        pose = poses_of(transform.linear, transform.apply(self.source.centre) - self.target.centre)
        return np.asarray(self.model.nearest(pose[None])[0])

    def transform_of(self, pose: Floats) -> Affine:
        linear = as_affine(pose, self.model.dim)
        return Affine.from_parts(linear.linear, self.target.centre + linear.apply(-self.source.centre))
