"""Each place's noise, as the nugget of the variogram of offsets between neighbours.

Noise sets two points off each other however close they lie, while detail and errors in the normals do so in
proportion to their distance, or faster. So the offsets are extrapolated to no distance.
"""

import numpy as np

from shapewave.arrays import Arrays, Floats
from shapewave.normals.local_geometry import pair
from shapewave.runtime.compiling import kernel
from shapewave.spatial.cloud import Cloud

CAUTION = 1.3  # on the share of detail, so that chance does not make noise of it
MEAN_GAP = 2 / np.sqrt(np.pi)  # between two standard normal numbers


def local_noise(cloud: Cloud, points: Floats, normals: Floats, masses: Floats) -> Floats:
    """The standard deviation (n,) of `points` along their normals, among their neighbours in `cloud`."""
    sums = np.zeros((2, 3, len(cloud)))
    graph = cloud.xyz, points, normals, masses, cloud.neighbours
    cloud.run(_sum_offsets, graph, cloud.dim, sums, label="measuring noise")
    # The narrower region keeps the estimate up where a noisy place meets a clean one.
    return np.maximum(_nugget(cloud, sums, 3), 0.7 * _nugget(cloud, sums, 1))


def _nugget(cloud: Cloud, sums: Floats, rounds: int) -> Floats:
    regions = cloud.regions
    pooled = regions.diffused(sums.take(regions.rows, axis=2).sum(axis=3), rounds)
    (near, near_lag), (far, far_lag) = (pooled[:, 1:] / (pooled[:, :1] + 1e-300)) ** 2
    ratio = (CAUTION * near_lag / (far_lag + 1e-300)).clip(max=0.6)
    # Merged points keep their distance, so the nearest lie above one another and would overstate the noise.
    variances = np.minimum((near - ratio * far).clip(0) / (1 - ratio), far)
    return np.asarray(np.sqrt(variances)[regions.leaves] / MEAN_GAP)


@kernel
def _sum_offsets(graph: Arrays, dim: int, out: Floats, start: int, stop: int) -> None:
    """Add up the weights, absolute offsets and distances of the nearest neighbours, and of the next."""
    placed, points, normals, masses, neighbours = graph
    for i in range(start, stop):
        for k in range(1, min(neighbours.shape[1], 4 * dim - 1)):
            j, ring = neighbours[i, k], int(k >= dim)
            square, cosine, _ = pair(placed, normals, i, j)
            weight = masses[i] * masses[j] * max(cosine, 0.0) ** 16
            out[ring, 0, i] += weight
            out[ring, 1, i] += weight * abs(pair(points, normals, i, j)[2])
            out[ring, 2, i] += weight * np.sqrt(square)
