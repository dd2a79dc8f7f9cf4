"""What a fit ends on: a scan's own points, or the exact boundary that they stand for."""

from typing import NamedTuple

import numpy as np

from shapewave.arrays import Bools, Floats, dots, lengths, unit
from shapewave.registration.sample import Sample
from shapewave.registration.scans import Scan
from shapewave.spatial.neighbours import nearest_one


class Matches(NamedTuple):
    heights: Floats  # (m,) over the target's tangent plane
    distances: Floats  # (m,) to the nearest point
    normals: Floats  # (m, d)
    over: Bools  # (m,) near the target, and not past its edge


class Surface:
    """A scan's own points, with the normals of its sample."""

    def __init__(self, scan: Scan, sample: Sample) -> None:
        self.scan, self.sample = scan, sample

    @staticmethod
    def of(scan: Scan, sample: Sample) -> Surface:
        return (ExactSurface if scan.shape.boundary else Surface)(scan, sample)

    @property
    def reach(self) -> float:
        return 3 * self.sample.cell + 4 * self.sample.noise

    def match(self, points: Floats) -> Matches:
        feet = self.scan.nearest_to(points)
        normals = self.sample.normals[nearest_one(self.sample.tree, feet)[0], : self.scan.dim]
        return self._matches(points - feet, normals, max(1.5 * self.scan.spacing, self.sample.cell / 2))

    def measure(self, points: Floats, noise: float) -> tuple[float, float]:
        """The share of the points that lie on the surface, given their own noise, and its RMS distance."""
        matches, noise = self.match(points), float(np.hypot(noise, self.sample.noise))
        on = np.abs(matches.heights) < 0.5 * self.sample.cell + 3 * noise
        on &= matches.over | (matches.distances < 3 * noise)
        gaps = matches.distances if self.scan.shape.boundary else matches.heights
        return float(on.mean()), float(np.sqrt(np.mean(gaps[on] ** 2))) if on.any() else np.inf

    def _matches(self, offsets: Floats, normals: Floats, widest: float) -> Matches:
        heights = dots(offsets, normals)
        over = (lengths(offsets - heights[:, None] * normals) < widest) & (np.abs(heights) < self.reach)
        return Matches(heights, lengths(offsets), normals, over)


class ExactSurface(Surface):
    def match(self, points: Floats) -> Matches:
        assert self.scan.shape.boundary
        solid, places = self.scan.shape.boundary.solid, points + self.scan.centre
        distances, feet, rows = solid._proximity(places)
        normals = unit(solid._area_vectors[rows])
        if solid.closed:  # past an edge there is more of the surface, so the pull is toward the edge
            clear = np.abs(distances) > 1e-9 * self.scan.size
            normals[clear] = (places - feet)[clear] / distances[clear, None]
        return self._matches(places - feet, normals, self.sample.cell / 2)
