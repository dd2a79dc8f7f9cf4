"""Points that fill a region, and so trace no boundary."""

import numpy as np

from shapewave.arrays import Floats, dots, unit
from shapewave.normals.local_geometry import LocalGeometry
from shapewave.normals.planes import in_chains, local_planes
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import at_random, evenly_spaced

FEWEST = {2: 80, 3: 200}  # points in which a neighbourhood is still local
FILLED = {2: 0.42, 3: 0.48}  # a thickness that three quarters of a filled region exceed
EVEN = {2: 0.25, 3: 0.18}  # deviation of the log radii; noise has tails, where a region has an edge
ON_A_CURVE = 0.4  # share of the points in chains
ON_SHEETS = 0.22  # agreement of given normals; random ones score about 0.13
PROBES = 2048


def fills_region(cloud: Cloud, given: Floats) -> bool:
    """Whether the points are even, and thick at every scale, as a noisy or intricate surface is not."""
    if len(cloud) < FEWEST[cloud.dim] or not _is_thick(cloud) or np.log(cloud.radii).std() > EVEN[cloud.dim]:
        return False
    # A fine outline can be as thick as a region, but its points run in chains. A lattice's also cross.
    first, second, third = (unit(cloud.points[cloud.neighbours[:, k]] - cloud.points) for k in (1, 2, 3))
    is_lattice = (np.abs(dots(first, second) * dots(first, third)) < 1e-6).mean() > 0.5
    if in_chains(cloud).mean() > ON_A_CURVE and not is_lattice:
        return False
    if given.any() and LocalGeometry.of(cloud, given).agreement.mean() > ON_SHEETS:
        return False
    counts = len(cloud) // 4 ** np.arange(1, 16)
    samples = (
        cloud.points[at_random(len(cloud), count)] for count in counts[counts >= FEWEST[cloud.dim]][::-1]
    )
    return all(_is_thick(Cloud.of(sample)) for sample in samples)


def _is_thick(cloud: Cloud) -> bool:
    probes = cloud.at(evenly_spaced(len(cloud), PROBES))
    return bool(np.quantile(local_planes(probes).thickness, 0.25) > FILLED[cloud.dim])
