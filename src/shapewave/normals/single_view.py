"""A scan from one direction: its pieces may not touch, but they all face the scanner."""

import numpy as np

from shapewave.arrays import Floats, Ints, unit
from shapewave.normals.patches import patches_of
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided
from shapewave.spatial.neighbours import nearest
from shapewave.spatial.tree import build_tree

PROBES = 5000
MOST_LAYERED = 0.12  # share of the points with an opposite one in line with them: ½ on a closed shape


def facing_one_way(cloud: Cloud, normals: Floats, areas: Floats, merges: list[Ints]) -> Floats | None:
    """If the cloud is one layer from some direction: its normals, with the patches that face away flipped."""
    rows = np.r_[strided(len(cloud), PROBES)]
    some, shares = normals[rows], np.minimum(areas[rows], np.quantile(areas[rows], 0.9))
    view = np.linalg.eigh((some.T * shares) @ some)[1][:, -1]
    for _ in range(5):
        view = unit((shares * np.sign(some @ view)) @ some)
    facing = shares * (some @ view)
    projected = cloud.points[rows] - np.outer(cloud.points[rows] @ view, view)
    in_line = nearest(build_tree(projected), projected, 2)[0][:, -1]
    layered = np.abs(facing) * (facing * facing[in_line] < 0)
    if layered.sum() > MOST_LAYERED * np.abs(facing).sum():
        return None
    patches = patches_of(len(cloud), merges)[0]
    towards, hidden, total = (
        np.bincount(patches[rows], w, patches.max() + 1) for w in (facing, layered, np.abs(facing))
    )
    side = np.sign(towards.sum()) or 1.0
    flipped = (
        normals * np.where((side * towards < -0.6 * total) & (hidden < 0.3 * total), -1, 1)[patches, None]
    )
    # Scanned things are mostly convex.
    offsets = cloud.points[rows] - np.average(cloud.points[rows], axis=0, weights=shares)
    return np.asarray(flipped if np.einsum("n,ni,ni", shares, offsets, flipped[rows]) >= 0 else -flipped)
