"""A scan from one direction: its pieces may not touch, but they all face the scanner."""

import numpy as np

from shapewave.arrays import Floats, Ints, unit
from shapewave.geometry.cloud import Cloud
from shapewave.geometry.neighbours import nearest
from shapewave.kernels.tree import build_tree
from shapewave.normals.patches import patches_of

PROBES = 5000
MOST_LAYERED = 0.12  # share of the points with an opposite one in line with them: ½ on a closed shape


def facing_one_way(cloud: Cloud, normals: Floats, areas: Floats, merges: list[Ints]) -> Floats | None:
    """If the cloud is one layer from some direction: its normals, with the patches that face away turned."""
    rows = np.arange(0, len(cloud), 1 + len(cloud) // PROBES)
    some, shares = normals[rows], np.minimum(areas[rows], np.quantile(areas[rows], 0.9))
    view = np.linalg.eigh((some.T * shares) @ some)[1][:, -1]
    for _ in range(5):
        view = unit((shares * np.sign(some @ view)) @ some)
    facing = shares * (some @ view)
    flat = build_tree(cloud.points[rows] - np.outer(cloud.points[rows] @ view, view), workers=cloud.workers)
    in_line = np.empty(len(rows), np.int64)
    in_line[flat.order] = flat.order[nearest(flat, flat.points, 2, workers=cloud.workers)[0][:, -1]]
    layered = np.abs(facing) * (facing * facing[in_line] < 0)
    if layered.sum() > MOST_LAYERED * np.abs(facing).sum():
        return None
    patches = patches_of(len(cloud), merges)[0]
    towards, hidden, total = (
        np.bincount(patches[rows], w, patches.max() + 1) for w in (facing, layered, np.abs(facing))
    )
    side = np.sign(towards.sum()) or 1.0
    turned = (
        normals * np.where((side * towards < -0.6 * total) & (hidden < 0.3 * total), -1, 1)[patches, None]
    )
    # Scanned things are mostly convex.
    offsets = cloud.points[rows] - np.average(cloud.points[rows], axis=0, weights=shares)
    return np.asarray(turned if np.einsum("n,ni,ni", shares, offsets, turned[rows]) >= 0 else -turned)
