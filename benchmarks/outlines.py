"""The 2D outline sets, and overlap with a true shape."""

from itertools import pairwise

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d


def outline_set(data, name):
    """(each shape's rings, labels). A shape's first ring is its largest outer one."""
    with np.load(data / name / f"{name}.npz") as file:
        rings = np.split(file["points"].astype(float), file["ring_offsets"][1:-1])
        offsets = file["shape_offsets"]
        return [rings[a:b] for a, b in pairwise(offsets)], file["labels"]


def smoothed(ring):
    """A pixel staircase at steps of half a pixel, under a Gaussian of 1.5 pixels."""
    closed = np.vstack([ring, ring[:1]])
    along = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    steps = np.linspace(0, along[-1], int(2 * along[-1]), endpoint=False)
    points = np.column_stack([np.interp(steps, along, column) for column in closed.T])
    return gaussian_filter1d(points, min(3, len(points) / 16), axis=0, mode="wrap")


def even_points(rings, n):
    """n points at equal steps along finely sampled rings, with their outward normals."""
    points = np.vstack(rings)
    tangents = np.vstack([np.roll(ring, -1, axis=0) - np.roll(ring, 1, axis=0) for ring in rings])
    steps = np.linalg.norm(tangents, axis=1)
    rows = np.searchsorted(steps.cumsum(), (np.arange(n) + 0.5) / n * steps.sum())
    ahead = np.vstack([np.roll(ring, -1, axis=0) - ring for ring in rings])[rows]
    share = 0.5 - (steps.cumsum()[rows] - (np.arange(n) + 0.5) / n * steps.sum()) / steps[rows]
    return points[rows] + share[:, None] * ahead, tangents[rows, ::-1] * [1, -1] / steps[rows, None]


def region(rings):
    """What lies inside an odd number of rings."""
    result = shapely.Polygon()
    for ring in rings:
        result = result.symmetric_difference(shapely.make_valid(shapely.Polygon(ring), method="structure"))
    return result


def iou(first, second):
    shared = first.intersection(second).area
    return shared / (first.area + second.area - shared)
