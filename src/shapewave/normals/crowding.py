"""Where points lie too close together for a neighbourhood to show their surface."""

import numpy as np

from shapewave.arrays import Bools, Floats, Ints, dots, lengths
from shapewave.normals.planes import LINE, Planes
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.neighbours import nearest_one

THICK = {2: 0.45, 3: 0.58}  # a region's thickness when the noise is about a spacing
THICK_WHEN_WIDE = {2: 0.28, 3: 0.54}
TERRACED = 0.3  # roughness of rounding, beyond what the planes show
ON_LINES = 0.15  # share of a region's neighbourhoods that lie along one scan line
OPPOSED, ALIGNED = -0.5, 0.8  # cosines
LAYER_GAP = 9.0  # times the scatter within a layer
IN_LAYERS = 0.16  # share of a region


def within_noise(cloud: Cloud, near: Planes, wide: Planes | None, roughness: Floats) -> Bools:
    """Where noise or rounding is wider than the spacing."""
    if wide is None:
        return np.zeros(len(cloud), bool)
    thickness, when_wide = (cloud.regions.mean(planes.thickness) for planes in (near, wide))
    is_noisy = (roughness > 0) & (thickness > THICK[cloud.dim]) & (when_wide > THICK_WHEN_WIDE[cloud.dim])
    return np.asarray(is_noisy | (roughness > np.maximum(thickness, TERRACED)))


def along_lines(cloud: Cloud, planes: Planes) -> Bools:
    """Where neighbourhoods lie along one scan line, or one of a stack of contours."""
    narrow = planes.breadth < LINE
    if cloud.dim == 2 or not narrow.any():
        return np.zeros(len(cloud), bool)
    return np.asarray((cloud.regions.mean(narrow) > ON_LINES) & (cloud.mean_around(narrow) > 0))


def in_layers(cloud: Cloud, planes: Planes, sides: Floats) -> Bools:
    """Where a sheet lies right behind another that faces the same way. No solid has such, but merged scans do."""
    rows = cloud.regions.rows[:, 0]
    if not sides.any():
        return np.zeros(len(cloud), bool)

    def facing(rows: Ints) -> Floats:
        normals = planes.normals[rows]
        return np.asarray(normals * np.sign(dots(normals, sides[rows, : cloud.dim]))[:, None])

    normals, radii, layered = facing(rows), cloud.radii[rows], np.zeros(len(rows), bool)
    beside = cloud.points[cloud.neighbours[rows, 1 : cloud.dim + 1]] - cloud.points[rows, None]
    least = np.maximum(radii / 2, LAYER_GAP * np.abs(dots(beside, normals[:, None])).mean(axis=1))
    for steps in (normals * radii[:, None], -normals * radii[:, None]):
        others = nearest_one(cloud.tree, cloud.points[rows] + steps)[0]
        offsets = cloud.points[others] - cloud.points[rows]
        heights = np.abs(dots(offsets, normals))
        is_behind = heights > np.maximum(least, ALIGNED * lengths(offsets))
        layered |= is_behind & (dots(facing(others), normals) > ALIGNED)
    # Between the teeth of a comb lies a sheet that faces the other way.
    layered &= (dots(sides[cloud.neighbours[rows]], sides[rows, None]) > OPPOSED).all(axis=1)
    return cloud.regions.spread(layered, 6) > IN_LAYERS
