"""The normals of a closed shape from one global solve: those whose winding number is ½ on all its points.

The method is WNNC (Lin, Shi and Liu 2024), on a sample, with a kernel that sharpens from round to round.
"""

import numpy as np

from shapewave.arrays import Floats, dots, lengths, unit
from shapewave.normals.local_geometry import spacing_in_radii
from shapewave.normals.potentials import Potentials
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import evenly_spaced, strided
from shapewave.spatial.winding import WindingNumber

SAMPLE = {2: 2000, 3: 5000}
BLURS = np.geomspace(3, 0.8, 9)  # in spacings; any sharper, and the solve follows the noise
PROBES = 1500


def enclosing_field(cloud: Cloud, masses: Floats) -> WindingNumber:
    """The winding number of free dipoles on a sample of the points."""
    rows = cloud.tree.order[evenly_spaced(len(cloud), SAMPLE[cloud.dim])]
    some, order = Cloud.sorted(cloud.points[rows])
    dim, size = cloud.dim, np.ptp(some.points, axis=0).max()
    spacings = some.mean_around(some.radii) * spacing_in_radii(some.neighbours.shape[1] - 1, dim) / size
    masses = masses[rows[order]]
    weights = masses / some.regions.mean(masses)
    potentials = Potentials((some.xyz - some.xyz.mean(axis=0)) / size, dim)
    dipoles, none = np.zeros_like(some.xyz), np.zeros(len(some))
    for blurs in np.outer(BLURS, spacings):
        # A step of steepest descent on the squared distance from ½. Then each dipole turns down the gradient.
        residuals = weights * (0.5 - potentials(dipoles, none, blurs)[0])
        step = weights[:, None] * potentials(dipoles, residuals, blurs)[2]
        change = potentials(step, none, blurs)[0]
        dipoles += step * (residuals @ change) / (weights @ change**2 + 1e-300)
        dipoles = unit(potentials(dipoles, none, blurs)[1]) * lengths(dipoles)[:, None]
    areas = lengths(dipoles) * size ** (dim - 1)
    return WindingNumber(some.tree, unit(dipoles[:, :dim]), areas, blurs=spacings * size)


def misfit(cloud: Cloud, normals: Floats, areas: Floats, roughness: Floats) -> float:
    """The winding number's mean distance from ½ on the points, beyond what their noise explains."""
    rows = cloud.tree.order[strided(len(cloud), PROBES)]
    blurs = areas ** (1 / (cloud.dim - 1)) * (0.5 + 2 * roughness)
    heights = dots(cloud.points[cloud.neighbours[rows]].mean(axis=1) - cloud.points[rows], normals[rows])
    probes = cloud.points[rows] + (heights * (roughness[rows] > 0))[:, None] * normals[rows]
    return float(np.abs(WindingNumber(cloud.tree, normals, areas, blurs=blurs)(probes) - 0.5).mean())
