"""Diffusion over each point's neighbours on its own sheet."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, Ints, unit
from shapewave.normals.local_geometry import pair, reach
from shapewave.runtime.compiling import kernel
from shapewave.runtime.elementary import exponential
from shapewave.runtime.vectors import along, minus, vector
from shapewave.spatial.cloud import Cloud


class Smoother:
    """Neighbours come from `cloud`, and weigh by mass, nearness there and likeness of normals.

    A weight falls by exp(−sharpness·(1 − cos)): at 14, by e when the normals differ by 22°.

    `lifts` are each point's mean step along its normal to its neighbours among `points`, which are both (n, 3).
    """

    def __init__(
        self, cloud: Cloud, points: Floats, normals: Floats, masses: Floats, sharpness: float
    ) -> None:
        self.cloud, self.normals = cloud, normals
        self.weights, self.lifts = np.empty(cloud.neighbours.shape, np.float32), np.empty(len(cloud))
        graph = cloud.xyz, points, normals, masses, cloud.neighbours
        cloud.run(_weigh_neighbours, graph, sharpness, (self.weights, self.lifts), label="weighing")

    def mean(self, values: Floats, rounds: int, lifts: Floats | None = None) -> Floats:
        lifts = np.zeros(len(values)) if lifts is None else lifts
        for _ in range(rounds):
            values, previous = np.empty(len(values)), values
            self.cloud.run(
                _diffuse, self.cloud.neighbours, self.weights, lifts, previous, values, label="smoothing"
            )
        return values

    def smooth(self, heights: Floats, rounds: int) -> Floats:
        """Go on smoothing the points, which have so far moved by `heights` along their normals."""
        return self.mean(heights, rounds, self.lifts)

    def smoothed_normals(self) -> Floats:
        return unit(np.column_stack([self.mean(column.copy(), 1) for column in self.normals.T]))

    def curvatures(self, points: Floats, rows: Ints) -> Floats:
        """The mean curvature at some rows, positive where the surface is convex."""
        sums, others = np.zeros((2, len(points))), self.cloud.neighbours[rows]
        steps, turns = (vectors[others] - vectors[rows, None] for vectors in (points, self.normals))
        sums[:, rows] = np.einsum("nkd,nkd->n", steps, turns), np.einsum("nkd,nkd->n", steps, steps)
        return np.asarray(self.mean(sums[0], 2)[rows] / (self.mean(sums[1], 2)[rows] + 1e-300))

    def normals_of(self, points: Floats) -> Floats:
        """The normals, tilted by the slope that is left in the offsets between these points."""
        out, graph = np.empty_like(points), (points, self.normals, self.cloud.neighbours, self.weights)
        self.cloud.run(_tilt, graph, self.cloud.dim, out, label="fitting normals")
        return unit(out)


@kernel
def _weigh_neighbours(graph: Arrays, sharpness: float, out: Arrays, start: int, stop: int) -> None:
    (placed, points, normals, masses, neighbours), (weights, lifts) = graph, out
    for i in range(start, stop):
        limit = reach(placed, normals, neighbours, i)
        total = lift = 0.0
        for k in range(neighbours.shape[1]):
            j = neighbours[i, k]
            square, cosine, _ = pair(placed, normals, i, j)
            weight = masses[j] * (1 - square / limit) * exponential(sharpness * (cosine - 1)) * (cosine > 0)
            weights[i, k], total = weight, total + weight
            lift += weight * pair(points, normals, i, j)[2] * 2 / (1 + abs(cosine))
        for k in range(neighbours.shape[1]):
            weights[i, k] /= total
        lifts[i] = lift / total


@kernel
def _diffuse(
    neighbours: Array, weights: Array, lifts: Floats, values: Floats, out: Floats, start: int, stop: int
) -> None:
    """out = lifts + the weighted mean of the neighbours' values."""
    for i in range(start, stop):
        total = lifts[i]
        for k in range(neighbours.shape[1]):
            total += weights[i, k] * values[np.uint32(neighbours[i, k])]
        out[i] = total


@kernel
def _tilt(graph: Arrays, dim: int, out: Floats, start: int, stop: int) -> None:
    points, normals, neighbours, weights = graph
    for i in range(start, stop):
        slope, spread = (0.0, 0.0, 0.0), 1e-300
        for k in range(1, neighbours.shape[1]):
            j = neighbours[i, k]
            square, _, offset = pair(points, normals, i, j)
            slope = along(slope, weights[i, k] * offset, minus(vector(points, j), vector(points, i)))
            spread += weights[i, k] * square
        out[i, 0], out[i, 1], out[i, 2] = along(vector(normals, i), (1 - dim) / spread, slope)
