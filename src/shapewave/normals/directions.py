"""The line of each point's normal, at a scale that sees through the noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapewave.arrays import Floats, in_3d
from shapewave.normals.plane_fitting import fit_planes, fit_quadrics
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided

SHARPNESS = {False: 14.0, True: 3.0}  # of the weight on like normals, for clean and for noisy points


class Planes(NamedTuple):
    normals: Floats  # (n, d), of either sign
    thickness: Floats  # (n,) the neighbourhood's spread across its plane over its spread along it
    own_thickness: Floats  # (n,) the same for the neighbours on the point's own sheet, in a robust fit

    @property
    def noise(self) -> float:
        """The thickness that even the flatter neighbourhoods have."""
        return float(np.quantile(self.thickness, 0.1))


def local_planes(cloud: Cloud, *, robust: bool = False) -> Planes:
    normals, thickness = np.empty((len(cloud), 3)), np.empty((len(cloud), 2))
    cloud.run(
        fit_planes,
        (cloud.xyz, cloud.neighbours),
        cloud.dim,
        robust,
        (normals, thickness),
        label="fitting planes",
    )
    return Planes(normals[:, : cloud.dim], *thickness.T)


def probed_planes(cloud: Cloud) -> Planes:
    """The robust planes of a few thousand points."""
    return local_planes(
        replace(cloud, neighbours=cloud.neighbours[strided(len(cloud), 2048)].copy()), robust=True
    )


def refitted(cloud: Cloud, normals: Floats, noise: float) -> Floats:
    """Oriented normals fitted again, each to its own sheet alone. `noise` is a thickness."""
    out = np.empty((len(cloud), 3))
    arguments = (cloud.xyz, cloud.neighbours, in_3d(normals)), cloud.dim, 1.5 * noise, SHARPNESS[noise > 0]
    cloud.run(fit_quadrics, *arguments, out, label="fitting normals")
    return out[:, : cloud.dim]
