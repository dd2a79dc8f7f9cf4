"""Which denoised points become atoms. Atoms and cells finer than the noise only cost time."""

import numpy as np

from shapewave.arrays import Floats, Ints, lengths
from shapewave.reconstruction.denoising import Denoised
from shapewave.spatial.merging import group_leaders

SAGITTA = 2.0  # deviations for a radius times the root of the bend
UNRESOLVED = 0.18  # noise, in radii, over which even bends show no detail as fine as the spacing
MERGED = {2: 1, 3: 4}  # neighbours that an atom may stand for
FEWEST = 100  # points, under which all are kept


def thinned(denoised: Denoised, masses: Floats) -> tuple[Ints, Floats]:
    """The rows that are kept, and the mass that each stands for."""
    cloud = denoised.cloud
    bends = cloud.mean_around(1 - lengths(cloud.mean_vectors(denoised.normals))).clip(0)
    spare = denoised.noise > cloud.radii * np.minimum(SAGITTA * np.sqrt(bends), UNRESOLVED)
    leaders = group_leaders(cloud, spare & (len(cloud) >= FEWEST), denoised.normals, MERGED[cloud.dim])
    rows = np.flatnonzero(leaders == np.arange(len(cloud)))
    return rows, np.bincount(leaders, masses)[rows].astype(np.float64)
