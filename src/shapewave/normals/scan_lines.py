"""Surfaces that were sampled along lines, as by a laser scanner or a stack of contours.

A neighbourhood that lies along one line shows no surface, so such lines are downsampled until it reaches the next.
"""

import numpy as np

from shapewave.arrays import Bools, Ints, dots, unit
from shapewave.spatial.cloud import Cloud
from shapewave.spatial.downsampling import strided

IN_LINE = 6  # nearest neighbours
STRAIGHT = 0.85  # cosine
COMMON = 0.02  # share of the points
ROUNDS = 14  # each takes out a third


def crowded_on_lines(cloud: Cloud) -> Bools:
    """The points to leave out. None, if the lines never come to form a surface."""
    crowded = np.zeros(len(cloud), bool)
    probes = np.r_[strided(len(cloud), 1000)]
    if cloud.dim == 2 or len(cloud) < 500 or _in_line(cloud, probes).mean() < COMMON:
        return crowded
    rows = np.arange(len(cloud))
    for _ in range(ROUNDS):
        in_line = _in_line(cloud, np.arange(len(cloud)))
        keys = np.random.default_rng(0).random(len(cloud))
        if in_line.mean() < COMMON / 4:
            return crowded
        dropped = in_line & (keys > keys[cloud.neighbours[:, 1:3]].max(axis=1))
        if len(cloud) - dropped.sum() < 200:
            break
        crowded[rows[dropped]] = True
        rows, cloud = rows[~dropped], cloud.without(dropped)
    return crowded if in_line.mean() < 0.2 else np.zeros_like(crowded)


def _in_line(cloud: Cloud, rows: Ints) -> Bools:
    first, *others = (
        unit(cloud.points[cloud.neighbours[rows, k]] - cloud.points[rows]) for k in range(IN_LINE, 0, -1)
    )
    return np.asarray(np.all([np.abs(dots(first, other)) > STRAIGHT for other in others], axis=0))
