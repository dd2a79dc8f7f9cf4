"""Move noisy points along their normals, back onto the surface."""

import numpy as np

from shapewave.arrays import Array, Arrays, Floats, dots, in_3d
from shapewave.normals.local_geometry import LocalGeometry, pair, reach
from shapewave.runtime.compiling import kernel
from shapewave.runtime.elementary import exponential
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

NOISY = 0.09  # roughness, under which smoothing loses more than it gains
NEIGHBOURS = {2: 11, 3: 21}
SHARPNESS = 14.0  # a neighbour's weight falls by e when its normal differs by 22°
ROUNDS = (1, 3, 9, 27, 81, 243)  # of smoothing, at the edges of the bands of detail
USUAL_BANDS = 4  # more are taken while the noise is wider than the spacing
THRESHOLD = 2.0  # times the energy that noise alone puts in a band
THICK = {2: 0.6, 3: 0.43}  # roughness at which neighbourhoods stop reaching through the noise
MEDIAN_OF_SQUARED_NORMAL = 0.455


class _Smoother:
    """Averages over each point's neighbours on its own sheet."""

    def __init__(self, cloud: Cloud, points: Floats, normals: Floats) -> None:
        self.cloud = cloud
        self.weights, self.lifts = np.empty(cloud.neighbours.shape, np.float32), np.empty(len(cloud))
        graph = cloud.xyz, in_3d(points), in_3d(normals), cloud.neighbours
        cloud.run(_weigh_neighbours, graph, SHARPNESS, (self.weights, self.lifts), label="weighing")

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


def is_noisy(local: LocalGeometry, dim: int) -> bool:
    """Detail finer than the spacing also scatters the points, but it bends their normals as it does so."""
    # A surface has flat places to judge by, even beside its edges, where a wiggly outline has none.
    bends = local.bend - 2 * local.behind
    curved = np.median(bends) if dim == 2 else np.quantile(bends, 0.25) / 2
    return bool(local.roughness(dim) ** 2 > NOISY**2 + max(0.0, curved))


def denoise(cloud: Cloud, normals: Floats, local: LocalGeometry) -> tuple[Floats, float]:
    """The moved points, and the noise's standard deviation.

    Smoothing splits the points' heights into bands of detail, for Wiener-like shrinkage. Each band is removed
    where it is no stronger than the noise, and kept where it is, so flat places are averaged widely and fine
    features hardly at all.
    """
    # Neighbours found among the noisy points would be those that share their noise.
    flat = Cloud.of(_flattened(cloud, normals, local), k=NEIGHBOURS[cloud.dim])
    smoother = _Smoother(flat, cloud.points, normals)
    squares = np.einsum("nk,nk->n", smoother.weights, smoother.weights).astype(np.float64)
    share = 1 - 2 * smoother.weights[:, 0] + squares  # of the noise's variance that falls in the first band
    informed = share > 0.1
    if not informed.any():
        return cloud.points, 0.0
    variance = float(np.median(smoother.lifts[informed] ** 2 / share[informed])) / MEDIAN_OF_SQUARED_NORMAL
    bands = USUAL_BANDS + int(
        np.clip(np.log(9 * variance / np.median(flat.radii) ** 2 + 1e-9) / np.log(3), 0, 2)
    )
    power = (1 - cloud.dim) / 2
    heights, moves, done = np.zeros(len(cloud)), np.zeros(len(cloud)), 0
    for rounds in ROUNDS[:bands]:
        detail = smoother.smooth(heights, rounds - done) - heights
        if done:  # the squared norm of a difference of two Gaussian filters
            share = squares * (done**power + rounds**power - 2 * ((done + rounds) / 2) ** power)
        energy = smoother.mean(detail**2, 2 + done // 2)
        moves += detail * np.minimum(1, THRESHOLD * variance * share / (energy + 1e-300))
        heights, done = heights + detail, rounds
    return cloud.points + moves[:, None] * normals, variance**0.5


def _flattened(cloud: Cloud, normals: Floats, local: LocalGeometry) -> Floats:
    """The points pressed roughly onto a thin sheet. A thick cloud takes that sheet from a quarter of itself."""
    if local.roughness(cloud.dim) < THICK[cloud.dim] or len(cloud) < 400:
        smoother = _Smoother(cloud, cloud.points, normals)
        return cloud.points + smoother.smooth(smoother.lifts, 2)[:, None] * normals
    few, rows = cloud.downsampled()
    few_normals = normals[rows]
    sheet = _flattened(few, few_normals, LocalGeometry.of(few, few_normals))
    lifts, totals = np.zeros(len(cloud)), np.full(len(cloud), 1e-9)
    for near in nearest(build_tree(sheet), cloud.points, 6)[0].T:
        weights = np.maximum(dots(normals, few_normals[near]), 0) ** 4
        lifts += weights * dots(sheet[near] - cloud.points, normals + few_normals[near]) / 2
        totals += weights
    return np.asarray(cloud.points + (lifts / totals)[:, None] * normals)


@kernel
def _weigh_neighbours(graph: Arrays, sharpness: float, out: Arrays, start: int, stop: int) -> None:
    """Write weights that add up to 1, and each point's weighted mean step along its normal to its neighbours.

    Weights fall with the distance between the `placed` points, and with the angle between normals.
    """
    (placed, points, normals, neighbours), (weights, lifts) = graph, out
    for i in range(start, stop):
        limit = reach(placed, normals, neighbours, i)
        total = lift = 0.0
        for k in range(neighbours.shape[1]):
            square, cosine, _ = pair(placed, normals, i, neighbours[i, k])
            weight = (1 - square / limit) * exponential(sharpness * (cosine - 1)) * (cosine > 0)
            offset = pair(points, normals, i, neighbours[i, k])[2]
            weights[i, k], total = weight, total + weight
            lift += weight * offset * 2 / (1 + abs(cosine))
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
